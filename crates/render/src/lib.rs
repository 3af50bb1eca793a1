//! Renderer pipelines, with Salt's Jinja tags and filters.

mod filters;
mod formats;
mod jinja;
mod pipeline;
mod text;

pub use pipeline::render;
