//! Rust types that have a twin in OpenCL C.

use bevy::{color::LinearRgba, math::*};
use bytemuck::Pod;

use super::description::Numbers;
use crate::driver::{ElementType, Numeric, Scalar, with_vectors};

/// A type that kernels can take by value, and whose OpenCL C declaration is known.
///
/// Numbers, arrays, Bevy's vectors, `Quat`, `Mat3`, `Mat4` and `LinearRgba` have it. Derive it for a
/// struct. Kernels get that from `<bevy_opencl/types.h>` if it is [registered](crate::ClTypePlugin), or else from
/// [`ClKernel::declare`](crate::ClKernel::declare):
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
#[diagnostic::on_unimplemented(
    message = "`{Self}` has no twin in OpenCL C",
    note = "for a struct of yours, add `#[derive(Clone, Copy, Pod, Zeroable, ClType)]` and `#[repr(C)]`",
    note = "as a field, use `u32` for a `bool`, a `usize` or an enum, `LinearRgba` for a `Color`, `Mat4` for a \
            `Transform`, and `ClEntity` for an `Entity`"
)]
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

    /// Adds the numbers of a value at `offset`, which has the name `path`.
    #[doc(hidden)]
    fn list_numbers(path: &str, offset: usize, all: &mut Vec<Numbers>) {
        // A matrix is the only type with no fields that is no number or vector.
        let scalar = ElementType::of::<Self>().numbers().map_or(Scalar::F32, |(scalar, _)| scalar);
        all.push(Numbers { path: path.to_owned(), offset, scalar, count: size_of::<Self>() / scalar.size() });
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
        // A `Vec3A` is `Pod` only on a target with SIMD. With `for<'a>`, a bound that does not hold is no error.
        impl ClType for $rust where for<'a> $rust: Pod {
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

    fn list_numbers(path: &str, offset: usize, all: &mut Vec<Numbers>) {
        Numbers::list_array((path, offset), (size_of::<T>(), N), all, T::list_numbers);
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
///
/// A type that has no twin is no argument.
///
/// ```compile_fail,E0277
/// # use bevy_opencl::prelude::*;
/// ClKernel::new(Default::default(), "count").arg("len", 3usize);
/// ```
#[cfg(doctest)]
struct Refused;
