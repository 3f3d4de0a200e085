//! Reading, writing, copying and filling.

use std::{
    mem::take,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use bytemuck::Pod;
use opencl_sys::CL_FALSE;

use super::{
    Buffer, Command, Image, Memory, Queue, Result,
    command::{Plan, enqueue},
    fail,
    ffi::Ptr,
    hazards::Touch,
    lock,
    memory::{Place, Sealed, View},
};

/// The colour that fills an image: floats for normalised and float formats, else integers.
#[derive(Clone, Copy, Debug)]
pub struct FillColor {
    bits: [u32; 4],
    value_type: &'static str,
}

macro_rules! fill_colors {
    ($($value:ty)*) => {$(
        impl From<[$value; 4]> for FillColor {
            fn from(rgba: [$value; 4]) -> Self {
                Self { bits: bytemuck::cast(rgba), value_type: stringify!($value) }
            }
        }
    )*};
}
fill_colors!(f32 i32 u32);

/// Moves `view` to or from `host` without blocking.
///
/// # Safety
/// `host` has to point to `view.bytes` bytes that stay valid, and that nothing else writes (or, for
/// a read, touches), until the command is over.
pub(super) unsafe fn host_transfer(view: View<'_>, touch: Touch, host: Ptr) -> Plan<'_, ()> {
    let View { block, bytes, place } = view;
    if bytes == 0 {
        return Plan::nothing();
    }
    Plan::new([(&**block, touch)], move |at| {
        let (memory, store) = (block.raw(), block.store());
        // SAFETY: views lie within their memory, and the caller vouches for `host`.
        unsafe {
            match (place, touch) {
                (Place::Offset(offset), Touch::Read) => {
                    enqueue!(at, clEnqueueReadBuffer(memory, CL_FALSE, offset, bytes, host))
                }
                (Place::Offset(offset), _) => enqueue!(at, clEnqueueWriteBuffer(memory, CL_FALSE, offset, bytes, host)),
                (Place::Region { origin, size, .. }, Touch::Read) => {
                    enqueue!(at, clEnqueueReadImage(memory, CL_FALSE, &origin, &size, 0, 0, host))
                }
                (Place::Region { origin, size, .. }, _) => {
                    enqueue!(at, clEnqueueWriteImage(memory, CL_FALSE, &origin, &size, 0, 0, host))
                }
            }
        }?;
        if touch == Touch::Read { &store.downloaded } else { &store.uploaded }.fetch_add(bytes as u64, Relaxed);
        Ok(())
    })
}

impl Queue {
    /// Reads all of `source`.
    pub fn read<'a, M: Memory>(&'a self, source: &'a M) -> Command<'a, Vec<M::Element>> {
        let view = source.view();
        let data = bytemuck::try_zeroed_vec::<M::Element>(view.bytes / size_of::<M::Element>());
        let plan =
            data.map_err(|()| fail!(OutOfMemory, "the host has no room for {} bytes", view.bytes)).map(|mut data| {
                let host = data.as_mut_ptr().cast();
                let data = Arc::new(Mutex::new(data));
                // SAFETY: `keeping` holds the vector until the read is over, and it is taken only then.
                unsafe { host_transfer(view, Touch::Read, host) }
                    .keeping(data.clone())
                    .giving(|| move || take(&mut *lock(&data)))
            });
        Command::new(self, plan)
    }

    /// Writes all of `target`. The command owns the data: a `Vec` is moved, and a slice is copied.
    pub fn write<'a, M: Memory>(&'a self, target: &'a M, data: impl Into<Vec<M::Element>>) -> Command<'a> {
        Command::new(self, write_plan(target.view(), data.into()))
    }

    /// Copies between two buffers or images of the same size, or between one of each.
    pub fn copy<'a>(&'a self, source: &'a impl Memory, target: &'a impl Memory) -> Command<'a> {
        Command::new(self, copy_plan(source.view(), target.view()))
    }

    /// Repeats `pattern` over `target`, whose length has to be a multiple of the pattern's.
    pub fn fill<'a, T: Pod + Send + Sync>(&'a self, target: &'a Buffer<T>, pattern: &[T]) -> Command<'a> {
        let plan = if pattern.is_empty() || !target.len().is_multiple_of(pattern.len()) {
            Err(fail!(Invalid, "a pattern of {} elements does not repeat evenly over {}", pattern.len(), target.len()))
        } else {
            fill_plan(target.view(), target.offset, bytemuck::cast_slice(pattern))
        };
        Command::new(self, plan)
    }

    /// Sets every pixel of `target` to one RGBA colour.
    pub fn fill_image<'a>(&'a self, target: &'a Image, color: impl Into<FillColor>) -> Command<'a> {
        let (color, wanted) = (color.into(), target.format().value_type());
        if color.value_type != wanted {
            let error =
                fail!(Invalid, "{:?} is filled with `[{wanted}; 4]`, not `[{}; 4]`", target.format(), color.value_type);
            return Command::new(self, Err(error));
        }
        self.fill_bits(target, color.bits)
    }

    pub(crate) fn fill_bits<'a>(&'a self, target: &'a Image, color: [u32; 4]) -> Command<'a> {
        let plan = match target.view() {
            View { block, bytes: 1.., place: Place::Region { origin, size, .. } } => {
                // SAFETY: views lie within their memory, and the driver copies the colour.
                Plan::new([(&**block, Touch::Write)], move |at| unsafe {
                    enqueue!(at, clEnqueueFillImage(block.raw(), &color, &origin, &size))
                })
            }
            _ => Plan::nothing(),
        };
        Command::new(self, Ok(plan))
    }

    /// Copies the rows of `source`, each of `row` bytes, to rows that lie `pitch` bytes apart.
    #[cfg(feature = "render")]
    pub(crate) fn spread_rows<'a>(
        &'a self,
        source: &'a Buffer<u8>,
        row: usize,
        target: &'a Buffer<u8>,
        pitch: usize,
    ) -> Command<'a> {
        let rows = source.len().checked_div(row).unwrap_or(0);
        if rows == 0 || row > pitch || rows.saturating_mul(pitch) > target.len() {
            return Command::new(self, Err(fail!(Invalid, "{rows} rows of {row} bytes do not fit their target")));
        }
        let (from, to, size) = ([source.offset, 0, 0], [target.offset, 0, 0], [row, rows, 1]);
        // SAFETY: the rows lie within both buffers, as checked above.
        let plan = Plan::new([(&*source.block, Touch::Read), (&*target.block, Touch::Write)], move |at| unsafe {
            enqueue!(at, clEnqueueCopyBufferRect(source.as_raw(), target.as_raw(), &from, &to, &size, row, 0, pitch, 0))
        });
        Command::new(self, Ok(plan))
    }
}

