//! Guard bands round a buffer, which show writes out of its bounds.

use crate::driver::{Buffer, Queue, Result, fail};

/// The width of a band. A write that jumps further is not seen.
const BAND_BYTES: usize = 4096;
const FILLER: u8 = 0xA5;

#[derive(Clone, Debug)]
pub(crate) struct Bands {
    before: Buffer<u8>,
    after: Buffer<u8>,
}

impl Bands {
    /// A buffer of `bytes`, and its bands.
    pub(super) fn allocate(queue: &Queue, bytes: usize) -> Result<(Buffer<u8>, Self)> {
        let band =
            queue.context().devices().iter().map(|device| device.limits().alignment).fold(BAND_BYTES, usize::max);
        let whole = Buffer::uninitialised(queue.context(), bytes.saturating_add(2 * band))?;
        let bands = Self { before: whole.slice(..band)?, after: whole.slice(band + bytes..)? };
        bands.paint(queue)?;
        // OpenCL has no empty sub-buffers, and a kernel's pointer has to lie between the bands all the same.
        Ok((whole.sub_buffer(band..band + bytes.max(1))?.slice(..bytes)?, bands))
    }

    fn paint(&self, queue: &Queue) -> Result<()> {
        [&self.before, &self.after].into_iter().try_for_each(|band| queue.fill(band, &[FILLER]).enqueue())
    }

    /// Waits for the queue, and says where a write has landed. The bands are whole again afterwards.
    pub fn check(&self, queue: &Queue) -> Result<()> {
        let (before, after) = (queue.read(&self.before).wait()?, queue.read(&self.after).wait()?);
        let place =
            match (after.iter().position(|byte| *byte != FILLER), before.iter().position(|byte| *byte != FILLER)) {
                (Some(0), _) => "just past its end".to_owned(),
                (Some(at), _) => format!("{at} bytes past its end"),
                (_, Some(at)) => format!("{} bytes before its start", before.len() - at),
                _ => return Ok(()),
            };
        self.paint(queue)?;
        Err(fail!(OutOfBounds, "it was written {place}; check the index against the length"))
    }
}
