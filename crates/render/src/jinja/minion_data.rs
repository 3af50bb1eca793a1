//! `pillar`, `grains` and `opts` as objects that outlive a render.

use std::cell::{OnceCell, RefCell};
use std::rc::Rc;

use rocksalt_core::render::Pipeline;
use rocksalt_core::{Dispatch, Map, Scope, Value};
use rocksalt_jinja::{Dict, Identities, LazyEntries, Object, Result, Shared};

use crate::sharing::{self, Read};

/// What a scope's memo holds.
#[derive(Default)]
struct Views {
    functions: OnceCell<Rc<MinionData>>,
    renderers: OnceCell<Rc<MinionData>>,
}

/// Each object is made when a template first names it.
pub struct MinionData {
    /// Objects cannot borrow, so they reach the grains and the functions through this.
    minion: Rc<dyn Dispatch>,
    /// The pillar as the minion last had it.
    known_pillar: RefCell<Map>,
    /// The grains that templates hold, as the minion last had them.
    known_grains: Rc<RefCell<Map>>,
    pillar: OnceCell<Shared>,
    grains: OnceCell<Shared>,
    opts: OnceCell<Object>,
}

struct LazyGrains {
    minion: Rc<dyn Dispatch>,
    known: Rc<RefCell<Map>>,
}

impl LazyEntries for LazyGrains {
    fn get(&self, key: &Value) -> Option<Value> {
        let name = key.as_str()?;
        let value = self.minion.grain(name);
        sharing::note(|| Read::Grain(name.to_owned(), value.clone()));
        let value = value?;
        // Any other value is asked for again each time.
        if value.is_container() {
            self.known.borrow_mut().insert(key, &value);
        }
        Some(value)
    }

    fn all(&self) -> Map {
        sharing::spoil();
        let grains = self.minion.grains();
        self.known.replace(grains.clone());
        grains
    }
}

impl MinionData {
    fn new(minion: Rc<dyn Dispatch>, pillar: &Map) -> Rc<Self> {
        Rc::new(Self {
            minion,
            known_pillar: pillar.clone().into(),
            known_grains: Rc::default(),
            pillar: OnceCell::new(),
            grains: OnceCell::new(),
            opts: OnceCell::new(),
        })
    }

    /// What functions see. Keep it in step with [`MinionData::publish`] and [`MinionData::catch_up`].
    pub fn of_functions(cx: &dyn Dispatch, pillar: &Map) -> Rc<Self> {
        // With a pillar of its own, it does not keep alive the scope whose memo holds it.
        let minion = || cx.scoped(Scope { opts: None, pillar: Some(pillar.clone()) });
        cx.scope_memo().get::<Views>().functions.get_or_init(|| Self::new(minion(), pillar)).clone()
    }

    /// What a template's variables show. Salt's renderers have a copy, which a scope's SLS files share, and
    /// which functions neither see nor change. A managed file's template has what the functions have.
    pub fn of_variables(cx: &dyn Dispatch, pillar: &Map, pipeline: Pipeline<'_>) -> Rc<Self> {
        let copy = || Self::new(cx.detach()(), pillar);
        match pipeline {
            Pipeline::Template(_) => Self::of_functions(cx, pillar),
            Pipeline::Shebang(None) => cx.scope_memo().get::<Views>().renderers.get_or_init(copy).clone(),
            // `slsutil.renderer` sets up renderers of its own.
            Pipeline::Shebang(Some(_)) => copy(),
        }
    }

    pub fn minion(&self) -> Rc<dyn Dispatch> {
        self.minion.clone()
    }

    pub fn known_pillar(&self) -> Map {
        self.known_pillar.borrow().clone()
    }

    /// A template may have read any grain that an earlier one fetched, without asking again.
    pub fn note_held_grains(&self) {
        if self.grains.get().is_some_and(|shared| !shared.object().as_dict().is_some_and(Dict::is_partial)) {
            return sharing::spoil();
        }
        for (name, value) in self.known_grains.borrow().iter() {
            sharing::note(|| Read::Grain(name.to_string(), Some(value.clone())));
        }
    }

