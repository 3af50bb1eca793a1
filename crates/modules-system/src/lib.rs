//! Functions and states for commands, services and accounts.
