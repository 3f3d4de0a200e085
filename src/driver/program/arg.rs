//! What can be passed to a kernel.

use std::{any::TypeId, sync::Arc};

use bytemuck::Pod;

use super::{
    element_type::ElementType,
    numeric::Numeric,
    signature::{Param, ParamKind},
};
use crate::driver::{
    memory::{buffer::Buffer, format::ImageType, image::Image, object::MemObject, sampler::Sampler, view::Sealed},
    sys::error::{Result, fail},
};

/// An argument for [`Kernel::set_arg`](crate::driver::Kernel::set_arg). References to buffers, images and samplers convert into it.
#[derive(Clone, Copy)]
pub struct Arg<'a> {
    pub(super) given: ArgValue<'a>,
    /// The type of a value, or of a buffer's elements. It is looked up only where it is checked.
    element: Option<fn() -> ElementType>,
}

#[derive(Clone, Copy)]
pub(crate) enum ArgValue<'a> {
    Value(&'a [u8]),
    Buffer { object: &'a Arc<MemObject>, offset: usize, bytes: usize },
    Image(&'a Image),
    Sampler(&'a Sampler),
    Local(usize),
    Null,
}

impl<'a> Arg<'a> {
    fn untyped(given: ArgValue<'a>) -> Self {
        Self { given, element: None }
    }

    /// A number, vector or struct, with the bytes that OpenCL C expects: a `float3` takes 16.
    pub fn value<T: Pod>(value: &'a T) -> Self {
        Self { given: ArgValue::Value(bytemuck::bytes_of(value)), element: Some(ElementType::of::<T>) }
    }

    /// A value as its bytes, which are taken for whatever type the parameter has.
    pub fn bytes(bytes: &'a [u8]) -> Self {
        Self::untyped(ArgValue::Value(bytes))
    }

    /// Local memory for `len` elements of `T` in each group.
    pub fn local<T>(len: usize) -> Self {
        Self::untyped(ArgValue::Local(len.saturating_mul(size_of::<T>())))
    }

    /// A null pointer in place of a buffer.
    pub fn null() -> Self {
        Self::untyped(ArgValue::Null)
    }
}

impl<'a, T: 'static> From<&'a Buffer<T>> for Arg<'a> {
    fn from(buffer: &'a Buffer<T>) -> Self {
        let given = ArgValue::Buffer { object: &buffer.object, offset: buffer.offset, bytes: buffer.view().bytes };
        // Bytes stand for any type.
        Self { given, element: (TypeId::of::<T>() != TypeId::of::<u8>()).then_some(ElementType::of::<T>) }
    }
}

impl<'a> From<&'a Image> for Arg<'a> {
    fn from(image: &'a Image) -> Self {
        Self::untyped(ArgValue::Image(image))
    }
}

impl<'a> From<&'a Sampler> for Arg<'a> {
    fn from(sampler: &'a Sampler) -> Self {
        Self::untyped(ArgValue::Sampler(sampler))
    }
}

/// Names a parameter. A name or an index converts into it.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub enum ArgKey<'a> {
    /// By its name.
    Name(&'a str),
    /// By its place, from 0.
    Index(usize),
}

impl<'a> From<&'a str> for ArgKey<'a> {
    fn from(name: &'a str) -> Self {
        Self::Name(name)
    }
}

impl From<usize> for ArgKey<'_> {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Checks that an argument is of the sort that `param` takes and, where both are numbers or vectors, of its type.
pub(super) fn check_arg(param: &Param, arg: Arg<'_>) -> Result<()> {
    check_sort(param, arg.given)?;
    let Some(element) = arg.element.map(|look_up| look_up()) else { return Ok(()) };
    let (Some(given), Some(wanted)) = (element.scalar(), Numeric::from_c_name(&param.type_name)) else {
        return Ok(());
    };
    let is_value = param.kind == ParamKind::Value;
    // A kernel may take a buffer's numbers in wider or narrower vectors, but its vectors of three have gaps.
    let needs_one_size = is_value || wanted.lanes == 3;
    if given == wanted.scalar && (!needs_one_size || element.size() == wanted.layout().size) {
        return Ok(());
    }
    let rust = Numeric { lanes: wanted.lanes.next_power_of_two(), ..wanted }.rust_name();
    let (what, as_bytes) = if is_value { ("a value", "Arg::bytes") } else { ("a buffer", "Buffer::bytes") };
    Err(fail!(
        Argument,
        "it is `{}`, but was given {what} of `{element}`; use `{rust}`, or `{as_bytes}` to reinterpret it",
        param.declared_type()
    ))
}

fn check_sort(param: &Param, given: ArgValue<'_>) -> Result<()> {
    let given = match (given, param.kind) {
        (ArgValue::Value(_), ParamKind::Value)
        | (ArgValue::Buffer { .. } | ArgValue::Null, ParamKind::Global | ParamKind::Constant)
        | (ArgValue::Sampler(_), ParamKind::Sampler)
        | (ArgValue::Local(_), ParamKind::Local) => return Ok(()),
        (ArgValue::Image(image), ParamKind::Image)
            if ImageType::from_c_name(&param.type_name).is_none_or(|wanted| wanted == image.image_type()) =>
        {
            return Ok(());
        }
        (ArgValue::Value(_), _) => "a value".to_owned(),
        (ArgValue::Buffer { .. }, _) => "a buffer".to_owned(),
        (ArgValue::Image(image), _) => format!("an `{}`", image.image_type().c_name()),
        (ArgValue::Sampler(_), _) => "a sampler".to_owned(),
        (ArgValue::Local(_), _) => "local memory".to_owned(),
        (ArgValue::Null, _) => "null".to_owned(),
    };
    Err(fail!(Argument, "it is `{}`, but was given {given}", param.declared_type()))
}
