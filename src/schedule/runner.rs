//! Gives the device a command: a change of memory, or one run of a job with its repeats, passes and swaps.

use std::{
    any::TypeId,
    sync::{Arc, atomic::Ordering::Relaxed},
};

use bevy::prelude::*;

use super::{
    connection::Connection,
    step::{Cause, MAX_DEPTH, Pass, Step, Work},
};
use crate::{
    driver::{ClError, Event, Queue, Result, fail, launching_for, lock},
    memory::{self, Applied, Editor, EventRoom, MemoryCommand, Slots},
    pass::{ClKernel, Clock, Dependencies, Inputs, Outputs, Prepare, Readiness, Record},
};

/// Why a run broke off or cannot start, and whose work that is due to.
pub(super) struct Fault {
    pub entity: Entity,
    pub error: ClError,
}

pub(super) struct Runner {
    pub slots: Slots,
    /// What the commands so far have left for the scheduler.
    pub outputs: Outputs,
    pub applied: Applied,
    /// Whether the memory in the slots has yet to be made in a new context.
    is_released: bool,
    /// The context, or why there is none.
    connection: Result<Connection, ClError>,
}

impl Default for Runner {
    fn default() -> Self {
        let (slots, outputs, applied) = default();
        Self {
            slots,
            outputs,
            applied,
            is_released: false,
            connection: Err(fail!(Unavailable, "there is no OpenCL context")),
        }
    }
}

impl Runner {
    pub fn is_connected(&self) -> bool {
        self.connection.is_ok()
    }

    pub fn connection(&mut self) -> Option<&mut Connection> {
        self.connection.as_mut().ok()
    }

    /// Replaces the context. The passes have let go of the last one.
    pub fn connect(&mut self, world: &mut World, connection: Result<Connection, ClError>) {
        memory::release(world, &mut self.slots);
        if let Ok(earlier) = &self.connection {
            earlier.allocator.backups.release();
        }
        self.outputs.timed = connection.as_ref().is_ok_and(|it| it.allocator.queue.is_profiling()).then(Vec::new);
        (self.is_released, self.connection) = (true, connection);
    }

    /// Brings the contents of all buffers and images to the host, for the next context.
    pub fn evacuate(&self, world: &mut World) -> Result<()> {
        let Ok(Connection { allocator, .. }) = &self.connection else { return Ok(()) };
        allocator.backups.evacuate(&allocator.queue)?;
        memory::evacuate(world, &self.slots, &allocator.queue)
    }

