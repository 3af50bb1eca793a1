//! The `git` functions that change nothing.

use rocksalt_core::{Dispatch, Error, List, Map, Result, Value, function};

use super::functions::{Options, Remote, comma_list};
use super::runner::{Account, Git};

/// The name of the branch that is checked out.
#[function]
pub fn current_branch(cx: &dyn Dispatch, cwd: &str, #[arg(flatten)] account: Account) -> Result<String> {
    Git::new(cx, &account, Some(cwd)).run(&["rev-parse", "--abbrev-ref", "HEAD"])
}

/// A revision by its nearest tag, or else by its short hash.
#[function]
pub fn describe(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = "HEAD")] rev: &str,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    Git::new(cx, &account, Some(cwd)).run(&["describe", "--always", rev])
}

/// The hash of a revision.
#[function]
pub fn revision(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = "HEAD")] rev: &str,
    #[arg(default)] short: bool,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    Git::new(cx, &account, Some(cwd)).run(&[&["rev-parse"], short.then_some("--short").as_slice(), &[rev]].concat())
}

/// Runs `git rev-parse`.
#[function]
pub fn rev_parse(
    cx: &dyn Dispatch,
    cwd: &str,
    rev: Option<String>,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    options.git(cx, cwd).run(&options.between(&["rev-parse"], rev.as_deref().as_slice()))
}

/// Runs `git diff`. With `no_index`, compares the two `paths`.
#[function]
pub fn diff(
    cx: &dyn Dispatch,
    cwd: &str,
    item1: Option<String>,
    item2: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(default)] no_index: bool,
    #[arg(default)] cached: bool,
    #[arg(default)] paths: Value,
) -> Result<String> {
    let (paths, git) = (comma_list(&paths), options.git(cx, cwd).mixed());
    let mut words = match (no_index, cached) {
        (true, true) => return Err(Error::command("The 'no_index' and 'cached' options cannot be used together")),
        (true, false) => vec!["--no-index"],
        (false, true) => ["--cached"].into_iter().chain(item1.as_deref()).collect(),
        (false, false) => item1.as_deref().into_iter().chain(item2.as_deref()).collect(),
    };
    words.extend((!paths.is_empty()).then_some("--").into_iter().chain(paths.iter().map(String::as_str)));
    let words = options.between(&["diff"], &words);
    if no_index { git.attempt(&words).map(|said| said.stdout) } else { git.run(&words) }
}

/// Whether a folder is in a worktree that `git worktree add` made.
#[function]
pub fn is_worktree(cx: &dyn Dispatch, cwd: &str, #[arg(flatten)] account: Account) -> bool {
    Git::new(cx, &account, Some(cwd)).is_worktree()
}

/// The local branches, or with `remote` the remote ones.
#[function]
pub fn list_branches(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] remote: bool,
    #[arg(flatten)] account: Account,
) -> Result<Vec<String>> {
    let kind = if remote { "refs/remotes/" } else { "refs/heads/" };
    let output = Git::new(cx, &account, Some(cwd)).run(&["for-each-ref", "--format", "%(refname:short)", kind])?;
    Ok(output.lines().map(String::from).collect())
}

/// The names of the tags.
#[function]
pub fn list_tags(cx: &dyn Dispatch, cwd: &str, #[arg(flatten)] account: Account) -> Result<Vec<String>> {
    Git::new(cx, &account, Some(cwd)).names("tags")
}

