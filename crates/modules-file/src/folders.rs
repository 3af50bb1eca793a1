//! Making folders with an owner and a mode.

use std::io::ErrorKind;

use std::path::Path;

use rocksalt_core::{IoContext, Outcome, Result};
use rocksalt_host::files;
use rocksalt_host::guarded::Place;

use crate::mode::Mode;
use crate::owner::Owner;
use crate::permissions::Permissions;

/// Makes a folder and its missing parents. Each that is made gets `owner` and `mode`, and never has a wider one.
pub fn make(folder: &Path, owner: &Owner, mode: Option<Mode>) -> Result<()> {
    let permissions = Permissions::new(owner.clone(), mode);
    let missing = folder.ancestors().take_while(|folder| !folder.as_os_str().is_empty() && !folder.is_dir());
    for folder in missing.collect::<Vec<_>>().into_iter().rev() {
        match Place::at(folder).and_then(|place| place.make_folder(mode.map_or(0o777, Mode::bits))) {
            // A state that runs in parallel was quicker.
            Err(error) if error.kind() == ErrorKind::AlreadyExists && folder.is_dir() => continue,
            made => made.on(folder)?,
        }
        let mut outcome = Outcome::success("");
        permissions.repair_at(folder, false, &mut outcome)?;
        if outcome.result == Some(false) {
            log::warn!("{}: {}", folder.display(), outcome.comment);
        }
        files::changed(folder);
    }
    Ok(())
}
