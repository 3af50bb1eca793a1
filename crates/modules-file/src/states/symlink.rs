//! `file.symlink`.

use std::fs;
use std::io;
use std::path::Path;

use rocksalt_core::{Args, Dispatch, Error, IoContext, Outcome, Result, State, StateCall, Value, map};
use rocksalt_host::guarded;
use rocksalt_pycompat::path::{dirname, join, normpath};

use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::{Account, Owner, Ownership, WindowsOnly, group_name, user_name};
use crate::permissions::{Permissions, Status};
use crate::{folders, transfer};

/// Makes `name` a symbolic link to `target`.
#[derive(Args, Default)]
#[args(lenient)]
pub struct Symlink {
    name: HomePath,
    target: String,
    /// Replace a file that is in the way, or an earlier backup.
    #[arg(default)]
    force: bool,
    /// Where to move what is in the way: an absolute path, or a name in the same folder.
    backupname: Option<String>,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    ownership: Ownership,
    /// The mode of those folders.
    mode: Option<Mode>,
    /// Replace a file that is in the way. The change is always atomic.
    #[arg(default)]
    atomic: bool,
    /// Fail rather than make a backup on another file system.
    #[arg(default)]
    disallow_copy_and_unlink: bool,
    /// Let an existing link keep its owner, where none is given.
    #[arg(default)]
    inherit_user_and_group: bool,
    /// Has no effect.
    _follow_symlinks: Option<Value>,
    #[arg(flatten)]
    _windows: WindowsOnly,
}

enum Found {
    Nothing,
    Link { target: String, status: Status },
    Other,
}

/// Fails a link's state with every fault of its owner and its paths.
pub fn preflight(owner: &Owner, paths: &[(&str, &Path)]) -> Result<()> {
    let unknown = owner.missing().map(|(kind, name)| format!("{kind} {name} does not exist"));
    let relative = paths.iter().filter(|(_, path)| !path.is_absolute());
    let relative = relative.map(|(role, path)| format!("Specified {role} {} is not an absolute path", path.display()));
    match unknown.chain(relative).collect::<Vec<_>>().as_slice() {
        [] => Ok(()),
        [fault] => Err(Error::failed(fault)),
        faults => Err(Error::failed(faults.join(". ") + ".")),
    }
}

/// As `user:group`.
fn spell(owner: &Owner) -> String {
    [&owner.user, &owner.group]
        .map(|account| account.as_ref().map_or(String::new(), |it| it.given.to_string()))
        .join(":")
}

impl State for Symlink {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.name.require_given("symlink")?;
        let found = self.observe();
        let wanted = Permissions::new(self.owner(call.cx, &found), None);
        preflight(&wanted.owner, &[("file", &self.name)])?;
        if call.test { Ok(self.preview(&found, &wanted)) } else { self.apply(&found, &wanted) }
    }
}

impl Symlink {
    /// A link of `file.recurse`.
    pub fn within_tree(name: &str, target: &str, ownership: &Ownership, mode: Option<Mode>, force: bool) -> Self {
        let (name, target, ownership) = (HomePath::new(name), target.into(), ownership.clone());
        Self { name, target, ownership, mode, force, makedirs: true, ..Self::default() }
    }

    fn status(&self) -> io::Result<Status> {
        self.name.symlink_metadata().map(|found| Status::from(&found))
    }

    /// Only the link that was asked for changes hands, and none that a user has put in its place since.
    fn hand_over(&self, owner: &Owner) -> io::Result<()> {
        let link = guarded::Place::at(&self.name)?.hold()?;
        if normpath(&link.read_link()?.to_string_lossy()) != normpath(&self.target) {
            return Err(io::ErrorKind::NotFound.into());
        }
        link.set_owner(owner.uid(), owner.gid())
    }

    fn observe(&self) -> Found {
        match (self.status(), fs::read_link(&self.name)) {
            (Ok(status), Ok(target)) => Found::Link { target: target.to_string_lossy().into(), status },
            (Ok(_), Err(_)) => Found::Other,
            (Err(_), _) => Found::Nothing,
        }
    }

    fn owner(&self, cx: &dyn Dispatch, found: &Found) -> Owner {
        let mut owner = self.ownership.resolve();
        if let (true, Found::Link { status, .. }) = (self.inherit_user_and_group, found) {
            owner.user.get_or_insert_with(|| Account { given: user_name(status.uid), id: Some(status.uid) });
            owner.group.get_or_insert_with(|| Account { given: group_name(status.gid), id: Some(status.gid) });
        }
        owner.or_minion(cx)
    }

