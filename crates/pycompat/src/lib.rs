//! The parts of Python's standard library that trees depend on.
