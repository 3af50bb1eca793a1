//! What the master serves as `salt://`. The only backend is `roots`, which keeps no cache and takes no locks.

use rocksalt_core::{Args, Dispatch, Error, Files, Listing, Map, Module, Result, Value, function};
use rocksalt_fileserver::Roots;

pub static MODULE: Module = Module {
    functions: &[
        ENVS,
        FILE_LIST,
        DIR_LIST,
        EMPTY_DIR_LIST,
        SYMLINK_LIST,
        UPDATE,
        CLEAR_CACHE,
        CLEAR_FILE_LIST_CACHE,
        CLEAR_LOCK,
        LOCK,
    ],
    ..Module::named("fileserver")
};

#[derive(Args)]
struct Backends {
    #[arg(default)]
    backend: Vec<String>,
}

impl Backends {
    fn roots(&self, cx: &dyn Dispatch) -> Result<Roots> {
        // A leading `-` leaves a backend out.
        let is_fine = |name: &&str| *name == "roots" || (name.starts_with('-') && *name != "-roots");
        match self.backend.iter().flat_map(|names| names.split(',')).map(str::trim).find(|name| !is_fine(name)) {
            Some(name) => Err(Error::unsupported(format!("the fileserver backend '{name}'"))),
            None => Ok(Roots::of_states(cx.opts())),
        }
    }
}

#[derive(Args)]
struct Tree {
    #[arg(default = "base")]
    saltenv: String,
    #[arg(flatten)]
    backends: Backends,
}

impl Tree {
    fn list(&self, cx: &dyn Dispatch) -> Result<Listing> {
        self.backends.roots(cx)?.list(&self.saltenv, "")
    }
}

/// The environments, or with `sources` the backends.
#[function]
fn envs(cx: &dyn Dispatch, #[arg(flatten)] backends: Backends, #[arg(default)] sources: bool) -> Result<Vec<String>> {
    let mut names = backends.roots(cx)?.environments()?;
    names.sort();
    Ok(if sources { vec!["roots".to_owned()] } else { names })
}

/// The files of an environment.
#[function]
fn file_list(cx: &dyn Dispatch, #[arg(flatten)] tree: Tree) -> Result<Value> {
    Ok(tree.list(cx)?.files.into_iter().collect())
}

/// The folders of an environment.
#[function]
fn dir_list(cx: &dyn Dispatch, #[arg(flatten)] tree: Tree) -> Result<Value> {
    Ok(tree.list(cx)?.dirs.into_iter().collect())
}

/// The empty folders of an environment.
#[function]
fn empty_dir_list(cx: &dyn Dispatch, #[arg(flatten)] tree: Tree) -> Result<Value> {
    Ok(tree.list(cx)?.empty_dirs.into_iter().collect())
}

/// The links of an environment, with their targets.
#[function]
fn symlink_list(cx: &dyn Dispatch, #[arg(flatten)] tree: Tree) -> Result<Value> {
    Ok(tree.list(cx)?.symlinks.into())
}

/// Has nothing to do, since the roots are read afresh for each request.
#[function(lenient)]
fn update(cx: &dyn Dispatch, #[arg(flatten)] backends: Backends) -> Result<bool> {
    backends.roots(cx)?.list("base", "_").map(|_| true)
}

/// Has no cache to clear.
#[function]
fn clear_cache(cx: &dyn Dispatch, #[arg(flatten)] backends: Backends) -> Result<&'static str> {
    backends.roots(cx).map(|_| "No cache was cleared")
}

/// Has no lists to clear.
#[function]
fn clear_file_list_cache(cx: &dyn Dispatch, #[arg(flatten)] tree: Tree) -> Result<Map> {
    tree.backends.roots(cx).map(|_| Map::new())
}

/// Has no locks to remove.
#[function]
fn clear_lock(cx: &dyn Dispatch, #[arg(flatten)] backends: Backends, _remote: Option<Value>) -> Result<&'static str> {
    backends.roots(cx).map(|_| "No locks were removed")
}

/// Has nothing to lock.
#[function]
fn lock(cx: &dyn Dispatch, #[arg(flatten)] backends: Backends, _remote: Option<Value>) -> Result<&'static str> {
    backends.roots(cx).map(|_| "No locks were set")
}
