//! The renderer's way to the built-in device's memory.

use std::sync::Arc;

use super::{
    command::Command,
    handle::Queue,
    operation::{Call, Operation},
};
use crate::driver::{
    context::hazards::UseKind,
    memory::{buffer::Buffer, image::Image, view::Sealed},
    sys::error::Result,
};

impl Buffer<u8> {
    /// The wgpu buffer that it lies in, and at which byte.
    pub(crate) fn on_wgpu(&self) -> Result<(&wgpu::Buffer, usize)> {
        let whole = self.object.builtin_buffer()?;
        Ok((whole.raw(), whole.raw_offset() as usize + self.offset))
    }
}

impl Image {
    /// All its pixels, row after row, if the device keeps them in a buffer.
    pub(crate) fn pixels(&self) -> Option<Buffer<u8>> {
        self.object.builtin_image().filter(|_| self.is_whole)?;
        Some(Buffer::over(self.object.clone(), self.view().bytes))
    }
}

impl Queue {
    /// Lets `encode` record wgpu's commands, which read `source`.
    pub(crate) fn encode<'a>(
        &'a self,
        source: &'a Buffer<u8>,
        encode: impl Fn(&mut wgpu::CommandEncoder) + Send + Sync + 'static,
    ) -> Command<'a> {
        Command::new(self, Ok(Operation::new([(&*source.object, UseKind::Read)], Call::Encode(Arc::new(encode)))))
    }
}
