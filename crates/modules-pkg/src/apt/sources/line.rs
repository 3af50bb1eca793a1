//! The one-line form of a source: `deb [arch=amd64] https://example.org/apt stable main # comment`.

use std::fmt;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Line {
    /// Commented out.
    pub disabled: bool,
    pub kind: String,
    /// Each is `key=value`.
    pub options: Vec<String>,
    pub uri: String,
    pub dist: String,
    pub comps: Vec<String>,
    pub comment: String,
}

impl Line {
    /// `None` for a plain comment, and for whatever else is no source.
    pub fn parse(text: &str) -> Option<Self> {
        let text = text.trim_start_matches('\u{feff}').trim();
        let (disabled, text) = text.strip_prefix('#').map_or((false, text), |rest| (true, rest));
        let (text, comment) = text.split_once('#').unwrap_or((text, ""));
        let (kind, rest) = text.trim().split_once(char::is_whitespace)?;
        if !matches!(kind, "deb" | "deb-src" | "rpm" | "rpm-src") || text.contains('\n') {
            return None;
        }
        let (options, rest) =
            rest.trim_start().strip_prefix('[').map_or(Some(("", rest)), |rest| rest.split_once(']'))?;
        let (uri, rest) = split_uri(rest.trim_start())?;
        let mut words = rest.split_whitespace().map(String::from);
        Some(Self {
            disabled,
            kind: kind.into(),
            options: options.split_whitespace().map(String::from).collect(),
            uri: uri.into(),
            dist: words.next()?,
            comps: words.collect(),
            comment: comment.into(),
        })
    }

    pub fn option(&self, key: &str) -> Option<&str> {
        self.options.iter().find_map(|option| value_of(option, key))
    }

    /// Keeps the option's place. An empty value removes it.
    pub fn set_option(&mut self, key: &str, value: &str) {
        let place = self.options.iter().position(|option| value_of(option, key).is_some());
        let old = place.map_or(self.options.len()..self.options.len(), |place| place..place + 1);
        self.options.splice(old, (!value.is_empty()).then(|| format!("{key}={value}")));
    }

    pub fn architectures(&self) -> Vec<String> {
        self.option("arch").into_iter().flat_map(|all| all.split(',')).map(String::from).collect()
    }

    pub fn signed_by(&self) -> &str {
        self.option("signed-by").unwrap_or_default()
    }

    pub fn is_trusted(&self) -> bool {
        self.option("trusted").is_some_and(super::is_yes)
    }
}

fn value_of<'o>(option: &'o str, key: &str) -> Option<&'o str> {
    option.strip_prefix(key)?.strip_prefix('=')
}

/// The label of a disc, as in `cdrom:[Debian 12]/`, has spaces.
fn split_uri(text: &str) -> Option<(&str, &str)> {
    let label_end = if text.starts_with("cdrom:[") { text.find(']')? } else { 0 };
    Some(text.split_at(label_end + text[label_end..].find(char::is_whitespace)?))
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", if self.disabled { "# " } else { "" }, self.kind)?;
        if !self.options.is_empty() {
            write!(f, " [{}]", self.options.join(" "))?;
        }
        [&self.uri, &self.dist].into_iter().chain(&self.comps).try_for_each(|word| write!(f, " {word}"))?;
        if self.comment.is_empty() { Ok(()) } else { write!(f, " #{}", self.comment) }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lines_come_out_as_they_went_in() {
        let lines = [
            "deb [signed-by=/k.gpg arch=amd64,i386] http://[::1]/apt stable main contrib # why",
            "# deb-src file:/repo ./",
            "deb cdrom:[Debian GNU/Linux 12 _Bookworm_]/ bookworm main",
        ];
        for text in lines {
            assert_eq!(Line::parse(text).unwrap().to_string(), text);
        }
        assert_eq!(Line::parse("\u{feff}deb  [ a=b ]\tu d\r\n").unwrap().to_string(), "deb [a=b] u d");
    }

    #[test]
    fn other_text_is_no_source() {
        for text in [
            "",
            "#",
            "# debian is good",
            "deb http://x",
            "deb [arch=amd64 http://x d",
            "deb [a=b] u",
            "deb u d\ndeb v d",
        ] {
            assert_eq!(Line::parse(text), None, "{text}");
        }
    }
}
