//! What each piece of memory was last used by, so that commands on different queues keep their order.

use std::sync::{
    Arc, Mutex,
    atomic::{AtomicBool, AtomicIsize, AtomicU8, AtomicU64, Ordering::Relaxed},
};

use smallvec::SmallVec;

use super::event::Event;
use crate::driver::sys::{
    error::{ClError, Result, fail},
    lock,
};

/// What a command does to a piece of memory. All but `Read` count as writes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum UseKind {
    Read,
    Write,
    /// Hands it to a graphics API.
    Release,
    /// Takes it back.
    Acquire,
    /// Hands it to the host.
    Map,
    Unmap,
}

/// What decides whether a command on one queue follows a command on another.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct QueueId {
    /// No two queues of the process have the same.
    pub serial: u64,
    pub is_main: bool,
    pub is_in_order: bool,
}

/// A command on a queue other than the main one.
struct ExtraUse {
    queue: QueueId,
    event: Event,
    writes: bool,
}

// Who may use a piece of memory.
const OPENCL: u8 = 0;
const GRAPHICS: u8 = 1;
const HOST: u8 = 2;

/// The last write of one allocation and the reads since, shared by all views and sub-buffers of it.
///
/// Commands change it only under their context's lock, so they use plain loads and stores. The fields are
/// atomic so that anyone may look without that lock.
pub(crate) struct History {
    pub context_id: u64,
    /// It starts where no other allocation's count will get to.
    writes: AtomicU64,
    owner: AtomicU8,
    /// Commands on the main queue make no event, so waiting for one takes a marker.
    written_on_main: AtomicBool,
    used_on_main: AtomicBool,
    /// Whether `extra_uses` has any, which saves most commands its lock.
    has_extra_uses: AtomicBool,
    /// Whether code outside this crate has had a handle to it.
    exported: AtomicBool,
    /// How many [`MapClaim`]s it has, or -1 once it may never be mapped.
    map_claims: AtomicIsize,
    extra_uses: Mutex<Vec<ExtraUse>>,
}

/// What a command has to wait for.
#[derive(Default)]
pub(crate) struct Waits {
    pub events: SmallVec<[Event; 2]>,
    pub main_queue: bool,
}

