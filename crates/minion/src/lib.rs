//! The minion daemon, and a minion's link to its master.
