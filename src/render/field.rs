//! Where the values of a particle or an instance lie in the game's buffers.

use bevy::prelude::*;
use bytemuck::{Pod, Zeroable};

use crate::{
    driver::{Arg, Buffer, Numeric, Result, Scalar, fail},
    memory::{ClField, FieldValues, Slots},
    program::ElementType,
    render::stamp::Stamp,
};

/// What a field is used as, and the types that suit that use.
#[derive(Clone, Copy)]
pub(crate) struct Role {
    /// For errors, such as "positions".
    pub name: &'static str,
    /// The accepted types in words, for errors.
    pub types: &'static str,
    /// The accepted types, each as its scalar and its number of lanes. Four bytes are an sRGB colour.
    pub accepts: &'static [(Scalar, usize)],
}

impl Role {
    pub const POSITIONS: Self = Self {
        name: "positions",
        types: "`Vec2`, `Vec3` or `Vec4`",
        accepts: &[(Scalar::F32, 2), (Scalar::F32, 3), (Scalar::F32, 4)],
    };
    pub const COLORS: Self = Self {
        name: "colours",
        types: "`LinearRgba`, `Vec4`, `Vec3` or `[u8; 4]`",
        accepts: &[(Scalar::F32, 3), (Scalar::F32, 4), (Scalar::U8, 4)],
    };
    pub const ROTATIONS: Self = Self { name: "rotations", types: "`Quat` or `Vec4`", accepts: &[(Scalar::F32, 4)] };
    pub const COUNT: Self = Self { name: "count", types: "`u32`", accepts: &[(Scalar::U32, 1)] };

    /// `LANES` in fields.cl, if the type suits the role.
    fn lanes(self, Numeric { scalar, lanes }: Numeric) -> Option<usize> {
        self.accepts.contains(&(scalar, lanes)).then_some(if scalar == Scalar::U8 { SRGB_BYTES } else { lanes })
    }
}

/// `Field` in fields.cl.
#[derive(Clone, Copy, Default, PartialEq, Eq, Pod, Zeroable)]
#[repr(C)]
struct Layout {
    /// The low half, then the high.
    start: [u32; 2],
    stride: u32,
    lanes: u32,
}

const SRGB_BYTES: usize = 5;
const ON_GROUND: usize = 6;
const WORD: usize = size_of::<u32>();

/// A field as it is on the device now. The default is one that is absent.
#[derive(Default)]
pub(crate) struct Field {
    memory: Option<(Buffer<u8>, Stamp)>,
    layout: Layout,
    pub len: usize,
}

/// Equal for two fields that hold the same values.
#[derive(PartialEq, Eq)]
pub(crate) struct FieldStamp(Option<Stamp>, Layout, usize);

impl Field {
    /// `len` values in `buffer`. The start and the stride count words.
    pub fn new(buffer: Buffer<u8>, [start, stride, lanes]: [usize; 3], len: usize) -> Self {
        let start = [start as u32, ((start as u64) >> 32) as u32];
        let (layout, stamp) = (Layout { start, stride: stride as u32, lanes: lanes as u32 }, Stamp::of_buffer(&buffer));
        Self { memory: Some((buffer, stamp)), layout, len }
    }

    /// Looks `field` up, and checks that it has at least `needed` values of a type that suits `role`.
    pub fn find(slots: &Slots, field: Option<ClField>, role: Role, needed: usize) -> Result<Self> {
        let Some(field) = field else { return Ok(Self::default()) };
        let Role { name, types, .. } = role;
        let find = || {
            let FieldValues { buffer, element, start, stride, len, is_on_ground } = field.find(slots)?;
            // The fourth lane of a `Vec3A` is padding, and no alpha.
            let numbers = if element.is_named::<Vec3A>() { ElementType::of::<Vec3>() } else { element };
            let lanes = numbers.layout.numeric.and_then(|numeric| role.lanes(numeric));
            let lanes = lanes
                .ok_or_else(|| fail!(Invalid, "`{element}` is not {types}; a `ClField` names a field of a struct"))?;
            if !(start | stride).is_multiple_of(WORD) {
                let offset = start % stride;
                return Err(fail!(Invalid, "a `{element}` at byte {offset} of {stride} does not lie on whole words"));
            }
            if len < needed {
                return Err(fail!(Invalid, "the buffer has {len} elements, but {needed} are needed"));
            }
            Ok(Self::new(buffer, [start / WORD, stride / WORD, if is_on_ground { ON_GROUND } else { lanes }], len))
        };
        find().map_err(|error| error.about(name))
    }

    /// The index of its first value among all that its buffer has.
    pub fn first_index(&self) -> u32 {
        let [low, high] = self.layout.start.map(u64::from);
        (high << 32 | low).checked_div(self.layout.stride.into()).unwrap_or(0) as u32
    }

    pub fn is_present(&self) -> bool {
        self.memory.is_some()
    }

    /// Whether its values have more than an `x` and a `y`.
    #[cfg(feature = "sprites")]
    pub fn has_z(&self) -> bool {
        self.layout.lanes > 2
    }

    pub fn stamp(&self) -> FieldStamp {
        FieldStamp(self.memory.as_ref().map(|(_, stamp)| stamp.clone()), self.layout, self.len)
    }

    /// Its two arguments to a kernel. If it is absent, the buffer of `stand_in` is bound and is not read, because
    /// clvk refuses a null buffer.
    pub fn args<'a>(&'a self, stand_in: &'a Self) -> [Arg<'a>; 2] {
        let memory = self.memory.as_ref().or(stand_in.memory.as_ref());
        [memory.map_or(Arg::null(), |(buffer, _)| buffer.into()), Arg::value(&self.layout)]
    }
}
