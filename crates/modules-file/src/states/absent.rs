//! `file.absent` and `file.pruned`.

use rocksalt_core::{Args, Converge, Error, IoContext, Outcome, Plan, Result, StateCall, Value, map};
use rocksalt_host::guarded;

use super::failed_as;
use crate::functions::folders::Pruning;
use crate::home_path::HomePath;
use crate::tree;

/// Removes a file or link, or a folder with all that it holds.
#[derive(Args)]
#[args(lenient)]
pub struct Absent {
    name: HomePath,
}

impl Converge for Absent {
    /// The word for what is there.
    type Found = Option<&'static str>;
    type Change = &'static str;

    fn observe(&self, _: &StateCall<'_>) -> Result<Self::Found> {
        let name = &self.name;
        name.require_given("absent")?;
        name.require_absolute()?;
        if name.parent().is_none() {
            return Err(Error::failed("Refusing to make \"/\" absent"));
        }
        name.parent().map_or(Ok(()), guarded::check).on(name)?;
        Ok(if name.is_file() || name.is_symlink() { Some("File") } else { name.is_dir().then_some("Directory") })
    }

    fn plan(&self, found: Self::Found) -> Result<Plan<Self::Change>> {
        let name = &self.name;
        let Some(kind) = found else {
            return Ok(Plan::Settled(Outcome::success(format!("File {name} is not present"))));
        };
        let preview = Outcome::pending(format!("{kind} {name} is set for removal")).changes(map! { "removed" => name });
        Ok(Plan::Change { preview, change: kind })
    }

    fn apply(&self, _: &StateCall<'_>, kind: Self::Change) -> Result<Outcome> {
        let name = &self.name;
        match kind {
            "File" => tree::remove(name).map_err(|error| error.into_comment(""))?,
            _ => tree::remove(name).map_err(failed_as(format!("Failed to remove directory {name}")))?,
        };
        Ok(Outcome::success(format!("Removed {} {name}", kind.to_lowercase())).changes(map! { "removed" => name }))
    }
}

/// Removes a folder if it is empty.
#[derive(Args)]
pub struct Pruned {
    name: HomePath,
    /// First remove the empty folders below it.
    #[arg(default)]
    recurse: bool,
    /// Like `recurse`, and succeed if any folder was removed.
    #[arg(default)]
    ignore_errors: bool,
    /// Only folders that have not changed for this many days.
    #[arg(default)]
    older_than: Value,
}

impl Converge for Pruned {
    type Found = bool;
    type Change = ();

    fn observe(&self, _: &StateCall<'_>) -> Result<bool> {
        Ok(self.name.is_dir())
    }

    fn plan(&self, exists: bool) -> Result<Plan<()>> {
        let name = &self.name;
        if !exists {
            return Ok(Plan::Settled(Outcome::success(format!("Directory {name} is not present"))));
        }
        let preview =
            Outcome::pending(format!("Directory {name} is set for removal")).changes(map! { "deleted" => name });
        Ok(Plan::Change { preview, change: () })
    }

    fn apply(&self, _: &StateCall<'_>, (): ()) -> Result<Outcome> {
        let (name, recurse) = (&self.name, self.recurse || self.ignore_errors);
        let mut pruning = Pruning::of(name, recurse, &self.older_than)?;
        let succeeded = pruning.succeeded || self.ignore_errors && !pruning.deleted.is_empty();
        Ok(if !succeeded {
            Outcome::failure(format!("Failed to remove directory {name}")).changes(pruning.details())
        } else if !recurse {
            Outcome::success(format!("Removed directory {name}")).changes(map! { "deleted" => name })
        } else if pruning.deleted.is_empty() {
            Outcome::success("")
        } else {
            pruning.deleted.sort();
            let comment = format!("Recursively removed empty directories under {name}");
            Outcome::success(comment).changes(map! { "deleted" => pruning.deleted })
        })
    }
}
