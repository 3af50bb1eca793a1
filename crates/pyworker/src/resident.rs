//! A session for Python that stays: a beacon or an engine.

use std::cell::{Cell, OnceCell};
use std::rc::Rc;
use std::sync::Arc;

use rocksalt_core::{Dispatch, Result, Scope};

/// Makes a session with the daemon's present grains and pillar, in which to call the function that it is given.
pub type Sessions = Arc<dyn Fn(&str) -> Result<Rc<dyn Dispatch>> + Send + Sync>;

#[derive(Default)]
struct Resident(OnceCell<Sessions>);

#[derive(Default)]
struct ForResident(Cell<bool>);

/// The session only holds the worker. What Python calls or reads comes from a new one each time, as for a job, and so
/// is never as old as the daemon.
pub fn resident(sessions: &Sessions) -> Result<Rc<dyn Dispatch>> {
    let cx = unmasked(sessions, "")?;
    cx.memo().get::<Resident>().0.get_or_init(|| Arc::clone(sessions));
    Ok(cx)
}

pub fn is_resident(cx: &dyn Dispatch) -> bool {
    cx.memo().get::<Resident>().0.get().is_some()
}

/// The session to use in place of `cx`, if that is a resident one.
pub fn present(cx: &dyn Dispatch, function: &str) -> Result<Option<Rc<dyn Dispatch>>> {
    cx.memo().get::<Resident>().0.get().map(|sessions| unmasked(sessions, function)).transpose()
}

fn unmasked(sessions: &Sessions, function: &str) -> Result<Rc<dyn Dispatch>> {
    let cx = sessions(function)?.scoped(Scope::default());
    cx.memo().get::<ForResident>().0.set(true);
    Ok(cx)
}

/// Whether a call comes from a beacon or an engine, and so runs within a daemon.
pub fn serves_resident(cx: &dyn Dispatch) -> bool {
    cx.memo().get::<ForResident>().0.get()
}