/// The references of a remote, given by name or by address, with their hashes.
#[function]
pub fn ls_remote(
    cx: &dyn Dispatch,
    cwd: Option<String>,
    #[arg(default = "origin")] remote: &str,
    r#ref: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(flatten)] access: Remote,
) -> Result<Map> {
    let git = Git { cwd: cwd.as_deref(), ..access.keys.lend(options.git(cx, "")) };
    Ok(git
        .references(&options.between(&[], &[]), &access.login.added_to(remote)?, r#ref.as_deref())?
        .into_iter()
        .collect())
}

/// The references at an address, with their hashes.
#[function]
pub fn remote_refs(
    cx: &dyn Dispatch,
    url: &str,
    #[arg(default)] heads: bool,
    #[arg(default)] tags: bool,
    #[arg(flatten)] account: Account,
    #[arg(flatten)] access: Remote,
    #[arg(keyword)] filter: Option<String>,
) -> Result<Map> {
    let kinds: Vec<_> = heads.then_some("--heads").into_iter().chain(tags.then_some("--tags")).collect();
    let git = access.keys.lend(Git::new(cx, &account, None));
    Ok(git.references(&kinds, &access.login.added_to(url)?, filter.as_deref())?.into_iter().collect())
}

/// The best common ancestor of `refs`, or with `all` each of them. With `is_ancestor`, whether the first is one.
#[function]
pub fn merge_base(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] refs: Value,
    #[arg(default)] octopus: bool,
    #[arg(default)] is_ancestor: bool,
    #[arg(default)] independent: bool,
    fork_point: Option<String>,
    #[arg(flatten)] options: Options,
    #[arg(keyword, default)] all: bool,
) -> Result<Value> {
    let (refs, git) = (comma_list(&refs), options.git(cx, cwd));
    let flags =
        [("--all", all), ("--octopus", octopus), ("--is-ancestor", is_ancestor), ("--independent", independent)];
    let flags = flags.into_iter().filter(|(_, wanted)| *wanted).map(|(flag, _)| flag);
    let flags = flags.chain(fork_point.iter().flat_map(|point| ["--fork-point", point]));
    let tail: Vec<_> = flags.chain(refs.iter().map(|name| name.trim())).collect();
    let words = options.between(&["merge-base"], &tail);
    if is_ancestor && let retcode @ (0 | 1) = git.attempt(&words)?.retcode {
        return Ok((retcode == 0).into());
    }
    let bases = git.run(&words)?;
    Ok(if all { bases.lines().collect() } else { bases.lines().next().into() })
}

/// Each remote with its addresses.
#[function]
pub fn remotes(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(flatten)] account: Account,
    #[arg(default = true)] redact_auth: bool,
) -> Result<Map> {
    Git::new(cx, &account, Some(cwd)).remotes(redact_auth)
}

/// The addresses of one remote.
#[function]
pub fn remote_get(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = "origin")] remote: &str,
    #[arg(flatten)] account: Account,
    #[arg(default = true)] redact_auth: bool,
) -> Result<Value> {
    let missing = || Error::command(format!("Remote '{remote}' not present in git checkout located at {cwd}"));
    remotes(cx, cwd, account, redact_auth)?.remove(remote).ok_or_else(missing)
}

/// The files that differ from `HEAD`, by the kind of change.
#[function]
pub fn status(cx: &dyn Dispatch, cwd: &str, #[arg(flatten)] account: Account) -> Result<Map> {
    let (output, mut files) = (Git::new(cx, &account, Some(cwd)).run(&["status", "-z", "--porcelain"])?, Map::new());
    for (code, name) in output.split('\0').filter_map(|entry| entry.trim_start().split_once(' ')) {
        let kind = match code {
            "M" => "modified",
            "A" => "new",
            "D" => "deleted",
            "??" => "untracked",
            other => other,
        };
        files
            .get_or_insert(kind, List::new())
            .as_list_mut()
            .into_iter()
            .for_each(|names| names.push(name.trim_start()));
    }
    Ok(files)
}

/// The version of `git`; with `versioninfo`, as a list of its parts.
#[function]
pub fn version(cx: &dyn Dispatch, #[arg(default)] versioninfo: bool) -> Result<Value> {
    let output = Git::new(cx, &Account::default(), None).run(&["--version"])?;
    let version = output.split_whitespace().nth(2).unwrap_or("unknown");
    let part = |text: &str| text.parse::<i64>().map_or_else(|_| text.into(), Value::from);
    Ok(if versioninfo { version.split('.').map(part).collect() } else { version.into() })
}
