//! Python's virtual environments.

mod managed;

use std::path::Path;

use managed::Managed;
use rocksalt_core::{Args, Dispatch, Error, IoContext, Map, Module, Result, StateFunction, function, map};
use rocksalt_host::guarded::{self, Place};
use rocksalt_host::which;
use rocksalt_pycompat::path::basename;

use crate::command::{self, Items, Ran, given};
use crate::pip;

pub const MODULE: Module = Module {
    functions: &[CREATE, GET_DISTRIBUTION_PATH, GET_RESOURCE_CONTENT, GET_RESOURCE_PATH, GET_SITE_PACKAGES],
    states: &[StateFunction::of::<Managed>("manage"), StateFunction::of::<Managed>("managed")],
    ..Module::named("virtualenv")
};

#[derive(Args)]
struct Recipe {
    /// `virtualenv`, `venv`, or a Python whose `venv` module is to be used. By default the pillar's or the config's
    /// `venv_bin`, then `virtualenv` if it is installed, then `venv`.
    venv_bin: Option<String>,
    #[arg(default)]
    system_site_packages: bool,
    /// No effect.
    #[arg(default)]
    _distribute: bool,
    /// Empty an environment that is there.
    #[arg(default)]
    clear: bool,
    python: Option<String>,
    /// virtualenv: folders with wheels of pip and setuptools.
    #[arg(default)]
    extra_search_dir: Items,
    /// virtualenv: with false, it downloads the newest pip.
    never_download: Option<bool>,
    prompt: Option<String>,
    /// Add pip if the environment comes without it.
    #[arg(default)]
    pip: bool,
    /// venv: link to the Python, and don't copy it.
    symlinks: Option<bool>,
}

impl Recipe {
    fn tool(&self, cx: &dyn Dispatch) -> Result<String> {
        let pillar = cx.pillar()?;
        let named = given(&self.venv_bin).or(pillar.str("venv_bin")).or(cx.opts().str("venv_bin"));
        let installed = || ["virtualenv", "virtualenv3"].into_iter().find(|name| which(name).is_some());
        Ok(named.or_else(installed).unwrap_or("venv").into())
    }

    fn words(&self, cx: &dyn Dispatch, upgrade: Option<bool>) -> Result<Vec<String>> {
        let (tool, python) = (self.tool(cx)?, given(&self.python));
        let stem = basename(&tool).trim_end_matches(|c: char| c.is_ascii_digit() || c == '.').to_lowercase();
        let is_python = stem == "python" || stem == "pypy";
        if is_python && python.is_some() {
            return Err(Error::command("Pass the target interpreter either as `venv_bin` or as `python`, not both."));
        }
        let python = if is_python { Some(tool.as_str()) } else { python };
        if let Some(missing) = python.filter(|python| which(python).is_none()) {
            return Err(Error::command(format!("Cannot find requested python ({missing}).")));
        }
        let (is_module, is_venv) = (is_python || tool == "venv", is_python || stem.contains("venv"));
        let refused = [
            ("upgrade", !is_venv && upgrade.is_some()),
            ("symlinks", !is_venv && self.symlinks.is_some()),
            ("python", is_venv && !is_module && python.is_some()),
            ("extra_search_dir", is_venv && !self.extra_search_dir.0.is_empty()),
            ("never_download", is_venv && self.never_download.is_some()),
        ];
        if let Some((name, _)) = refused.into_iter().find(|(_, is_refused)| *is_refused) {
            let option = name.replace('_', "-");
            return Err(Error::command(format!("The `{name}`(`--{option}`) option is not supported by '{tool}'")));
        }
        let mut words = match python {
            _ if !is_module => {
                [tool.clone()].into_iter().chain(python.map(|python| format!("--python={python}"))).collect()
            }
            Some(python) => vec![python.into(), "-m".into(), "venv".into()],
            None => vec![pip::system_python(cx)?, "-m".into(), "venv".into()],
        };
        let flags = [
            ("--never-download", self.never_download == Some(true)),
            ("--download", self.never_download == Some(false)),
            ("--upgrade", upgrade == Some(true)),
            ("--symlinks", self.symlinks == Some(true)),
            ("--clear", self.clear),
            ("--system-site-packages", self.system_site_packages),
        ];
        words.extend(flags.into_iter().filter(|(_, wanted)| *wanted).map(|(flag, _)| flag.to_owned()));
        words.extend(self.extra_search_dir.0.iter().map(|folder| format!("--extra-search-dir={folder}")));
        words.extend(given(&self.prompt).map(|prompt| format!("--prompt={prompt}")));
        Ok(words)
    }

