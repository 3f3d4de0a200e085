//! Samplers, which are plain values: kernels filter and wrap coordinates themselves.

/// How a kernel reads an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Sampler {
    /// Whether coordinates run from 0 to 1, or else count pixels.
    pub normalized: bool,
    /// What lies outside the image.
    pub addressing: Addressing,
    /// Whether neighbouring pixels are mixed, or else the nearest is taken.
    pub linear: bool,
}

/// What lies outside an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Addressing {
    /// The kernel promises not to read there.
    None = 0,
    /// The pixel at the edge.
    ClampToEdge = 2,
    /// Zero.
    Clamp = 4,
    /// The image again.
    Repeat = 6,
    /// The image again, mirrored each time.
    MirroredRepeat = 8,
}

impl Sampler {
    /// The same bits as the `CLK_` constants give a sampler in a kernel.
    pub(crate) fn bits(self) -> u32 {
        u32::from(self.normalized) | self.addressing as u32 | if self.linear { 0x20 } else { 0x10 }
    }
}
