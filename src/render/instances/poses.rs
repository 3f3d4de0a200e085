//! Packs each instance's pose, and the one that it had in the frame before.

use std::mem::offset_of;

use bevy::prelude::*;

use super::component::ClInstances;
use crate::{
    driver::{Arg, Buffer, Context, Queue, Result, Scalar, fail},
    gameplay::ClPose,
    memory::{ClField, Slots},
    render::{
        field::{Field, FieldStamp, Role},
        interpolation::{Motion, Moving},
        kernels::Kernels,
    },
};

const CLIPS: Role = Role { name: "poses", types: "`ClPose`", accepts: &[(Scalar::U32, 1)] };

fn clips_of(poses: ClField) -> ClField {
    poses.part::<ClPose, u32>(offset_of!(ClPose, clip))
}

/// The first word of each of `len` poses, which the others follow.
pub(super) fn find(slots: &Slots, poses: Option<ClField>, len: usize) -> Result<Field> {
    if let Some(poses) = poses {
        let element = poses.find(slots).map_err(|error| error.about("poses"))?.element;
        if !element.is_named::<ClPose>() {
            return Err(fail!(Invalid, "poses: `{element}` is not `ClPose`; a `ClField` names a field of a struct"));
        }
    }
    Field::find(slots, poses.map(clips_of), CLIPS, len)
}

/// Has poses interpolated between ticks. Their two times and their blend move as a position does, and a new clip is a
/// teleport.
#[derive(Component, Clone, Copy, PartialEq)]
pub(super) struct Playback(Option<Motion>);

impl Playback {
    pub fn of(instances: &ClInstances) -> Self {
        Self(instances.poses.filter(|_| instances.interpolation.is_on).map(|poses| Motion {
            positions: poses.part::<ClPose, Vec3>(offset_of!(ClPose, time)),
            rotations: None,
            teleports: Some(clips_of(poses)),
            count: instances.count,
            needs_previous: false,
        }))
    }

    pub fn keep(mut entity: EntityWorldMut, instances: &ClInstances) {
        let wanted = Self::of(instances);
        if entity.get::<Self>() != Some(&wanted) {
            entity.insert(wanted);
        }
    }
}

impl Moving for Playback {
    fn motion(&self) -> Option<Motion> {
        self.0
    }
}

/// The poses that were packed last, for motion vectors.
#[derive(Default)]
pub(super) struct History {
    rows: Option<Buffer<UVec4>>,
    /// How many of those are of the frame before.
    known: u32,
    stamps: Option<[FieldStamp; 2]>,
}

impl History {
    /// Whether `fields` are as in the frame before. The first such frame is sent too, since its motion has ended.
    pub fn is_still(&mut self, fields: [&Field; 2]) -> bool {
        let stamps = Some(fields.map(Field::stamp));
        let is_still = self.stamps == stamps;
        self.stamps = stamps;
        is_still
    }

    fn rows_for(&mut self, context: &Context, len: usize) -> Result<Buffer<UVec4>> {
        if let Some(rows) = self.rows.as_ref().filter(|rows| (len..=len * 4).contains(&rows.len())) {
            return Ok(rows.clone());
        }
        self.known = 0;
        Ok(self.rows.insert(Buffer::uninitialised(context, len + len / 8)?).clone())
    }

    /// Adds the poses to `slot`, where `pack_instances` has put `len` instances of `stride` rows. `fields` are the
    /// poses, and their interpolated times if they have those, which lag by `ahead` of a tick.
    pub fn pack(
        &mut self,
        (queue, kernels): (&Queue, &mut Kernels),
        (fields, ahead): ([&Field; 2], f32),
        (len, stride, pose_row): (usize, u32, u32),
        slot: &Buffer<u8>,
    ) -> Result<()> {
        let rows = self.rows_for(queue.context(), len)?;
        let sizes = UVec4::new(len as u32, std::mem::take(&mut self.known), stride, pose_row);
        let args = fields.into_iter().flat_map(|field| field.args(fields[0]));
        let args = args.chain([Arg::value(&ahead), Arg::value(&sizes), (&rows).into(), slot.into()]);
        let size = kernels.at_least(len);
        // SAFETY: these are the kernel's arguments in order. The fields and the history have `len` values, and the
        // slot has rows for their poses.
        unsafe { kernels.launch(queue, "pack_poses", args, size) }?;
        self.known = len as u32;
        Ok(())
    }
}
