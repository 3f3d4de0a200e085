//! Values as WGSL expressions.

use super::Module;
use crate::{
    ir::{Array, Id, Node, Op, Value},
    memory::Address,
    scalar::{BinaryOp, Scalar, UnaryOp},
    shader::word,
};

pub const LANES: [&str; 4] = ["x", "y", "z", "w"];

impl Module<'_> {
    /// The name of a value, or the value itself if it is fixed.
    pub(super) fn value(&self, value: Value) -> String {
        let node = &self.kernel.function.nodes[value];
        match node.op {
            Op::Constant(bits) => self.constant(node.ty, bits),
            Op::Parameter(word) => self.parameter(word),
            Op::Id(id, axis) => {
                let name = match id {
                    Id::Global => "global_id",
                    Id::Local => "local_id",
                    Id::Group => "group_id",
                };
                format!("{name}.{}", LANES[axis as usize])
            }
            Op::Address(object) => match self.layout.addresses[object] {
                // As a literal, it could make a constant expression that overflows.
                Address::Fixed(address) => format!("at_run_time({address}u)"),
                Address::Parameter(word) => self.parameter(word),
            },
            _ => format!("v{value}"),
        }
    }

    pub(super) fn parameter(&self, word: u32) -> String {
        let last = self.array_length(Array::Parameters).unwrap_or(1) - 1;
        format!("parameters[{}].{}", last.min(word / 4), LANES[word as usize % 4])
    }

    fn constant(&self, ty: Scalar, bits: u64) -> String {
        let (float, double) = (f32::from_bits(bits as u32), f64::from_bits(bits));
        match ty {
            Scalar::Bool => (bits != 0).to_string(),
            Scalar::ULong => format!("vec2u({}u, {}u)", bits as u32, bits >> 32),
            // A browser reads a literal as a double first, so this has a double's digits.
            Scalar::Float if float.is_normal() || bits == 0 => format!("{:?}f", f64::from(float)),
            Scalar::Double if double.is_normal() || bits == 0 => format!("{double:?}lf"),
            Scalar::Float | Scalar::Double => run_time_constant(ty, bits),
            _ => format!("{bits}u"),
        }
    }

    /// The expression that computes a node from its operands.
    pub(super) fn expression(&self, node: &Node) -> String {
        let mut operands = Vec::from_iter(node.operands().iter().map(|&operand| self.value(operand)));
        let function = &self.kernel.function;
        // WGSL would evaluate `sqrt(-1.0)` when compiling, and refuse it.
        if let (Op::Native(_) | Op::Opaque, Some(bits)) = (node.op, function.as_constant(node.operands()[0])) {
            operands[0] = run_time_constant(node.ty, bits);
        }
        let has_longs = node.ty == Scalar::ULong || function.nodes[node.operands()[0]].ty == Scalar::ULong;
        if has_longs && let Some(text) = long_operation(node, &operands) {
            return text;
        }
        let ty = self.type_name(node.ty);
        match (node.op, &operands[..]) {
            (Op::Offset(stride), [address, index]) => format!("{address} + {index} * {stride}u"),
            (Op::Unary(UnaryOp::Negate), [a]) if node.ty.is_float() => format!("-{a}"),
            (Op::Unary(UnaryOp::Negate), [a]) => format!("{} - {a}", self.constant(node.ty, 0)),
            (Op::Unary(UnaryOp::Complement), [a]) if node.ty == Scalar::Bool => format!("!{a}"),
            (Op::Unary(UnaryOp::Complement), [a]) => format!("~{a}"),
            (Op::Binary(op, scalar), [a, b]) => self.binary(op, scalar, a, b),
            (Op::Select, [condition, then, otherwise]) => format!("select({otherwise}, {then}, {condition})"),
            (Op::Convert(from, _), [a]) if from.is_signed() => format!("{ty}({}({a}))", self.type_name(from)),
            (Op::Convert(_, to), [a]) if to.is_signed() => format!("{ty}({}({a}))", self.type_name(to)),
            (Op::Convert(..), [a]) => format!("{ty}({a})"),
            (Op::Bitcast, [a]) => format!("bitcast<{ty}>({a})"),
            // This sets the bits that are set in a parameter, which the driver cannot know to be zero.
            (Op::Opaque, [a]) => {
                let (bits, zero) = (node.ty.bits(), self.parameter(word::ZERO));
                format!("bitcast<{ty}>(bitcast<u{bits}>({a}) | u{bits}({zero}))")
            }
            (Op::Native(name), _) => format!("{name}({})", operands.join(", ")),
            _ => unreachable!("{node:?} is not an operation"),
        }
    }

    fn binary(&self, op: BinaryOp, scalar: Scalar, a: &str, b: &str) -> String {
        let (symbol, ty, unsigned) = (op.symbol(), self.type_name(scalar), self.type_name(scalar.unsigned()));
        match op {
            // naga's `!=` is false for NaN.
            BinaryOp::NotEqual if scalar.is_float() => format!("!({a} == {b})"),
            BinaryOp::Xor if scalar == Scalar::Bool => format!("{a} != {b}"),
            _ if !scalar.is_signed() => format!("{a} {symbol} {b}"),
            _ if op.is_comparison() => format!("{ty}({a}) {symbol} {ty}({b})"),
            _ if op.is_shift() => format!("{unsigned}({ty}({a}) {symbol} {b})"),
            _ => format!("{unsigned}({ty}({a}) {symbol} {ty}({b}))"),
        }
    }
}

