//! INI text as Salt reads and writes it. The layout is normalised, and comments are kept.

use rocksalt_core::{Error, Map, Result, Value, map};
use rocksalt_pycompat::re::{self, Flags, Regex};
use rocksalt_pycompat::text;

#[derive(Clone)]
enum Entry {
    /// A comment or a line that is not understood. `hides` is the option that a comment would set.
    Verbatim {
        text: String,
        hides: Option<String>,
    },
    Option {
        name: String,
        value: String,
    },
    Section {
        name: String,
        body: Section,
    },
}

impl Entry {
    fn name(&self) -> Option<&str> {
        match self {
            Self::Verbatim { .. } => None,
            Self::Option { name, .. } | Self::Section { name, .. } => Some(name),
        }
    }

    fn value(&self) -> Value {
        match self {
            Self::Verbatim { text: value, .. } | Self::Option { value, .. } => value.into(),
            Self::Section { body, .. } => body.to_map().into(),
        }
    }
}

/// A section, or the whole file.
#[derive(Clone, Default)]
pub struct Section(Vec<Entry>);

/// Reads a file, and notes the options that a section sets more than once.
pub struct Parser {
    option: Regex,
    pub repeated: Vec<String>,
}

impl Parser {
    pub fn new(separator: &str) -> Result<Self> {
        if separator.is_empty() {
            return Err(Error::invocation("'separator' must not be empty"));
        }
        let option = Regex::new(&format!(r"(\s*)(.+?)\s*{}\s*(.*)", re::escape(separator)))?;
        Ok(Self { option, repeated: Vec::new() })
    }

    pub fn parse(&mut self, content: &str) -> Result<Section> {
        let content = text::splitlines(content, false).join("\n");
        let pieces = Regex::with_flags(r"^\s*\[(.+?)\]\s*$", Flags::MULTILINE)?.split(&content, 0)?;
        let (mut file, mut pieces) = (Section::default(), pieces.into_iter().flatten());
        self.read_into(&mut file, pieces.next().unwrap_or_default())?;
        while let (Some(name), Some(body)) = (pieces.next(), pieces.next()) {
            if file.section_mut(name).is_none() {
                file.put(Entry::Section { name: name.to_owned(), body: Section::default() });
            }
            file.section_mut(name).map(|section| self.read_into(section, body)).transpose()?;
        }
        Ok(file)
    }

    fn read_into(&mut self, section: &mut Section, body: &str) -> Result<()> {
        let width = |line: &str| line[..line.len() - text::lstrip(line).len()].replace('\t', "    ").len();
        let (first_new, mut option_indent) = (section.0.len(), 0);
        for line in body.trim_matches('\n').split_terminator('\n') {
            if text::lstrip(line).starts_with(['#', ';']) {
                let hidden = self.option.match_at_start(line.trim_start_matches('#'))?;
                let hides = hidden.and_then(|found| found.group(2)).map(String::from);
                section.0.push(Entry::Verbatim { text: line.to_owned(), hides });
            } else if width(line) > option_indent
                && section.0.len() > first_new
                && let Some(Entry::Verbatim { text: open, .. } | Entry::Option { value: open, .. }) =
                    section.0.last_mut()
            {
                *open += &format!("\n{line}");
            } else if let Some(found) = self.option.match_at_start(line)? {
                let [name, value] = [2, 3].map(|group| found.group(group).unwrap_or_default().to_owned());
                option_indent = width(line);
                if section.get(&name).is_some_and(|earlier| earlier != *value) {
                    self.repeated.push(name.clone());
                }
                section.put(Entry::Option { name, value });
            } else {
                section.0.push(Entry::Verbatim { text: line.to_owned(), hides: None });
            }
        }
        Ok(())
    }
}

impl Section {
    fn position(&self, name: &str) -> Option<usize> {
        self.0.iter().position(|entry| entry.name() == Some(name))
    }

    /// An option's text, or a section's options.
    pub fn get(&self, name: &str) -> Option<Value> {
        Some(self.0[self.position(name)?].value())
    }

    pub fn section_mut(&mut self, name: &str) -> Option<&mut Section> {
        let at = self.position(name)?;
        if let Entry::Section { body, .. } = &mut self.0[at] { Some(body) } else { None }
    }

