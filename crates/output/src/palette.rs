//! Salt's colours, and how `color`, `color_theme` and `strip_colors` change them.

use std::borrow::Cow;
use std::fmt::{Display, Write};

use rocksalt_diagnostic::terminal;
use rocksalt_value::{Map, Value};

#[derive(Clone, Copy)]
pub enum Color {
    DarkGray,
    Red,
    LightRed,
    Green,
    LightGreen,
    LightYellow,
    Blue,
    LightBlue,
    Magenta,
    LightMagenta,
    Cyan,
    LightGray,
    White,
    End,
}

/// Salt's name for each [`Color`], in the same order, with its code. Only `color: NAME` reaches those after `ENDC`.
const CODES: [(&str, &str); 18] = [
    ("DARK_GRAY", "0;1;30"),
    ("RED", "0;31"),
    ("LIGHT_RED", "0;1;31"),
    ("GREEN", "0;32"),
    ("LIGHT_GREEN", "0;1;32"),
    ("LIGHT_YELLOW", "0;1;33"),
    ("BLUE", "0;34"),
    ("LIGHT_BLUE", "0;1;34"),
    ("MAGENTA", "0;35"),
    ("LIGHT_MAGENTA", "0;1;35"),
    ("CYAN", "0;36"),
    ("LIGHT_GRAY", "0;37"),
    ("WHITE", "0;1;37"),
    ("ENDC", "0;0"),
    ("BLACK", "0;30"),
    ("YELLOW", "0;33"),
    ("LIGHT_CYAN", "0;1;36"),
    ("DEFAULT_COLOR", "0;39"),
];

pub struct Palette {
    escapes: [String; CODES.len()],
    strip_colors: bool,
}

impl Palette {
    /// `color_theme` counts once the caller has replaced the file's name with the map that the file holds.
    pub fn new(opts: &Map) -> Self {
        let only = CODES.iter().find(|(name, _)| opts.str("color") == Some(*name));
        let escapes = CODES.map(|own| {
            let (name, code) = only.copied().filter(|_| own.0 != "ENDC").unwrap_or(own);
            match opts.get("color_theme").and_then(|theme| theme.get(name)) {
                _ if !opts.flag("color") => String::new(),
                Some(themed) => format!("\x1b[{themed}m"),
                None => format!("\x1b[{code}m"),
            }
        });
        Self { escapes, strip_colors: opts.get("strip_colors").is_none_or(Value::is_truthy) }
    }

    pub fn escape(&self, color: Color) -> &str {
        &self.escapes[color as usize]
    }

    /// Adds `text` in `color`, between two pieces that have none.
    pub fn paint(&self, out: &mut String, before: &str, color: Color, text: impl Display, after: &str) {
        out.push_str(before);
        out.push_str(self.escape(color));
        let start = out.len();
        _ = write!(out, "{text}");
        if let Cow::Owned(disarmed) = self.disarm(&out[start..]) {
            out.replace_range(start.., &disarmed);
        }
        out.push_str(self.escape(Color::End));
        out.push_str(after);
    }

    /// Disarms escape sequences in a minion's text, unless `strip_colors` is off.
    pub fn disarm<'t>(&self, text: &'t str) -> Cow<'t, str> {
        if self.strip_colors && text.contains('\x1b') { text.replace('\x1b', "?").into() } else { text.into() }
    }

    /// The last step for a whole output, which has our own colours. Nothing else in it may steer a terminal.
    pub fn finish<'t>(&self, output: &'t str) -> Cow<'t, str> {
        let has_colors = !self.strip_colors || self.escapes.iter().any(|escape| !escape.is_empty());
        if has_colors { terminal::disarm_but_colors(output, '?') } else { terminal::disarm(output, '?') }
    }
}
