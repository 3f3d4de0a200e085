//! The commands of a context that may not be over yet.

use std::{any::Any, collections::VecDeque, sync::Arc};

use super::event::Event;

/// Host memory that a command reads or writes.
pub(crate) type HostData = Arc<dyn Any + Send + Sync>;

#[derive(Default)]
pub(crate) struct InFlight {
    transfers: VecDeque<(Event, HostData)>,
    /// Commands on queues other than the main one.
    extra: VecDeque<Event>,
}

impl InFlight {
    // Adding also trims the lists, because without an `App` nothing else does.
    pub fn add_extra(&mut self, event: &Event) {
        while self.extra.pop_front_if(|event| event.is_over()).is_some() {}
        self.extra.push_back(event.clone());
    }

    /// Gives the host memory of some finished transfers, to be dropped outside the lock.
    pub fn add_transfer(&mut self, event: &Event, host: HostData) -> Vec<HostData> {
        let finished = std::iter::from_fn(|| self.transfers.pop_front_if(|(event, _)| event.is_over()));
        let finished = finished.map(|(_, host)| host).collect();
        self.transfers.push_back((event.clone(), host));
        finished
    }

    /// The host memory of all finished transfers, to be dropped outside the lock.
    pub fn take_finished(&mut self) -> Vec<HostData> {
        self.extra.retain(|event| !event.is_over());
        let mut finished = Vec::new();
        self.transfers.retain(|(event, host)| {
            let is_over = event.is_over();
            finished.extend(is_over.then(|| host.clone()));
            !is_over
        });
        finished
    }

    /// Keeps the host memory of each transfer until that is over, where nothing can wait for it.
    pub fn let_run_out(&mut self) {
        for (event, host) in self.transfers.drain(..) {
            // This fails only for want of a thread, and a browser starts none.
            let _ = event.on_complete(move |_| drop(host));
        }
    }

    pub fn extra_queues_are_idle(&self) -> bool {
        self.extra.iter().all(Event::is_over)
    }

    pub fn events(&self) -> Vec<Event> {
        self.transfers.iter().map(|(event, _)| event).chain(&self.extra).cloned().collect()
    }
}
