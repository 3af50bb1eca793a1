//! Functions and states for whole files and folders.
