//! Sends the indices of a shared mesh, and how many of them are drawn.

use std::{
    collections::HashMap,
    sync::{LazyLock, Mutex},
};

use bevy::prelude::*;
use wgpu::PrimitiveTopology;

use super::{
    channel::Channel,
    delivery::{AssetTarget, Outbox},
    meshes::{LEAST_INDICES, has_hidden_vertex},
    pool::WORD,
    shared::Geometry,
    sharing::ClSharing,
};
use crate::{
    driver::{Arg, Result, Scalar, lock},
    memory::{ClField, Slots},
    pass::{Prepare, Readiness, Record},
    program::ClProgram,
    render::{
        field::{Field, FieldStamp, Role},
        kernels::{Kernels, embedded},
    },
};

const INDICES: Role = Role { name: "indices", types: "`u32`", accepts: &[(Scalar::U32, 1)] };

/// For each mesh that was handed over this frame, a buffer that holds how many of its indices are drawn.
#[derive(Resource, Default)]
pub(super) struct DrawCounts(pub Mutex<HashMap<AssetId<Mesh>, wgpu::Buffer>>);

pub(super) fn forget_counts(mut counts: ResMut<DrawCounts>) {
    *counts = DrawCounts::default();
}

#[derive(Default)]
pub(super) struct IndexPacker(Kernels);

/// What one upload of a mesh has been sent.
#[derive(Default)]
pub(super) struct SentIndices {
    channel: Channel,
    count: Option<wgpu::Buffer>,
    last: Option<([FieldStamp; 2], [u32; 6])>,
}

fn fields(slots: &Slots, geometry: Geometry) -> Result<[Field; 2]> {
    Ok([
        Field::find(slots, geometry.indices.map(ClField::from), INDICES, 0)?,
        Field::find(slots, geometry.count.map(ClField::from), Role::COUNT, 1)?,
    ])
}

impl IndexPacker {
    pub fn prepare(&mut self, geometry: Geometry, cx: &mut Prepare) -> Result<Readiness> {
        static PROGRAM: LazyLock<ClProgram> = embedded!("sharing/indices.cl");
        let [indices, count] = &fields(cx.slots, geometry)?;
        let Some(program) = cx.build(&PROGRAM, &default())? else { return Ok(Readiness::Pending) };
        self.0.load(&program, cx.context().device())?;
        if !cx.context().device().is_builtin() {
            return Ok(Readiness::Ready);
        }
        // A mesh that gains or loses its indices or its count is blank until they are packed. So the pipelines for two
        // buffers and for one are both made before anything is drawn.
        let one = if indices.is_present() { indices } else { count };
        let states = [
            self.0.prepare("pack_indices", [])?,
            self.0.prepare("pack_indices", one.args(one).into_iter().chain(one.args(one)))?,
            self.0.prepare("pack_indices", indices.args(count).into_iter().chain(count.args(indices)))?,
        ];
        Ok(if states.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
    }

    /// `id` has been fitted to `geometry`, and to `vertex_bytes`.
    pub fn send(
        &mut self,
        sent: &mut SentIndices,
        (id, geometry, vertex_bytes): (AssetId<Mesh>, Geometry, usize),
        sharing: &ClSharing,
        cx: &Record,
    ) -> Result<()> {
        let world = cx.world();
        let Some(mesh) = world.resource::<Assets<Mesh>>().get(id).filter(|mesh| mesh.try_attributes().is_ok()) else {
            return Ok(());
        };
        let fields = fields(cx.slots, geometry)?;
        let vertices = mesh.count_vertices().min(vertex_bytes / mesh.get_vertex_size().max(1) as usize);
        let capacity = if fields[0].is_present() { fields[0].len } else { vertices };
        let per_primitive = match mesh.primitive_topology() {
            PrimitiveTopology::TriangleList => 3,
            PrimitiveTopology::LineList => 2,
            _ => 1,
        };
        let room = capacity.max(LEAST_INDICES);
        let hidden = if has_hidden_vertex(mesh) { mesh.count_vertices().saturating_sub(1) } else { 0 };
        let numbers = [capacity, vertices, per_primitive, mesh.primitive_topology().is_strip().into(), hidden, room]
            .map(|number| number as u32);

        let count = sent.count.take().map_or_else(|| count_buffer(sharing), Ok)?;
        let count = sent.count.insert(count).clone();
        let now = Some((fields.each_ref().map(Field::stamp), numbers));
        if sent.last.take() != now || sent.channel.has_missed() {
            let size = self.0.at_least(room);
            let transfer = sent.channel.send(sharing, (1 + room) * WORD, |slot| {
                let [indices, count] = &fields;
                let args =
                    indices.args(count).into_iter().chain(count.args(indices)).chain(numbers.iter().map(Arg::value));
                // SAFETY: these are the kernel's arguments in order, the indices have `capacity` values, and the
                // slot has one more than `room`.
                unsafe { self.0.launch(&sharing.queue, "pack_indices", args.chain([slot.into()]), size) }
            })?;
            world.resource::<Outbox>().post_to_asset(transfer, AssetTarget::Indices { id, count: count.clone() });
        }
        sent.last = now;
        lock(&world.resource::<DrawCounts>().0).insert(id, count);
        Ok(())
    }
}

fn count_buffer(sharing: &ClSharing) -> Result<wgpu::Buffer> {
    let usage = wgpu::BufferUsages::COPY_DST | wgpu::BufferUsages::COPY_SRC;
    let (label, size) = (Some("OpenCL index count"), WORD as u64);
    sharing.create(|device| {
        device.create_buffer(&wgpu::BufferDescriptor { label, size, usage, mapped_at_creation: false })
    })
}
