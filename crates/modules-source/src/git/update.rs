//! `git.latest` for a clone that is already there.

use std::collections::BTreeSet;

use rocksalt_core::{Error, Outcome, Result, StateCall, Value, map};

use super::latest::{BRANCH_ADVICE, ForceReset, Latest, retrack};
use super::progress::Progress;
use super::repository::References;
use super::runner::{Git, hidden};
use super::wanted::{Kind, Wanted, default_branch, short};

/// How the local branch gets to the wanted commit.
#[derive(Clone, Copy, PartialEq)]
enum Route {
    FastForward,
    Reset,
    /// Only a fetch can tell.
    Unknown,
}

impl Route {
    fn participle(self) -> &'static str {
        match self {
            Self::FastForward => "fast-forwarded",
            Self::Reset => "hard-reset",
            Self::Unknown => "updated",
        }
    }
}

/// A branch that is to be checked out in place of the current one.
#[derive(Clone, Copy)]
struct Switch<'a> {
    branch: &'a str,
    exists: bool,
}

pub struct Update<'a> {
    state: &'a Latest,
    call: &'a StateCall<'a>,
    git: Git<'a>,
    wanted: &'a Wanted,
    references: &'a References,
    head: Option<String>,
    branch: Option<String>,
    switch: Option<Switch<'a>>,
    /// Where the branch that is to move stands, and what it tracks.
    base: Option<String>,
    upstream: Option<String>,
    tags: BTreeSet<String>,
    fetch_url: Option<String>,
    /// There are uncommitted changes.
    dirty: bool,
}

fn shown(commit: Option<&String>) -> &str {
    commit.map_or("None", |commit| short(commit))
}

impl<'a> Update<'a> {
    pub fn observe(
        state: &'a Latest,
        call: &'a StateCall<'a>,
        wanted: &'a Wanted,
        references: &'a References,
    ) -> Result<Self> {
        let git = state.checkout.git(call);
        let (tags, head, branch) = (git.names("tags")?.into_iter().collect(), git.head(), git.current_branch());
        let switch = match state.branch.as_ref().filter(|name| Some(*name) != branch.as_ref()) {
            Some(name) => Some(Switch { branch: name, exists: git.names("heads")?.contains(name) }),
            None => None,
        };
        let (base, base_branch) = match switch {
            Some(Switch { branch, exists: true }) => (git.commit_of(branch), Some(branch)),
            Some(Switch { exists: false, .. }) => (Some(wanted.commit.clone()), branch.as_deref()),
            None => (head.clone(), branch.as_deref()),
        };
        let upstream = base_branch.and_then(|branch| git.upstream_of(branch));
        let (fetch_url, dirty) = (
            git.fetch_url(&state.remote)?,
            git.ask(&["diff", "--name-only", "HEAD", "--"]).is_some_and(|names| !names.is_empty()),
        );
        Ok(Self { state, call, git, wanted, references, head, branch, switch, base, upstream, tags, fetch_url, dirty })
    }

    fn is_current(&self) -> bool {
        self.wanted.is(self.head.as_deref())
    }

    /// Whether the clone already has the wanted commit, under the wanted name.
    fn has_fetched(&self) -> Result<bool> {
        let (git, Wanted { rev, kind, commit }) = (self.git, self.wanted);
        match kind {
            Kind::Head | Kind::Commit if self.switch.is_none() && self.is_current() => Ok(true),
            _ if git.commit_of(commit).is_none() => Ok(false),
            Kind::Head | Kind::Commit => Ok(true),
            Kind::Branch(upstream) => {
                Ok(self.fetch_url.is_some() && self.wanted.is(git.commit_of(upstream).as_deref()))
            }
            Kind::Tag if !self.tags.contains(rev) => Ok(false),
            Kind::Tag => match git.commit_of(&format!("refs/tags/{rev}")) {
                local if self.wanted.is(local.as_deref()) => Ok(true),
                _ if self.state.force_reset != ForceReset::Never => Ok(false),
                local => Err(Error::failed(format!(
                    "'{rev}' is a tag, but the remote SHA1 for this tag ({}) doesn't match the local SHA1 ({}). Set \
                     'force_reset' to True to force this update.",
                    short(commit),
                    shown(local.as_ref())
                ))),
            },
        }
    }

