//! Text that `file.accumulated` gathers for the states that later write a file.

use std::cell::RefCell;

use rocksalt_value::{List, Map, Value};

use crate::Dispatch;

struct Accumulator {
    file: String,
    name: String,
    chunks: List,
    /// The states that wait for it, by ID.
    readers: Vec<Value>,
}

#[derive(Default)]
struct Accumulators(RefCell<Vec<Accumulator>>);

/// Adds the chunks that the accumulator `name` of `file` lacks, and says whether there were any.
pub fn add(cx: &dyn Dispatch, file: &str, name: &str, chunks: &[Value], readers: Vec<Value>) -> bool {
    let memo = cx.memo().get::<Accumulators>();
    let mut all = memo.0.borrow_mut();
    let index = all.iter().position(|known| known.file == file && known.name == name).unwrap_or_else(|| {
        all.push(Accumulator { file: file.into(), name: name.into(), chunks: List::new(), readers: Vec::new() });
        all.len() - 1
    });
    let accumulator = &mut all[index];
    accumulator.readers.extend(readers);
    let before = accumulator.chunks.len();
    for chunk in chunks {
        if !accumulator.chunks.contains(chunk) {
            accumulator.chunks.push(chunk);
        }
    }
    accumulator.chunks.len() > before
}

/// The `accumulator` variable of the templates of `file`, if anything was gathered for it.
pub fn variable(cx: &dyn Dispatch, file: &str) -> Option<Map> {
    let memo = cx.memo().get::<Accumulators>();
    let all = memo.0.borrow();
    let of_file = all.iter().filter(|known| known.file == file);
    Some(of_file.map(|known| (&known.name, known.chunks.clone())).collect::<Map>()).filter(|found| !found.is_empty())
}

/// The chunks of `file` that are addressed to the state `id`, or all of them if none is.
pub fn chunks_for(cx: &dyn Dispatch, file: &str, id: &Value) -> Vec<Value> {
    let memo = cx.memo().get::<Accumulators>();
    let all = memo.0.borrow();
    let of_file = || all.iter().filter(|known| known.file == file);
    let addressed = of_file().any(|known| known.readers.contains(id));
    of_file().filter(|known| !addressed || known.readers.contains(id)).flat_map(|known| known.chunks.to_vec()).collect()
}

/// Forgets everything, as a state run ends.
pub fn clear(cx: &dyn Dispatch) {
    cx.memo().forget::<Accumulators>();
}
