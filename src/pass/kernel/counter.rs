//! Runs a kernel for as many work-items as a number on the device says.
//!
//! OpenCL 1.2 has no indirect launch. So the program is built again with one more kernel, which is launched at the
//! whole size, and calls the game's for the work-items below the count.

use std::{fmt::Write, sync::Arc};

use super::binding::{Bound, Resolved};
use crate::{
    driver::{Buffer, ElementType, Kernel, Result, Signature, WorkSize, fail},
    memory::{BufferRef, ClSlice},
    pass::inputs::Inputs,
    program::Build,
};

const WORD: usize = size_of::<u32>();

/// The two parameters that the added kernel has after those of the game's.
pub(super) struct Counter {
    /// Of the game's kernel.
    pub signature: Signature,
    /// The one that has the added kernel.
    pub build: Arc<Build>,
    /// Where the count is copied to, if the kernel may change it.
    copy: Option<Buffer<u8>>,
    bound: [Bound; 2],
}

impl Counter {
    pub const KERNEL: &str = "bcl__counted";

    /// The added kernel.
    pub fn source(signature: &Signature) -> String {
        let (mut params, mut args) = (String::new(), Vec::new());
        for (index, param) in signature.params.iter().flatten().enumerate() {
            let _ = write!(params, "{} bcl__{index}, ", param.declared_type());
            args.push(format!("bcl__{index}"));
        }
        let (kernel, name, args) = (Self::KERNEL, &signature.name, args.join(", "));
        // `bcl__place` has the count's index in its buffer, and the first global id.
        format!(
            "kernel void {kernel}({params}global const uint *bcl__count, uint2 bcl__place) {{\n\
             if ((uint)get_global_id(0) - bcl__place.y < bcl__count[bcl__place.x]) {name}({args});\n}}"
        )
    }

    pub fn new(signature: Signature, build: Arc<Build>) -> Self {
        Self { signature, build, copy: None, bound: [Bound::Nothing, Bound::Nothing] }
    }

    fn first_index(&self) -> usize {
        self.signature.params.as_ref().map_or(0, Vec::len)
    }

    /// Lets go of the count's memory. `is_written` says whether the kernel may write that.
    pub fn reset(&mut self, kernel: &mut Kernel, is_written: bool, cx: &Inputs) -> Result<()> {
        self.bound[0] = Bound::Nothing;
        kernel.clear_arg(self.first_index());
        if is_written != self.copy.is_some() {
            self.copy = is_written.then(|| Buffer::uninitialised(cx.context(), WORD)).transpose()?;
        }
        Ok(())
    }

    /// For just before a launch: copies a count that the kernel may change.
    pub fn keep(&self, count: ClSlice, cx: &Inputs) -> Result<()> {
        let Some(copy) = &self.copy else { return Ok(()) };
        cx.queue.copy(&cx.slots.buffer(count)?.slice()?.slice(..WORD)?, copy).enqueue()
    }

    pub fn bind(&mut self, kernel: &mut Kernel, count: ClSlice, size: WorkSize, cx: &Inputs) -> Result<()> {
        let (first, found) = (self.first_index(), cx.slots.buffer(count)?);
        let (whole, start) = self.copy.as_ref().map_or((found.whole, found.range.start), |copy| (copy, 0));
        let index = u32::try_from(start / WORD).ok().filter(|_| start.is_multiple_of(WORD));
        let index = index.ok_or_else(|| fail!(Invalid, "the count has to lie on a whole word of the first 16 GiB"))?;
        let buffer = BufferRef { whole, range: 0..whole.len(), element: ElementType::of::<u8>(), bands: None };
        let place = [index, size.offset[0] as u32];
        for (index, resolved) in
            [Resolved::Buffer(buffer), Resolved::Value(bytemuck::bytes_of(&place))].into_iter().enumerate()
        {
            if !self.bound[index].is(&resolved) {
                self.bound[index] = resolved.bind(kernel, first + index, cx.context())?;
            }
        }
        Ok(())
    }
}
