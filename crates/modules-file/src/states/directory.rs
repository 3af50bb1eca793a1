//! `file.directory`.

use std::fmt::Write;
use std::io;
use std::path::{Path, PathBuf};

use rocksalt_core::{Args, Diagnostic, Error, IoContext, Map, Outcome, Result, State, StateCall, Value, map};
use rocksalt_host::guarded::{self, Place};

use super::clean::{self, Kept};
use crate::home_path::HomePath;
use crate::mode::Mode;
use crate::owner::{Owner, Ownership, WindowsOnly};
use crate::permissions::{self, Permissions};
use crate::tree::{self, Tree};
use crate::{folders, transfer};

/// Makes a folder exist, with an owner and a mode for it and perhaps for all that it holds.
#[derive(Args, Default)]
#[args(lenient)]
pub struct Directory {
    name: HomePath,
    #[arg(flatten)]
    ownership: Ownership,
    /// Which of `user`, `group` and `mode` apply below too; also `ignore_files`, `ignore_dirs` and `silent`.
    #[arg(default)]
    recurse: Value,
    /// How many levels `recurse` goes down.
    max_depth: Option<usize>,
    dir_mode: Option<Mode>,
    /// Another name for `dir_mode`.
    mode: Option<Mode>,
    /// The mode that `recurse` gives files. By default it is `dir_mode`.
    file_mode: Option<Mode>,
    /// Make the missing parent folders.
    #[arg(default)]
    makedirs: bool,
    /// Remove what no required `file` state manages.
    #[arg(default)]
    clean: bool,
    /// What `clean` spares: globs, or regular expressions after `E@`.
    #[arg(default)]
    exclude_pat: Vec<String>,
    /// Change what links lead to, and not the links.
    #[arg(default)]
    follow_symlinks: bool,
    /// Remove a file or link that is in the way.
    #[arg(default)]
    force: bool,
    /// Where to move a file or link that is in the way.
    backupname: Option<HomePath>,
    /// Accept a link to a folder.
    #[arg(default = true)]
    allow_symlink: bool,
    /// Leave the owner and mode of the folder itself.
    #[arg(default)]
    children_only: bool,
    #[arg(flatten)]
    _windows: WindowsOnly,
}

/// The words of `recurse`.
#[derive(Default)]
struct Recursion<'a>(Vec<&'a str>);

impl<'a> Recursion<'a> {
    const WORDS: [&'static str; 6] = ["user", "group", "mode", "ignore_files", "ignore_dirs", "silent"];

    fn parse(given: &'a Value) -> Result<Self> {
        if !given.is_truthy() {
            return Ok(Self::default());
        }
        let words = given.as_list().ok_or_else(|| Error::failed("\"recurse\" must be formed as a list of strings"))?;
        let words = words.iter().map(|word| word.as_str().filter(|word| Self::WORDS.contains(word)));
        let unknown = || Error::failed(format!("Types for \"recurse\" limited to \"{}\".", Self::WORDS.join("\", \"")));
        let recursion = Self(words.collect::<Option<_>>().ok_or_else(unknown)?);
        if recursion.has("ignore_files") && recursion.has("ignore_dirs") {
            let conflict =
                "Must not specify \"recurse\" options \"ignore_files\" and \"ignore_dirs\" at the same time.";
            return Err(Error::failed(conflict));
        }
        Ok(recursion)
    }

    fn is_on(&self) -> bool {
        !self.0.is_empty()
    }

    fn has(&self, word: &str) -> bool {
        self.0.contains(&word)
    }

    /// The part of `owner` and `mode` that goes down the tree.
    fn narrow(&self, owner: &Owner, mode: Option<Mode>) -> Permissions {
        let (user, group) = (owner.user.clone(), owner.group.clone());
        let owner = Owner { user: user.filter(|_| self.has("user")), group: group.filter(|_| self.has("group")) };
        Permissions::new(owner, mode.filter(|_| self.has("mode")))
    }
}

/// One run of the state, with its arguments resolved.
struct Job<'a> {
    state: &'a Directory,
    call: &'a StateCall<'a>,
    name: HomePath,
    recursion: Recursion<'a>,
    own: Permissions,
    for_folders: Permissions,
    for_files: Permissions,
}

/// How the folder differs from what it should be.
#[derive(Default)]
struct Survey {
    /// By path.
    changes: Map,
    /// What has the wrong owner or mode, and whether it is a folder.
    adrift: Vec<(PathBuf, bool)>,
    surplus: Vec<PathBuf>,
}

