//! `salt://` addresses, and addresses that are safe to show.

/// `salt://path?saltenv=name`, taken apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct SaltUrl<'a> {
    pub path: &'a str,
    pub saltenv: Option<&'a str>,
}

impl<'a> SaltUrl<'a> {
    /// `None` for any other scheme.
    pub fn parse(url: &'a str) -> Option<Self> {
        let rest = url.strip_prefix("salt://")?.trim_start_matches('/');
        // Salt drops the older `?env=` without heeding it.
        let (path, saltenv) = match (rest.split_once("?env="), rest.split_once("?saltenv=")) {
            (Some((path, _)), _) => (path, None),
            (None, Some((path, saltenv))) => (path, Some(saltenv).filter(|name| !name.is_empty())),
            (None, None) => (rest, None),
        };
        // A leading bar says that what follows is a plain path.
        Some(Self { path: path.strip_prefix('|').unwrap_or(path), saltenv })
    }
}

/// Hides the user and password of an address.
pub fn redact(url: &str) -> String {
    match url.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1))) {
        Some((scheme, rest)) if !matches!(scheme, "salt" | "file") => format!("{scheme}://<redacted>@{rest}"),
        _ => url.to_owned(),
    }
}
