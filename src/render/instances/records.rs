//! What Bevy's shaders know of a mesh: its matrices, flags, tag and material.
//!
//! The first record is the entity's, and serves all instances of most materials. A fragment shader that may read
//! the matrices gets one more for each instance, which records.wgsl writes.

use bevy::{
    pbr::{MaterialBindGroupSlot, MeshTransforms, MeshUniform},
    render::{
        render_resource::{encase::StorageBuffer, *},
        renderer::{RenderDevice, RenderQueue},
    },
};

use super::{
    crowd::Crowd,
    pack::{Instances, RECORD_BYTES},
};

#[derive(Default)]
pub(super) struct Records(Option<Buffer>);

impl Records {
    /// Makes room, and writes the entity's record. `range_index` is the place of its `VisibilityRange` among Bevy's.
    pub fn write(
        &mut self,
        (device, queue): (&RenderDevice, &RenderQueue),
        (crowd, instances): (&Crowd, &Instances),
        material: MaterialBindGroupSlot,
        range_index: Option<u16>,
    ) -> Option<BufferBinding<'_>> {
        let bytes = RECORD_BYTES * (1 + if instances.has_records { u64::from(instances.len) } else { 0 });
        self.0.take_if(|old| !(bytes..=4 * bytes).contains(&old.size()));
        let buffer = self.0.get_or_insert_with(|| {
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
        // The vertex shader tells by this size whether the instances have records.
        Some(BufferBinding { buffer, offset: 0, size: BufferSize::new(bytes) })
    }
}
