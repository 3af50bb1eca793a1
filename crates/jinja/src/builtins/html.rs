//! The filters for HTML and URLs.

use rocksalt_pycompat::re::Regex;
use rocksalt_pycompat::{text, url};

use super::Table;
use super::sequences::pairs;
use crate::python::markup::{self, escape_text};
use crate::python::strings::string;
use crate::python::{flag, given, size};
use crate::{Args, Error, Object, Result, State, limits};

pub const FILTERS: Table = &[
    ("escape", |_, value, args| args.none("escape").and_then(|()| markup::escape(&value))),
    ("e", |_, value, args| args.none("escape").and_then(|()| markup::escape(&value))),
    ("forceescape", |_, value, args| args.none("forceescape").and_then(|()| markup::escape(&value.to_text()?.into()))),
    ("safe", |_, value, args| args.none("safe").and_then(|()| markup::mark_safe(&value))),
    ("striptags", |_, value, args| args.none("striptags").and_then(|()| markup::strip_tags(&value.to_text()?))),
    ("urlencode", urlencode),
    ("urlize", urlize),
    ("xmlattr", xmlattr),
];

/// HTML that has been built here, which is marked as safe where output is escaped.
fn html(state: &State, text: String) -> Result<Object> {
    let text = Object::text(text)?;
    if state.autoescape() { markup::mark_safe(&text) } else { Ok(text) }
}

fn urlencode(state: &State, value: Object, args: Args) -> Result<Object> {
    args.none("urlencode")?;
    let bytes = |value: &Object| match value {
        Object::Bytes(bytes) => Ok(bytes.to_vec()),
        _ => value.to_text().and_then(|text| limits::spend(text.len() / 16).map(|()| text.as_bytes().to_vec())),
    };
    if value.as_str().is_some() || value.iterate().is_err() {
        return Object::text(url::quote(bytes(&value)?, "/"));
    }
    let entries = if value.as_dict().is_some() { pairs(state, &value)? } else { value.to_vec()? };
    let entry = |pair: &Object| pair.unpack(2).and_then(|pair| Ok((bytes(&pair[0])?, bytes(&pair[1])?)));
    Object::text(url::urlencode(entries.iter().map(entry).collect::<Result<Vec<_>>>()?))
}

fn xmlattr(state: &State, value: Object, args: Args) -> Result<Object> {
    let (([], [autospace]), mut text) = (args.bind("xmlattr", [], ["autospace"])?, String::new());
    for pair in pairs(state, &value)? {
        let pair = pair.unpack(2)?;
        if pair[1].is_none() || pair[1].is_undefined() {
            continue;
        }
        if string(&pair[0])?.contains([' ', '\t', '\n', '\r', '\x0b', '\x0c', '/', '>', '=']) {
            return Err(Error::wrong_value(format!("Invalid character in attribute name: {}", pair[0].repr()?)));
        }
        text += &format!(" {}=\"{}\"", markup::escape(&pair[0])?.to_text()?, markup::escape(&pair[1])?.to_text()?);
        limits::check_text(text.len())?;
    }
    html(state, if flag(autospace, true)? { text } else { text.trim_start().to_owned() })
}

/// A host name after a scheme or `www.`, a bare name under a well-known domain, or an IP address after a scheme.
const WEB_ADDRESS: &str = concat!(
    r"(?i)(?:(?:https?://|www\.)(?:[\w%-]+\.)*(?:[a-z]{2,63}|xn--[\w%]{2,59})",
    r"|(?:[\w%-]{2,63}\.)+(?:com|edu|gov|info|int|mil|net|org)",
    r"|https?://(?:\d{1,3}(?:\.\d{1,3}){3}|\[(?:[\da-f]{0,4}:){2}(?:[\da-f]{0,4}:?){1,6}\]))",
    r"(?::\d{1,5})?(?:[/?#]\S*)?\Z",
);

struct Linker {
    web: Regex,
    mail: Regex,
    attributes: String,
    longest: Option<usize>,
    schemes: Vec<String>,
}

