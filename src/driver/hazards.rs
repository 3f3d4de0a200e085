//! What each piece of memory was last used by, so that commands on different queues keep their order.

use std::sync::{
    Mutex,
    atomic::{AtomicU64, Ordering::Relaxed},
};

use smallvec::SmallVec;

use super::{Event, Result, fail, ffi::Raw, lock, queue::Lane};

/// What a command does to a piece of memory.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Touch {
    Read,
    Write,
    /// Hands it to a graphics API.
    Lend,
    /// Takes it back.
    Reclaim,
    /// Hands it to the host.
    Map,
    Unmap,
}

/// Who may use a piece of memory.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Holder {
    #[default]
    OpenCl,
    Graphics,
    Host,
}

enum Use {
    /// On the main queue, where no event is made. Waiting for it takes a marker.
    Main,
    Extra(Raw, Event),
}

impl Use {
    fn is_ahead_on(&self, lane: &Lane) -> bool {
        match self {
            Self::Main => lane.is_main(),
            Self::Extra(queue, _) => queue.get() == lane.raw() && lane.is_in_order(),
        }
    }

    fn is_running_elsewhere(&self) -> bool {
        matches!(self, Self::Extra(_, event) if !event.is_over())
    }
}

#[derive(Default)]
struct Uses {
    write: Option<Use>,
    reads: SmallVec<[Use; 1]>,
    /// Earlier uses that a later one does not vouch for, because a user event may cut it short.
    unvouched: Vec<Event>,
    holder: Holder,
}

/// The history of one allocation, shared by all views and sub-buffers of it.
pub(super) struct Usage {
    uses: Mutex<Uses>,
    /// It starts where no other allocation's count will get to.
    writes: AtomicU64,
}

impl Default for Usage {
    fn default() -> Self {
        static NEXT: AtomicU64 = AtomicU64::new(0);
        Self { uses: Mutex::default(), writes: AtomicU64::new(NEXT.fetch_add(1 << 32, Relaxed)) }
    }
}

/// What a command has to wait for.
#[derive(Default)]
pub(super) struct Waits {
    pub events: SmallVec<[Event; 2]>,
    pub main_queue: bool,
}

impl Usage {
    /// The history of memory that starts out with a graphics API.
    pub fn lent() -> Self {
        Self { uses: Mutex::new(Uses { holder: Holder::Graphics, ..Uses::default() }), ..Self::default() }
    }

    /// Adds to `waits` what must end before `touch` may happen on `lane`.
    pub fn conflicts(&self, touch: Touch, lane: &Lane, waits: &mut Waits) -> Result<()> {
        let uses = lock(&self.uses);
        match (uses.holder, touch) {
            (Holder::Host, Touch::Unmap) | (Holder::Graphics, Touch::Reclaim) => {}
            (Holder::Host, _) => return Err(fail!(Invalid, "the memory is mapped; drop the mapping first")),
            (Holder::Graphics, _) => return Err(fail!(Invalid, "the memory is not acquired; acquire it first")),
            (Holder::OpenCl, Touch::Reclaim) => return Err(fail!(Invalid, "the object is already acquired")),
            (Holder::OpenCl, _) => {}
        }
        let reads = if touch == Touch::Read { &[] } else { uses.reads.as_slice() };
        for earlier in uses.write.iter().chain(reads).filter(|earlier| !earlier.is_ahead_on(lane)) {
            match earlier {
                Use::Main => waits.main_queue = true,
                // A command that has failed is left out, or it would fail all later ones.
                Use::Extra(_, event) if event.is_over() => {}
                Use::Extra(_, event) => waits.events.push(event.clone()),
            }
        }
        waits.events.extend(uses.unvouched.iter().filter(|event| !event.is_over()).cloned());
        Ok(())
    }

    /// Comes before the record of a command that may end before `waits` and the uses so far do.
    pub fn doubt(&self, waits: &[Event]) {
        let Uses { write, reads, unvouched, .. } = &mut *lock(&self.uses);
        let earlier = write.iter().chain(&*reads).filter_map(|earlier| match earlier {
            Use::Main => None,
            Use::Extra(_, event) => Some(event),
        });
        for event in earlier.chain(waits) {
            if !unvouched.iter().any(|known| known.as_raw() == event.as_raw()) {
                unvouched.push(event.clone());
            }
        }
    }

    pub fn record(&self, touch: Touch, lane: &Lane, event: Option<&Event>) {
        let this = match event {
            Some(event) if !lane.is_main() => Use::Extra(Raw(lane.raw()), event.clone()),
            _ => Use::Main,
        };
        let mut uses = lock(&self.uses);
        uses.unvouched.retain(|event| !event.is_over());
        if touch == Touch::Read {
            uses.reads
                .retain(|read| !read.is_ahead_on(lane) && (matches!(read, Use::Main) || read.is_running_elsewhere()));
            uses.reads.push(this);
        } else {
            let holder = match touch {
                Touch::Lend => Holder::Graphics,
                Touch::Map => Holder::Host,
                _ => Holder::OpenCl,
            };
            (uses.write, uses.holder) = (Some(this), holder);
            uses.reads.clear();
            self.writes.fetch_add(1, Relaxed);
        }
    }

    /// Whether the host has it. Once no mapping is left, that means that unmapping failed.
    pub fn is_mapped(&self) -> bool {
        lock(&self.uses).holder == Holder::Host
    }

    /// A number that each write changes, and that differs between allocations.
    pub fn writes(&self) -> u64 {
        self.writes.load(Relaxed)
    }

    /// Whether a queue other than the main one is still using it.
    pub fn is_busy_elsewhere(&self) -> bool {
        let uses = lock(&self.uses);
        uses.write.iter().chain(&uses.reads).any(Use::is_running_elsewhere)
            || uses.unvouched.iter().any(|event| !event.is_over())
    }

    /// Whether a queue other than the main one is still writing it.
    pub fn is_written_elsewhere(&self) -> bool {
        lock(&self.uses).write.as_ref().is_some_and(Use::is_running_elsewhere)
    }
}
