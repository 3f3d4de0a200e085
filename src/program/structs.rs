//! The structs that a program's kernels take, and whether a Rust struct has the same fields.

use std::collections::{BTreeMap, HashMap};

use bevy_opencl_compiler::{self as compiler, Contents, Kernel, ParameterKind};

use super::description::{Description, Numbers};
use crate::driver::{Scalar, Signature};

/// The fields of a larger struct are not listed.
const MAX_BYTES: u32 = 1 << 16;

#[derive(Default)]
pub(crate) struct Structs {
    /// By the name of the type. Drivers do not tell them, so there are none if our own front end refuses the kernel.
    pub(super) fields: BTreeMap<String, Vec<Numbers>>,
    /// The declarations that came from Rust's structs.
    pub(super) declared: String,
}

impl Structs {
    /// Each kernel comes with the signature that has the driver's names for its types.
    pub(super) fn of<'a>(kernels: impl Iterator<Item = (&'a Kernel, &'a Signature)>) -> Self {
        let mut fields = BTreeMap::new();
        for (kernel, signature) in kernels {
            for (param, parameter) in signature.params.iter().flatten().zip(&kernel.parameters) {
                if let ParameterKind::Value(layout) | ParameterKind::Pointer { pointee: Some(layout), .. } =
                    &parameter.kind
                    && !matches!(layout.contents, Contents::Numbers(..))
                    && layout.size <= MAX_BYTES
                    && !fields.contains_key(&param.type_name)
                {
                    list_numbers(layout, "", 0, fields.entry(param.type_name.clone()).or_default());
                }
            }
        }
        Self { fields, declared: String::new() }
    }

    /// Whether the type was declared from a Rust struct, so that no other struct can stand for it.
    pub fn is_derived(&self, type_name: &str) -> bool {
        self.declared.contains(&format!("}} {type_name};"))
    }

    /// Whether `host` is one of those.
    pub fn declares(&self, host: &Description) -> bool {
        self.declared.contains(&host.declaration())
    }

    /// The first field in which the program's type and `host` differ, in words.
    pub fn difference(&self, type_name: &str, host: &Description) -> Option<String> {
        let (theirs, ours) = (self.fields.get(type_name)?, host.numbers());
        let offsets: HashMap<&str, usize> = ours.iter().map(|field| (field.path.as_str(), field.offset)).collect();
        for field @ Numbers { path, offset, scalar, .. } in theirs {
            if let Some(own) = offsets.get(path.as_str()).filter(|own| *own != offset) {
                return Some(format!("`{path}` is at byte {offset} in the kernel, and at byte {own} in Rust"));
            }
            let from = ours.partition_point(|own| own.end() <= *offset);
            let mut overlapping = ours[from..].iter().take_while(|own| own.offset < field.end());
            if let Some(own) = overlapping.find(|own| own.scalar != *scalar) {
                let (wanted, given) = (scalar.c_name(), own.scalar.rust_name());
                return Some(format!(
                    "the kernel's `{path}` is of `{wanted}`, where Rust's `{}` is of `{given}`",
                    own.path
                ));
            }
        }
        None
    }
}

fn list_numbers(layout: &compiler::Layout, path: &str, offset: usize, all: &mut Vec<Numbers>) {
    match &layout.contents {
        Contents::Numbers(scalar, lanes) => {
            all.push(Numbers { path: path.to_owned(), offset, scalar: host_scalar(*scalar), count: *lanes as usize });
        }
        Contents::Array(element, len) if element.size > 0 => {
            let list = |path: &str, offset, all: &mut Vec<_>| list_numbers(element, path, offset, all);
            Numbers::list_array((path, offset), (element.size as usize, *len as usize), all, list);
        }
        // A union takes its bytes for several types on purpose.
        Contents::Fields(fields) if fields.windows(2).all(|pair| pair[0].offset < pair[1].offset) => {
            for field in fields.iter() {
                list_numbers(&field.layout, &Numbers::path_of(path, &field.name), offset + field.offset as usize, all);
            }
        }
        _ => {}
    }
}

/// Rust has no `half`, and no `bool` that is `Pod`, so those come as their bits.
fn host_scalar(scalar: compiler::Scalar) -> Scalar {
    let same = Scalar::ALL.iter().find(|host| host.c_name() == scalar.name());
    same.copied().unwrap_or(if scalar.size() == 1 { Scalar::U8 } else { Scalar::U16 })
}
