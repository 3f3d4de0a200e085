//! Device memory lent to the host.

use std::{
    cell::Cell,
    fmt,
    marker::PhantomData,
    ops::{Deref, DerefMut},
    ptr::NonNull,
    rc::Rc,
    sync::Arc,
};

use bytemuck::Pod;

use super::{
    command::Command,
    handle::Queue,
    native::{EnqueueArgs, enqueue},
    operation::{Call, Operation},
    packed_rows::PackedRows,
};
use crate::driver::{
    context::hazards::{MapClaim, UseKind},
    memory::{
        format::ImageType,
        object::MemObject,
        view::{Location, Memory, View},
    },
    sys::{
        api::Raw,
        call::create,
        cl::{self, CL_FALSE},
        error::{Result, fail},
    },
};

/// Memory that the host can read as a slice. While it lives, commands that use any part of that
/// memory are errors. Dropping it unmaps.
pub struct Mapping<T> {
    /// None for an empty range, which OpenCL cannot map.
    mapped: Option<Lent>,
    address: Raw,
    len: usize,
    pitches: [usize; 2],
    /// Stands in for the driver's memory where that has gaps, or is not aligned.
    packed: Option<PackedRows>,
    element: PhantomData<T>,
}

/// Memory that the host has, and has to give back.
struct Lent {
    queue: Queue,
    object: Arc<MemObject>,
    how: Loan,
    _claim: MapClaim,
}

enum Loan {
    /// At the address that the driver gave.
    InPlace(Raw),
    /// The built-in device cannot map its memory, so the host has a copy. `write_back` is where that goes at the end.
    Copy { room: Arc<Vec<u8>>, write_back: Option<(usize, Location)> },
}

/// A [`Mapping`] that the host can also write.
#[derive(Debug)]
pub struct MappingMut<T>(Mapping<T>);

impl Queue {
    /// Maps `memory` for reading.
    pub fn map<'a, M: Memory>(&'a self, memory: &'a M) -> Command<'a, Mapping<M::Element>> {
        Command::new(self, self.map_operation(memory.view(), cl::CL_MAP_READ, |mapping| mapping))
    }

    /// Maps `memory` for reading and writing.
    pub fn map_mut<'a, M: Memory>(&'a self, memory: &'a M) -> Command<'a, MappingMut<M::Element>> {
        Command::new(self, self.map_operation(memory.view(), cl::CL_MAP_READ | cl::CL_MAP_WRITE, MappingMut))
    }

    /// Maps `memory` for overwriting. Its contents are not fetched, and the mapping starts zeroed.
    pub fn map_discarding<'a, M: Memory>(&'a self, memory: &'a M) -> Command<'a, MappingMut<M::Element>> {
        let zero = |mapping: Mapping<M::Element>| {
            // SAFETY: the host owns these elements now. They may be uninitialised, so no slice of them is made
            // before this.
            unsafe { mapping.address.get().cast::<M::Element>().write_bytes(0, mapping.len) };
            MappingMut(mapping)
        };
        Command::new(self, self.map_operation(memory.view(), cl::CL_MAP_WRITE_INVALIDATE_REGION, zero))
    }

    fn map_operation<'a, T: Pod + Send + Sync, R: 'static>(
        &'a self,
        view: View<'a>,
        flags: u64,
        finish: fn(Mapping<T>) -> R,
    ) -> Result<Operation<'a, R>> {
        let View { object, bytes, place } = view.in_allocation();
        let extent = match place {
            _ if bytes == 0 => [0; 3],
            Location::Offset(_) => [bytes, 1, 1],
            Location::Region { size, format, .. } => [size[0] * format.pixel_bytes(), size[1], size[2]],
        };
        let (len, pitches) = (bytes / size_of::<T>(), [extent[0], extent[0] * extent[1]]);
        let mapping =
            move |mapped, address| Mapping { mapped, address, len, pitches, packed: None, element: PhantomData };
        if bytes == 0 {
            let empty = mapping(None, Raw(NonNull::<T>::dangling().as_ptr().cast()));
            return Ok(Operation::nothing().with_output(move || move || finish(empty)));
        }
        if let Location::Offset(offset) = place
            && (!offset.is_multiple_of(align_of::<T>()) || align_of::<T>() > self.device().limits().alignment)
        {
            return Err(fail!(
                Invalid,
                "byte {offset} of a buffer is not aligned for `{}`",
                std::any::type_name::<T>()
            ));
        }

