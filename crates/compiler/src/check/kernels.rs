//! Describes the kernels of a checked program to the host.

use std::sync::Arc;

use super::tree::{Module, Variable};
use crate::{
    scalar::Scalar,
    signature::{Contents, FieldLayout, Kernel, Layout, Parameter, ParameterKind},
    types::{AddressSpace, Records, Type},
};

pub fn kernels(module: &Module) -> Vec<Kernel> {
    let mut layouts = Layouts { records: &module.records, known: vec![None; module.records.definitions.len()] };
    let mut kernels = Vec::new();
    for function in module.functions.iter().filter(|function| function.is_kernel) {
        let Some(body) = &function.body else { continue };
        let parameters = body.parameters.iter().zip(&body.type_names);
        let parameters: Vec<Parameter> =
            parameters.map(|(&id, name)| layouts.parameter(&module.variables[id], name)).collect();
        let is_local =
            |parameter: &Parameter| matches!(parameter.kind, ParameterKind::Pointer { space: AddressSpace::Local, .. });
        kernels.push(Kernel {
            name: function.name.to_string(),
            uses_groups: body.needs.groups || parameters.iter().any(is_local),
            uses_size: body.needs.size,
            parameters,
            required_group_size: function.required_group_size,
            local_bytes: body.local_bytes,
        });
    }
    kernels
}

struct Layouts<'a> {
    records: &'a Records,
    /// The fields of each struct are shared, or else structs within structs could double at each level.
    known: Vec<Option<Arc<[FieldLayout]>>>,
}

impl Layouts<'_> {
    fn parameter(&mut self, variable: &Variable, type_name: &str) -> Parameter {
        let kind = match &variable.ty.ty {
            Type::Pointer(pointee) => ParameterKind::Pointer {
                space: pointee.qualifiers.space(),
                pointee: self.records.size(&pointee.ty).map(|_| self.layout(&pointee.ty)),
                is_const: pointee.qualifiers.is_const,
                is_volatile: pointee.qualifiers.is_volatile,
            },
            Type::Image(kind, access) => ParameterKind::Image(*kind, *access),
            Type::Sampler => ParameterKind::Sampler,
            ty => ParameterKind::Value(self.layout(ty)),
        };
        Parameter { name: variable.name.to_string(), type_name: type_name.to_owned(), kind }
    }

    fn layout(&mut self, ty: &Type) -> Layout {
        let contents = match ty {
            Type::Array(element, length) => Contents::Array(Arc::new(self.layout(element)), length.unwrap_or(0)),
            Type::Record(name) => Contents::Fields(self.fields(ty, name.index)),
            Type::Pointer(_) if self.records.pointer_bytes == 8 => Contents::Numbers(Scalar::ULong, 1),
            _ => Contents::Numbers(ty.lanes().0, ty.lanes().1),
        };
        Layout { size: self.records.size(ty).unwrap_or(0), align: self.records.align(ty), contents }
    }

    fn fields(&mut self, ty: &Type, index: usize) -> Arc<[FieldLayout]> {
        if let Some(fields) = &self.known[index] {
            return fields.clone();
        }
        let mut fields = Vec::new();
        for field in self.records.get(ty).into_iter().flat_map(|record| &record.fields) {
            fields.push(FieldLayout {
                name: field.name.to_string(),
                offset: field.offset,
                layout: self.layout(&field.ty.ty),
            });
        }
        self.known[index].insert(fields.into()).clone()
    }
}
