//! Public keys, and the text of an `authorized_keys` file.

use rocksalt_core::{Error, FromValue, Result, Value};
use rocksalt_pycompat::hashlib::Algorithm;
use rocksalt_pycompat::text;

/// The hash that fingerprints are made with.
#[derive(Clone, Default)]
pub struct FingerprintHash(Option<String>);

impl FromValue for FingerprintHash {
    const EXPECTED: &'static str = "the name of a hash";

    fn from_value(value: &Value) -> Option<Self> {
        Option::<String>::from_value(value).map(|name| Self(name.filter(|name| !name.is_empty())))
    }
}

impl FingerprintHash {
    /// Pairs of hex digits between colons; `None` if the key is not base64.
    pub fn of(&self, key: &str) -> Result<Option<String>> {
        let name = self.0.as_deref().unwrap_or("sha256").to_lowercase();
        let algorithm = Algorithm::from_name(&name)
            .map_err(|_| Error::command(format!("The fingerprint_hash_type {name} is not supported.")))?;
        let pairs = |raw: Vec<u8>| algorithm.digest(&raw).iter().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>();
        Ok(decode(key).map(|raw| pairs(raw).join(":")))
    }
}

pub fn decode(key: &str) -> Option<Vec<u8>> {
    let is_plain = key.trim_end_matches('=').bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+/".contains(&byte));
    rocksalt_pycompat::base64::b64decode(key).ok().filter(|_| is_plain)
}

/// The full name of a key type.
pub fn key_type(name: &str) -> Result<&str> {
    let plain = name.strip_suffix("-cert-v01@openssh.com");
    Ok(match (name, plain) {
        ("r" | "rsa", _) => "ssh-rsa",
        ("d" | "dsa" | "dss" | "ssh-dss", _) => "ssh-dss",
        ("e" | "ecdsa", _) => "ecdsa-sha2-nistp256",
        ("ed25519", _) => "ssh-ed25519",
        ("sk-ecdsa-sha2-nistp256@openssh.com" | "sk-ssh-ed25519@openssh.com", _)
        | (_, Some("sk-ecdsa-sha2-nistp256" | "sk-ssh-ed25519")) => name,
        _ => match plain.unwrap_or(name) {
            "ssh-rsa" | "rsa-sha2-256" | "rsa-sha2-512" | "ssh-ed25519" => name,
            "ecdsa-sha2-nistp256" | "ecdsa-sha2-nistp384" | "ecdsa-sha2-nistp521" => name,
            _ => return Err(Error::command(format!("Incorrect encryption key type '{name}'."))),
        },
    })
}

/// One line of `authorized_keys`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Key {
    pub options: Vec<String>,
    pub enc: String,
    pub key: String,
    pub comment: String,
}

fn first_word(text: &str) -> (&str, &str) {
    let text = text::lstrip(text);
    text.split_once(text::is_space).map_or((text, ""), |(word, rest)| (word, text::lstrip(rest)))
}

impl Key {
    /// Reads `[options] type key [comment]`. A type's name within quoted options is not the key's type.
    pub fn parse(line: &str) -> Option<Self> {
        let line = text::strip(line);
        let is_type = |word: &str| {
            ["ssh-", "ecds", "rsa-sha2-"].iter().any(|start| word.trim_start_matches("sk-").starts_with(start))
        };
        let (mut quoted, mut previous) = (false, ' ');
        let (at, _) = line.char_indices().find(|&(at, character)| {
            let starts_word = !quoted && text::is_space(previous);
            quoted ^= character == '"' && previous != '\\';
            previous = character;
            starts_word && is_type(&line[at..])
        })?;
        let (enc, rest) = first_word(&line[at..]);
        let (key, comment) = Some(first_word(rest)).filter(|(key, _)| !key.is_empty())?;
        let options = text::rstrip(&line[..at]).split_terminator(',').map(String::from).collect();
        Some(Self { options, enc: enc.into(), key: key.into(), comment: comment.into() })
    }

    /// This key with what a state's `name` gives: a whole line, or the key and perhaps a comment.
    pub fn overlaid(self, name: &str) -> Self {
        let (key, comment) = first_word(name);
        let bare = || Self { options: Vec::new(), enc: self.enc.clone(), key: key.into(), comment: comment.into() };
        let given = Self::parse(name).unwrap_or_else(bare);
        Self {
            options: if given.options.is_empty() { self.options } else { given.options },
            comment: if given.comment.is_empty() { self.comment } else { given.comment },
            ..given
        }
    }

    pub fn line(&self) -> String {
        let Self { options, enc, key, comment } = self;
        let gap = if options.is_empty() { "" } else { " " };
        format!("{}{gap}{enc} {key} {comment}\n", options.join(","))
    }

    /// Whether both lines say the same, whatever the white space in their comments.
    pub fn same_as(&self, other: &Self) -> bool {
        (self.options.join(","), &self.enc, &self.key) == (other.options.join(","), &other.enc, &other.key)
            && text::words(&self.comment).eq(text::words(&other.comment))
    }
}

fn key_on(line: &str) -> Option<Key> {
    Key::parse(line).filter(|_| !text::lstrip(line).starts_with('#'))
}

/// The valid keys in a file. Of two lines for one key, the last counts.
pub fn keys_in(content: &str) -> Vec<Key> {
    let mut keys: Vec<Key> = Vec::new();
    for key in content.lines().filter_map(key_on).filter(|key| decode(&key.key).is_some()) {
        match keys.iter_mut().find(|known| known.key == key.key) {
            Some(known) => *known = key,
            None => keys.push(key),
        }
    }
    keys
}

/// Puts `replacement` in place of each line for `key`. As in Salt, blank lines go.
pub fn replaced(content: &str, key: &str, replacement: &str) -> String {
    let rewrite = |line: &str| match key_on(line) {
        Some(found) if found.key == key => replacement.to_owned(),
        _ => format!("{line}\n"),
    };
    content.lines().map(text::strip).filter(|line| !line.is_empty()).map(rewrite).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_within_quoted_options_is_passed_over() {
        let key = Key::parse(r#"no-pty,command="run ssh-add x" ssh-ed25519 QUJD a  b"#).unwrap();
        assert_eq!(key.options, ["no-pty", r#"command="run ssh-add x""#]);
        assert_eq!((&*key.enc, &*key.key, &*key.comment), ("ssh-ed25519", "QUJD", "a  b"));
    }

    #[test]
    fn removing_a_key_keeps_lines_that_are_not_understood() {
        assert_eq!(replaced("# ssh-rsa QUJD\r\n\nssh-rsa QUJD x\nother", "QUJD", ""), "# ssh-rsa QUJD\nother\n");
    }

    #[test]
    fn a_name_overrides_only_what_it_gives() {
        let given = Key { enc: "ssh-rsa".into(), comment: "kept".into(), ..Key::default() };
        assert_eq!(given.clone().overlaid("QUJD").line(), "ssh-rsa QUJD kept\n");
        assert_eq!(given.overlaid("no-pty ssh-dss QUJD new").line(), "no-pty ssh-dss QUJD new\n");
    }
}
