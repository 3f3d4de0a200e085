//! What kernels tell the host on the built-in device: their failed checks, and what they print.

use std::cell::Cell;

use super::{handle::Context, store::Backend};
use crate::driver::sys::error::ClError;

thread_local! {
    static OWNER: Cell<u64> = const { Cell::new(0) };
}

/// Runs `work`. The faults of the launches that it makes on this thread come back with `owner`.
#[inline]
pub(crate) fn launching_for<T>(owner: u64, work: impl FnOnce() -> T) -> T {
    let before = OWNER.replace(owner);
    let result = work();
    OWNER.set(before);
    result
}

/// It is zero outside [`launching_for`].
#[cfg(feature = "builtin")]
pub(in crate::driver) fn owner() -> u64 {
    OWNER.get()
}

/// A check that failed in a launch.
pub(crate) struct KernelFault {
    pub owner: u64,
    /// The kernel and the place in it. The work-item and the index are left out, since they differ from run to run.
    pub place: String,
    pub error: ClError,
}

impl Context {
    /// Promises to [take the faults](Self::take_faults), and sets whether programs check their accesses. Only the
    /// built-in device can.
    #[cfg_attr(not(feature = "builtin"), expect(unused_variables, reason = "a driver has no checks"))]
    pub(crate) fn set_checks(&self, checks: bool) {
        match self.backend() {
            Backend::Native(_) => {}
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(builtin) => _ = builtin.reports.checks.set(checks),
        }
    }

    /// The faults of the launches that have ended since the last call. It logs what those have printed.
    pub(crate) fn take_faults(&self) -> Vec<KernelFault> {
        match self.backend() {
            Backend::Native(_) => Vec::new(),
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(builtin) => {
                // A failure of the device shows in the frame's own events.
                let queue = builtin.device.queue();
                let faults = queue.poll().and_then(|()| queue.take_faults()).unwrap_or_default();
                let _ = builtin.reports.collect(&builtin.device);
                Vec::from_iter(faults.into_iter().map(|fault| {
                    let place = format!("{} {}:{}", fault.kernel, fault.location.file, fault.location.line);
                    KernelFault { owner: fault.tag, place, error: super::builtin::fault_error(&fault) }
                }))
            }
        }
    }
}