    fn route_by_history(&self) -> Route {
        let is_ancestor =
            |base: &String| self.git.ask(&["merge-base", "--is-ancestor", base, &self.wanted.commit]).is_some();
        if self.base.as_ref().is_none_or(is_ancestor) { Route::FastForward } else { Route::Reset }
    }

    /// The outcome, if `update_head: False` keeps the branch from moving.
    fn held_back(&self) -> Option<Outcome> {
        let label = self.wanted.label().replace("remote HEAD", "Remote head");
        let comment = format!(
            "{label} is already present and local HEAD ({}) does not match, but update_head=False. HEAD has not been \
             updated locally.",
            shown(self.head.as_ref())
        );
        (!self.is_current() && !self.state.update_head && self.switch.is_none()).then(|| Outcome::success(comment))
    }

    /// What to tell someone whose local branch is not the one that they follow.
    fn branch_advice(&self) -> Option<String> {
        let (rev, local) = (&self.wanted.rev, self.branch.as_deref().unwrap_or("None"));
        if self.wanted.kind != Kind::Head {
            return (rev != local).then(|| format!(
                " The desired rev ({rev}) differs from the name of the local branch ({local}), if the desired rev is \
                 a branch name then a forced update could possibly be avoided by setting the 'branch' argument to \
                 '{rev}' instead."
            ));
        }
        default_branch(self.references).filter(|default| *default != local).map(|default| format!(
            " The default remote branch ({default}) differs from the local branch ({local}). This could be caused by \
             changing the default remote branch, or if the local branch was manually changed. Rather than forcing an \
             update, it may be advisable to set the 'branch' argument to '{default}' instead. To ensure that this \
             state follows the '{default}' branch instead of the remote HEAD, set the 'rev' argument to '{default}'."
        ))
    }

    /// Refuses to lose commits or uncommitted changes without `force_reset`.
    fn permit(&self, route: Route) -> Result<Route> {
        if self.state.force_reset != ForceReset::Never || (route != Route::Reset && !self.dirty) {
            return Ok(route);
        }
        let (from, to) = (shown(self.base.as_ref()), short(&self.wanted.commit));
        let from = if self.dirty && from != to { format!("from {from} ") } else { String::new() };
        let after = self.switch.map(|Switch { branch, .. }| format!(" (after checking out local branch '{branch}')"));
        let trouble = if self.dirty {
            "there are uncommitted changes. Set 'force_reset' to True (or 'remote-changes') to force this update and \
             discard these changes"
        } else {
            "this is not a fast-forward merge. Set 'force_reset' to True to force this update"
        };
        let (after, advice) = (after.unwrap_or_default(), self.branch_advice().filter(|_| self.state.branch.is_none()));
        Err(Error::failed(format!(
            "Repository would be updated {from}to {to}{after}, but {trouble}.{}",
            advice.unwrap_or_default()
        )))
    }

    fn predict_revision(&self, progress: &mut Progress) {
        progress.changes.insert("revision", map! { "old" => self.head.clone(), "new" => &self.wanted.commit });
    }

    fn predict_new_remote(&self, url: &str, fetched: bool, route: Route, progress: &mut Progress) {
        let old = hidden(self.fetch_url.as_deref().unwrap_or("None"));
        progress.step(format!("Remote '{}' would be changed from {old} to {}", self.state.remote, hidden(url)));
        progress.steps.extend((!fetched).then(|| "Remote would be fetched".to_owned()));
        if !self.is_current() && self.state.update_head {
            self.predict_revision(progress);
            progress.changes.extend((route == Route::Reset).then_some(("forced update", true)));
            progress.step(format!("Repository would be {} to {}", route.participle(), short(&self.wanted.commit)));
        }
    }

    fn predict_move(&self, fetched: bool, route: Route, progress: &mut Progress) {
        let (from, to, label) = (shown(self.head.as_ref()), short(&self.wanted.commit), self.wanted.label());
        progress.steps.extend((!fetched).then(|| format!("Remote '{}' would be fetched", self.state.remote)));
        if !self.is_current() && (self.state.update_head || self.switch.is_some()) {
            self.predict_revision(progress);
        }
        match self.switch {
            Some(Switch { branch, exists: false }) => {
                progress.step(format!("New branch '{branch}' would be checked out, with {label} as a starting point"));
                if let Kind::Branch(upstream) = &self.wanted.kind {
                    progress.step(format!("Tracking branch would be set to {upstream}"));
                }
            }
            Some(Switch { branch, .. }) => {
                progress.step(format!("Branch '{branch}' would be checked out and {} to {to}", route.participle()))
            }
            None if self.is_current() => {}
            None if self.state.update_head => {
                let route = if fetched { route } else { Route::Unknown };
                progress.step(format!("Repository would be {} from {from} to {to}", route.participle()));
            }
            None => progress.step(format!(
                "Local HEAD ({from}) does not match {label} but update_head=False, HEAD would not be updated locally"
            )),
        }
        let tracking = self.wanted.tracking(self.upstream.as_deref());
        progress.steps.extend(tracking.map(|tracking| format!("Tracking branch would be {}", tracking.wording)));
    }

