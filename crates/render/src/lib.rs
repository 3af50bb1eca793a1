//! Renderer pipelines, with Salt's Jinja tags and filters.

mod formats;
mod pipeline;
mod text;

pub use pipeline::render;
