//! OpenCL C's operators and conversions, on one lane.

use crate::{
    ir::{Builder, Op, Value, value_type},
    scalar::{BinaryOp, Scalar, UnaryOp},
};

/// Past this, a float's reciprocal is a denormal, which a GPU takes to be zero.
const LARGEST_DIVISOR: f32 = (1u128 << 126) as f32;

/// Keeps the low bits that an integer of type `scalar` has, and extends them to the word.
pub fn narrow(builder: &mut Builder, value: Value, scalar: Scalar) -> Value {
    match scalar {
        Scalar::UChar | Scalar::UShort => builder.with_uint(BinaryOp::And, value, (1 << scalar.bits()) - 1),
        Scalar::Char | Scalar::Short => {
            let at_top = builder.with_uint(BinaryOp::ShiftLeft, value, 32 - scalar.bits());
            builder.shift_signed(at_top, 32 - scalar.bits())
        }
        _ => value,
    }
}

/// The type of a whole word or more, in which operations on `scalar` are done.
fn widened(scalar: Scalar) -> Scalar {
    if scalar == Scalar::Bool { scalar } else { scalar.promoted() }
}

pub fn unary(builder: &mut Builder, op: UnaryOp, operand: Value, scalar: Scalar) -> Value {
    let result = builder.unary(op, operand);
    narrow(builder, result, scalar)
}

pub fn binary(builder: &mut Builder, op: BinaryOp, scalar: Scalar, left: Value, mut right: Value) -> Value {
    if op.is_shift() {
        let count = convert(builder, right, scalar, Scalar::UInt);
        right = builder.with_uint(BinaryOp::And, count, scalar.bits() - 1);
    }
    // WGSL's `%` is undefined for negative operands on some drivers.
    if op == BinaryOp::Remainder {
        let quotient = builder.binary_as(BinaryOp::Divide, widened(scalar), left, right);
        let whole = builder.binary(BinaryOp::Multiply, quotient, right);
        return builder.binary(BinaryOp::Subtract, left, whole);
    }
    let result = builder.binary_as(op, widened(scalar), left, right);
    if op.is_comparison() { result } else { narrow(builder, result, scalar) }
}

/// A GPU multiplies by the reciprocal, so both floats are first scaled down if that would underflow.
pub fn divide_floats(builder: &mut Builder, dividend: Value, divisor: Value) -> Value {
    let bits = builder.bitcast(divisor, Scalar::UInt);
    let magnitude = builder.with_uint(BinaryOp::And, bits, u32::MAX >> 1);
    let is_huge = builder.with_uint(BinaryOp::Greater, magnitude, LARGEST_DIVISOR.to_bits());
    let quarter = builder.constant(Scalar::Float, 0.25f32.to_bits().into());
    let [dividend, divisor] = [dividend, divisor].map(|value| {
        let scaled = builder.binary(BinaryOp::Multiply, value, quarter);
        builder.select(is_huge, scaled, value)
    });
    builder.binary(BinaryOp::Divide, dividend, divisor)
}

/// A float, or a zero of its sign if it is denormal.
pub fn flush_denormal(builder: &mut Builder, value: Value) -> Value {
    let bits = builder.bitcast(value, Scalar::UInt);
    let exponent = builder.with_uint(BinaryOp::And, bits, f32::INFINITY.to_bits());
    let (is_tiny, sign) =
        (builder.with_uint(BinaryOp::Equal, exponent, 0), builder.with_uint(BinaryOp::And, bits, 1 << 31));
    let flushed = builder.select(is_tiny, sign, bits);
    builder.bitcast(flushed, Scalar::Float)
}

/// Converts as a cast does.
pub fn convert(builder: &mut Builder, value: Value, from: Scalar, to: Scalar) -> Value {
    if from == to {
        return value;
    }
    if to == Scalar::Bool {
        let zero = builder.constant(from, 0);
        return builder.binary(BinaryOp::NotEqual, value, zero);
    }
    if from == Scalar::Bool {
        let [zero, one] = [0, 1].map(|truth| builder.constant(to, from.convert(truth, to)));
        return builder.select(value, one, zero);
    }
    let wide = match (from.size(), to.size()) {
        _ if from.is_float() || to.is_float() => {
            builder.compute(Op::Convert(widened(from), widened(to)), value_type(to), &[value])
        }
        (8, ..=4) => builder.split(value)[0],
        (..=4, 8) => {
            let high = if from.is_signed() { builder.shift_signed(value, 31) } else { builder.uint(0) };
            builder.join(value, high)
        }
        _ => value,
    };
    narrow(builder, wide, to)
}
