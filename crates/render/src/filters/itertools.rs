//! The filters that are Python's `zip` and `itertools`.

use rocksalt_jinja::{Args, Error, Object, Result, limits};

use super::{Call, Filter, flag, given};

/// Whether a tuple may go on with the item at this position of its pool, after those at the earlier positions.
type Rule = fn(&[usize], usize) -> bool;

pub fn named(name: &str) -> Option<Filter> {
    Some(match name {
        "zip" => zip,
        "zip_longest" => zip_longest,
        "compress" => compress,
        "product" => product,
        "permutations" => {
            |_, value, args| choose("permutations", &value, args, |earlier, next| !earlier.contains(&next))
        }
        "combinations" => {
            |_, value, args| choose("combinations", &value, args, |earlier, next| earlier.last() < Some(&next))
        }
        "combinations_with_replacement" => |_, value, args| {
            choose("combinations_with_replacement", &value, args, |earlier, next| earlier.last() <= Some(&next))
        },
        _ => return None,
    })
}

/// The items of the value and of each positional argument. No keyword may be left.
fn pools(name: &str, value: &Object, mut args: Args) -> Result<Vec<Vec<Object>>> {
    let others = std::mem::take(&mut args.positional);
    args.none(name)?;
    [value].into_iter().chain(&others).map(Object::to_vec).collect()
}

fn rows(name: &'static str, pools: &[Vec<Object>], count: Option<usize>, fill: &Object) -> Object {
    let row = |index| Ok(Object::tuple(pools.iter().map(|pool| pool.get(index).unwrap_or(fill).clone())));
    Object::iterator(name, (0..count.unwrap_or(0)).map(row))
}

fn zip(_: &Call, value: Object, mut args: Args) -> Result<Object> {
    let strict = flag(args.take("strict"), false)?;
    let pools = pools("zip", &value, args)?;
    let lengths = pools.iter().map(Vec::len);
    if strict && lengths.clone().min() != lengths.clone().max() {
        return Err(Error::wrong_value("zip() arguments differ in length"));
    }
    Ok(rows("zip", &pools, lengths.min(), &Object::None))
}

fn zip_longest(_: &Call, value: Object, mut args: Args) -> Result<Object> {
    let fill = args.take("fillvalue").unwrap_or_default();
    let pools = pools("zip_longest", &value, args)?;
    Ok(rows("zip_longest", &pools, pools.iter().map(Vec::len).max(), &fill))
}

fn compress(_: &Call, value: Object, args: Args) -> Result<Object> {
    let ([selectors], []) = args.bind("compress", ["selectors"], [])?;
    let pairs = value.to_vec()?.into_iter().zip(selectors.to_vec()?);
    let kept = pairs.filter_map(|(item, selector)| selector.is_truthy().map(|kept| kept.then_some(item)).transpose());
    Ok(Object::iterator("compress", kept))
}

fn count(argument: Option<Object>, default: usize) -> Result<usize> {
    let Some(count) = given(argument) else { return Ok(default) };
    usize::try_from(count.to_int()?).map_err(|_| Error::wrong_value("the count must be non-negative"))
}

fn product(_: &Call, value: Object, mut args: Args) -> Result<Object> {
    let repeat = count(args.take("repeat"), 1)?;
    let pools = pools("product", &value, args)?;
    Tuples { pools: &pools, length: pools.len().saturating_mul(repeat), rule: |_, _| true }.all("product")
}

fn choose(name: &'static str, value: &Object, args: Args, rule: Rule) -> Result<Object> {
    let ([], [length]) = args.bind(name, [], ["r"])?;
    if length.is_none() && name != "permutations" {
        return Err(Error::wrong_type(format!("{name}() missing required argument 'r'")));
    }
    let pool = value.to_vec()?;
    Tuples { length: count(length, pool.len())?, pools: &[pool], rule }.all(name)
}

/// The tuples that draw from each pool in turn, as far as the rule allows.
struct Tuples<'a> {
    pools: &'a [Vec<Object>],
    length: usize,
    rule: Rule,
}

impl Tuples<'_> {
    fn all(&self, name: &'static str) -> Result<Object> {
        let mut found = Vec::new();
        self.complete(&mut Vec::new(), &mut found)?;
        Ok(Object::iterator(name, found.into_iter().map(Ok)))
    }

    fn complete(&self, positions: &mut Vec<usize>, found: &mut Vec<Object>) -> Result<()> {
        if positions.len() == self.length {
            let items = positions.iter().zip(self.pools.iter().cycle()).map(|(at, pool)| pool[*at].clone());
            found.push(Object::tuple(items));
            // A tuple takes much more memory than the one item that it counts as.
            return limits::check_items(found.len() * (1 + self.length / 2));
        }
        for next in 0..self.pools[positions.len() % self.pools.len()].len() {
            limits::spend(1)?;
            if (self.rule)(positions, next) {
                positions.push(next);
                limits::nested(|| self.complete(positions, found))?;
                positions.pop();
            }
        }
        Ok(())
    }
}
