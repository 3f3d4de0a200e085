//! Gives commands to the built-in device.

use bevy_opencl_device::{self as device, Rows};

use super::{operation::Call, work_size::WorkSize};
use crate::driver::{
    context::{
        builtin::{Action, BuiltInContext, Download},
        event::{Event, EventObject},
        native_queue::NativeQueue,
        reports,
    },
    memory::view::{Location, View},
    sys::{
        api::Raw,
        error::{Result, fail, needs_driver},
    },
};

/// Records `call` after `waits`.
pub(super) fn issue<'a>(
    context: &BuiltInContext,
    queue: &NativeQueue,
    call: &Call<'_>,
    waits: impl Iterator<Item = &'a Event>,
    needs_event: bool,
) -> Result<Option<EventObject>> {
    let after = waits.filter_map(|event| match event.object() {
        EventObject::BuiltIn(progress) => Some(progress),
        EventObject::Native(_) => None,
    });
    let progress = needs_event.then(|| context.new_progress(queue.events.profiling));
    context.issue(queue.id, after, action(call)?, progress.as_ref())?;
    Ok(progress.map(EventObject::BuiltIn))
}

/// The call in a form that owns all it needs.
fn action(call: &Call<'_>) -> Result<Action> {
    Ok(match *call {
        Call::Marker | Call::Barrier | Call::Migrate(..) => Box::new(|_| Ok(None)),
        Call::Launch(kernel, size) => {
            let kernel = kernel.builtin.as_ref().ok_or_else(|| fail!(Invalid, "the kernel is a driver's"))?;
            let launch = kernel.launch(work_size(size)?, reports::owner())?;
            command(move |queue| queue.launch(&launch))
        }
        Call::Read(view, host) => {
            let (source, bytes) = (Part::of(view)?, view.bytes as u64);
            Box::new(move |queue| {
                let readback = match &source {
                    Part::Range(buffer, offset) => queue.read(buffer, *offset, bytes)?,
                    Part::Region(image, region) => queue.read_image(image, *region)?,
                };
                Ok(Some(Download(readback, host)))
            })
        }
        Call::Write(view, host) => {
            let (target, len) = (Part::of(view)?, view.bytes);
            command(move |queue| {
                // SAFETY: a call's host memory has its view's size, and is kept until it is over.
                let bytes = unsafe { host_bytes(&host, len) };
                match &target {
                    Part::Range(buffer, offset) => queue.write(buffer, *offset, bytes),
                    Part::Region(image, region) => queue.write_image(image, *region, bytes),
                }
            })
        }
        Call::Copy(source, target) => {
            let (bytes, source, target) = (source.bytes as u64, Part::of(source)?, Part::of(target)?);
            command(move |queue| match (&source, &target) {
                (Part::Range(source, from), Part::Range(target, to)) => queue.copy(source, *from, target, *to, bytes),
                (Part::Range(source, from), Part::Region(target, to)) => {
                    queue.copy_to_image(source, *from, target, *to)
                }
                (Part::Region(source, from), Part::Range(target, to)) => {
                    queue.copy_from_image(source, *from, target, *to)
                }
                (Part::Region(source, from), Part::Region(target, to)) => {
                    queue.copy_image(source, *from, target, to.origin)
                }
            })
        }
        Call::CopyRows { source, target, size: [row, rows] } => {
            let [from, to] = [source, target].map(|it| Rows {
                offset: it.offset as u64,
                row_pitch: it.pitch as u64,
                slice_pitch: 0,
            });
            let (source, target) = (source.object.builtin_buffer()?.clone(), target.object.builtin_buffer()?.clone());
            command(move |queue| queue.copy_rows(&source, from, &target, to, [row as u64, rows as u64, 1]))
        }
        Call::Fill { target, pattern, width } => {
            let (buffer, offset, bytes) = (target.object.builtin_buffer()?.clone(), target.offset, target.bytes);
            command(move |queue| queue.fill(&buffer, offset as u64, bytes as u64, &pattern[..width]))
        }
        Call::Repeat { target, seed, period, .. } => {
            let (buffer, offset, bytes) = (target.object.builtin_buffer()?.clone(), target.offset, target.bytes);
            // SAFETY: the seed starts with one repeat, and is kept until the call is over.
            command(move |queue| queue.fill(&buffer, offset as u64, bytes as u64, unsafe { host_bytes(&seed, period) }))
        }
        Call::FillImage { object, origin, size, color } => {
            let image = object.builtin_image().ok_or_else(|| fail!(Invalid, "the memory is not an image"))?.clone();
            command(move |queue| queue.fill_image(&image, region(origin, size), color))
        }
        #[cfg(feature = "render")]
        Call::Encode(ref encode) => {
            let encode = encode.clone();
            command(move |queue| queue.encode(&*encode))
        }
        Call::Fence | Call::Native(_) => return Err(needs_driver("queue for other libraries")),
    })
}

/// An action that brings nothing to the host.
fn command(record: impl FnOnce(&device::Queue) -> device::Result<()> + Send + 'static) -> Action {
    Box::new(|queue| record(queue).map(|()| None))
}

/// # Safety
/// `start` has to point to `len` bytes that nothing writes while it is borrowed.
unsafe fn host_bytes(start: &Raw, len: usize) -> &[u8] {
    // SAFETY: the caller vouches for the bytes.
    unsafe { std::slice::from_raw_parts(start.get().cast(), len) }
}

/// A [`View`] that owns its memory.
enum Part {
    /// From this byte on.
    Range(device::Buffer, u64),
    Region(device::Image, device::Region),
}

impl Part {
    fn of(View { object, place, .. }: View<'_>) -> Result<Self> {
        Ok(match (place, object.builtin_image()) {
            (Location::Offset(offset), _) => Self::Range(object.builtin_buffer()?.clone(), offset as u64),
            (Location::Region { origin, size, .. }, Some(image)) => Self::Region(image.clone(), region(origin, size)),
            (Location::Region { .. }, None) => return Err(fail!(Invalid, "the memory is not an image")),
        })
    }
}

fn region(origin: [usize; 3], size: [usize; 3]) -> device::Region {
    device::Region { origin: origin.map(|at| at as u32), size: size.map(|side| side as u32) }
}

/// `size` as the device takes it.
pub(super) fn work_size(size: WorkSize) -> Result<device::WorkSize> {
    let narrow = |numbers: [usize; 3]| match numbers.map(u32::try_from) {
        [Ok(x), Ok(y), Ok(z)] => Ok([x, y, z]),
        _ => Err(fail!(
            Unsupported,
            "the built-in device has global ids below 2^32 only; give each work-item more to do"
        )),
    };
    let (global, offset, group) = (narrow(size.items)?, narrow(size.offset)?, size.group.map(narrow).transpose()?);
    Ok(device::WorkSize { dimensions: size.dimensions, global, offset, group })
}
