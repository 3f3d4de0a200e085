//! The device's side of a buffer or image.

use wgpu_types::TextureFormat;

use super::{
    allocator::{Allocation, Allocator},
    edit::{Edit, Size},
};
use crate::{
    driver::{self, ClError, Queue, Result},
    program::ElementType,
};

/// What passes find of a buffer or image.
#[derive(Clone, Default)]
pub(super) enum Contents {
    #[default]
    Missing,
    Failed(ClError),
    Buffer(Allocation, ElementType),
    Image(driver::Image, TextureFormat),
}

impl Contents {
    pub fn is(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::Missing, Self::Missing) => true,
            (Self::Failed(a), Self::Failed(b)) => a == b,
            (Self::Buffer(a, of_a), Self::Buffer(b, of_b)) => a.data == b.data && of_a == of_b,
            (Self::Image(a, of_a), Self::Image(b, of_b)) => a == b && of_a == of_b,
            _ => false,
        }
    }
}

pub(super) trait Storage: Send + Sync {
    /// Gives the device `edits`, after any that it could not take before. With no edits it makes sure of memory.
    fn apply(&mut self, edits: Vec<Edit>, allocator: Option<&Allocator>) -> Result<()>;

    /// The size that the edits so far have given it.
    fn size(&self) -> Size;

    fn contents(&self) -> Contents;

    /// Gives it other memory of the same type. Only a buffer of events may get another size.
    fn replace(&mut self, contents: &Contents);

    /// For one whose size changes so often that it should have room to grow in.
    fn keep_room(&mut self) {}

    /// Lets go of its memory. The next context gives it as much again.
    fn release(&mut self);

    /// An edit that gives memory of this size these contents. It waits for the device.
    fn download(&self, queue: &Queue) -> Result<Option<Edit>>;

    /// Puts what [`Self::download`] gave ahead of the edits that wait.
    fn upload_first(&mut self, edit: Edit);
}
