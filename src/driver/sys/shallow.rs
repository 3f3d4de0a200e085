//! Keeps wgpu's types out of the compiler's sight.

use std::ops::{Deref, DerefMut};

/// A value that is known to be `Send` and `Sync`. wgpu's types nest so deeply that proving it again, for every type
/// that holds a buffer or a context, would pass the recursion limit of a game's crate.
#[derive(Clone)]
pub(crate) struct Shallow<T>(T);

// SAFETY: one is made only of a value that is `Send` and `Sync`.
unsafe impl<T> Send for Shallow<T> {}
// SAFETY: as for `Send`.
unsafe impl<T> Sync for Shallow<T> {}

impl<T: Send + Sync> From<T> for Shallow<T> {
    fn from(value: T) -> Self {
        Self(value)
    }
}

impl<T> Deref for Shallow<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for Shallow<T> {
    fn deref_mut(&mut self) -> &mut T {
        &mut self.0
    }
}
