//! Has work on a capture wait while its memory lacks a picture of the source as that is now: until the first one, and
//! after a change of size or format. Work that gets no first picture fails, until there is one.

use std::collections::VecDeque;

use bevy::prelude::*;

use super::{
    receive::Progress,
    request::{CaptureLayout, Requests, Source},
    shapes::Sources,
};
use crate::{
    disabling::EvenDisabled,
    memory::{ClBuffer, ClImage, Promise},
    render::bridge::ClSharing,
};

/// A source that the renderer has not drawn in so many frames counts as one that is not drawn.
const MOST_FRAMES: u64 = 60;

struct Wait {
    /// The picture of this frame or a later one ends it.
    frame: u64,
    /// None while the source is not there yet.
    shape: Option<CaptureLayout>,
    /// None once it has lasted too long.
    promise: Option<Promise>,
}

/// The waits of one capture, the oldest first.
#[derive(Default)]
pub(super) struct Waits(VecDeque<Wait>);

impl Waits {
    pub fn holds_work_back(&self) -> bool {
        self.0.iter().any(|wait| wait.promise.is_some())
    }

    /// Ends those that the picture of `frame` is for, and gives their promises.
    pub fn end_up_to(&mut self, frame: u64) -> Vec<Promise> {
        let count = self.0.partition_point(|wait| wait.frame <= frame);
        self.0.drain(..count).filter_map(|wait| wait.promise).collect()
    }

    /// The last one stays without its promise, so that its shape is not waited for again.
    fn give_up_old(&mut self, now: u64) {
        for wait in self.0.iter_mut().filter(|wait| wait.frame + MOST_FRAMES < now) {
            wait.promise = None;
        }
        while self.0.len() > 1 && self.0[0].promise.is_none() {
            self.0.pop_front();
        }
    }
}

pub(super) fn hold_work_back(
    mut captures: Query<(Entity, &mut Progress, Option<&mut ClImage>, Option<&mut ClBuffer>), EvenDisabled>,
    sources: Sources,
    requests: Res<Requests>,
    sharing: Option<Res<ClSharing>>,
) {
    for (entity, progress, image, buffer) in &mut captures {
        let Progress { source, shape, received, waits, .. } = progress.into_inner();
        let is_loading = sources.is_loading(source);
        let has_picture_coming = match shape {
            Ok(Some(shape)) => shape.slot_bytes() > 0,
            Ok(None) => received.is_none() && (is_loading || sources.is_active_camera(source)),
            Err(_) => false,
        };
        if !has_picture_coming || sharing.is_none() || sources.disabled.contains(entity) {
            waits.0.clear();
            continue;
        }
        // A load may take any time.
        if let Some(wait) = waits.0.back_mut().filter(|wait| is_loading && wait.shape.is_none()) {
            wait.frame = requests.frame;
        }
        waits.give_up_old(requests.frame);

        let (shape, has_stand_in) = (shape.clone().ok().flatten(), received.is_some());
        let is_covered = match waits.0.back() {
            Some(last) => last.shape == shape,
            None => has_stand_in && *received == shape,
        };
        if is_covered {
            continue;
        }
        let promise = match (image, buffer) {
            (Some(mut image), _) => image.promise(shape.and_then(CaptureLayout::image_size), has_stand_in),
            (_, Some(mut buffer)) => buffer.promise(shape.map(|shape| shape.rows()[0]), has_stand_in),
            _ => continue,
        };
        waits.0.push_back(Wait { frame: requests.frame, shape, promise: Some(promise) });
    }
}

/// Keeps passes from memory that has had no picture. It only matters to those that are not held back, or no longer.
pub(super) fn mark_blank(
    mut captures: Query<(&mut Progress, Option<&mut ClImage>, Option<&mut ClBuffer>), EvenDisabled>,
) {
    for (mut progress, image, buffer) in &mut captures {
        let is_blank = progress.received.is_none() && !progress.is_source_empty();
        if progress.is_blank == Some(is_blank) {
            continue;
        }
        match (&progress.source, image, buffer) {
            (Source::Depth(_) | Source::Image(_), Some(mut image), _) => image.set_blank(is_blank),
            (Source::Buffer(_), _, Some(mut buffer)) => buffer.set_blank(is_blank),
            _ => continue,
        }
        progress.is_blank = Some(is_blank);
    }
}

/// Leaves the memory of a capture that was removed to the game.
pub(super) fn hand_memory_over(mut entity: EntityWorldMut) {
    entity.remove::<Progress>();
    if let Some(mut image) = entity.get_mut::<ClImage>() {
        image.set_blank(false);
    }
    if let Some(mut buffer) = entity.get_mut::<ClBuffer>() {
        buffer.set_blank(false);
    }
}
