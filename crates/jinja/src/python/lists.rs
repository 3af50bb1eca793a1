//! The methods of lists and tuples.

use super::{given, int_or, slice, sort};
use crate::{Args, Error, Item, List, Object, Result, State, limits};

pub const METHODS: [&str; 11] =
    ["append", "extend", "pop", "insert", "remove", "index", "count", "sort", "reverse", "copy", "clear"];

pub fn call(state: &State, list: &List, name: &str, args: Args) -> Result<Object> {
    // All but these may touch every item.
    if !matches!(name, "append" | "extend" | "pop") {
        limits::spend(list.len() / 32)?;
    }
    match name {
        "append" => {
            let ([value], []) = args.by_position(name)?;
            limits::check_items(list.len() + 1)?;
            list.change(|items| items.push(Item { value, span: state.span() }));
        }
        "extend" => {
            let ([more], []) = args.by_position(name)?;
            let mut more = match more.as_list() {
                Some(more) => more.to_items(),
                None => more.to_vec()?.into_iter().map(Item::from).collect(),
            };
            limits::check_items(list.len() + more.len())?;
            limits::reserve_items(more.len())?;
            list.change(|items| items.append(&mut more));
        }
        "insert" => {
            let ([index, value], []) = args.by_position(name)?;
            let index = slice::bound(index.to_int()?, list.len());
            limits::check_items(list.len() + 1)?;
            list.change(|items| items.insert(index, Item { value, span: state.span() }));
        }
        "pop" => {
            let ([], [index]) = args.by_position(name)?;
            let complaint = if list.is_empty() { "pop from empty list" } else { "pop index out of range" };
            let index = slice::position(int_or(index, -1)?, list.len()).ok_or_else(|| Error::wrong_value(complaint))?;
            limits::spend((list.len() - index) / 32)?;
            return Ok(list.change(|items| items.remove(index)).value);
        }
        "remove" => {
            let ([value], []) = args.by_position(name)?;
            let index = find(list, &value, 0..list.len())?;
            let index = index.ok_or_else(|| Error::wrong_value("list.remove(x): x not in list"))?;
            list.change(|items| items.remove(index));
        }
        "index" => {
            let ([value], [start, stop]) = args.by_position(name)?;
            let within = slice::bound(int_or(start, 0)?, list.len())..slice::bound(int_or(stop, i64::MAX)?, list.len());
            let index = find(list, &value, within)?;
            return index.map(Object::from).ok_or_else(|| Error::wrong_value("the value is not in list"));
        }
        "count" => {
            let ([value], []) = args.by_position(name)?;
            let found = list.to_vec().into_iter().map(|item| item.matches(&value).map(usize::from));
            return found.sum::<Result<usize>>().map(Object::from);
        }
        "sort" => {
            if !args.positional.is_empty() {
                return Err(Error::wrong_type("sort() takes no positional arguments"));
            }
            let ([], [key, reverse]) = args.bind(name, [], ["key", "reverse"])?;
            let key = given(key);
            let sorted = sort::sorted(list.to_items(), int_or(reverse, 0)? != 0, |item| match &key {
                Some(key) => state.call(key, Args::of([item.value.clone()])),
                None => Ok(item.value.clone()),
            })?;
            list.change(|items| *items = sorted);
        }
        "reverse" => args.none(name).map(|()| list.change(|items| items.reverse()))?,
        "clear" => args.none(name).map(|()| list.change(Vec::clear))?,
        _ => {
            args.none(name)?;
            limits::reserve_items(list.len())?;
            return Ok(List::from(list.to_items()).into());
        }
    }
    Ok(Object::None)
}

fn find(list: &List, value: &Object, within: std::ops::Range<usize>) -> Result<Option<usize>> {
    for (index, item) in within.map_while(|index| Some((index, list.get(index)?))) {
        if item.matches(value)? {
            return Ok(Some(index));
        }
    }
    Ok(None)
}
