//! Rust types that have a twin in OpenCL C.

use bevy::{color::LinearRgba, math::*};
use bytemuck::Pod;

use super::element_type::with_vectors;
use crate::driver::{Numeric, Scalar};

/// A type that kernels can take by value, and whose OpenCL C declaration is known.
///
/// Numbers, arrays, Bevy's vectors, `Quat`, `Mat3`, `Mat4` and `LinearRgba` have it. Derive it for a
/// struct, and [`ClKernel::declare`](crate::ClKernel::declare) gives kernels that struct:
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Spark {
///     position: Vec2,
///     age: f32,
///     seed: u32,
/// }
/// assert!(Spark::declaration().contains("float2 position;"));
/// ```
///
/// A layout that would differ on the device does not compile, and the error names the field. Here
/// `position` is at byte 4, where a `float2` cannot be:
///
/// ```compile_fail,E0080
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Spark {
///     age: f32,
///     position: Vec2,
///     seed: u32,
/// }
/// ```
pub trait ClType: Pod + Send + Sync {
    #[doc(hidden)]
    const NAME: &'static str;
    #[doc(hidden)]
    const SIZE: usize;
    #[doc(hidden)]
    const ALIGN: usize;

    /// Declares a field of this type.
    #[doc(hidden)]
    fn field(name: &str) -> String {
        format!("{} {name}", Self::NAME)
    }

    /// Adds what has to be declared before this type is used, unless it is there already.
    #[doc(hidden)]
    fn declare(_declarations: &mut Vec<String>) {}

    /// Adds the bytes of each field of a value at `offset`. A number, a vector, a matrix or an array is one field.
    #[doc(hidden)]
    fn list_fields(offset: usize, fields: &mut Vec<std::ops::Range<usize>>) {
        fields.push(offset..offset + size_of::<Self>());
    }

    /// OpenCL C that declares this type and those of its fields. It is empty for built-in types.
    fn declaration() -> String {
        let mut declarations = Vec::new();
        Self::declare(&mut declarations);
        declarations.join("\n")
    }
}

macro_rules! built_in {
    ($($rust:ident $c:literal $scalar:ident $lanes:literal,)*) => {$(
        impl ClType for $rust {
            const NAME: &'static str = $c;
            const SIZE: usize = Numeric { scalar: Scalar::$scalar, lanes: $lanes }.layout().size;
            const ALIGN: usize = Self::SIZE;
        }
    )*};
}

with_vectors!(built_in);
built_in! {
    f32 "float" F32 1, f64 "double" F64 1, i8 "char" I8 1, u8 "uchar" U8 1, i16 "short" I16 1, u16 "ushort" U16 1,
    i32 "int" I32 1, u32 "uint" U32 1, i64 "long" I64 1, u64 "ulong" U64 1,
}

macro_rules! matrices {
    ($($rust:ident $c:literal $align:literal,)*) => {$(
        impl ClType for $rust {
            const NAME: &'static str = $c;
            const SIZE: usize = size_of::<Self>();
            const ALIGN: usize = $align;

            fn declare(declarations: &mut Vec<String>) {
                // The header has a guard, so a second include does no harm.
                declarations.push("#include <bevy_opencl/matrix.h>".to_owned());
            }
        }
    )*};
}

matrices! { Mat3 "bcl_mat3" 4, Mat4 "bcl_mat4" 16, }

impl<T: ClType, const N: usize> ClType for [T; N] {
    const NAME: &'static str = T::NAME;
    const SIZE: usize = T::SIZE * N;
    const ALIGN: usize = T::ALIGN;

    fn field(name: &str) -> String {
        T::field(&format!("{name}[{N}]"))
    }

    fn declare(declarations: &mut Vec<String>) {
        T::declare(declarations);
    }
}

/// The derive also refuses three components, a missing end padding and a keyword.
///
/// ```compile_fail,E0080
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Spark { position: Vec3, age: f32 }
/// ```
///
/// ```compile_fail,E0080
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Spark { position: Vec2, age: f32 }
/// ```
///
/// ```compile_fail
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Spark { local: f32 }
/// ```
#[cfg(doctest)]
struct Refused;