        let claim = MapClaim::new(&object.history)?;
        let lend = move |how| Some(Lent { queue: self.clone(), object: object.clone(), how, _claim: claim });
        let uses = [(&**object, UseKind::Map)];
        if self.device().is_builtin() {
            // A caller may cast pixels to words of up to 16 bytes.
            let align = align_of::<T>().max(size_of::<u128>());
            let mut room = bytemuck::try_zeroed_vec::<u8>(bytes + align)
                .map_err(|()| fail!(OutOfMemory, "the host has no room for {bytes} bytes"))?;
            let start = Raw(room.as_mut_ptr().map_addr(|start| start.next_multiple_of(align)).cast());
            let (room, write_back) = (Arc::new(room), (flags != cl::CL_MAP_READ).then_some((bytes, place)));
            let call = if flags & cl::CL_MAP_READ == 0 {
                Call::Marker
            } else {
                Call::Read(View { object, bytes, place }, start)
            };
            return Ok(Operation::new(uses, call).keep_alive(room.clone()).with_output(move || {
                let guard = mapping(lend(Loan::Copy { room, write_back: None }), start);
                move || finish(guard.writing_back(write_back))
            }));
        }
        let mapped = Rc::new(Cell::new(Mapped { address: Raw(std::ptr::null_mut()), skip: 0, pitches: [0; 2] }));
        let result = mapped.clone();
        let issue = move |at: &EnqueueArgs| map(at, View { object, bytes, place }, flags).map(|now| mapped.set(now));
        // The guard is made as soon as the command is in the queue, so that it unmaps even if no
        // one waits for it.
        Ok(Operation::new(uses, Call::Native(Box::new(issue))).with_output(move || {
            let Mapped { address, skip, pitches } = result.get();
            let start = Raw(address.get().wrapping_byte_add(skip));
            let mut guard = mapping(lend(Loan::InPlace(address)), start);
            move || {
                // SAFETY: the command is complete, so the rows are mapped until the guard is dropped.
                guard.packed = unsafe { PackedRows::if_needed::<T>(start, extent, pitches, flags) };
                guard.address = guard.packed.as_mut().map_or(start, PackedRows::address);
                finish(guard)
            }
        }))
    }
}

/// What the driver answered.
#[derive(Clone, Copy)]
struct Mapped {
    address: Raw,
    /// The bytes at the address that lie before what was asked for.
    skip: usize,
    pitches: [usize; 2],
}

fn map(at: &EnqueueArgs, View { object, bytes, place }: View<'_>, mut flags: u64) -> Result<Mapped> {
    let (EnqueueArgs { queue, wait_count, waits, event, .. }, memory) = (*at, object.raw());
    match place {
        Location::Offset(offset) => {
            // SAFETY: views lie within their memory.
            let address = unsafe {
                create!(clEnqueueMapBuffer(queue, memory, CL_FALSE, flags, offset, bytes, wait_count, waits, event))
            }?;
            Ok(Mapped { address, skip: 0, pitches: [bytes; 2] })
        }
        Location::Region { mut origin, mut size, image_type, .. } => {
            // rusticl ignores the first layer that is asked of a 1D array, so those before it are mapped too.
            let is_1d_array = image_type == ImageType::D1Array;
            let skipped = if is_1d_array { std::mem::take(&mut origin[1]) } else { 0 };
            size[1] += skipped;
            if skipped > 0 && flags == cl::CL_MAP_WRITE_INVALIDATE_REGION {
                flags = cl::CL_MAP_WRITE;
            }
            let (mut row, mut slice) = (0, 0);
            // SAFETY: views lie within their memory.
            let address = unsafe {
                create!(clEnqueueMapImage(
                    queue, memory, CL_FALSE, flags, &origin, &size, &mut row, &mut slice, wait_count, waits, event
                ))
            }?;
            // The rows of a 1D array are its layers, and OpenCL gives their pitch as the slices'.
            if is_1d_array {
                row = row.max(slice);
            }
            Ok(Mapped { address, skip: skipped * row, pitches: [row, slice] })
        }
    }
}

