//! rocksalt's own package stands in for Salt's, so that a tree which manages Salt does not bring it back.

use rocksalt_core::{Error, Result, version};

use crate::inventory::Inventory;

const OURS: &str = "rocksalt";
/// What the files in `packaging` provide. The shared part is `salt` with rpm, and `salt-common` with dpkg.
const PROVIDED: [&str; 5] = ["salt", "salt-common", "salt-master", "salt-minion", "salt-api"];
/// These need Salt's shared part, so the package manager would remove ours to install one.
const LACKED: [&str; 4] = ["salt-ssh", "salt-syndic", "salt-cloud", "salt-dbg"];

impl Inventory {
    fn is_displaced(&self, name: &str) -> bool {
        self.installed.contains_key(OURS) && !self.installed.contains_key(name)
    }

    /// Salt's version, if our package stands in for this one.
    pub fn stand_in(&self, name: &str) -> Option<&'static str> {
        (PROVIDED.contains(&name) && self.is_displaced(name)).then_some(version::SALT)
    }

    /// The version that is installed, or stood in for.
    pub fn provided(&self, name: &str) -> Option<&str> {
        self.installed.get(name).map(String::as_str).or(self.stand_in(name))
    }

    /// Refuses to install a package of Salt's, which would take the place of ours.
    pub fn keep_salt_out(&self, name: &str) -> Result<()> {
        let name = name.split('=').next().unwrap_or_default();
        let (why, instead) = match self.stand_in(name) {
            Some(salt) => (format!("which provides {name} {salt}"), format!("ask for the version {salt}, or for none")),
            None if LACKED.contains(&name) && self.is_displaced(name) => {
                (format!("which has no {name}"), format!("leave {name} out on this machine"))
            }
            None => return Ok(()),
        };
        Err(Error::command(format!("Installing Salt's {name} would remove the package {OURS}, {why}"))
            .hint(format!("{instead}. To go back to Salt, see docs/switching.md")))
    }
}
