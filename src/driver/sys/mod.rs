//! The OpenCL library, its codes and its handles.

pub(super) mod api;
pub(super) mod browser;
pub(super) mod call;
pub(crate) mod cl;
pub(super) mod error;
#[cfg_attr(target_family = "wasm", path = "no_library.rs")]
pub(super) mod library;
pub(super) mod native;
#[cfg(feature = "builtin")]
pub(super) mod shallow;

/// Locks a mutex whose data stays valid if a holder panics, as all of this crate's do.
pub(crate) fn lock<T: ?Sized>(mutex: &std::sync::Mutex<T>) -> std::sync::MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(std::sync::PoisonError::into_inner)
}
