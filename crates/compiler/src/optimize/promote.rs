//! Moves a private variable into registers, one for each word, if every access to it has a known offset.
//!
//! The pointers that such a struct holds can then be followed one by one.

use foldhash::HashMap;

use crate::{
    ir::{Action, Builder, Function, Object, ObjectId, ObjectKind, Register, Statement, Value, rewrite, walk},
    scalar::{BinaryOp, Scalar},
};

/// Returns nothing if there is no such variable.
pub fn promote(function: &Function, objects: &[Object]) -> Option<Function> {
    let promotable = promotable(function, objects);
    if !promotable.contains(&true) {
        return None;
    }
    let mut registers: HashMap<(ObjectId, u32), Register> = HashMap::default();
    Some(rewrite(function, Builder::with_registers_of(function), &mut |builder, instruction, values| {
        let bytes = instruction.action.access()?.bytes;
        let (object, offset) =
            function.as_fixed_address(instruction.operands[0]).filter(|&(object, _)| promotable[object])?;
        let mut results = Vec::new();
        for index in 0..bytes.div_ceil(4) {
            let register = registers.entry((object, offset / 4 + index));
            let register = *register.or_insert_with(|| builder.register(&objects[object].name, Scalar::UInt));
            let field = Field { register, shift: 8 * (offset % 4), mask: u32::MAX >> (32 - 8 * bytes.min(4)) };
            match instruction.action {
                Action::Load(_) => results.push(field.read(builder)),
                _ => field.write(builder, values[instruction.operands[1 + index as usize]]),
            }
        }
        Some(results)
    }))
}

/// For each object, whether it is a private variable whose address is used only to load and store within it.
fn promotable(function: &Function, objects: &[Object]) -> Vec<bool> {
    let (mut is_accessed, mut escapes) = (vec![false; objects.len()], vec![false; objects.len()]);
    walk(&function.body, &mut |statement| {
        let other_uses = match statement {
            Statement::Let(value) if function.as_fixed_address(*value).is_none() => function.nodes[*value].operands(),
            Statement::Do(instruction) => match instruction.action {
                Action::Load(access) | Action::Store(access)
                    if let Some((object, offset)) = function.as_fixed_address(instruction.operands[0])
                        && offset.is_multiple_of(access.bytes.min(4))
                        && offset.saturating_add(access.bytes) <= objects[object].bytes =>
                {
                    is_accessed[object] = true;
                    &instruction.operands[1..]
                }
                _ => &instruction.operands,
            },
            _ => &[],
        };
        for (object, _) in other_uses.iter().filter_map(|&value| function.as_fixed_address(value)) {
            escapes[object] = true;
        }
    });
    let is_private = |object: ObjectId| matches!(objects[object].kind, ObjectKind::Private);
    (0..objects.len()).map(|object| is_private(object) && is_accessed[object] && !escapes[object]).collect()
}

/// Some bits of a register. The builder is not told what it holds, since it cannot yet see which loops set it.
struct Field {
    register: Register,
    shift: u32,
    mask: u32,
}

impl Field {
    fn whole(&self, builder: &mut Builder) -> Value {
        builder.instruction(Action::Get(self.register), &[], &[Scalar::UInt])[0]
    }

    fn read(&self, builder: &mut Builder) -> Value {
        let whole = self.whole(builder);
        let shifted = builder.with_uint(BinaryOp::ShiftRight, whole, self.shift);
        builder.with_uint(BinaryOp::And, shifted, self.mask)
    }

    fn write(&self, builder: &mut Builder, value: Value) {
        let whole = self.whole(builder);
        let kept = builder.with_uint(BinaryOp::And, whole, !(self.mask << self.shift));
        let placed = builder.with_uint(BinaryOp::ShiftLeft, value, self.shift);
        let new = builder.binary(BinaryOp::Or, kept, placed);
        builder.instruction(Action::Set(self.register), &[new], &[]);
    }
}
