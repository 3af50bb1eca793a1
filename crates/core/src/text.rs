//! Text that someone wrote, and turning a file's bytes into it.

use std::path::Path;
use std::sync::Arc;
use std::{fs, io};

use encoding_rs::{Encoding, UTF_8};
use rocksalt_diagnostic::{Diagnostic, Source};
use rocksalt_value::Value;
use rocksalt_yaml::LoadOptions;

use crate::whole_file::read_whole;
use crate::{Error, IoContext, Result};

/// UTF-8, or what a byte order mark says. The mark stays, as a template's output has it too.
/// `name` is what errors call the file, and those about a `secret` one show none of its values.
pub fn source(bytes: &[u8], name: &str, secret: bool) -> Result<Arc<Source>> {
    let source = |text: String| if secret { Source::secret(name, text) } else { Source::new(name, text) };
    let encoding = Encoding::for_bom(bytes).map_or(UTF_8, |(encoding, _)| encoding);
    match encoding.decode_without_bom_handling(bytes) {
        (text, false) => Ok(source(text.into_owned())),
        (text, true) => {
            let at = text.find(char::REPLACEMENT_CHARACTER).unwrap_or(0);
            let error = Diagnostic::error("encoding", format!("{name} is not {} text", encoding.name()));
            Err(error.at(source(text.into_owned()).span(at..at)).hint("save it as UTF-8").into())
        }
    }
}

/// The text without its mark.
pub fn decode(bytes: &[u8], name: &str) -> Result<String> {
    Ok(source(bytes, name, true)?.text().trim_start_matches('\u{feff}').to_owned())
}

pub fn read(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    decode(&read_whole(path).on(path)?, &path.to_string_lossy())
}

pub fn read_source(path: impl AsRef<Path>, secret: bool) -> Result<Arc<Source>> {
    let path = path.as_ref();
    source(&read_whole(path).on(path)?, &path.to_string_lossy(), secret)
}

/// A file that is missing counts as empty.
pub fn read_or_empty(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    match read_whole(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        bytes => decode(&bytes.on(path)?, &path.to_string_lossy()),
    }
}

/// For a file of the system's that is to be written back, and so is read as UTF-8 alone. If missing, it is empty.
pub fn read_settings(path: impl AsRef<Path>) -> Result<String> {
    let path = path.as_ref();
    match fs::metadata(path) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(String::new()),
        // Reading a pipe or a device might never end.
        Ok(found) if !found.is_file() => Err(Error::command(format!("{} is not a regular file", path.display()))),
        _ => fs::read_to_string(path).on(path).map(|text| text.trim_start_matches('\u{feff}').to_owned()),
    }
}

/// Without one pair of quotes around it, of either kind.
pub fn unquoted(text: &str) -> &str {
    ['"', '\''].into_iter().find_map(|quote| text.strip_prefix(quote)?.strip_suffix(quote)).unwrap_or(text)
}

/// Loads YAML that is read before there is a job to report to, so characters that mislead are logged.
pub fn load_yaml(source: &Arc<Source>, options: &LoadOptions) -> Result<Value, rocksalt_yaml::Error> {
    rocksalt_yaml::load_with_warnings(source, options, &|warning| {
        if let (rocksalt_yaml::LOOKALIKE, Some(span)) = (warning.code, &warning.span) {
            log::warn!("{span}: {warning}");
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_mark_names_the_encoding() {
        for bytes in [&b"\xc3\xa9"[..], b"\xef\xbb\xbf\xc3\xa9", b"\xff\xfe\xe9\0", b"\xfe\xff\0\xe9"] {
            assert_eq!(decode(bytes, "f").unwrap(), "é");
        }
    }

    #[test]
    fn a_bad_byte_has_its_line_and_shows_no_value() {
        let error = decode(b"a: 1\nword: s\xe9same\n", "f").unwrap_err();
        assert_eq!(error.diagnostic().span.as_ref().unwrap().place().line, 2);
        assert!(!error.diagnostic().report(false).contains("same"));
    }
}
