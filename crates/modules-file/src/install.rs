//! Putting content in a file with its permissions: what `file.managed`, `file.serialize` and the
//! functions behind them share. [`Install::compare`] observes, and the [`Plan`] is shown or applied.

use std::fs::{self, Metadata};
use std::path::{Path, PathBuf};

use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Outcome, Result, Value, args, map};
use rocksalt_host::files::{Access, Replacement};
use rocksalt_host::guarded::{self, Place};

use crate::check_command::CheckCommand;
use crate::checksum::Checksum;
use crate::content::Content;
use crate::diff::{Diff, DiffOptions};
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::permissions::{Permissions, Status};
use crate::signature::{Fetching, Signatures};
use crate::{attributes, backups, folders, selinux};

/// How a state writes its file.
#[derive(Args, Clone, Default)]
pub struct Writing {
    /// Make the missing parent folders.
    #[arg(default)]
    pub makedirs: bool,
    /// The mode of those folders. By default it follows from the file's.
    pub dir_mode: Option<Mode>,
    /// With `minion`, keep the old content in the cache folder.
    #[arg(default)]
    pub backup: Value,
    /// Write to where a link leads. Otherwise the link is replaced.
    #[arg(default = true)]
    pub follow_symlinks: bool,
    #[arg(flatten)]
    pub diff: DiffOptions,
}

/// Where content comes from, which decides how a change is checked and worded.
#[derive(Clone)]
pub enum Origin {
    /// Nowhere: a missing file is made empty, and one that exists is not read.
    Nothing,
    Inline,
    /// `address` is safe to show.
    Source {
        address: String,
        checksum: Option<Checksum>,
    },
}

/// A file as it is to be.
pub struct Install<'a> {
    pub name: &'a HomePath,
    pub content: Content,
    pub origin: Origin,
    pub permissions: Permissions,
    pub writing: &'a Writing,
}

/// What is at a path now.
pub struct Existing {
    /// The link itself, if it is one.
    pub link: Option<Metadata>,
    /// What the path leads to.
    pub file: Option<Metadata>,
}

impl Existing {
    pub fn at(path: &Path) -> Self {
        match fs::symlink_metadata(path).ok() {
            Some(link) if link.is_symlink() => Self { link: Some(link), file: fs::metadata(path).ok() },
            file => Self { link: None, file },
        }
    }
}

enum Step {
    Create,
    Rewrite(Diff),
    /// The content is right, though the permissions may not be.
    Keep,
}

/// What it takes to make a file as it is to be.
pub struct Plan<'a> {
    install: Install<'a>,
    /// The name, or where the link there leads.
    target: PathBuf,
    old: Option<Metadata>,
    replaces_link: bool,
    step: Step,
}

impl<'a> Install<'a> {
    pub fn compare(self, cx: &dyn Dispatch, existing: Existing) -> Result<Plan<'a>> {
        if let (Origin::Nothing, Some(link), None) = (&self.origin, &existing.link, &existing.file) {
            // With nothing to write, a dangling link stands for the file.
            let (target, old) = (self.name.to_path_buf(), Some(link.clone()));
            return Ok(Plan { install: self, target, old, replaces_link: false, step: Step::Keep });
        }
        let follows = existing.link.is_some() && self.writing.follow_symlinks;
        let target = if follows { guarded::real_path(self.name).on(self.name)? } else { self.name.to_path_buf() };
        let replaces_link = existing.link.is_some() && !follows;
        if follows && existing.file.is_none() && matches!(self.origin, Origin::Source { .. }) {
            fs::metadata(&target)
                .on(&target)
                .map_err(|error| error.cause(format!("{} is a dangling link", self.name)))?;
        }
        // A link that may not be followed is replaced without a look at what it leads to.
        let behind = || Place::through(self.name).and_then(|place| place.metadata()).ok();
        let old = if replaces_link { behind() } else { existing.file }.filter(Metadata::is_file);
        let step = match &old {
            Some(old) if !self.is_in(&target, old)? => {
                Step::Rewrite(self.writing.diff.between(cx, &Content::File(target.clone()), &self.content)?)
            }
            _ if replaces_link => Step::Rewrite(Diff::described("Replace symbolic link with regular file")),
            Some(_) => Step::Keep,
            None => Step::Create,
        };
        Ok(Plan { install: self, target, old, replaces_link, step })
    }

    fn is_in(&self, path: &Path, found: &Metadata) -> Result<bool> {
        match &self.origin {
            Origin::Nothing => Ok(true),
            Origin::Source { checksum: Some(checksum), .. } => Ok(checksum.of_file(path)? == checksum.digest),
            _ => self.content.is_in(path, found.len()),
        }
    }
}