    fn editor(&mut self) -> Editor<'_> {
        let allocator = self.connection.as_ref().ok().map(|connection| &connection.allocator);
        Editor { slots: &mut self.slots, allocator, applied: &mut self.applied }
    }

    /// Brings back the memory of the last context, unless that has been done.
    pub fn restore_memory(&mut self) {
        if std::mem::take(&mut self.is_released) {
            memory::allocate_again(&mut self.editor());
        }
    }

    pub fn apply(&mut self, command: MemoryCommand) {
        command.apply(&mut self.editor());
    }

    /// The work's named queue, if it has one.
    pub fn open_queue(&mut self, work: &Work) -> Result<Option<Arc<Queue>>> {
        let Connection { queues, allocator, .. } = self.connection.as_mut().map_err(|reason| reason.clone())?;
        work.queue.as_ref().map(|wanted| queues.open(wanted, &allocator.queue)).transpose()
    }

    /// Whether a named queue may be given work of `frame`.
    pub fn has_room(&mut self, queue: &Queue, frame: u64) -> bool {
        self.connection().is_none_or(|it| it.queues.has_room(queue, frame, it.frames_in_flight))
    }

    /// Marks the end of a run on a named queue.
    pub fn fence(&mut self, queue: &Queue, frame: u64) -> Result<Event> {
        self.connection.as_mut().map_err(|reason| reason.clone())?.queues.fence(queue, frame)
    }

    /// Whether an entity's own passes can run on the memory as it is now.
    pub fn prepare(&mut self, world: &World, entity: Entity, work: &Work) -> Result<Readiness> {
        let named = self.open_queue(work)?;
        let Connection { allocator, builder, .. } = self.connection.as_mut().map_err(|reason| reason.clone())?;
        if work.is_too_deep {
            return Err(fail!(
                Invalid,
                "its pipelines form a cycle, or are nested more than {MAX_DEPTH} deep; check each `ClPassOf`"
            ));
        }
        let (queue, extent) = (named.as_deref().unwrap_or(&allocator.queue), work.shape.as_ref().map(|it| &it.extent));
        let inputs = Inputs { world, entity, queue, slots: &self.slots, uses: &work.uses, clones: &[], extent };
        let (mut earlier, mut found) = (lock(&work.dependencies), Dependencies::default());
        let mut result = extent.map_or(Ok(()), |extent| extent.check(&self.slots)).map(|()| Readiness::Ready);
        if inputs.count().is_some() && work.passes.iter().all(|pass| pass.kind.id != TypeId::of::<ClKernel>()) {
            result = Err(fail!(
                Invalid,
                "only a `ClKernel` takes its size from events or from `ClDispatch::with_count`; an algorithm has a \
                 `with_count` of its own"
            ));
        }
        // All are prepared, so that their builds overlap and each lets go of memory that is gone.
        for pass in &work.passes {
            let state = &mut *lock(&pass.state);
            (state.prepared_for, state.epoch) = (Some(work.serial), None);
            let mut cx = Prepare { inputs, builder, earlier: &earlier, found: &mut found };
            let prepared = state.of.prepare(pass.copy.as_ref(), &mut cx);
            state.pushes = std::mem::take(&mut found.pushes);
            if result.is_ok() && prepared != Ok(Readiness::Ready) {
                result = prepared;
            }
        }
        *earlier = found;
        let readiness = result?;
        work.swaps.iter().try_for_each(|pair| self.slots.check_swap(*pair)).map(|()| readiness)
    }

    /// Enqueues a run that has passed its checks, on a named queue or else on the main one.
    #[inline]
    pub fn run(&mut self, world: &World, step: &Step, queue: Option<&Queue>, clock: &Clock) -> Result<(), Fault> {
        self.run_step(world, step, queue, clock, true)
    }

    /// The calls of its passes are made only when it `is_first` reached, however often the pipelines round it repeat.
    fn run_step(
        &mut self,
        world: &World,
        step: &Step,
        queue: Option<&Queue>,
        clock: &Clock,
        is_first: bool,
    ) -> Result<(), Fault> {
        let (work, mut clock) = (&*step.work, *clock);
        let (repeated, following) = work.passes.split_at(work.repeated);
        let repeats = work.shape.as_ref().map_or(1, |shape| shape.repeat);
        for repeat in 0..repeats {
            if repeats > 1 {
                clock.repeat = repeat;
            }
            for pass in repeated {
                self.record(world, step, pass, queue, &clock).map_err(|error| Fault { entity: step.entity, error })?;
            }
            let is_first = is_first && repeat == 0;
            for child in step.children() {
                if child.cause == Cause::Regular || child.cause.is_call() && is_first {
                    self.run_step(world, child, queue, &clock, is_first)?;
                }
            }
            for pair in &work.swaps {
                self.slots.swap(*pair);
            }
        }
        for pass in following {
            self.record(world, step, pass, queue, &clock).map_err(|error| Fault { entity: step.entity, error })?;
        }
        work.runs.store(work.runs.load(Relaxed) + 1, Relaxed);
        Ok(())
    }

    #[inline]
    fn record(&mut self, world: &World, step: &Step, pass: &Pass, queue: Option<&Queue>, clock: &Clock) -> Result<()> {
        let (entity, work, mut state) = (step.entity, &*step.work, lock(&pass.state));
        // Another run of the job has used the state since.
        if state.prepared_for != Some(work.serial) {
            drop(state);
            if self.prepare(world, entity, work)? == Readiness::Pending {
                return Err(fail!(Invalid, "it was `Ready`, and then `Pending` with nothing changed"));
            }
            state = lock(&pass.state);
        }
        let Connection { allocator, .. } = self.connection.as_ref().map_err(Clone::clone)?;
        let (queue, extent) = (queue.unwrap_or(&allocator.queue), work.shape.as_ref().map(|shape| &shape.extent));
        for (messages, room) in &state.pushes {
            let size = extent.map_or(Ok(1.into()), |extent| extent.resolve(&self.slots))?;
            let events = extent.and_then(|extent| extent.events(&self.slots));
            let over = events.and_then(|events| world.get::<EventRoom>(events.entity));
            let capacity = room.add_launch(size.items.into_iter().fold(1, usize::saturating_mul), over);
            room.grow(*messages, capacity, &mut self.slots, (allocator, queue))?;
        }
        let (slots, epoch) = (&self.slots, self.slots.epoch());
        let has_moved = state
            .epoch
            .replace(epoch)
            .is_none_or(|last| last != epoch && work.uses.entities().any(|entity| slots.has_moved_since(entity, last)));
        let inputs = Inputs { world, entity, queue, slots, uses: &work.uses, clones: &[], extent };
        let run = work.runs.load(Relaxed);
        let mut cx = Record { inputs, allocator, clock, run, has_moved, outputs: &mut self.outputs };
        launching_for(entity.to_bits(), || state.of.record(pass.copy.as_ref(), &mut cx))?;
        if let Some(memory) = self.outputs.replaced.take() {
            self.slots.replace_buffer(entity, memory);
        }
        Ok(())
    }
}
