//! What a game can pass to a kernel.

use std::ops::Deref;

use bevy::prelude::*;
use bytemuck::Pod;
use smallvec::SmallVec;

use crate::{
    driver::{Addressing, Filter},
    memory::{ClField, ClSlice},
    pass::record::Record,
    program::{ClType, ElementType},
};

pub(super) type Bytes = SmallVec<[u8; 64]>;

/// An argument of a [`ClKernel`](crate::ClKernel). These convert into it: the `Entity` of a buffer
/// or image, a [`ClSlice`], and any [`ClType`], such as `f32`, `Vec3` or `Mat4`. So do a `bool`, for an
/// integer parameter; a `Color`, as a linear `float4`; and a `Transform`, as a `bcl_mat4`.
///
/// The counts (`len`, `frame`, `tick`, `repeat_index`) fit an integer parameter of 32 or 64 bits,
/// and the times a `float` or a `double`.
#[derive(Clone, Debug)]
pub struct ClArg(pub(super) Given);

#[derive(Clone, Debug)]
pub(super) enum Given {
    Value(ElementType, Bytes),
    Flag(bool),
    Memory(ClSlice),
    /// Never a whole element.
    Field(ClField),
    Len(ClSlice),
    Local {
        element: ElementType,
        len: usize,
        per_item: bool,
    },
    Sampler(SamplerSettings),
    Null,
    DeltaSecs,
    ElapsedSecs,
    Frame,
    Tick,
    RepeatIndex,
    /// A value that belongs to the contents of an entity's memory, and is looked up at each launch.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only captures have one"))]
    Camera(Entity, LookUp),
    /// The type of a resource, and its value at each launch.
    Resource(fn() -> ElementType, fn(&World) -> Option<ClArg>),
}

pub(crate) type LookUp = fn(&World, Entity) -> crate::driver::Result<ClArg>;

impl Given {
    /// Whether it stays as it was bound until the kernel is checked again or its memory is swapped.
    pub fn is_steady(&self) -> bool {
        matches!(self, Self::Memory(_) | Self::Len(_) | Self::Local { .. } | Self::Sampler(_) | Self::Null)
    }
}

pub(super) type SamplerSettings = (bool, Addressing, Filter);

impl ClArg {
    /// Any plain value, such as a struct whose OpenCL C twin is written by hand.
    pub fn value<T: Pod>(value: T) -> Self {
        let (host, mut bytes) = (ElementType::of::<T>(), Bytes::from_slice(bytemuck::bytes_of(&value)));
        if let Some(numeric) = host.layout.numeric {
            bytes.resize(numeric.layout().size, 0);
        }
        Self(Given::Value(host, bytes))
    }

    /// The number of elements in a buffer or range when the kernel runs.
    pub fn len(buffer: impl Into<ClSlice>) -> Self {
        Self(Given::Len(buffer.into()))
    }

    /// Local memory for `len` elements in each work-group.
    pub fn local<T: Pod>(len: usize) -> Self {
        Self(Given::Local { element: ElementType::of::<T>(), len, per_item: false })
    }

    /// Local memory for `len` elements for each work-item of a group, whose size has to be set.
    pub fn local_per_item<T: Pod>(len: usize) -> Self {
        Self(Given::Local { element: ElementType::of::<T>(), len, per_item: true })
    }

    /// A sampler, as [`Sampler::new`](crate::driver::Sampler::new) makes one.
    pub fn sampler(normalized: bool, addressing: Addressing, filter: Filter) -> Self {
        Self(Given::Sampler((normalized, addressing, filter)))
    }

    /// A null pointer in place of a buffer.
    pub fn null() -> Self {
        Self(Given::Null)
    }

    /// The length of this frame in seconds, or in a fixed pipeline of a tick, also for a requested run.
    pub fn delta_secs() -> Self {
        Self(Given::DeltaSecs)
    }

    /// The seconds since the start, on the same clock as [`delta_secs`](Self::delta_secs).
    pub fn elapsed_secs() -> Self {
        Self(Given::ElapsedSecs)
    }

    /// The number of this frame, from 0.
    pub fn frame() -> Self {
        Self(Given::Frame)
    }

    /// The number of this fixed tick, from 0.
    pub fn tick() -> Self {
        Self(Given::Tick)
    }

    /// Which launch this is of the innermost [`repeat`](crate::ClDispatch::repeat), from 0.
    pub fn repeat_index() -> Self {
        Self(Given::RepeatIndex)
    }

    #[cfg(feature = "render")]
    pub(crate) fn camera_of(entity: Entity, look_up: LookUp) -> Self {
        Self(Given::Camera(entity, look_up))
    }

