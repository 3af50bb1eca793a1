//! `git.present`, `git.cloned` and `git.detached`.

use std::fs;
use std::path::Path;

use rocksalt_core::{Args, Error, IoContext, Outcome, Result, State, StateCall, map};

use super::checkout::{Checkout, check_name, is_hash};
use super::functions::Layout;
use super::progress::{Progress, failing};
use super::runner::{Account, Git, hidden};
use crate::remove_all;

/// Makes the folder `name` a new repository, unless it is one.
#[derive(Args)]
pub struct Present {
    name: String,
    /// Remove a folder that is not a repository.
    #[arg(default)]
    force: bool,
    #[arg(default = true)]
    bare: bool,
    #[arg(flatten)]
    layout: Layout,
    #[arg(flatten)]
    account: Account,
}

impl Present {
    fn converge(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Outcome> {
        let (name, git) = (&self.name, Git::new(call.cx, &self.account, Some(&self.name)));
        let (folder, bare) = (git.folder().unwrap_or_default(), if self.bare { "bare " } else { "" });
        let folder = Path::new(&folder);
        if if self.bare { folder.join("HEAD").is_file() } else { folder.join(".git").is_dir() || git.is_worktree() } {
            return Ok(Outcome::success(""));
        }
        // Salt never removes a folder below the home for a relative name.
        let forced = self.force && folder.is_dir() && name.starts_with('/');
        if !forced && folder.is_dir() && fs::read_dir(folder).on(folder)?.next().is_some() {
            return Err(Error::failed(format!(
                "Target '{name}' exists, is non-empty, and is not a git repository. Set the 'force' option to True to \
                 remove this directory's contents and proceed with initializing a repository"
            )));
        }
        progress.changes.extend(forced.then_some(("forced init", true)));
        if call.test {
            progress.changes.insert("new", name);
            return Ok(Outcome::pending(match forced {
                true => format!(
                    "Target directory {name} exists. Since force=True, the contents of {name} would be deleted, and \
                     a {bare}repository would be initialized in its place."
                ),
                false => format!("New {bare}repository would be created"),
            }));
        }
        if forced {
            remove_all(folder)?;
        }
        self.layout.initialize(git, self.bare, &[])?;
        progress.changes.insert("new", name);
        progress.step(format!("Initialized {bare}repository in {name}"));
        progress.steps.extend(self.layout.template.iter().map(|path| format!("Template directory set to {path}")));
        progress.steps.extend(self.layout.separate_git_dir.iter().map(|path| format!("Gitdir set to {path}")));
        Ok(Outcome::success(progress.summary()))
    }
}

impl State for Present {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        Progress::track(|progress| self.converge(call, progress))
    }
}

/// Clones a repository once, and never fetches.
#[derive(Args)]
pub struct Cloned {
    #[arg(flatten)]
    checkout: Checkout,
    /// The branch to have checked out.
    branch: Option<String>,
}

impl Cloned {
    fn clone_afresh(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { checkout, branch } = self;
        let with_branch = branch.as_ref().map(|branch| format!(" with branch '{branch}'")).unwrap_or_default();
        let comment = |verb| format!("{} {verb} to {}{with_branch}", checkout.origin(), checkout.target);
        let changes = map! { "new" => checkout.arrow() };
        if call.test {
            return Ok(Outcome::pending(comment("would be cloned")).changes(changes));
        }
        let options: Vec<_> = branch.iter().flat_map(|branch| ["--branch", branch]).collect();
        checkout.online(call).clone_from(&checkout.url()?, &options).map_err(failing("Clone failed: "))?;
        Ok(Outcome::success(comment("cloned")).changes(changes))
    }
}

impl State for Cloned {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (target, git) = (&self.checkout.target, self.checkout.git(call));
        if !target.starts_with('/') {
            return Err(Error::failed("'target' path must be absolute"));
        }
        if self.branch.as_ref().is_some_and(|branch| check_name("branch", branch).is_err()) {
            return Err(Error::failed("Invalid 'branch' argument"));
        }
        if !Path::new(target).exists() {
            return self.clone_afresh(call);
        }
        git.run(&["status", "-z", "--porcelain"]).map_err(|error| error.into_comment(""))?;
        let exists = format!("Repository already exists at {target}");
        let Some(branch) = &self.branch else { return Ok(Outcome::success(exists)) };
        let current = git.current_branch();
        if current.as_ref() == Some(branch) {
            return Ok(Outcome::success(format!("{exists} and is checked out to branch '{branch}'")));
        }
        let changes = map! { "branch" => map! { "old" => current, "new" => branch } };
        if call.test {
            return Ok(Outcome::pending(format!("Branch would be changed to '{branch}'")).changes(changes));
        }
        let upstream = format!("origin/{branch}");
        let place = if git.commit_of(branch).is_some() {
            vec!["checkout", branch]
        } else {
            vec!["checkout", "-b", branch, &upstream]
        };
        git.mixed()
            .run(&place)
            .map_err(|error| error.into_comment(&format!("Failed to change branch to '{branch}': ")))?;
        Ok(Outcome::success(format!("Branch changed to '{branch}'")).changes(changes))
    }
}

