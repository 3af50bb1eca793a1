//! Thawing, freezing and identity.

use std::cell::Cell;
use std::rc::Rc;

use rocksalt_jinja::{Dict, Identities, LazyEntries, Object, Shared};
use rocksalt_value::{Map, Value, list, map};

use crate::Fixture;

fn tree() -> Value {
    map! { "app" => map! { "ports" => list![80] }, "other" => map! { "k" => 1 } }.into()
}

fn identity(value: &Value, key: &str) -> Option<usize> {
    value.get(key)?.as_map().map(Map::identity)
}

/// Renders with `object` as the variable `it`.
fn run(object: &Object, template: &str) -> String {
    let fixture = Fixture::default();
    fixture.variables.insert("it", object.clone());
    fixture.outcome(template)
}

#[test]
fn only_what_was_changed_is_copied() {
    let (value, object) = (tree(), Object::thaw(&tree()));
    let before = object.freeze().unwrap();
    run(&object, "{{ it }}");
    assert_eq!(object.freeze().unwrap().as_map().map(Map::identity), before.as_map().map(Map::identity));
    run(&object, "{% do it.app.ports.append(443) %}");
    let after = object.freeze().unwrap();
    assert_eq!(after.to_string(), "{'app': {'ports': [80, 443]}, 'other': {'k': 1}}");
    assert_eq!(identity(&after, "other"), identity(&before, "other"));
    assert_eq!(before, value);
}

#[test]
fn entries_and_items_keep_where_they_were_written() {
    let object = Object::from(Dict::new());
    run(&object, "{% do it.update({\n 'k': [0,\n  1]}) %}");
    let frozen = object.freeze().unwrap();
    assert_eq!(frozen.as_map().unwrap().origin("k").unwrap().key.to_string(), "main:2:2");
    assert_eq!(frozen.get("k").unwrap().as_list().unwrap().span(1).unwrap().to_string(), "main:3:3");
}

#[test]
fn a_shared_tree_reports_each_change_once() {
    let shared = Shared::new(Object::thaw(&tree()));
    run(shared.object(), "{% do [].append(it.app.ports) %}");
    assert_eq!(shared.take_change().unwrap(), None);
    run(shared.object(), "{% do it.app.update(new=[]) %}");
    assert!(shared.take_change().unwrap().is_some());
    assert_eq!(shared.take_change().unwrap(), None);
    run(shared.object(), "{% do it.app.new.append(1) %}");
    assert_eq!(shared.take_change().unwrap().unwrap().get("app").unwrap().to_string(), "{'ports': [80], 'new': [1]}");
}

#[test]
fn a_part_of_a_known_tree_thaws_to_the_same_object() {
    let (value, mut identities) = (tree(), Identities::default());
    let shared = Shared::new(Object::thaw(&value));
    identities.include(shared.identities().unwrap());
    let result = identities.thaw(&list![value.get("app").unwrap()].into()).unwrap();
    run(&result, "{% do it[0].ports.clear() %}");
    assert_eq!(run(shared.object(), "{{ it.app }}"), "{'ports': []}");
}

#[test]
fn aliases_are_one_object_only_on_request() {
    let part = list![1];
    let (value, template) = (Value::from(list![part.clone(), part]), "{% do it[0].append(2) %}{{ it[1] }}");
    assert_eq!(run(&Object::thaw(&value), template), "[1]");
    assert_eq!(run(&Identities::default().thaw(&value).unwrap(), template), "[1, 2]");
}

#[test]
fn a_function_can_change_its_argument_in_place() {
    let (object, mut identities) = (Object::thaw(&tree()), Identities::default());
    let app = object.as_dict().unwrap().get(&"app".into()).unwrap();
    let mut changed = object.freeze().unwrap();
    identities.learn(&object, &changed);
    changed.as_map_mut().unwrap().get_mut("app").unwrap().as_map_mut().unwrap().insert("user", "www");
    identities.write_back(&object, &changed).unwrap();
    assert_eq!(run(&app, "{{ it }}"), "{'ports': [80], 'user': 'www'}");
}

struct Counting(Cell<usize>);

impl LazyEntries for Counting {
    fn get(&self, key: &Value) -> Option<Value> {
        tree().get(key).cloned()
    }

    fn all(&self) -> Map {
        self.0.set(self.0.get() + 1);
        tree().as_map().cloned().unwrap_or_default()
    }
}

#[test]
fn a_lazy_dict_is_filled_only_when_all_of_it_is_needed() {
    let source = Rc::new(Counting(Cell::new(0)));
    let object = Object::from(Dict::lazy(source.clone()));
    let reads =
        "{% do it.app.ports.append(1) %}{{ 'x' in it }}{{ it.get('x') }}{{ it is mapping }}{{ it.x is defined }}";
    assert_eq!((run(&object, reads).as_str(), source.0.get()), ("FalseNoneTrueFalse", 0));
    assert_eq!((run(&object, "{{ it | length }}{{ it.app }}").as_str(), source.0.get()), ("2{'ports': [80, 1]}", 1));
}

#[test]
fn a_render_frees_what_its_closures_hold() {
    let source = Rc::new(Counting(Cell::new(0)));
    let template =
        "{% set kept = it %}{% macro m() %}{{ kept }}{% endmacro %}{% for x in nums %}{{ loop.index }}{% endfor %}";
    run(&Dict::lazy(source.clone()).into(), template);
    assert_eq!(Rc::strong_count(&source), 1);
}

#[test]
fn a_macro_ends_with_its_render() {
    let object = Object::from(Dict::new());
    run(&object, "{% macro m() %}{% endmacro %}{% do it.update(m=m) %}");
    assert!(run(&object, "{{ it.m() }}").contains("after the template that defined it has ended"));
}
