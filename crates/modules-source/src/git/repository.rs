//! What both the functions and the states ask of a repository, and do to it.

use std::fs;
use std::path::Path;

use rocksalt_core::{List, Map, Result, Value, map};

use super::runner::{Git, hidden};

/// Each reference's name with its commit, in the remote's order.
pub type References = Vec<(String, String)>;

impl Git<'_> {
    pub fn head(&self) -> Option<String> {
        self.ask(&["rev-parse", "HEAD"])
    }

    /// `HEAD` where that is detached, and `None` where it is not born.
    pub fn current_branch(&self) -> Option<String> {
        self.ask(&["rev-parse", "--abbrev-ref", "HEAD"])
    }

    pub fn commit_of(&self, revision: &str) -> Option<String> {
        self.ask(&["rev-parse", &format!("{revision}^{{commit}}")])
    }

    pub fn upstream_of(&self, branch: &str) -> Option<String> {
        self.ask(&["rev-parse", "--abbrev-ref", &format!("{branch}@{{upstream}}")])
    }

    /// The short names below `refs/KIND/`.
    pub fn names(&self, kind: &str) -> Result<Vec<String>> {
        // `refname:short` would put `tags/` before a tag that has a branch's name.
        let output = self.run(&["for-each-ref", "--format", "%(refname)", &format!("refs/{kind}/")])?;
        Ok(output.lines().filter_map(|name| name.splitn(3, '/').nth(2)).map(String::from).collect())
    }

    /// Whether this is a worktree that belongs to a repository elsewhere.
    pub fn is_worktree(&self) -> bool {
        let top = self
            .folder()
            .filter(|folder| Path::new(folder).is_dir())
            .and_then(|_| self.ask(&["rev-parse", "--show-toplevel"]));
        top.and_then(|top| fs::read_to_string(Path::new(&top).join(".git")).ok())
            .is_some_and(|text| text.starts_with("gitdir: /"))
    }

    pub fn references(&self, options: &[&str], remote: &str, pattern: Option<&str>) -> Result<References> {
        let output = self.run(&[&["ls-remote"], options, &["--", remote], pattern.as_slice()].concat())?;
        Ok(output.lines().filter_map(|line| line.split_once('\t')).map(|(id, name)| (name.into(), id.into())).collect())
    }

    /// `{remote: {fetch: url, push: url}}`.
    pub fn remotes(&self, redact: bool) -> Result<Map> {
        let mut remotes = Map::new();
        for line in self.run(&["remote", "--verbose"])?.lines() {
            if let Some((name, rest)) = line.split_once('\t')
                && let Some((url, action)) = rest.rsplit_once(" (")
                && let Some((action, _)) = action.split_once(')')
                && let Value::Map(urls) = remotes.get_or_insert(name, Map::new())
            {
                urls.insert(action, if redact { hidden(url) } else { url.to_owned() });
            }
        }
        Ok(remotes)
    }

    pub fn fetch_url(&self, remote: &str) -> Result<Option<String>> {
        Ok(self.remotes(false)?.get(remote).and_then(|urls| urls.get("fetch")).map(Value::to_string))
    }

    /// Replaces the remote whole, so that nothing fetched from its old address stays.
    pub fn set_remote(&self, remote: &str, url: &str) -> Result<()> {
        if self.fetch_url(remote)?.is_some() {
            self.run(&["remote", "rm", "--", remote])?;
        }
        self.run(&["remote", "add", "--", remote, url]).map(drop)
    }

    /// Clones into this folder.
    pub fn clone_from(&self, url: &str, options: &[&str]) -> Result<()> {
        let folder = self.checked_folder()?.unwrap_or_default();
        // The folder may not exist yet, and our own may be closed to the user.
        Git { cwd: Some("/tmp"), ..*self }.run(&[&["clone"], options, &["--", url, &folder]].concat()).map(drop)
    }

    /// Returns the references that changed.
    pub fn fetch(&self, arguments: &[&str]) -> Result<Map> {
        Ok(parse_fetch(&self.mixed().run(&[&["fetch"], arguments].concat())?))
    }

    pub fn update_submodules(&self) -> Result<()> {
        self.run(&["submodule", "update", "--init", "--recursive"]).map(drop)
    }
}

fn parse_fetch(output: &str) -> Map {
    const LISTS: [(&str, &str); 3] =
        [("[new tag]", "new tags"), ("[new branch]", "new branches"), ("[tag update]", "updated tags")];
    let mut changes = Map::new();
    for (summary, _) in output.lines().filter_map(|line| line.trim_start_matches([' ', '*']).rsplit_once("->")) {
        let listed = LISTS.iter().find_map(|(label, key)| Some((*key, summary.strip_prefix(label)?.trim())));
        let moved = summary.split_once(' ').and_then(|(range, name)| Some((range.split_once("..")?, name.trim())));
        if let Some((key, name)) = listed {
            changes.get_or_insert(key, List::new()).as_list_mut().into_iter().for_each(|names| names.push(name));
        } else if let Some(((old, new), name)) = moved
            && let Value::Map(branches) = changes.get_or_insert("updated branches", Map::new())
        {
            branches.insert(name, map! { "old" => old, "new" => new });
        }
    }
    changes
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_report_of_a_fetch_is_read() {
        let output = "From /origin\n   1a..2b  main       -> origin/main\n * [new tag]         v2         -> v2";
        let expected = "{'updated branches': {'main': {'old': '1a', 'new': '2b'}}, 'new tags': ['v2']}";
        assert_eq!(Value::from(parse_fetch(output)).to_string(), expected);
    }
}
