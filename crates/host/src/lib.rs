//! This machine's files, programs and accounts.
