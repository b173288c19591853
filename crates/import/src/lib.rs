//! Links exported GIMPLE into one IR module.
