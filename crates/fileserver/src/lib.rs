//! salt:// from local folders.
