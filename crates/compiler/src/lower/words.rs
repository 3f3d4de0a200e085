//! Scalars and vectors as the words that hold them in memory.

use super::arithmetic::{convert, narrow};
use crate::{
    ir::{Builder, Value},
    scalar::{BinaryOp, Scalar},
};

/// The words of some lanes. A vector of three gets a fourth lane of zero, and so do the bytes past a narrow value.
pub fn pack(builder: &mut Builder, lanes: &[Value], scalar: Scalar) -> Vec<Value> {
    let size = scalar.size();
    let mut words = vec![builder.uint(0); (size * lanes.len().next_power_of_two() as u32).div_ceil(4) as usize];
    for (offset, &lane) in (0..).step_by(size as usize).zip(lanes) {
        let bits = match scalar.is_float() {
            true => builder.bitcast(lane, scalar.unsigned()),
            false => convert(builder, lane, scalar, scalar.unsigned()),
        };
        let word = offset as usize / 4;
        if size == 8 {
            words[word..word + 2].copy_from_slice(&builder.split(bits));
        } else {
            let placed = builder.with_uint(BinaryOp::ShiftLeft, bits, 8 * (offset % 4));
            words[word] = builder.binary(BinaryOp::Or, words[word], placed);
        }
    }
    words
}

/// The lanes that lie in some words.
pub fn unpack(builder: &mut Builder, words: &[Value], (scalar, count): (Scalar, u32)) -> Vec<Value> {
    let mut lanes = Vec::new();
    for offset in (0..count).map(|lane| lane * scalar.size()) {
        let word = offset as usize / 4;
        let bits = match scalar.size() {
            8 => builder.join(words[word], words[word + 1]),
            _ => builder.with_uint(BinaryOp::ShiftRight, words[word], 8 * (offset % 4)),
        };
        lanes.push(match scalar {
            Scalar::Bool => {
                let byte = narrow(builder, bits, Scalar::UChar);
                convert(builder, byte, Scalar::UChar, scalar)
            }
            Scalar::Float | Scalar::Double => builder.bitcast(bits, scalar),
            _ => narrow(builder, bits, scalar),
        });
    }
    lanes
}
