//! Functions and states that work on data alone.
