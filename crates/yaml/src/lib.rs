//! YAML 1.1 as Salt loads and dumps it.
