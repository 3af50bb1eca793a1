//! Finding functions, states and plug-ins by name. Our tables are static, so nothing is built at start-up.

use rocksalt_core::{
    Diagnostic, Dispatch, Error, ErrorKind, Function, Module, Plugin, Result, StateFunction, Value, closest,
};
use rocksalt_pyworker::{BuiltIn, Kind};

use crate::{Session, sync};

static TABLES: &[&[&Module]] = &[
    rocksalt_modules_file::MODULES,
    rocksalt_state::MODULES,
    crate::modules::MODULES,
    rocksalt_grains::MODULES,
    rocksalt_modules_data::MODULES,
    rocksalt_modules_edit::MODULES,
    rocksalt_modules_system::MODULES,
    rocksalt_modules_pkg::MODULES,
    rocksalt_modules_net::MODULES,
    rocksalt_modules_source::MODULES,
    rocksalt_modules_status::MODULES,
    rocksalt_modules_os::MODULES,
    rocksalt_modules_apps::MODULES,
    rocksalt_modules_db::MODULES,
    rocksalt_modules_crypto::MODULES,
    rocksalt_modules_firewall::MODULES,
    rocksalt_plugins::MODULES,
    rocksalt_beacons::MODULES,
];

static RUNNERS: &[&[&Module]] = &[rocksalt_runners::RUNNERS, &[&crate::pillar_runner::MODULE, &sync::RUNNER]];

/// These are no plug-ins, but a tree's own may take their place.
pub const OWN_RENDERERS: [&str; 4] = ["jinja", "json", "toml", "yaml"];

pub fn modules() -> impl Iterator<Item = &'static Module> {
    TABLES.iter().copied().flatten().copied()
}

pub fn built_in(kind: Kind) -> impl Iterator<Item = &'static Module> {
    let (tables, plugins) = match kind {
        Kind::Plugin(Plugin::Runner) => (RUNNERS, rocksalt_plugins::table(Plugin::Runner)),
        Kind::Plugin(Plugin::Wheel) => (&[][..], rocksalt_runners::WHEELS),
        Kind::Plugin(Plugin::Beacon) => (&[][..], rocksalt_beacons::BEACONS),
        Kind::Plugin(plugin) => (&[][..], rocksalt_plugins::table(plugin)),
        _ => (TABLES, &[][..]),
    };
    tables.iter().copied().flatten().chain(plugins).copied()
}

/// An execution function, a plug-in's function or a state.
pub trait Entry: Sized + 'static {
    fn of(module: &'static Module) -> &'static [Self];
    fn name(&self) -> &'static str;

    fn named(module: &'static Module, name: &str) -> Option<&'static Self> {
        Self::of(module).iter().find(|entry| entry.name() == name)
    }
}

impl Entry for Function {
    fn of(module: &'static Module) -> &'static [Self] {
        module.functions
    }

    fn name(&self) -> &'static str {
        self.name
    }
}

impl Entry for StateFunction {
    fn of(module: &'static Module) -> &'static [Self] {
        module.states
    }

    fn name(&self) -> &'static str {
        self.name
    }
}

fn unavailable(code: &'static str, message: String) -> Error {
    Error::new(ErrorKind::Unavailable, Diagnostic::error(code, message))
}

/// `cx` must have the state tree as its files.
pub fn find<E: Entry>(cx: &Session, kind: Kind, name: &str) -> Result<&'static E> {
    let missing = |code| unavailable(code, format!("'{name}' is not available."));
    let (module_name, own_name) = name.split_once('.').unwrap_or((name, ""));
    if let Some(setting) = forbidden_by(cx, kind, module_name, name) {
        return Err(missing("unavailable").cause(format!("the setting `{setting}` leaves it out")));
    }
    let (mut ours, mut refusal, mut has) = (None, None, BuiltIn::Nothing);
    if kind == Kind::Plugin(Plugin::Renderer) && OWN_RENDERERS.contains(&module_name) {
        has = BuiltIn::Function;
    }
    for module in built_in(kind).filter(|module| module.name == module_name && !E::of(module).is_empty()) {
        has = BuiltIn::Module;
        let Some(entry) = E::named(module, own_name) else { continue };
        match if cx.is_described() { None } else { (module.unavailable)(cx) } {
            None => (ours, has) = (Some(entry), BuiltIn::Function),
            reason => refusal = refusal.or(reason),
        }
        if ours.is_some() {
            break;
        }
    }
    sync::before_use(cx, kind.folder())?;
    let theirs = rocksalt_pyworker::module_with(cx, kind, module_name, own_name, has)?;
    if let Some(entry) = theirs.and_then(|module| E::named(module, own_name)).or(ours) {
        return Ok(entry);
    }
    if let Some(reason) = refusal {
        return Err(unavailable("unavailable", format!("'{module_name}' __virtual__ returned False: {reason}")));
    }
    // These are looked for as a matter of course, and need no advice.
    if has == BuiltIn::Function || own_name.starts_with("mod_") {
        return Err(missing("unavailable"));
    }
    if let Some((cause, hint)) = (has == BuiltIn::Nothing).then(|| unsynced(cx, kind, module_name)).flatten() {
        return Err(missing("not-synced").cause(cause).hint(hint));
    }
    Err(missing("unavailable").hint(match meant::<E>(cx, kind, module_name, own_name) {
        Some(meant) => format!("did you mean `{meant}`?"),
        None => {
            format!("if Salt or a saltext package is installed, `rocksalt_borrow: [{module_name}]` borrows its module")
        }
    }))
}