    fn preview(&self, url: &str, fetched: bool, route: Route, progress: &mut Progress) -> Outcome {
        if self.fetch_url.as_deref() == Some(url) {
            self.predict_move(fetched, route, progress);
        } else {
            self.predict_new_remote(url, fetched, route, progress);
        }
        match () {
            () if !progress.changes.is_empty() => Outcome::pending(progress.summary()),
            () if !self.is_current() && !self.state.update_head => Outcome::success(progress.summary()),
            () => self.state.up_to_date(self.call, progress),
        }
    }

    /// Says whether the remote had to be replaced.
    fn set_remote(&self, url: &str, progress: &mut Progress) -> Result<bool> {
        let remote = &self.state.remote;
        if self.fetch_url.as_deref() == Some(url) {
            return Ok(false);
        }
        self.git.set_remote(remote, url)?;
        match &self.fetch_url {
            Some(old) => progress.step(format!("Remote '{remote}' changed from {} to {}", hidden(old), hidden(url))),
            None => {
                progress.step(format!("Remote '{remote}' set to {}", hidden(url)));
                progress.changes.insert("new", format!("{} => {remote}", self.state.checkout.origin()));
            }
        }
        Ok(true)
    }

    /// Deletes tags that the remote has dropped, and says whether its tags and ours differed.
    fn sync_tags(&self, progress: &mut Progress) -> Result<bool> {
        let names = self.references.iter().filter_map(|(name, _)| name.strip_prefix("refs/tags/"));
        let remote: BTreeSet<_> = names.filter(|name| !name.ends_with("^{}")).map(String::from).collect();
        let new: rocksalt_core::List = remote.difference(&self.tags).collect();
        progress.changes.extend((!new.is_empty()).then(|| ("new_tags", Value::Set(new))));
        let dropped: Vec<_> = self.tags.difference(&remote).map(String::as_str).collect();
        if self.state.sync_tags && !dropped.is_empty() {
            self.git.run(&[&["tag", "-d", "--"], &dropped[..]].concat())?;
            progress.step(format!("The following tags were removed from the local checkout: {}", dropped.join(", ")));
            progress.changes.insert("deleted_tags", dropped);
        }
        Ok(remote != self.tags)
    }

    fn fetch(&self, progress: &mut Progress) -> Result<()> {
        let (origin, Wanted { rev, commit, .. }) = (self.state.checkout.origin(), self.wanted);
        if self.state.fetch(self.call)? {
            progress.step(format!("{origin} was fetched, resulting in updated refs"));
        }
        let found = self.git.run(&["rev-parse", &format!("{commit}^{{commit}}")]);
        found.map(drop).map_err(|error| {
            error.into_comment(&format!("Fetch did not successfully retrieve rev '{rev}' from {origin}: "))
        })
    }

    fn switch_branch(&self, progress: &mut Progress) -> Result<()> {
        let Some(Switch { branch, exists }) = self.switch else { return Ok(()) };
        if self.dirty && !self.state.force_checkout {
            return Err(Error::failed(format!(
                "Local branch '{}' has uncommitted changes. Set 'force_checkout' to True to discard them and proceed.",
                self.branch.as_deref().unwrap_or("None")
            )));
        }
        let (place, step) = match exists {
            true => (vec![branch, "--"], format!("'{branch}' was checked out")),
            false => (
                vec!["-b", branch, self.wanted.starting_point()],
                format!("New branch '{branch}' was checked out, with {} as a starting point", self.wanted.label()),
            ),
        };
        self.git
            .mixed()
            .run(&[&["checkout"], self.state.force_checkout.then_some("--force").as_slice(), &place].concat())?;
        progress.step(step);
        Ok(())
    }

