//! A remote's copy in the cache.
//!
//! `heads` lists each branch's commit as of the last whole fetch, and `trees/COMMIT` holds its files. Both
//! appear by a rename and never change in place, so a reader takes no lock and sees no half of an update.

use std::fs::{self, DirBuilder, File, TryLockError};
use std::io::ErrorKind;
use std::os::unix::fs::DirBuilderExt;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant, SystemTime};

use rocksalt_core::{Config, IoContext, Result, Value};
use rocksalt_host::environment;
use rocksalt_host::files::{self, Access};
use rocksalt_host::process::Process;
use rocksalt_pycompat::hashlib;

use crate::{Remote, access, timed};

const BRANCHES: &str = "refs/remotes/origin/";
const TAGS: &str = "refs/tags/";
/// Has git check files out as they were committed, whatever `.gitattributes` says.
const VERBATIM: &str = "* -text -ident -filter -working-tree-encoding\n";
/// How long the files of a commit outlast its branch, for those who are still reading them.
const GRACE: Duration = Duration::from_secs(3600);
/// A fetch may take this many times the usual limit, since the first one brings the whole history.
const FETCH_PATIENCE: u32 = 10;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Purpose {
    Files,
    Pillar,
}

pub struct Mirror<'a> {
    opts: &'a Config,
    remote: &'a Remote,
    pub folder: PathBuf,
}

fn digest(text: &str) -> String {
    hashlib::hexdigest("sha256", text.as_bytes()).unwrap_or_default().chars().take(32).collect()
}

impl<'a> Mirror<'a> {
    /// Remotes share a copy if they fetch the same things with the same rights.
    pub fn of(opts: &'a Config, remote: &'a Remote) -> Self {
        let identity = format!("{:?}", (&remote.url, ["refspecs", "user", "privkey"].map(|name| remote.text(name))));
        let cache = if remote.purpose == Purpose::Files { "rocksalt-gitfs-1" } else { "rocksalt-git-pillar-1" };
        Self { opts, remote, folder: opts.path("cachedir").join(cache).join(digest(&identity)) }
    }

