//! Works out where things are drawn in this frame.

use std::any::TypeId;

use bevy::prelude::*;

use super::{
    motion::{Blended, Fields, Moving, PROGRAM, Snapshots, buffer_for},
    recorder::{Recorder, Recorders},
};
use crate::{
    driver::{Arg, Buffer, Result, lock},
    pass::{Prepare, Readiness, Record},
    render::kernels::Kernels,
    schedule::OwnTicks,
};

/// A part of the state of a pass that draws.
#[derive(Default)]
pub(crate) struct Blender {
    kernels: Kernels,
    drawn: Option<Buffer<u8>>,
}

impl Blender {
    pub fn prepare(&mut self, moving: &impl Moving, cx: &mut Prepare) -> Result<Readiness> {
        let Some(motion) = moving.motion() else {
            *self = default();
            return Ok(Readiness::Ready);
        };
        Fields::find(cx.slots, &motion)?;
        let Some(program) = cx.build(&PROGRAM, &default())? else { return Ok(Readiness::Pending) };
        self.kernels.load(&program, cx.context().device()).map(|()| Readiness::Ready)
    }

    /// For the built-in device, once it is ready: whether its kernels and the recorder's can be launched with no wait,
    /// and fields that lie as those of [`Self::blend`] will.
    pub fn prepare_pipelines(&mut self, moving: &impl Moving, cx: &Prepare) -> Result<Option<(Readiness, Blended)>> {
        let Some(motion) = moving.motion() else { return Ok(None) };
        let fields = Fields::find(cx.slots, &motion)?;
        let stand_ins = if motion.mirror(cx.world()).is_some() { 0 } else { 2 };
        let both = [
            self.kernels.prepare("take_snapshot", fields.args().chain(fields.count.args(&fields.positions)))?,
            self.kernels.prepare("blend", fields.args().chain(std::iter::repeat_n(fields.stand_in(), stand_ins)))?,
        ];
        let readiness = if both.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready };
        Ok(Some((readiness, fields.blended(&Buffer::uninitialised(cx.context(), size_of::<Vec4>())?, 1.0))))
    }

    /// What to draw, unless that is the game's own fields.
    pub fn blend<C: Moving>(&mut self, moving: &C, cx: &Record) -> Result<Option<Blended>> {
        let (world, Some(motion)) = (cx.world(), moving.motion()) else { return Ok(None) };
        let recorder = world.resource::<Recorders>().0.get(&(cx.entity(), TypeId::of::<C>()));
        let recorder = recorder.and_then(|recorder| world.get::<Recorder>(*recorder));
        let Some(recorder) = recorder.filter(|recorder| recorder.motion == motion) else { return Ok(None) };
        let (fields, snapshots) = (Fields::find(cx.slots, &motion)?, lock(&recorder.snapshots));
        let (len, first) = (fields.positions.len, fields.positions.first_index());
        let Some(older) = snapshots.older.as_ref().filter(|_| len > 0) else { return Ok(None) };

        let mut entities = snapshots.newer.as_ref().and_then(|newer| newer.entities.clone());
        if let (None, Some([present, _])) = (&entities, recorder.mirror) {
            entities = Some(cx.slots.buffer(present.into())?.whole.clone());
        }
        let drawn = buffer_for(cx.context(), self.drawn.take(), fields.drawn_bytes())?;
        let before = UVec4::new(older.len, entities.is_some().into(), older.first, first);
        let entity_count = entities.as_ref().map_or(0, |entities| entities.len() / size_of::<u64>());
        let (sizes, fractions) = (UVec2::new(entity_count as u32, fields.drawn_stride()), fractions(world, &snapshots));
        let rest = [
            entities.as_ref().map_or(fields.stand_in(), Arg::from),
            older.rows.as_ref().map_or(fields.stand_in(), Arg::from),
            (&older.records).into(),
            Arg::value(&before),
            Arg::value(&sizes),
            Arg::value(&fractions),
            (&drawn).into(),
        ];
        // SAFETY: these are the kernel's arguments in order. Each field has `len` values, `drawn`
        // has room for as many, and the snapshot and the entities have the lengths that are given.
        unsafe { self.kernels.launch(cx.queue(), "blend", fields.args().chain(rest), self.kernels.at_least(len)) }?;

        Ok(Some(fields.blended(self.drawn.insert(drawn), fractions.x)))
    }
}

/// How much of the next tick has passed, now and one frame ago.
fn fractions(world: &World, snapshots: &Snapshots) -> Vec2 {
    let (taken, tick_secs) = snapshots.time;
    let fraction = if world.contains_resource::<OwnTicks>() {
        // Whatever runs those ticks keeps its own clock.
        world.get_resource::<Time<Virtual>>().map(|time| (time.elapsed_secs_f64() - taken) as f32 / tick_secs)
    } else {
        world.get_resource::<Time<Fixed>>().map(Time::<Fixed>::overstep_fraction)
    };
    let now = fraction.filter(|fraction| *fraction >= 0.0).map_or(1.0, |fraction| fraction.min(1.0));
    let frame = world.get_resource::<Time<Virtual>>().map(|time| time.delta_secs() / tick_secs);
    Vec2::new(now, now - frame.filter(|frame| frame.is_finite()).unwrap_or(0.0))
}
