//! The render world's end of a hand-over: copying each transfer to where it is drawn from.

use std::sync::Mutex;

use bevy::{
    ecs::system::SystemParam,
    prelude::*,
    render::{
        MainWorld,
        mesh::{RenderMesh, allocator::MeshAllocator},
        render_asset::RenderAssets,
        renderer::{RenderDevice, RenderQueue},
        storage::{GpuShaderBuffer, ShaderBuffer},
        texture::GpuImage,
    },
};
use smallvec::{SmallVec, smallvec};

use super::{
    channel::{Source, Transfer},
    mips::MipGenerator,
    pool::WORD,
    renderer::Renderer,
    slot::Submission,
};
use crate::{
    driver::{Event, lock},
    schedule::RendererSubmits,
};

/// Where bytes of a transfer go.
#[derive(Clone)]
pub(crate) enum Destination {
    /// `buffer` from `offset` on takes the transfer's `bytes` from `start` on.
    Buffer { buffer: wgpu::Buffer, offset: u64, start: usize, bytes: usize },
    /// The first `size` texels of `texture`, from rows that lie `pitch` bytes apart from `start` on.
    Texture { texture: wgpu::Texture, size: wgpu::Extent3d, start: usize, pitch: usize },
}

/// An asset that a transfer is for, whose resource only the render world knows.
pub(super) enum AssetTarget {
    Image {
        id: AssetId<Image>,
        size: wgpu::Extent3d,
        format: wgpu::TextureFormat,
        pitch: usize,
        has_mips: bool,
    },
    Buffer(AssetId<ShaderBuffer>),
    Mesh(AssetId<Mesh>),
    /// The transfer's first word goes to `count`.
    Indices {
        id: AssetId<Mesh>,
        count: wgpu::Buffer,
    },
}

type Destinations = SmallVec<[Destination; 3]>;

/// This frame's transfers.
#[derive(Resource, Default)]
pub(crate) struct Outbox(pub(super) Mutex<Posted>);

#[derive(Default)]
pub(super) struct Posted {
    to_resources: Vec<(Transfer, Destinations)>,
    pub to_assets: Vec<(Transfer, AssetTarget)>,
    /// The assets whose copies are in the built-in device's queue already.
    pub copied: Vec<AssetTarget>,
    /// That device's work, which is left for the renderer to submit.
    pub unsubmitted: Vec<Event>,
}

impl Outbox {
    pub fn post(&self, transfer: Transfer, destinations: impl IntoIterator<Item = Destination>) {
        lock(&self.0).to_resources.push((transfer, destinations.into_iter().collect()));
    }

    pub(super) fn post_to_asset(&self, transfer: Transfer, target: AssetTarget) {
        lock(&self.0).to_assets.push((transfer, target));
    }
}

/// Transfers that no renderer took would hold their slots for ever.
pub(super) fn empty_outbox(mut outbox: ResMut<Outbox>) {
    *outbox = Outbox::default();
}

pub(super) fn take_outbox(mut main: ResMut<MainWorld>, mut outbox: ResMut<Outbox>) {
    *outbox = std::mem::take(&mut main.resource_mut());
    if let Some(mut work) = main.get_resource_mut::<RendererSubmits>() {
        lock(&outbox.0).unsubmitted.extend(work.0.take());
    }
}

/// It comes first in the frame, so that the GPU computes while the renderer prepares.
pub(super) fn submit_work(outbox: Res<Outbox>) {
    let _span = tracing::debug_span!("OpenCL submit").entered();
    for work in std::mem::take(&mut lock(&outbox.0).unsubmitted) {
        work.submit();
    }
}

#[derive(SystemParam)]
pub(super) struct GpuAssets<'w> {
    images: Res<'w, RenderAssets<GpuImage>>,
    buffers: Res<'w, RenderAssets<GpuShaderBuffer>>,
    meshes: Res<'w, RenderAssets<RenderMesh>>,
    slabs: Res<'w, MeshAllocator>,
}

