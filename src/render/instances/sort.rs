//! Orders blended instances from far to near for each camera, as Bevy does with entities.

use bevy::render::{render_resource::*, renderer::RenderDevice};

/// Enough for the most instances that a crowd can have.
const MOST_LEVELS: u32 = 24;
/// From one step's uniform to the next. No device asks for more alignment.
const STEP_BYTES: usize = 256;

/// `pairing` in sort.wgsl, for each step that sorts `2^levels` places. Each level first pairs the places of a block
/// with their mirror images, so every pair has one direction, and a list of any length needs no padding.
fn pairings(levels: u32) -> impl Iterator<Item = u32> {
    (0..levels).flat_map(|level| std::iter::once((2 << level) - 1).chain((0..level).rev().map(|bit| 1 << bit)))
}

/// What the sort of one batch of views keeps between frames.
pub(super) struct Sorter {
    depths: Buffer,
    bindings: BindGroup,
}

impl Sorter {
    /// One for lists that take `bytes`; `old` if that suits.
    pub fn new(old: Option<Self>, bytes: u64, device: &RenderDevice, layout: &BindGroupLayout) -> Self {
        if let Some(old) = old.filter(|old| old.depths.size() == bytes) {
            return old;
        }
        let (label, usage) = (Some("OpenCL instance sort"), BufferUsages::STORAGE);
        let depths = device.create_buffer(&BufferDescriptor { label, size: bytes, usage, mapped_at_creation: false });
        let steps = Vec::from_iter(pairings(MOST_LEVELS).map(|pairing| [pairing; STEP_BYTES / size_of::<u32>()]));
        let (contents, usage) = (bytemuck::cast_slice(&steps), BufferUsages::UNIFORM);
        let steps = device.create_buffer_with_data(&BufferInitDescriptor { label, contents, usage });
        let step = BufferBinding { buffer: &steps, offset: 0, size: BufferSize::new(STEP_BYTES as u64) };
        let entries = BindGroupEntries::sequential((depths.as_entire_binding(), step));
        let bindings = device.create_bind_group(label, layout, &entries);
        Self { depths, bindings }
    }

    /// The sort of the lists of the first `views` views, each of at most `len` instances.
    pub fn sort(&self, len: u32, views: u32) -> Sort {
        Sort { bindings: self.bindings.clone(), levels: len.next_power_of_two().ilog2(), views }
    }
}

/// One frame's sort of one batch.
pub(super) struct Sort {
    bindings: BindGroup,
    levels: u32,
    views: u32,
}

impl Sort {
    /// The bind group of culling has to be set, and `groups` to cover each list.
    pub fn dispatch(&self, pass: &mut ComputePass, [measure, exchange]: [&ComputePipeline; 2], groups: u32) {
        pass.set_pipeline(measure);
        pass.set_bind_group(1, &self.bindings, &[0]);
        pass.dispatch_workgroups(groups, self.views, 1);
        pass.set_pipeline(exchange);
        for step in 0..pairings(self.levels).count() {
            pass.set_bind_group(1, &self.bindings, &[(step * STEP_BYTES) as u32]);
            pass.dispatch_workgroups(groups, self.views, 1);
        }
    }
}
