//! apt's lists of sources. Only what was edited is written, and all else stays byte for byte.

mod line;
mod stanza;

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

pub use line::Line;
use rocksalt_core::{IoContext, Result};
use rocksalt_host::files::{self, Access};
pub use stanza::Stanza;

pub const MAIN_LIST: &str = "/etc/apt/sources.list";
pub const PARTS: &str = "/etc/apt/sources.list.d";

fn is_yes(word: &str) -> bool {
    ["yes", "true", "with", "on", "enable", "1"].iter().any(|yes| word.eq_ignore_ascii_case(yes))
}

pub fn is_deb822(path: &Path) -> bool {
    path.extension().is_some_and(|extension| extension == "sources")
}

#[derive(Clone)]
pub enum Entry {
    /// Comments, blank lines, and what we can't read.
    Text(String),
    /// With its text as written.
    Line(Line, String),
    Stanza(Stanza),
}

/// What an entry of either form says.
pub struct Source {
    pub types: Vec<String>,
    pub uris: Vec<String>,
    pub suites: Vec<String>,
    pub comps: Vec<String>,
    pub architectures: Vec<String>,
    pub signed_by: Option<String>,
    pub trusted: bool,
    pub disabled: bool,
}

impl Entry {
    pub fn line(line: Line) -> Self {
        let text = format!("{line}\n");
        Self::Line(line, text)
    }

    pub fn source(&self) -> Option<Source> {
        match self {
            Self::Text(_) => None,
            Self::Line(line, _) => Some(Source {
                types: vec![line.kind.clone()],
                uris: vec![line.uri.clone()],
                suites: vec![line.dist.clone()],
                comps: line.comps.clone(),
                architectures: line.architectures(),
                signed_by: Some(line.signed_by().into()),
                trusted: line.is_trusted(),
                disabled: line.disabled,
            }),
            Self::Stanza(stanza) => Some(Source {
                types: stanza.words("Types"),
                uris: stanza.words("URIs"),
                suites: stanza.words("Suites"),
                comps: stanza.words("Components"),
                architectures: stanza.words("Architectures"),
                signed_by: stanza.get("Signed-By"),
                trusted: stanza.get("Trusted").is_some_and(|word| is_yes(&word)),
                disabled: stanza.is_disabled(),
            }),
        }
    }

    pub fn text(&self) -> String {
        match self {
            Self::Text(text) | Self::Line(_, text) => text.clone(),
            Self::Stanza(stanza) => stanza.to_string(),
        }
    }
}

pub struct SourceFile {
    pub path: PathBuf,
    pub entries: Vec<Entry>,
    /// As it was read.
    pub original: String,
    /// It has bytes that are not UTF-8, which writing it would lose.
    is_lossy: bool,
}

impl SourceFile {
    /// A missing file is an empty one.
    pub fn read(path: &Path) -> Result<Self> {
        let bytes = match fs::read(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Vec::new(),
            other => other.on(path)?,
        };
        let original = String::from_utf8_lossy(&bytes).into_owned();
        let entries = if is_deb822(path) { stanzas(&original) } else { lines(&original) };
        Ok(Self { path: path.to_owned(), entries, is_lossy: original.as_bytes() != bytes, original })
    }

    /// The main list and the parts, in the order in which apt reads them.
    pub fn all() -> Result<Vec<Self>> {
        let parts = fs::read_dir(PARTS).into_iter().flatten().flatten().map(|entry| entry.path());
        let is_list = |path: &PathBuf| is_deb822(path) || path.extension().is_some_and(|extension| extension == "list");
        let mut paths: Vec<_> = parts.filter(is_list).collect();
        paths.sort();
        paths.insert(0, MAIN_LIST.into());
        paths.iter().filter(|path| path.is_file()).map(|path| Self::read(path)).collect()
    }

    pub fn has_sources(&self) -> bool {
        self.entries.iter().any(|entry| !matches!(entry, Entry::Text(_)))
    }

    pub fn push(&mut self, entry: Entry) {
        let text = self.text();
        let mut gap = String::from(if text.is_empty() || text.ends_with('\n') { "" } else { "\n" });
        if is_deb822(&self.path) && text.lines().next_back().is_some_and(|last| !last.trim().is_empty()) {
            gap.push('\n');
        }
        self.entries.extend([Entry::Text(gap), entry]);
    }

    /// Takes a stanza away with one of the blank lines around it.
    pub fn remove(&mut self, index: usize) {
        if let Entry::Stanza(_) = self.entries.remove(index) {
            let is_blank = |at: &usize| self.entries.get(*at).is_some_and(|entry| entry.text().trim().is_empty());
            if let Some(gap) = [index, index.saturating_sub(1)].into_iter().find(is_blank) {
                self.entries[gap] = Entry::Text(String::new());
            }
        }
    }

    fn text(&self) -> String {
        self.entries.iter().map(Entry::text).collect()
    }

    pub fn save(&self) -> Result<()> {
        match self.text() {
            text if text == self.original => Ok(()),
            text if self.is_lossy && text.contains(char::REPLACEMENT_CHARACTER) => {
                Err(std::io::Error::other("The file is not UTF-8 text")).on(&self.path)
            }
            text => files::write(&self.path, text.as_bytes(), Access::default()),
        }
    }
}

fn lines(text: &str) -> Vec<Entry> {
    let entry =
        |text: &str| Line::parse(text).map_or_else(|| Entry::Text(text.into()), |line| Entry::Line(line, text.into()));
    text.split_inclusive('\n').map(entry).collect()
}

fn stanzas(text: &str) -> Vec<Entry> {
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    let entry = |paragraph: &[&str]| {
        let stanza = Stanza::parse(&paragraph.concat());
        if stanza.words("Types").is_empty() { Entry::Text(paragraph.concat()) } else { Entry::Stanza(stanza) }
    };
    lines.chunk_by(|above, below| above.trim().is_empty() == below.trim().is_empty()).map(entry).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn stanzas_come_and_go_with_their_blank_lines() {
        let original = "# head\n\nTypes: deb\nURIs: a\n\nTypes: deb\nURIs: b".to_owned();
        let mut file = SourceFile { path: "x.sources".into(), entries: stanzas(&original), original, is_lossy: false };
        assert_eq!(file.text(), file.original);
        file.remove(2);
        file.push(Entry::Stanza(Stanza::parse("Types: deb-src\n")));
        assert_eq!(file.text(), "# head\n\nTypes: deb\nURIs: b\n\nTypes: deb-src\n");
    }
}
