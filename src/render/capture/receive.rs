//! The main world's end: giving each capture its memory, and the frames that are due.

use std::{
    collections::VecDeque,
    sync::{Arc, Mutex},
};

use bevy::prelude::*;

use super::{
    camera::Camera,
    request::{CaptureLayout, Request, Requests, Source},
    shapes::Sources,
    waiting::Waits,
};
use crate::{
    driver::{Buffer, Queue, Result, fail, lock},
    memory::{Allocator, ClBuffer, ClImage, Derived, MemoryRef, Operation},
    render::bridge::ClSharing,
};

/// How far a `ClCapture` has come.
#[derive(Component)]
#[component(clone_behavior = Ignore)]
#[require(Derived)]
pub(super) struct Progress {
    pub source: Source,
    /// What the source is like now. None while it is loading or not drawn.
    pub shape: Result<Option<CaptureLayout>>,
    /// Requests that the renderer has or has had, the oldest first.
    pub pending: Mutex<VecDeque<Arc<Request>>>,
    /// It is set together with the memory's contents, which may be some time after they are queued.
    pub camera: Arc<Mutex<Camera>>,
    /// The shape of the last capture that was queued.
    pub received: Option<CaptureLayout>,
    pub waits: Waits,
    /// What the memory was last told by `set_blank`. None if it is new.
    pub is_blank: Option<bool>,
}

impl Progress {
    pub fn new(source: Source) -> Self {
        let (pending, camera, waits) = default();
        Self { source, shape: Ok(None), pending, camera, received: None, waits, is_blank: None }
    }

    /// An empty buffer needs no picture.
    pub fn is_source_empty(&self) -> bool {
        matches!(self.shape, Ok(Some(CaptureLayout::Buffer { bytes: 0 })))
    }

    /// The newest request that is due and was answered.
    fn take_due(&mut self, requests: &Requests, link: Option<u64>) -> Option<Arc<Request>> {
        let pending = &mut *lock(&self.pending);
        let due = pending.partition_point(|request| requests.is_due(request));
        pending.drain(..due).rfind(|request| Some(request.link) == link && request.drawn_with.get().is_some())
    }

    /// Gives a picture to the work that waits for it. One from before the source changed is of no use to that.
    fn keep_promises(
        &mut self,
        request: Arc<Request>,
        mut image: Option<&mut ClImage>,
        mut buffer: Option<&mut ClBuffer>,
    ) {
        for promise in self.waits.end_up_to(request.frame) {
            self.received = Some(request.shape);
            let arrival = Arc::new(Arrival { request: request.clone(), camera: self.camera.clone() });
            match (request.shape, &mut image, &mut buffer) {
                (CaptureLayout::Image { image_type, size, format }, Some(image), _) => {
                    image.keep(promise, (image_type, size, format), arrival);
                }
                (CaptureLayout::Buffer { bytes }, _, Some(buffer)) => buffer.keep(promise, bytes, arrival),
                _ => {}
            }
        }
    }

    /// What the memory has to be like: as the last capture, or before that as the source.
    fn memory_shape(&self) -> CaptureLayout {
        self.received.or(self.shape.clone().ok().flatten()).unwrap_or(match self.source {
            Source::Depth(_) => CaptureLayout::flat(UVec2::ONE, wgpu::TextureFormat::R32Float),
            Source::Image(_) => CaptureLayout::flat(UVec2::ONE, wgpu::TextureFormat::Rgba8Unorm),
            Source::Buffer(_) => CaptureLayout::Buffer { bytes: 0 },
        })
    }
}

