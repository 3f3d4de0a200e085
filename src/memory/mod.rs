//! Buffers and images as components, the commands that their calls become, and the table in which passes find them.

mod allocator;
mod backup;
mod buffer;
mod buffer_storage;
mod cloning;
mod command;
mod copies;
mod edit;
mod formats;
mod guard;
mod image;
mod image_storage;
mod inbox;
mod match_len;
mod moment;
mod restart;
mod scan;
mod shared;
mod slice;
mod slots;
mod storage;
mod uses;
mod view;

#[cfg(feature = "render")]
pub(crate) use self::formats::texture_formats;
pub(crate) use self::{
    allocator::{Allocation, Allocator},
    backup::Backup,
    cloning::{Cloned, announce_clone, is_remapping},
    command::{Applied, Editor, MemoryCommand},
    copies::Save,
    edit::{Operation, Size},
    inbox::{Derived, Inbox},
    moment::Moment,
    restart::{allocate_again, evacuate, release},
    scan::MemoryScan,
    shared::SizeHandle,
    slice::Part,
    slots::{Slots, label},
    uses::Access,
    view::{BufferRef, MemoryRef},
};
pub use self::{
    buffer::ClBuffer, cloning::clone_with_references, image::ClImage, match_len::ClMatchLen, slice::ClSlice, uses::Uses,
};
