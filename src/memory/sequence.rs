//! Puts calls on different components in order.
//!
//! A request, a write and a change of an argument are made on three components, with no world at hand.
//! So each is stamped from one counter.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// It is always even. The odd sequence numbers in between belong to single calls.
static NOW: AtomicU64 = AtomicU64::new(2);

/// A point in the order of calls.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct SequenceNumber(pub u64);

impl SequenceNumber {
    /// Before any call.
    pub const START: Self = Self(0);
    /// After all calls.
    pub const END: Self = Self(u64::MAX);

    /// For a change, which can share its sequence number with other changes.
    pub fn now() -> Self {
        Self(NOW.load(Relaxed))
    }

    /// For a call that sees the changes before it, and none after it.
    pub fn unique() -> Self {
        Self(NOW.fetch_add(2, Relaxed) + 1)
    }
}
