//! Number and vector types, as Rust and OpenCL C each name them.

use std::{any::TypeId, fmt};

use serde::{Deserialize, Serialize};

macro_rules! scalars {
    ($($variant:ident $rust:ident $c:literal,)*) => {
        /// A number type that Rust and OpenCL C both have.
        #[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
        #[non_exhaustive]
        pub enum Scalar {
            $(#[doc = concat!("`", stringify!($rust), "`, which is `", $c, "` in OpenCL C.")] $variant,)*
        }

        impl Scalar {
            pub(crate) const ALL: &[Self] = &[$(Self::$variant),*];

            /// Its name in Rust and in OpenCL C, and its size.
            const fn facts(self) -> (&'static str, &'static str, usize) {
                match self {
                    $(Self::$variant => (stringify!($rust), $c, size_of::<$rust>()),)*
                }
            }
        }

        /// Scalars, and the arrays of them that stand for vectors.
        #[inline]
        pub(crate) fn plain_numeric(id: TypeId) -> Option<Numeric> {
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
    pub(crate) fn rust_name(self) -> &'static str {
        self.facts().0
    }

    /// Its name in OpenCL C.
    pub fn c_name(self) -> &'static str {
        self.facts().1
    }

    /// Its size in bytes.
    pub const fn size(self) -> usize {
        self.facts().2
    }
}

/// A scalar or a vector. It prints as OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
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
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Layout {
    pub size: usize,
    /// None for a struct.
    pub numeric: Option<Numeric>,
}
