//! What a buffer or image component shares with the commands that name it.

use std::{
    fmt,
    sync::{Arc, Mutex, MutexGuard},
};

use bevy::{ecs::entity::EntityHashMap, prelude::*};

use super::{
    allocator::Allocator,
    edit::{Edit, Operation, Size},
    sequence::SequenceNumber,
    shown::{Follower, SizeHandle},
    storage::{Contents, Storage},
};
use crate::driver::{ClError, Result, fail, lock};

/// A command holds one, so the memory outlasts its component for as long as it is needed.
#[derive(Clone)]
pub(crate) struct Memory(Arc<Mutex<MemoryState>>);

/// The game's side runs ahead of `storage` by the calls that are yet to be carried out.
pub(super) struct MemoryState {
    pub size: Size,
    pub failure: Option<ClError>,
    /// The most bytes that the device allows, once that is known.
    pub limit: u64,
    /// The calls that no command has taken yet.
    pub calls: Vec<(SequenceNumber, Edit)>,
    /// When its component was last inserted. Earlier calls count as made then.
    pub inserted: SequenceNumber,
    /// The sequence number of its last command.
    pub last_command: SequenceNumber,
    /// The entity that its last command named.
    pub holder: Option<Entity>,
    /// The buffers whose lengths follow its own.
    pub followers: EntityHashMap<Follower>,
    /// The memory that its entity was given next.
    pub replaced_by: Option<SizeHandle>,
    pub storage: Box<dyn Storage>,
    /// What the last [`Edit::Blank`] that was carried out has said.
    is_blank: bool,
}

impl MemoryState {
    pub fn call(&mut self, edit: Edit) {
        let mut sequence = SequenceNumber::now();
        if let Edit::Resize(size) = edit {
            (self.size, self.failure) = (size, None);
            // It is a call on the followers too, so it comes between their writes.
            if !self.followers.is_empty() {
                sequence = SequenceNumber::unique();
            }
        }
        self.calls.push((sequence, edit));
    }

    /// Carries out edits, as [`Storage::apply`] does.
    pub fn apply(&mut self, mut edits: Vec<Edit>, allocator: Option<&Allocator>) -> Result<()> {
        for edit in edits.extract_if(.., |edit| matches!(edit, Edit::Blank(_))) {
            self.is_blank = matches!(edit, Edit::Blank(true));
        }
        self.storage.apply(edits, allocator)
    }

    /// What passes and the game may use of it.
    pub fn contents(&self) -> Contents {
        match self.storage.contents() {
            Contents::Buffer(..) | Contents::Image(..) if self.is_blank => Contents::Failed(fail!(
                Invalid,
                "its `ClCapture` has had no picture; the source has to be loaded and drawn, and a camera active"
            )),
            contents => contents,
        }
    }

    /// Shows the game what became of its calls, unless it has made more.
    pub fn catch_up(&mut self) {
        if self.calls.is_empty() {
            self.size = self.storage.size();
            self.failure = if let Contents::Failed(error) = self.storage.contents() { Some(error) } else { None };
        }
    }
}

impl Memory {
    pub(super) fn new(storage: impl Storage + 'static) -> Self {
        Self(Arc::new(Mutex::new(MemoryState {
            size: storage.size(),
            failure: None,
            limit: u64::MAX,
            calls: Vec::new(),
            inserted: SequenceNumber::now(),
            last_command: SequenceNumber::START,
            holder: None,
            followers: default(),
            replaced_by: None,
            storage: Box::new(storage),
            is_blank: false,
        })))
    }

    pub(super) fn lock(&self) -> MutexGuard<'_, MemoryState> {
        lock(&self.0)
    }

    pub(super) fn push_operation(&self, operation: Arc<dyn Operation>) {
        self.lock().call(Edit::Operation(operation));
    }

    pub(super) fn address(&self) -> usize {
        Arc::as_ptr(&self.0).addr()
    }

    pub(super) fn size_handle(&self) -> SizeHandle {
        SizeHandle(Arc::downgrade(&self.0))
    }
}

impl PartialEq for Memory {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl fmt::Debug for Memory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:?}", self.lock().size)
    }
}

/// A component that stands for memory.
pub(super) trait Owner: Component {
    /// Tells a buffer from an image on the same entity.
    const KIND: usize;

    fn memory(&self) -> &Memory;

    /// The same memory, for a component that moves to another entity.
    fn moved(&self) -> Self;

    /// Zeroed, and of the same type and size.
    fn blank(&self) -> Self;
}
