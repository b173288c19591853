//! Runs tests written with DejaGnu directives.
