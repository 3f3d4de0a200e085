//! A copy of mapped memory, for where a slice cannot cover the driver's own. The gaps between an image's rows may be
//! uninitialised, or hold pixels that were not mapped, and nothing promises that the driver's address is aligned.

use crate::driver::sys::{api::Raw, cl};

pub(crate) struct PackedRows {
    /// The copy starts at the first multiple of `align` in it.
    room: Vec<u8>,
    align: usize,
    mapped: Raw,
    /// The bytes in a row, the rows and the slices.
    extent: [usize; 3],
    pitches: [usize; 2],
    write_back: bool,
}

impl PackedRows {
    /// None if the rows have no gaps and are aligned for `T`. `flags` are those of the map command.
    ///
    /// # Safety
    /// The rows have to be mapped at `mapped` until the result is dropped.
    pub unsafe fn if_needed<T>(mapped: Raw, extent: [usize; 3], pitches: [usize; 2], flags: u64) -> Option<Self> {
        let [row_bytes, rows, slices] = extent;
        let is_tight = (rows == 1 || pitches[0] == row_bytes) && (slices == 1 || pitches[1] == row_bytes * rows);
        if is_tight && mapped.get().cast::<T>().is_aligned() {
            return None;
        }
        // A caller may cast pixels to words of up to 16 bytes.
        let align = align_of::<T>().max(size_of::<u128>());
        let room = vec![0; row_bytes * rows * slices + align];
        let mut packed = Self { room, align, mapped, extent, pitches, write_back: flags != cl::CL_MAP_READ };
        if flags & cl::CL_MAP_READ != 0 {
            // SAFETY: both rows are this long, and the caller vouches for the mapped one.
            packed.rows().for_each(|(mapped, copy)| unsafe { copy.copy_from_nonoverlapping(mapped, row_bytes) });
        }
        Some(packed)
    }

    pub fn address(&mut self) -> Raw {
        Raw(self.room.as_mut_ptr().map_addr(|start| start.next_multiple_of(self.align)).cast())
    }

    /// The address of each row in the driver's memory, and in the copy.
    fn rows(&mut self) -> impl Iterator<Item = (*mut u8, *mut u8)> {
        let ([row_bytes, rows, slices], [row, slice]) = (self.extent, self.pitches);
        let (mapped, copy) = (self.mapped.get().cast::<u8>(), self.address().get().cast::<u8>());
        (0..rows * slices)
            .map(move |n| (mapped.wrapping_add(n / rows * slice + n % rows * row), copy.wrapping_add(n * row_bytes)))
    }
}

impl Drop for PackedRows {
    fn drop(&mut self) {
        let row_bytes = self.extent[0];
        if self.write_back {
            // SAFETY: both rows are this long, and the driver's is still mapped.
            self.rows().for_each(|(mapped, copy)| unsafe { mapped.copy_from_nonoverlapping(copy, row_bytes) });
        }
    }
}
