//! How many particles an effect's buffers need room for.
//!
//! The host knows its own births, and learns of deaths a few frames late. That bounds what is alive from above. Births
//! on the device are not known ahead, so they have an allowance, past which they come to the host and raise it.

use std::collections::VecDeque;

/// Capacities are whole multiples of this.
pub(super) const STEP: u64 = 1024;
/// Room is given back once most of it has been unused for so many frames.
const PATIENCE: u32 = 120;
/// The most room that is kept for children and events before any has been seen.
const MOST_AHEAD: u64 = 1 << 18;

/// So many parents that find no room in one frame can come to the host: what `ClEvents::growing` makes room for ahead.
const MOST_LATE: u64 = 1 << 19;

/// The births that parents and events may ask for at once.
#[derive(Clone, Copy, Default)]
pub(super) struct Demand {
    births: u64,
    parents: u64,
    most_each: u64,
}

impl Demand {
    pub fn add(&mut self, parents: u64, each: u32) {
        self.births += parents * u64::from(each);
        self.parents += parents;
        self.most_each = self.most_each.max(each.into());
    }

    pub fn is_some(&self) -> bool {
        self.births > 0
    }

    /// The room that keeps most of them on the device, and loses none.
    fn room(&self) -> u64 {
        self.births.min(MOST_AHEAD) + self.parents.saturating_sub(MOST_LATE) * self.most_each
    }
}

/// What the device had after a run.
#[derive(Clone, Copy, Default)]
pub(super) struct Census {
    pub run: u32,
    pub count: u32,
    pub from_device: u32,
}

/// A size that grows at once, and shrinks late.
#[derive(Default)]
struct Size {
    value: u64,
    frames_unused: u32,
}

impl Size {
    /// Makes it `wanted` if it is less than `needed`, or has long been far more.
    fn follow(&mut self, needed: u64, wanted: u64) {
        self.frames_unused = if wanted * 2 < self.value { self.frames_unused + 1 } else { 0 };
        if needed > self.value || self.frames_unused > PATIENCE {
            *self = Self { value: wanted, frames_unused: 0 };
        }
    }
}

#[derive(Default)]
pub(super) struct Room {
    pub census: Census,
    /// The host's births in each run since the census.
    births: VecDeque<(u32, u64)>,
    allowance: Size,
    /// The most that can be alive from the device. It trails an allowance that was lowered.
    reserved: u64,
    /// The first run that has the present allowance.
    allowed_since: u32,
    capacity: Size,
}

impl Room {
    pub fn take_census(&mut self, census: Census) {
        self.census = census;
        self.births.retain(|(run, _)| *run > census.run);
        if census.run >= self.allowed_since {
            self.reserved = self.allowance.value.max(census.from_device.into());
        }
    }

    /// Starts over with no particles, after `run`.
    pub fn clear(&mut self, run: u32) {
        self.take_census(Census { run, count: 0, from_device: 0 });
    }

    /// For a pool with no particles, which has no runs and so no census.
    pub fn rest(&mut self) {
        self.reserved = self.allowance.value;
    }

    pub fn add_births(&mut self, run: u32, count: u64) {
        self.births.push_back((run, count));
    }

    /// The living of the census, and the host's births since.
    pub fn population(&self) -> u64 {
        u64::from(self.census.count) + self.births.iter().map(|(_, count)| count).sum::<u64>()
    }

    /// The allowance from `run` on. `refused` are the births that have just had no room.
    pub fn allow(&mut self, run: u32, demand: Demand, refused: u64, limit: u64) -> u32 {
        let before = self.allowance.value;
        let steady = u64::from(self.census.from_device) * 5 / 4 + demand.room();
        let needed = if refused > 0 { steady.max(before + refused) } else { steady };
        self.allowance.follow(needed, needed + needed / 2);
        self.allowance.value = self.allowance.value.min(limit);
        if self.allowance.value != before {
            (self.reserved, self.allowed_since) = (self.reserved.max(self.allowance.value), run);
        }
        self.allowance.value as u32
    }

    pub fn capacity(&mut self, limit: u64) -> usize {
        let needed = (self.population().saturating_sub(self.census.from_device.into()) + self.reserved).max(1);
        // A large effect has less to spare, since each place costs time when it is drawn.
        let spare = (needed / 8).max(needed.min(1 << 16));
        self.capacity.follow(needed, (needed + spare).next_multiple_of(STEP));
        self.capacity.value = self.capacity.value.min(limit);
        self.capacity.value as usize
    }
}
