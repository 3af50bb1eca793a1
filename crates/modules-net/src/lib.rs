//! Functions and states that use the network.
