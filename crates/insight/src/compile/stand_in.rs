//! Takes the place of the machine while one minion is compiled, and keeps a record of what happens.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use rocksalt_core::args::{Binder, Signature};
use rocksalt_core::url::SaltUrl;
use rocksalt_core::{Arguments, Diagnostic, Dispatch, Files, Function, Listing, Plugin, Result, Source, Value};
use rocksalt_pycompat::path;
use rocksalt_runtime::{OWN_RENDERERS, StandIn};

use super::UNCHECKED;
use super::answers::Answers;
use super::made_up::{self, Guess};
use super::reuse::Reads;
use crate::tree::Tree;

/// These only look at the machine that they run on, so they may run where that is the right one.
const ONLY_LOOK: &[&str] = &[
    "file.file_exists",
    "file.directory_exists",
    "file.path_exists_glob",
    "file.is_link",
    "file.read",
    "file.readdir",
    "file.readlink",
    "file.stats",
    "file.access",
    "file.get_user",
    "file.get_group",
    "file.get_mode",
    "file.get_hash",
    "user.info",
    "user.list_users",
    "user.list_groups",
    "user.primary_group",
    "group.info",
    "cmd.which",
    "cmd.has_exec",
    "network.interfaces",
    "network.ip_addrs",
    "network.ip_addrs6",
    "network.interface_ip",
    "network.in_subnet",
    "network.subnets",
];
/// Filters and plug-ins, which reach the stand-in as calls.
const NOT_FUNCTIONS: [&str; 5] = ["filter.", "renderer.", "ext_pillar.", "master_tops.", "sdb_driver."];
/// External pillars that only read files.
const PILLARS_OF_FILES: [&str; 2] = ["stack", "file_tree"];
const DECRYPTING_RENDERERS: [&str; 4] = ["gpg", "nacl", "pass", "aws_kms"];

/// What is the same for all minions.
pub struct Rules {
    pub answers: Arc<Answers>,
    pub tree: Tree,
    /// Each folder of the two trees as configured, and where it is for this revision.
    pub roots: Vec<(PathBuf, PathBuf)>,
    pub is_the_master: bool,
    pub is_the_minion: bool,
}

/// A diagnostic, and what had happened before it.
#[derive(Clone)]
pub struct Fault {
    pub diagnostic: Diagnostic,
    /// An answer had been made up for the file or state that was being rendered.
    pub follows_guess: bool,
    pub in_pillar: bool,
    /// The SLS that had last been opened, if this came of compiling the SLS files.
    pub sls: Option<Arc<Source>>,
}

#[derive(Clone, Default)]
pub struct Record {
    pub faults: Vec<Fault>,
    pub reads: Reads,
    pub in_pillar: bool,
    /// Whether any answer was made up.
    pub has_guessed: bool,
    /// Whether one was for what is being rendered now.
    pub is_guessing: bool,
    pub lacks_external_pillar: bool,
    pub lacks_master_top: bool,
    pub sls: Option<(String, Arc<Source>)>,
    /// The SLS files for which one was.
    pub guessed_in: BTreeMap<String, Arc<Source>>,
}

pub struct Proxy {
    rules: Arc<Rules>,
    pub guess: Guess,
    record: Mutex<Record>,
}

impl Proxy {
    pub fn new(rules: Arc<Rules>, guess: Guess) -> Arc<Self> {
        Arc::new(Self { rules, guess, record: Mutex::default() })
    }

    pub fn record(&self) -> MutexGuard<'_, Record> {
        self.record.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub fn report(&self, diagnostic: Diagnostic) {
        let mut record = self.record();
        let sls = record.sls.as_ref().map(|(_, source)| source.clone());
        let fault = Fault { diagnostic, follows_guess: record.is_guessing, in_pillar: record.in_pillar, sls };
        record.faults.push(fault);
    }

