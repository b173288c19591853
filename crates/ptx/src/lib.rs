//! A PTX parser.
