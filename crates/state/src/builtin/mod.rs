//! The modules that manage nothing of their own.

pub mod module_states;
pub mod test_functions;
pub mod test_states;
