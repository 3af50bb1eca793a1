//! The options that decide how a template's text is read.

use std::borrow::Cow;

/// Jinja2's options of the same names, and the tags that the host adds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Syntax {
    pub block_start_string: Cow<'static, str>,
    pub block_end_string: Cow<'static, str>,
    pub variable_start_string: Cow<'static, str>,
    pub variable_end_string: Cow<'static, str>,
    pub comment_start_string: Cow<'static, str>,
    pub comment_end_string: Cow<'static, str>,
    pub line_statement_prefix: Option<String>,
    pub line_comment_prefix: Option<String>,
    pub trim_blocks: bool,
    pub lstrip_blocks: bool,
    pub newline_sequence: Cow<'static, str>,
    pub keep_trailing_newline: bool,
    pub tags: &'static [Tag],
    /// How deep tags and expressions may nest.
    pub max_nesting: u32,
}

impl Default for Syntax {
    fn default() -> Self {
        Self {
            block_start_string: "{%".into(),
            block_end_string: "%}".into(),
            variable_start_string: "{{".into(),
            variable_end_string: "}}".into(),
            comment_start_string: "{#".into(),
            comment_end_string: "#}".into(),
            line_statement_prefix: None,
            line_comment_prefix: None,
            trim_blocks: false,
            lstrip_blocks: false,
            newline_sequence: "\n".into(),
            keep_trailing_newline: false,
            tags: &[],
            max_nesting: 300,
        }
    }
}

/// A tag that the host adds to the language.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Tag {
    /// `{% NAME 'path' as x %}` imports a template, and sets `x` to what `filter` makes of the module.
    Import { name: &'static str, filter: &'static str },
    /// `{% NAME as x %}...{% END %}` sets `x` to what `filter` makes of the body's output.
    Capture { name: &'static str, end: &'static str, filter: &'static str },
    /// `{% NAME as label %}...{% END %}` runs its body in the scope around it, and reports the time that
    /// it took to [`Environment::timed`](crate::Environment::timed).
    Timed { name: &'static str, end: &'static str },
}