impl<T> Mapping<T> {
    /// Has a copy that has arrived go back to `place` at the end. One that never arrives must not.
    fn writing_back(mut self, place: Option<(usize, Location)>) -> Self {
        if let Some(Lent { how: Loan::Copy { write_back, .. }, .. }) = &mut self.mapped {
            *write_back = place;
        }
        self
    }

    /// For an image, the bytes from one row to the next, and from one slice or layer to the next.
    /// A mapping has no gaps: where the driver's rows have some, it is a copy.
    pub fn pitches(&self) -> [usize; 2] {
        self.pitches
    }
}

impl<T> MappingMut<T> {
    /// For an image, the bytes from one row to the next, and from one slice or layer to the next.
    /// A mapping has no gaps: where the driver's rows have some, it is a copy.
    pub fn pitches(&self) -> [usize; 2] {
        self.0.pitches
    }
}

impl<T> Drop for Mapping<T> {
    fn drop(&mut self) {
        // It writes the rows back.
        self.packed = None;
        let Some(Lent { queue, object, how, .. }) = &self.mapped else { return };
        let is_unmapped = Cell::new(false);
        let attempt = || {
            let uses = [(&**object, UseKind::Unmap)];
            let operation = match *how {
                Loan::InPlace(address) => {
                    let is_unmapped = &is_unmapped;
                    let unmap = move |at: &EnqueueArgs| {
                        // SAFETY: this is the address that mapping gave, and no borrow of it is left.
                        unsafe { enqueue!(at, clEnqueueUnmapMemObject(object.raw(), address.get())) }
                            .inspect(|_| is_unmapped.set(true))
                    };
                    Operation::new(uses, Call::Native(Box::new(unmap)))
                }
                Loan::Copy { ref room, write_back: Some((bytes, place)) } => {
                    Operation::new(uses, Call::Write(View { object, bytes, place }, self.address))
                        .keep_alive(room.clone())
                }
                Loan::Copy { write_back: None, .. } => Operation::new(uses, Call::Marker),
            };
            Command::new(queue, Ok(operation)).enqueue()
        };
        // No caller can try again, and memory that stays mapped is useless.
        if let Err(error) = attempt().or_else(|error| if is_unmapped.get() { Err(error) } else { attempt() }) {
            tracing::warn!("{error}");
        }
    }
}

impl<T> Deref for Mapping<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        // SAFETY: a guard is handed out only once its command is complete, `T` is `Pod` and aligned,
        // and no command can touch lent memory.
        unsafe { std::slice::from_raw_parts(self.address.get().cast(), self.len) }
    }
}

impl<T> Deref for MappingMut<T> {
    type Target = [T];

    fn deref(&self) -> &[T] {
        &self.0
    }
}

impl<T> DerefMut for MappingMut<T> {
    fn deref_mut(&mut self) -> &mut [T] {
        // SAFETY: as for `deref`; memory is lent to one guard at a time.
        unsafe { std::slice::from_raw_parts_mut(self.0.address.get().cast(), self.0.len) }
    }
}

impl<T> fmt::Debug for Mapping<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Mapping<{}>({})", std::any::type_name::<T>(), self.len)
    }
}
