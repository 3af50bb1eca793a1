//! Joins the crates: implements Dispatch.
