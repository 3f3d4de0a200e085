//! What a device is, and what it can do.

use bevy_opencl_compiler::Features;

/// A pointer has 32 bits, and the compiler keeps offsets positive.
const LARGEST_BINDING: u64 = 1 << 31;
/// The alignment of `long16`.
const LARGEST_ALIGNMENT: u64 = 128;
/// Shaders see a buffer in elements of up to this many bytes.
pub(crate) const BUFFER_PADDING: u64 = 16;

/// What a device is, and what it can do.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Info {
    /// The adapter that it runs on.
    pub adapter: wgpu::AdapterInfo,
    /// Whether the adapter has doubles and 64-bit atomics, how it rounds, and whether it limits loops.
    pub features: Features,
    /// Whether [`Queue::timestamp`](crate::Queue::timestamp) works.
    pub has_timestamps: bool,
    /// The wgpu device's limits, which are those of groups and of local memory.
    pub limits: wgpu::Limits,
    /// The bytes of the largest buffer or image.
    pub max_buffer_size: u64,
    /// A sub-buffer starts at a multiple of this many bytes.
    pub buffer_alignment: u64,
}

impl Info {
    pub(crate) fn new(adapter: wgpu::AdapterInfo, features: wgpu::Features, limits: wgpu::Limits) -> Self {
        let has = |feature| features.contains(wgpu::Features::SHADER_INT64 | feature);
        let largest = limits.max_buffer_size.min(limits.max_storage_buffer_binding_size).min(LARGEST_BINDING);
        Self {
            adapter,
            has_timestamps: features.contains(wgpu::Features::TIMESTAMP_QUERY),
            features: Features {
                doubles: has(wgpu::Features::SHADER_F64),
                int64_atomics: has(wgpu::Features::SHADER_INT64_ATOMIC_ALL_OPS),
                ..Features::default()
            },
            max_buffer_size: largest - largest % BUFFER_PADDING,
            buffer_alignment: LARGEST_ALIGNMENT.max(limits.min_storage_buffer_offset_alignment.into()),
            limits,
        }
    }

    /// The most work-items that a group may have along each axis.
    pub fn max_group_shape(&self) -> [u32; 3] {
        let limits = &self.limits;
        [limits.max_compute_workgroup_size_x, limits.max_compute_workgroup_size_y, limits.max_compute_workgroup_size_z]
    }
}
