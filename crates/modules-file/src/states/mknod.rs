//! `file.mknod`.

use rocksalt_core::{Args, Error, Outcome, Result, State, StateCall, Value};

use crate::folders;
use crate::functions::nodes::{Kind, Node, device_numbers};
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::Owner;
use crate::permissions::Permissions;

/// Makes a device or a named pipe.
#[derive(Args)]
pub struct Mknod {
    name: HomePath,
    /// `c` for a character device, `b` for a block device, or `p` for a pipe.
    ntype: String,
    #[arg(default)]
    major: u64,
    #[arg(default)]
    minor: u64,
    #[arg(default)]
    user: Value,
    #[arg(default)]
    group: Value,
    /// By default it is 0600.
    mode: Option<Mode>,
}

impl State for Mknod {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        let Self { ref name, major, minor, .. } = *self;
        name.require_given("mknod")?;
        let kind = Kind::parse(&self.ntype).map_err(Error::failed)?;
        if name.is_file() {
            let kind = kind.title().to_lowercase();
            return Err(Error::failed(format!("File {name} exists and is not a {kind}. Refusing to continue")));
        }
        let subject = format!("{} {name}", kind.title());
        let permissions = Permissions::new(Owner::new(&self.user, &self.group), self.mode.or(Some(Mode::PRIVATE)));
        if !kind.is_at(name)? {
            if call.test {
                return Ok(Outcome::pending(format!("{subject} is set to be created")));
            }
            folders::make(name.folder(), &permissions.owner, None)?;
            return Node { name, kind, major, minor, permissions }.create(call.cx, false);
        }
        let found @ (found_major, found_minor) = device_numbers(name);
        if kind != Kind::Pipe && found != (major, minor) {
            let numbers = format!("major/minor {found_major}/{found_minor}");
            return Err(Error::failed(format!("{subject} exists and has a different {numbers}. Refusing to continue")));
        }
        let mut outcome = Outcome::success("");
        permissions.enforce(call.cx, name, false, call.test, &mut outcome)?;
        if outcome.changes.is_empty() && outcome.result == Some(true) {
            outcome.comment = format!("{subject} is in the correct state");
        }
        Ok(outcome)
    }
}
