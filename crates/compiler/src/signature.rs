//! What a host needs to know of a program: its kernels, their parameters and the layout of their types.

use std::sync::Arc;

use crate::{
    scalar::Scalar,
    types::{AddressSpace, ImageAccess, ImageKind},
};

/// A kernel of a program.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Kernel {
    /// The name of its function.
    pub name: String,
    /// Its parameters, in order.
    pub parameters: Vec<Parameter>,
    /// Its `reqd_work_group_size`.
    pub required_group_size: Option<[u32; 3]>,
    /// The bytes of the `local` variables that it declares.
    pub local_bytes: u32,
    /// Whether it could tell how its work-items are grouped: by a barrier, local memory, or a group's id or size.
    pub uses_groups: bool,
    /// Whether it asks for the global size or the global offset.
    pub uses_size: bool,
}

/// A parameter of a kernel.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Parameter {
    /// Its name.
    pub name: String,
    /// Its type as `clGetKernelArgInfo` gives it, such as `float4*`.
    pub type_name: String,
    /// What it takes.
    pub kind: ParameterKind,
}

/// What a kernel's parameter takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ParameterKind {
    /// A scalar, vector, struct or union.
    Value(Layout),
    /// A buffer, or local memory.
    Pointer {
        /// `Global`, `Constant` or `Local`.
        space: AddressSpace,
        /// What it points to, unless that is `void` or a struct with no definition.
        pointee: Option<Layout>,
        /// Whether what it points to is `const`.
        is_const: bool,
        /// Whether what it points to is `volatile`.
        is_volatile: bool,
    },
    /// An image.
    Image(ImageKind, ImageAccess),
    /// A sampler.
    Sampler,
}

/// How a type lies in memory.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layout {
    /// Its `sizeof`.
    pub size: u32,
    /// Its alignment in bytes.
    pub align: u32,
    /// What it is made of.
    pub contents: Contents,
}

/// What a type is made of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Contents {
    /// A scalar, which has one lane, or a vector. A pointer is a `size_t`.
    Numbers(Scalar, u32),
    /// An array of this many elements.
    Array(Arc<Layout>, u32),
    /// A struct or a union.
    Fields(Arc<[FieldLayout]>),
}

/// A field of a struct or a union.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FieldLayout {
    /// Its name, which is empty for an anonymous struct or union.
    pub name: String,
    /// Its distance in bytes from the start.
    pub offset: u32,
    /// Its type.
    pub layout: Layout,
}
