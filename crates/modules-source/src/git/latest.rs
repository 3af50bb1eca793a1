//! `git.latest`: its arguments, and the first clone. [`super::update`] has the rest.

use rocksalt_core::{Args, Error, FromValue, Outcome, Result, State, StateCall, Value, map};

use super::checkout::{Checkout, check_name};
use super::progress::{Progress, failing};
use super::repository::References;
use super::runner::Git;
use super::update::Update;
use super::wanted::{Kind, Tracking, Wanted, find};

#[derive(Clone, Copy, Default, PartialEq)]
pub enum ForceReset {
    #[default]
    Never,
    Always,
    /// Uncommitted changes go only when the remote has moved.
    OnRemoteChanges,
}

impl FromValue for ForceReset {
    const EXPECTED: &'static str = "one of True, False, or 'remote-changes'";

    fn from_value(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(false) => Some(Self::Never),
            Value::Bool(true) => Some(Self::Always),
            other => (*other == "remote-changes").then_some(Self::OnRemoteChanges),
        }
    }
}

/// Clones a repository, and keeps the clone at the remote's `rev`.
#[derive(Args)]
pub struct Latest {
    #[arg(flatten)]
    pub checkout: Checkout,
    /// A branch, a tag or a commit of the remote.
    #[arg(default = "HEAD")]
    rev: String,
    /// The local branch. By default, the one that is checked out.
    pub branch: Option<String>,
    /// With `False`, fetch and leave the local branch where it is.
    #[arg(default = true)]
    pub update_head: bool,
    /// Discard uncommitted changes in order to change branch.
    #[arg(default)]
    pub force_checkout: bool,
    /// Empty a target that is not a repository.
    #[arg(default)]
    force_clone: bool,
    /// Accept a remote branch that was rewritten.
    #[arg(default)]
    force_fetch: bool,
    /// Reset where a fast-forward will not do: `True`, `False` or `remote-changes`.
    #[arg(default)]
    pub force_reset: ForceReset,
    #[arg(default)]
    submodules: bool,
    #[arg(default)]
    bare: bool,
    #[arg(default)]
    mirror: bool,
    /// The remote's local name.
    #[arg(default = "origin")]
    pub remote: String,
    /// Fetch all tags, and not only those that the branches lead to.
    #[arg(default = true)]
    fetch_tags: bool,
    /// Delete tags that the remote no longer has.
    #[arg(default = true)]
    pub sync_tags: bool,
    /// Clone only this many commits.
    depth: Option<u32>,
    /// The branches to fetch.
    #[arg(default = "*")]
    refspec_branch: String,
    /// The tags to fetch.
    #[arg(default = "*")]
    refspec_tag: String,
}

pub fn retrack(git: Git<'_>, tracking: Option<Tracking<'_>>, progress: &mut Progress) -> Result<()> {
    let Some(Tracking { wording, upstream }) = tracking else { return Ok(()) };
    git.run(
        &upstream.map_or(vec!["branch", "--unset-upstream"], |upstream| vec!["branch", "--set-upstream-to", upstream]),
    )?;
    progress.step(format!("Tracking branch was {wording}"));
    Ok(())
}

/// The advice that ends Salt's comments about a `HEAD` that leads nowhere.
pub const BRANCH_ADVICE: &str = "If you are unable to fix the remote repository, you can work around this by setting \
    the 'branch' argument (which will ensure that the named branch is created if it does not already exist).";

impl Latest {
    fn is_bare(&self) -> bool {
        self.bare || self.mirror
    }

    /// Says whether any reference changed.
    pub fn fetch(&self, call: &StateCall<'_>) -> Result<bool> {
        let Self { remote, refspec_branch: branch, refspec_tag: tag, .. } = self;
        let refspecs = [
            format!("refs/heads/{branch}:refs/remotes/{remote}/{branch}"),
            format!("+refs/tags/{tag}:refs/tags/{tag}"),
        ];
        let words = self.force_fetch.then_some("--force").into_iter().chain([remote.as_str()]);
        let words: Vec<_> = words.chain(refspecs.iter().map(String::as_str).filter(|_| self.fetch_tags)).collect();
        let changes = self.checkout.online(call).fetch(&words).map_err(failing(
            "Fetch failed. Set 'force_fetch' to True to force the fetch if the failure was due to not being able to \
             fast-forward. Output of the fetch command follows:\n\n",
        ))?;
        Ok(!changes.is_empty())
    }

    pub fn update_submodules(&self, call: &StateCall<'_>) -> Result<()> {
        if !self.submodules {
            return Ok(());
        }
        self.checkout.online(call).update_submodules().map_err(failing("Failed to update submodules: "))
    }

    pub fn up_to_date(&self, call: &StateCall<'_>, progress: &Progress) -> Outcome {
        let heading = if call.test { "Changes that would be made" } else { "Changes made" };
        Outcome::success(progress.after(&format!("Repository {} is up-to-date", self.checkout.target), heading))
    }

    /// The outcome of an update that found `HEAD` at `old`.
    pub fn conclude(
        &self,
        call: &StateCall<'_>,
        old: Option<&str>,
        new: Option<&str>,
        progress: &mut Progress,
    ) -> Outcome {
        if old == new {
            return self.up_to_date(call, progress);
        }
        progress.changes.insert("revision", map! { "old" => old, "new" => new });
        Outcome::success(progress.summary())
    }