pub(super) fn receive(
    mut captures: Query<(Entity, &mut Progress, Option<&mut ClImage>, Option<&mut ClBuffer>)>,
    sources: Sources,
    requests: Option<Res<Requests>>,
    sharing: Option<Res<ClSharing>>,
    mut commands: Commands,
) {
    let link = sharing.map(|sharing| sharing.id);
    for (entity, mut progress, image, buffer) in &mut captures {
        progress.shape = sources.shape(&progress.source);
        if progress.is_source_empty() {
            (progress.pending, progress.received, progress.waits) = default();
        }
        let request = requests.as_ref().and_then(|requests| progress.take_due(requests, link));
        if progress.waits.holds_work_back() {
            if let Some(request) = request {
                progress.keep_promises(request, image.map(Mut::into_inner), buffer.map(Mut::into_inner));
            }
            continue;
        }
        if let Some(request) = &request {
            progress.received = Some(request.shape);
            progress.waits.end_up_to(request.frame);
        }
        let arrival = request.map(|request| Arc::new(Arrival { request, camera: progress.camera.clone() }));
        match (progress.memory_shape(), image, buffer) {
            (CaptureLayout::Image { .. }, _, Some(_)) | (CaptureLayout::Buffer { .. }, Some(_), _) => {
                progress.shape =
                    Err(fail!(Invalid, "its entity has other memory already; give it an entity of its own"));
            }
            (CaptureLayout::Image { image_type, size, format }, image, _) => {
                let mut new = ClImage::new(image_type, size, format);
                match image.filter(|image| (image.image_type, image.format()) == (image_type, format)) {
                    Some(image) if image.size() == size && arrival.is_none() => {}
                    Some(mut image) => update_image(&mut image, size, arrival),
                    None => {
                        update_image(&mut new, size, arrival);
                        commands.entity(entity).insert(new);
                        progress.is_blank = None;
                    }
                }
            }
            (CaptureLayout::Buffer { bytes }, _, None) => {
                commands.entity(entity).insert(ClBuffer::zeroed::<u32>(bytes / size_of::<u32>()));
                progress.is_blank = None;
            }
            (CaptureLayout::Buffer { bytes }, _, Some(mut buffer)) => {
                let len = buffer.len_for(bytes);
                match if len == buffer.len() { Ok(()) } else { buffer.resize(len) } {
                    Ok(()) => {
                        if let Some(arrival) = arrival {
                            buffer.push_operation(arrival);
                        }
                    }
                    Err(error) => progress.shape = Err(error),
                }
            }
        }
    }
}

fn update_image(image: &mut ClImage, size: UVec3, arrival: Option<Arc<Arrival>>) {
    if image.size() != size {
        image.resize(size);
    }
    if let Some(arrival) = arrival {
        image.push_operation(arrival);
    }
}

/// Waits for the renderer's copy, and copies the slot to the capture's memory.
struct Arrival {
    request: Arc<Request>,
    camera: Arc<Mutex<Camera>>,
}

impl Operation for Arrival {
    fn apply(&self, memory: MemoryRef, Allocator { queue, .. }: &Allocator) -> Result<()> {
        let Request { shape, slot, context, drawn_with, .. } = &*self.request;
        // It may have waited through a restart.
        if *context != queue.context().id() {
            return Ok(());
        }
        slot.lend(shape.slot_bytes(), &mut |slot| unpack(queue, slot, *shape, &memory))?;
        *lock(&self.camera) = drawn_with.get().copied().unwrap_or_default();
        Ok(())
    }
}

fn unpack(queue: &Queue, slot: &Buffer<u8>, shape: CaptureLayout, memory: &MemoryRef) -> Result<()> {
    let ([row, rows], pitch) = (shape.rows(), shape.pitch());
    match memory {
        MemoryRef::Buffer(buffer) => queue.copy(&slot.slice(..memory.bytes())?, &buffer.slice()?).enqueue(),
        MemoryRef::Image(image, _) if pitch == row => queue.copy(&slot.slice(..row * rows)?, &**image).enqueue(),
        MemoryRef::Image(image, _) => {
            // OpenCL copies a buffer to an image only with its rows end to end.
            let packed = Buffer::uninitialised(queue.context(), row * rows)?;
            queue.copy_rows((slot, pitch), (&packed, row), [row, rows]).enqueue()?;
            queue.copy(&packed, &**image).enqueue()
        }
    }
}
