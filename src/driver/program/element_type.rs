//! What is known of the Rust types that cross to the device.

use std::{
    any::{TypeId, type_name},
    fmt,
};

use bevy::{color::LinearRgba, math::*};

use super::numeric::{Layout, Numeric, Scalar, plain_numeric};
use crate::driver::sys::error::{Result, fail};

/// The Rust type of a buffer's elements. It prints as its name without the path. Two are equal if they
/// are one type, or hold the same numbers, as `Vec4` and `[f32; 4]` do. The fourth lane of a `Vec3A` is no number.
#[derive(Clone, Copy, Debug)]
pub struct ElementType {
    id: TypeId,
    name: &'static str,
    pub(crate) layout: Layout,
}

/// Calls `$then!` with Bevy's vector types: each with its OpenCL C name, scalar and lanes.
macro_rules! with_vectors {
    ($then:ident) => {
        $then! {
            Vec2 "float2" F32 2, Vec3 "float3" F32 3, Vec4 "float4" F32 4, Vec3A "float3" F32 4,
            Quat "float4" F32 4, LinearRgba "float4" F32 4,
            IVec2 "int2" I32 2, IVec3 "int3" I32 3, IVec4 "int4" I32 4,
            UVec2 "uint2" U32 2, UVec3 "uint3" U32 3, UVec4 "uint4" U32 4,
            DVec2 "double2" F64 2, DVec3 "double3" F64 3, DVec4 "double4" F64 4,
            I64Vec2 "long2" I64 2, I64Vec3 "long3" I64 3, I64Vec4 "long4" I64 4,
            U64Vec2 "ulong2" U64 2, U64Vec3 "ulong3" U64 3, U64Vec4 "ulong4" U64 4,
            I16Vec2 "short2" I16 2, I16Vec3 "short3" I16 3, I16Vec4 "short4" I16 4,
            U16Vec2 "ushort2" U16 2, U16Vec3 "ushort3" U16 3, U16Vec4 "ushort4" U16 4,
            I8Vec2 "char2" I8 2, I8Vec3 "char3" I8 3, I8Vec4 "char4" I8 4,
            U8Vec2 "uchar2" U8 2, U8Vec3 "uchar3" U8 3, U8Vec4 "uchar4" U8 4,
        }
    };
}
pub(crate) use with_vectors;

impl ElementType {
    /// What is known of `T`.
    #[inline]
    pub fn of<T: 'static>() -> Self {
        let id = TypeId::of::<T>();
        macro_rules! look_up {
            ($($rust:ident $c:literal $scalar:ident $lanes:literal,)*) => {
                None$(.or((id == TypeId::of::<$rust>()).then_some(Numeric { scalar: Scalar::$scalar, lanes: $lanes })))*
            };
        }
        let numeric = plain_numeric(id).or_else(|| with_vectors!(look_up));
        Self { id, name: type_name::<T>(), layout: Layout { size: size_of::<T>(), numeric } }
    }

    /// Whether it was made from `T`, and not from a type that the device cannot tell from that.
    pub(crate) fn is_named<T: 'static>(self) -> bool {
        self.id == TypeId::of::<T>()
    }

    /// Whether it is that of the buffer of a `ClEvents`.
    pub(crate) fn is_events(self) -> bool {
        self.is_called("bcl_events")
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        self.layout.size
    }

    /// For a number or a vector, the type of its numbers and how many it has.
    pub fn numbers(self) -> Option<(Scalar, usize)> {
        self.layout.numeric.map(|Numeric { scalar, lanes }| (scalar, lanes))
    }

    /// The type of all its numbers. A matrix has one too, as has an array of any length or depth. A struct has none.
    pub(crate) fn scalar(self) -> Option<Scalar> {
        if let Some(numeric) = self.layout.numeric {
            return Some(numeric.scalar);
        }
        macro_rules! names {
            ($($rust:ident $c:literal $scalar:ident $lanes:literal,)*) => { [$((type_name::<$rust>(), Scalar::$scalar)),*] };
        }
        let matrices = [type_name::<Mat2>(), type_name::<Mat3>(), type_name::<Mat4>()].map(|name| (name, Scalar::F32));
        let scalars = Scalar::ALL.iter().map(|&scalar| (scalar.rust_name(), scalar));
        // Only its name tells what an array holds: `[[f32; 5]; 2]`.
        let innermost = self.name.trim_start_matches('[').split(';').next()?;
        let mut known = scalars.chain(with_vectors!(names)).chain(matrices);
        known.find(|(name, _)| *name == innermost).map(|(_, scalar)| scalar)
    }

    /// Whether its name, without the path, is `name`.
    pub(crate) fn is_called(self, name: &str) -> bool {
        self.name.rsplit("::").next() == Some(name)
    }

    /// Whether `other` is this type or one of its numbers, so that each value stays what it is.
    pub(crate) fn reads_as(self, other: Self) -> bool {
        self == other || self.scalar().is_some_and(|scalar| other.numbers() == Some((scalar, 1)))
    }

    /// Elements of this type as `T`, if they [read as](Self::reads_as) that.
    pub(crate) fn read<T: bytemuck::Pod>(self, bytes: &[u8]) -> Result<Vec<T>> {
        let wanted = Self::of::<T>();
        if self.reads_as(wanted) {
            Ok(bytemuck::pod_collect_to_vec(bytes))
        } else {
            Err(fail!(Invalid, "the elements are `{self}`, not `{wanted}`; read them as `{self}`, and convert"))
        }
    }
}

impl PartialEq for ElementType {
    fn eq(&self, other: &Self) -> bool {
        let has_padding = || self.is_named::<Vec3A>() || other.is_named::<Vec3A>();
        self.id == other.id || (self.layout.numeric.is_some() && self.layout == other.layout && !has_padding())
    }
}

impl Eq for ElementType {}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", bevy::prelude::ShortName(self.name))
    }
}
