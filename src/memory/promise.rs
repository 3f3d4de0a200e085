//! Contents that the renderer is yet to give. Their edit waits in the log, so later calls on the memory find them.

#![cfg_attr(not(feature = "render"), allow(dead_code, reason = "only captures make promises"))]

use std::sync::{Arc, OnceLock};

use super::{edit::Edit, shared::Memory};

/// The log's end of a [`Promise`].
#[derive(Clone, Debug)]
pub(super) struct Promised {
    edits: Arc<OnceLock<Vec<Edit>>>,
    /// Whether the memory holds earlier contents, which regular runs may go on with meanwhile.
    pub has_stand_in: bool,
}

impl Promised {
    pub fn is_settled(&self) -> bool {
        self.edits.get().is_some()
    }
}

/// Holds back the later commands on one piece of memory. If it is dropped, they go on with the memory as it is.
pub(crate) struct Promise(Promised);

impl Promise {
    pub(super) fn new(memory: &Memory, has_stand_in: bool) -> Self {
        let promised = Promised { edits: Arc::default(), has_stand_in };
        memory.lock().call(Edit::Promised(promised.clone()));
        Self(promised)
    }

    pub(super) fn keep(self, edits: Vec<Edit>) {
        let _ = self.0.edits.set(edits);
    }
}

impl Drop for Promise {
    fn drop(&mut self) {
        let _ = self.0.edits.set(Vec::new());
    }
}

/// Puts what each promise has brought in its place.
pub(super) fn redeem(edits: &mut Vec<Edit>) {
    for index in (0..edits.len()).rev() {
        if let Edit::Promised(promised) = &edits[index] {
            let brought = promised.edits.get().cloned().unwrap_or_default();
            edits.splice(index..=index, brought);
        }
    }
}
