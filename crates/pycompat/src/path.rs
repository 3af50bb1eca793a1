//! `posixpath`, on text. Nothing here looks at the file system.

pub fn isabs(path: &str) -> bool {
    path.starts_with('/')
}

/// Joins two paths. An absolute `tail` replaces `base`.
pub fn join(base: &str, tail: &str) -> String {
    if isabs(tail) || base.is_empty() {
        return tail.to_owned();
    }
    [base, if base.ends_with('/') { "" } else { "/" }, tail].concat()
}

/// Removes doubled slashes, `.` and `..`. Exactly two leading slashes are kept, as POSIX asks.
pub fn normpath(path: &str) -> String {
    let root = match path.len() - path.trim_start_matches('/').len() {
        0 => "",
        2 => "//",
        _ => "/",
    };
    let parts = components(path);
    if root.is_empty() && parts.is_empty() { ".".to_owned() } else { root.to_owned() + &parts.join("/") }
}

fn components(path: &str) -> Vec<&str> {
    let mut parts = Vec::new();
    for part in path.split('/') {
        match part {
            "" | "." => {}
            ".." if isabs(path) || parts.last().is_some_and(|last| *last != "..") => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts
}

/// The folder and the last component, which is empty if `path` ends in a slash.
pub fn split(path: &str) -> (&str, &str) {
    let (head, tail) = path.split_at(path.rfind('/').map_or(0, |at| at + 1));
    let trimmed = head.trim_end_matches('/');
    (if trimmed.is_empty() { head } else { trimmed }, tail)
}

pub fn dirname(path: &str) -> &str {
    split(path).0
}

pub fn basename(path: &str) -> &str {
    split(path).1
}

/// Splits off the extension, with its dot. Dots that start the name begin no extension.
pub fn splitext(path: &str) -> (&str, &str) {
    let name = basename(path).trim_start_matches('.');
    path.split_at(path.len() - name.rfind('.').map_or(0, |dot| name.len() - dot))
}

/// The way from `start` to `path`. Both are absolute, or both are relative to the same folder.
pub fn relpath(path: &str, start: &str) -> String {
    let (to, from) = (components(path), components(start));
    let shared = to.iter().zip(&from).take_while(|(left, right)| left == right).count();
    let steps: Vec<&str> = std::iter::repeat_n("..", from.len() - shared).chain(to[shared..].iter().copied()).collect();
    if steps.is_empty() { ".".to_owned() } else { steps.join("/") }
}