    pub(crate) fn resource<T: Resource + ClType>() -> Self {
        Self(Given::Resource(ElementType::of::<T>, |world| world.get_resource::<T>().map(|value| Self::value(*value))))
    }

    /// The field that it is, or its buffer as one.
    pub fn field(&self) -> Option<ClField> {
        if let Given::Field(field) = self.0 { Some(field) } else { self.memory().map(ClField::from) }
    }

    /// The buffer, range or image that it is. With [`value_type`](Self::value_type) and
    /// [`Record::value`](crate::pass::Record::value), it lets a pass of your own take arguments.
    pub fn memory(&self) -> Option<ClSlice> {
        if let Given::Memory(slice) = self.0 { Some(slice) } else { None }
    }

    /// The type of a value. A time is an `f32`, and a `bool` or the number of a frame, tick or repeat a `u32`.
    pub fn value_type(&self) -> Option<ElementType> {
        match self.0 {
            Given::Value(element, _) => Some(element),
            Given::DeltaSecs | Given::ElapsedSecs => Some(ElementType::of::<f32>()),
            Given::Flag(_) | Given::Frame | Given::Tick | Given::RepeatIndex => Some(ElementType::of::<u32>()),
            _ => None,
        }
    }

    /// Whether both are values of one type, so that one fits wherever the other does.
    pub(super) fn is_like(&self, other: &Self) -> bool {
        match (&self.0, &other.0) {
            (Given::Value(a, _), Given::Value(b, _)) => a == b,
            (Given::Flag(_), Given::Flag(_)) => true,
            _ => false,
        }
    }
}

impl Record<'_> {
    /// The bytes in this run of an argument that has a [`value_type`](ClArg::value_type), as a kernel takes them.
    pub fn value(&self, arg: &ClArg) -> Option<impl Deref<Target = [u8]> + use<>> {
        let word = match &arg.0 {
            Given::Value(_, bytes) => return Some(bytes.clone()),
            Given::Flag(flag) => u32::from(*flag),
            Given::DeltaSecs => self.delta_secs().to_bits(),
            Given::ElapsedSecs => (self.elapsed_secs() as f32).to_bits(),
            Given::Frame => self.frame() as u32,
            Given::Tick => self.tick() as u32,
            Given::RepeatIndex => self.repeat_index(),
            _ => return None,
        };
        Some(Bytes::from_slice(&word.to_ne_bytes()))
    }
}

/// All that converts into a [`ClArg`]. With this bound in place of `Into`, the compiler says what to use for a type
/// that does not.
#[diagnostic::on_unimplemented(
    message = "a kernel cannot take a `{Self}`",
    label = "OpenCL C has no such type",
    note = "use a number of a fixed size, such as `u32` for a `usize` or an enum, or `f32` for a `Duration`",
    note = "for a struct of yours, add `#[derive(Clone, Copy, Pod, Zeroable, ClType)]` and `#[repr(C)]`",
    note = "for a `Vec` or a slice, spawn a `ClBuffer` and pass its entity; for a reference or a `Res`, pass the value"
)]
pub trait IntoArg: Into<ClArg> {}

#[diagnostic::do_not_recommend]
impl<T: Into<ClArg>> IntoArg for T {}

impl<T: ClType> From<T> for ClArg {
    fn from(value: T) -> Self {
        Self::value(value)
    }
}

impl From<Entity> for ClArg {
    fn from(entity: Entity) -> Self {
        Self(Given::Memory(entity.into()))
    }
}

impl From<ClSlice> for ClArg {
    fn from(slice: ClSlice) -> Self {
        Self(Given::Memory(slice))
    }
}

/// For a [`ClMap`](crate::ClMap). A kernel takes whole elements.
impl From<ClField> for ClArg {
    fn from(field: ClField) -> Self {
        Self(if field == field.source.into() { Given::Memory(field.source) } else { Given::Field(field) })
    }
}

impl From<bool> for ClArg {
    fn from(flag: bool) -> Self {
        Self(Given::Flag(flag))
    }
}

impl From<Color> for ClArg {
    fn from(color: Color) -> Self {
        color.to_linear().into()
    }
}

impl From<Srgba> for ClArg {
    fn from(color: Srgba) -> Self {
        LinearRgba::from(color).into()
    }
}

impl From<Transform> for ClArg {
    fn from(transform: Transform) -> Self {
        transform.to_matrix().into()
    }
}

impl From<GlobalTransform> for ClArg {
    fn from(transform: GlobalTransform) -> Self {
        transform.to_matrix().into()
    }
}
