//! What is known of the Rust types that cross to the device.

use std::{
    any::{TypeId, type_name},
    fmt,
};

use bevy::{color::LinearRgba, math::*};

use crate::driver::{Layout, Numeric, Result, Scalar, fail, plain_numeric};

/// The Rust type of a buffer's elements. It prints as its name without the path. Two are equal if the
/// device cannot tell them apart, such as `Vec4` and `[f32; 4]`.
#[derive(Clone, Copy, Debug)]
pub struct ElementType {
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
pub(super) use with_vectors;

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
        Self { name: type_name::<T>(), layout: Layout { size: size_of::<T>(), numeric } }
    }

    /// Whether it was made from `T`, and not from a type that the device cannot tell from that.
    #[cfg(feature = "render")]
    pub(crate) fn is_named<T>(self) -> bool {
        self.name == type_name::<T>()
    }

    /// Whether it is that of the buffer of a `ClEvents`.
    pub(crate) fn is_events(self) -> bool {
        self.name.ends_with("::bcl_events")
    }

    /// Its size in bytes.
    pub fn size(self) -> usize {
        self.layout.size
    }

    /// For a number or a vector, the type of its numbers and how many it has.
    pub fn numbers(self) -> Option<(Scalar, usize)> {
        self.layout.numeric.map(|Numeric { scalar, lanes }| (scalar, lanes))
    }

    /// Elements of this type as `T`, if that can stand in for it.
    pub(crate) fn read<T: bytemuck::Pod>(self, bytes: &[u8]) -> Result<Vec<T>> {
        let wanted = Self::of::<T>();
        if wanted.is_like(self) {
            Ok(bytemuck::pod_collect_to_vec(bytes))
        } else {
            Err(fail!(Invalid, "the elements are `{self}`, not `{wanted}`; read them as `{self}`, and convert"))
        }
    }

    /// Whether one can stand in for the other: they have one size, and as far as is known the same numbers.
    pub(crate) fn is_like(self, other: Self) -> bool {
        self.size() == other.size() && self.numbers().zip(other.numbers()).is_none_or(|((a, _), (b, _))| a == b)
    }
}

impl PartialEq for ElementType {
    fn eq(&self, other: &Self) -> bool {
        self.layout == other.layout
    }
}

impl Eq for ElementType {}

impl fmt::Display for ElementType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", bevy::prelude::ShortName(self.name))
    }
}
