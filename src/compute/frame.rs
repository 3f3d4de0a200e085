//! The start and end of a frame: what has finished, how far ahead the host may run, and cleanup.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{ClContext, ClReadback, ClStatus, failure::Reporter, readback::Readbacks, uninstall};
use crate::{
    driver::{Event, Pending, Result},
    program::ClProgram,
};

#[derive(Resource, Default)]
pub(crate) struct Frame {
    /// Frames that have ended.
    pub(super) number: u64,
    /// Fixed ticks that have ended.
    pub(super) tick: u64,
    /// Whether memory, a program or the context has changed, so that every job is checked again.
    pub(super) recheck: bool,
    /// Whether the driver has reported an error, so that the device is tested.
    pub(super) suspect: bool,
    pub(super) readbacks: Readbacks,
    /// The end of each frame in flight, with the main queue's count of commands at that point.
    fences: VecDeque<(Event, u64)>,
    submitted: u64,
    done: u64,
}

impl Frame {
    pub(super) fn restart(&mut self) {
        let readbacks = std::mem::take(&mut self.readbacks);
        *self = Self { number: self.number, tick: self.tick, recheck: true, readbacks, ..default() };
    }

    fn note(&mut self, result: Result<()>) {
        if let Err(error) = result {
            tracing::warn!("the frame's OpenCL work failed: {error}");
            self.suspect = true;
        }
    }

    /// Forgets the frames that are over, after waiting until at most `keep` are left.
    fn pass_fences(&mut self, keep: usize) {
        while let Some((fence, count)) = self.fences.front() {
            let result = if self.fences.len() > keep { fence.wait().map(|()| true) } else { fence.poll() };
            if result == Ok(false) {
                return;
            }
            self.done = *count;
            self.fences.pop_front();
            self.note(result.map(drop));
        }
    }
}

pub(super) fn collect(
    mut frame: ResMut<Frame>,
    context: Option<ResMut<ClContext>>,
    mut programs: MessageReader<AssetEvent<ClProgram>>,
    readers: Query<(), With<ClReadback>>,
    mut reporter: Reporter,
) {
    let _span = tracing::debug_span!("OpenCL collect").entered();
    frame.recheck |= programs.read().count() > 0;
    let number = frame.number;
    frame.readbacks.deliver(number, |entity| readers.contains(entity), &mut reporter);
    if let Some(mut context) = context {
        context.bypass_change_detection().builder.forget_unused();
        frame.pass_fences(usize::MAX);
        // A game that computes every frame is idle here if anywhere.
        context.release_if_idle(frame.done);
    }
}

pub(super) fn submit(mut frame: ResMut<Frame>, context: Option<Res<ClContext>>) {
    let Some(context) = context.filter(|context| context.commands_issued() != frame.submitted) else { return };
    let _span = tracing::debug_span!("OpenCL submit").entered();
    // Counted first: another thread may enqueue after the marker.
    let count = context.commands_issued() + 1;
    let fence = context.main.marker().track().map(Pending::into_event);
    let result = fence.map(|fence| {
        frame.submitted = count;
        frame.fences.push_back((fence, count));
    });
    frame.note(result);
    if frame.fences.len() > context.settings.frames_in_flight {
        frame.pass_fences(context.settings.frames_in_flight);
    }
}

pub(super) fn clean_up(mut frame: ResMut<Frame>, context: Option<Res<ClContext>>, mut commands: Commands) {
    let _span = tracing::debug_span!("OpenCL cleanup").entered();
    frame.number += 1;
    let Some(context) = context else { return };
    if std::mem::take(&mut frame.suspect)
        && let Err(error) = context.test()
    {
        let error = error.about(format_args!("{} was lost", context.device().name()));
        tracing::error!("{error}");
        commands.queue(|world: &mut World| uninstall(world, ClStatus::Lost(error)));
        return;
    }
    context.retire(context.settings.pool_budget);
    context.release_if_idle(frame.done);
}
