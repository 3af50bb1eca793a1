//! A pattern is translated and run, and the ways of running it agree. The lines are a pattern, a text and a replacement.

use rocksalt_pycompat::Result;
use rocksalt_pycompat::re::{BytesRegex, Flags, Regex, escape};

/// Some patterns take exponential time, in Python too, and only `BACKTRACK_LIMIT` ends them.
const LONGEST_TEXT: usize = 12;

pub fn check(input: &[u8]) {
    let Some((options, text)) = super::options_and_text(input) else { return };
    let mut parts = text.splitn(3, '\n');
    let (pattern, text) = (parts.next().unwrap_or_default(), parts.next().unwrap_or("ab 1_é"));
    let text = text[..text.floor_char_boundary(LONGEST_TEXT)].replace('\x0c', "\n");
    let flags = Flags::from_bits(i64::from(options & 0x7e) | i64::from(options & 1) << 8);
    if options & 0x80 == 0 {
        let _ = run(pattern, flags, &text, parts.next().unwrap_or(r"\1"));
    } else if let Ok(regex) = BytesRegex::new(pattern.as_bytes(), flags) {
        if let Ok((same, _)) = regex.subn(br"\g<0>", text.as_bytes(), 0) {
            assert_eq!(same, text.as_bytes());
        }
        assert!(Regex::new(&escape(pattern)).is_ok_and(|literal| matches!(literal.fullmatch(pattern), Ok(Some(_)))));
    }
}

fn run(pattern: &str, flags: Flags, text: &str, replacement: &str) -> Result<()> {
    let regex = Regex::with_flags(pattern, flags)?;
    let anywhere = regex.search(text)?;
    assert!(anywhere.iter().all(|found| found.groups().len() == regex.group_count()));
    let at_start = regex.match_at_start(text)?.map(|found| found.range());
    assert_eq!(at_start, anywhere.map(|found| found.range()).filter(|bytes| bytes.start == 0));
    assert!(regex.fullmatch(text)?.is_none_or(|whole| whole.as_str() == text && at_start.is_some()));
    assert_eq!(regex.sub(r"\g<0>", text, 0)?, text);
    assert_eq!(regex.split(text, 0)?.len(), regex.findall(text)?.len() * (regex.group_count() + 1) + 1);
    regex.sub(replacement, text, 0).map(drop)
}