    /// For a bare repository, or one whose remote is empty.
    fn refresh(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Outcome> {
        let (git, target) = (self.checkout.git(call), &self.checkout.target);
        let old = git.head();
        match (self.is_bare(), call.test) {
            (false, _) if old.is_some() => {
                return Err(Error::failed(
                    "Remote repository is empty, cannot update from a non-empty to an empty repository",
                ));
            }
            (false, _) => {}
            (true, true) => progress.step(format!("Bare repository at {target} would be fetched")),
            (true, false) => {
                let result = if self.fetch(call)? { ", resulting in updated refs" } else { "" };
                progress.step(format!("Bare repository at {target} was fetched{result}"));
            }
        }
        Ok(self.conclude(call, old.as_deref(), git.head().as_deref(), progress))
    }

    /// Moves a new clone from the remote's `HEAD` to `wanted`.
    fn position(
        &self,
        call: &StateCall<'_>,
        wanted: &Wanted,
        references: &References,
        progress: &mut Progress,
    ) -> Result<()> {
        let git = self.checkout.git(call);
        if wanted.kind == Kind::Tag && !git.names("tags")?.contains(&wanted.rev) {
            return Err(Error::failed(format!("Revision '{}' does not exist in clone", wanted.rev)));
        }
        if let Some(branch) = &self.branch
            && !git.names("heads")?.contains(branch)
        {
            git.mixed().run(&["checkout", "-b", branch, wanted.starting_point()])?;
            progress.step(format!("Branch '{branch}' checked out, with {} as a starting point", wanted.label()));
        }
        let branch = git.current_branch();
        if branch.is_none() && find(references, "HEAD").is_none() {
            return Err(Error::failed(format!(
                "Remote HEAD refers to a ref that does not exist. This can happen when the default branch on the \
                 remote repository is renamed or deleted. {BRANCH_ADVICE}"
            )));
        }
        if !wanted.is(git.head().as_deref()) {
            git.run(&["reset", "--hard", &wanted.commit])?;
            progress.step(format!("Repository was reset to {}", wanted.label()));
        }
        retrack(git, wanted.tracking(branch.and_then(|branch| git.upstream_of(&branch)).as_deref()), progress)?;
        self.update_submodules(call)
    }

    fn clone_afresh(
        &self,
        call: &StateCall<'_>,
        wanted: Option<&Wanted>,
        references: &References,
        progress: &mut Progress,
    ) -> Result<Outcome> {
        let checkout = &self.checkout;
        if let Some(preview) = checkout.make_room(call, self.force_clone, progress)? {
            let forced = self.force_clone && std::path::Path::new(&checkout.target).is_dir();
            progress.changes.extend(forced.then_some(("forced clone", true)));
            progress.changes.insert("new", checkout.arrow());
            return Ok(preview);
        }
        let (layout, manner) = match (self.mirror, self.bare) {
            (true, _) => (Some("--mirror"), " as mirror"),
            (false, true) => (Some("--bare"), " as bare repository"),
            (false, false) => (None, ""),
        };
        let (depth, mut options) = (self.depth.map(|depth| depth.to_string()), Vec::from_iter(layout));
        options.extend((self.remote != "origin").then_some(["--origin", &self.remote]).into_iter().flatten());
        options.extend(depth.iter().flat_map(|depth| ["--depth", depth, "--branch", &self.rev]));
        checkout.online(call).clone_from(&checkout.url()?, &options).map_err(failing("Clone failed: "))?;
        progress.changes.insert("new", checkout.arrow());
        progress.step(format!("{} cloned to {}{manner}", checkout.origin(), checkout.target));
        wanted.map(|wanted| self.position(call, wanted, references, progress)).transpose()?;
        progress.changes.extend(checkout.git(call).head().map(|new| ("revision", map! { "old" => (), "new" => new })));
        Ok(Outcome::success(progress.summary()))
    }

    fn converge(&self, call: &StateCall<'_>, progress: &mut Progress) -> Result<Outcome> {
        let Self { checkout, rev, remote, .. } = self;
        let names = [("remote", Some(remote)), ("rev", Some(rev)), ("branch", self.branch.as_ref())];
        names.into_iter().try_for_each(|(argument, name)| name.map_or(Ok(()), |name| check_name(argument, name)))?;
        checkout.check_paths(["target", "identity"])?;
        let url = checkout.url()?;
        if self.is_bare() && rev != "HEAD" {
            return Err(Error::failed("'rev' is not compatible with the 'mirror' and 'bare' arguments"));
        }
        let references = Git { cwd: None, ..checkout.online(call) }.references(&[], &url, None);
        let references = references.map_err(failing("Failed to check remote refs: "))?;
        let wanted = Wanted::resolve(rev, remote, &references).filter(|_| !self.is_bare());
        if self.depth.is_some() && !matches!(wanted, Some(Wanted { kind: Kind::Branch(_) | Kind::Tag, .. })) {
            return Err(Error::failed(
                "When 'depth' is used, 'rev' must be set to the name of a branch or tag on the remote repository",
            ));
        }
        if wanted.is_none() && rev != "HEAD" {
            return Err(Error::failed(format!("No revision matching '{rev}' exists in the remote repository"))
                .at(call.span("rev")));
        }
        match (checkout.is_repository(call, self.is_bare()), &wanted) {
            (true, Some(wanted)) => Update::observe(self, call, wanted, &references)?.converge(progress),
            (true, None) => self.refresh(call, progress),
            (false, _) => self.clone_afresh(call, wanted.as_ref(), &references, progress),
        }
    }
}

impl State for Latest {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        Progress::track(|progress| self.converge(call, progress))
    }
}