    /// Takes the branch that is checked out to the wanted commit. Git LFS may need the identity for that.
    fn advance(&self, route: Route, progress: &mut Progress) -> Result<()> {
        let (online, label, Wanted { rev, kind, commit }) =
            (self.state.checkout.online(self.call), self.wanted.label(), self.wanted);
        if route == Route::Reset {
            online.run(&["reset", "--hard", commit])?;
            progress.changes.insert("forced update", true);
        } else if self.dirty {
            online.mixed().run(&["checkout", "--", "."])?;
        }
        progress.steps.extend(self.dirty.then(|| "Uncommitted changes were discarded".to_owned()));
        progress.steps.extend((route == Route::Reset).then(|| format!("Repository was hard-reset to {label}")));
        // A new branch was given its upstream as it was made.
        if self.switch.is_none_or(|switch| switch.exists) {
            retrack(self.git, self.wanted.tracking(self.upstream.as_deref()), progress)?;
        }
        if route == Route::Reset || self.wanted.is(self.base.as_deref()) {
            return Ok(());
        }
        if matches!(kind, Kind::Tag | Kind::Commit) {
            online.run(&["reset", "--hard", commit])?;
            progress.step(format!("Repository was reset to {rev} (fast-forward)"));
        } else {
            self.git
                .ask(&["symbolic-ref", "--quiet", "HEAD"])
                .ok_or_else(|| Error::failed("Unable to fast-forward, HEAD is detached"))?;
            online.run(&["merge", "--ff-only", commit])?;
            progress.step(format!("Repository was fast-forwarded to {label}"));
        }
        Ok(())
    }

    /// The outcome, if the commit is right and uncommitted changes end the state here.
    fn verdict_on_dirty(&self, progress: &mut Progress) -> Option<Outcome> {
        let target = &self.state.checkout.target;
        match self.state.force_reset {
            _ if !(self.dirty && self.is_current()) => None,
            ForceReset::Always if !self.call.test => None,
            ForceReset::Always => {
                progress.changes.insert("forced update", true);
                Some(Outcome::pending(format!(
                    "{target} is up-to-date, but with uncommitted changes. Since 'force_reset' is set to True, these \
                     local changes would be reset. To only reset when there are changes in the remote repository, \
                     set 'force_reset' to 'remote-changes'."
                )))
            }
            ForceReset::Never | ForceReset::OnRemoteChanges => Some(Outcome::success(format!(
                "Repository {target} is up-to-date, but with uncommitted changes. Set 'force_reset' to True to purge \
                 uncommitted changes."
            ))),
        }
    }

    pub fn converge(&self, progress: &mut Progress) -> Result<Outcome> {
        if let Some(outcome) = self.verdict_on_dirty(progress) {
            return Ok(outcome);
        }
        let (fetched, url) = (self.has_fetched()?, self.state.checkout.url()?);
        if let Some(outcome) = self.held_back().filter(|_| fetched) {
            return Ok(outcome);
        }
        let mut route = self.permit(match () {
            () if self.dirty && self.state.force_reset != ForceReset::OnRemoteChanges => Route::Reset,
            () if fetched => self.route_by_history(),
            () => Route::Unknown,
        })?;
        if self.call.test {
            return Ok(self.preview(&url, fetched, route, progress));
        }
        let replaced = self.set_remote(&url, progress)?;
        if self.branch.is_none() && self.switch.is_none() && self.wanted.tracking(None).is_some() {
            return Err(Error::failed(format!(
                "Cannot set/unset upstream tracking branch, local HEAD refers to nonexistent branch. This may have \
                 been caused by cloning a remote repository for which the default branch was renamed or deleted. \
                 {BRANCH_ADVICE}"
            )));
        }
        if self.sync_tags(progress)? || replaced || !fetched {
            self.fetch(progress)?;
            if let Some(outcome) = self.held_back() {
                return Ok(outcome);
            }
            route = self.permit(self.route_by_history())?;
        }
        self.switch_branch(progress)?;
        self.advance(route, progress)?;
        self.state.update_submodules(self.call)?;
        let new = self.git.head().filter(|head| self.wanted.is(Some(head)));
        let new = new.ok_or_else(|| Error::failed("Failed to update repository"))?;
        Ok(self.state.conclude(self.call, self.head.as_deref(), Some(&new), progress))
    }
}
