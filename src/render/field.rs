//! Where the values of a particle or an instance lie in the game's buffers.

use bevy::{ecs::entity::MapEntities, prelude::*};
use bytemuck::{Pod, Zeroable};

use crate::{
    driver::{Arg, Buffer, Numeric, Result, Scalar, fail},
    memory::{ClSlice, MemoryRef, Slots},
    program::ElementType,
    render::stamp::Stamp,
};

/// One value of each particle or instance: a whole element of a buffer, into which an `Entity` or a
/// [`ClSlice`] converts, or one field of it.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, std::mem::offset_of};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Spark {
///     position: Vec2,
///     size: f32,
///     color: [u8; 4],
/// }
///
/// fn draw(sparks: Entity) -> ClParticles {
///     ClParticles::billboards(ClField::new::<Vec2>(sparks, offset_of!(Spark, position)))
///         .with_sizes(ClField::new::<f32>(sparks, offset_of!(Spark, size)))
///         .with_colors(ClField::new::<[u8; 4]>(sparks, offset_of!(Spark, color)))
/// }
/// ```
#[derive(Clone, Copy, Debug, MapEntities)]
pub struct ClField {
    #[entities]
    pub(crate) source: ClSlice,
    /// The field's type, and its offset in bytes.
    part: Option<(ElementType, usize)>,
}

impl ClField {
    /// The `T` that lies `offset` bytes into each element of `source`.
    pub fn new<T: Pod>(source: impl Into<ClSlice>, offset: usize) -> Self {
        Self { source: source.into(), part: Some((ElementType::of::<T>(), offset)) }
    }
}

impl From<ClSlice> for ClField {
    fn from(source: ClSlice) -> Self {
        Self { source, part: None }
    }
}

impl From<Entity> for ClField {
    fn from(entity: Entity) -> Self {
        ClSlice::from(entity).into()
    }
}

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
pub(crate) struct FieldStamp(Option<Stamp>, Layout);

impl Field {
    /// Looks `field` up, and checks that it has at least `needed` values of a type that suits `role`.
    pub fn find(slots: &Slots, field: Option<ClField>, role: Role, needed: usize) -> Result<Self> {
        let Some(field) = field else { return Ok(Self::default()) };
        let Role { name, types, .. } = role;
        let find = || {
            let buffer = slots.buffer(field.source)?;
            let (value, offset) = field.part.unwrap_or((buffer.element, 0));
            let (element, stride, len) = (buffer.element, buffer.element.size(), buffer.len());
            // The fourth lane of a `Vec3A` is padding, and no alpha.
            let numbers = if value.is_named::<Vec3A>() { ElementType::of::<Vec3>() } else { value };
            let lanes = numbers.layout.numeric.and_then(|numeric| role.lanes(numeric));
            let lanes = lanes
                .ok_or_else(|| fail!(Invalid, "`{value}` is not {types}; a `ClField` names a field of a struct"))?;
            // Bytes may be packed into any number, as a colour into the `w` of a position.
            if element.scalar().zip(value.scalar()).is_some_and(|(held, named)| held != named && named != Scalar::U8) {
                return Err(fail!(
                    Invalid,
                    "a `{element}` holds no `{value}`; use one type, or `ClSlice::reinterpret`"
                ));
            }
            if offset.saturating_add(value.layout.size) > stride || !(offset | stride).is_multiple_of(WORD) {
                let error = fail!(
                    Invalid,
                    "a `{value}` at byte {offset} does not lie on whole words within a `{element}` of {stride} bytes"
                );
                return Err(error);
            }
            if len < needed {
                return Err(fail!(Invalid, "the buffer has {len} elements, but {needed} are needed"));
            }
            let start = ((buffer.range.start + offset) / WORD) as u64;
            let layout = Layout {
                start: [start as u32, (start >> 32) as u32],
                stride: (stride / WORD) as u32,
                lanes: lanes as u32,
            };
            Ok(Self { memory: Some((buffer.whole.clone(), Stamp::of(&MemoryRef::Buffer(buffer)))), layout, len })
        };
        find().map_err(|error| error.about(name))
    }

    pub fn is_present(&self) -> bool {
        self.memory.is_some()
    }

    pub fn stamp(&self) -> FieldStamp {
        FieldStamp(self.memory.as_ref().map(|(_, stamp)| stamp.clone()), self.layout)
    }

    /// Its two arguments to a kernel. If it is absent, the buffer of `stand_in` is bound and is not read, because
    /// clvk refuses a null buffer.
    pub fn args<'a>(&'a self, stand_in: &'a Self) -> [Arg<'a>; 2] {
        let memory = self.memory.as_ref().or(stand_in.memory.as_ref());
        [memory.map_or(Arg::null(), |(buffer, _)| buffer.into()), Arg::value(&self.layout)]
    }
}
