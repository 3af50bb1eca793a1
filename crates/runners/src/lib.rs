//! Functions that run on the master.

mod auth;
mod cache;
mod fileserver;
pub mod job;
pub mod job_caches;
mod jobs;
mod manage;
mod matching;
mod mine;
mod orchestration;
mod reactor;
mod remote;
mod salt;
mod state;
mod test;
mod wheel;

pub use orchestration::{ORCHESTRATE_MODULE, SALT_STATES, USER as ORCHESTRATION_USER};
pub use remote::RemoteCall;
use rocksalt_client::{Answer, Client, Request, Target};
use rocksalt_core::{Arguments, Dispatch, Module, Result, Value};
use rocksalt_fleet::Roster;
pub use state::ON_MINION as STATE_EVENT;
pub use wheel::WHEELS;

/// Each module's functions are runners.
pub static RUNNERS: &[&Module] = &[
    &auth::MODULE,
    &cache::MODULE,
    &fileserver::MODULE,
    &jobs::MODULE,
    &manage::MODULE,
    &matching::MODULE,
    &mine::MODULE,
    &orchestration::RUNNER,
    &reactor::MODULE,
    &salt::EVENT,
    &salt::MODULE,
    &state::MODULE,
    &test::MODULE,
];

fn roster(cx: &dyn Dispatch) -> Result<Roster<'_>> {
    Ok(Roster { config: cx.opts(), store: cx.store()? })
}

fn request(cx: &dyn Dispatch, tgt: Value, tgt_type: &str, function: &str, arguments: Arguments) -> Result<Request> {
    Ok(Request::new(cx.opts(), Target::new(cx.opts(), tgt, tgt_type)?, function, arguments))
}

fn run(cx: &dyn Dispatch, request: &Request) -> Result<Vec<Answer>> {
    Client::connect(cx.opts(), cx.store()?)?.run(request)
}

fn ask_everyone(cx: &dyn Dispatch, function: &str) -> Result<Vec<Answer>> {
    run(cx, &request(cx, "*".into(), "glob", function, Arguments::default())?)
}
