//! Reuses a rendered file for another minion, when all that the render read is the same for that one.

mod reads;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub use reads::{Read, is_recording, note, spoil};
use rocksalt_core::render::{Render, Rendered};
use rocksalt_core::{Dispatch, Map, Result, Source, Value};

/// The results that are kept for one file, such as one for each role.
const MAX_VARIANTS: usize = 64;
/// What all results may weigh together, by [`weight`]. Past that, the cache starts again.
const MAX_BYTES: usize = 64 << 20;

/// Serves sessions whose settings differ only in the minion's id and environments.
#[derive(Default)]
pub struct SharedRenders(Mutex<Files>);

#[derive(Default)]
struct Files {
    by_path: HashMap<String, Arc<[Arc<Variant>]>>,
    bytes: usize,
    reused: u64,
}

struct Variant {
    source: Arc<Source>,
    saltenv: String,
    sls: String,
    variables: Map,
    reads: Vec<Read>,
    rendered: Rendered,
    bytes: usize,
}

/// In a job's memo: whether a template has changed the grains or the pillar, which later ones then see.
#[derive(Default)]
struct IsTainted(std::cell::Cell<bool>);

impl SharedRenders {
    fn files(&self) -> MutexGuard<'_, Files> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// How many renders have been saved.
    pub fn reused(&self) -> u64 {
        self.files().reused
    }

    /// An earlier result that holds for this minion too, or else that of `render`.
    pub(crate) fn or_render(
        &self,
        cx: &dyn Dispatch,
        request: &Render<'_>,
        render: impl FnOnce() -> Result<Rendered>,
    ) -> Result<Rendered> {
        let known = self.files().by_path.get(request.source.path()).cloned().unwrap_or_default();
        let mut fitting = known.iter().filter(|variant| variant.is_of(request));
        if let Some(variant) = fitting.find(|variant| reads::hold(cx, request, &variant.reads)) {
            self.files().reused += 1;
            return Ok(variant.rendered.clone());
        }
        let (rendered, reads) = reads::record(render);
        if let (Ok(rendered), Some(reads)) = (&rendered, reads) {
            let bytes = 2 * request.source.text().len()
                + weight(&rendered.clone().into_value())
                + reads.iter().map(Read::weight).sum::<usize>();
            let (source, variables) = (Arc::clone(&request.source), request.variables.clone());
            let (saltenv, sls) = (request.saltenv.into(), request.sls.into());
            self.keep(Variant { source, saltenv, sls, variables, reads, rendered: rendered.clone(), bytes });
        }
        rendered
    }

    fn keep(&self, variant: Variant) {
        let (mut files, new) = (self.files(), Arc::new(variant));
        let old = files.by_path.remove(new.source.path()).unwrap_or_default();
        let current = old.iter().filter(|each| each.source.text() == new.source.text());
        let kept: Arc<[_]> = [&new].into_iter().chain(current).take(MAX_VARIANTS).cloned().collect();
        let bytes = |variants: &[Arc<Variant>]| variants.iter().map(|each| each.bytes).sum::<usize>();
        files.bytes = files.bytes - bytes(&old) + bytes(&kept);
        files.by_path.insert(new.source.path().to_owned(), kept);
        if files.bytes > MAX_BYTES {
            *files = Files { reused: files.reused, ..Files::default() };
        }
    }
}

/// Does `work`, which is told whether renders may be shared in this job so far.
pub fn watching_changes<T>(cx: &dyn Dispatch, work: impl FnOnce(bool) -> T) -> T {
    let (is_tainted, before) = (cx.memo().get::<IsTainted>(), rocksalt_jinja::shared_changes());
    let result = work(!is_tainted.0.get() && !is_recording());
    is_tainted.0.set(is_tainted.0.get() || rocksalt_jinja::shared_changes() != before);
    result
}

impl Variant {
    fn is_of(&self, request: &Render<'_>) -> bool {
        (self.saltenv == request.saltenv && self.sls == request.sls)
            && is_same_source(&self.source, &request.source)
            && is_same_map(&self.variables, &request.variables)
    }
}

pub fn is_same_source(left: &Arc<Source>, right: &Arc<Source>) -> bool {
    // A file that has lost its byte order mark is no longer the file as written.
    let is_secret = |source: &Arc<Source>| source.span(0..0).written().source().is_secret();
    Arc::ptr_eq(left, right)
        || (left.path() == right.path() && is_secret(left) == is_secret(right) && left.text() == right.text())
}

/// Stricter than `==`, for which `1`, `1.0` and `True` are one value and keys have no order.
fn is_same(left: &Value, right: &Value) -> bool {
    match (left, right) {
        (Value::Map(left), Value::Map(right)) => is_same_map(left, right),
        (Value::List(left), Value::List(right))
        | (Value::Tuple(left), Value::Tuple(right))
        | (Value::Set(left), Value::Set(right)) => {
            left.len() == right.len() && left.iter().zip(right.iter()).all(|(left, right)| is_same(left, right))
        }
        (Value::Float(left), Value::Float(right)) => left.to_bits() == right.to_bits(),
        _ => std::mem::discriminant(left) == std::mem::discriminant(right) && left == right,
    }
}

fn is_same_map(left: &Map, right: &Map) -> bool {
    let mut pairs = left.iter().zip(right.iter());
    left.len() == right.len()
        && left.is_ordered() == right.is_ordered()
        && (left.identity() == right.identity()
            || pairs.all(|(left, right)| is_same(left.0, right.0) && is_same(left.1, right.1)))
}

/// Roughly the bytes that a value holds, with its origins.
fn weight(value: &Value) -> usize {
    64 + match value {
        Value::Str(text) => text.len(),
        Value::Bytes(bytes) => bytes.len(),
        Value::Map(map) => map.iter().map(|(key, item)| weight(key) + weight(item)).sum(),
        Value::List(items) | Value::Tuple(items) | Value::Set(items) => items.iter().map(weight).sum(),
        _ => 0,
    }
}
