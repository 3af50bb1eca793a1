//! The master's data.