impl Plan<'_> {
    fn new_file_diff(&self, cx: &dyn Dispatch) -> Result<Option<String>> {
        let Install { content, writing, origin, .. } = &self.install;
        let shown = writing.diff.new_file_diff && !matches!(origin, Origin::Nothing);
        shown.then(|| Ok(writing.diff.between(cx, &Content::EMPTY, content)?.text)).transpose()
    }

    /// The changes that a dry run shows.
    pub fn preview(&self, cx: &dyn Dispatch) -> Result<Map> {
        let Install { name, permissions, .. } = &self.install;
        let mut changes = match &self.step {
            Step::Create => match self.new_file_diff(cx)? {
                Some(diff) if !diff.is_empty() => map! { "diff" => diff },
                _ => map! { "newfile" => *name },
            },
            Step::Rewrite(diff) => map! { "diff" => &diff.text },
            Step::Keep => Map::new(),
        };
        if let Some(old) = &self.old {
            changes.update(&permissions.drift(old.into()));
            if let Some(attrs) = permissions.attrs.as_deref().filter(|attrs| !attrs.is_empty()) {
                changes.extend(attributes::Difference::of(&self.target, attrs)?.map(|_| ("attrs", attrs)));
            }
            changes.extend(permissions.label.preview(&self.target)?.map(|label| ("selinux", label)));
        }
        Ok(changes)
    }

    /// Whether the content changes in more than what the state was told to ignore.
    pub fn is_significant(&self) -> bool {
        match &self.step {
            Step::Create => true,
            Step::Rewrite(diff) => diff.significant,
            Step::Keep => false,
        }
    }

    /// Keeps changes that the state was told to ignore from setting off `watch` and `onchanges`.
    pub fn mute(&self, outcome: Outcome, significant: bool) -> Outcome {
        let muted = self.install.writing.diff.ignoring.is_active() && !significant && !outcome.changes.is_empty();
        if muted { outcome.with("skip_req", true) } else { outcome }
    }

    /// Only content that is about to be written is checked, and against its checksum first.
    pub fn check_signature(&self, fetching: Fetching<'_>, signatures: &Signatures) -> Result<()> {
        let is_written = !matches!(self.step, Step::Keep) && !matches!(self.install.origin, Origin::Nothing);
        if is_written && signatures.cover_the_source() {
            self.verify_checksum()?;
            signatures.check_content(fetching, &self.install.content)?;
        }
        Ok(())
    }

    /// Makes the change, unless `check` rejects it.
    pub fn apply(&self, cx: &dyn Dispatch, check: &CheckCommand) -> Result<Outcome> {
        let Install { name, content, permissions, .. } = &self.install;
        let drift = self.old.as_ref().map(|old| permissions.drift(old.into())).unwrap_or_default();
        let rewrites = !matches!(self.step, Step::Keep);
        if rewrites {
            self.verify_checksum()?;
        }
        if (rewrites || !drift.is_empty())
            && let Some(refusal) = check.refusal(cx, content, self.access())?
        {
            return Ok(refusal);
        }
        let mut outcome = Outcome::success("");
        match (&self.step, &self.old) {
            (Step::Keep, Some(old)) => permissions.enforce_on(cx, (&self.target, false), old, false, &mut outcome)?,
            (Step::Rewrite(diff), _) => {
                self.rewrite(cx).map_err(|error| error.into_comment("Failed to commit change: "))?;
                outcome.changes.insert("diff", &diff.text);
                outcome.changes.update(&drift);
            }
            _ => outcome = self.create(cx)?,
        }
        if rewrites {
            selinux::label_by_policy(&self.target)?;
            permissions.enforce_extras(cx, &self.target, false, false, &mut outcome)?;
        }
        if outcome.result == Some(true) && !outcome.changes.contains_key("new") {
            let verdict = if outcome.changes.is_empty() { "is in the correct state" } else { "updated" };
            outcome.comment = format!("File {name} {verdict}");
        }
        Ok(self.mute(outcome, self.old.is_some() && self.is_significant()))
    }

    /// What is asked for, and else what the old file has. Only root can give a file away.
    fn access(&self) -> Access {
        let (wanted, old) = (self.install.permissions.access(), self.old.as_ref().map(Status::from));
        let Some(old) = old else { return wanted };
        let mode = wanted.mode.or(old.mode.map(Mode::bits));
        if !rocksalt_host::accounts::is_root() {
            return Access { mode, ..wanted };
        }
        Access { mode, uid: wanted.uid.or(Some(old.uid)), gid: wanted.gid.or(Some(old.gid)) }
    }

    fn verify_checksum(&self) -> Result<()> {
        let Install { name, content, origin, .. } = &self.install;
        let (Origin::Source { address, checksum: Some(checksum) }, Content::File(path)) = (origin, content) else {
            return Ok(());
        };
        let (actual, Checksum { algorithm, digest }) = (checksum.of_file(path)?, checksum);
        if actual == *digest {
            return Ok(());
        }
        let (subject, advice) = match self.step {
            Step::Create => (name.as_str(), ""),
            _ => (
                address.as_str(),
                ". If the 'source_hash' value refers to a remote file with multiple possible matches, then it may be \
                 necessary to set 'source_hash_name'.",
            ),
        };
        Err(Error::failed(format!(
            "Specified {algorithm} checksum for {subject} ({digest}) does not match actual checksum ({actual}){advice}"
        )))
    }

    fn stage(&self) -> Result<Replacement> {
        let access = if self.replaces_link { self.access() } else { self.install.permissions.access() };
        let mut replacement = Replacement::of(&self.target, access)?;
        self.install.content.write_to(replacement.file(), &self.target)?;
        Ok(replacement)
    }

    fn rewrite(&self, cx: &dyn Dispatch) -> Result<()> {
        let replacement = self.stage()?;
        if self.old.is_some() {
            self.back_up(cx)?;
        }
        replacement.commit()
    }

    fn back_up(&self, cx: &dyn Dispatch) -> Result<()> {
        let backup = match &self.install.writing.backup {
            given if given.is_truthy() => given.clone(),
            _ => cx.call("config.option", args!["backup_mode"])?,
        };
        if matches!(backup.as_str(), Some("minion" | "both")) { backups::keep(cx, &self.target) } else { Ok(()) }
    }

    fn create(&self, cx: &dyn Dispatch) -> Result<Outcome> {
        let Install { name, origin, permissions, writing, .. } = &self.install;
        if !name.folder().is_dir() {
            if !writing.makedirs {
                return Err(Error::failed("Parent directory not present").hint("set `makedirs: True`"));
            }
            let mode = writing.dir_mode.or(permissions.mode.map(Mode::for_folders));
            folders::make(name.folder(), &permissions.owner, mode)?;
        }
        let mut replacement = self.stage()?;
        let born = Status::from(&replacement.file().metadata().on(name)?);
        // Salt makes the file before it fills it, and so has an empty first backup.
        if matches!(origin, Origin::Inline) && writing.backup.is_truthy() {
            self.back_up(cx)?;
        }
        replacement.commit()?;
        let mut outcome = match origin {
            Origin::Nothing => Outcome::success("Empty file").changes(map! { "new" => format!("file {name} created") }),
            _ => Outcome::success("").changes(map! { "diff" => self.new_file_diff(cx)?.unwrap_or("New file".into()) }),
        };
        outcome.changes.update(&permissions.drift(born));
        // Salt starts a file from a source as 0600, so it reports even the default mode as a change.
        if let (Origin::Source { .. }, None) = (origin, permissions.mode) {
            outcome.changes.extend(born.mode.filter(|&mode| mode != Mode::PRIVATE).map(|mode| ("mode", mode)));
        }
        Ok(outcome)
    }
}
