/// The stack of every thread that renders. Untouched pages cost nothing.
pub const STACK_BYTES: usize = 256 << 20;

/// What one input may cost before it is refused. The setting `rocksalt_limits` changes these.
#[derive(Clone, Copy, Debug)]
pub struct Limits {
    /// Macro calls, imports, includes and function calls within each other.
    pub recursion: usize,
    /// Lists, dictionaries and expressions within each other.
    pub nesting: usize,
    /// Nodes of one YAML document, with its aliases expanded.
    pub yaml_nodes: usize,
    /// Loop turns and calls in one render.
    pub template_steps: u64,
    /// A file that is rendered, its output, and any one string on the way.
    pub text_bytes: usize,
}

impl Default for Limits {
    fn default() -> Self {
        Self { recursion: 250, nesting: 500, yaml_nodes: 5_000_000, template_steps: 20_000_000, text_bytes: 128 << 20 }
    }
}
