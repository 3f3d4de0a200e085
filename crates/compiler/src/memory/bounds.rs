//! Checks that an access lies inside the object that its pointer came from.

use super::access::Accessor;
use crate::{
    fault::{Check, FaultKind, Memory},
    ir::{Action, Builder, Object, ObjectId, ObjectKind, Op, Value},
    scalar::{BinaryOp::*, Scalar},
    source::Span,
};

/// Where an access lies from the start of one object.
struct Position {
    object: ObjectId,
    bytes: Value,
    size: Value,
    /// The index and the stride of the term that may have wrapped round.
    index: Value,
    stride: u32,
}

impl Accessor<'_> {
    /// Adds the checks of this access. One that may reach several objects is blamed on the nearest.
    pub fn check(&self, builder: &mut Builder, targets: &[ObjectId], checks: &mut Vec<Check<Span>>) {
        let (mut is_valid, mut positions) = (builder.constant(Scalar::Bool, 0), Vec::new());
        for &object in targets {
            let offset = self.offset_in(builder, object);
            let (index, stride) = offset.widest_term().unwrap_or_else(|| (builder.uint(0), 2));
            let (is_inside, is_exact) = (self.is_inside(builder, object, &offset), is_exact(builder, index, stride));
            let is_valid_here = builder.binary(And, is_inside, is_exact);
            is_valid = builder.binary(Or, is_valid, is_valid_here);
            let (bytes, size) = (offset.bytes(builder), self.size_of(builder, object));
            positions.push(Position { object, bytes, size, index, stride });
        }

        let (is_write, zero) = (!matches!(self.instruction.action, Action::Load(_)), builder.uint(0));
        let mut add =
            |builder: &mut Builder, is_blameless: Value, kind: FaultKind, stride: u32, details: [Value; 6]| {
                let holds = builder.binary(Or, is_valid, is_blameless);
                builder.check(checks, Check { place: self.access.span, kind, stride }, holds, details);
            };
        let base = if targets.is_empty() { zero } else { self.base() };
        let is_not_null = builder.with_uint(NotEqual, base, 0);
        let null_arguments = self.kernel.null_arguments.clone();
        add(builder, is_not_null, FaultKind::NullPointer { is_write, null_arguments }, 0, [zero; 6]);

        let distances = Vec::from_iter(positions.iter().map(|position| distance(builder, position, self.access.bytes)));
        let least = distances.iter().copied().reduce(|a, b| lesser(builder, a, b)).unwrap_or(zero);
        for (Position { object, bytes, size, index, stride }, distance) in positions.into_iter().zip(distances) {
            let is_farther = if distance == least {
                builder.constant(Scalar::Bool, 0)
            } else {
                builder.binary(Greater, distance, least)
            };
            let kind = out_of_bounds(&self.kernel.objects[object], is_write);
            add(builder, is_farther, kind, stride, [bytes, index, zero, size, zero, zero]);
        }
    }

    /// The address before any index is added to it.
    fn base(&self) -> Value {
        let (nodes, mut address) = (&self.kernel.function.nodes, self.instruction.operands[0]);
        while let Op::Offset(_) = nodes[address].op {
            address = nodes[address].operands()[0];
        }
        self.values[address]
    }
}

/// Whether an index times a stride of two or more fits in an `int`.
fn is_exact(builder: &mut Builder, index: Value, stride: u32) -> Value {
    let limit = (1 << 31) / stride;
    let from_least = builder.with_uint(Add, index, limit);
    builder.with_uint(LessEqual, from_least, 2 * limit)
}

/// How far an access is before the start of its object, or past the end.
fn distance(builder: &mut Builder, position: &Position, access_bytes: u32) -> Value {
    let zero = builder.uint(0);
    let before = builder.binary(Subtract, zero, position.bytes);
    let end = builder.with_uint(Add, position.bytes, access_bytes);
    let past = builder.binary(Subtract, end, position.size);
    lesser(builder, before, past)
}

fn lesser(builder: &mut Builder, a: Value, b: Value) -> Value {
    let is_less = builder.binary(Less, a, b);
    builder.select(is_less, a, b)
}

fn out_of_bounds(object: &Object, is_write: bool) -> FaultKind {
    let memory = match object.kind {
        ObjectKind::Buffer { .. } | ObjectKind::Argument { .. } | ObjectKind::Local { is_argument: true } => {
            Memory::Argument
        }
        ObjectKind::Local { .. } => Memory::Local,
        ObjectKind::Constant { .. } => Memory::Constant,
        ObjectKind::Private => Memory::Private,
    };
    let (name, element_bytes) = (object.name.to_string(), object.element_bytes);
    FaultKind::OutOfBounds { is_write, name, memory, index: 0, length: 0, element_bytes }
}