/// A constant that WGSL does not evaluate when compiling. That is the only way to write infinity and NaN.
fn run_time_constant(ty: Scalar, bits: u64) -> String {
    match ty {
        Scalar::Float => format!("bitcast<f32>(at_run_time({bits:#x}u))"),
        Scalar::Double => format!("bitcast<f64>(join_words(vec2u({:#x}u, {:#x}u)))", bits as u32, bits >> 32),
        _ => format!("at_run_time({bits}u)"),
    }
}

/// An operation that takes or gives a `long`, unless WGSL's own operator does the same to a `vec2u`.
///
/// A `long` is a `vec2u` even where WGSL has `u64`, because NVIDIA's Vulkan driver gets some arithmetic on `u64` wrong.
fn long_operation(node: &Node, operands: &[String]) -> Option<String> {
    let sign = |scalar: Scalar| if scalar.is_signed() { "long" } else { "ulong" };
    Some(match (node.op, operands) {
        (Op::Join, [low, high]) => format!("vec2u({low}, {high})"),
        (Op::Low, [a]) => format!("{a}.x"),
        (Op::High, [a]) => format!("{a}.y"),
        (Op::Unary(UnaryOp::Negate), [a]) => format!("subtract_ulong(vec2u(), {a})"),
        (Op::Bitcast, [a]) if node.ty == Scalar::Double => format!("bitcast<f64>(join_words({a}))"),
        (Op::Bitcast, [a]) => format!("split_words(bitcast<u64>({a}))"),
        (Op::Convert(Scalar::Double, to), [a]) => format!("{}_from_double({a})", sign(to)),
        (Op::Convert(from, Scalar::Double), [a]) => format!("double_from_{}({a})", sign(from)),
        (Op::Convert(Scalar::Float, to), [a]) => format!("{}_from_float({a})", sign(to)),
        (Op::Convert(from, _), [a]) => format!("float_from_{}({a})", sign(from)),
        (Op::Binary(op, scalar), [a, b]) => match (op, sign(scalar)) {
            (BinaryOp::Add, _) => format!("add_ulong({a}, {b})"),
            (BinaryOp::Subtract, _) => format!("subtract_ulong({a}, {b})"),
            (BinaryOp::Multiply, _) => format!("multiply_ulong({a}, {b})"),
            (BinaryOp::Divide, sign) => format!("divide_{sign}({a}, {b})"),
            (BinaryOp::ShiftLeft, _) => format!("shift_left_ulong({a}, {b})"),
            (BinaryOp::ShiftRight, sign) => format!("shift_right_{sign}({a}, {b})"),
            (BinaryOp::Equal, _) => format!("all({a} == {b})"),
            (BinaryOp::NotEqual, _) => format!("any({a} != {b})"),
            (BinaryOp::Less, sign) => format!("less_{sign}({a}, {b})"),
            (BinaryOp::Greater, sign) => format!("less_{sign}({b}, {a})"),
            (BinaryOp::LessEqual, sign) => format!("!less_{sign}({b}, {a})"),
            (BinaryOp::GreaterEqual, sign) => format!("!less_{sign}({a}, {b})"),
            _ => return None,
        },
        _ => return None,
    })
}
