//! `urllib.parse`, which splits and quotes but never normalises.

use std::fmt::{self, Write};
use std::net::Ipv6Addr;

use crate::{Error, Result};

/// Percent-encodes all but letters, digits, `_.-~` and `safe`. Python's default for `safe` is `/`.
pub fn quote(text: impl AsRef<[u8]>, safe: &str) -> String {
    let mut out = String::new();
    for &byte in text.as_ref() {
        let character = char::from(byte);
        let kept =
            byte.is_ascii_alphanumeric() || b"_.-~".contains(&byte) || (byte.is_ascii() && safe.contains(character));
        _ = if kept { out.write_char(character) } else { write!(out, "%{byte:02X}") };
    }
    out
}

/// Like [`quote`], with `+` for a space. Python's default for `safe` is empty.
pub fn quote_plus(text: impl AsRef<[u8]>, safe: &str) -> String {
    quote(text, &format!("{safe} ")).replace(' ', "+")
}

pub fn unquote(text: &str) -> String {
    percent_encoding::percent_decode_str(text).decode_utf8_lossy().into_owned()
}

pub fn unquote_plus(text: &str) -> String {
    unquote(&text.replace('+', " "))
}

/// A query string.
pub fn urlencode(pairs: impl IntoIterator<Item = (impl AsRef<[u8]>, impl AsRef<[u8]>)>) -> String {
    let pairs = pairs.into_iter().map(|(key, value)| format!("{}={}", quote_plus(key, ""), quote_plus(value, "")));
    pairs.collect::<Vec<_>>().join("&")
}

/// The parts of a URL, still quoted. It displays as `urlunparse` joins them, password and all.
#[derive(Clone, Default, PartialEq, Eq)]
pub struct Url {
    pub scheme: String,
    pub netloc: String,
    pub path: String,
    pub params: String,
    pub query: String,
    pub fragment: String,
}

/// Like [`urlsplit`], and `;params` are split from the path for the schemes that have them.
pub fn urlparse(text: &str) -> Result<Url> {
    const WITH_PARAMS: &str = " ftp hdl prospero http imap https shttp rtsp rtsps rtspu sip sips mms sftp tel";
    let mut url = urlsplit(text)?;
    let name = url.path.rfind('/').unwrap_or(0);
    if let Some(at) = url.path[name..].find(';').filter(|_| url.scheme_is_in(WITH_PARAMS)) {
        url.params = url.path.split_off(name + at + 1);
        url.path.pop();
    }
    Ok(url)
}

pub fn urlsplit(text: &str) -> Result<Url> {
    let text = text.trim_start_matches(|c| c <= ' ').replace(['\t', '\r', '\n'], "");
    let is_scheme = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphabetic())
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "+-.".contains(c))
    };
    let (scheme, rest) = text.split_once(':').filter(|(name, _)| is_scheme(name)).unwrap_or(("", &text));
    let (rest, fragment) = rest.split_once('#').unwrap_or((rest, ""));
    let (rest, query) = rest.split_once('?').unwrap_or((rest, ""));
    let (netloc, path) =
        rest.strip_prefix("//").map_or(("", rest), |rest| rest.split_at(rest.find('/').unwrap_or(rest.len())));
    let bracketed = netloc.split_once('[').and_then(|(_, rest)| rest.split([']', '%']).next());
    if netloc.contains('[') != netloc.contains(']') || bracketed.is_some_and(|host| host.parse::<Ipv6Addr>().is_err()) {
        return Err(Error::value_error("Invalid IPv6 URL"));
    }
    let [netloc, path, query, fragment] = [netloc, path, query, fragment].map(str::to_owned);
    Ok(Url { scheme: scheme.to_lowercase(), netloc, path, params: String::new(), query, fragment })
}

impl Url {
    fn scheme_is_in(&self, schemes: &str) -> bool {
        schemes.split(' ').any(|scheme| scheme == self.scheme)
    }

    pub fn username(&self) -> Option<&str> {
        self.netloc.rsplit_once('@')?.0.split(':').next()
    }

    pub fn password(&self) -> Option<&str> {
        Some(self.netloc.rsplit_once('@')?.0.split_once(':')?.1)
    }

    fn host_and_port(&self) -> (&str, &str) {
        let address = self.netloc.rsplit('@').next().unwrap_or_default();
        match address.split_once('[').and_then(|(_, rest)| rest.split_once(']')) {
            Some((host, rest)) => (host, rest.split_once(':').unwrap_or_default().1),
            None => address.split_once(':').unwrap_or((address, "")),
        }
    }

    /// In lower case, and without an IPv6 address's brackets.
    pub fn hostname(&self) -> Option<String> {
        let host = self.host_and_port().0;
        let (name, zone) = host.split_at(host.find('%').unwrap_or(host.len()));
        (!host.is_empty()).then(|| name.to_lowercase() + zone)
    }

    pub fn port(&self) -> Result<Option<u16>> {
        match self.host_and_port().1 {
            "" => Ok(None),
            port if !port.bytes().all(|byte| byte.is_ascii_digit()) => {
                Err(Error::value_error("Port could not be cast to integer value"))
            }
            port => port.parse().map(Some).map_err(|_| Error::value_error("Port out of range 0-65535")),
        }
    }
}

impl fmt::Display for Url {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const WITH_NETLOC: &str = "ftp http gopher nntp telnet imap wais file mms https shttp snews prospero rtsp rtsps \
                                   rtspu rsync svn svn+ssh sftp nfs git git+ssh ws wss";
        if !self.scheme.is_empty() {
            write!(f, "{}:", self.scheme)?;
        }
        if !self.netloc.is_empty() || (self.scheme_is_in(WITH_NETLOC) && !self.path.starts_with("//")) {
            let rooted = self.path.starts_with('/') || (self.path.is_empty() && self.params.is_empty());
            write!(f, "//{}{}", self.netloc, if rooted { "" } else { "/" })?;
        }
        f.write_str(&self.path)?;
        let tails = [(';', &self.params), ('?', &self.query), ('#', &self.fragment)];
        tails.iter().filter(|(_, part)| !part.is_empty()).try_for_each(|(mark, part)| write!(f, "{mark}{part}"))
    }
}