impl Directory {
    /// A folder of `file.recurse`.
    pub fn within_tree(name: HomePath, ownership: &Ownership, dir_mode: Option<Mode>) -> Self {
        Self { name, ownership: ownership.clone(), dir_mode, makedirs: true, allow_symlink: true, ..Self::default() }
    }
}

impl State for Directory {
    fn run(&self, call: &StateCall<'_>) -> Result<Outcome> {
        self.name.require_given("directory")?;
        if self.max_depth.is_some() && self.clean {
            return Err(Error::failed("Cannot specify both max_depth and clean"));
        }
        let owner = self.ownership.resolve().require_known(call.test)?;
        self.name.require_absolute()?;
        let name = self.name.as_str().strip_suffix('/').filter(|it| !it.is_empty()).unwrap_or(self.name.as_str());
        let recursion = Recursion::parse(&self.recurse).map_err(|error| error.at(call.span("recurse")))?;
        let mode = self.dir_mode.or(self.mode);
        let (for_folders, for_files) =
            (recursion.narrow(&owner, mode), recursion.narrow(&owner, self.file_mode.or(mode)));
        let (name, own) = (HomePath::new(name), Permissions::new(owner, mode));
        Job { state: self, call, name, recursion, own, for_folders, for_files }.run()
    }
}