    /// Answers, from the trees alone, the calls that are impure only with other arguments.
    fn within_the_trees(&self, cx: &dyn Dispatch, function: &str, arguments: &Arguments) -> Option<Result<Value>> {
        let argument =
            |at: usize, name| arguments.positional.get(at).or(arguments.named.get(name)).filter(|it| !it.is_none());
        let first = argument(0, "path").and_then(Value::as_str);
        let url = first.and_then(SaltUrl::parse);
        let saltenv = url.and_then(|url| url.saltenv).or(argument(1, "saltenv").and_then(Value::as_str));
        let saltenv = saltenv.unwrap_or(cx.opts().saltenv());
        let run = |arguments: &Arguments| Some(cx.function(function).and_then(|function| function.call(cx, arguments)));
        match (function, url) {
            ("shadow.gen_password", _) if argument(1, "crypt_salt").is_some() => run(arguments),
            ("pillar.file_exists", _) => run(arguments),
            ("slsutil.renderer", _) if first.is_none_or(str::is_empty) => run(arguments),
            ("slsutil.renderer" | "cp.hash_file" | "cp.stat_file", Some(_)) => run(arguments),
            ("cp.get_file_str", Some(url)) => Some(
                cx.files().source(saltenv, url.path).map(|found| found.map_or(false.into(), |it| it.text().into())),
            ),
            ("state.sls_exists", _) => {
                let names = argument(0, "mods")?.as_str()?.split(',');
                let saltenv = arguments.named.str("saltenv").unwrap_or(cx.opts().saltenv());
                Some(Ok(names
                    .into_iter()
                    .all(|name| matches!(self.rules.tree.sls(saltenv, name.trim()), Ok(Some(_))))
                    .into()))
            }
            // Any choice is one that the minion could make, and a fixed one keeps `diff` quiet.
            ("random.rand_int" | "random.sample" | "random.shuffle", _) => {
                let (mut seeded, position) = (arguments.clone(), if function == "random.shuffle" { 1 } else { 2 });
                seeded.named.extend(
                    (seeded.positional.len() <= position && argument(position, "seed").is_none())
                        .then_some(("seed", 1)),
                );
                run(&seeded)
            }
            ("random.get_str", _) => {
                run(arguments).map(|text| text.map(|text| "x".repeat(text.to_string().len()).into()))
            }
            _ => {
                let in_pillar = self.record().in_pillar;
                let finds = function == "file.find" && arguments.positional.len() == 1;
                let only_finds = finds && arguments.named.keys().all(|key| *key != "delete" && *key != "exec");
                if !(only_finds || ONLY_LOOK.contains(&function)) {
                    return None;
                }
                // The master has the trees, and a template can import by a full path.
                let reads_trees = function.starts_with("file.") && (in_pillar || function == "file.read");
                let moved = arguments.positional.first().and_then(Value::as_str).and_then(|path| self.in_roots(path));
                match moved.filter(|_| reads_trees) {
                    Some(moved) => {
                        let positional =
                            [moved.into()].into_iter().chain(arguments.positional[1..].iter().cloned()).collect();
                        run(&Arguments { positional, named: arguments.named.clone() })
                    }
                    None if self.rules.is_the_minion || (in_pillar && self.rules.is_the_master) => run(arguments),
                    None => None,
                }
            }
        }
    }

    fn in_roots(&self, path: &str) -> Option<PathBuf> {
        let path = PathBuf::from(path::normpath(path));
        let below = |root: &Path| path.strip_prefix(path::normpath(&root.to_string_lossy())).ok();
        self.rules.roots.iter().find_map(|(configured, actual)| {
            below(actual)
                .or_else(|| below(configured))
                .map(|rest| actual.components().chain(rest.components()).collect())
        })
    }

    fn make_up(&self, cx: &dyn Dispatch, function: &str, arguments: &Arguments) -> Value {
        let (kind, name) = function.split_once('.').unwrap_or_default();
        let in_pillar = {
            let record = &mut *self.record();
            (record.has_guessed, record.is_guessing) = (true, true);
            record.lacks_external_pillar |= kind == "ext_pillar";
            record.lacks_master_top |= kind == "master_tops";
            record.guessed_in.extend(record.sls.clone());
            record.in_pillar
        };
        let who = if in_pillar && !self.rules.is_the_minion { "the master" } else { "the minion" };
        let (message, span) = match kind {
            "ext_pillar" => {
                (format!("The external pillar `{name}` was not run, so its data is missing"), cx.opts().span(kind))
            }
            "master_tops" => {
                (format!("The master top `{name}` was not run, so its states are missing"), cx.opts().span(kind))
            }
            "renderer" => {
                let file = arguments.named.str("tmplpath").map(|file| format!(" for {file}")).unwrap_or_default();
                (format!("The renderer `{name}` was not run{file}, so its values stay encrypted"), None)
            }
            "filter" => (format!("The filter `{name}` was not run: only {who} could answer it"), None),
            _ => (format!("`{function}` was not run: only {who} could answer it"), None),
        };
        let hint = format!("give the answer of `{function}` with --answers FILE");
        // Without a place, it gets that of the call.
        cx.report(Diagnostic::warning(UNCHECKED, message).at(span).hint(hint));
        made_up::answer(function, arguments, self.guess)
    }
}

