//! A limit on how many of something there are, in all and for each holder.

use std::sync::{Arc, Mutex, PoisonError};

pub struct Quota<K> {
    holders: Mutex<Vec<K>>,
    in_all: usize,
    each: usize,
}

/// Is given back when dropped.
pub struct Share<K: PartialEq>(Arc<Quota<K>>, K);

impl<K: PartialEq + Clone> Quota<K> {
    pub fn new(in_all: usize, each: usize) -> Arc<Self> {
        Self { holders: Mutex::default(), in_all, each }.into()
    }

    pub fn take(self: &Arc<Self>, holder: K) -> Option<Share<K>> {
        let mut holders = self.holders.lock().unwrap_or_else(PoisonError::into_inner);
        (holders.len() < self.in_all && holders.iter().filter(|other| **other == holder).count() < self.each).then(
            || {
                holders.push(holder.clone());
                Share(Arc::clone(self), holder)
            },
        )
    }
}

impl<K: PartialEq> Drop for Share<K> {
    fn drop(&mut self) {
        let mut holders = self.0.holders.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(index) = holders.iter().position(|holder| *holder == self.1) {
            holders.swap_remove(index);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn nobody_takes_all_and_shares_come_back() {
        let quota = Quota::new(3, 2);
        let shares = ["ann", "ann", "ann", "bob", "eve"].map(|name| quota.take(name));
        assert_eq!(shares.each_ref().map(Option::is_some), [true, true, false, true, false]);
        drop(shares);
        assert!(quota.take("eve").is_some());
    }
}