fn urlize(state: &State, value: Object, args: Args) -> Result<Object> {
    let ([], [longest, nofollow, target, rel, schemes]) =
        args.bind("urlize", [], ["trim_url_limit", "nofollow", "target", "rel", "extra_schemes"])?;
    let text_of = |argument: Option<Object>| given(argument).map_or(Ok("".into()), |argument| argument.to_text());
    let (rel, target) = (text_of(rel)?, text_of(target)?);
    let mut relations: Vec<_> =
        text::words(&rel).chain(flag(nofollow, false)?.then_some("nofollow")).chain(["noopener"]).collect();
    relations.sort_unstable();
    relations.dedup();
    let mut attributes = format!(" rel=\"{}\"", escape_text(&relations.join(" "))?);
    if !target.is_empty() {
        attributes += &format!(" target=\"{}\"", escape_text(&target)?);
    }
    let schemes = given(schemes).map_or(Ok(Vec::new()), |schemes| schemes.to_vec())?;
    let linker = Linker {
        web: Regex::new(WEB_ADDRESS)?,
        mail: Regex::new(r"\S+@\w[\w.-]*\.\w+\Z")?,
        attributes,
        longest: given(longest).as_ref().map(size).transpose()?,
        schemes: schemes.iter().map(scheme).collect::<Result<_>>()?,
    };
    let (escaped, mut linked) = (markup::escape(&value)?.to_text()?, String::new());
    limits::spend(escaped.len() * (1 + linker.schemes.len() / 16))?;
    for spaced in escaped.split_inclusive(text::is_space) {
        let address = address_in(text::rstrip(spaced));
        linked.extend([&spaced[..address.start], &linker.link(&spaced[address.clone()])?, &spaced[address.end..]]);
        limits::check_text(linked.len())?;
    }
    html(state, linked)
}

fn scheme(prefix: &Object) -> Result<String> {
    let prefix = string(prefix)?;
    match Regex::new(r"[\w.+-]{2,}:/{0,2}\Z")?.is_match_at_start(prefix)? {
        true => Ok(prefix.to_owned()),
        false => Err(Error::runtime("an item of extra_schemes is not a valid URI scheme prefix.")),
    }
}

/// The part of a word inside the brackets and punctuation around it. It keeps the brackets that close its own.
fn address_in(word: &str) -> std::ops::Range<usize> {
    let mut inner = word;
    while let Some(rest) = ["(", "<", "&lt;"].iter().find_map(|mark| inner.strip_prefix(mark)) {
        inner = rest;
    }
    let start = word.len() - inner.len();
    while let Some(rest) = [")", ">", ".", ",", "&gt;"].iter().find_map(|mark| inner.strip_suffix(mark)) {
        inner = rest;
    }
    let mut end = start + inner.len();
    for (open, close) in [("(", ")"), ("<", ">"), ("&lt;", "&gt;")] {
        let opened = word[start..end].matches(open).count();
        if opened > word[start..end].matches(close).count() {
            end += word[end..].match_indices(close).take(opened).last().map_or(0, |(at, _)| at + close.len());
        }
    }
    start..end
}

impl Linker {
    fn link(&self, address: &str) -> Result<String> {
        let attributes = &self.attributes;
        if self.web.is_match_at_start(address)? {
            let scheme =
                if address.starts_with("http://") || address.starts_with("https://") { "" } else { "https://" };
            let cut = self.longest.and_then(|longest| address.char_indices().nth(longest));
            let shown = cut.map_or(address.to_owned(), |(end, _)| format!("{}...", &address[..end]));
            return Ok(format!("<a href=\"{scheme}{address}\"{attributes}>{shown}</a>"));
        }
        let is_bare = !address.starts_with("www.") && !address.starts_with('@') && !address.contains(':');
        Ok(match address.strip_prefix("mailto:").or(is_bare.then_some(address)) {
            Some(mailbox) if self.mail.is_match_at_start(mailbox)? => {
                format!("<a href=\"mailto:{mailbox}\">{mailbox}</a>")
            }
            _ if self.schemes.iter().any(|scheme| address != scheme && address.starts_with(scheme)) => {
                format!("<a href=\"{address}\"{attributes}>{address}</a>")
            }
            _ => address.to_owned(),
        })
    }
}
