//! The size that a component shows the game. A call on another component can change it: a restore, or the resize of
//! a buffer that it follows.

use std::sync::{Mutex, Weak};

use super::{edit::Size, match_len::ClMatchLen, shared::MemoryState};
use crate::driver::lock;

/// Names an entity's memory without keeping it.
#[derive(Clone, Default)]
pub(crate) struct SizeHandle(pub(super) Weak<Mutex<MemoryState>>);

pub(super) struct Follower {
    pub size: SizeHandle,
    pub link: ClMatchLen,
}

impl SizeHandle {
    /// The handle of the memory that the entity has now.
    pub fn latest(&self) -> Self {
        let mut handle = self.clone();
        while let Some(next) = handle.0.upgrade().and_then(|state| lock(&state).replaced_by.clone()) {
            handle = next;
        }
        handle
    }

    pub fn get(&self) -> Option<Size> {
        self.0.upgrade().map(|state| lock(&state).size)
    }

    /// Sets the size, and the lengths of the buffers that follow.
    pub fn set(&self, size: Size) {
        let mut open = vec![(self.clone(), size)];
        while let Some((handle, size)) = open.pop() {
            let Some(state) = handle.0.upgrade() else { continue };
            let mut state = lock(&state);
            state.size = size;
            // Each buffer has one leader, so a cycle can only come back to its start.
            for follower in state.followers.values().filter(|follower| !follower.size.0.ptr_eq(&self.0)) {
                open.push((follower.size.clone(), [follower.link.len_for(size[0]), 1, 1]));
            }
        }
    }
}
