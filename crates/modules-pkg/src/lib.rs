//! Functions and states for packages, repositories and archives.
