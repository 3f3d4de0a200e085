//! One frame's capture, on its way through the renderer.

use std::sync::{Arc, Mutex, OnceLock};

use bevy::{
    ecs::entity::MapEntities,
    prelude::*,
    render::{MainWorld, storage::ShaderBuffer},
};

use super::camera::Camera;
use crate::{
    driver::{ImageType, lock},
    render::bridge::{ROW_ALIGNMENT, StagingSlot, WORD},
};

#[derive(Clone, Debug, PartialEq, MapEntities)]
pub(super) enum Source {
    Depth(#[entities] Entity),
    Image(Handle<Image>),
    Buffer(Handle<ShaderBuffer>),
}

/// What the memory of a capture has to be like.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum CaptureLayout {
    Image { image_type: ImageType, size: UVec3, format: wgpu::TextureFormat },
    Buffer { bytes: usize },
}

impl CaptureLayout {
    pub fn flat(size: UVec2, format: wgpu::TextureFormat) -> Self {
        Self::Image { image_type: ImageType::D2, size: size.extend(1), format }
    }

    pub fn image_size(self) -> Option<UVec3> {
        if let Self::Image { size, .. } = self { Some(size) } else { None }
    }

    /// The bytes in a row, and the number of rows. A buffer is one row.
    pub fn rows(self) -> [usize; 2] {
        match self {
            Self::Image { size, format, .. } => {
                let [width, height, depth] = size.as_usizevec3().to_array();
                [width * format.block_copy_size(None).unwrap_or(0) as usize, height * depth]
            }
            Self::Buffer { bytes } => [bytes, 1],
        }
    }

    /// The bytes from one row to the next in a slot.
    pub fn pitch(self) -> usize {
        self.rows()[0].next_multiple_of(if let Self::Image { .. } = self { ROW_ALIGNMENT } else { WORD })
    }

    pub fn slot_bytes(self) -> usize {
        self.pitch() * self.rows()[1]
    }
}

pub(super) struct Request {
    pub source: Source,
    pub shape: CaptureLayout,
    pub slot: StagingSlot,
    /// The [`ClSharing::id`](crate::ClSharing) and the context that the slot belongs to.
    pub link: u64,
    pub context: u64,
    pub frame: u64,
    /// Set once the renderer's copy is submitted. It stays empty if the source was not ready, or of another shape.
    pub drawn_with: OnceLock<Camera>,
}

/// This frame's requests.
#[derive(Resource, Default)]
pub(super) struct Requests {
    pub frame: u64,
    /// How many frames after its request the render world is sure to be done with a capture.
    latency: u64,
    pub posted: Mutex<Vec<Arc<Request>>>,
}

impl Requests {
    /// Going by the count of frames, and not by what happens to have finished, keeps the delay constant.
    pub fn is_due(&self, request: &Request) -> bool {
        request.frame + self.latency <= self.frame
    }
}

pub(super) fn begin_frame(
    mut requests: ResMut<Requests>,
    #[cfg(not(target_family = "wasm"))] pipelining: Option<Res<bevy::render::pipelined_rendering::RenderAppChannels>>,
) {
    requests.frame += 1;
    requests.latency = cfg_select! {
        target_family = "wasm" => 1,
        _ => 1 + u64::from(pipelining.is_some()),
    };
    // Those that no renderer took would hold their slots for ever.
    lock(&requests.posted).clear();
}

/// The render world's requests, each with the texture that its depth has been resolved to.
#[derive(Resource, Default)]
pub(super) struct Extracted(pub Vec<(Arc<Request>, Option<wgpu::Texture>)>);

pub(super) fn take_requests(main: Res<MainWorld>, mut extracted: ResMut<Extracted>) {
    extracted.0 = lock(&main.resource::<Requests>().posted).drain(..).map(|request| (request, None)).collect();
}
