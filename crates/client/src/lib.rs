//! Publishes jobs through the master on this machine, and collects their returns.
