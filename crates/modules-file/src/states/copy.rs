//! `file.copy`.

use std::fs::Metadata;

use rocksalt_core::{Args, Converge, Diagnostic, Error, IoContext, Outcome, Plan, Result, StateCall, map};
use rocksalt_host::files::Access;
use rocksalt_host::guarded;
use rocksalt_pycompat::path::{basename, join};

use super::failed_as;
use crate::content::Content;
use crate::folders;
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::Ownership;
use crate::permissions::{Permissions, Status};
use crate::transfer::{self, Links};
use crate::tree::{self, Tree};

/// Copies a file or folder on this machine, unless the copy exists.
#[derive(Args)]
#[args(lenient)]
pub struct Copy {
    name: HomePath,
    source: HomePath,
    /// Replace what is there.
    #[arg(default)]
    force: bool,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
    /// Keep the source's mode, and the owner of what a folder holds, whatever else is given.
    #[arg(default)]
    preserve: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// By default it is the source's.
    mode: Option<Mode>,
    /// The mode of the folders that are made. By default it follows from the copy's.
    dir_mode: Option<Mode>,
    /// If `name` is a folder, put the copy in it.
    #[arg(default)]
    subdir: bool,
}

pub struct Job {
    destination: HomePath,
    is_taken: bool,
    original: Metadata,
    permissions: Permissions,
}

/// What a state says when it leaves its target alone for want of `force`.
pub fn not_overwritten(name: &HomePath) -> Outcome {
    Outcome::success(format!("The target file \"{name}\" exists and will not be overwritten"))
}

/// Fails a state whose target has no folder, and may not make one.
pub fn require_folder(name: &HomePath, makedirs: bool) -> Result<()> {
    if makedirs || name.folder().is_dir() {
        return Ok(());
    }
    let comment = format!("The target directory {} is not present", name.folder().display());
    Err(Error::failed(comment).hint("set `makedirs: True`"))
}

impl Converge for Copy {
    type Found = Job;
    type Change = Job;

    fn observe(&self, call: &StateCall<'_>) -> Result<Job> {
        let Self { name, source, .. } = self;
        name.require_given("copy")?;
        name.require_absolute()?;
        let original =
            source.metadata().map_err(|_| Error::failed(format!("Source file \"{source}\" is not present")))?;
        let permissions = match self.preserve {
            true => Permissions::like(&original),
            false => {
                let owner = self.ownership.resolve().or_minion(call.cx).require_known(call.test)?;
                Permissions::new(owner, self.mode.or(Some(Mode::of(&original))))
            }
        };
        let inside = || HomePath::new(&join(name.as_str(), basename(source.as_str())));
        let destination = if self.subdir && name.is_dir() { inside() } else { name.clone() };
        Ok(Job { is_taken: destination.is_taken(), destination, original, permissions })
    }

    fn plan(&self, job: Job) -> Result<Plan<Job>> {
        if job.is_taken && !self.force {
            return Ok(Plan::Settled(not_overwritten(&job.destination)));
        }
        let preview =
            Outcome::pending(format!("File \"{}\" is set to be copied to \"{}\"", self.source, job.destination));
        Ok(Plan::Change { preview, change: job })
    }

    fn apply(&self, call: &StateCall<'_>, job: Job) -> Result<Outcome> {
        let (Self { name, source, .. }, Job { destination, original, permissions, .. }) = (self, &job);
        let mut outcome =
            Outcome::success(format!("Copied \"{source}\" to \"{name}\"")).changes(map! { destination => source });
        let both_files = original.is_file() && destination.is_file();
        if both_files && Content::File(destination.to_path_buf()).is_in(source, original.len())? {
            outcome.comment += " - files are identical but force flag is set";
        }
        require_folder(destination, self.makedirs)?;
        if job.is_taken && (original.is_dir() || destination.is_dir()) {
            let comment = format!("Failed to delete \"{destination}\" in preparation for forced move");
            transfer::make_way(source, destination).map_err(failed_as(comment))?;
        }
        let copied = folders::make(
            destination.folder(),
            &permissions.owner,
            self.dir_mode.or(permissions.mode.map(Mode::for_folders)),
        )
        .and_then(|()| {
            if original.is_dir() {
                self.copy_folder(call, &job, &mut outcome)
            } else {
                self.copy_file(call, &job, &mut outcome)
            }
        });
        copied.map_err(failed_as(format!("Failed to copy \"{source}\" to \"{destination}\"")))?;
        Ok(outcome)
    }
}

impl Copy {
    fn copy_file(&self, call: &StateCall<'_>, job: &Job, outcome: &mut Outcome) -> Result<()> {
        let Job { destination, original, permissions, .. } = job;
        let own = (nix::unistd::geteuid().as_raw(), nix::unistd::getegid().as_raw());
        let plain =
            Access { uid: job.is_taken.then_some(own.0), gid: job.is_taken.then_some(own.1), ..permissions.access() };
        let access = if self.preserve { plain } else { permissions.access() };
        let mut copy = transfer::stage_copy(&self.source, destination, access)?;
        let born = Status::from(&copy.file().metadata().on(destination)?);
        copy.commit()?;
        let drift = permissions.drift(Status { mode: Some(Mode::of(original)), ..born });
        if !self.preserve {
            outcome.changes.update(&drift);
        } else if !drift.is_empty() {
            let warning =
                Diagnostic::warning("owner-not-preserved", format!("{destination} does not have its source's owner"));
            call.cx.report(warning.at(call.span("preserve")).hint("give `user` and `group` in place of `preserve`"));
        }
        Ok(())
    }

    fn copy_folder(&self, call: &StateCall<'_>, job: &Job, outcome: &mut Outcome) -> Result<()> {
        let Job { destination, permissions, .. } = job;
        transfer::duplicate(&guarded::real_path(&self.source).on(&self.source)?, destination, Links::Keep)?;
        let copy = Tree::open(destination)?;
        for entry in tree::top_down(destination, None) {
            copy.reach(&entry.path)
                .and_then(|place| place.set_owner(permissions.owner.uid(), permissions.owner.gid()))
                .on(&entry.path)?;
        }
        if self.preserve { Ok(()) } else { permissions.enforce(call.cx, destination, false, false, outcome) }
    }
}
