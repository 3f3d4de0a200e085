//! Makes values, and simplifies each as it is made. No rule here changes a result.

use super::*;
use crate::scalar::BinaryOp::*;

impl Builder {
    pub fn constant(&mut self, ty: Scalar, bits: u64) -> Value {
        let ty = value_type(ty);
        self.intern(Node::new(Op::Constant(ty.wrap(bits)), ty, &[]))
    }

    pub fn uint(&mut self, value: u32) -> Value {
        self.constant(Scalar::UInt, value.into())
    }

    pub fn parameter(&mut self, word: u32) -> Value {
        self.compute(Op::Parameter(word), Scalar::UInt, &[])
    }

    pub fn address(&mut self, object: ObjectId) -> Value {
        self.compute(Op::Address(object), Scalar::UInt, &[])
    }

    pub fn offset(&mut self, address: Value, index: Value, stride: u32) -> Value {
        self.compute(Op::Offset(stride), Scalar::UInt, &[address, index])
    }

    pub fn offset_by(&mut self, address: Value, bytes: u32) -> Value {
        let bytes = self.uint(bytes);
        self.offset(address, bytes, 1)
    }

    pub fn unary(&mut self, op: UnaryOp, operand: Value) -> Value {
        self.compute(Op::Unary(op), self.type_of(operand), &[operand])
    }

    pub fn not(&mut self, operand: Value) -> Value {
        self.unary(UnaryOp::Complement, operand)
    }

    /// An operation on operands that are read as `scalar`.
    pub fn binary_as(&mut self, op: BinaryOp, scalar: Scalar, left: Value, right: Value) -> Value {
        let ty = value_type(scalar);
        let needs_sign = matches!(op, Divide | ShiftRight | Less | LessEqual | Greater | GreaterEqual);
        let result = if op.is_comparison() { Scalar::Bool } else { ty };
        self.compute(Op::Binary(op, if needs_sign { scalar } else { ty }), result, &[left, right])
    }

    /// An operation that takes integers to be unsigned.
    pub fn binary(&mut self, op: BinaryOp, left: Value, right: Value) -> Value {
        self.binary_as(op, self.type_of(left), left, right)
    }

    pub fn with_uint(&mut self, op: BinaryOp, left: Value, right: u32) -> Value {
        let right = self.uint(right);
        self.binary(op, left, right)
    }

    /// Shifts a word right, and keeps its sign.
    pub fn shift_signed(&mut self, word: Value, count: u32) -> Value {
        let count = self.uint(count);
        self.binary_as(ShiftRight, Scalar::Int, word, count)
    }

    pub fn select(&mut self, condition: Value, then: Value, otherwise: Value) -> Value {
        self.compute(Op::Select, self.type_of(then), &[condition, then, otherwise])
    }

    pub fn bitcast(&mut self, value: Value, to: Scalar) -> Value {
        self.compute(Op::Bitcast, value_type(to), &[value])
    }

    pub fn join(&mut self, low: Value, high: Value) -> Value {
        self.compute(Op::Join, Scalar::ULong, &[low, high])
    }

    /// The low and the high word of a `ULong`.
    pub fn split(&mut self, value: Value) -> [Value; 2] {
        [Op::Low, Op::High].map(|op| self.compute(op, Scalar::UInt, &[value]))
    }

    pub fn compute(&mut self, op: Op, ty: Scalar, operands: &[Value]) -> Value {
        let simpler = match (op, operands) {
            (Op::Offset(stride), &[address, index]) => self.fold_offset(address, index, stride),
            (Op::Unary(op), &[operand]) => self.fold_unary(op, operand),
            (Op::Binary(op, scalar), &[left, right]) => self.fold_binary(op, scalar, ty, left, right),
            (Op::Select, &[condition, then, otherwise]) => self.fold_select(condition, then, otherwise),
            _ => self.fold_conversion(op, ty, operands),
        };
        simpler.unwrap_or_else(|| self.intern(Node::new(op, ty, operands)))
    }

    /// A constant offset is kept in bytes, and joins the one before it. One past 32 bits is left for a check to see.
    fn fold_offset(&mut self, address: Value, index: Value, stride: u32) -> Option<Value> {
        let bytes = (self.as_constant(index)? as i32).checked_mul(stride as i32)? as u32;
        let base = self.node(address);
        match (base.op, base.operands()) {
            _ if bytes == 0 => Some(address),
            (Op::Constant(base), _) => Some(self.uint(bytes.wrapping_add(base as u32))),
            (Op::Offset(1), &[start, earlier]) if let Some(earlier) = self.as_constant(earlier) => {
                Some(self.offset_by(start, bytes.wrapping_add(earlier as u32)))
            }
            _ => (stride != 1).then(|| self.offset_by(address, bytes)),
        }
    }

    fn fold_unary(&mut self, op: UnaryOp, operand: Value) -> Option<Value> {
        let node = self.node(operand);
        match node.op {
            Op::Constant(bits) => Some(self.constant(node.ty, op.fold(node.ty, bits))),
            Op::Unary(inner) if inner == op => Some(node.operands()[0]),
            _ => None,
        }
    }

