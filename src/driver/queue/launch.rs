//! Running a kernel.

use super::{
    command::Command,
    handle::Queue,
    operation::{Call, Operation},
    work_size::WorkSize,
};
use crate::driver::{
    program::kernel::Kernel,
    sys::error::{Result, fail},
};

impl Queue {
    /// Runs `kernel` with the arguments that it has now. A size of zero does nothing.
    ///
    /// # Safety
    /// A kernel is native code, and nothing checks its memory accesses. With these arguments and
    /// this size it has to stay within its buffers, and leave alone those that it declares `const`
    /// or that are [`Access::ReadOnly`](crate::driver::Access::ReadOnly). A struct passed by value has to have
    /// the kernel's size, which not every driver checks.
    #[inline]
    pub unsafe fn launch<'a>(&'a self, kernel: &'a Kernel, size: impl Into<WorkSize>) -> Command<'a> {
        // SAFETY: the caller vouches for the kernel.
        Command::new(self, unsafe { self.launch_operation(kernel, size.into()) })
    }

    /// # Safety
    /// As for [`Self::launch`].
    #[inline]
    unsafe fn launch_operation<'a>(&self, kernel: &'a Kernel, size: WorkSize) -> Result<Operation<'a, ()>> {
        self.context.check_owns(kernel.handle.store.id, "kernel")?;
        size.check()?;
        if (0..3).any(|axis| size.offset[axis] + size.items[axis] > self.native.global_ids) {
            let name = self.device().name();
            return Err(fail!(Unsupported, "{name} has global ids below 2^31 only; give each work-item more to do"));
        }
        let mut operation = Operation::new([], Call::Launch(kernel, size));
        kernel.list_uses(|object, kind| operation.uses.push((object, kind)))?;
        Ok(if size.is_empty() { Operation::nothing() } else { operation })
    }
}

impl Kernel {
    /// Whether a launch of this size can start at once, as it always can on a driver.
    ///
    /// The built-in device makes a pipeline for each size of group and each way in which the arguments share memory.
    /// That takes milliseconds, and a launch would wait for it. This begins it in the background, and gives `false`
    /// until it is there. A buffer that is not set yet is taken to lie apart from the rest.
    #[cfg_attr(not(feature = "builtin"), expect(unused_variables, reason = "a driver is always ready"))]
    pub fn prepare(&self, size: impl Into<WorkSize>) -> Result<bool> {
        #[cfg(feature = "builtin")]
        if let (Some(kernel), crate::driver::context::store::Backend::BuiltIn(context)) =
            (&self.builtin, &self.handle.store.backend)
        {
            let size = size.into();
            size.check()?;
            return Ok(size.is_empty() || kernel.prepare(context, super::builtin::work_size(size)?)?);
        }
        Ok(true)
    }
}
