//! The variables that Salt gives a template.

use std::cell::Cell;
use std::rc::Rc;

use rocksalt_core::render::{Pipeline, Render};
use rocksalt_core::{Map, Value, map};
use rocksalt_jinja::{Dict, Object, Variables};
use rocksalt_pycompat::path;

use super::functions::Functions;
use super::minion_data::MinionData;
use super::watch::Watch;
use crate::sharing::{self, Read};

const OBJECTS: [&str; 5] = ["salt", "grains", "pillar", "opts", "proxy"];
const FUNCTIONS: [&str; 4] = ["raise", "odict", "show_full_context", "ifelse"];
/// The variable that marks a template of the `stack` pillar.
const STACK: &str = "__stack__";

#[derive(Clone)]
pub struct Globals {
    /// What the latest import says of its own place. It hides all else.
    imported: Map,
    /// The caller's variables, which may hold values from the pillar.
    given: Dict,
    /// The environment, the SLS and the file.
    place: Map,
    data: Rc<MinionData>,
    watch: Rc<Watch>,
    pub read_secrets: Rc<Cell<bool>>,
    read_grains: Rc<Cell<bool>>,
}

impl Globals {
    pub fn new(request: &Render<'_>, data: Rc<MinionData>, watch: Rc<Watch>) -> Self {
        let mut place = map! { "saltenv" => request.saltenv };
        let sls = request.variables.str("sls").or(Some(request.sls).filter(|sls| !sls.is_empty()));
        match (request.pipeline, sls) {
            (Pipeline::Shebang(_), sls) => describe_file(&mut place, sls.unwrap_or_default(), request),
            (Pipeline::Template(_), Some(sls)) => describe_sls(&mut place, sls, &sls.replace('.', "/")),
            (Pipeline::Template(_), None) => {}
        }
        let given = Dict::thaw(request.variables.clone());
        if let Some(stack) = given.get_named(STACK).as_ref().and_then(Object::as_dict) {
            stack.insert("traverse", Object::function("__stack__.traverse"));
            given.insert("__salt__", Object::host(Functions(data.minion())));
            given.insert("__grains__", data.grains().clone());
            given.insert("__opts__", data.opts().clone());
        }
        Self {
            imported: Map::new(),
            given,
            place,
            data,
            watch,
            read_secrets: Rc::default(),
            read_grains: Rc::default(),
        }
    }

    pub fn is_sls(&self) -> bool {
        self.place.flag("sls")
    }

    /// The folder that a relative import starts from.
    pub fn folder(&self) -> Option<String> {
        let given = || self.given.get_named("tpldir")?.as_str().map(str::to_owned);
        let from = |variables: &Map| variables.str("tpldir").map(str::to_owned);
        from(&self.imported).or_else(given).or_else(|| from(&self.place))
    }

    /// The folder of the config, which is where a template of the `stack` pillar imports from.
    pub fn stack_folder(&self) -> Option<String> {
        let config = self.given.get_named(STACK)?.as_dict()?.get(&"cfg_path".into())?;
        Some(path::dirname(config.as_str()?).to_owned())
    }

    /// The variables for what is imported without context, once `file` in `folder` has been loaded.
    pub fn after_loading(&self, file: &str, folder: &str) -> Self {
        let mut imported = Map::new();
        describe_template(&mut imported, file, folder);
        Self { imported, ..self.clone() }
    }

    pub fn note_held_grains(&self) {
        if self.read_grains.get() {
            self.data.note_held_grains();
        }
    }

    fn secret(&self, object: Object) -> Object {
        self.read_secrets.set(true);
        object
    }
}

impl Variables for Globals {
    fn get(&self, name: &str) -> Option<Object> {
        if let Some(value) = self.imported.get(name) {
            return Some(value.into());
        }
        if let Some(object) = self.given.get_named(name) {
            return Some(self.secret(object));
        }
        self.watch.note_variable(name);
        Some(match name {
            "salt" => Object::host(Functions(self.data.minion())),
            "grains" => {
                self.read_grains.set(true);
                self.data.grains().clone()
            }
            "pillar" => {
                sharing::note(|| Read::Pillar(self.data.known_pillar()));
                self.secret(self.data.pillar().clone())
            }
            "opts" => {
                sharing::spoil();
                self.secret(self.data.opts().clone())
            }
            "proxy" => Dict::new().into(),
            _ if FUNCTIONS.contains(&name) => Object::function(name),
            _ => self.place.get(name)?.into(),
        })
    }

    fn names(&self) -> Vec<String> {
        let mut names: Vec<_> = FUNCTIONS.into_iter().chain(OBJECTS).map(str::to_owned).collect();
        let given = self.given.keys();
        for name in self.place.keys().chain(&given).chain(self.imported.keys()).map(Value::to_string) {
            if !names.contains(&name) {
                names.push(name);
            }
        }
        names
    }
}

fn describe_file(place: &mut Map, sls: &str, request: &Render<'_>) {
    let whole = request.source.path();
    let (path, stem) = (request.path.unwrap_or(whole), sls.replace('.', "/"));
    let stem = stem.trim_end_matches('/');
    let file = match sls {
        "" => Some(path::basename(path).to_owned()),
        _ => [format!("{stem}.sls"), format!("{stem}/init.sls")].into_iter().find(|file| path.ends_with(file)),
    };
    place.insert("tplpath", whole);
    match file {
        Some(file) => {
            describe_sls(place, sls, path::dirname(&file));
            describe_template(place, &file, path::dirname(&file));
        }
        // The SLS is named by a path, as with `state.template`.
        None => {
            let folder = Some(path::dirname(sls)).filter(|folder| !folder.is_empty()).unwrap_or(".");
            place.extend([("sls", sls), ("tplfile", sls), ("tpldir", folder)]);
        }
    }
}

fn describe_sls(place: &mut Map, sls: &str, folder: &str) {
    place.insert("sls", sls);
    for (name, separator) in [("slspath", "/"), ("slsdotpath", "."), ("slscolonpath", ":"), ("sls_path", "_")] {
        place.insert(name, folder.replace('/', separator));
    }
}

fn describe_template(place: &mut Map, file: &str, folder: &str) {
    place.insert("tplfile", file);
    place.insert("tpldir", if folder.is_empty() { "." } else { folder });
    place.insert("tpldot", folder.replace('/', "."));
}
