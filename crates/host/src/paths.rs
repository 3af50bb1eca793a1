//! Paths that depend on this machine: home folders, variables, links and wildcards.

use std::borrow::Cow;
use std::fs;
use std::path::{Component, Path, PathBuf};

use rocksalt_pycompat::{fnmatch, path};

use crate::accounts;

/// Replaces a leading `~` or `~user` with the home folder. An unknown user stays as written.
pub fn expand_user(path: &str) -> Cow<'_, str> {
    let Some(rest) = path.strip_prefix('~') else { return path.into() };
    let (user, rest) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let home = match user {
        "" => std::env::var_os("HOME").map(PathBuf::from).or_else(|| Some(accounts::current_user()?.dir)),
        user => accounts::user_named(user).map(|user| user.dir),
    };
    match home.map(|home| format!("{}{rest}", home.to_string_lossy().trim_end_matches('/'))) {
        Some(expanded) if expanded.is_empty() => "/".into(),
        Some(expanded) => expanded.into(),
        None => path.into(),
    }
}

/// Replaces `$NAME` and `${NAME}` with environment variables. Those that are not set stay as written.
pub fn expand_variables(mut text: &str) -> String {
    let mut expanded = String::new();
    while let Some((before, after)) = text.split_once('$') {
        let word_end = after.find(|c: char| !c.is_ascii_alphanumeric() && c != '_').unwrap_or(after.len());
        let (name, rest) =
            after.strip_prefix('{').and_then(|inner| inner.split_once('}')).unwrap_or(after.split_at(word_end));
        expanded += before;
        expanded += std::env::var(name).as_deref().unwrap_or(&text[before.len()..text.len() - rest.len()]);
        text = rest;
    }
    expanded + text
}

/// The absolute path with every link resolved. Parts that do not exist stay as written.
pub fn real_path(path: impl AsRef<Path>) -> PathBuf {
    fn resolve(resolved: &mut PathBuf, path: &Path, links_left: &mut usize) {
        for component in path.components() {
            match component {
                Component::CurDir => {}
                Component::ParentDir => drop(resolved.pop()),
                name => resolved.push(name),
            }
            if let (1.., Ok(target)) = (*links_left, fs::read_link(&resolved)) {
                *links_left -= 1;
                resolved.pop();
                resolve(resolved, &target, links_left);
            }
        }
    }
    let mut resolved = std::env::current_dir().unwrap_or_default();
    resolve(&mut resolved, path.as_ref(), &mut { crate::files::KERNEL_LINK_LIMIT });
    resolved
}

/// The existing paths that match a shell pattern, sorted. A wildcard does not match a leading dot.
pub fn glob(pattern: &str) -> Vec<String> {
    let mut found = vec![String::from(if path::isabs(pattern) { "/" } else { "" })];
    for part in pattern.trim_start_matches('/').split('/') {
        let within = |folder: &String| -> Vec<String> {
            if !fnmatch::has_magic(part) {
                return vec![path::join(folder, part)];
            }
            let entries = fs::read_dir(if folder.is_empty() { "." } else { folder }).into_iter().flatten().flatten();
            entries
                .map(|entry| entry.file_name().to_string_lossy().into_owned())
                .filter(|name| (part.starts_with('.') || !name.starts_with('.')) && fnmatch::matches(name, part))
                .map(|name| path::join(folder, &name))
                .collect()
        };
        found = found.iter().flat_map(within).collect();
    }
    found.retain(|path| fs::symlink_metadata(path).is_ok());
    found.sort();
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn unknown_users_and_variables_stay_as_written() {
        assert_eq!(expand_user("~no-such-user/a"), "~no-such-user/a");
        assert_eq!(expand_variables("a$NO_SUCH/${NO_SUCH}$ ${"), "a$NO_SUCH/${NO_SUCH}$ ${");
        assert_eq!(expand_variables("${CARGO_PKG_NAME}/$CARGO_PKG_NAME."), "rocksalt-host/rocksalt-host.");
    }

    #[test]
    fn real_path_passes_through_dangling_and_circular_links() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().canonicalize().unwrap();
        std::os::unix::fs::symlink("a/../missing", root.join("link")).unwrap();
        std::os::unix::fs::symlink("circle", root.join("circle")).unwrap();
        assert_eq!(real_path(root.join("link/x")), root.join("missing/x"));
        assert_eq!(real_path(root.join("circle")), root.join("circle"));
    }

    #[test]
    fn wildcards_pass_over_hidden_names() {
        let folder = tempfile::tempdir().unwrap();
        let root = folder.path().display();
        ["b/x", "a/x", ".c/x", "d"].iter().for_each(|name| fs::create_dir_all(folder.path().join(name)).unwrap());
        assert_eq!(glob(&format!("{root}/*/x")), [format!("{root}/a/x"), format!("{root}/b/x")]);
        assert_eq!(glob(&format!("{root}/.*")), [format!("{root}/.c")]);
    }
}
