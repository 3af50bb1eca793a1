//! A revision's files, in a private folder. The repository itself is only read.

use std::path::{Path, PathBuf};

use rocksalt_core::{Error, IoContext, Result};
use rocksalt_host::{Program, environment};
use tempfile::TempDir;

pub struct Repository {
    pub top: PathBuf,
}

pub struct Export {
    _folder: TempDir,
    pub top: PathBuf,
}

fn git(folder: &Path) -> Program {
    Program::new("git").arg("-C").arg(folder).args(["-c", "core.splitIndex=false", "-c", "core.fsmonitor=false"])
}

/// With its links resolved as far as it exists, since an earlier revision may have had more.
pub fn resolved(path: &Path) -> PathBuf {
    let real = |start: &Path| {
        Some(start.canonicalize().ok()?.components().chain(path.strip_prefix(start).ok()?.components()).collect())
    };
    path.ancestors().find_map(real).unwrap_or_else(|| path.to_owned())
}

impl Repository {
    /// That of the working folder if it holds one of `roots`, and else the first root's that has one.
    pub fn holding(roots: &[PathBuf]) -> Result<Self> {
        rocksalt_host::which("git")
            .ok_or_else(|| Error::command("`rocksalt diff` needs git, which is not installed"))?;
        environment::GIT_LOCATIONS.into_iter().for_each(|name| environment::set(name, None));
        let mut complaint = String::new();
        for folder in [Path::new(".")].into_iter().chain(roots.iter().map(PathBuf::as_path)).filter(|it| it.is_dir()) {
            let said = git(folder).args(["rev-parse", "--show-toplevel"]).run()?;
            let repository = Self { top: said.stdout.into() };
            if said.retcode == 0 && roots.iter().any(|root| repository.holds(root)) {
                return Ok(repository);
            }
            complaint = said.stderr;
        }
        let roots: Vec<_> = roots.iter().map(|root| root.to_string_lossy()).collect();
        let error = Error::command(format!("No git repository holds any of {}", roots.join(", ")));
        Err(error.cause(format!("git says: {complaint}")).hint("--file-root DIR names the state tree of a checkout"))
    }

    pub fn holds(&self, folder: &Path) -> bool {
        resolved(folder).starts_with(&self.top)
    }

    /// The id of the files of a commit.
    pub fn tree(&self, revision: &str) -> Result<String> {
        let ask =
            |name: &str| git(&self.top).args(["rev-parse", "--verify", "--quiet", "--end-of-options", name]).output();
        // In two steps, as a suffix would become part of a name such as `:/fix`.
        let tree = ask(revision).and_then(|object| ask(&format!("{object}^{{tree}}")));
        tree.map_err(|_| Error::command(format!("'{revision}' is not a revision of {}", self.top.display())))
    }

    pub fn merge_base(&self, one: &str, other: &str) -> Result<String> {
        let said = git(&self.top).args(["merge-base", "--end-of-options", one, other]).run()?;
        let failed = Error::command(format!("git finds no common ancestor of '{one}' and '{other}'"));
        match said.stderr.as_str() {
            _ if said.succeeded() => Ok(said.stdout),
            "" => Err(failed.hint("a shallow clone may lack it: `git fetch --unshallow`")),
            complaint => Err(failed.cause(format!("git says: {complaint}"))),
        }
    }

    /// Files that git ignores, such as a pillar file of secrets, are the same in every revision.
    pub fn export(&self, tree: &str) -> Result<Export> {
        let folder = rocksalt_host::files::private_folder()?;
        let top = folder.path().join("tree");
        check_out(&self.top, tree, &top, &folder.path().join("index"))?;
        let ignored = git(&self.top)
            .args(["ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory"])
            .output()?;
        for name in ignored.split('\0').map(|name| name.trim_end_matches('/')).filter(|name| !name.is_empty()) {
            let link = top.join(name);
            // Never through a link, which might lead out of the folder.
            if link.parent().is_some_and(|parent| parent.is_dir() && resolved(parent).starts_with(resolved(&top)))
                && link.symlink_metadata().is_err()
            {
                std::os::unix::fs::symlink(self.top.join(name), &link).on(&link)?;
            }
        }
        Ok(Export { _folder: folder, top })
    }
}

/// Unlike `git archive`, this leaves out nothing, and decrypts as a checkout would.
fn check_out(repository: &Path, tree: &str, into: &Path, index: &Path) -> Result<()> {
    let git = || git(repository).env("GIT_INDEX_FILE", index);
    std::fs::create_dir_all(into).on(into)?;
    git().args(["read-tree", "--no-sparse-checkout", tree]).output()?;
    git().args(["checkout-index", "--all", "--force"]).arg(format!("--prefix={}/", into.display())).output()?;
    let entries = git().args(["ls-files", "-z", "--stage"]).output()?;
    for (head, path) in entries.split('\0').filter_map(|entry| entry.strip_prefix("160000 ")?.split_once('\t')) {
        // A submodule that is not checked out is empty in the working tree, too.
        if repository.join(path).join(".git").exists() {
            let commit = head.split(' ').next().unwrap_or_default();
            let lacking = |error: Error| error.hint(format!("fetch {commit} in the submodule {path}"));
            check_out(&repository.join(path), commit, &into.join(path), index).map_err(lacking)?;
        }
    }
    Ok(())
}
