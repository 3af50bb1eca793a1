//! The state compiler and runner.
