//! Works out where things are drawn in this frame.

use std::any::TypeId;

use bevy::prelude::*;

use super::{
    motion::{Fields, Moving, PROGRAM, Snapshots, buffer_for},
    recorder::{Recorder, Recorders},
};
use crate::{
    driver::{Arg, Buffer, Result, lock},
    pass::{Prepare, Readiness, Record},
    render::{field::Field, kernels::Kernels},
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
    pub fn prepare_pipelines(
        &mut self,
        moving: &impl Moving,
        cx: &Prepare,
    ) -> Result<Option<(Readiness, (Field, Field))>> {
        let Some(motion) = moving.motion() else { return Ok(None) };
        let fields = Fields::find(cx.slots, &motion)?;
        let stand_ins = if motion.mirror(cx.world()).is_some() { 0 } else { 2 };
        let both = [
            self.kernels.prepare("take_snapshot", fields.args().chain(fields.count.args(&fields.positions)))?,
            self.kernels.prepare("blend", fields.args().chain(std::iter::repeat_n(fields.stand_in(), stand_ins)))?,
        ];
        let readiness = if both.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready };
        Ok(Some((readiness, fields.blended(&Buffer::uninitialised(cx.context(), size_of::<Vec4>())?))))
    }

    /// The positions and the rotations to draw, unless those are the game's own.
    pub fn blend<C: Moving>(&mut self, moving: &C, cx: &Record) -> Result<Option<(Field, Field)>> {
        let (world, Some(motion)) = (cx.world(), moving.motion()) else { return Ok(None) };
        let recorder = world.resource::<Recorders>().0.get(&(cx.entity(), TypeId::of::<C>()));
        let recorder = recorder.and_then(|recorder| world.get::<Recorder>(*recorder));
        let Some(recorder) = recorder.filter(|recorder| recorder.motion == motion) else { return Ok(None) };
        let (fields, snapshots) = (Fields::find(cx.slots, &motion)?, lock(&recorder.snapshots));
        let (len, first) = (fields.positions.len, fields.positions.first_index());
        let Some(older) = snapshots.older.as_ref().filter(|_| len > 0) else { return Ok(None) };

        let entities = recorder.mirror.map(|[entities, _]| cx.slots.buffer(entities.into())).transpose()?;
        if entities.as_ref().is_some_and(|entities| entities.len() < first as usize + len) {
            return Ok(None);
        }
        let drawn = buffer_for(cx.context(), self.drawn.take(), fields.bytes())?;
        let before = UVec4::new(older.len, entities.is_some().into(), older.first, first);
        let fraction = fraction(world, &snapshots);
        let rest = [
            entities.map_or(fields.stand_in(), |entities| entities.whole.into()),
            older.rows.as_ref().map_or(fields.stand_in(), Arg::from),
            (&older.records).into(),
            Arg::value(&before),
            Arg::value(&fraction),
            (&drawn).into(),
        ];
        // SAFETY: these are the kernel's arguments in order. Each field and the entities have `len` values, `drawn`
        // has room for as many, and the snapshot has its own length and the same stride.
        unsafe { self.kernels.launch(cx.queue(), "blend", fields.args().chain(rest), self.kernels.at_least(len)) }?;

        Ok(Some(fields.blended(self.drawn.insert(drawn))))
    }
}

/// How much of the next tick has passed.
fn fraction(world: &World, snapshots: &Snapshots) -> f32 {
    let (taken, tick_secs) = snapshots.time;
    let fraction = if world.contains_resource::<OwnTicks>() {
        // Whatever runs those ticks keeps its own clock.
        world.get_resource::<Time<Virtual>>().map(|time| (time.elapsed_secs_f64() - taken) as f32 / tick_secs)
    } else {
        world.get_resource::<Time<Fixed>>().map(Time::<Fixed>::overstep_fraction)
    };
    fraction.filter(|fraction| *fraction >= 0.0).map_or(1.0, |fraction| fraction.min(1.0))
}
