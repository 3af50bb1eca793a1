//! Detects this machine's grains, and changes the static ones.
