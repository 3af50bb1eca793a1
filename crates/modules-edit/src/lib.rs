//! Functions and states that edit text inside files.
