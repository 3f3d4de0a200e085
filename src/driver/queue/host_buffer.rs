//! Host memory that is kept for transfer after transfer. On a GPU it is pinned.

use std::sync::Arc;

use super::{command::Command, handle::Queue, staging::HostMemory, transfer::host_transfer};
use crate::driver::{
    context::{event::Event, hazards::UseKind},
    memory::{buffer::Buffer, view::Sealed},
    sys::error::{Result, fail},
};

pub(crate) struct HostBuffer {
    queue: Queue,
    memory: Arc<HostMemory>,
    room: usize,
    /// How many bytes the last transfer was of.
    len: usize,
    /// The last transfer, which follows all earlier ones. After an error one may be running that has no event.
    last: Result<Option<Event>>,
}

impl HostBuffer {
    /// `queue` has to run its commands in order.
    pub fn new(queue: &Queue, room: usize) -> Result<Self> {
        if !queue.native.id.is_in_order {
            return Err(fail!(Invalid, "transfers through one host buffer need a queue that keeps their order"));
        }
        let memory = Arc::new(HostMemory::new(queue.context(), room)?);
        Ok(Self { queue: queue.clone(), memory, room, len: 0, last: Ok(None) })
    }

    /// Starts to read `source`, without a flush.
    pub fn read(&mut self, source: &Buffer<u8>) -> Result<Event> {
        self.check_room(source.len())?;
        // Its bytes reach the host when their event is polled, so an earlier read could land after this one.
        if self.queue.device().is_builtin() {
            self.wait()?;
        }
        self.transfer(source, UseKind::Read)
    }

    /// Waits for the last transfer, and gives its bytes.
    pub fn bytes(&self) -> Result<&[u8]> {
        self.wait()?;
        // SAFETY: the transfer has filled these bytes and is over, and another takes `&mut self`.
        Ok(unsafe { std::slice::from_raw_parts(self.memory.address.get().cast(), self.len) })
    }

    /// Waits for the last transfer, and starts to write `data` to all of `target`, without a flush.
    pub fn write(&mut self, target: &Buffer<u8>, data: &[u8]) -> Result<()> {
        if data.len() != target.len() {
            return Err(fail!(Invalid, "{} bytes were given for a target of {}", data.len(), target.len()));
        }
        self.check_room(data.len()).and_then(|()| self.wait())?;
        // SAFETY: there is room, and no transfer is running.
        unsafe { self.memory.address.get().cast::<u8>().copy_from_nonoverlapping(data.as_ptr(), data.len()) };
        self.transfer(target, UseKind::Write).map(drop)
    }

    fn check_room(&self, bytes: usize) -> Result<()> {
        if bytes <= self.room { Ok(()) } else { Err(fail!(Invalid, "{bytes} bytes do not fit in {}", self.room)) }
    }

    fn wait(&self) -> Result<()> {
        self.last.as_ref().map_err(Clone::clone)?.as_ref().map_or(Ok(()), Event::wait)
    }

    fn transfer(&mut self, buffer: &Buffer<u8>, kind: UseKind) -> Result<Event> {
        // SAFETY: the callers have checked the room. `keep_alive` holds the memory until the transfer is over, and
        // the host touches it only after `wait`.
        let operation = unsafe { host_transfer(buffer.view(), kind, self.memory.address.get()) };
        let command = Command::new(&self.queue, Ok(operation.keep_alive(self.memory.clone())));
        let event = command.track_unflushed().map(|pending| pending.into_event());
        (self.len, self.last) = (buffer.len(), event.clone().map(Some));
        event
    }
}
