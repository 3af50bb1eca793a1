//! What the states that clone have in common.

use std::fs;
use std::path::Path;

use rocksalt_core::{Args, Error, IoContext, Outcome, Result, StateCall};
use rocksalt_host::paths::expand_user;

use super::progress::Progress;
use super::runner::{Account, Git, HttpsLogin, hidden};
use crate::remove_all;

#[derive(Args)]
pub struct Checkout {
    /// The address of the repository.
    name: String,
    /// The folder of the clone.
    pub target: String,
    #[arg(flatten)]
    account: Account,
    /// A private key for SSH, or several to try in turn.
    #[arg(default)]
    identity: Vec<String>,
    #[arg(flatten)]
    login: HttpsLogin,
}

/// Refuses a name that `git` would take for an option.
pub fn check_name(argument: &str, value: &str) -> Result<()> {
    if value.is_empty() || value.starts_with('-') {
        return Err(Error::failed(format!("'{value}' is not a valid value for the '{argument}' argument")));
    }
    Ok(())
}

pub fn is_hash(revision: &str) -> bool {
    revision.len() <= 40 && revision.bytes().all(|byte| byte.is_ascii_hexdigit())
}

impl Checkout {
    /// The address as comments show it.
    pub fn origin(&self) -> String {
        hidden(&self.name)
    }

    /// The address with its login.
    pub fn url(&self) -> Result<String> {
        self.login.added_to(&self.name)
    }

    pub fn arrow(&self) -> String {
        format!("{} => {}", self.origin(), self.target)
    }

    pub fn git<'a>(&'a self, call: &StateCall<'a>) -> Git<'a> {
        Git::new(call.cx, &self.account, Some(&self.target))
    }

    /// For commands that may reach the remote.
    pub fn online<'a>(&'a self, call: &'a StateCall<'a>) -> Git<'a> {
        self.git(call).identified(&self.identity, call.saltenv())
    }

    /// Salt's states differ in whether these messages start with a capital.
    pub fn check_paths(&self, [target, identity]: [&str; 2]) -> Result<()> {
        let relative = |key: &&String| !key.starts_with("salt://") && !expand_user(key).starts_with('/');
        Err(Error::failed(match (&self.target, self.identity.iter().find(relative)) {
            (path, _) if !path.starts_with('/') => format!("{target} '{path}' is not an absolute path"),
            (_, Some(key)) => format!("{identity} '{key}' is not an absolute path"),
            (path, _) if Path::new(path).is_file() => {
                format!("Target '{path}' exists and is a regular file, cannot proceed")
            }
            _ => return Ok(()),
        }))
    }

    pub fn is_repository(&self, call: &StateCall<'_>, bare: bool) -> bool {
        Path::new(&self.target).join(if bare { "refs" } else { ".git" }).is_dir() || self.git(call).is_worktree()
    }

    /// Readies the target for a clone. In a dry run, returns what would be done.
    pub fn make_room(&self, call: &StateCall<'_>, force: bool, progress: &mut Progress) -> Result<Option<Outcome>> {
        let (origin, target) = (self.origin(), &self.target);
        let is_folder = Path::new(target).is_dir();
        if is_folder && !force && fs::read_dir(target).on(target)?.next().is_some() {
            return Err(Error::failed(format!(
                "Target '{target}' exists, is non-empty and is not a git repository. Set the 'force_clone' option to \
                 True to remove this directory's contents and proceed with cloning the remote repository"
            )));
        }
        match (is_folder && force, call.test) {
            (false, false) => Ok(None),
            (false, true) => Ok(Some(Outcome::pending(format!("Repository {origin} would be cloned to {target}")))),
            (true, true) => Ok(Some(Outcome::pending(format!(
                "Target directory {target} exists. Since force_clone=True, the contents of {target} would be deleted, \
                 and {origin} would be cloned into this directory."
            )))),
            (true, false) => {
                fs::read_dir(target)
                    .on(target)?
                    .try_for_each(|entry| remove_all(&entry.on(target)?.path()).map(drop))?;
                progress.changes.insert("forced clone", true);
                Ok(None)
            }
        }
    }
}
