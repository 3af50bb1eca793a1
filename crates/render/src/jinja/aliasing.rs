//! Gives a call Python's sharing of objects, although functions take and return immutable values.
//!
//! A list or dict in a result is the very object that it came from, in the arguments, the pillar or the grains.
//! Where Salt copies, the function gives its result a new identity with `rocksalt_core::merge::deep_copy`.

use std::cell::RefCell;
use std::sync::Arc;

use rocksalt_core::args::ChangedArguments;
use rocksalt_core::{Arguments, Dispatch, Value};
use rocksalt_jinja::{Args, Identities, Object, Result, limits};

use super::minion_data::MinionData;
use crate::sharing::{self, Read};

/// A call's arguments, as objects and as values.
pub struct Passed<'a> {
    function: &'a str,
    objects: Args,
    values: Arguments,
    /// Undefined values and macros that the function only hands on, each with the value that stands for it.
    stand_ins: Vec<(Arc<[u8]>, Object)>,
}

/// Whether the function may return the argument at this position or keyword, but never looks at its scalars.
fn only_hands_on(function: &str, position: Option<usize>, keyword: &str) -> bool {
    match function {
        "grains.get" | "config.get" | "config.option" => position == Some(1) || keyword == "default",
        "grains.filter_by" | "pillar.filter_by" | "match.filter_by" => position == Some(0),
        "slsutil.merge" | "slsutil.update" | "defaults.merge" | "defaults.update" => position.is_some_and(|at| at < 2),
        _ => function.starts_with("log."),
    }
}

impl<'a> Passed<'a> {
    pub fn new(function: &'a str, objects: Args) -> Result<Self> {
        let stand_ins = RefCell::new(Vec::new());
        let stand_in = |object: &Object| {
            let mark: Arc<[u8]> = Arc::from(*b"Undefined");
            stand_ins.borrow_mut().push((mark.clone(), object.clone()));
            Ok(Value::Bytes(mark))
        };
        let freeze = |object: &Object, position, keyword: &str| match only_hands_on(function, position, keyword) {
            true => object.freeze_with(&stand_in),
            false => object.freeze(),
        };
        let positional = objects.positional.iter().enumerate().map(|(at, object)| freeze(object, Some(at), ""));
        let named = objects.keywords.iter().map(|(key, object)| Ok((key.clone(), freeze(object, None, key)?)));
        let values = Arguments { positional: positional.collect::<Result<_>>()?, named: named.collect::<Result<_>>()? };
        Ok(Self { function, objects, values, stand_ins: stand_ins.into_inner() })
    }

    pub fn call(
        &self,
        cx: &dyn Dispatch,
        data: &MinionData,
        run: impl Fn(&Arguments) -> Result<Value>,
    ) -> Result<Object> {
        let result = run(&self.values)?;
        if let Some(changed) = ChangedArguments::take(cx, self.function) {
            self.write_back(&changed)?;
        }
        if !result.is_container() {
            return self.restore(result.into());
        }
        let mut identities = self.identities(cx, data)?;
        let object = match self.changed_in_place(&mut identities, run)? {
            Some(target) => identities.write_back(&target, &result).map(|()| target)?,
            None => identities.thaw(&result)?,
        };
        self.overwrite_first_argument();
        self.restore(object)
    }

    fn write_back(&self, changed: &Arguments) -> Result<()> {
        let objects = self.objects.positional.iter().chain(self.objects.keywords.iter().map(|(_, object)| object));
        let before = self.values.positional.iter().chain(self.values.named.values());
        let after = changed.positional.iter().chain(changed.named.values());
        let mut differing = objects.zip(before.zip(after)).filter(|(_, (before, after))| before != after);
        differing.try_for_each(|(object, (_, after))| Identities::default().write_back(object, after))
    }

    fn argument(&self, position: usize, keyword: &str) -> Option<&Object> {
        let named = || self.objects.keywords.iter().find(|(key, _)| &**key == keyword).map(|(_, object)| object);
        self.objects.positional.get(position).or_else(named)
    }

