//! The Jinja2 language, with source maps.
