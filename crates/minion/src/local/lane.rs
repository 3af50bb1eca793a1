//! A bounded queue that has a thread only while it has work.

use std::sync::{Arc, Mutex};

use rocksalt_core::config::STACK_BYTES;

use crate::lock;

pub struct Lane<T> {
    /// What its items are, for the log.
    what: &'static str,
    max_weight: usize,
    /// Takes all that is waiting.
    work: Box<dyn Fn(Vec<T>) + Send + Sync>,
    queue: Mutex<Queue<T>>,
}

struct Queue<T> {
    items: Vec<T>,
    weight: usize,
    has_thread: bool,
    dropped: u64,
}

impl<T: Send + 'static> Lane<T> {
    pub fn new(what: &'static str, max_weight: usize, work: impl Fn(Vec<T>) + Send + Sync + 'static) -> Arc<Self> {
        let queue = Mutex::new(Queue { items: Vec::new(), weight: 0, has_thread: false, dropped: 0 });
        Arc::new(Self { what, max_weight, work: Box::new(work), queue })
    }

    /// What does not fit is dropped, since waiting for room would stall the caller.
    pub fn push(self: &Arc<Self>, item: T, weight: usize) {
        let mut queue = lock(&self.queue);
        if queue.weight + weight > self.max_weight {
            queue.dropped += 1;
            if queue.dropped.is_power_of_two() {
                log::error!("The queue of {} is full, so one is dropped ({} so far)", self.what, queue.dropped);
            }
            return;
        }
        queue.weight += weight;
        queue.items.push(item);
        if !queue.has_thread {
            let lane = Arc::clone(self);
            let thread = std::thread::Builder::new().stack_size(STACK_BYTES).spawn(move || lane.empty());
            queue.has_thread = thread.inspect_err(|error| log::error!("Could not start a thread: {error}")).is_ok();
        }
    }

    fn empty(&self) {
        let take = || {
            let mut queue = lock(&self.queue);
            (queue.weight, queue.has_thread) = (0, !queue.items.is_empty());
            queue.has_thread.then(|| std::mem::take(&mut queue.items))
        };
        std::iter::from_fn(take).for_each(&self.work);
    }
}

#[cfg(test)]
mod tests {
    use std::sync::mpsc;

    use super::*;

    #[test]
    fn what_comes_during_work_waits_in_order_as_far_as_it_fits() {
        let ((given, batches), (release, released)) = (mpsc::channel(), mpsc::channel());
        let released = Mutex::new(released);
        let lane = Lane::new("numbers", 2, move |batch| {
            given.send(batch).unwrap();
            _ = lock(&released).recv();
        });
        lane.push(0, 1);
        assert_eq!(batches.recv().unwrap(), [0]);
        (1..=3).for_each(|number| lane.push(number, 1));
        release.send(()).unwrap();
        assert_eq!(batches.recv().unwrap(), [1, 2]);
    }
}
