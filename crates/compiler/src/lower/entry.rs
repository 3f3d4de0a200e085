//! The start of a kernel: its arguments, and the work-items that lie past the global size.

use super::{Lanes, Lowerer, variable::Storage, words};
use crate::{
    check::tree::{self, VariableId},
    error::{Error, Result, refuse},
    ir::{ObjectKind, Value},
    limits,
    scalar::{BinaryOp, Scalar},
    shader::{Argument, ArgumentPlace, word},
    types::{AddressSpace, Type},
};

/// The words of a buffer's slot, and of an image's.
const BUFFER_WORDS: u32 = 3;
const IMAGE_WORDS: u32 = 8;

impl Lowerer<'_> {
    pub(super) fn kernel(&mut self, kernel: &tree::Function) -> Result<()> {
        let (Some(body), arguments) = (&kernel.body, &self.specialization.arguments) else { return Ok(()) };
        if arguments.len() != body.parameters.len() {
            let (wanted, given) = (body.parameters.len(), arguments.len());
            return Err(Error::new(format!("`{}` takes {wanted} arguments, not {given}", kernel.name)));
        }
        let end = self.builder.begin_block();
        if self.specialization.partial_groups {
            let is_past = self.is_past_global_size();
            self.builder.when(is_past, |builder| builder.exit(end));
        }
        for (&parameter, argument) in body.parameters.iter().zip(arguments) {
            let slot = self.argument(parameter, argument)?;
            self.out.slots.push(slot);
        }
        self.frame.unrolled = body.unrolled.clone();
        self.statements(&body.statements)?;
        self.builder.end_block();
        Ok(())
    }

    fn is_past_global_size(&mut self) -> Value {
        let mut is_past = self.builder.constant(Scalar::Bool, 0);
        for (axis, size) in (0..).zip(self.specialization.group_size) {
            if size > 1 {
                let (index, count) = (self.global_index(axis), self.builder.parameter(word::GLOBAL_SIZE + axis));
                let is_past_here = self.builder.binary(BinaryOp::GreaterEqual, index, count);
                is_past = self.builder.binary(BinaryOp::Or, is_past, is_past_here);
            }
        }
        is_past
    }

    /// Gives a parameter its value, and returns where the host puts that.
    fn argument(&mut self, parameter: VariableId, argument: &Argument) -> Result<ArgumentPlace> {
        let variable = &self.module.variables[parameter];
        let space = variable.ty.ty.pointee().map(|pointee| pointee.qualifiers.space());
        let is_buffer = matches!(space, Some(AddressSpace::Global | AddressSpace::Constant));
        let is_image = matches!(variable.ty.ty, Type::Image(..));
        let elements =
            variable.ty.ty.pointee().map_or(Type::Void, |pointee| Type::Array(pointee.ty.clone().into(), None));
        let (value, slot) = match *argument {
            Argument::Value if space.is_none() && !is_image => return self.value_argument(parameter),
            Argument::Null if is_buffer => {
                self.out.null_arguments.push(variable.name.to_string());
                (self.builder.uint(0), ArgumentPlace::None)
            }
            Argument::Buffer { allocation, guarded } if is_buffer => {
                let word = self.reserve_parameters(BUFFER_WORDS, 1);
                let object =
                    self.add_object(&variable.name, ObjectKind::Buffer { allocation, word, guarded }, &elements);
                (self.builder.address(object), ArgumentPlace::Buffer { word, allocation })
            }
            Argument::Local { bytes } if space == Some(AddressSpace::Local) => {
                let object = self.add_object(&variable.name, ObjectKind::Local { is_argument: true }, &elements);
                self.out.objects[object].bytes = bytes;
                (self.builder.address(object), ArgumentPlace::None)
            }
            // An image is held as the address of its texels. Its functions check each position themselves.
            Argument::Image { allocation, .. } if is_image => {
                let word = self.reserve_parameters(IMAGE_WORDS, 1);
                let object =
                    self.add_object(&variable.name, ObjectKind::Buffer { allocation, word, guarded: false }, &elements);
                (self.builder.address(object), ArgumentPlace::Image { word, allocation })
            }
            _ => refuse!(variable.span, "`{}` cannot take the argument {argument:?}", variable.name),
        };
        self.assign_variable(parameter, &[value], variable.span)?;
        Ok(slot)
    }

    fn value_argument(&mut self, parameter: VariableId) -> Result<ArgumentPlace> {
        let variable = &self.module.variables[parameter];
        let (ty, size) = (&variable.ty.ty, self.size_of(&variable.ty.ty));
        if size.saturating_add(4 * self.out.parameter_words) > limits::ARGUMENT_BYTES {
            let message = format!("the arguments of this kernel take more than {} KiB", limits::ARGUMENT_BYTES >> 10);
            return Err(Error::at(variable.span, message).with_hint("pass this one in a buffer"));
        }
        if ty.is_aggregate() {
            let word = self.reserve_parameters(size.div_ceil(4), 4);
            let object = self.add_object(&variable.name, ObjectKind::Argument { word }, ty);
            self.frame.variables.insert(parameter, Storage::Object(object));
            return Ok(ArgumentPlace::Bytes { word, size });
        }
        let word = self.reserve_parameters(size.div_ceil(4), 1);
        let packed: Lanes = (word..word + size.div_ceil(4)).map(|word| self.builder.parameter(word)).collect();
        let lanes = words::unpack(&mut self.builder, &packed, ty.lanes());
        self.assign_variable(parameter, &lanes, variable.span)?;
        Ok(ArgumentPlace::Bytes { word, size })
    }

    /// Returns the first of some new words in the parameter block.
    fn reserve_parameters(&mut self, words: u32, alignment: u32) -> u32 {
        let first = self.out.parameter_words.next_multiple_of(alignment);
        self.out.parameter_words = first + words;
        first
    }
}
