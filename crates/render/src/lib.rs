//! Renderer pipelines, with Salt's Jinja tags and filters.
