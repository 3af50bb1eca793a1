//! Text for a terminal. Whatever is put on a page is made harmless first, so a tree can't steer the terminal.

use rocksalt_core::Diagnostic;

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Tone {
    Plain,
    Title,
    Faint,
    Place,
    Good,
    Bad,
    Changed,
}

impl Tone {
    fn code(self) -> Option<&'static str> {
        match self {
            Self::Plain => None,
            Self::Title => Some("1"),
            Self::Faint => Some("2"),
            Self::Place => Some("36"),
            Self::Good => Some("32"),
            Self::Bad => Some("31"),
            Self::Changed => Some("33"),
        }
    }
}

#[derive(Default)]
pub struct Page(Vec<Block>);

enum Block {
    Line(String, String),
    Diagnostic(Diagnostic),
}

/// A line break would start a line that is not ours.
fn steers(character: char) -> bool {
    character == '\n' || rocksalt_core::terminal::steers(character)
}

fn harmless(text: &str) -> String {
    text.chars().map(|one| if steers(one) { one.escape_default().collect() } else { String::from(one) }).collect()
}

impl Page {
    pub(crate) fn line(&mut self, indent: usize, parts: &[(Tone, &str)]) {
        let (mut plain, mut colored) = (" ".repeat(indent), " ".repeat(indent));
        for (tone, text) in parts {
            let text = harmless(text);
            colored += &tone.code().map_or_else(|| text.clone(), |code| format!("\x1b[{code}m{text}\x1b[0m"));
            plain += &text;
        }
        self.0.push(Block::Line(plain, colored));
    }

    /// An empty line, unless the page starts here.
    pub(crate) fn gap(&mut self) {
        if !self.0.is_empty() {
            self.line(0, &[]);
        }
    }

    pub(crate) fn diagnostic(&mut self, diagnostic: Diagnostic) {
        self.gap();
        self.0.push(Block::Diagnostic(diagnostic));
    }

    pub fn to_text(&self, color: bool) -> String {
        let text = |block: &Block| match block {
            Block::Line(plain, colored) => if color { colored } else { plain }.clone(),
            Block::Diagnostic(diagnostic) => match diagnostic.report(false) {
                plain if color && !plain.contains(|one| one != '\n' && steers(one)) => diagnostic.report(true),
                plain => plain.split('\n').map(harmless).collect::<Vec<_>>().join("\n"),
            },
        };
        self.0.iter().map(text).collect::<Vec<_>>().join("\n")
    }
}
