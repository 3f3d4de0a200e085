//! What Bevy's shaders know of a mesh: its matrices, flags, tag and material.
//!
//! The first record is the entity's, and serves all instances of most materials. A fragment shader that may read
//! the matrices gets one more for each instance, which records.wgsl writes.

use bevy::{
    pbr::{MaterialBindGroupSlot, MeshTransforms, MeshUniform},
    prelude::*,
    render::{
        render_resource::{encase::StorageBuffer, *},
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::{
    crowd::Crowd,
    pack::{Instances, RECORD_BYTES},
};

/// `Placement` in vertex.wgsl, which explains the fields.
#[derive(Default, ShaderType)]
struct Placement {
    world_from_entity: Mat4,
    world_from_normal: Mat3,
    level_fades: Vec4,
    range_fades: Vec4,
    stride: u32,
    pose_row: u32,
    has_records: u32,
    first_joint: u32,
    last_joint: u32,
}

impl Placement {
    fn new(crowd: &Crowd, instances: &Instances) -> Self {
        let joints = crowd.skin.as_ref().map_or(0..1, |skin| skin.first_joint..skin.first_joint + skin.joints);
        Self {
            world_from_entity: crowd.transform.into(),
            world_from_normal: crowd.transform.matrix3.inverse().transpose().into(),
            level_fades: crowd.level_band.fades(),
            range_fades: crowd.range_band.fades(),
            stride: instances.layout.stride,
            pose_row: instances.layout.pose_row,
            has_records: instances.has_records.into(),
            first_joint: joints.start,
            last_joint: joints.end - 1,
        }
    }
}

#[derive(Default)]
pub(super) struct Records {
    buffer: Option<Buffer>,
    placement: UniformBuffer<Placement>,
}

impl Records {
    /// Makes room, and writes the entity's record and its placement, whose bindings it returns. `range_index` is the
    /// place of its `VisibilityRange` among Bevy's.
    pub fn write(
        &mut self,
        (device, queue): (&RenderDevice, &RenderQueue),
        (crowd, instances): (&Crowd, &Instances),
        material: MaterialBindGroupSlot,
        range_index: Option<u16>,
    ) -> Option<(BufferBinding<'_>, BindingResource<'_>)> {
        let bytes = RECORD_BYTES * (1 + if instances.has_records { u64::from(instances.len) } else { 0 });
        self.buffer.take_if(|old| !(bytes..=4 * bytes).contains(&old.size()));
        let buffer = self.buffer.get_or_insert_with(|| {
            // An eighth to spare, so that a crowd that grows by a little keeps its buffer.
            let size = (bytes + bytes / 8).min(device.limits().max_buffer_size);
            let (label, usage) = (Some("OpenCL instance records"), BufferUsages::STORAGE | BufferUsages::COPY_DST);
            device.create_buffer(&BufferDescriptor { label, size, usage, mapped_at_creation: false })
        });
        let transforms = MeshTransforms {
            world_from_local: crowd.transform.into(),
            previous_world_from_local: crowd.previous_transform.into(),
            flags: crowd.flags.bits() | u32::from(range_index.unwrap_or(u16::MAX)),
        };
        let mut record = StorageBuffer::new([0; RECORD_BYTES as usize]);
        record.write(&MeshUniform::new(&transforms, 0, material, None, None, None, crowd.tag)).ok()?;
        queue.write_buffer(buffer, 0, record.as_ref());
        self.placement.set(Placement::new(crowd, instances));
        self.placement.write_buffer(device, queue);
        Some((BufferBinding { buffer, offset: 0, size: BufferSize::new(bytes) }, self.placement.binding()?))
    }
}
