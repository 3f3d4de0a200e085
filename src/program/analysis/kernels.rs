//! What our own compiler makes of the kernels of a program that a driver builds.

use std::collections::{BTreeMap, BTreeSet};

use bevy_opencl_compiler::{Contents, Kernel, ParameterKind, Survey};

use crate::driver::{Layout, Numeric, Signature};

/// The kernels that it understands. One that uses a vendor's extension, for example, is missing.
#[derive(Default)]
pub(in crate::program) struct Kernels {
    known: Vec<Kernel>,
    /// `#pragma pack` changes layouts in a way that only the driver knows.
    is_packed: bool,
}

impl Kernels {
    pub(super) fn of(survey: &Survey, address_bits: u32) -> Self {
        let known = survey.kernels(address_bits).unwrap_or_else(|error| {
            tracing::debug!("a program's launches are not split, and the driver is asked for its types: {error}");
            Vec::new()
        });
        Self { known, is_packed: survey.pragmas().any(|pragma| pragma.starts_with("pack")) }
    }

    /// The names of those that cannot tell whether their work-items came in one launch or in several.
    pub fn splittable(&self) -> BTreeSet<String> {
        self.known.iter().filter(|kernel| knows_only_its_id(kernel)).map(|kernel| kernel.name.clone()).collect()
    }

    /// Those whose types lie as it says, each with the driver's signature.
    pub fn with_known_layouts<'a>(
        &'a self,
        signatures: &'a [Signature],
    ) -> impl Iterator<Item = (&'a Kernel, &'a Signature)> {
        let known = self.known.iter().filter(|_| !self.is_packed);
        known.filter_map(|kernel| Some((kernel, signatures.iter().find(|signature| signature.name == kernel.name)?)))
    }

    /// The layouts of the types that they take, by the names that the driver has for those.
    pub fn layouts(&self, signatures: &[Signature]) -> BTreeMap<String, Layout> {
        self.with_known_layouts(signatures).flat_map(|(kernel, signature)| layouts(kernel, signature)).collect()
    }
}

/// Whether a work-item can learn nothing of its launch or its group.
pub(in crate::program) fn knows_only_its_id(kernel: &Kernel) -> bool {
    !kernel.uses_groups && !kernel.uses_size && kernel.required_group_size.is_none()
}

/// The layouts of the types that a kernel takes, by the names that `signature` has for them.
pub(in crate::program) fn layouts(kernel: &Kernel, signature: &Signature) -> Vec<(String, Layout)> {
    let mut layouts = Vec::new();
    for (param, parameter) in signature.params.iter().flatten().zip(&kernel.parameters) {
        if let ParameterKind::Value(layout) | ParameterKind::Pointer { pointee: Some(layout), .. } = &parameter.kind {
            let numeric = match layout.contents {
                Contents::Numbers(scalar, 1) => Numeric::from_c_name(scalar.name()),
                Contents::Numbers(scalar, lanes) => Numeric::from_c_name(&format!("{}{lanes}", scalar.name())),
                _ => None,
            };
            layouts.push((param.type_name.clone(), Layout { size: layout.size as usize, numeric }));
        }
    }
    layouts
}