fn write_plan<T: Pod + Send>(target: View<'_>, mut data: Vec<T>) -> Result<Plan<'_, ()>> {
    if size_of_val(&*data) != target.bytes {
        let (given, room) = (data.len(), target.bytes / size_of::<T>());
        return Err(fail!(
            Invalid,
            "{given} elements were given for a target of {room}; write to a `slice` or `region`"
        ));
    }
    // SAFETY: the sizes agree, and `keeping` holds the vector untouched until the write is over.
    Ok(unsafe { host_transfer(target, Touch::Write, data.as_mut_ptr().cast()) }.keeping(data))
}

fn copy_plan<'a>(source: View<'a>, target: View<'a>) -> Result<Plan<'a, ()>> {
    let bytes = source.bytes;
    if bytes != target.bytes {
        return Err(fail!(Invalid, "{bytes} bytes cannot be copied to a target of {}; copy a part", target.bytes));
    }
    if let Place::Region { size, format, .. } = source.place
        && let Place::Region { size: to_size, format: to_format, .. } = target.place
        && (size, format) != (to_size, to_format)
    {
        return Err(fail!(Invalid, "{size:?} of {format:?} cannot be copied to {to_size:?} of {to_format:?}"));
    }
    // PoCL cannot copy between images that are made from buffers, and only their buffers show an overlap.
    let (source, target) = (source.beneath(), target.beneath());
    let overlap = match (source.place, target.place) {
        (Place::Region { origin: from, size, .. }, Place::Region { origin: to, .. }) => {
            (0..3).all(|axis| from[axis].abs_diff(to[axis]) < size[axis])
        }
        (Place::Offset(from), Place::Offset(to)) => {
            let base = |view: View<'_>| view.block.parent.as_ref().map_or(0, |(_, base)| *base);
            (base(source) + from).abs_diff(base(target) + to) < bytes
        }
        _ => true,
    };
    if bytes == 0 {
        return Ok(Plan::nothing());
    }
    if overlap && Arc::ptr_eq(&source.block.usage, &target.block.usage) {
        return Err(fail!(Invalid, "the source and the target of a copy overlap"));
    }
    Ok(Plan::new([(&**source.block, Touch::Read), (&**target.block, Touch::Write)], move |at| {
        let (src, dst) = (source.block.raw(), target.block.raw());
        // SAFETY: views lie within their memory, and these two are of one size.
        unsafe {
            match (source.place, target.place) {
                (Place::Offset(from), Place::Offset(to)) => {
                    enqueue!(at, clEnqueueCopyBuffer(src, dst, from, to, bytes))
                }
                (Place::Offset(from), Place::Region { origin, size, .. }) => {
                    enqueue!(at, clEnqueueCopyBufferToImage(src, dst, from, &origin, &size))
                }
                (Place::Region { origin, size, .. }, Place::Offset(to)) => {
                    enqueue!(at, clEnqueueCopyImageToBuffer(src, dst, &origin, &size, to))
                }
                (Place::Region { origin: from, size, .. }, Place::Region { origin: to, .. }) => {
                    enqueue!(at, clEnqueueCopyImage(src, dst, &from, &to, &size))
                }
            }
        }
    }))
}

fn fill_plan<'a>(target: View<'a>, offset: usize, pattern: &[u8]) -> Result<Plan<'a, ()>> {
    let View { block, bytes, .. } = target;
    if bytes == 0 {
        return Ok(Plan::nothing());
    }
    // OpenCL fills with a power of two of bytes up to 128, which divides both offset and size.
    // Words come first because they are fastest.
    let at = |index: usize| pattern[index % pattern.len()];
    let width = [4, 2, 1, 8, 16, 32, 64, 128].into_iter().find(|&width| {
        (offset | bytes).is_multiple_of(width) && (0..pattern.len()).all(|index| at(index) == at(index + width))
    });
    let Some(width) = width else {
        return write_plan(target, pattern.repeat(bytes / pattern.len()));
    };
    let pattern: [u8; 128] = std::array::from_fn(at);
    // SAFETY: views lie within their memory, and the driver copies the pattern.
    Ok(Plan::new([(&**block, Touch::Write)], move |at| unsafe {
        enqueue!(at, clEnqueueFillBuffer(block.raw(), pattern.as_ptr(), width, offset, bytes))
    }))
}