/// Why a module that is in the tree is not here, and the command that mends that.
fn unsynced(cx: &dyn Dispatch, kind: Kind, module: &str) -> Option<(String, String)> {
    if rocksalt_pyworker::names(kind, cx.opts()).iter().any(|name| name == module) {
        return None;
    }
    let (folder, environments) = (kind.folder(), cx.files().environments().ok()?);
    let path = format!("_{folder}/{module}.py");
    let saltenv = environments.iter().find(|name| matches!(cx.files().find(name, &path), Ok(Some(_))))?;
    let (whom, command) = match cx.opts().str("__role") {
        Some("master") => ("the master", "salt-run".to_owned()),
        _ if cx.master().is_some() => ("this minion", format!("salt '{}'", cx.opts().id())),
        _ => ("this machine", "salt-call --local".to_owned()),
    };
    let option = if saltenv == "base" { String::new() } else { format!(" saltenv={saltenv}") };
    let cause = format!("salt://{path} has not been synced to {whom}");
    Some((cause, format!("run `{command} saltutil.sync_{folder}{option}`")))
}

fn named<E: Entry>(module: &'static Module) -> impl Iterator<Item = (String, &'static E)> {
    E::of(module).iter().map(|entry| (format!("{}.{}", module.name, entry.name()), entry))
}

fn forbidden_by(cx: &dyn Dispatch, kind: Kind, module: &str, name: &str) -> Option<&'static str> {
    let (whitelist, blacklist) = match kind {
        Kind::Modules => ("whitelist_modules", "disable_modules"),
        Kind::States => ("whitelist_state_modules", "disable_states"),
        Kind::Plugin(Plugin::Returner) => ("whitelist_returners", "disable_returners"),
        _ => return None,
    };
    let listed = |setting| cx.opts().get(setting).map(Value::one_or_many).unwrap_or_default();
    if !listed(whitelist).is_empty() && !listed(whitelist).iter().any(|allowed| allowed == module) {
        return Some(whitelist);
    }
    listed(blacklist).iter().any(|disabled| disabled == module || disabled == name).then_some(blacklist)
}

fn meant<E: Entry>(cx: &dyn Dispatch, kind: Kind, module_name: &str, own_name: &str) -> Option<String> {
    let known = || built_in(kind).chain(rocksalt_pyworker::loaded_modules(cx, kind));
    let siblings = known().filter(|module| module.name == module_name).flat_map(E::of).map(E::name);
    if let Some(meant) = closest(own_name, siblings) {
        return Some(format!("{module_name}.{meant}"));
    }
    let having_it = known().filter(|module| E::named(module, own_name).is_some());
    closest(module_name, having_it.map(|module| module.name)).map(|meant| format!("{meant}.{own_name}"))
}

/// Everything of a kind that this machine can use, sorted by its full name.
pub fn available<E: Entry>(cx: &dyn Dispatch, kind: Kind) -> Vec<(String, &'static E)> {
    let replaced = rocksalt_pyworker::replaced_modules(cx, kind);
    let is_usable =
        |module: &&Module| !replaced.iter().any(|name| name == module.name) && (module.unavailable)(cx).is_none();
    let mut all = Vec::new();
    for module in rocksalt_pyworker::all_modules(cx, kind).into_iter().chain(built_in(kind).filter(is_usable)) {
        all.extend(named(module).filter(|(name, _)| forbidden_by(cx, kind, module.name, name).is_none()));
    }
    all.sort_by(|(left, _), (right, _)| left.cmp(right));
    all.dedup_by(|(left, _), (right, _)| left == right);
    all
}
