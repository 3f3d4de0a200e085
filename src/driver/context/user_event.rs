//! Holding commands back from the host.

use std::sync::Arc;

use super::{event::Event, handle::Context, user_state::UserEventState};
use crate::driver::sys::{cl, error::Result, lock};

/// An event that the host settles, to hold commands back. Dropping it unsettled fails it, and so
/// does the end of an `App`'s context, so that nothing waits for ever. Settle one that holds back an
/// `App`'s main queue or its buffers within the frame, because the frame may wait for those.
#[derive(Debug)]
pub struct UserEvent {
    state: Arc<UserEventState>,
    /// A context waits for its commands when dropped, so it has to outlive what holds them back.
    _context: Context,
}

impl UserEvent {
    /// An unsettled event.
    pub fn new(context: &Context) -> Result<Self> {
        let state = Arc::new(UserEventState::new(&context.0.store)?);
        let mut all = lock(&context.0.user_events);
        all.retain(|state| state.strong_count() > 0);
        all.push(Arc::downgrade(&state));
        Ok(Self { state, _context: context.clone() })
    }

    /// The event, for wait lists.
    pub fn event(&self) -> &Event {
        &self.state.event
    }

    /// Lets the commands that wait for it run.
    pub fn complete(self) -> Result<()> {
        self.state.settle(cl::CL_COMPLETE)
    }

    /// Fails it, and with it the commands that name it in a wait list. Those that are already in a queue
    /// still run, in their order, and then report the failure.
    pub fn fail(self) -> Result<()> {
        self.state.settle(cl::CL_EXEC_STATUS_ERROR_FOR_EVENTS_IN_WAIT_LIST)
    }
}

impl Drop for UserEvent {
    fn drop(&mut self) {
        self.state.abandon();
    }
}
