//! The arguments of a kernel: their checks, and the bindings that they need.

use std::{ops::Range, sync::Arc};

use bevy_opencl_compiler::{AddressSpace, Argument, Kernel, Parameter, ParameterKind, Value};

use crate::{
    error::{Error, Result},
    gpu::Gpu,
    info::BUFFER_PADDING,
    memory::{buffer::Buffer, image::Image, sampler::Sampler},
};

/// An argument of a kernel.
#[derive(Clone, Copy, Debug)]
pub enum Arg<'a> {
    /// The bytes of a scalar, vector, struct or union.
    Bytes(&'a [u8]),
    /// A `global` or `constant` pointer.
    Buffer(&'a Buffer),
    /// Such a pointer that is null.
    Null,
    /// A `local` pointer to this many bytes.
    Local(u32),
    /// An image.
    Image(&'a Image),
    /// A sampler.
    Sampler(Sampler),
}

impl<'a> Arg<'a> {
    /// The bytes of a value.
    pub fn value<T: bytemuck::NoUninit>(value: &'a T) -> Self {
        Self::Bytes(bytemuck::bytes_of(value))
    }

    /// Says what a parameter needs, if this is not it.
    fn mismatch(&self, parameter: &Parameter) -> Option<String> {
        match (&parameter.kind, *self) {
            (ParameterKind::Value(layout), Self::Bytes(bytes)) if bytes.len() == layout.size as usize => None,
            (ParameterKind::Value(layout), _) => Some(format!("a value of {} bytes", layout.size)),
            (ParameterKind::Pointer { space: AddressSpace::Local, .. }, Self::Local(1..)) => None,
            (ParameterKind::Pointer { space: AddressSpace::Local, .. }, _) => Some("a size of local memory".into()),
            (ParameterKind::Pointer { .. }, Self::Buffer(_) | Self::Null) => None,
            (ParameterKind::Pointer { .. }, _) => Some("a buffer".into()),
            (&ParameterKind::Image(kind, _), Self::Image(image)) if image.kind() == kind => None,
            (ParameterKind::Image(..), _) => Some("an image of that type".into()),
            (ParameterKind::Sampler, Self::Sampler(_)) => None,
            (ParameterKind::Sampler, _) => Some("a sampler".into()),
        }
    }

    pub(crate) fn check(&self, kernel: &Kernel, index: usize) -> Result<()> {
        let Some(parameter) = kernel.parameters.get(index) else {
            return Err(refuse(kernel, format!("it has no argument {index}")));
        };
        match self.mismatch(parameter) {
            Some(wanted) => {
                let Parameter { name, type_name, .. } = parameter;
                Err(refuse(kernel, format!("argument `{name}` is `{type_name}`, which needs {wanted}")))
            }
            None => Ok(()),
        }
    }
}

/// An argument as a launch keeps it.
#[derive(Clone, Debug)]
pub(crate) enum Bound {
    Bytes(Vec<u8>),
    Buffer(Part),
    Image(Part, Image),
    Null,
    Local(u32),
}

/// Bytes of an allocation.
#[derive(Clone, Debug)]
pub(crate) struct Part {
    allocation: u32,
    bytes: Range<u64>,
    has_neighbours: bool,
}

/// A wgpu buffer and the part of it to bind. Neither wgpu nor a browser takes one buffer in overlapping bindings.
#[derive(Clone, Debug)]
pub(crate) struct Allocation {
    pub buffer: wgpu::Buffer,
    pub bytes: Range<u64>,
}

#[derive(Clone, Debug, Default)]
pub(crate) struct Arguments {
    pub bound: Vec<Bound>,
    pub allocations: Vec<Allocation>,
}

impl Arguments {
    pub fn new(gpu: &Arc<Gpu>, kernel: &Kernel, args: &[Arg]) -> Result<Self> {
        if args.len() != kernel.parameters.len() {
            return Err(refuse(kernel, format!("it takes {} arguments, not {}", kernel.parameters.len(), args.len())));
        }
        let mut arguments = Self::default();
        for (index, arg) in args.iter().enumerate() {
            arg.check(kernel, index)?;
            arguments.add(gpu, *arg)?;
        }
        Ok(arguments)
    }

    fn add(&mut self, gpu: &Arc<Gpu>, arg: Arg) -> Result<()> {
        let bound = match arg {
            Arg::Bytes(bytes) => Bound::Bytes(bytes.to_vec()),
            Arg::Sampler(sampler) => Bound::Bytes(sampler.bits().to_le_bytes().to_vec()),
            Arg::Null => Bound::Null,
            Arg::Local(bytes) => Bound::Local(bytes),
            Arg::Buffer(buffer) => Bound::Buffer(self.add_buffer(gpu, buffer)?),
            Arg::Image(image) => Bound::Image(self.add_buffer(gpu, image.buffer())?, image.clone()),
        };
        self.bound.push(bound);
        Ok(())
    }

    fn add_buffer(&mut self, gpu: &Arc<Gpu>, buffer: &Buffer) -> Result<Part> {
        gpu.check_owns(&buffer.gpu)?;
        let bytes = buffer.raw_offset()..buffer.raw_offset() + buffer.size();
        let known = self.allocations.iter().position(|allocation| allocation.buffer == *buffer.raw());
        let allocation = known.unwrap_or(self.allocations.len());
        if known.is_none() {
            self.allocations.push(Allocation { buffer: buffer.raw().clone(), bytes: bytes.clone() });
        }
        let hull = &mut self.allocations[allocation].bytes;
        *hull = hull.start.min(bytes.start)..hull.end.max(bytes.end).next_multiple_of(BUFFER_PADDING);
        Ok(Part { allocation: allocation as u32, bytes, has_neighbours: buffer.has_neighbours })
    }

    /// What a shader fixes about them.
    pub fn specialization(&self, is_checked: bool) -> Vec<Argument> {
        Vec::from_iter(self.bound.iter().map(|bound| match bound {
            Bound::Bytes(_) => Argument::Value,
            Bound::Buffer(part) => {
                // wgpu keeps accesses inside the binding. The shader has to, if that holds another buffer's bytes.
                let binding = &self.allocations[part.allocation as usize].bytes;
                let padded = part.bytes.start..part.bytes.end.next_multiple_of(BUFFER_PADDING);
                let guarded = *binding != if part.has_neighbours { part.bytes.clone() } else { padded };
                Argument::Buffer { allocation: part.allocation, guarded }
            }
            Bound::Image(part, image) => Argument::Image {
                allocation: part.allocation,
                channel_order: image.format().order as u32,
                channel_type: image.format().channel as u32,
            },
            Bound::Null => Argument::Null,
            &Bound::Local(bytes) if is_checked => Argument::Local { bytes },
            // WebGPU hands out local memory in steps of 16 bytes, so the sizes within a step can share a pipeline.
            Bound::Local(bytes) => Argument::Local { bytes: bytes.div_ceil(16).saturating_mul(16) },
        }))
    }

    /// What a dispatch tells the shader about them.
    pub fn values(&self) -> Vec<Value<'_>> {
        let offset = |part: &Part| (part.bytes.start - self.allocations[part.allocation as usize].bytes.start) as u32;
        let size = |part: &Part| (part.bytes.end - part.bytes.start) as u32;
        Vec::from_iter(self.bound.iter().map(|bound| match bound {
            Bound::Bytes(bytes) => Value::Bytes(bytes),
            Bound::Buffer(part) => Value::Buffer { offset: offset(part), size: size(part) },
            Bound::Image(part, image) => {
                let (extent, pitch) = image.layout_in_kernel();
                Value::Image { offset: offset(part), size: size(part), extent, pitch }
            }
            Bound::Null | Bound::Local(_) => Value::None,
        }))
    }
}

/// What a shader will fix about `args`, if those that are not known turn out to be values or buffers that lie apart.
pub(crate) fn expected_specialization(
    gpu: &Arc<Gpu>,
    kernel: &Kernel,
    args: &[Option<Arg>],
    is_checked: bool,
) -> Result<Vec<Argument>> {
    let mut known = Arguments::default();
    for (index, arg) in args.iter().enumerate() {
        if let Some(arg) = arg {
            arg.check(kernel, index)?;
            known.add(gpu, *arg)?;
        }
    }
    let mut known = known.specialization(is_checked).into_iter();
    // Allocations are numbered in the order of their first arguments. This has the number that each had among the known.
    let mut allocations: Vec<Option<u32>> = Vec::new();
    let mut all = Vec::new();
    for (index, parameter) in kernel.parameters.iter().enumerate() {
        let is_known = args.get(index).is_some_and(Option::is_some);
        let mut argument = match (is_known.then(|| known.next()).flatten(), &parameter.kind) {
            (Some(argument), _) => argument,
            (None, ParameterKind::Value(_) | ParameterKind::Sampler) => Argument::Value,
            (None, ParameterKind::Image(..) | ParameterKind::Pointer { space: AddressSpace::Local, .. }) => {
                return Err(refuse(kernel, format!("argument `{}` is not set", parameter.name)));
            }
            (None, ParameterKind::Pointer { .. }) => Argument::Buffer { allocation: 0, guarded: false },
        };
        if let Argument::Buffer { allocation, .. } | Argument::Image { allocation, .. } = &mut argument {
            let earlier = allocations.iter().position(|number| *number == Some(*allocation)).filter(|_| is_known);
            if earlier.is_none() {
                allocations.push(is_known.then_some(*allocation));
            }
            *allocation = earlier.unwrap_or(allocations.len() - 1) as u32;
        }
        all.push(argument);
    }
    Ok(all)
}

pub(crate) fn refuse(kernel: &Kernel, problem: String) -> Error {
    Error::Argument { kernel: kernel.name.clone(), problem }
}
