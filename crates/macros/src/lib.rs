//! The Args derive and the function attribute.
