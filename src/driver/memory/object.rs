//! The driver's object behind a buffer or image.

use std::sync::Arc;

use crate::driver::{
    context::{
        exports::Exports,
        hazards::History,
        resource::Resource,
        store::{Handle, Store},
    },
    sys::{
        api::{Ptr, Raw},
        call::constants,
        lock,
    },
};

constants! {
    /// What kernels may do with a buffer or image. The host may always read and write it.
    Access: u64 {
        ReadWrite = CL_MEM_READ_WRITE,
        ReadOnly = CL_MEM_READ_ONLY,
        WriteOnly = CL_MEM_WRITE_ONLY,
    }
}

/// One `cl_mem`, or one buffer or image of the built-in device.
pub struct MemObject {
    pub(super) handle: Handle,
    pub(in crate::driver) history: Arc<History>,
    pub(in crate::driver) access: Access,
    /// For a sub-buffer or an image made from a buffer, the allocation that it lies in, and at which byte.
    pub(in crate::driver) parent: Option<(Arc<MemObject>, usize)>,
}

impl MemObject {
    pub(in crate::driver) fn new(store: &Arc<Store>, mut resource: Resource, access: Access) -> Self {
        let history = resource.history.get_or_insert_with(|| Arc::new(History::new(store.id))).clone();
        Self { handle: store.adopt(resource), history, access, parent: None }
    }

    /// A second `cl_mem` over this one's memory from byte `offset`. It keeps this one out of the pool
    /// until released.
    pub(in crate::driver) fn alias(self: &Arc<Self>, mut resource: Resource, offset: usize) -> Self {
        resource.after = Some(Box::new((resource.after.take(), self.clone())));
        resource.history = Some(self.history.clone());
        let (root, base) = self.root();
        Self { parent: Some((root.clone(), base + offset)), ..Self::new(self.store(), resource, self.access) }
    }

    /// The allocation that it lies in, and at which byte.
    pub(in crate::driver) fn root(self: &Arc<Self>) -> (&Arc<Self>, usize) {
        self.parent.as_ref().map_or((self, 0), |(root, base)| (root, *base))
    }

    /// The serial number of the allocation that it lies in, and at which byte.
    pub(in crate::driver) fn start(self: &Arc<Self>) -> (u64, usize) {
        let (root, base) = self.root();
        (root.handle.resource().serial, base)
    }

    #[inline]
    pub(in crate::driver) fn raw(&self) -> Ptr {
        self.handle.raw()
    }

    /// The handle, for code outside this crate. The allocation then never serves another buffer.
    pub(in crate::driver) fn export(self: &Arc<Self>) -> Ptr {
        let raw = self.handle.as_raw();
        if !raw.is_null() {
            self.register(&mut lock(&self.store().exports));
        }
        raw
    }

    /// Lists it, and the allocation that a sub-buffer's handle leads to.
    pub(in crate::driver) fn register(self: &Arc<Self>, exports: &mut Exports) {
        self.history.mark_exported();
        for object in [self, self.root().0] {
            exports.insert(Raw(object.raw()), Arc::<Self>::downgrade(object), &self.history);
        }
    }

    pub(in crate::driver) fn store(&self) -> &Arc<Store> {
        &self.handle.store
    }

    pub(in crate::driver) fn context_id(&self) -> u64 {
        self.history.context_id
    }
}
