//! One argument, from what the game gave to what the driver has.

use std::{borrow::Cow, ops::Range};

use super::{
    arg::{Bytes, Given, SamplerSettings},
    fit::Wanted,
};
use crate::{
    driver::{Arg, Buffer, ClError, Context, Image, ImageType, Kernel, ParamKind, Result, Sampler, fail},
    memory::{BufferRef, MemoryRef},
    pass::{inputs::Inputs, record::Clock},
};

/// An argument as it is for one launch.
pub(super) enum Resolved<'a> {
    Value(&'a [u8]),
    Computed(Bytes),
    Buffer(BufferRef<'a>),
    Image(&'a Image),
    Local(usize),
    Sampler(SamplerSettings),
    Null,
}

/// An argument as the driver has it.
pub(super) enum Bound {
    Nothing,
    Value(Bytes),
    Buffer(Buffer<u8>, Range<usize>),
    Image(Image),
    Local(usize),
    Sampler(SamplerSettings),
    Null,
}

impl Bound {
    pub fn is(&self, resolved: &Resolved<'_>) -> bool {
        match (self, resolved) {
            (Self::Value(bound), Resolved::Value(bytes)) => bound[..] == **bytes,
            (Self::Value(bound), Resolved::Computed(bytes)) => bound == bytes,
            (Self::Buffer(whole, range), Resolved::Buffer(buffer)) => whole == buffer.whole && *range == buffer.range,
            (Self::Image(bound), Resolved::Image(image)) => bound == *image,
            (Self::Local(bound), Resolved::Local(bytes)) => bound == bytes,
            (Self::Sampler(bound), Resolved::Sampler(settings)) => bound == settings,
            (Self::Null, Resolved::Null) => true,
            _ => false,
        }
    }
}

impl<'a> Resolved<'a> {
    /// Checks `given` against its parameter. `group_items` is the size of a group, if the game has set it.
    pub fn new(
        given: &'a Given,
        wanted: Wanted,
        &Inputs { slots, world, .. }: &Inputs<'a>,
        clock: &Clock,
        group_items: Option<usize>,
    ) -> Result<Self> {
        use ParamKind::*;
        let about = |error: ClError| error.about(format_args!("argument `{}`", wanted.param.name));
        let count = |count, wraps| {
            wanted.count(count, wraps).unwrap_or_else(|| Err(wanted.mismatch(given))).map(Self::Computed)
        };
        let time = |seconds| wanted.time(seconds).map(Self::Computed).ok_or_else(|| wanted.mismatch(given));
        Ok(match (given, wanted.param.kind) {
            (Given::Value(host, bytes), Value) => wanted.check_value(*host, bytes).map(|()| Self::Value(bytes))?,
            (Given::Memory(slice), kind @ (Global | Constant | Image)) => match slots.get(*slice).map_err(about)? {
                MemoryRef::Buffer(buffer) if kind != Image => {
                    wanted.check_elements(buffer.element).map_err(|error| slots.named(slice.entity, error))?;
                    Self::Buffer(buffer)
                }
                MemoryRef::Image(Cow::Owned(_), _) => {
                    return Err(wanted.refuse("a region", "pass the whole image, and dispatch over the region"));
                }
                MemoryRef::Image(Cow::Borrowed(image), _)
                    if kind == Image
                        && ImageType::from_c_name(&wanted.param.type_name)
                            .is_none_or(|shape| shape == image.image_type()) =>
                {
                    Self::Image(image)
                }
                MemoryRef::Buffer(_) => return Err(wanted.refuse("a buffer", &wanted.hint())),
                MemoryRef::Image(image, _) => {
                    return Err(wanted.refuse(format_args!("an `{}`", image.image_type().c_name()), &wanted.hint()));
                }
            },
            (Given::Local { element, len, per_item }, Local) => {
                wanted.check_elements(*element)?;
                let items = if *per_item { group_items } else { Some(1) };
                let items =
                    items.ok_or_else(|| wanted.refuse("memory for each work-item", "set `ClDispatch::with_group`"))?;
                Self::Local(element.size().saturating_mul(*len).saturating_mul(items))
            }
            (Given::Sampler(settings), Sampler) => Self::Sampler(*settings),
            (Given::Null, Global | Constant) => Self::Null,
            (Given::Len(slice), Value) => count(slots.buffer(*slice).map_err(about)?.len() as u64, false)?,
            (Given::Camera(entity, look_up), Value) => match look_up(world, *entity).map_err(about)?.0 {
                Given::Value(host, bytes) => wanted.check_value(host, &bytes).map(|()| Self::Computed(bytes))?,
                other => return Err(wanted.mismatch(&other)),
            },
            (Given::Resource(element, look_up), Value) => match look_up(world).map(|arg| arg.0) {
                Some(Given::Value(host, bytes)) => wanted.check_value(host, &bytes).map(|()| Self::Computed(bytes))?,
                _ => return Err(about(fail!(Argument, "there is no resource `{}`; insert it", element()))),
            },
            (Given::Flag(flag), Value) => Self::Computed(wanted.flag(*flag).ok_or_else(|| wanted.mismatch(given))?),
            (Given::Frame, Value) => count(clock.frame, true)?,
            (Given::Tick, Value) => count(clock.tick, true)?,
            (Given::RepeatIndex, Value) => count(clock.repeat.into(), true)?,
            (Given::DeltaSecs, Value) => time(clock.delta_secs.into())?,
            (Given::ElapsedSecs, Value) => time(clock.elapsed_secs)?,
            _ => return Err(wanted.mismatch(given)),
        })
    }

    pub fn bind(self, kernel: &mut Kernel, index: usize, context: &Context) -> Result<Bound> {
        match self {
            Self::Value(bytes) => kernel.set_arg(index, Arg::bytes(bytes)).map(|()| Bound::Value(bytes.into())),
            Self::Computed(bytes) => kernel.set_arg(index, Arg::bytes(&bytes)).map(|()| Bound::Value(bytes)),
            Self::Buffer(BufferRef { whole, range, .. }) => {
                let part = whole.sub_buffer(range.clone())?;
                kernel.set_arg(index, &part).map(|()| Bound::Buffer(whole.clone(), range))
            }
            Self::Image(image) => kernel.set_arg(index, image).map(|()| Bound::Image(image.clone())),
            Self::Local(bytes) => kernel.set_arg(index, Arg::local::<u8>(bytes)).map(|()| Bound::Local(bytes)),
            Self::Sampler(settings @ (normalized, addressing, filter)) => kernel
                .set_arg(index, &Sampler::new(context, normalized, addressing, filter)?)
                .map(|()| Bound::Sampler(settings)),
            Self::Null => kernel.set_arg(index, Arg::null()).map(|()| Bound::Null),
        }
    }
}
