//! The buffers that an algorithm is given, and the checks that all algorithms make of them.

use std::borrow::Cow;

use bevy_opencl::{
    driver::{Access, Arg, Buffer, Scalar},
    pass::ElementType,
};
use bytemuck::Pod;

use super::error::{Result, fail};

/// The kernels count in `uint`, and look up to a block past the end.
pub(super) const MAX_LEN: usize = 1 << 31;

/// A number, or a vector of them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Numeric {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Numeric {
    pub fn is_float(self) -> bool {
        matches!(self.scalar, Scalar::F32 | Scalar::F64)
    }
}

pub(super) type Name = Cow<'static, str>;

#[derive(Clone)]
pub(super) struct Operand {
    /// What errors call it.
    pub role: Name,
    /// As a kernel takes it.
    pub bytes: Buffer<u8>,
    pub element: ElementType,
    /// What `bytes` is, or is a copy of.
    pub original: Buffer<u8>,
}

impl Operand {
    pub fn of<T: Pod + Send + Sync>(role: impl Into<Name>, buffer: &Buffer<T>) -> Self {
        Self::new(role.into(), buffer.bytes(), ElementType::of::<T>())
    }

    pub fn new(role: Name, bytes: Buffer<u8>, element: ElementType) -> Self {
        Self { role, original: bytes.clone(), bytes, element }
    }

    pub fn len(&self) -> usize {
        self.bytes.len() / self.element.size()
    }

    /// The start of an error about its length.
    pub fn has(&self) -> String {
        format!("`{}` has {} element{}", self.role, self.len(), if self.len() == 1 { "" } else { "s" })
    }

    /// Its type, if that is a number or vector that `accept` agrees to. `wanted` lists those.
    pub fn numeric(&self, wanted: &str, accept: impl Fn(Numeric) -> bool) -> Result<Numeric> {
        let numeric =
            self.element.numbers().map(|(scalar, lanes)| Numeric { scalar, lanes }).filter(|numeric| accept(*numeric));
        numeric.ok_or_else(|| fail!(Invalid, "`{}` holds `{}`; use a buffer of {wanted}", self.role, self.element))
    }

    pub fn check_is_u32(&self) -> Result<()> {
        self.numeric("`u32`", |numeric| numeric == Numeric { scalar: Scalar::U32, lanes: 1 }).map(drop)
    }

    pub fn check_same_type(&self, other: &Self) -> Result<()> {
        if self.element == other.element {
            return Ok(());
        }
        let (role, element) = (&self.role, self.element);
        Err(fail!(
            Invalid,
            "`{role}` holds `{element}`; make it a buffer of `{}`, as `{}` is",
            other.element,
            other.role
        ))
    }

    pub fn check_same_len(&self, other: &Self) -> Result<()> {
        if self.len() == other.len() {
            return Ok(());
        }
        Err(fail!(Invalid, "{}, and `{}` {}; give them one length", self.has(), other.role, other.len()))
    }

    /// How many matrices it holds, if that is a whole number.
    pub fn count_matrices(&self, rows: usize, columns: usize) -> Result<usize> {
        let size = rows.saturating_mul(columns);
        if self.len().is_multiple_of(size) {
            return Ok(self.len().checked_div(size).unwrap_or(0));
        }
        Err(fail!(
            Invalid,
            "{}, which is no multiple of {rows} by {columns}; resize it, or change the sizes",
            self.has()
        ))
    }

    pub fn check_holds(&self, needed: usize) -> Result<()> {
        if self.len() >= needed { Ok(()) } else { Err(fail!(Invalid, "{}; give it at least {needed}", self.has())) }
    }
}

/// A `u32` on the device that says how many of the elements count, if not all do.
#[derive(Clone, Default)]
pub(super) struct LiveCount(pub Option<Buffer<u8>>);

impl LiveCount {
    /// `LIVE_COUNT` in base.cl. With no count, `stand_in` is bound in its place and is not read.
    pub fn args<'a>(&'a self, stand_in: &'a Buffer<u8>) -> [Arg<'a>; 2] {
        match &self.0 {
            Some(count) => [count.into(), Arg::value(&1u32)],
            None => [stand_in.into(), Arg::value(&0u32)],
        }
    }
}

/// Checks that kernels can read all of `inputs` and write all of `outputs`, and that no output shares
/// memory with anything else.
pub(super) fn check_uses(inputs: &[&Operand], outputs: &[&Operand]) -> Result<()> {
    let limited =
        |operand: &Operand, limit| fail!(Invalid, "`{}` is {limit}; make it `Access::ReadWrite`", operand.role);
    if let Some(unread) = inputs.iter().chain(outputs).find(|operand| operand.bytes.access() == Access::WriteOnly) {
        return Err(limited(unread, "write-only"));
    }
    for (index, output) in outputs.iter().enumerate() {
        let role = &output.role;
        if output.bytes.access() == Access::ReadOnly {
            return Err(limited(output, "read-only"));
        }
        if let Some(other) =
            inputs.iter().chain(&outputs[..index]).find(|other| other.original.overlaps(&output.original))
        {
            return Err(fail!(Invalid, "`{role}` overlaps `{}`; give it a buffer of its own", other.role));
        }
    }
    Ok(())
}

/// Checks the length of the buffer that an algorithm runs over.
pub(super) fn check_len(operand: &Operand) -> Result<()> {
    match operand.len() {
        0..=MAX_LEN => Ok(()),
        _ => Err(fail!(Invalid, "{}; split it into parts of at most {MAX_LEN}", operand.has())),
    }
}
