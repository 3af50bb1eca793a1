//! The sockets, and the daemon's life from binding them to giving them up.

mod git_pillar;
mod gitfs;
mod link;
mod local;
mod ports;

use std::sync::Arc;
use std::time::Duration;

use nix::sys::resource::{Resource, getrlimit, setrlimit};
use rocksalt_core::config::STACK_BYTES;
use rocksalt_core::{Config, IoContext, Result};
use rocksalt_store::SqliteStore;
use tokio::sync::oneshot;

use crate::Master;
use crate::requests::Requests;

/// How long a stop waits for the work under way. Whatever has no reply by then is sent again.
const GRACE: Duration = Duration::from_secs(2);

/// Runs the master. `ready` is called once it serves, and gets what stops it.
pub fn serve(config: Config, ready: impl FnOnce(Box<dyn FnOnce() + Send>)) -> Result<()> {
    // Each minion takes two descriptors.
    getrlimit(Resource::RLIMIT_NOFILE)
        .and_then(|(_, most)| setrlimit(Resource::RLIMIT_NOFILE, most, most))
        .on("the limit on open files")?;
    let mut builder = tokio::runtime::Builder::new_current_thread();
    let runtime = builder.enable_all().thread_stack_size(STACK_BYTES).build().on("the event loop")?;
    let master = runtime.block_on(async {
        // The ports come first, so that a second master changes nothing. They listen last, so that
        // whoever finds them open also finds the keys and the bus.
        let ports = ports::Ports::bind(&config)?;
        let master = Arc::new(Master::new(config)?);
        crate::returners::start(&master)?;
        crate::reactor::start(&master)?;
        crate::cluster::start(&master)?;
        let _sockets = local::serve(&master)?;
        let requests = Arc::new(Requests::new(Arc::clone(&master)));
        crate::metrics::serve(&master, &requests)?;
        ports.serve(&master, requests)?;
        tokio::spawn(crate::maintenance::keep_up(Arc::clone(&master)));
        crate::pillars::keep_fresh(&master)?;
        tokio::spawn(git_pillar::keep_fetched(Arc::clone(&master)));
        gitfs::keep_fetched(&master)?;
        crate::presence::keep_announcing(&master)?;
        crate::engines::start(&master);
        crate::schedule::keep_running(&master)?;
        log::info!("The master is listening");
        let (stop, stopped) = oneshot::channel::<()>();
        ready(Box::new(|| drop(stop)));
        let _ = stopped.await;
        Result::<_>::Ok(master)
    })?;
    runtime.shutdown_timeout(GRACE);
    master.bus.returners.finish(GRACE);
    master.bus.finish(GRACE);
    if master.cluster.is_some() { Ok(()) } else { SqliteStore::new(&master.config).hand_back() }
}
