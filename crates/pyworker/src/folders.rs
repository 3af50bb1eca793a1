//! Where extensions of each kind are, and what a file's name and text say of the module in it.

use std::fs;
use std::path::{Path, PathBuf};

use rocksalt_core::{Config, Module, Plugin, Value};

/// The setting with which extensions load straight from `file_roots`, for a tree that is only inspected.
pub const FROM_ROOTS: &str = "rocksalt_extensions_from_roots";

/// The renderers that the worker brings.
const RENDERERS: [&str; 3] = ["mako", "py", "pyobjects"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Modules,
    States,
    Grains,
    Utils,
    Serializers,
    Plugin(Plugin),
}

/// Each kind with its folder, and the setting that lists more folders.
const KINDS: [(Kind, &str, &str); 15] = [
    (Kind::Modules, "modules", "module_dirs"),
    (Kind::States, "states", "states_dirs"),
    (Kind::Grains, "grains", "grains_dirs"),
    (Kind::Utils, "utils", "utils_dirs"),
    (Kind::Serializers, "serializers", "serializers_dirs"),
    (Kind::Plugin(Plugin::Runner), "runners", "runner_dirs"),
    (Kind::Plugin(Plugin::Wheel), "wheel", "wheel_dirs"),
    (Kind::Plugin(Plugin::Pillar), "pillar", "pillar_dirs"),
    (Kind::Plugin(Plugin::Tops), "tops", "top_dirs"),
    (Kind::Plugin(Plugin::Sdb), "sdb", "sdb_dirs"),
    (Kind::Plugin(Plugin::Renderer), "renderers", "render_dirs"),
    (Kind::Plugin(Plugin::Returner), "returners", "returner_dirs"),
    (Kind::Plugin(Plugin::Beacon), "beacons", "beacons_dirs"),
    (Kind::Plugin(Plugin::Engine), "engines", "engines_dirs"),
    (Kind::Plugin(Plugin::Auth), "auth", "auth_dirs"),
];

/// Whether no file of Salt's has the module's name. Then one of a tree's can take the name without replacing a file.
pub fn is_virtual(kind: Kind, module: &str) -> bool {
    kind == Kind::Modules && !Module::salt_files(module).is_empty()
}

impl Kind {
    fn row(self) -> (&'static str, &'static str) {
        KINDS.iter().find(|row| row.0 == self).map_or(("", ""), |row| (row.1, row.2))
    }

    /// In a tree it has an underscore before it.
    pub fn folder(self) -> &'static str {
        self.row().0
    }

    pub(crate) fn of_folder(folder: &str) -> Option<Self> {
        KINDS.iter().find(|row| row.1 == folder).map(|row| row.0)
    }

    /// In Salt's order: the first file of a name hides the others.
    pub(crate) fn folders(self, opts: &Config) -> Vec<PathBuf> {
        let (folder, setting) = self.row();
        let paths = |given: Option<&Value>| -> Vec<PathBuf> {
            given.map(Value::one_or_many).unwrap_or_default().iter().map(|path| path.to_string().into()).collect()
        };
        let mut folders = Vec::new();
        for root in paths(opts.get("module_dirs")).iter().rev() {
            folders.extend([root.join(folder), root.join(format!("_{folder}"))]);
        }
        match opts.get("file_roots").and_then(Value::as_map).filter(|_| opts.flag(FROM_ROOTS)) {
            Some(environments) => {
                let roots = environments.values().flat_map(|roots| paths(Some(roots)));
                folders.extend(roots.map(|root| root.join(format!("_{folder}"))));
            }
            None => folders.push(opts.path("extension_modules").join(folder)),
        }
        folders.extend(paths(opts.get(setting)));
        folders.into_iter().filter_map(|folder| std::path::absolute(folder).ok()).collect()
    }
}

/// A file of Python that may hold an extension.
#[derive(Clone)]
pub struct File {
    pub kind: Kind,
    pub stem: String,
    /// An absolute path, or else the name to import.
    pub source: String,
    pub is_borrowed: bool,
}

impl File {
    pub fn is_users(&self) -> bool {
        self.source.starts_with('/')
    }

    /// The names that the text suggests for the module. Only loading it would tell, and that starts Python.
    pub fn claims(&self) -> Vec<String> {
        let text = if self.is_users() { fs::read(&self.source).unwrap_or_default() } else { Vec::new() };
        let (mut names, mut in_virtual) = (Vec::new(), false);
        for line in String::from_utf8_lossy(&text).lines() {
            if line.starts_with(|first: char| !first.is_whitespace()) {
                in_virtual = line.starts_with("def __virtual__");
            }
            if line.starts_with("__virtual") || (in_virtual && line.contains("return")) {
                names.extend(line.split(['"', '\'']).skip(1).step_by(2).map(String::from));
            }
        }
        names
    }
}

pub fn files(kind: Kind, opts: &Config) -> Vec<File> {
    let file = |stem: &str, source: String| File { kind, stem: stem.to_owned(), source, is_borrowed: false };
    let mut found: Vec<File> =
        kind.folders(opts).iter().flat_map(|folder| modules_in(folder)).map(|(stem, path)| file(&stem, path)).collect();
    if kind == Kind::Plugin(Plugin::Renderer) {
        found.extend(RENDERERS.map(|name| file(name, format!("_rocksalt.renderers.{name}"))));
    }
    let mut seen = std::collections::BTreeSet::new();
    found.retain(|file| seen.insert(file.stem.clone()));
    found
}

/// The stems of the files of a kind.
pub fn names(kind: Kind, opts: &Config) -> Vec<String> {
    files(kind, opts).into_iter().map(|file| file.stem).collect()
}

fn modules_in(folder: &Path) -> Vec<(String, String)> {
    let module = |entry: fs::DirEntry| {
        let name = entry.file_name().into_string().ok().filter(|name| !name.starts_with(['_', '.']))?;
        let (stem, path) = match name.strip_suffix(".py") {
            Some(stem) => (stem, entry.path()),
            None => (&*name, entry.path().join("__init__.py")),
        };
        path.is_file().then(|| (stem.to_owned(), path.to_string_lossy().into_owned()))
    };
    let mut found: Vec<_> = fs::read_dir(folder).into_iter().flatten().flatten().filter_map(module).collect();
    found.sort();
    found
}
