//! Config, targets, merging, typed arguments, and the traits that join the other crates.