impl GpuAssets<'_> {
    /// The asset's resources, once they are prepared and of the transfer's shape.
    pub fn find(&self, target: &AssetTarget, bytes: usize) -> Option<Destinations> {
        let part_into = |buffer: &wgpu::Buffer, offset: u64, room: u64, start: usize, bytes: usize| {
            (bytes as u64 <= room && buffer.usage().contains(wgpu::BufferUsages::COPY_DST))
                .then(|| Destination::Buffer { buffer: buffer.clone(), offset, start, bytes })
        };
        let into = |buffer: &wgpu::Buffer, offset, room| Some(smallvec![part_into(buffer, offset, room, 0, bytes)?]);
        match *target {
            AssetTarget::Image { id, size, format, pitch, .. } => {
                let texture: &wgpu::Texture = &self.images.get(id)?.texture;
                let is_writable = texture.usage().contains(wgpu::TextureUsages::COPY_DST);
                (is_writable && (texture.size(), texture.format()) == (size, format))
                    .then(|| smallvec![Destination::Texture { texture: texture.clone(), size, start: 0, pitch }])
            }
            AssetTarget::Buffer(id) => {
                let buffer = &self.buffers.get(id)?.buffer;
                into(buffer, 0, buffer.size())
            }
            AssetTarget::Mesh(id) => {
                let stride = self.meshes.get(id)?.layout.0.layout().array_stride;
                let slice = self.slabs.mesh_vertex_slice(&id)?;
                into(slice.buffer, u64::from(slice.range.start) * stride, slice.range.len() as u64 * stride)
            }
            AssetTarget::Indices { id, ref count } => {
                self.meshes.get(id)?.index_format().filter(|format| *format == wgpu::IndexFormat::Uint32)?;
                let (slice, word) = (self.slabs.mesh_index_slice(&id)?, WORD as u64);
                let (offset, room) = (u64::from(slice.range.start) * word, slice.range.len() as u64 * word);
                Some(smallvec![
                    part_into(count, 0, word, 0, WORD)?,
                    part_into(slice.buffer, offset, room, WORD, bytes - WORD)?
                ])
            }
        }
    }

    /// The texture whose smaller levels have to follow, and the format that it is seen in.
    fn with_mips(&self, target: &AssetTarget) -> Option<(&wgpu::Texture, wgpu::TextureFormat)> {
        let AssetTarget::Image { id, format, has_mips: true, .. } = *target else { return None };
        let image = self.images.get(id)?;
        let seen = image.texture_view_descriptor.as_ref().and_then(|view| view.format).unwrap_or(format);
        image.texture.usage().contains(wgpu::TextureUsages::RENDER_ATTACHMENT).then_some((&image.texture, seen))
    }
}

pub(super) fn deliver(
    outbox: Res<Outbox>,
    assets: GpuAssets,
    mut mips: ResMut<MipGenerator>,
    device: Res<RenderDevice>,
    queue: Res<RenderQueue>,
) {
    let _span = tracing::debug_span!("OpenCL deliver").entered();
    let Posted { to_resources, to_assets, copied, .. } = std::mem::take(&mut *lock(&outbox.0));
    let mut mipped = Vec::from_iter(copied.iter().filter_map(|target| assets.with_mips(target)));
    let found = to_assets.into_iter().filter_map(|(transfer, target)| {
        let destinations = assets.find(&target, transfer.bytes)?;
        mipped.extend(assets.with_mips(&target));
        Some((transfer, destinations))
    });
    let renderer = Renderer::new(&device, &queue);
    let mut submission = Submission::new(&renderer);
    for (Transfer { source, acknowledgement, .. }, destinations) in found.chain(to_resources) {
        #[cfg_attr(not(feature = "builtin"), expect(irrefutable_let_patterns, reason = "there are only slots"))]
        let Source::StagingSlot(slot) = source else { continue };
        let copy = |encoder: &mut wgpu::CommandEncoder, buffer: &wgpu::Buffer| {
            for destination in &destinations {
                destination.copy(encoder, buffer, 0);
            }
        };
        match submission.add(&slot, copy) {
            Ok(()) => acknowledgement.give(),
            // The main world learns of failed work by itself, and sends again.
            Err(error) => tracing::debug!("a frame did not reach the renderer: {error}"),
        }
    }
    for (texture, format) in mipped {
        mips.generate(&renderer, submission.encoder(), texture, format);
    }
    submission.submit();
}

pub(crate) fn layout(start: usize, pitch: usize, size: wgpu::Extent3d) -> wgpu::TexelCopyBufferLayout {
    wgpu::TexelCopyBufferLayout {
        offset: start as u64,
        bytes_per_row: Some(pitch as u32),
        rows_per_image: Some(size.height),
    }
}

impl Destination {
    /// The transfer lies in `source` from byte `base` on.
    pub(super) fn copy(&self, encoder: &mut wgpu::CommandEncoder, source: &wgpu::Buffer, base: usize) {
        match *self {
            Self::Buffer { ref buffer, offset, start, bytes } => {
                encoder.copy_buffer_to_buffer(source, (base + start) as u64, buffer, offset, bytes as u64);
            }
            Self::Texture { ref texture, size, start, pitch } => {
                let source = wgpu::TexelCopyBufferInfo { buffer: source, layout: layout(base + start, pitch, size) };
                encoder.copy_buffer_to_texture(source, texture.as_image_copy(), size);
            }
        }
    }
}
