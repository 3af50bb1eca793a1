//! `file.hardlink`.

use std::os::unix::fs::MetadataExt;
use std::path::Path;

use rocksalt_core::{Args, Error, IoContext, Outcome, Result, State, StateCall, map};
use rocksalt_host::guarded;

use super::symlink::{preflight, preview_obstacle};
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::{Owner, Ownership};
use crate::{folders, transfer};

/// Makes `name` another name of the file `target`.
#[derive(Args)]
#[args(lenient)]
pub struct Hardlink {
    name: HomePath,
    target: String,
    /// Replace a file that is in the way.
    #[arg(default)]
    force: bool,
    /// Make the missing parent folders, with this owner and `dir_mode`.
    #[arg(default)]
    makedirs: bool,
    #[arg(flatten)]
    ownership: Ownership,
    dir_mode: Option<Mode>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Found {
    Nothing,
    Target,
    /// A file that has other names, so that nothing is lost with this one.
    OtherLink,
    LoneFile,
}

impl State for Hardlink {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let (name, target) = (&self.name, Path::new(&self.target));
        name.require_given("hardlink")?;
        let owner = self.ownership.resolve().or_minion(call.cx);
        preflight(&owner, &[("file", name), ("target", target)])?;
        if let Some((way, folder)) = [("to", &**name), ("from", target)].into_iter().find(|(_, path)| path.is_dir()) {
            return Err(Error::failed(format!("Unable to hard link {way} directory {}", folder.display())));
        }
        if !target.exists() {
            return Err(Error::failed(format!("Target {} for hard link does not exist", self.target)));
        }
        let found = match name.symlink_metadata() {
            Err(_) => Found::Nothing,
            Ok(found) if found.nlink() == 1 => Found::LoneFile,
            Ok(_) if transfer::same_file(name, target) => Found::Target,
            Ok(_) => Found::OtherLink,
        };
        if call.test { Ok(self.preview(found)) } else { self.apply(found, &owner) }
    }
}

impl Hardlink {
    fn preview(&self, found: Found) -> Outcome {
        let (name, target) = (&self.name, &self.target);
        match found {
            Found::Nothing => Outcome::pending(format!("Hard link {name} to {target} is set for creation"))
                .changes(map! { "new" => name }),
            Found::Target => Outcome::success(format!("The hard link {name} is presently targetting {target}")),
            Found::OtherLink => {
                let comment = format!("Link {name} target is set to be changed to {target}");
                Outcome::pending(comment).changes(map! { "change" => name })
            }
            Found::LoneFile => preview_obstacle("hard link", name, target, self.force),
        }
    }

    fn apply(&self, found: Found, owner: &Owner) -> Result<Outcome> {
        let (name, target, folder) = (&self.name, &self.target, self.name.folder());
        let mut changes = map! { "new" => name };
        match found {
            Found::Target => {
                return Ok(Outcome::success(format!("Target of hard link {name} is already pointing to {target}")));
            }
            Found::LoneFile if self.force => drop(changes.insert("forced", "File for hard link was forcibly replaced")),
            Found::LoneFile => return Err(Error::failed(format!("File exists where the hard link {name} should be"))),
            _ if folder.is_dir() => {}
            _ if self.makedirs => folders::make(folder, owner, self.dir_mode)?,
            _ => return Err(Error::failed(format!("Directory {} for hard link is not present", folder.display()))),
        }
        let (done, to_do) =
            if found == Found::OtherLink { ("Set target of", "set target of") } else { ("Created new", "create new") };
        let link = format!("hard link {name} -> {target}");
        (transfer::replace_with(name, |staged| guarded::hard_link(target, staged)).on(target))
            .map_err(|error| error.into_comment(&format!("Unable to {to_do} {link}: Could not create '{name}': ")))?;
        Ok(Outcome::success(format!("{done} {link}")).changes(changes))
    }
}