impl StandIn for Proxy {
    fn answer(&self, cx: &dyn Dispatch, function: &str, arguments: &Arguments) -> Option<Result<Value>> {
        if let Some(given) = self.rules.answers.find(cx, function, arguments, || self.record().reads.identity = true) {
            return Some(Ok(given));
        }
        if !NOT_FUNCTIONS.iter().any(|start| function.starts_with(start)) {
            match cx.function(function) {
                Err(error) => return Some(Err(error)),
                Ok(known) if known.pure => {
                    self.record().reads.note_call(function, arguments);
                    return None;
                }
                Ok(_) => {}
            }
        }
        let answer = self.within_the_trees(cx, function, arguments);
        Some(answer.unwrap_or_else(|| Ok(self.make_up(cx, function, arguments))))
    }

    fn note_grain(&self, name: Option<&str>) {
        self.record().reads.note_grain(name);
    }

    fn plugin(&self, kind: Plugin, name: &str) -> Option<&'static Function> {
        let module = name.split('.').next().unwrap_or_default();
        let family = match kind {
            Plugin::Pillar if !PILLARS_OF_FILES.contains(&module) => "ext_pillar",
            Plugin::Renderer if DECRYPTING_RENDERERS.contains(&module) => "renderer",
            Plugin::Tops => "master_tops",
            Plugin::Sdb => "sdb_driver",
            Plugin::Renderer if !OWN_RENDERERS.contains(&module) => {
                // Nothing tells what Python reads.
                self.record().reads.identity = true;
                return None;
            }
            _ => return None,
        };
        Some(forwarder(format!("{family}.{module}")))
    }
}

/// A plug-in that calls the function `name`, which only the stand-in knows.
fn forwarder(name: String) -> &'static Function {
    static MADE: Mutex<BTreeMap<String, &'static Function>> = Mutex::new(BTreeMap::new());
    MADE.lock().unwrap_or_else(PoisonError::into_inner).entry(name).or_insert_with_key(|name| {
        let (name, signature) = (
            &*name.clone().leak(),
            Signature { doc: "", parameters: rocksalt_core::args::Parameters::Listed(&[]), lenient: true },
        );
        let body = Box::leak(Box::new(move |cx: &dyn Dispatch, binder: &mut Binder<'_>| cx.call(name, binder.whole())));
        Box::leak(Box::new(Function { name, signature, pure: false, outputter: "", body }))
    })
}

/// The state tree, which tells the record of each SLS that is opened.
impl Files for Proxy {
    fn environments(&self) -> Result<Vec<String>> {
        self.rules.tree.environments()
    }

    fn find(&self, saltenv: &str, path: &str) -> Result<Option<PathBuf>> {
        self.rules.tree.find(saltenv, path)
    }

    fn source(&self, saltenv: &str, path: &str) -> Result<Option<Arc<Source>>> {
        self.rules.tree.source(saltenv, path)
    }

    fn list(&self, saltenv: &str, prefix: &str) -> Result<Listing> {
        self.rules.tree.list(saltenv, prefix)
    }

    fn sls(&self, saltenv: &str, name: &str) -> Result<Option<(String, Arc<Source>)>> {
        let found = self.rules.tree.sls(saltenv, name)?;
        let mut record = self.record();
        record.is_guessing = false;
        record.sls = found.as_ref().map(|(_, source)| (name.to_owned(), source.clone()));
        Ok(found)
    }
}
