//! Number and vector types, as Rust and OpenCL C each name them.

use std::{
    any::{TypeId, type_name},
    fmt,
};

use bevy::{color::LinearRgba, math::*};

macro_rules! scalars {
    ($($variant:ident $rust:ident $c:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub(crate) enum Scalar {
            $($variant,)*
        }

        impl Scalar {
            pub const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in Rust and in OpenCL C, and its size.
            const fn facts(self) -> (&'static str, &'static str, usize) {
                match self {
                    $(Self::$variant => (stringify!($rust), $c, size_of::<$rust>()),)*
                }
            }
        }

        /// Scalars, and the arrays of them that stand for vectors.
        #[inline]
        fn plain(id: TypeId) -> Option<Numeric> {
            $(
                let ids = [
                    TypeId::of::<$rust>(),
                    TypeId::of::<[$rust; 2]>(),
                    TypeId::of::<[$rust; 3]>(),
                    TypeId::of::<[$rust; 4]>(),
                    TypeId::of::<[$rust; 8]>(),
                    TypeId::of::<[$rust; 16]>(),
                ];
                if let Some(index) = ids.iter().position(|known| *known == id) {
                    return Some(Numeric { scalar: Scalar::$variant, lanes: Numeric::LANES[index] });
                }
            )*
            None
        }
    };
}

scalars! {
    F32 f32 "float",
    U32 u32 "uint",
    I32 i32 "int",
    U64 u64 "ulong",
    I64 i64 "long",
    F64 f64 "double",
    U16 u16 "ushort",
    I16 i16 "short",
    U8 u8 "uchar",
    I8 i8 "char",
}

impl Scalar {
    pub fn rust_name(self) -> &'static str {
        self.facts().0
    }

    pub fn c_name(self) -> &'static str {
        self.facts().1
    }

    pub const fn size(self) -> usize {
        self.facts().2
    }
}

/// A scalar or a vector. It prints as OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Numeric {
    pub scalar: Scalar,
    pub lanes: usize,
}

impl Numeric {
    const LANES: [usize; 6] = [1, 2, 3, 4, 8, 16];

    pub fn all() -> impl Iterator<Item = Self> {
        Scalar::ALL.iter().flat_map(|&scalar| Self::LANES.map(|lanes| Self { scalar, lanes }))
    }

    pub fn from_c_name(name: &str) -> Option<Self> {
        let (base, lanes) = name.split_at(name.find(|c: char| c.is_ascii_digit()).unwrap_or(name.len()));
        let lanes =
            if lanes.is_empty() { 1 } else { lanes.parse().ok().filter(|lanes| Self::LANES[1..].contains(lanes))? };
        Some(Self { scalar: *Scalar::ALL.iter().find(|scalar| scalar.c_name() == base)?, lanes })
    }

    /// Its size on the device, where three lanes take the room of four.
    pub const fn layout(self) -> Layout {
        Layout { size: self.scalar.size() * self.lanes.next_power_of_two(), numeric: Some(self) }
    }

    /// The Rust type that a game would use for it.
    pub fn rust_name(self) -> String {
        let prefix = match self.scalar {
            Scalar::F32 => Some(""),
            Scalar::I32 => Some("I"),
            Scalar::U32 => Some("U"),
            _ => None,
        };
        match (self.lanes, prefix) {
            (1, _) => self.scalar.rust_name().to_owned(),
            (lanes @ 2..=4, Some(prefix)) => format!("{prefix}Vec{lanes}"),
            (lanes, _) => format!("[{}; {lanes}]", self.scalar.rust_name()),
        }
    }
}

impl fmt::Display for Numeric {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.scalar.c_name())?;
        if self.lanes > 1 { write!(f, "{}", self.lanes) } else { Ok(()) }
    }
}

/// What is known of a type, on either side.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Layout {
    pub size: usize,
    /// None for a struct.
    pub numeric: Option<Numeric>,
}

/// A Rust type that crosses to the device. It prints as its name without the path.
#[derive(Clone, Copy, Debug)]
pub(crate) struct HostType {
    name: &'static str,
    pub layout: Layout,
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

impl HostType {
    #[inline]
    pub fn of<T: 'static>() -> Self {
        let id = TypeId::of::<T>();
        macro_rules! look_up {
            ($($rust:ident $c:literal $scalar:ident $lanes:literal,)*) => {
                None$(.or((id == TypeId::of::<$rust>()).then_some(Numeric { scalar: Scalar::$scalar, lanes: $lanes })))*
            };
        }
        let numeric = plain(id).or_else(|| with_vectors!(look_up));
        Self { name: type_name::<T>(), layout: Layout { size: size_of::<T>(), numeric } }
    }
}

impl fmt::Display for HostType {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}", bevy::prelude::ShortName(self.name))
    }
}
