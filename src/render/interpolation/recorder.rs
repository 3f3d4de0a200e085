//! The jobs that take snapshots.

use std::{
    any::TypeId,
    sync::{Arc, Mutex},
};

use bevy::{ecs::world::DeferredWorld, platform::collections::HashMap, prelude::*};

use super::motion::{Fields, Motion, Moving, PROGRAM, Snapshot, Snapshots, buffer_for};
use crate::{
    disabling::EvenDisabled,
    driver::{Buffer, Result, lock},
    gameplay::Mirrored,
    pass::{ClPass, Prepare, Readiness, Record, Uses},
    render::kernels::Kernels,
    schedule::{self, Place, Preparation, Stage, prepare_with},
};

/// A pass on an entity of its own, so that it shares no timing with what the game has put beside the drawn component.
#[derive(Component, Clone)]
pub(super) struct Recorder {
    pub motion: Motion,
    pub mirror: Option<[Entity; 2]>,
    /// Whether the positions are not in the mirror's own buffer.
    is_follower: bool,
    pub snapshots: Arc<Mutex<Snapshots>>,
}

/// The entity of the recorder for each drawn entity and its component.
#[derive(Resource, Default)]
pub(super) struct Recorders(pub HashMap<(Entity, TypeId), Entity>);

pub(crate) fn plugin<C: Moving>(app: &mut App) {
    schedule::register::<Recorder>(app, Stage::Compute, Place::EndsTick);
    app.init_resource::<Recorders>()
        .add_observer(|_: On<Add, C>, mut world: DeferredWorld| {
            prepare_with(&mut world, Preparation::Recorders, follow_changes::<C>);
        })
        .add_observer(|it: On<Remove, C>, mut recorders: ResMut<Recorders>, mut commands: Commands| {
            if let Some(recorder) = recorders.0.remove(&(it.entity, TypeId::of::<C>())) {
                commands.entity(recorder).try_despawn();
            }
        });
}

/// Gives each `C` that is interpolated a recorder of its present fields, and the others none.
fn follow_changes<C: Moving>(world: &mut World, changed: &mut QueryState<(Entity, &C), (Changed<C>, EvenDisabled)>) {
    for (entity, motion) in Vec::from_iter(changed.iter(world).map(|(entity, drawn)| (entity, drawn.motion()))) {
        let key = (entity, TypeId::of::<C>());
        let known = world.resource::<Recorders>().0.get(&key).copied();
        if known.and_then(|known| world.get::<Recorder>(known)).map(|recorder| recorder.motion) == motion {
            continue;
        }
        if let Some(known) = world.resource_mut::<Recorders>().0.remove(&key) {
            let _ = world.try_despawn(known);
        }
        if let Some(motion) = motion {
            let is_follower = world.get::<Mirrored>(motion.positions.source.entity).is_none();
            let recorder = Recorder { motion, mirror: motion.mirror(world), is_follower, snapshots: default() };
            let recorder = world.spawn((recorder, Name::new(format!("Snapshots of {entity}")))).id();
            world.resource_mut::<Recorders>().0.insert(key, recorder);
        }
    }
}

#[derive(Default)]
pub(super) struct Recording {
    /// None while they are being built.
    kernels: Option<Kernels>,
    snapshots: Arc<Mutex<Snapshots>>,
}

/// Takes the snapshots away with their context.
impl Drop for Recording {
    fn drop(&mut self) {
        *lock(&self.snapshots) = default();
    }
}

/// It is never `Pending` or `Failed`: no tick should wait for what is only drawn, and the drawn component reports
/// whatever is wrong.
impl ClPass for Recorder {
    type State = Recording;

    fn copy(&self) -> Option<Self> {
        Some(self.clone())
    }

    fn uses(&self, uses: &mut Uses) {
        let Motion { positions, rotations, teleports, count, .. } = self.motion;
        for field in [Some(positions), rotations, teleports, count.map(Into::into)].into_iter().flatten() {
            uses.read(field);
        }
        for companion in self.mirror.into_iter().flatten() {
            uses.read(companion);
        }
    }

    fn prepare(&self, recording: &mut Recording, cx: &mut Prepare) -> Result<Readiness> {
        recording.snapshots = self.snapshots.clone();
        if recording.kernels.is_none() {
            match cx.build(&PROGRAM, &default()) {
                Ok(Some(program)) => {
                    let mut kernels = Kernels::default();
                    recording.kernels = kernels.load(&program, cx.context().device()).ok().map(|()| kernels);
                }
                Ok(None) => cx.found.is_rebuilding = true,
                Err(_) => {}
            }
        }
        Ok(Readiness::Ready)
    }

    fn record(&self, recording: &mut Recording, cx: &mut Record) -> Result<()> {
        let snapshots = &mut *lock(&self.snapshots);
        let unused = std::mem::replace(&mut snapshots.older, snapshots.newer.take());
        let now = cx.world().get_resource::<Time<Virtual>>().map_or(0.0, Time::elapsed_secs_f64);
        snapshots.time = (now, cx.delta_secs());
        // With no snapshot, things are drawn where they are.
        if let (Some(kernels), Ok(fields)) = (&mut recording.kernels, Fields::find(cx.slots, &self.motion))
            && fields.positions.len > 0
        {
            let taken = self.take(kernels, &fields, unused, cx);
            snapshots.newer = taken.inspect_err(|error| tracing::debug!("no snapshot was taken: {error}")).ok();
        }
        Ok(())
    }
}

impl Recorder {
    fn take(&self, kernels: &mut Kernels, fields: &Fields, unused: Option<Snapshot>, cx: &Record) -> Result<Snapshot> {
        let [records, rows, entities] = unused.map(|it| [Some(it.records), it.rows, it.entities]).unwrap_or_default();
        let (records, len) = (buffer_for(cx.context(), records, fields.bytes())?, fields.positions.len);
        let args = fields.args().chain(fields.count.args(&fields.positions)).chain([(&records).into()]);
        // SAFETY: these are the kernel's arguments in order, each field has `len` values, and the records have room.
        unsafe { kernels.launch(cx.queue(), "take_snapshot", args, kernels.at_least(len)) }?;

        let copy = |buffer: Entity, unused: Option<Buffer<u8>>| {
            let present = cx.untyped_buffer(buffer)?.0;
            let copy = buffer_for(cx.context(), unused, present.len())?.slice(..present.len())?;
            cx.queue().copy(&present, &copy).enqueue().map(|()| copy)
        };
        let rows = self.mirror.map(|[_, present]| copy(present, rows)).transpose()?;
        let entities =
            self.mirror.filter(|_| self.is_follower).map(|[present, _]| copy(present, entities)).transpose()?;
        Ok(Snapshot { records, len: len as u32, first: fields.positions.first_index(), rows, entities })
    }
}
