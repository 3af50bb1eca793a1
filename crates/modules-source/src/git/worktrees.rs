//! The `git` functions for linked work trees, and those that export or rewrite history.

use std::path::Path;

use rocksalt_core::{Args, Dispatch, Error, Map, Result, function, map};
use rocksalt_pycompat::{path, shlex};

use super::functions::Options;
use super::runner::{Account, Git, Words};

/// Runs `git archive`. By default the files are in a folder named as the repository is.
#[function]
pub fn archive(
    cx: &dyn Dispatch,
    cwd: &str,
    output: &str,
    #[arg(default = "HEAD")] rev: &str,
    prefix: Option<String>,
    #[arg(flatten)] export: Export,
) -> Result<bool> {
    let git = Git::new(cx, &export.account, Some(cwd)).with_options(&export.git_opts);
    let prefix = prefix.unwrap_or_else(|| format!("{}/", path::basename(cwd.trim_end_matches('/'))));
    let (output, mut words) = (Git { cwd: Some(output), ..git }.checked_folder()?.unwrap_or_default(), vec!["archive"]);
    words.extend(
        [("--prefix", prefix.as_str()), ("--format", &export.format)]
            .iter()
            .filter(|it| !it.1.is_empty())
            .flat_map(|it| [it.0, it.1]),
    );
    words.extend(["--output", &output, "--end-of-options", rev]);
    git.run(&words).map(|_| true)
}

#[derive(Args)]
pub struct Export {
    #[arg(default)]
    git_opts: Words,
    #[arg(flatten)]
    account: Account,
    /// By default it follows from the name of `output`.
    #[arg(keyword, default)]
    format: String,
}

/// What merging two revisions would give, without touching the index.
#[function]
pub fn merge_tree(
    cx: &dyn Dispatch,
    cwd: &str,
    ref1: &str,
    ref2: &str,
    base: Option<String>,
    #[arg(flatten)] account: Account,
) -> Result<String> {
    let git = Git::new(cx, &account, Some(cwd));
    let base = base.or_else(|| git.ask(&["merge-base", ref1, ref2]));
    let base = base.ok_or_else(|| Error::command(format!("Unable to determine merge base for {ref1} and {ref2}")))?;
    git.run(&["merge-tree", &base, ref1, ref2])
}

/// Runs `git rebase`, but not interactively.
#[function]
pub fn rebase(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default = "master")] rev: &str,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    if options.has_any(&["-i", "--interactive"]) {
        return Err(Error::invocation("Interactive rebases are not supported"));
    }
    let revisions = shlex::split(rev)?;
    options.git(cx, cwd).run(&options.between(&["rebase"], &Vec::from_iter(revisions.iter().map(String::as_str))))
}

/// The work trees that exist, or with `stale` those that are gone, or `all`.
#[function]
pub fn list_worktrees(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] stale: bool,
    #[arg(flatten)] account: Account,
    #[arg(keyword, default)] all: bool,
) -> Result<Map> {
    if all && stale {
        return Err(Error::command("'all' and 'stale' cannot both be set to True"));
    }
    let (git, mut trees) = (Git::new(cx, &account, Some(cwd)), Map::new());
    for record in git.run(&["worktree", "list", "--porcelain"])?.split("\n\n") {
        let field = |name: &str| record.lines().find_map(|line| line.strip_prefix(name)?.strip_prefix(' '));
        let (Some(folder), Some(head)) = (field("worktree"), field("HEAD")) else { continue };
        let is_stale = !Path::new(folder).is_dir();
        if all || is_stale == stale {
            let branch = field("branch").map(|name| name.strip_prefix("refs/heads/").unwrap_or(name));
            let mut tree =
                map! { "stale" => is_stale, "HEAD" => head, "detached" => branch.is_none(), "branch" => branch };
            let tags = if branch.is_none() { git.run(&["tag", "--points-at", head])? } else { String::new() };
            tree.extend((!tags.is_empty()).then(|| ("tags", Vec::from_iter(tags.lines()))));
            trees.insert(folder, tree);
        }
    }
    Ok(trees)
}

#[derive(Args)]
pub struct NewTree {
    worktree_path: String,
    /// Where to start. By default `HEAD`.
    #[arg(name = "ref")]
    start: Option<String>,
    /// Move the branch if it exists.
    #[arg(default)]
    reset_branch: bool,
    #[arg(default)]
    force: bool,
    #[arg(default)]
    detach: bool,
    /// By default it is named as the folder is.
    #[arg(keyword)]
    branch: Option<String>,
}

/// Runs `git worktree add`.
#[function]
pub fn worktree_add(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(flatten)] tree: NewTree,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    let mut words = vec!["worktree", "add"];
    match (tree.detach, tree.branch.as_deref()) {
        (true, Some(_)) => return Err(Error::invocation("Only one of 'branch' and 'detach' is allowed")),
        (true, None) => words.push("--detach"),
        (false, branch) => {
            words.extend([
                if tree.reset_branch { "-B" } else { "-b" },
                branch.unwrap_or(path::basename(&tree.worktree_path)),
            ]);
            words.extend(tree.force.then_some("--force"));
        }
    }
    let last = [&["--", tree.worktree_path.as_str()], tree.start.as_deref().as_slice()].concat();
    options.git(cx, cwd).mixed().run(&options.between(&words, &last))
}

/// Runs `git worktree prune`.
#[function]
pub fn worktree_prune(
    cx: &dyn Dispatch,
    cwd: &str,
    #[arg(default)] dry_run: bool,
    #[arg(default = true)] verbose: bool,
    expire: Option<String>,
    #[arg(flatten)] options: Options,
) -> Result<String> {
    let mut words = vec!["worktree", "prune"];
    words.extend(dry_run.then_some("--dry-run").into_iter().chain(verbose.then_some("--verbose")));
    words.extend(expire.iter().flat_map(|age| ["--expire", age]));
    options.git(cx, cwd).mixed().run(&options.between(&words, &[]))
}

/// Removes the folder of a linked work tree. A repository's own is refused.
#[function]
pub fn worktree_rm(cx: &dyn Dispatch, cwd: &str, #[arg(flatten)] account: Account) -> Result<bool> {
    let git = Git::new(cx, &account, Some(cwd));
    let folder = git.folder().unwrap_or_default();
    if !Path::new(&folder).exists() {
        return Err(Error::command(format!("{folder} does not exist")));
    }
    // A submodule's `.git` is a file too, but it shares nothing with another work tree.
    let is_linked = git.ask(&["rev-parse", "--git-dir"]) != git.ask(&["rev-parse", "--git-common-dir"]);
    if !is_linked || !Path::new(&folder).join(".git").is_file() {
        return Err(Error::command(format!("{folder} is not a git worktree")));
    }
    crate::remove_all(Path::new(&folder))?;
    Ok(true)
}
