//! The types of OpenCL C, with their sizes and alignments.

use std::{fmt, sync::Arc};

use crate::scalar::Scalar;

/// Where a variable lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum AddressSpace {
    /// The memory of one work-item.
    Private,
    /// A buffer.
    Global,
    /// A buffer or a variable that nothing writes.
    Constant,
    /// The memory of one group.
    Local,
    /// Any of the others. Only built-in functions have such pointers.
    Generic,
}

/// The dimensions of an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[expect(missing_docs, reason = "each is the type of its name")]
pub enum ImageKind {
    Image1d,
    Image1dBuffer,
    Image1dArray,
    Image2d,
    Image2dArray,
    Image3d,
}

/// What a kernel does with an image.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum ImageAccess {
    /// `read_only`, which is the default.
    Read,
    /// `write_only`.
    Write,
}

impl AddressSpace {
    pub(crate) fn name(self) -> &'static str {
        ["private", "global", "constant", "local", "generic"][self as usize]
    }
}

impl ImageKind {
    pub(crate) const ALL: [Self; 6] =
        [Self::Image1d, Self::Image1dBuffer, Self::Image1dArray, Self::Image2d, Self::Image2dArray, Self::Image3d];

    pub(crate) fn name(self) -> &'static str {
        ["image1d_t", "image1d_buffer_t", "image1d_array_t", "image2d_t", "image2d_array_t", "image3d_t"][self as usize]
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Type {
    Void,
    Scalar(Scalar),
    Vector(Scalar, u32),
    Pointer(Arc<Qualified>),
    /// The length is missing in `int a[]`.
    Array(Arc<Type>, Option<u32>),
    Record(RecordName),
    Image(ImageKind, ImageAccess),
    Sampler,
    Event,
}

/// A type with its qualifiers. Those of an array are those of its elements.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct Qualified {
    pub ty: Type,
    pub qualifiers: Qualifiers,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Qualifiers {
    pub space: Option<AddressSpace>,
    pub is_const: bool,
    pub is_volatile: bool,
    /// The alignment, where an attribute or a packed struct makes it other than the type's.
    pub align: Option<u32>,
}

impl Qualifiers {
    pub fn space(self) -> AddressSpace {
        self.space.unwrap_or(AddressSpace::Private)
    }
}

/// Refers to a struct or a union, which may be defined later.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct RecordName {
    pub index: usize,
    pub name: Arc<str>,
}

/// A struct or a union.
#[derive(Clone, Debug)]
pub(crate) struct Record {
    pub is_union: bool,
    pub fields: Vec<Field>,
    pub size: u32,
    pub align: u32,
    /// How many structs and arrays lie within each other here.
    pub depth: usize,
}

#[derive(Clone, Debug)]
pub(crate) struct Field {
    /// Empty for an anonymous struct or union.
    pub name: Arc<str>,
    pub ty: Qualified,
    pub offset: u32,
}

/// The structs and unions of a program, and what else the size of a type depends on.
#[derive(Debug)]
pub(crate) struct Records {
    /// One that is only declared is `None`.
    pub definitions: Vec<Option<Arc<Record>>>,
    pub pointer_bytes: u32,
}

impl Records {
    pub fn get(&self, ty: &Type) -> Option<&Arc<Record>> {
        match ty {
            Type::Record(name) => self.definitions[name.index].as_ref(),
            _ => None,
        }
    }

    /// The size of a type, unless it is incomplete.
    pub fn size(&self, ty: &Type) -> Option<u32> {
        match ty {
            Type::Void => None,
            Type::Scalar(scalar) => Some(scalar.size()),
            Type::Vector(scalar, lanes) => Some(scalar.size() * lanes.next_power_of_two()),
            Type::Array(element, length) => self.size(element)?.checked_mul((*length)?),
            Type::Record(_) => Some(self.get(ty)?.size),
            Type::Pointer(_) => Some(self.pointer_bytes),
            Type::Image(..) | Type::Sampler | Type::Event => Some(4),
        }
    }

    pub fn align(&self, ty: &Type) -> u32 {
        match ty {
            Type::Array(element, _) => self.align(element),
            Type::Record(_) => self.get(ty).map_or(1, |record| record.align),
            _ => self.size(ty).unwrap_or(1),
        }
    }

    pub fn qualified_align(&self, ty: &Qualified) -> u32 {
        ty.qualifiers.align.unwrap_or_else(|| self.align(&ty.ty))
    }

    /// How many structs, arrays and pointers lie within each other in a type.
    pub fn depth(&self, ty: &Type) -> usize {
        match ty {
            Type::Array(element, _) => 1 + self.depth(element),
            Type::Pointer(pointee) => 1 + self.depth(&pointee.ty),
            _ => self.get(ty).map_or(0, |record| record.depth),
        }
    }
}

impl Type {
    pub const BOOL: Type = Type::Scalar(Scalar::Bool);
    pub const INT: Type = Type::Scalar(Scalar::Int);
    pub const UINT: Type = Type::Scalar(Scalar::UInt);

    /// A scalar if there is one lane, or else a vector.
    pub fn numbers(scalar: Scalar, lanes: u32) -> Type {
        if lanes == 1 { Type::Scalar(scalar) } else { Type::Vector(scalar, lanes) }
    }

    pub fn pointer(ty: Type, qualifiers: Qualifiers) -> Type {
        let qualifiers = Qualifiers { space: Some(qualifiers.space()), ..qualifiers };
        Type::Pointer(Arc::new(Qualified { ty, qualifiers }))
    }

    /// The type of each lane and their number, for a scalar or a vector.
    pub fn as_numbers(&self) -> Option<(Scalar, u32)> {
        match *self {
            Type::Scalar(scalar) => Some((scalar, 1)),
            Type::Vector(scalar, lanes) => Some((scalar, lanes)),
            _ => None,
        }
    }

    /// The scalars that hold a value of this type. A struct or an array is held by its address.
    pub fn lanes(&self) -> (Scalar, u32) {
        self.as_numbers().unwrap_or((Scalar::UInt, u32::from(*self != Type::Void)))
    }

    pub fn pointee(&self) -> Option<&Qualified> {
        match self {
            Type::Pointer(pointee) => Some(pointee),
            _ => None,
        }
    }

    pub fn is_integer(&self) -> bool {
        matches!(self, Type::Scalar(scalar) if !scalar.is_float())
    }

    pub fn is_aggregate(&self) -> bool {
        matches!(self, Type::Array(..) | Type::Record(_))
    }

    pub fn unqualified(self) -> Qualified {
        Qualified { ty: self, qualifiers: Qualifiers::default() }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        match self {
            Type::Void => out.write_str("void"),
            Type::Scalar(scalar) => out.write_str(scalar.name()),
            Type::Vector(scalar, lanes) => write!(out, "{}{lanes}", scalar.name()),
            Type::Pointer(pointee) => {
                let constness = if pointee.qualifiers.is_const { "const " } else { "" };
                write!(out, "{} {constness}{} *", pointee.qualifiers.space().name(), pointee.ty)
            }
            Type::Array(element, Some(length)) => write!(out, "{element}[{length}]"),
            Type::Array(element, None) => write!(out, "{element}[]"),
            Type::Record(record) => out.write_str(&record.name),
            Type::Image(kind, ImageAccess::Read) => out.write_str(kind.name()),
            Type::Image(kind, ImageAccess::Write) => write!(out, "write_only {}", kind.name()),
            Type::Sampler => out.write_str("sampler_t"),
            Type::Event => out.write_str("event_t"),
        }
    }
}
