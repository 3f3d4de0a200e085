//! The formats of images.

/// Which channels a pixel has, in memory order. The values are OpenCL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each names its channels")]
pub enum ChannelOrder {
    R = 0x10B0,
    Rg = 0x10B2,
    Rgba = 0x10B5,
    Bgra = 0x10B6,
}

/// How a channel is stored. The values are OpenCL's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each names its encoding and its bits")]
pub enum ChannelType {
    Snorm8 = 0x10D0,
    Snorm16 = 0x10D1,
    Unorm8 = 0x10D2,
    Unorm16 = 0x10D3,
    Sint8 = 0x10D7,
    Sint16 = 0x10D8,
    Sint32 = 0x10D9,
    Uint8 = 0x10DA,
    Uint16 = 0x10DB,
    Uint32 = 0x10DC,
    Float16 = 0x10DD,
    Float32 = 0x10DE,
}

/// The layout of a pixel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Format {
    /// Which channels there are.
    pub order: ChannelOrder,
    /// How each is stored.
    pub channel: ChannelType,
}

impl ChannelOrder {
    const ALL: [Self; 4] = [Self::R, Self::Rg, Self::Rgba, Self::Bgra];
}

impl ChannelType {
    const ALL: [Self; 12] = {
        use ChannelType::*;
        [Snorm8, Snorm16, Unorm8, Unorm16, Sint8, Sint16, Sint32, Uint8, Uint16, Uint32, Float16, Float32]
    };
}

impl Format {
    /// Every format that OpenCL defines for these orders and types. Kernels can read and write each, on any adapter.
    pub fn all() -> impl Iterator<Item = Self> {
        let all =
            ChannelOrder::ALL.into_iter().flat_map(|order| ChannelType::ALL.map(|channel| Self { order, channel }));
        all.filter(|format| format.is_defined())
    }

    pub(crate) fn is_defined(self) -> bool {
        self.order != ChannelOrder::Bgra || self.channel_bytes() == 1
    }

    /// The bytes of a pixel.
    pub fn pixel_bytes(self) -> u32 {
        self.channel_bytes() * self.channels().len() as u32
    }

    /// A pixel of this colour, which is the bits of four floats, or four integers for a format of integers.
    pub(crate) fn encode(self, color: [u32; 4]) -> Vec<u8> {
        use ChannelType::*;
        let bits = 8 * self.channel_bytes();
        let (unsigned_max, signed_max) = (u32::MAX >> (32 - bits), i32::MAX >> (32 - bits));
        let mut pixel = Vec::new();
        for &channel in self.channels() {
            let (integer, float) = (color[channel], f32::from_bits(color[channel]));
            let encoded = match self.channel {
                Snorm8 | Snorm16 => (float.clamp(-1.0, 1.0) * signed_max as f32).round_ties_even() as i32 as u32,
                Unorm8 | Unorm16 => (float.clamp(0.0, 1.0) * unsigned_max as f32).round_ties_even() as u32,
                Sint8 | Sint16 | Sint32 => (integer as i32).clamp(-signed_max - 1, signed_max) as u32,
                Uint8 | Uint16 | Uint32 => integer.min(unsigned_max),
                Float16 => half::f16::from_f32(float).to_bits().into(),
                Float32 => integer,
            };
            pixel.extend(&encoded.to_le_bytes()[..self.channel_bytes() as usize]);
        }
        pixel
    }

    /// For each channel in memory, its place in a colour.
    fn channels(self) -> &'static [usize] {
        match self.order {
            ChannelOrder::R => &[0],
            ChannelOrder::Rg => &[0, 1],
            ChannelOrder::Rgba => &[0, 1, 2, 3],
            ChannelOrder::Bgra => &[2, 1, 0, 3],
        }
    }

    fn channel_bytes(self) -> u32 {
        use ChannelType::*;
        match self.channel {
            Snorm8 | Unorm8 | Sint8 | Uint8 => 1,
            Snorm16 | Unorm16 | Sint16 | Uint16 | Float16 => 2,
            Sint32 | Uint32 | Float32 => 4,
        }
    }
}
