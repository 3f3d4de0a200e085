//! This crate's objects as the `ocl` crate's types.

use bytemuck::Pod;
use ocl::OclPrm;

use super::ocl_templates::Templates;
use crate::driver::{
    context::handle::Context,
    memory::buffer::Buffer,
    queue::handle::Queue,
    sys::error::{Result, fail},
};

impl Context {
    /// The same context, for `ocl`.
    pub fn to_ocl(&self) -> Result<ocl::Context> {
        Templates::of(&self.0.store)?.context()
    }
}

impl Queue {
    /// The same queue, for `ocl`. Enqueue on it inside [`Self::foreign`].
    pub fn to_ocl(&self) -> Result<ocl::Queue> {
        // SAFETY: the queue is alive, and on that device.
        unsafe { Templates::of(&self.context.0.store)?.queue(self.as_raw(), self.device()) }
    }
}

impl<T: Pod + OclPrm> Buffer<T> {
    /// The same memory, for `ocl`, with this length and no default queue. It keeps the memory alive. From now
    /// on that memory cannot be [mapped](Queue::map).
    ///
    /// `ocl` has no empty buffers, and no slices that start past the first element: pass a
    /// [`sub_buffer`](Self::sub_buffer).
    pub fn to_ocl(&self) -> Result<ocl::Buffer<T>> {
        if self.is_empty() {
            return Err(fail!(Invalid, "`ocl` has no empty buffers; check `is_empty` first"));
        }
        if self.offset > 0 {
            let offset = self.offset;
            return Err(fail!(Invalid, "`ocl` cannot take a slice that starts at byte {offset}; pass a `sub_buffer`"));
        }
        let store = self.object.store();
        let templates = Templates::of(store)?;
        self.object.history.forbid_mapping()?;
        // SAFETY: the memory is alive, and the view lies within it.
        unsafe { templates.buffer(store, self.as_raw(), self.len()) }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use crate::driver::{Context, sys::lock};

    #[test]
    fn a_gl_context_outlives_what_ocl_holds() {
        for is_exported in [false, true] {
            let (context, gl) = (Context::on_driver(), Arc::new(()));
            *lock(&context.0.store.gl_owner) = Some(Box::new(gl.clone()));
            let _held = is_exported.then(|| context.to_ocl().unwrap());
            drop(context);
            assert_eq!(Arc::strong_count(&gl) > 1, is_exported);
        }
    }
}