    fn identities(&self, cx: &dyn Dispatch, data: &MinionData) -> Result<Identities> {
        let mut identities = Identities::default();
        let objects = self.objects.positional.iter().chain(self.objects.keywords.iter().map(|(_, object)| object));
        for (object, value) in objects.zip(self.values.positional.iter().chain(self.values.named.values())) {
            identities.learn(object, value);
        }
        if matches!(self.function, "pillar.get" | "pillar.item" | "pillar.raw" | "config.get" | "config.option") {
            sharing::note(|| Read::FunctionsPillar(data.known_pillar()));
            identities.include(data.pillar_identities()?);
        }
        if matches!(self.function, "grains.get" | "grains.item" | "config.get" | "config.option") {
            // Only the grains that the paths start at, so that no others are detected.
            let paths = self.values.positional.iter().chain(self.values.named.get("key")).filter_map(Value::as_str);
            let names = paths.filter_map(|path| path.split(self.values.named.str("delimiter").unwrap_or(":")).next());
            let names =
                names.inspect(|name| sharing::note(|| Read::FunctionsGrain((*name).to_owned(), cx.grain(name))));
            for grain in names.filter_map(|name| data.grains().as_dict()?.get(&name.into())) {
                identities.learn(&grain, &grain.freeze()?);
            }
        }
        Ok(identities)
    }

    /// The dict that Salt's function changes into its result.
    fn changed_in_place(
        &self,
        identities: &mut Identities,
        run: impl Fn(&Arguments) -> Result<Value>,
    ) -> Result<Option<Object>> {
        let flag = |position, keyword| self.argument(position, keyword).map(Object::is_truthy).transpose();
        let merge_at = match self.function {
            "defaults.merge" | "defaults.update" if flag(3, "in_place")? == Some(false) => return Ok(None),
            "defaults.merge" | "defaults.update" | "slsutil.update" => return Ok(self.argument(0, "dest").cloned()),
            "grains.filter_by" | "pillar.filter_by" => 2,
            "match.filter_by" => 3,
            _ => return Ok(None),
        };
        if flag(merge_at, "merge")? != Some(true) {
            return Ok(None);
        }
        // `merge` goes into the entry that the table gives without it.
        let mut plain = self.values.clone();
        plain.named.remove("merge");
        plain.positional.get_mut(merge_at).map(std::mem::take);
        let chosen = identities.thaw(&run(&plain)?)?;
        Ok(chosen.as_dict().is_some().then_some(chosen))
    }

    /// Besides giving a merged copy, the `overwrite` strategy replaces the first dict's own entries.
    fn overwrite_first_argument(&self) {
        let dict = |position, keyword| self.argument(position, keyword).and_then(Object::as_dict);
        if self.function == "slsutil.merge"
            && self.argument(2, "strategy").and_then(Object::as_str) == Some("overwrite")
            && let (Some(first), Some(second)) = (dict(0, "obj_a"), dict(1, "obj_b"))
        {
            for (key, value) in second.entries().into_iter().filter(|(key, _)| first.contains(key)) {
                let origin = second.origin(&key);
                first.insert_at(key, value, origin);
            }
        }
    }

    /// Puts the objects back where their stand-ins came out.
    fn restore(&self, object: Object) -> Result<Object> {
        if self.stand_ins.is_empty() {
            return Ok(object);
        }
        match &object {
            Object::Bytes(bytes) => {
                let original = self.stand_ins.iter().find(|(mark, _)| Arc::ptr_eq(mark, bytes));
                return Ok(original.map_or(&object, |(_, original)| original).clone());
            }
            Object::Dict(dict) => {
                for (key, value) in dict.entries() {
                    let restored = limits::nested(|| self.restore(value.clone()))?;
                    if matches!(value, Object::Bytes(_)) {
                        dict.insert(key, restored);
                    }
                }
            }
            Object::List(list) => {
                for (index, value) in list.to_vec().into_iter().enumerate() {
                    let restored = limits::nested(|| self.restore(value.clone()))?;
                    if matches!(value, Object::Bytes(_)) {
                        list.change(|items| items[index].value = restored);
                    }
                }
            }
            _ => {}
        }
        Ok(object)
    }
}