impl Job<'_> {
    fn run(&self) -> Result<Outcome> {
        let (name, mut outcome) = (&self.name, Outcome::success(""));
        let link_is_in_the_way = (self.state.force || !self.state.allow_symlink) && name.is_symlink();
        if link_is_in_the_way || name.is_file() {
            match &self.state.backupname {
                Some(backup) if self.call.test => return self.preview_backup(backup),
                Some(backup) => self.move_aside(backup)?,
                None => outcome.changes = self.force_aside()?,
            }
        }
        // A dry run has left the link that is in the way.
        if link_is_in_the_way { name.parent().map_or(Ok(()), guarded::check) } else { guarded::check(name) }
            .on(name)?;
        let survey = self.survey()?;
        outcome.changes.update(&survey.changes);
        if survey.changes.is_empty() && (self.call.test || outcome.changes.is_empty()) {
            self.warn_of_own_drift();
            return Ok(Outcome { comment: format!("The directory {name} is in the correct state"), ..outcome });
        }
        if self.call.test {
            return Ok(Outcome::pending(describe(&survey.changes)).changes(outcome.changes));
        }
        if name.is_dir() { self.repair(survey, outcome) } else { self.create().map(|()| outcome) }
    }

    fn check_backup(&self, backup: &HomePath) -> Result<()> {
        if backup.is_taken() && !self.state.force {
            return Err(Error::failed(format!("File exists where the backup target {backup} should go")));
        }
        Ok(())
    }

    fn preview_backup(&self, backup: &HomePath) -> Result<Outcome> {
        self.check_backup(backup)?;
        let name = &self.name;
        let forced = backup.is_taken().then(|| format!("Existing file at backup path {backup} would be removed"));
        let mut changes: Map = forced.map(|text| ("forced", text)).into_iter().collect();
        changes.insert("backup", format!("{name} would be renamed to {backup}"));
        changes.insert(name, map! { "directory" => "new" });
        Ok(Outcome::pending(format!("{name} would be backed up and replaced with a new directory")).changes(changes))
    }

    fn move_aside(&self, backup: &HomePath) -> Result<()> {
        self.check_backup(backup)?;
        transfer::displace(&self.name, backup)
    }

    fn force_aside(&self) -> Result<Map> {
        let (name, kind) = (&self.name, if self.name.is_file() { "File" } else { "Symlink" });
        if !self.state.force {
            let comment = format!("Specified location {name} exists and is a {}", kind.to_lowercase());
            return Err(Error::failed(comment).hint("set `force: True` or `backupname`"));
        }
        if !self.call.test {
            tree::remove(name)?;
        }
        Ok(map! { "forced" => format!("{kind} {} forcibly replaced", if self.call.test { "would be" } else { "was" }) })
    }

    fn drift(&self, path: &Path, wanted: &Permissions) -> Map {
        let found = permissions::metadata(path, self.state.follow_symlinks);
        found.map(|found| wanted.drift((&found).into())).unwrap_or_default()
    }

    fn wanted_below(&self, is_dir: bool) -> &Permissions {
        if is_dir { &self.for_folders } else { &self.for_files }
    }

    fn survey(&self) -> Result<Survey> {
        let (Self { state, name, recursion, .. }, mut survey) = (self, Survey::default());
        if !name.is_dir() {
            survey.changes.insert(name, map! { "directory" => "new" });
            return Ok(survey);
        }
        let entries = if recursion.is_on() { tree::top_down(name, state.max_depth) } else { Vec::new() };
        for entry in
            entries.into_iter().filter(|it| !recursion.has(if it.is_dir { "ignore_dirs" } else { "ignore_files" }))
        {
            let drift = self.drift(&entry.path, self.wanted_below(entry.is_dir));
            if !drift.is_empty() {
                survey.changes.insert(&entry.path, drift);
                survey.adrift.push((entry.path, entry.is_dir));
            }
        }
        let drift = self.drift(name, if recursion.is_on() { &self.for_folders } else { &self.own });
        if !state.children_only && !drift.is_empty() {
            survey.changes.insert(name, drift);
        }
        if state.clean {
            let kept = Kept::required_by(self.call, name)?;
            survey.surplus = kept.surplus(name, &state.exclude_pat)?;
            let shown = survey.surplus.iter().filter(|path| !kept.resembles(path));
            survey.changes.extend(shown.map(|path| (path, map! { "removed" => "Removed due to clean" })));
        }
        Ok(survey)
    }

    /// With `recurse`, Salt looks only at what that names, even in the folder itself.
    fn warn_of_own_drift(&self) {
        if self.recursion.is_on() && !self.state.children_only {
            for key in self.drift(&self.name, &self.own).keys() {
                let warning = Diagnostic::warning("recurse-hides-change", format!("{} has the wrong {key}", self.name));
                let warning = warning.cause("only what `recurse` names is compared, until something else changes");
                self.call.cx.report(warning.at(self.call.span("recurse")));
            }
        }
    }

    fn create(&self) -> Result<()> {
        let name = &self.name;
        if !self.state.makedirs && !name.folder().is_dir() {
            return Err(Error::failed(format!("No directory to create {name} in")).hint("set `makedirs: True`"));
        }
        folders::make(Path::new(&rocksalt_pycompat::path::normpath(name.as_str())), &self.own.owner, self.own.mode)
    }

    fn repair(&self, survey: Survey, mut outcome: Outcome) -> Result<Outcome> {
        let Self { state, name, recursion, .. } = self;
        if !state.children_only {
            self.own.enforce(self.call.cx, name, state.follow_symlinks, false, &mut outcome)?;
        }
        for (word, account) in [("user", &self.own.owner.user), ("group", &self.own.owner.group)] {
            if recursion.has(word) && account.is_none() {
                outcome.result = Some(false);
                outcome.comment =
                    format!("{word} not specified, but configured as a target for recursive ownership management");
            }
        }
        if recursion.has("silent") {
            outcome.changes = map! { "recursion" => "Changes silenced" };
        }
        self.repair_below(&survey.adrift, &mut outcome)?;
        if !survey.surplus.is_empty() {
            outcome.changes.insert("removed", clean::sweep(name, survey.surplus)?);
            outcome.comment = format!("Files cleaned from directory {name}");
        }
        if outcome.comment.is_empty() {
            outcome.comment = format!("Directory {name}{} updated", if state.children_only { "/*" } else { "" });
        }
        Ok(outcome)
    }

    fn repair_below(&self, adrift: &[(PathBuf, bool)], outcome: &mut Outcome) -> Result<()> {
        let tree = Tree::open(&self.name)?;
        for (path, is_dir) in adrift {
            let repaired = tree.reach(path).and_then(|place| {
                let follows = self.state.follow_symlinks && place.metadata()?.is_symlink() && path.exists();
                self.wanted_below(*is_dir).repair(&if follows { Place::through(path)? } else { place }, path, outcome)
            });
            match repaired {
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                // One link that may not be followed does not stop the rest.
                Err(refusal) if refusal.raw_os_error().is_none() => {
                    permissions::complain(outcome, &refusal.to_string())
                }
                repaired => repaired.on(path)?,
            }
        }
        Ok(())
    }
}

fn describe(changes: &Map) -> String {
    let mut text = String::from("The following files will be changed:\n");
    for (path, changes) in changes.iter() {
        for (key, value) in changes.as_map().into_iter().flat_map(Map::iter) {
            let _ = writeln!(text, "{path}: {key} - {value}");
        }
    }
    text
}
