//! Making folders, and removing empty ones.

use std::path::Path;
use std::time::Duration;

use rocksalt_core::{Error, FromValue, IoContext, List, Map, Result, Value, function, list, map};
use rocksalt_host::files;
use rocksalt_host::guarded::Place;
use rocksalt_pycompat::path::{dirname, normpath};

use crate::folders;
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::Owner;
use crate::tree::{self, Tree};

/// Makes a folder and its parents.
#[function]
pub fn mkdir(
    dir_path: &HomePath,
    #[arg(default)] user: &Value,
    #[arg(default)] group: &Value,
    mode: Option<Mode>,
) -> Result<bool> {
    folders::make(Path::new(&normpath(dir_path.as_str())), &Owner::new(user, group), mode).map(|()| true)
}

/// Makes the folder that is to hold `path`, and its parents. Returns `None`, or else why it did not.
#[function]
pub fn makedirs(
    path: &HomePath,
    #[arg(default)] user: &Value,
    #[arg(default)] group: &Value,
    mode: Option<Mode>,
) -> Result<Option<String>> {
    let folder = HomePath::new(&normpath(dirname(path.as_str())));
    if folder.is_dir() {
        return Ok(Some(format!("Directory '{folder}' already exists")));
    }
    if folder.exists() {
        return Ok(Some(format!("The path '{folder}' already exists and is not a directory")));
    }
    if !folder.ancestors().any(Path::is_dir) {
        let message = "Recursive creation for path '' would result in an infinite loop. Please use an absolute path.";
        return Err(Error::invocation(message));
    }
    folders::make(&folder, &Owner::new(user, group), mode).map(|()| None)
}

/// Makes a folder that does not exist yet, and its parents.
#[function]
pub fn makedirs_perms(
    name: &HomePath,
    #[arg(default)] user: &Value,
    #[arg(default)] group: &Value,
    #[arg(default = Some(Mode::new(0o755)))] mode: Option<Mode>,
) -> Result<()> {
    if name.is_taken() {
        return Err(nix::Error::EEXIST).on(name);
    }
    folders::make(name, &Owner::new(user, group), mode)
}

/// What came of removing empty folders.
#[derive(Default)]
pub struct Pruning {
    pub deleted: Vec<String>,
    errors: List,
    pub succeeded: bool,
}

impl Pruning {
    pub fn of(root: &HomePath, recurse: bool, older_than: &Value) -> Result<Self> {
        if !root.absolute_or("File path must be absolute.")?.is_dir() {
            return Err(Error::invocation(format!("A valid directory was not specified: {root}")));
        }
        let days = Option::<u32>::from_value(older_than)
            .ok_or_else(|| Error::invocation("'older_than' must be a number of days"))?;
        let least_age = days.filter(|&days| days > 0).map(|days| Duration::from_secs(u64::from(days) * 86_400));
        let age = |path: &Path| path.metadata().ok()?.modified().ok()?.elapsed().ok();
        let is_due = |path: &Path| least_age.is_none() || age(path) > least_age;
        let mut pruning = Self::default();
        if recurse {
            let tree = Tree::open(root)?;
            for entry in tree::bottom_up(root, false).iter().filter(|entry| entry.is_dir && is_due(&entry.path)) {
                pruning.record(&entry.path, tree.remove_empty_folder(&entry.path));
            }
        }
        if is_due(root) {
            pruning.record(root, Place::at(root).and_then(|place| place.remove_empty_folder()).on(root));
            files::changed(root);
        }
        pruning.succeeded = pruning.errors.is_empty() && (recurse || !pruning.deleted.is_empty());
        Ok(pruning)
    }

    fn record(&mut self, path: &Path, removal: Result<()>) {
        match removal {
            Ok(()) => self.deleted.push(path.to_string_lossy().into()),
            Err(error) => self.errors.push(list![path, error.message()]),
        }
    }

    pub fn details(&self) -> Map {
        map! { "deleted" => self.deleted.clone(), "errors" => self.errors.clone() }
    }
}

/// Removes a folder if it is empty, and says whether that worked.
#[function]
pub fn rmdir(
    path: &HomePath,
    /// First remove the empty folders below it.
    #[arg(default)]
    recurse: bool,
    /// Return `result` with the lists `deleted` and `errors`.
    #[arg(default)]
    verbose: bool,
    /// Only folders that have not changed for this many days.
    #[arg(default)]
    older_than: &Value,
) -> Result<Value> {
    let pruning = Pruning::of(path, recurse, older_than)?;
    let mut details = pruning.details();
    details.insert("result", pruning.succeeded);
    Ok(if verbose { details.into() } else { pruning.succeeded.into() })
}
