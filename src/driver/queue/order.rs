//! Commands that move no data: markers, barriers and migrations.

use super::{
    command::Command,
    handle::Queue,
    operation::{Call, Operation},
};
use crate::driver::{
    context::hazards::UseKind,
    memory::view::Memory,
    sys::{cl, error::Result},
};

impl Queue {
    /// Waits for all that was enqueued, without spinning a core.
    pub fn finish(&self) -> Result<()> {
        self.marker().wait()
    }

    /// Completes when its wait list has, or with an empty list when all earlier commands have.
    pub fn marker(&self) -> Command<'_> {
        Command::new(self, Ok(Operation::new([], Call::Marker)))
    }

    /// A [`marker`](Self::marker) that later commands wait for, also on an out-of-order queue.
    pub fn barrier(&self) -> Command<'_> {
        Command::new(self, Ok(Operation::new([], Call::Barrier)))
    }

    /// Moves memory to this queue's device ahead of its use there.
    pub fn migrate<'a>(&'a self, memory: &'a impl Memory) -> Command<'a> {
        self.migrate_with(memory, 0)
    }

    /// Moves memory off its device, to the host.
    pub fn migrate_to_host<'a>(&'a self, memory: &'a impl Memory) -> Command<'a> {
        self.migrate_with(memory, cl::CL_MIGRATE_MEM_OBJECT_HOST)
    }

    fn migrate_with<'a>(&'a self, memory: &'a impl Memory, flags: u64) -> Command<'a> {
        let object = memory.view().object;
        Command::new(self, Ok(Operation::new([(&**object, UseKind::Write)], Call::Migrate(object, flags))))
    }
}
