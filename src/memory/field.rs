//! Naming one field of each element of a buffer.

use bevy::{ecs::entity::MapEntities, prelude::*};
use bytemuck::Pod;

use super::{slice::ClSlice, slots::Slots};
use crate::driver::{Buffer, ClError, ElementType, Result, Scalar, fail};

/// One value of each element of a buffer, for an algorithm, particles or instances: a field, or the whole element,
/// which is what an `Entity` or a [`ClSlice`] converts into.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*};
/// #[derive(Clone, Copy, bytemuck::Pod, bytemuck::Zeroable)]
/// #[repr(C)]
/// struct Spark {
///     position: Vec2,
///     heat: f32,
///     size: f32,
/// }
///
/// fn add_up(sparks: Entity, total: Entity) -> ClReduce {
///     ClReduce::sum(ClField::of(sparks, |spark: &Spark| &spark.heat), total)
/// }
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, MapEntities)]
pub struct ClField {
    #[entities]
    pub(crate) source: ClSlice,
    member: Option<Member>,
    is_on_ground: bool,
}

/// A type is kept as a function, which takes less room than its result.
#[derive(Clone, Copy, Debug)]
struct Member {
    /// What the buffer has to hold, if that was said.
    whole: Option<fn() -> ElementType>,
    value: fn() -> ElementType,
    /// None if the closure gave something that lies outside the struct.
    offset: Option<usize>,
}

impl PartialEq for Member {
    fn eq(&self, other: &Self) -> bool {
        let facts = |member: &Self| (member.whole.map(|whole| whole()), (member.value)(), member.offset);
        facts(self) == facts(other)
    }
}

impl Eq for Member {}

/// A [`ClField`] as it is on the device now.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct FieldValues {
    /// All of the buffer that they lie in.
    pub buffer: Buffer<u8>,
    /// Their type.
    pub element: ElementType,
    /// The byte at which the first one lies.
    pub start: usize,
    /// The bytes from one to the next.
    pub stride: usize,
    /// How many there are.
    pub len: usize,
    /// Whether they are `Vec2`s that stand for `x` and `z`.
    pub is_on_ground: bool,
}

impl ClField {
    /// The field that `field` picks from a `T`. It is an error for `source` to hold anything but `T`.
    pub fn of<T: Pod, V: Pod>(source: impl Into<ClSlice>, field: impl FnOnce(&T) -> &V) -> Self {
        let (whole, offset) = (Some(ElementType::of::<T> as fn() -> _), offset_of(field).ok());
        Self { member: Some(Member { whole, value: ElementType::of::<V>, offset }), ..Self::from(source) }
    }

    /// The `T` that lies `offset` bytes into each element of `source`, whatever that holds. It is for what
    /// [`of`](Self::of) cannot name, such as half of a `Vec4`.
    pub fn new<T: Pod>(source: impl Into<ClSlice>, offset: usize) -> Self {
        let member = Member { whole: None, value: ElementType::of::<T>, offset: Some(offset) };
        Self { member: Some(member), ..Self::from(source) }
    }

    /// Lays `Vec2` positions on the ground of a 3D world, as `(x, 0, y)`. Without it they are `(x, y, 0)`.
    pub fn on_ground(self) -> Self {
        Self { is_on_ground: true, ..self }
    }

    /// The buffer or range that it is a field of.
    pub fn source(self) -> ClSlice {
        self.source
    }

    /// Whether it is [`on_ground`](Self::on_ground).
    pub fn is_on_ground(self) -> bool {
        self.is_on_ground
    }

    /// Its type, and the byte at which it lies within an `element`. It is for elements that are not those of a buffer,
    /// such as events.
    pub fn within(self, element: ElementType) -> Result<(ElementType, usize), ClError> {
        self.locate(element, || self.source.entity.to_string())
    }

    /// The `V` that lies `offset` bytes into this field, which is a `T`.
    #[cfg(feature = "pbr")]
    pub(crate) fn part<T: Pod, V: Pod>(self, offset: usize) -> Self {
        let value = ElementType::of::<V> as fn() -> _;
        let outer = self.member.unwrap_or(Member { whole: Some(ElementType::of::<T>), value, offset: Some(0) });
        let offset = outer.offset.map(|start| start.saturating_add(offset));
        Self { member: Some(Member { value, offset, ..outer }), ..self }
    }

    pub(crate) fn find(self, slots: &Slots) -> Result<FieldValues> {
        let buffer = slots.buffer(self.source)?;
        let (element, offset) = self.locate(buffer.element, || slots.label(self.source.entity).to_string())?;
        let (start, stride, is_on_ground) = (buffer.range.start + offset, buffer.element.size(), self.is_on_ground);
        Ok(FieldValues { buffer: buffer.whole.clone(), element, start, stride, len: buffer.len(), is_on_ground })
    }

    /// `label` names what holds the elements.
    fn locate(self, held: ElementType, label: impl Fn() -> String) -> Result<(ElementType, usize)> {
        let stride = held.size();
        let (element, offset) = match self.member {
            None => (held, 0),
            Some(Member { whole: Some(whole), .. }) if whole() != held => {
                return Err(fail!(Invalid, "it is a field of `{}`, but {} holds `{held}`", whole(), label()));
            }
            Some(Member { value, offset, .. }) => (value(), offset.ok_or_else(|| no_field(held))?),
        };
        if element.size() == 0 || offset.saturating_add(element.size()) > stride {
            return Err(fail!(
                Invalid,
                "a `{element}` at byte {offset} does not lie within a `{held}` of {stride} bytes"
            ));
        }
        // Bytes may be packed into any number, as a colour into the `w` of a position.
        let is_other = |(held, named)| held != named && named != Scalar::U8;
        if self.member.is_some_and(|it| it.whole.is_none()) && held.scalar().zip(element.scalar()).is_some_and(is_other)
        {
            return Err(fail!(Invalid, "a `{held}` holds no `{element}`; use one type, or `ClSlice::reinterpret`"));
        }
        if self.is_on_ground && element != ElementType::of::<Vec2>() {
            return Err(fail!(Invalid, "`on_ground` is for `Vec2`, not `{element}`; leave it out"));
        }
        Ok((element, offset))
    }
}

impl<S: Into<ClSlice>> From<S> for ClField {
    fn from(source: S) -> Self {
        Self { source: source.into(), member: None, is_on_ground: false }
    }
}

fn no_field(whole: ElementType) -> ClError {
    fail!(Invalid, "the closure gives no field of its `{whole}`; write it as `|it| &it.field`")
}

/// Where `field` lies within a `T`.
pub(crate) fn offset_of<T: Pod, V>(field: impl FnOnce(&T) -> &V) -> Result<usize> {
    let whole = T::zeroed();
    let offset = std::ptr::from_ref(field(&whole)).addr().wrapping_sub(std::ptr::from_ref(&whole).addr());
    if offset.checked_add(size_of::<V>()).is_none_or(|end| end > size_of::<T>()) {
        return Err(no_field(ElementType::of::<T>()));
    }
    Ok(offset)
}
