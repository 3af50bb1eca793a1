//! A stable sort whose comparisons may fail or contradict each other, which the standard library's forbids.

use crate::ast::Comparison;
use crate::{Object, Result, limits};

/// Python's `sorted(items, key=key, reverse=reverse)`.
pub(crate) fn sorted<T>(items: Vec<T>, reverse: bool, key: impl Fn(&T) -> Result<Object>) -> Result<Vec<T>> {
    let keys = items.iter().map(key).collect::<Result<Vec<_>>>()?;
    limits::spend(keys.len() * keys.len().max(1).ilog2() as usize / 4)?;
    // Reversing before and after keeps equal items in their order.
    let mut order: Vec<usize> = (0..keys.len()).collect();
    let turn = |order: &mut Vec<usize>| {
        if reverse {
            order.reverse()
        }
    };
    turn(&mut order);
    merge_sort(&mut order, &keys, &mut Vec::new())?;
    turn(&mut order);
    let mut items: Vec<_> = items.into_iter().map(Some).collect();
    Ok(order.into_iter().filter_map(|index| items[index].take()).collect())
}

fn merge_sort(order: &mut [usize], keys: &[Object], spare: &mut Vec<usize>) -> Result<()> {
    if order.len() < 2 {
        return Ok(());
    }
    let middle = order.len().div_ceil(2);
    merge_sort(&mut order[..middle], keys, spare)?;
    merge_sort(&mut order[middle..], keys, spare)?;
    spare.clear();
    let (mut left, mut right) = (0, middle);
    while left < middle && right < order.len() {
        let is_before = Comparison::Less.holds(&keys[order[right]], &keys[order[left]])?;
        let next = if is_before { &mut right } else { &mut left };
        spare.push(order[*next]);
        *next += 1;
    }
    spare.extend_from_slice(&order[left..middle]);
    order[..right].copy_from_slice(spare);
    Ok(())
}