    fn shared_pillar(&self) -> &Shared {
        self.pillar.get_or_init(|| Shared::new(Dict::thaw(self.known_pillar.borrow().clone()).into()))
    }

    pub fn pillar(&self) -> &Object {
        self.shared_pillar().object()
    }

    /// The objects behind the parts of the minion's pillar.
    pub fn pillar_identities(&self) -> Result<Rc<Identities>> {
        self.shared_pillar().identities()
    }

    pub fn grains(&self) -> &Object {
        let source = || LazyGrains { minion: self.minion(), known: self.known_grains.clone() };
        self.grains.get_or_init(|| Shared::new(Dict::lazy(Rc::new(source())).into())).object()
    }

    pub fn opts(&self) -> &Object {
        self.opts.get_or_init(|| {
            let opts = Dict::thaw(Map::clone(self.minion.opts()));
            opts.insert("grains", self.grains().clone());
            opts.insert("pillar", self.pillar().clone());
            opts.into()
        })
    }

    /// Tells the minion what templates have changed.
    pub fn publish(&self, cx: &dyn Dispatch) -> Result<()> {
        if let Some(pillar) = change_of(&self.pillar)? {
            self.known_pillar.replace(pillar.clone());
            cx.set_pillar(pillar);
        }
        if let Some(grains) = change_of(&self.grains)? {
            let known = self.known_grains.replace(grains.clone());
            for key in differing_keys(&known, &grains) {
                cx.set_grain(&key.to_string(), grains.get(key).cloned());
            }
        }
        Ok(())
    }

    /// Takes on what functions and states have changed.
    pub fn catch_up(&self, cx: &dyn Dispatch, pillar: Map) -> Result<()> {
        let known = self.known_pillar.replace(pillar.clone());
        if let Some(shared) = self.pillar.get().filter(|_| known.identity() != pillar.identity()) {
            adopt(shared, &known, &pillar)?;
        }
        let Some(shared) = self.grains.get() else { return Ok(()) };
        let known = self.known_grains.borrow().clone();
        let is_current =
            |(key, value): (&Value, _)| key.as_str().and_then(|name| cx.grain(name)).as_ref() == Some(value);
        if shared.object().as_dict().is_some_and(Dict::is_partial) && known.iter().all(is_current) {
            return Ok(());
        }
        let grains = cx.grains();
        adopt(shared, &known, &grains)?;
        self.known_grains.replace(grains);
        Ok(())
    }
}

fn change_of(shared: &OnceCell<Shared>) -> Result<Option<Map>> {
    let changed = shared.get().map(Shared::take_change).transpose()?.flatten();
    Ok(changed.and_then(|value| value.as_map().cloned()))
}

fn adopt(shared: &Shared, old: &Map, new: &Map) -> Result<()> {
    let Some(dict) = shared.object().as_dict() else { return Ok(()) };
    for key in differing_keys(old, new) {
        match new.get(key) {
            Some(value) => dict.insert_at(key.clone(), value.into(), new.origin(key).cloned()),
            None => drop(dict.remove(key)),
        }
    }
    // These changes are no news to the minion.
    shared.take_change().map(drop)
}

fn differing_keys<'a>(old: &'a Map, new: &'a Map) -> impl Iterator<Item = &'a Value> {
    let is_same = |left: &Value, right: &Value| match (left, right) {
        (Value::Map(left), Value::Map(right)) => left.identity() == right.identity(),
        (Value::List(left), Value::List(right)) => left.identity() == right.identity(),
        _ => left.type_name() == right.type_name() && left == right,
    };
    let set = new.iter().filter(move |(key, value)| !old.get(*key).is_some_and(|old| is_same(old, value)));
    set.map(|(key, _)| key).chain(old.keys().filter(|key| !new.contains_key(*key)))
}
