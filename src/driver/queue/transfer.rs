//! Reading, writing and copying.

use std::{
    mem::take,
    sync::{Arc, Mutex},
};

use bytemuck::Pod;

use super::{
    command::Command,
    handle::Queue,
    operation::{Call, Operation, Rows},
};
use crate::driver::{
    context::hazards::UseKind,
    memory::{
        buffer::Buffer,
        format::ImageType,
        view::{Location, Memory, View},
    },
    sys::{
        api::{Ptr, Raw},
        error::{Result, fail},
        lock,
    },
};

/// Moves `view` to or from `host` without blocking.
///
/// # Safety
/// `host` has to point to `view.bytes` bytes that stay valid, and that nothing else writes (or, for
/// a read, touches), until the command is over.
pub(crate) unsafe fn host_transfer(view: View<'_>, kind: UseKind, host: Ptr) -> Operation<'_, ()> {
    let view = view.in_allocation();
    if view.bytes == 0 {
        return Operation::nothing();
    }
    let call = if kind == UseKind::Read { Call::Read(view, Raw(host)) } else { Call::Write(view, Raw(host)) };
    Operation::new([(&**view.object, kind)], call)
}

impl Queue {
    /// Reads all of `source`.
    pub fn read<'a, M: Memory>(&'a self, source: &'a M) -> Command<'a, Vec<M::Element>> {
        let view = source.view();
        let data = bytemuck::try_zeroed_vec::<M::Element>(view.bytes / size_of::<M::Element>());
        let operation =
            data.map_err(|()| fail!(OutOfMemory, "the host has no room for {} bytes", view.bytes)).map(|mut data| {
                let host = data.as_mut_ptr().cast();
                let data = Arc::new(Mutex::new(data));
                // SAFETY: `keep_alive` holds the vector until the read is over, and it is taken only then.
                unsafe { host_transfer(view, UseKind::Read, host) }
                    .keep_alive(data.clone())
                    .with_output(|| move || take(&mut *lock(&data)))
            });
        Command::new(self, operation)
    }

    /// Writes all of `target`. The command owns the data: a `Vec` is moved, and a slice is copied.
    pub fn write<'a, M: Memory>(&'a self, target: &'a M, data: impl Into<Vec<M::Element>>) -> Command<'a> {
        Command::new(self, write_operation(target.view(), Arc::new(data.into())))
    }

    /// As [`Self::write`], for a caller that wants to keep the data if the write is refused.
    pub(crate) fn write_shared<'a, M: Memory>(&'a self, target: &'a M, data: Arc<Vec<M::Element>>) -> Command<'a> {
        Command::new(self, write_operation(target.view(), data))
    }

    /// Copies between two buffers or images of the same size, or between one of each.
    pub fn copy<'a>(&'a self, source: &'a impl Memory, target: &'a impl Memory) -> Command<'a> {
        let (source, target) = (source.view(), target.view());
        let refused = matches!(
            [source.place, target.place],
            [Location::Offset(_), Location::Region { image_type: ImageType::D1Array, .. }]
                | [Location::Region { image_type: ImageType::D1Array, .. }, Location::Offset(_)]
        );
        if refused && self.device().is_nvidia() {
            let error = fail!(
                Unsupported,
                "NVIDIA's driver cannot copy between a buffer and a 1D array; `read` and `write` it"
            );
            return Command::new(self, Err(error));
        }
        Command::new(self, copy_operation(source, target))
    }

    /// Copies `rows` rows of `row` bytes. Each buffer comes with the bytes from one of its rows to the next.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only sharing pads rows"))]
    pub(crate) fn copy_rows<'a>(
        &'a self,
        (source, source_pitch): (&'a Buffer<u8>, usize),
        (target, target_pitch): (&'a Buffer<u8>, usize),
        [row, rows]: [usize; 2],
    ) -> Command<'a> {
        let fits = |buffer: &Buffer<u8>, pitch: usize| row <= pitch && rows.saturating_mul(pitch) <= buffer.len();
        if row == 0 || rows == 0 || !fits(source, source_pitch) || !fits(target, target_pitch) {
            return Command::new(self, Err(fail!(Invalid, "{rows} rows of {row} bytes do not fit their buffers")));
        }
        let source = Rows { object: &source.object, offset: source.offset, pitch: source_pitch };
        let target = Rows { object: &target.object, offset: target.offset, pitch: target_pitch };
        let uses = [(source.object, UseKind::Read), (target.object, UseKind::Write)];
        let operation = Operation::new(uses, Call::CopyRows { source, target, size: [row, rows] });
        Command::new(self, Ok(operation))
    }
}

pub(crate) fn write_operation<T: Pod + Send + Sync>(target: View<'_>, data: Arc<Vec<T>>) -> Result<Operation<'_, ()>> {
    if size_of_val(data.as_slice()) != target.bytes {
        let (given, room) = (data.len(), target.bytes / size_of::<T>());
        return Err(fail!(
            Invalid,
            "{given} elements were given for a target of {room}; write to a `slice` or `region`"
        ));
    }
    // SAFETY: the sizes agree, and `keep_alive` holds the vector untouched until the write is over.
    Ok(unsafe { host_transfer(target, UseKind::Write, data.as_ptr().cast_mut().cast()) }.keep_alive(data))
}

fn copy_operation<'a>(source: View<'a>, target: View<'a>) -> Result<Operation<'a, ()>> {
    let bytes = source.bytes;
    if bytes != target.bytes {
        return Err(fail!(Invalid, "{bytes} bytes cannot be copied to a target of {}; copy a part", target.bytes));
    }
    if let Location::Region { size, format, .. } = source.place
        && let Location::Region { size: to_size, format: to_format, .. } = target.place
        && (size, format) != (to_size, to_format)
    {
        return Err(fail!(Invalid, "{size:?} of {format:?} cannot be copied to {to_size:?} of {to_format:?}"));
    }
    let (source, target) = (source.in_allocation(), target.in_allocation());
    let overlap = match (source.place, target.place) {
        (Location::Region { origin: from, size, .. }, Location::Region { origin: to, .. }) => {
            (0..3).all(|axis| from[axis].abs_diff(to[axis]) < size[axis])
        }
        (Location::Offset(from), Location::Offset(to)) => from.abs_diff(to) < bytes,
        _ => true,
    };
    if bytes == 0 {
        return Ok(Operation::nothing());
    }
    if overlap && Arc::ptr_eq(&source.object.history, &target.object.history) {
        return Err(fail!(Invalid, "the source and the target of a copy overlap"));
    }
    let uses = [(&**source.object, UseKind::Read), (&**target.object, UseKind::Write)];
    Ok(Operation::new(uses, Call::Copy(source, target)))
}
