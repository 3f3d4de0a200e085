//! Reading, writing and copying.

use std::{
    mem::take,
    sync::{Arc, Mutex, atomic::Ordering::Relaxed},
};

use bytemuck::Pod;
use opencl_sys::CL_FALSE;

use super::{
    Buffer, Command, ImageType, Memory, Queue, Result,
    command::{Plan, enqueue},
    fail,
    ffi::Ptr,
    hazards::Touch,
    lock,
    memory::{Place, View},
};

/// Moves `view` to or from `host` without blocking.
///
/// # Safety
/// `host` has to point to `view.bytes` bytes that stay valid, and that nothing else writes (or, for
/// a read, touches), until the command is over.
pub(super) unsafe fn host_transfer(view: View<'_>, touch: Touch, host: Ptr) -> Plan<'_, ()> {
    let View { block, bytes, place } = view.beneath();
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
        let (source, target) = (source.view(), target.view());
        let refused = matches!(
            [source.place, target.place],
            [Place::Offset(_), Place::Region { image_type: ImageType::D1Array, .. }]
                | [Place::Region { image_type: ImageType::D1Array, .. }, Place::Offset(_)]
        );
        if refused && self.device().is_nvidia() {
            let error = fail!(
                Unsupported,
                "NVIDIA's driver cannot copy between a buffer and a 1D array; `read` and `write` it"
            );
            return Command::new(self, Err(error));
        }
        Command::new(self, copy_plan(source, target))
    }

    /// Copies the rows of `source`, each of `row` bytes, to rows that lie `pitch` bytes apart.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing pads rows"))]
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

pub(super) fn write_plan<T: Pod + Send + Sync>(target: View<'_>, mut data: Vec<T>) -> Result<Plan<'_, ()>> {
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
    let (source, target) = (source.beneath(), target.beneath());
    let overlap = match (source.place, target.place) {
        (Place::Region { origin: from, size, .. }, Place::Region { origin: to, .. }) => {
            (0..3).all(|axis| from[axis].abs_diff(to[axis]) < size[axis])
        }
        (Place::Offset(from), Place::Offset(to)) => from.abs_diff(to) < bytes,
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
