//! What the derive knows of a struct, for code that has only its [`ElementType`].
//!
//! Buffers and mirrors take any `Pod`, and generic code cannot ask whether that has a second trait. So each derive
//! enters its type in a list.

use serde::{Deserialize, Serialize};

use super::ClType;
use crate::driver::{ElementType, Scalar};

/// The functions of one [`ClType`].
pub struct Description {
    element: fn() -> ElementType,
    pub(crate) name: &'static str,
    pub(crate) declare: fn(&mut Vec<String>),
    list_numbers: fn(&str, usize, &mut Vec<Numbers>),
}

inventory::collect!(Description);

/// Fills the list. On other targets the system does that, before `main`.
#[cfg(target_family = "wasm")]
fn run_constructors() {
    unsafe extern "C" {
        fn __wasm_call_ctors();
    }
    static ONCE: std::sync::Once = std::sync::Once::new();
    // SAFETY: the linker writes this function. Bevy may call it too, and `inventory`'s constructors allow that.
    ONCE.call_once(|| unsafe { __wasm_call_ctors() });
}

impl Description {
    /// For the derive.
    pub const fn of<T: ClType>() -> Self {
        Self { element: ElementType::of::<T>, name: T::NAME, declare: T::declare, list_numbers: T::list_numbers }
    }

    pub(crate) fn find(element: ElementType) -> Option<&'static Self> {
        #[cfg(target_family = "wasm")]
        run_constructors();
        inventory::iter::<Self>.into_iter().find(|known| (known.element)() == element)
    }

    /// Its own declaration, without those of its fields' types.
    pub(crate) fn declaration(&self) -> String {
        let mut declarations = Vec::new();
        (self.declare)(&mut declarations);
        declarations.pop().unwrap_or_default()
    }

    /// In the order of their offsets.
    pub(crate) fn numbers(&self) -> Vec<Numbers> {
        let mut all = Vec::new();
        (self.list_numbers)("", 0, &mut all);
        all
    }
}

/// A field that is a number, a vector, a matrix or an array of those, at any depth in a struct.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Numbers {
    /// Such as `sparks[1].age`.
    pub(crate) path: String,
    pub(crate) offset: usize,
    pub(crate) scalar: Scalar,
    pub(crate) count: usize,
}

impl Numbers {
    /// The path of a field of the struct at `path`.
    pub fn path_of(path: &str, field: &str) -> String {
        if path.is_empty() || field.is_empty() { format!("{path}{field}") } else { format!("{path}.{field}") }
    }

    pub(crate) fn end(&self) -> usize {
        self.offset + self.count * self.scalar.size()
    }

    /// Adds the fields of an array of `len` elements of `size` bytes. `list` adds those of one element.
    pub(super) fn list_array(
        (path, offset): (&str, usize),
        (size, len): (usize, usize),
        all: &mut Vec<Self>,
        list: impl Fn(&str, usize, &mut Vec<Self>),
    ) {
        let mut first = Vec::new();
        list(path, offset, &mut first);
        if let [only] = &first[..]
            && only.path == path
            && only.end() == offset + size
        {
            return all.push(Self { count: only.count * len, ..only.clone() });
        }
        for index in 0..len {
            list(&format!("{path}[{index}]"), offset + index * size, all);
        }
    }
}