    fn heads(&self) -> Result<String> {
        let file = self.folder.join("heads");
        match fs::read_to_string(&file) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(String::new()),
            read => read.on(file),
        }
    }

    /// Whether any fetch has succeeded.
    pub fn exists(&self) -> bool {
        self.folder.join("heads").exists()
    }

    /// A name may come from a minion, and never reaches git.
    fn head(&self, kind: &str, name: &str) -> Result<Option<String>> {
        let heads = self.heads()?;
        let mut lines = heads.lines().filter_map(|line| line.split_once(' '));
        Ok(lines.find(|(_, reference)| reference.strip_prefix(kind) == Some(name)).map(|(commit, _)| commit.to_owned()))
    }

    pub fn branch(&self, name: &str) -> Result<Option<String>> {
        self.head(BRANCHES, name)
    }

    pub fn tag(&self, name: &str) -> Result<Option<String>> {
        self.head(TAGS, name)
    }

    /// The commit of a branch, or else of a tag.
    pub fn commit(&self, name: &str) -> Result<Option<String>> {
        Ok(self.branch(name)?.or(self.tag(name)?))
    }

    /// The commit whose id starts with these hexadecimal digits.
    pub fn commit_with_id(&self, digits: &str) -> Result<Option<String>> {
        if !self.exists() || !digits.bytes().all(|byte| byte.is_ascii_hexdigit()) {
            return Ok(None);
        }
        if self.folder.join("trees").join(digits).is_dir() {
            return Ok(Some(digits.to_owned()));
        }
        let wanted = format!("{digits}^{{commit}}");
        let ended = timed::finish("git rev-parse", self.git(["rev-parse", "--verify", "--quiet", &*wanted])?)?;
        Ok((ended.retcode == Some(0)).then(|| String::from_utf8_lossy(&ended.stdout).trim().to_owned()))
    }

    pub fn names(&self, of_branches: bool, of_tags: bool) -> Result<Vec<String>> {
        let heads = self.heads()?;
        let names = heads.lines().filter_map(|line| {
            let (_, reference) = line.split_once(' ')?;
            reference
                .strip_prefix(BRANCHES)
                .filter(|_| of_branches)
                .or(reference.strip_prefix(TAGS).filter(|_| of_tags))
        });
        Ok(names.map(String::from).collect())
    }

    fn git<'w>(&self, words: impl IntoIterator<Item = &'w str>) -> Result<Process> {
        let mut git = timed::process(self.opts, "git", words)?;

        for name in environment::GIT_LOCATIONS {
            git.environment.remove(std::ffi::OsStr::new(name));
        }
        git.environment.insert("GIT_DIR".into(), self.folder.join("repository").into());
        Ok(git)
    }

    fn run(&self, verb: &str, git: Process) -> Result<Vec<u8>> {
        timed::output(&format!("git {verb} for the remote '{}'", self.remote.shown()), git)
    }

    /// Returns whether anything changed.
    pub fn fetch(&self) -> Result<bool> {
        let trees = self.folder.join("trees");
        DirBuilder::new().recursive(true).mode(0o700).create(&trees).on(&trees)?;
        let (old, _lock) = (self.heads()?, self.lock()?);
        remove_stale_locks(&self.folder.join("repository"));
        if self.heads()?.is_empty() {
            self.run("init", self.git(["init", "--quiet", "--bare", "--template="])?)?;
            if self.remote.purpose == Purpose::Files {
                let info = self.folder.join("repository/info");
                files::create_dirs(&info)?;
                files::write_durably(&info.join("attributes"), VERBATIM.as_bytes(), Access::default())?;
            }
        }
        let mut git = self.git(["-c", "gc.autoDetach=false"])?;
        git.timeout = git.timeout.map(|limit| limit * FETCH_PATIENCE);
        let address = access::prepare(&mut git, self.remote, &self.folder)?;
        git.arguments.extend(["fetch", "--quiet", "--prune", "--force", "--no-tags", "--", &address].map(String::from));
        let refspecs = self.remote.options.get("refspecs").map(Value::one_or_many).unwrap_or_default();
        git.arguments.extend(refspecs.iter().map(Value::to_string));
        self.run("fetch", git)?;
        let new = self.run("for-each-ref", self.git(["for-each-ref", "--format=%(objectname) %(refname)"])?)?;
        let new = String::from_utf8_lossy(&new);
        if new != self.heads()? {
            files::write_durably(&self.folder.join("heads"), new.as_bytes(), Access::default())?;
        }
        remove_old_trees(&trees, &format!("{old}{new}"));
        Ok(new != old)
    }

    /// The kernel lets go of it when its holder dies.
    fn lock(&self) -> Result<File> {
        let (path, start, limit) = (self.folder.join("lock"), Instant::now(), timed::time_limit(self.opts));
        let file = File::create(&path).on(&path)?;
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::Error(error)) => return Err(error).on(path),
                Err(TryLockError::WouldBlock) if start.elapsed() > limit => {
                    return Err(timed::timed_out(&format!("another fetch of '{}'", self.remote.shown()), limit));
                }
                Err(TryLockError::WouldBlock) => std::thread::sleep(Duration::from_millis(10)),
            }
        }
    }

    /// The folder with a commit's files.
    pub fn tree(&self, commit: &str) -> Result<PathBuf> {
        self.provide(self.folder.join("trees").join(commit), |new| {
            let mut git = self.git(["-c", "core.sparseCheckout=false", "read-tree", "--reset", "-u", commit])?;
            git.environment.insert("GIT_WORK_TREE".into(), new.into());
            git.environment.insert("GIT_INDEX_FILE".into(), new.with_file_name("index").into());
            self.run("read-tree", git).map(drop)
        })
    }

    /// A pillar root in which the remote's `root` lies at its `mountpoint`.
    pub fn mounted(&self, tree: &Path, root: &str, mountpoint: &str) -> Result<PathBuf> {
        let target: PathBuf = tree.join(root).components().collect();
        if mountpoint.is_empty() {
            return Ok(target);
        }
        self.provide(tree.with_extension(digest(&format!("{root}\0{mountpoint}"))), |new| {
            let link = new.join(mountpoint);
            files::create_dirs(link.parent().unwrap_or(new))?;
            std::os::unix::fs::symlink(&target, &link).on(&link)
        })
    }

    /// Makes a folder whole or not at all. Of several who try at once, the first one's stays.
    fn provide(&self, folder: PathBuf, fill: impl FnOnce(&Path) -> Result<()>) -> Result<PathBuf> {
        if !folder.is_dir() {
            let scratch = tempfile::tempdir_in(self.folder.join("trees")).on(&folder)?;
            let new = scratch.path().join("new");
            files::create_dirs(&new)?;
            fill(&new)?;
            // After a crash, an empty file would pass for the true one.
            files::changed(&new);
            files::flush()?;
            fs::rename(&new, &folder).or_else(|error| if folder.is_dir() { Ok(()) } else { Err(error) }).on(&folder)?;
        }
        Ok(folder)
    }
}

/// A git that is killed leaves its lock files, and each later one refuses to work. We hold the mirror's own lock.
fn remove_stale_locks(folder: &Path) {
    for entry in folder.read_dir().into_iter().flatten().flatten() {
        let path = entry.path();
        if path.is_dir() && entry.file_name() != "objects" {
            remove_stale_locks(&path);
        } else if path.extension().is_some_and(|ending| ending == "lock") {
            fs::remove_file(&path).unwrap_or_else(|error| log::warn!("Could not remove {}: {error}", path.display()));
        }
    }
}

/// A folder's time is when it was last seen in `heads`.
fn remove_old_trees(trees: &Path, heads: &str) {
    for tree in trees.read_dir().into_iter().flatten().flatten().map(|entry| entry.path()) {
        let commit = tree.file_stem().unwrap_or_default().to_string_lossy();
        let age = tree.metadata().and_then(|found| found.modified()).ok().and_then(|time| time.elapsed().ok());
        let done = if heads.contains(&*commit) {
            File::open(&tree).and_then(|folder| folder.set_modified(SystemTime::now()))
        } else if age.is_some_and(|age| age > GRACE) {
            // It loses its name first, so that no one takes what is left of it for the commit.
            let doomed = trees.join("removed");
            drop(fs::remove_dir_all(&doomed));
            fs::rename(&tree, &doomed).and_then(|()| fs::remove_dir_all(&doomed))
        } else {
            Ok(())
        };
        done.unwrap_or_else(|error| log::warn!("Could not tidy {}: {error}", tree.display()));
    }
}