    fn preview(&self, found: &Found, wanted: &Permissions) -> Outcome {
        let (name, target) = (&self.name, &self.target);
        let mut outcome = match found {
            Found::Nothing => Outcome::pending(format!("Symlink {name} to {target} is set for creation"))
                .changes(map! { "new" => name }),
            Found::Link { target: old, .. } if old != target => {
                let comment = format!("Link {name} target is set to be changed to {target}");
                Outcome::pending(comment).changes(map! { "change" => name })
            }
            Found::Link { status, .. } if wanted.drift(*status).is_empty() => {
                Outcome::success(format!("The symlink {name} is present"))
            }
            Found::Link { status, .. } => {
                let (old, new) =
                    (format!("{}:{}", user_name(status.uid), group_name(status.gid)), spell(&wanted.owner));
                let change = format!("the ownership of the symlink would be changed from {old} to {new}");
                Outcome::pending(format!("The symlink {name} is present, but {change}"))
                    .changes(map! { "ownership" => old })
            }
            Found::Other => preview_obstacle("symlink", name, target, self.force),
        };
        match name.folder() {
            folder if folder.is_dir() => {}
            folder if self.makedirs => outcome.comment += &format!("\n{} will be created", folder.display()),
            folder => outcome.comment += &format!("\nDirectory {} for symlink is not present", folder.display()),
        }
        outcome
    }

    fn apply(&self, found: &Found, wanted: &Permissions) -> Result<Outcome> {
        let (name, target) = (&self.name, &self.target);
        match found {
            Found::Link { target: old, status } if normpath(old) == normpath(target) => {
                return Ok(self.adopt(*status, wanted));
            }
            Found::Link { .. } => {}
            Found::Other => self.clear_the_way()?,
            Found::Nothing if name.folder().is_dir() => {}
            Found::Nothing if self.makedirs => folders::make(name.folder(), &wanted.owner, self.mode)?,
            Found::Nothing => {
                return Err(Error::failed(format!("Directory {} for symlink is not present", name.folder().display())));
            }
        }
        (transfer::replace_with_link(Path::new(target), name).on(name))
            .map_err(|error| error.into_comment(&format!("Unable to create new symlink {name} -> {target}: ")))?;
        let mut outcome =
            Outcome::success(format!("Created new symlink {name} -> {target}")).changes(map! { "new" => name });
        if self.adopt(self.status().on(name)?, wanted).result == Some(false) {
            outcome.result = Some(false);
            outcome.comment += &format!(", but was unable to set ownership to {}", spell(&wanted.owner));
        }
        Ok(outcome)
    }

    /// Gives a link that has the right target the right owner.
    fn adopt(&self, status: Status, wanted: &Permissions) -> Outcome {
        let (name, owner) = (&self.name, spell(&wanted.owner));
        if wanted.drift(status).is_empty() {
            Outcome::success(format!("Symlink {name} is present and owned by {owner}"))
        } else if self.hand_over(&wanted.owner).is_ok() {
            Outcome::success(format!("Set ownership of symlink {name} to {owner}"))
                .changes(map! { "ownership" => owner })
        } else {
            Outcome::failure(format!("Failed to set ownership of symlink {name} to {owner}"))
        }
    }

    fn clear_the_way(&self) -> Result<()> {
        let name = &self.name;
        match &self.backupname {
            Some(backup) => self.back_up(backup),
            None if self.force || self.atomic => Ok(()),
            None => {
                let kind = [(name.is_file(), "File"), (name.is_dir(), "Directory")].into_iter().find(|kind| kind.0);
                let kind = kind.map_or("File system entry", |kind| kind.1);
                let error = Error::failed(format!("{kind} exists where the symlink {name} should be"));
                Err(error.hint("set `backupname`, or for a file `force: True`"))
            }
        }
    }

    fn back_up(&self, backup: &str) -> Result<()> {
        let (name, target) = (&self.name, &self.target);
        if backup.contains('/') && !backup.starts_with('/') {
            return Err(Error::failed(format!("Backupname must be an absolute path or a file name: {backup}")));
        }
        let backup = &HomePath::new(&join(dirname(&normpath(name.as_str())), backup));
        if backup.is_taken() && !self.force {
            let comment =
                format!("Symlink & backup dest exists and Force not set. {name} -> {target} - backup: {backup}");
            return Err(Error::failed(comment));
        }
        let moved = match self.disallow_copy_and_unlink {
            true => transfer::make_way(name, backup).and_then(|()| guarded::rename(name, backup).on(name)),
            false => transfer::displace(name, backup),
        };
        moved.map_err(|error| error.into_comment(&format!("Unable to rename {name} to backup {backup} -> : ")))
    }
}

/// The dry run of a link of this `kind` that finds a file in its place.
pub fn preview_obstacle(kind: &str, name: &HomePath, target: &str, force: bool) -> Outcome {
    match force {
        true => Outcome::pending(format!(
            "The file or directory {name} is set for removal to make way for a new {kind} targeting {target}"
        )),
        false => Outcome::failure(format!(
            "File or directory exists where the {kind} {name} should be. Did you mean to use force?"
        )),
    }
}
