//! A buffer of the renderer's that a kernel fills, in each frame in which its contents would change.

use crate::{
    driver::{Buffer, Result},
    render::bridge::{Channel, ClSharing, Destination, Outbox},
};

/// `S` is equal for two frames whose contents are.
pub(crate) struct Upload<S> {
    /// The [`ClSharing::id`] that the rest belongs to.
    link: Option<u64>,
    channel: Channel,
    buffer: Option<wgpu::Buffer>,
    /// What the buffer holds.
    stamp: Option<S>,
}

impl<S> Default for Upload<S> {
    fn default() -> Self {
        Self { link: None, channel: Channel::default(), buffer: None, stamp: None }
    }
}

/// One frame's contents.
pub(crate) struct Contents<S> {
    pub stamp: S,
    pub bytes: usize,
    /// The most bytes that the buffer may have.
    pub limit: usize,
    pub usage: wgpu::BufferUsages,
}

impl<S: PartialEq> Upload<S> {
    /// The buffer that has `contents` when the frame is drawn. Unless it has them already, `fill` writes them.
    pub fn send(
        &mut self,
        (sharing, outbox): (&ClSharing, &Outbox),
        contents: Contents<S>,
        fill: impl FnMut(&Buffer<u8>) -> Result<()>,
    ) -> Result<wgpu::Buffer> {
        if self.link != Some(sharing.id) {
            *self = Self { link: Some(sharing.id), ..Self::default() };
        }
        let buffer = self.buffer_for(sharing, &contents)?;
        let Contents { stamp, bytes, .. } = contents;
        if self.stamp.take().as_ref() != Some(&stamp) || self.channel.has_missed() {
            let transfer = self.channel.send(sharing, bytes, fill)?;
            outbox.post(transfer, [Destination::Buffer { buffer: buffer.clone(), offset: 0, start: 0, bytes }]);
        }
        self.stamp = Some(stamp);
        Ok(buffer)
    }

    /// The buffer that it has if that suits, or else a new one.
    fn buffer_for(&mut self, sharing: &ClSharing, contents: &Contents<S>) -> Result<wgpu::Buffer> {
        let &Contents { bytes, limit, usage, .. } = contents;
        if let Some(buffer) = self.buffer.as_ref().filter(|old| (bytes..=bytes * 4).contains(&(old.size() as usize))) {
            return Ok(buffer.clone());
        }
        (self.buffer, self.stamp) = (None, None);
        let description = wgpu::BufferDescriptor {
            label: Some("OpenCL instances"),
            // An eighth to spare, so that a crowd that grows by a little keeps its buffer.
            size: (bytes + bytes / 8).next_multiple_of(16).min(limit) as u64,
            usage: usage | wgpu::BufferUsages::COPY_DST,
            mapped_at_creation: false,
        };
        Ok(self.buffer.insert(sharing.create(|renderer| renderer.create_buffer(&description))?).clone())
    }
}
