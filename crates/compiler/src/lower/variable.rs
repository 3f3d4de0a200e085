//! Where variables live: in registers, or in objects if they need an address.

use std::sync::Arc;

use super::{Lowerer, place::Location, words};
use crate::{
    check::tree::{Initializer, VariableId},
    error::{Error, Result, refuse},
    ir::{CONSTANTS_ADDRESS, Object, ObjectId, ObjectKind, Register, Value, value_type},
    limits,
    shader::BASE_ALIGNMENT,
    source::Span,
    types::{AddressSpace, Type},
};

/// A private array of more bytes is made once, however often its function is inlined.
const LARGEST_UNSHARED_ARRAY: u32 = 256;

#[derive(Clone, Copy)]
pub enum Storage {
    /// One for each lane, from this one on.
    Registers(Register),
    Object(ObjectId),
}

impl Lowerer<'_> {
    pub(super) fn size_of(&self, ty: &Type) -> u32 {
        self.module.records.size(ty).unwrap_or(0)
    }

    /// `ty` is that of the variable, or for an argument that of an array of what it points to.
    pub(super) fn add_object(&mut self, name: &Arc<str>, kind: ObjectKind, ty: &Type) -> ObjectId {
        let (mut element, mut element_bytes) = (ty, 1);
        while let Type::Array(inner, _) = element {
            (element, element_bytes) = (inner, self.size_of(inner).max(1));
        }
        let bytes = self.size_of(ty);
        self.out.objects.push(Object { name: name.clone(), kind, bytes, alignment: BASE_ALIGNMENT, element_bytes });
        self.out.objects.len() - 1
    }

    pub(super) fn private_object(&mut self, name: &Arc<str>, ty: &Type, span: Span) -> Result<ObjectId> {
        if self.size_of(ty) > limits::PRIVATE_BYTES {
            let message = format!("a private variable can have at most {} KiB", limits::PRIVATE_BYTES >> 10);
            return Err(Error::at(span, message).with_hint("keep it in a buffer"));
        }
        Ok(self.add_object(name, ObjectKind::Private, ty))
    }

    /// A variable's storage is made when it is first used.
    pub(super) fn storage(&mut self, id: VariableId) -> Result<Storage> {
        if let Some(&storage) = self.frame.variables.get(&id) {
            return Ok(storage);
        }
        if let Some(&object) = self.shared_objects.get(&id) {
            return Ok(Storage::Object(object));
        }
        let variable = &self.module.variables[id];
        let (ty, space) = (&variable.ty.ty, variable.ty.qualifiers.space());
        let object = match space {
            AddressSpace::Constant => return self.constant_object(id).map(Storage::Object),
            AddressSpace::Local => self.add_object(&variable.name, ObjectKind::Local { is_argument: false }, ty),
            _ if variable.is_addressed || ty.is_aggregate() => {
                self.private_object(&variable.name, ty, variable.span)?
            }
            _ => return Ok(self.registers(id)),
        };
        self.out.objects[object].alignment = self.module.records.qualified_align(&variable.ty).max(BASE_ALIGNMENT);
        let is_large_array = matches!(ty, Type::Array(..)) && self.size_of(ty) > LARGEST_UNSHARED_ARRAY;
        if space == AddressSpace::Local || is_large_array {
            self.shared_objects.insert(id, object);
        }
        self.frame.variables.insert(id, Storage::Object(object));
        Ok(Storage::Object(object))
    }

    fn registers(&mut self, id: VariableId) -> Storage {
        let variable = &self.module.variables[id];
        let (scalar, lanes) = variable.ty.ty.lanes();
        let storage = Storage::Registers(self.builder.function.registers.len());
        for _ in 0..lanes {
            let register = self.builder.register(&variable.name, value_type(scalar));
            self.frame.assigned.extend(variable.is_assigned.then_some(register));
        }
        self.frame.variables.insert(id, storage);
        storage
    }

    /// Puts a `constant` variable among the constants.
    fn constant_object(&mut self, id: VariableId) -> Result<ObjectId> {
        let variable = &self.module.variables[id];
        let Some(contents) = &variable.contents else {
            refuse!(variable.span, "`{}` is declared, but not defined", variable.name)
        };
        let alignment = self.module.records.qualified_align(&variable.ty).max(16);
        let (offset, size) =
            ((self.out.constants.len() as u32).next_multiple_of(alignment), self.size_of(&variable.ty.ty));
        if offset + size > limits::CONSTANT_BYTES {
            let message =
                format!("this kernel's `constant` variables take more than {} KiB", limits::CONSTANT_BYTES >> 10);
            return Err(Error::at(variable.span, message).with_hint("pass the large ones in buffers"));
        }
        self.out.constants.resize((offset + size.max(1)) as usize, 0);
        let object =
            self.add_object(&variable.name, ObjectKind::Constant { offset, pointees: Vec::new() }, &variable.ty.ty);
        self.shared_objects.insert(id, object);

        let mut pointees = Vec::new();
        for (start, value) in contents {
            let lanes = self.expression(value)?;
            let mut bytes = Vec::new();
            for word in words::pack(&mut self.builder, &lanes, value.ty.lanes().0) {
                let Some(word) = self.constant_word(word, &mut pointees) else {
                    refuse!(value.span, "the initializer of a `constant` variable must be a constant")
                };
                bytes.extend(word.to_le_bytes());
            }
            bytes.truncate(self.size_of(&value.ty) as usize);
            self.out.constants[(offset + start) as usize..][..bytes.len()].copy_from_slice(&bytes);
        }
        self.out.objects[object].kind = ObjectKind::Constant { offset, pointees };
        Ok(object)
    }

    /// The bits of a word that is a number, or the address of a constant, which is then added to `pointees`.
    fn constant_word(&self, word: Value, pointees: &mut Vec<ObjectId>) -> Option<u32> {
        let Some((object, bytes)) = self.builder.function.as_fixed_address(word) else {
            return Some(self.builder.as_constant(word)? as u32);
        };
        let ObjectKind::Constant { offset, .. } = self.out.objects[object].kind else { return None };
        pointees.push(object);
        Some((CONSTANTS_ADDRESS + offset).wrapping_add(bytes))
    }

    /// Gives a whole variable a value.
    pub(super) fn assign_variable(&mut self, id: VariableId, lanes: &[Value], span: Span) -> Result<()> {
        let location = self.variable_location(id, span)?;
        self.write(location, &self.module.variables[id].ty.ty, lanes);
        Ok(())
    }

    pub(super) fn initialize(&mut self, id: VariableId, values: &Initializer) -> Result<()> {
        let variable = &self.module.variables[id];
        if let [(0, value)] = &values[..]
            && value.ty == variable.ty.ty
        {
            let lanes = self.expression(value)?;
            return self.assign_variable(id, &lanes, value.span);
        }
        // The values come first, since those of a compound literal in a loop may read what it held before.
        let mut computed = Vec::new();
        for (_, value) in values {
            computed.push(self.expression(value)?);
        }
        let Location::Memory(start) = self.variable_location(id, variable.span)? else { return Ok(()) };
        self.fill_with_zeros(start, self.size_of(&variable.ty.ty));
        for ((offset, value), lanes) in values.iter().zip(computed) {
            let member = start.offset_by(&mut self.builder, *offset);
            self.write(Location::Memory(member), &value.ty, &lanes);
        }
        Ok(())
    }
}
