//! The pillar compiler.