/// Clones a repository, and checks out `rev` without a local branch.
#[derive(Args)]
pub struct Detached {
    #[arg(flatten)]
    checkout: Checkout,
    /// A branch, a tag or a commit.
    rev: String,
    /// The remote's local name.
    #[arg(default = "origin")]
    remote: String,
    /// Empty a target that is not a repository.
    #[arg(default)]
    force_clone: bool,
    /// Discard uncommitted changes that are in the way.
    #[arg(default)]
    force_checkout: bool,
    #[arg(default = true)]
    fetch_remote: bool,
    /// Discard all uncommitted changes.
    #[arg(default)]
    hard_reset: bool,
    #[arg(default)]
    submodules: bool,
}

/// Salt's dry run tells only of the first step. A step returns it, or `None` for the state to go on.
type Preview = Option<Outcome>;

impl Detached {
    fn clone_afresh(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Preview> {
        let checkout = &self.checkout;
        let preview = checkout.make_room(call, self.force_clone, progress)?;
        if preview.is_none() {
            checkout.online(call).clone_from(&checkout.url()?, &["--no-checkout", "--origin", &self.remote])?;
            progress.step(format!("{} cloned to {}", checkout.origin(), checkout.target));
        }
        Ok(preview)
    }

    fn point_remote(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Preview> {
        let (remote, origin, git, url) =
            (&self.remote, self.checkout.origin(), self.checkout.git(call), self.checkout.url()?);
        let current = git.fetch_url(remote)?;
        if current.as_ref().is_some_and(|current| current.contains(&url)) {
            return Ok(None);
        }
        if call.test {
            return Ok(Some(Outcome::pending(format!("Remote {remote} would be set to {origin}"))));
        }
        git.set_remote(remote, &url)?;
        progress.step(format!(
            "Remote {remote} updated from '{}' to '{origin}'",
            hidden(current.as_deref().unwrap_or("None"))
        ));
        Ok(None)
    }

    fn fetch(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Preview> {
        let remote = &self.remote;
        if !self.fetch_remote || (is_hash(&self.rev) && self.checkout.git(call).commit_of(&self.rev).is_some()) {
            return Ok(None);
        }
        if call.test {
            return Ok(Some(Outcome::pending(format!("Repository remote {remote} would be fetched"))));
        }
        let words = ["--force", remote, &format!("refs/heads/*:refs/remotes/{remote}/*"), "+refs/tags/*:refs/tags/*"];
        if !self
            .checkout
            .online(call)
            .fetch(&words)
            .map_err(|error| error.into_comment("Fetch failed:\n\n"))?
            .is_empty()
        {
            progress.step(format!("Remote {remote} was fetched, resulting in updated refs"));
        }
        Ok(None)
    }

    /// The object that `rev` names, as comments show it, and its commit.
    fn resolve(&self, git: Git<'_>) -> Result<(String, String)> {
        let Self { rev, remote, .. } = self;
        let named = |name: String| git.ask(&["rev-parse", "--verify", "--quiet", &name]);
        let object = match is_hash(rev) {
            true => Some(rev.to_lowercase()),
            false => named(format!("refs/remotes/{remote}/{rev}")).or_else(|| named(format!("refs/tags/{rev}"))),
        };
        let found = object.and_then(|object| git.commit_of(&object).map(|commit| (object, commit)));
        found.ok_or_else(|| Error::failed(format!("Revision '{rev}' does not exist")))
    }

    fn converge(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Outcome> {
        let (target, git) = (&self.checkout.target, self.checkout.git(call));
        check_name("rev", &self.rev).and(check_name("remote", &self.remote))?;
        self.checkout.check_paths(["Target", "Identity"])?;
        let (old, preview) = match self.checkout.is_repository(call, false) {
            true if is_hash(&self.rev) => (git.head(), None),
            true => (git.head(), self.point_remote(call, progress)?),
            false => (None, self.clone_afresh(call, progress)?),
        };
        if let Some(preview) = preview.map_or_else(|| self.fetch(call, progress), |preview| Ok(Some(preview)))? {
            return Ok(preview);
        }
        let (object, commit) = self.resolve(git)?;
        if self.hard_reset && call.test {
            return Ok(Outcome::pending(format!("Hard reset to HEAD would be performed on {target}")));
        } else if self.hard_reset {
            git.run(&["reset", "--hard", "HEAD"])?;
            progress.step("Repository was reset to HEAD before checking out revision");
        }
        let moves = old.as_ref() != Some(&commit);
        if moves && call.test {
            progress.changes.insert("HEAD", map! { "old" => old, "new" => &object });
            return Ok(Outcome::pending(format!("Commit ID {object} would be checked out at {target}")));
        } else if moves {
            git.mixed()
                .run(&[&["checkout"], self.force_checkout.then_some("--force").as_slice(), &[&commit]].concat())?;
            progress.step(format!("Commit ID {object} was checked out at {target}"));
            progress.changes.insert("HEAD", map! { "old" => old, "new" => commit });
        }
        if self.submodules && !call.test {
            self.checkout.online(call).update_submodules()?;
            progress.step("Submodules were updated");
        }
        progress.steps.extend((!moves).then(|| "Already checked out at correct revision".to_owned()));
        Ok(Outcome::success(progress.summary()))
    }
}

impl State for Detached {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        Progress::track(|progress| self.converge(call, progress))
    }
}
