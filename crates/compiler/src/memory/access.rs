//! Finds the object that an access reaches, and keeps it inside.

use super::{
    array::Words,
    layout::{Layout, width},
    offset::Offset,
    pointers::{OBJECT_ZEROS, Pointers},
};
use crate::{
    fault::Check,
    ir::{Access, Action, Array, Builder, Instruction, ObjectId, ObjectKind, Value},
    lower::Lowered,
    scalar::BinaryOp,
    source::Span,
};

/// One access of the function that is being rewritten.
pub struct Accessor<'a> {
    pub kernel: &'a Lowered,
    pub pointers: &'a Pointers<'a>,
    pub layout: &'a Layout,
    pub instruction: &'a Instruction,
    pub access: Access,
    /// The new value for each old one.
    pub values: &'a [Value],
}

impl Accessor<'_> {
    /// Returns its results. A store that is checked changes nothing if it is outside.
    pub fn build(&self, builder: &mut Builder, checks: Option<&mut Vec<Check<Span>>>) -> Vec<Value> {
        let targets = self.pointers.targets(self.instruction.operands[0], self.access);
        let is_checked_store = checks.is_some() && !matches!(self.instruction.action, Action::Load(_));
        if let Some(checks) = checks {
            self.check(builder, &targets, checks);
        }
        if let [object] = targets[..]
            && !is_checked_store
            && !matches!(self.kernel.objects[object].kind, ObjectKind::Buffer { guarded: true, .. })
        {
            let offset = self.offset_in(builder, object);
            return self.in_object(builder, object, offset);
        }
        self.in_any(builder, &targets)
    }

    /// Reaches the first object that the address lies in. Outside them all, it writes nothing and reads zero.
    fn in_any(&self, builder: &mut Builder, targets: &[ObjectId]) -> Vec<Value> {
        let mut registers = Vec::new();
        for &result in &self.instruction.results {
            let ty = self.kernel.function.nodes[result].ty;
            let (register, zero) = (builder.register(&"loaded".into(), ty), builder.constant(ty, 0));
            builder.set(register, zero);
            registers.push(register);
        }
        let end = builder.begin_block();
        for &object in targets {
            let offset = self.offset_in(builder, object).wrapped(builder);
            let is_inside = self.is_inside(builder, object, &offset);
            builder.when(is_inside, |builder| {
                for (&register, value) in registers.iter().zip(self.in_object(builder, object, offset)) {
                    builder.set(register, value);
                }
                builder.exit(end);
            });
        }
        builder.end_block();
        registers.into_iter().map(|register| builder.get(register)).collect()
    }

    pub fn offset_in(&self, builder: &mut Builder, object: ObjectId) -> Offset {
        let old = (&self.kernel.function, self.pointers, self.values);
        Offset::in_object(builder, old, self.instruction.operands[0], object)
    }

    pub fn size_of(&self, builder: &mut Builder, object: ObjectId) -> Value {
        match self.kernel.objects[object].kind {
            ObjectKind::Buffer { word, .. } => builder.parameter(word + 2),
            _ => builder.uint(self.kernel.objects[object].bytes),
        }
    }

    pub fn is_inside(&self, builder: &mut Builder, object: ObjectId, offset: &Offset) -> Value {
        let (size, start) = (self.size_of(builder, object), offset.bytes(builder));
        let starts_inside = builder.binary(BinaryOp::Less, start, size);
        let room = builder.binary(BinaryOp::Subtract, size, start);
        let ends_inside = builder.with_uint(BinaryOp::GreaterEqual, room, self.access.bytes);
        builder.binary(BinaryOp::And, starts_inside, ends_inside)
    }

    fn in_object(&self, builder: &mut Builder, object: ObjectId, mut offset: Offset) -> Vec<Value> {
        let array = self.layout.homes[object];
        match (&self.kernel.objects[object].kind, array) {
            (ObjectKind::Buffer { word, .. }, _) => offset.add_term(builder.parameter(word + 1), 1, OBJECT_ZEROS),
            (ObjectKind::Argument { word }, Array::Parameters) => offset = offset.plus(4 * word),
            (ObjectKind::Constant { offset: start, .. }, _) => offset = offset.plus(*start),
            _ => {}
        }
        let words = Words { array, shape: self.layout.shape_of(object), constants: &self.kernel.constants };
        let operands = Vec::from_iter(self.instruction.operands[1..].iter().map(|&operand| self.values[operand]));
        let width = width(self.access, self.pointers.values[self.instruction.operands[0]].zeros);
        match self.instruction.action {
            Action::Load(_) => words.load(builder, &offset, self.access.bytes, width),
            // Only a cast can lead a store to a constant.
            _ if !words.shape.is_written => vec![builder.uint(0); self.instruction.results.len()],
            Action::Atomic(_, op, scalar) => vec![words.update(builder, &offset, op, scalar, &operands)],
            _ => {
                words.store(builder, &offset, self.access.bytes, width, &operands);
                Vec::new()
            }
        }
    }
}