    /// `more` are further options of `cmd.run_all`.
    fn make(
        &self,
        cx: &dyn Dispatch,
        path: &str,
        upgrade: Option<bool>,
        user: Option<&str>,
        more: &Map,
    ) -> Result<Ran> {
        guarded::check(path).on(path)?;
        let (mut words, mut options) = (self.words(cx, upgrade)?, map! { "runas" => user });
        words.extend(["--".into(), path.into()]);
        options.update(more);
        let (was_there, ran) = (Path::new(path).symlink_metadata().is_ok(), command::run(cx, words, &options)?);
        if !ran.succeeded() && !was_there && path.starts_with('/') {
            // Half an environment would pass for a whole one in the next run.
            Place::at(path).and_then(|place| place.remove_all()).ok();
        }
        if ran.succeeded() && self.pip && !Path::new(path).join("bin/pip").exists() {
            return command::run(
                cx,
                vec![python_in(path), "-m".into(), "ensurepip".into(), "--default-pip".into()],
                &options,
            );
        }
        Ok(ran)
    }
}

fn python_in(venv: &str) -> String {
    rocksalt_pycompat::path::join(venv, "bin/python")
}

/// Makes an environment, and returns the tool's `retcode`, `stdout` and `stderr`. Further keywords go to `cmd.run_all`.
#[function]
fn create(
    cx: &dyn Dispatch,
    path: &str,
    #[arg(flatten)] recipe: Recipe,
    upgrade: Option<bool>,
    user: Option<String>,
    #[arg(default)] _use_vt: bool,
    #[arg(kwargs)] more: Map,
) -> Result<Map> {
    Ok(recipe.make(cx, path, upgrade, given(&user), &more)?.0)
}

/// What the environment's Python prints for a program, which gets the names as its arguments.
fn ask(cx: &dyn Dispatch, venv: &str, program: &str, names: &[&str]) -> Result<String> {
    let python = python_in(venv);
    if !Path::new(&python).exists() {
        return Err(Error::command(format!("Path '{venv}' does not appear to be a virtualenv: '{python}' not found.")));
    }
    let words = [&[python.as_str(), "-I", "-c", program], names].concat();
    let ran = command::run(cx, words.into_iter().map(String::from).collect(), &Map::new())?;
    if ran.succeeded() {
        Ok(ran.stdout().into())
    } else {
        Err(Error::command(format!("{}\n{}", ran.stdout(), ran.stderr())))
    }
}

/// The folder of an environment's packages.
#[function]
fn get_site_packages(cx: &dyn Dispatch, venv: &str) -> Result<String> {
    ask(cx, venv, "import sysconfig; print(sysconfig.get_path('purelib'))", &[])
}

/// The folder in which a distribution is installed.
#[function]
fn get_distribution_path(cx: &dyn Dispatch, venv: &str, distribution: &str) -> Result<String> {
    let program = "import sys, importlib.metadata as m; print(m.distribution(sys.argv[1]).locate_file(''))";
    ask(cx, venv, program, &[distribution])
}

const RESOURCE: &str = "import importlib, os, sys\n\
                        path = os.path.join(os.path.dirname(importlib.import_module(sys.argv[1]).__file__), sys.argv[2])\n";

/// The path of a file in a package.
#[function]
fn get_resource_path(cx: &dyn Dispatch, venv: &str, package: &str, resource: &str) -> Result<String> {
    ask(cx, venv, &format!("{RESOURCE}print(path)"), &[package, resource])
}

/// The content of a file in a package, as Python prints bytes.
#[function]
fn get_resource_content(cx: &dyn Dispatch, venv: &str, package: &str, resource: &str) -> Result<String> {
    ask(cx, venv, &format!("{RESOURCE}print(open(path, 'rb').read())"), &[package, resource])
}