impl History {
    pub fn new(context_id: u64) -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self {
            context_id,
            writes: AtomicU64::new(NEXT.fetch_add(1 << 32, Relaxed)),
            owner: AtomicU8::new(OPENCL),
            written_on_main: AtomicBool::new(false),
            used_on_main: AtomicBool::new(false),
            has_extra_uses: AtomicBool::new(false),
            exported: AtomicBool::new(false),
            map_claims: AtomicIsize::new(0),
            extra_uses: Mutex::default(),
        }
    }

    /// The history of memory that starts out with a graphics API.
    pub fn released(context_id: u64) -> Self {
        Self { owner: AtomicU8::new(GRAPHICS), ..Self::new(context_id) }
    }

    /// Adds to `waits` what must end before a use of this `kind` may happen on `queue`.
    #[inline]
    pub fn conflicts(&self, kind: UseKind, queue: QueueId, waits: &mut Waits) -> Result<()> {
        let needed = match kind {
            UseKind::Unmap => HOST,
            UseKind::Acquire => GRAPHICS,
            _ => OPENCL,
        };
        let owner = self.owner.load(Relaxed);
        if owner != needed {
            return Err(wrong_owner(owner));
        }
        let writes = kind != UseKind::Read;
        if !queue.is_main {
            waits.main_queue |= if writes { &self.used_on_main } else { &self.written_on_main }.load(Relaxed);
        }
        if self.has_extra_uses.load(Relaxed) {
            self.extra_conflicts(writes, queue, waits);
        }
        Ok(())
    }

    fn extra_conflicts(&self, writes: bool, queue: QueueId, waits: &mut Waits) {
        for earlier in lock(&self.extra_uses).iter() {
            // A command that has failed is left out too, or it would fail all later ones.
            if (writes || earlier.writes) && !earlier.is_ahead_on(queue) && !earlier.event.is_over() {
                waits.events.push(earlier.event.clone());
            }
        }
    }

    /// Notes a command that is in `queue`. It has an event unless that is the main queue.
    #[inline]
    pub fn record(&self, kind: UseKind, queue: QueueId, event: Option<&Event>) {
        let writes = kind != UseKind::Read;
        if writes {
            let owner = match kind {
                UseKind::Release => GRAPHICS,
                UseKind::Map => HOST,
                _ => OPENCL,
            };
            self.owner.store(owner, Relaxed);
            self.writes.store(self.writes.load(Relaxed) + 1, Relaxed);
            self.written_on_main.store(queue.is_main, Relaxed);
        }
        if writes || queue.is_main {
            self.used_on_main.store(queue.is_main, Relaxed);
        }
        if !queue.is_main || self.has_extra_uses.load(Relaxed) {
            self.record_extra(writes, queue, event.filter(|_| !queue.is_main));
        }
    }

    fn record_extra(&self, writes: bool, queue: QueueId, event: Option<&Event>) {
        let mut uses = lock(&self.extra_uses);
        // A write has waited for every earlier use, and a read for those ahead of it on its queue.
        uses.retain(|earlier| !writes && (earlier.writes || !earlier.is_ahead_on(queue)) && !earlier.event.is_over());
        uses.extend(event.map(|event| ExtraUse { queue, event: event.clone(), writes }));
        self.has_extra_uses.store(!uses.is_empty(), Relaxed);
    }

    /// Whether the host has it. Once no mapping is left, that means that unmapping failed.
    pub fn is_mapped(&self) -> bool {
        self.owner.load(Relaxed) == HOST
    }

    /// A number that each write changes, and that differs between allocations.
    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// Whether a queue other than the main one is still using it.
    pub fn is_busy_elsewhere(&self) -> bool {
        self.has_extra_uses.load(Relaxed) && lock(&self.extra_uses).iter().any(|it| !it.event.is_over())
    }

    pub fn wait_for_extra_queues(&self) {
        let events: Vec<_> = lock(&self.extra_uses).iter().map(|it| it.event.clone()).collect();
        for event in &events {
            event.wait_until_over();
        }
    }

    /// Whether a queue other than the main one is still writing it.
    pub fn is_written_elsewhere(&self) -> bool {
        self.has_extra_uses.load(Relaxed) && lock(&self.extra_uses).iter().any(|it| it.writes && !it.event.is_over())
    }

    /// Safe calls of `ocl` can write its buffers at any time, so a slice of one could change while borrowed.
    #[cfg(feature = "ocl")]
    pub fn forbid_mapping(&self) -> Result<()> {
        let forbidden = self.map_claims.try_update(Relaxed, Relaxed, |claims| (claims <= 0).then_some(-1));
        forbidden.map(drop).map_err(|_| wrong_owner(HOST))
    }

    pub fn mark_exported(&self) {
        self.exported.store(true, Relaxed);
    }

    pub fn is_exported(&self) -> bool {
        self.exported.load(Relaxed)
    }
}

/// Held from the making of a map command to the end of its mapping.
pub(crate) struct MapClaim(Arc<History>);

impl MapClaim {
    pub fn new(history: &Arc<History>) -> Result<Self> {
        match history.map_claims.try_update(Relaxed, Relaxed, |claims| (claims >= 0).then_some(claims + 1)) {
            Ok(_) => Ok(Self(history.clone())),
            Err(_) => Err(fail!(Invalid, "memory that is shared with `ocl` cannot be mapped; `read` and `write` it")),
        }
    }
}

impl Drop for MapClaim {
    fn drop(&mut self) {
        self.0.map_claims.fetch_sub(1, Relaxed);
    }
}

impl ExtraUse {
    fn is_ahead_on(&self, queue: QueueId) -> bool {
        self.queue == queue && queue.is_in_order
    }
}

#[cold]
fn wrong_owner(owner: u8) -> ClError {
    match owner {
        HOST => fail!(Invalid, "the memory is mapped; drop the mapping first"),
        GRAPHICS => fail!(Invalid, "the memory is not acquired; acquire it first"),
        _ => fail!(Invalid, "the object is already acquired"),
    }
}
