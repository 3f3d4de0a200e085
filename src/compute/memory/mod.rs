//! Buffers and images as components.

mod buffer;
mod formats;
mod guard;
mod image;
mod storage;

use bevy::prelude::*;

pub use self::{buffer::ClBuffer, image::ClImage, storage::ClSlice};
#[cfg(feature = "render")]
pub(crate) use formats::texture_formats;
pub(super) use guard::Bands;
pub(crate) use storage::{BufferRef, MemoryRef, Storage};

use super::{ClContext, failure::Reporter, frame::Frame};
use crate::driver::Result;

pub(super) fn prepare_memory(
    context: Option<Res<ClContext>>,
    mut buffers: Query<(Entity, &mut ClBuffer), Changed<ClBuffer>>,
    mut images: Query<(Entity, &mut ClImage), Changed<ClImage>>,
    mut removed: (RemovedComponents<ClBuffer>, RemovedComponents<ClImage>),
    mut frame: ResMut<Frame>,
    mut reporter: Reporter,
) {
    let _span = tracing::debug_span!("OpenCL prepare").entered();
    let mut changed = removed.0.read().count() + removed.1.read().count() > 0;
    let mut note = |entity, result: Result<bool>| {
        changed |= result != Ok(false);
        if let Err(error) = result {
            reporter.report(entity, error);
        }
    };
    for (entity, mut buffer) in &mut buffers {
        let is_added = buffer.is_added();
        let result = buffer.bypass_change_detection().prepare(context.as_deref());
        note(
            entity,
            result.map(|changed| changed || is_added).map_err(|error| error.about(format_args!("buffer {entity}"))),
        );
    }
    for (entity, mut image) in &mut images {
        let result = image.bypass_change_detection().prepare(context.as_deref());
        note(entity, result.map_err(|error| error.about(format_args!("image {entity}"))));
    }
    frame.recheck |= changed;
}

/// Lets go of all device memory. It comes back zeroed in the next context, unless evacuated.
pub(super) fn forget(world: &mut World) {
    world.query::<&mut ClBuffer>().iter_mut(world).for_each(|mut buffer| buffer.forget());
    world.query::<&mut ClImage>().iter_mut(world).for_each(|mut image| image.forget());
}

/// Turns the contents of all buffers and images into writes that wait for the next context. If any
/// cannot be read, nothing changes.
pub(crate) fn evacuate(world: &mut World) -> Result<()> {
    let Some(queue) = world.get_resource::<ClContext>().map(|context| context.main.clone()) else { return Ok(()) };
    // A read that fails may mean that the device is gone. A new context clears this.
    world.resource_mut::<Frame>().suspect = true;
    let (mut buffers, mut images) = (world.query::<&mut ClBuffer>(), world.query::<&mut ClImage>());
    let bytes: Vec<_> = buffers.iter(world).map(|buffer| buffer.download(&queue)).collect::<Result<_>>()?;
    let pixels: Vec<_> = images.iter(world).map(|image| image.download(&queue)).collect::<Result<_>>()?;
    buffers.iter_mut(world).zip(bytes).for_each(|(mut buffer, bytes)| buffer.restore(bytes));
    images.iter_mut(world).zip(pixels).for_each(|(mut image, pixels)| image.restore(pixels));
    Ok(())
}
