//! `file.exists`, `file.missing` and `file.touch`.

use rocksalt_core::{Args, Converge, Error, Outcome, Plan, Result, State, StateCall, Value, map};

use crate::folders;
use crate::functions::change::touch;
use crate::functions::inspect::stats;
use crate::home_path::HomePath;
use crate::owner::Owner;

/// Fails unless a path exists.
#[derive(Args)]
#[args(lenient)]
pub struct Exists {
    name: HomePath,
}

impl State for Exists {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.name;
        name.require_given("exists")?;
        Ok(match name.exists() {
            true => Outcome::success(format!("Path {name} exists")),
            false => Outcome::failure(format!("Specified path {name} does not exist")),
        })
    }
}

/// Fails if a path exists.
#[derive(Args)]
#[args(lenient)]
pub struct Missing {
    name: HomePath,
}

impl State for Missing {
    fn run(&self, _: &StateCall<'_>) -> Result<Outcome> {
        let name = &self.name;
        name.require_given("missing")?;
        Ok(match name.exists() {
            true => Outcome::failure(format!("Specified path {name} exists")),
            false => Outcome::success(format!("Path {name} is missing")),
        })
    }
}

/// Sets a file's times, and makes it if it is missing.
#[derive(Args)]
pub struct Touch {
    name: HomePath,
    /// In seconds since 1970. By default it is now.
    #[arg(default)]
    atime: Value,
    /// In seconds since 1970. By default it is now.
    #[arg(default)]
    mtime: Value,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
}

impl Converge for Touch {
    /// For a file that exists, whether a time that is given differs from its own.
    type Found = Option<bool>;
    /// Whether the file is new.
    type Change = bool;

    fn observe(&self, _: &StateCall<'_>) -> Result<Self::Found> {
        self.name.require_given("touch")?;
        self.name.require_absolute()?;
        let found = self.name.exists().then(|| stats(&self.name, None, false)).transpose()?;
        Ok(found.map(|found| {
            let mut given = [("atime", &self.atime), ("mtime", &self.mtime)].into_iter().filter(|it| !it.1.is_none());
            given.any(|(key, time)| found.get(key).map(Value::to_string) != Some(time.to_string()))
        }))
    }

    fn plan(&self, found: Self::Found) -> Result<Plan<bool>> {
        let name = &self.name;
        let (preview, key) = match found {
            None => (Outcome::pending(format!("File {name} is set to be created")), "new"),
            Some(true) => (Outcome::pending(format!("Times set to be updated on file {name}")), "touched"),
            Some(false) => (Outcome::success(format!("File {name} exists and has the correct times")), "new"),
        };
        Ok(Plan::Change { preview: preview.changes(map! { key => name }), change: found.is_none() })
    }

    fn apply(&self, _: &StateCall<'_>, is_new: bool) -> Result<Outcome> {
        let name = &self.name;
        if self.makedirs && !name.folder().exists() {
            folders::make(name.folder(), &Owner::default(), None)?;
        }
        if !name.folder().is_dir() {
            return Err(Error::failed(format!("Directory not present to touch file {name}")));
        }
        touch(name, &self.atime, &self.mtime)?;
        if is_new {
            return Ok(Outcome::success(format!("Created empty file {name}")).changes(map! { "new" => name }));
        }
        let kind = if name.is_dir() { "directory" } else { "file" };
        Ok(Outcome::success(format!("Updated times on {kind} {name}")).changes(map! { "touched" => name }))
    }
}
