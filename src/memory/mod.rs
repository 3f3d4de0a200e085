//! Buffers and images as components, the commands that their calls become, and the table in which passes find them.

mod allocator;
mod backup;
mod buffer;
mod buffer_storage;
mod cloning;
mod command;
mod copies;
mod edit;
mod event_buffer;
mod field;
mod formats;
mod guard;
mod image;
mod image_storage;
mod inbox;
mod match_len;
mod per_frame;
mod promise;
mod restart;
mod scan;
mod sequence;
mod shared;
mod shown;
mod slice;
mod slots;
mod storage;
mod uses;
mod view;

pub(crate) use self::{
    allocator::{Allocation, Allocator},
    backup::Backup,
    cloning::{Cloned, announce_clone, is_remapping},
    command::{Applied, Editor, MemoryCommand},
    copies::Save,
    edit::{Operation, Size},
    event_buffer::{EventRoom, EventSize, HEADER_BYTES, bcl_events},
    field::offset_of,
    formats::check_pixels,
    inbox::{Derived, Inbox},
    per_frame::check_for_ticks,
    restart::{allocate_again, evacuate, release},
    scan::MemoryScan,
    sequence::SequenceNumber,
    shown::SizeHandle,
    slice::Part,
    slots::{Slots, label},
    uses::Access,
    view::{BufferRef, MemoryRef},
};
pub use self::{
    buffer::ClBuffer,
    cloning::clone_with_references,
    field::{ClField, FieldValues},
    image::ClImage,
    match_len::ClMatchLen,
    slice::ClSlice,
    uses::Uses,
};
#[cfg(feature = "render")]
pub(crate) use self::{formats::texture_formats, per_frame::PerFrame, promise::Promise};