    pub fn to_map(&self) -> Map {
        self.0.iter().filter_map(|entry| Some((entry.name()?, entry.value()))).collect()
    }

    pub fn remove(&mut self, name: &str) -> Option<Value> {
        Some(self.0.remove(self.position(name)?).value())
    }

    /// Removes an option of `section`, or one outside all sections if there is no such section.
    pub fn remove_option(&mut self, section: Option<&str>, option: &str) -> Option<Value> {
        match section.and_then(|name| self.section_mut(name)) {
            Some(section) => section.remove(option),
            None => self.get(option).filter(|found| found.as_map().is_none()).and_then(|_| self.remove(option)),
        }
    }

    /// A new option takes the place of a comment that hides it.
    fn put(&mut self, new: Entry) {
        let hides_it = |entry: &Entry| matches!((entry, &new), (Entry::Verbatim { hides: Some(hidden), .. }, Entry::Option { name, .. }) if hidden == name);
        match new.name().and_then(|name| self.position(name)).or_else(|| self.0.iter().position(hides_it)) {
            Some(at) => self.0[at] = new,
            None => self.0.push(new),
        }
    }

    /// Sets options and sections, and returns each that changed, with `before` and `after`.
    pub fn update(&mut self, wanted: &Map) -> Result<Map> {
        let mut changes = Map::new();
        for (name, value) in wanted.iter() {
            let name = name.to_string();
            if let Some(section) = self.section_mut(&name) {
                let options =
                    value.as_map().ok_or_else(|| Error::invocation(format!("'{name}' is a section, not an option")))?;
                changes.extend(Some((name, section.update(options)?)).filter(|(_, inner)| !inner.is_empty()));
                continue;
            }
            let new = match value.as_map() {
                Some(options) => {
                    let mut body = Section::default();
                    body.update(options)?;
                    Entry::Section { name: name.clone(), body }
                }
                None => Entry::Option { name: name.clone(), value: value.to_string() },
            };
            let (before, after) = (self.get(&name), new.value());
            if before.as_ref() != Some(&after) {
                changes.insert(name, map! { "before" => before, "after" => after });
                self.put(new);
            }
        }
        Ok(changes)
    }

    pub fn to_text(&self, separator: &str, no_spaces: bool) -> String {
        let separator = match text::strip(separator) {
            "" if separator.contains('\t') => separator.to_owned(),
            "" => " ".to_owned(),
            sign if no_spaces => sign.to_owned(),
            sign => format!(" {sign} "),
        };
        let mut out = String::new();
        self.write(&separator, &mut out);
        out.trim_start_matches('\n').to_owned()
    }

    fn write(&self, separator: &str, out: &mut String) {
        for entry in &self.0 {
            match entry {
                Entry::Verbatim { text, .. } => out.extend([text, "\n"]),
                Entry::Option { name, value } => out.extend([name, separator, value, "\n"]),
                Entry::Section { .. } => {}
            }
        }
        for entry in &self.0 {
            if let Entry::Section { name, body } = entry {
                out.extend(["\n[", name, "]\n"]);
                body.write(separator, out);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn updated(old: &str, wanted: Map) -> String {
        let mut file = Parser::new("=").unwrap().parse(old).unwrap();
        file.update(&wanted).unwrap();
        file.to_text("=", false)
    }

    #[test]
    fn a_new_option_replaces_its_commented_form() {
        let wanted = map! { "s" => map! { "a" => 2 }, "top" => true };
        assert_eq!(updated("[s]\r\n#a=1\r\nb=1", wanted), "top = True\n\n[s]\na = 2\nb = 1\n");
    }

    #[test]
    fn continued_values_and_unknown_lines_are_kept() {
        assert_eq!(updated("[s]\na=1\n  more=2\n\nflag\n", Map::new()), "[s]\na = 1\n  more=2\n\nflag\n");
    }

    #[test]
    fn repeated_options_are_noted() {
        let mut parser = Parser::new("=").unwrap();
        parser.parse("[s]\na=1\n[t]\na=2\n[s]\na=3\n").unwrap();
        assert_eq!(parser.repeated, ["a"]);
    }
}
