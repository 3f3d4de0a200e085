//! The part of a user event that its context can reach too.

use std::sync::{Arc, Mutex};

use super::{
    event::{ATTEMPTS, Event, EventSource, UserStatus},
    store::{Backend, Store},
};
use crate::driver::sys::{
    call::{call, create},
    cl,
    error::{Result, fail},
    lock,
};

pub(crate) struct UserEventState {
    pub event: Event,
    status: UserStatus,
    settled: Mutex<bool>,
    store: Arc<Store>,
}

impl std::fmt::Debug for UserEventState {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_tuple("UserEventState").field(&self.status).finish()
    }
}

impl UserEventState {
    /// That of a new, unsettled event.
    pub fn new(store: &Arc<Store>) -> Result<Self> {
        let object = match &store.backend {
            // SAFETY: the context is alive.
            Backend::Native(context) => unsafe { create!(clCreateUserEvent(context.raw())) }?.into(),
            #[cfg(feature = "builtin")]
            Backend::BuiltIn(context) => super::event::EventObject::BuiltIn(context.new_progress(false)),
        };
        let status = UserStatus::default();
        let event = Event::new(object, store.id, EventSource::new(&store.devices[0], false), vec![status.clone()]);
        Ok(Self { event, status, settled: Mutex::new(false), store: store.clone() })
    }

    /// The driver always hears that the event completed, and only the host knows of a failure. Told of one,
    /// PoCL ends the commands that wait for it at once, so that later ones overtake earlier ones, or aborts.
    pub fn settle(&self, status: i32) -> Result<()> {
        let mut settled = lock(&self.settled);
        if *settled {
            return Err(fail!(Invalid, "the user event has failed, because its context was shut down"));
        }
        // First, so that no thread sees a command end before it can see why.
        self.status.get_or_init(|| status);
        match (&self.store.backend, self.event.object()) {
            #[cfg(feature = "builtin")]
            (Backend::BuiltIn(context), super::event::EventObject::BuiltIn(progress)) => context.settle(progress),
            // SAFETY: this is a live user event.
            _ => unsafe { call!(clSetUserEventStatus(self.event.as_raw(), cl::CL_COMPLETE)) }?,
        }
        *settled = true;
        Ok(())
    }

    /// Fails it unless it is settled.
    pub fn abandon(&self) {
        let status = cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST;
        let is_settled = *lock(&self.settled);
        let _ = is_settled || (0..ATTEMPTS).any(|_| self.settle(status).is_ok());
    }
}
