use rocksalt_value::Value;

use crate::args::{Binder, Signature};
use crate::{Arguments, Dispatch, Result, StateFunction};

/// Functions and states under one of Salt's module names. Each `modules-*` crate exports a table
/// `MODULES: &[&Module]`. Several entries may share a name, and then add up.
pub struct Module {
    pub name: &'static str,
    pub functions: &'static [Function],
    /// As in Salt, one named `mod_watch` reacts to `watch`, and likewise `mod_init` and `mod_aggregate`.
    pub states: &'static [StateFunction],
    /// Why this machine can't use the module, if it can't. Asked at each lookup, so it must be cheap.
    pub unavailable: fn(&dyn Dispatch) -> Option<String>,
}

impl Module {
    /// For `Module { functions: &[...], ..Module::named("file") }`.
    pub const fn named(name: &'static str) -> Self {
        Self { name, functions: &[], states: &[], unavailable: |_| None }
    }

    /// Salt's files for an execution module, if none has the module's own name.
    pub fn salt_files(name: &str) -> &'static [&'static str] {
        SALT_FILES.iter().find(|(module, _)| *module == name).map_or(&[], |(_, files)| files)
    }

    /// The name of the module in one of Salt's files.
    pub fn in_salt_file(file: &str) -> &str {
        let found = SALT_FILES.iter().find(|(_, files)| files.contains(&file));
        found.map_or(file.strip_suffix("_state").unwrap_or(file), |(module, _)| module)
    }
}

const SALT_FILES: &[(&str, &[&str])] = &[
    ("acl", &["linux_acl"]),
    ("cmd", &["cmdmod"]),
    ("debconf", &["debconfmod"]),
    ("group", &["groupadd"]),
    ("ini", &["ini_manage"]),
    ("locale", &["localemod"]),
    ("log", &["logmod"]),
    ("lvm", &["linux_lvm"]),
    ("pkg", &["aptpkg", "yumpkg", "zypperpkg", "apkpkg", "pacmanpkg"]),
    ("random", &["mod_random"]),
    ("service", &["systemd_service", "linux_service", "debian_service", "rh_service"]),
    ("shadow", &["linux_shadow"]),
    ("sys", &["sysmod"]),
    ("sysctl", &["linux_sysctl"]),
    ("user", &["useradd"]),
    ("virtualenv", &["virtualenv_mod"]),
    ("x509", &["x509_v2"]),
];

/// The kinds of plug-in besides execution functions and states. Each is found as `module.function`, and
/// takes the arguments that Salt gives it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Plugin {
    Runner,
    /// Like a runner, for the master's keys, config and roots.
    Wheel,
    /// `NAME.ext_pillar(minion_id, pillar, ...)`.
    Pillar,
    /// `NAME.top(opts=, grains=)`.
    Tops,
    /// `NAME.get(key, profile=)`, and `set` and `delete`.
    Sdb,
    /// `NAME.render(input, saltenv, sls, argline=, ...)`.
    Renderer,
    /// `NAME.returner(load)`.
    Returner,
    /// `NAME.beacon(config)` and `NAME.validate(config)`.
    Beacon,
    /// `NAME.start(...)`, which runs for as long as its daemon does.
    Engine,
    /// `NAME.auth(username, password)`, and `groups` and `acl`.
    Auth,
}

/// An execution function. `#[function]` declares one; see [`crate::args`].
#[derive(Clone, Copy)]
pub struct Function {
    /// Without the module's name.
    pub name: &'static str,
    pub signature: Signature,
    /// Its result depends only on its arguments, config, grains, pillar and `salt://`, and it changes nothing.
    pub pure: bool,
    /// Empty for the default one.
    pub outputter: &'static str,
    pub body: &'static Body,
}

type Body = dyn Fn(&dyn Dispatch, &mut Binder<'_>) -> Result<Value> + Sync;

impl Function {
    /// The same function under another name.
    pub const fn alias(self, name: &'static str) -> Self {
        Self { name, ..self }
    }

    pub fn call(&self, cx: &dyn Dispatch, arguments: &Arguments) -> Result<Value> {
        (self.body)(cx, &mut Binder::new(self.name, &self.signature, &arguments.positional, &arguments.named))
    }
}
