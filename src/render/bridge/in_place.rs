//! Hand-overs with no slot, on the `direct` route.
//!
//! During extraction the main world has recorded all of its frame and none of the next, and the renderer has submitted
//! all of the last. So a copy that is put in the device's queue then takes exactly this frame's bytes, straight from
//! the memory that kernels write, however early or late it is submitted.

use bevy::prelude::*;

use super::{
    channel::{Source, Transfer},
    delivery::{GpuAssets, Outbox},
    pool::{ROW_ALIGNMENT, WORD},
};
use crate::{
    driver::{Buffer, Result, lock},
    memory::MemoryRef,
};

/// The bytes of `memory` and the pitch of an image's rows, if the renderer can copy them as they lie.
pub(super) fn bytes_of(memory: &MemoryRef) -> Option<(Buffer<u8>, usize)> {
    let (bytes, pitch) = match memory {
        MemoryRef::Buffer(buffer) => (buffer.slice().ok()?, 0),
        MemoryRef::Image(image, _) => (image.pixels()?, image.size()[0] * image.format().pixel_bytes()),
    };
    let (_, offset) = bytes.on_wgpu().ok()?;
    let is_aligned = (offset | bytes.len()).is_multiple_of(WORD) && pitch.is_multiple_of(ROW_ALIGNMENT);
    (is_aligned && !bytes.is_empty()).then_some((bytes, pitch))
}

/// Records the copies. One whose asset is not there is missed, and goes by a slot in the next frame.
pub(super) fn record_copies(outbox: Res<Outbox>, assets: Option<GpuAssets>) {
    let posted = &mut *lock(&outbox.0);
    let is_in_place = |(transfer, _): &mut (Transfer, _)| matches!(transfer.source, Source::InPlace(..));
    for (transfer, target) in posted.to_assets.extract_if(.., is_in_place) {
        let destinations = assets.as_ref().and_then(|assets| assets.find(&target, transfer.bytes));
        let (Source::InPlace(source, queue), Some(destinations)) = (&transfer.source, destinations) else { continue };
        let record = || -> Result<_> {
            let (buffer, offset) = source.on_wgpu().map(|(buffer, offset)| (buffer.clone(), offset))?;
            let copy = move |encoder: &mut wgpu::CommandEncoder| {
                for destination in &destinations {
                    destination.copy(encoder, &buffer, offset);
                }
            };
            queue.encode(source, copy).track_unflushed()
        };
        match record() {
            Ok(copied) => {
                posted.unsubmitted.push(copied.into_event());
                posted.copied.push(target);
                transfer.acknowledgement.give();
            }
            Err(error) => tracing::debug!("a frame did not reach the renderer: {error}"),
        }
    }
}
