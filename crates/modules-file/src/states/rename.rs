//! `file.rename`.

use rocksalt_core::{Args, Converge, Outcome, Plan, Result, StateCall, map};
use rocksalt_host::paths::expand_variables;

use super::copy::{not_overwritten, require_folder};
use super::failed_as;
use crate::home_path::HomePath;
use crate::owner::Owner;
use crate::{folders, transfer};

/// Moves a file or folder, if it is still in its old place. Both paths may name environment variables.
#[derive(Args)]
#[args(lenient)]
pub struct Rename {
    name: HomePath,
    source: HomePath,
    /// Replace what is there.
    #[arg(default)]
    force: bool,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
}

pub struct Move {
    from: HomePath,
    to: HomePath,
    is_pending: bool,
    is_blocked: bool,
}

impl Converge for Rename {
    type Found = Move;
    type Change = Move;

    fn observe(&self, _: &StateCall<'_>) -> Result<Move> {
        let [from, to] = [&self.source, &self.name].map(|path| HomePath::new(&expand_variables(path.as_str())));
        to.require_given("rename")?;
        to.require_absolute()?;
        Ok(Move { is_pending: from.is_taken(), is_blocked: !self.force && to.is_taken(), from, to })
    }

    fn plan(&self, found: Move) -> Result<Plan<Move>> {
        let Move { from, to, .. } = &found;
        Ok(if !found.is_pending {
            Plan::Settled(Outcome::success(format!("Source file \"{from}\" has already been moved out of place")))
        } else if found.is_blocked {
            Plan::Settled(not_overwritten(to))
        } else {
            Plan::Change {
                preview: Outcome::pending(format!("File \"{from}\" is set to be moved to \"{to}\"")),
                change: found,
            }
        })
    }

    fn apply(&self, _: &StateCall<'_>, Move { from, to, .. }: Move) -> Result<Outcome> {
        require_folder(&to, self.makedirs)?;
        let moved = folders::make(to.folder(), &Owner::default(), None).and_then(|()| transfer::displace(&from, &to));
        moved.map_err(failed_as(format!("Failed to move \"{from}\" to \"{to}\"")))?;
        Ok(Outcome::success(format!("Moved \"{from}\" to \"{to}\"")).changes(map! { &to => &from }))
    }
}