    fn fold_binary(&mut self, op: BinaryOp, scalar: Scalar, ty: Scalar, left: Value, right: Value) -> Option<Value> {
        match (self.as_constant(left), self.as_constant(right)) {
            (Some(a), Some(b)) => Some(self.constant(ty, op.fold(scalar, scalar.wrap(a), scalar.wrap(b)))),
            _ if scalar.is_float() => self.fold_self_comparison(op, left, right),
            (Some(_), None) if matches!(op, Add | Multiply | And | Or | Xor | Equal | NotEqual) => {
                Some(self.binary_as(op, scalar, right, left))
            }
            (Some(0), None) if op.is_shift() => Some(left),
            (None, Some(bits)) => self.fold_with_constant(op, scalar, left, bits),
            _ => None,
        }
    }

    /// `x != x` asks whether x is NaN. A driver may assume that it is not, so this looks at the bits.
    fn fold_self_comparison(&mut self, op: BinaryOp, left: Value, right: Value) -> Option<Value> {
        if left != right || !matches!(op, Equal | NotEqual | LessEqual | GreaterEqual) {
            return None;
        }
        let float = self.type_of(left);
        let bits = self.bitcast(left, float.unsigned());
        let without_sign = self.with_uint(ShiftLeft, bits, 1);
        let infinity = self.constant(float.unsigned(), float.float_constant(f64::INFINITY) << 1);
        Some(self.binary(if op == NotEqual { Greater } else { LessEqual }, without_sign, infinity))
    }

    /// For integers and booleans, where only the right operand is a constant.
    fn fold_with_constant(&mut self, op: BinaryOp, scalar: Scalar, left: Value, right: u64) -> Option<Value> {
        let node = self.node(left);
        let all_ones = UnaryOp::Complement.fold(node.ty, 0);
        match (op, right, node.op, node.operands()) {
            // WGSL refuses a constant divisor of zero, and gives the dividend for any other zero.
            (Add | Subtract | Or | Xor | ShiftLeft | ShiftRight | Divide, 0, ..) | (Multiply | Divide, 1, ..) => {
                Some(left)
            }
            (Multiply | And, 0, ..) => Some(self.constant(node.ty, 0)),
            (And, ..) if right == all_ones => Some(left),
            (Or, ..) if right == all_ones => Some(self.constant(node.ty, right)),
            (Equal | NotEqual, 0, Op::Address(_), _) => Some(self.constant(Scalar::Bool, (op == NotEqual).into())),
            (And, _, Op::Binary(And, _), &[inner, mask]) if let Some(mask) = self.as_constant(mask) => {
                let mask = self.constant(node.ty, mask & right);
                Some(self.binary(And, inner, mask))
            }
            // C's truth is an integer, so each of its conditions tests a choice between two constants.
            (_, _, Op::Select, &[condition, a, b]) if op.is_comparison() => {
                let outcomes = [self.as_constant(a)?, self.as_constant(b)?]
                    .map(|bits| self.constant(Scalar::Bool, op.fold(scalar, scalar.wrap(bits), scalar.wrap(right))));
                Some(self.select(condition, outcomes[0], outcomes[1]))
            }
            _ => None,
        }
    }

    fn fold_select(&mut self, condition: Value, then: Value, otherwise: Value) -> Option<Value> {
        if let Some(holds) = self.as_constant(condition) {
            return Some(if holds != 0 { then } else { otherwise });
        }
        match (self.as_constant(then), self.as_constant(otherwise)) {
            _ if then == otherwise => Some(then),
            _ if self.type_of(then) != Scalar::Bool => None,
            (Some(0), _) => {
                let fails = self.not(condition);
                Some(self.binary(And, fails, otherwise))
            }
            (Some(_), _) => Some(self.binary(Or, condition, otherwise)),
            (_, Some(0)) => Some(self.binary(And, condition, then)),
            _ => None,
        }
    }

    fn fold_conversion(&mut self, op: Op, ty: Scalar, operands: &[Value]) -> Option<Value> {
        let (first, last) = (self.node(*operands.first()?), self.node(*operands.last()?));
        match (op, first.op, last.op) {
            (Op::Bitcast, ..) if first.ty == ty => Some(operands[0]),
            (Op::Opaque, Op::Constant(_) | Op::Opaque, _) => Some(operands[0]),
            (Op::Convert(from, to), Op::Constant(bits), _) => {
                Some(self.constant(ty, from.convert(from.wrap(bits), to)))
            }
            (Op::Bitcast | Op::Low, Op::Constant(bits), _) => Some(self.constant(ty, bits)),
            (Op::High, Op::Constant(bits), _) => Some(self.constant(ty, bits >> 32)),
            (Op::Join, Op::Constant(low), Op::Constant(high)) => Some(self.constant(ty, high << 32 | low)),
            (Op::Bitcast, Op::Bitcast, _) | (Op::Low, Op::Join, _) => Some(first.operands()[0]),
            (Op::High, Op::Join, _) => Some(first.operands()[1]),
            (Op::Join, Op::Low, Op::High) if first.operands() == last.operands() => Some(first.operands()[0]),
            _ => None,
        }
    }
}
