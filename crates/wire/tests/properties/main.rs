//! Seeded property tests. They are in this crate since it is the lowest that can reach every parser.

#[path = "../../../../fuzz/checks/mod.rs"]
mod checks;
mod fuzz_targets;
mod round_trips;
