//! Filling buffers with a pattern, and images with a colour.

use bytemuck::Pod;

use super::{
    command::Command,
    handle::Queue,
    operation::{Call, Operation, Range},
    transfer::write_operation,
};
use crate::driver::{
    context::hazards::UseKind,
    memory::{
        buffer::Buffer,
        format::ImageType,
        image::Image,
        view::{Location, Sealed, View},
    },
    sys::{
        api::Raw,
        error::{Result, fail},
    },
};

/// How many repeats from a buffer's start the driver is trusted to reach. NVIDIA indexes them with an
/// `int`, and past that hangs, stops short or loses the device.
const MOST_REPEATS: usize = 1 << 30;
/// How much of a pattern that the driver cannot repeat is uploaded; the device copies the rest.
const SEED_BYTES: usize = 64 << 10;

/// The colour that fills an image: floats for normalised and float formats, else integers.
#[derive(Clone, Copy, Debug)]
pub struct FillColor {
    bits: [u32; 4],
    value_type: &'static str,
}

macro_rules! fill_colors {
    ($($value:ty)*) => {$(
        impl From<[$value; 4]> for FillColor {
            fn from(rgba: [$value; 4]) -> Self {
                Self { bits: bytemuck::cast(rgba), value_type: stringify!($value) }
            }
        }
    )*};
}
fill_colors!(f32 i32 u32);

impl Queue {
    /// Repeats `pattern` over `target`, whose length has to be a multiple of the pattern's.
    pub fn fill<'a, T: Pod + Send + Sync>(&'a self, target: &'a Buffer<T>, pattern: &[T]) -> Command<'a> {
        let operation = if pattern.is_empty() || !target.len().is_multiple_of(pattern.len()) {
            Err(fail!(Invalid, "a pattern of {} elements does not repeat evenly over {}", pattern.len(), target.len()))
        } else {
            fill_operation(target.view(), bytemuck::cast_slice(pattern))
        };
        self.fill_command(operation)
    }

    /// Sets every pixel of `target` to one RGBA colour. An image made from a buffer is filled through
    /// that buffer instead.
    pub fn fill_image<'a>(&'a self, target: &'a Image, color: impl Into<FillColor>) -> Command<'a> {
        let (color, wanted) = (color.into(), target.format().value_type());
        if color.value_type != wanted {
            let error =
                fail!(Invalid, "{:?} is filled with `[{wanted}; 4]`, not `[{}; 4]`", target.format(), color.value_type);
            return Command::new(self, Err(error));
        }
        // PoCL crashes on it, and rusticl writes the wrong bytes.
        if target.image_type() == ImageType::D1Buffer {
            let error = fail!(Unsupported, "an `image1d_buffer_t` cannot be filled; `fill` its buffer, or `write` it");
            return Command::new(self, Err(error));
        }
        self.fill_bits(target, color.bits)
    }

    pub(crate) fn fill_bits<'a>(&'a self, target: &'a Image, color: [u32; 4]) -> Command<'a> {
        let operation = match target.view() {
            View { object, bytes: 1.., place: Location::Region { origin, size, .. } } => {
                Operation::new([(&**object, UseKind::Write)], Call::FillImage { object, origin, size, color })
            }
            _ => Operation::nothing(),
        };
        self.fill_command(Ok(operation))
    }

    fn fill_command<'a>(&'a self, operation: Result<Operation<'a, ()>>) -> Command<'a> {
        let needs_event = self.native.fills_need_events;
        Command::new(self, operation.map(|operation| Operation { needs_event, ..operation }))
    }
}

fn fill_operation<'a>(target: View<'a>, pattern: &[u8]) -> Result<Operation<'a, ()>> {
    let View { object, bytes: bytes @ 1.., place: Location::Offset(offset) } = target.in_allocation() else {
        return Ok(Operation::nothing());
    };
    // OpenCL fills with a power of two of bytes up to 128, which divides both offset and size.
    // The fastest widths come first.
    let byte = |index: usize| pattern[index % pattern.len()];
    let width = [16, 8, 4, 2, 1, 32, 64, 128].into_iter().find(|&width| {
        (offset | bytes).is_multiple_of(width)
            && (offset + bytes) / width <= MOST_REPEATS
            && (0..pattern.len()).all(|index| byte(index) == byte(index + width))
    });
    let (range, uses) = (Range { object, offset, bytes }, [(&**object, UseKind::Write)]);
    if let Some(width) = width {
        return Ok(Operation::new(uses, Call::Fill { target: range, pattern: std::array::from_fn(byte), width }));
    }
    let mut seed = pattern.repeat(bytes.min(SEED_BYTES).div_ceil(pattern.len()));
    if seed.len() == bytes {
        return write_operation(target, seed.into());
    }
    let call = Call::Repeat {
        target: range,
        seed: Raw(seed.as_mut_ptr().cast()),
        seed_bytes: seed.len(),
        period: pattern.len(),
    };
    Ok(Operation::new(uses, call).keep_alive(seed))
}
