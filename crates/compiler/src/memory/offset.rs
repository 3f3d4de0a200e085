//! An offset in bytes as a sum of terms, so that `p[i]` can become element `i` with no multiplying and dividing.

use super::pointers::{OBJECT_ZEROS, Pointers};
use crate::{
    ir::{Builder, Function, ObjectId, Op, Value},
    scalar::BinaryOp,
};

#[derive(Clone, Default)]
pub struct Offset {
    terms: Vec<Term>,
    constant: u32,
}

/// An index times a stride.
#[derive(Clone, Copy)]
struct Term {
    index: Value,
    stride: u32,
    /// How many low bits of the product are zero.
    zeros: u32,
}

impl Offset {
    /// The distance of an address of the `old` function from the start of an object. `values` has the new values.
    pub fn in_object(
        builder: &mut Builder,
        (old, pointers, values): (&Function, &Pointers, &[Value]),
        mut address: Value,
        object: ObjectId,
    ) -> Self {
        let mut offset = Self::default();
        while let (Op::Offset(stride), &[base, index]) = (old.nodes[address].op, old.nodes[address].operands()) {
            match old.as_constant(index).and_then(|count| (count as i32).checked_mul(stride as i32)) {
                Some(bytes) => offset = offset.plus(bytes as u32),
                None => offset.add_term(values[index], stride, pointers.values[index].zeros + stride.trailing_zeros()),
            }
            address = base;
        }
        if old.nodes[address].op != Op::Address(object) {
            let start = builder.address(object);
            let distance = builder.binary(BinaryOp::Subtract, values[address], start);
            offset.add_term(distance, 1, pointers.values[address].zeros.min(OBJECT_ZEROS));
        }
        offset
    }

    pub fn add_term(&mut self, index: Value, stride: u32, zeros: u32) {
        self.terms.push(Term { index, stride, zeros });
    }

    pub fn plus(&self, bytes: u32) -> Self {
        Self { terms: self.terms.clone(), constant: self.constant.wrapping_add(bytes) }
    }

    /// The same bytes as one term, so that an index which wraps round does so in every later use too.
    pub fn wrapped(&self, builder: &mut Builder) -> Self {
        Self { terms: vec![Term { index: self.bytes(builder), stride: 1, zeros: self.zeros() }], constant: 0 }
    }

    /// The index and the stride of the term whose stride is above 1 and above all others. Equal ones may cancel.
    pub fn widest_term(&self) -> Option<(Value, u32)> {
        let widest = self.terms.iter().max_by_key(|term| term.stride)?;
        let equals = self.terms.iter().filter(|term| term.stride == widest.stride).count();
        (widest.stride > 1 && equals == 1).then_some((widest.index, widest.stride))
    }

    /// How many of its low bits are zero.
    pub fn zeros(&self) -> u32 {
        self.terms.iter().map(|term| term.zeros).fold(self.constant.trailing_zeros(), u32::min)
    }

    pub fn bytes(&self, builder: &mut Builder) -> Value {
        self.divide(builder, 1).0
    }

    /// The index of the element of `size` bytes that it lies in, and the bytes from the start of that.
    pub fn divide(&self, builder: &mut Builder, size: u32) -> (Value, Value) {
        let shift = size.ilog2();
        let (mut index, mut rest) = (builder.uint(0), builder.uint(self.constant));
        for term in self.terms.iter().rev() {
            if term.stride.is_multiple_of(size) {
                let elements = builder.with_uint(BinaryOp::Multiply, term.index, term.stride / size);
                index = builder.binary(BinaryOp::Add, index, elements);
                continue;
            }
            let bytes = builder.with_uint(BinaryOp::Multiply, term.index, term.stride);
            if term.zeros >= shift {
                let elements = builder.shift_signed(bytes, shift);
                index = builder.binary(BinaryOp::Add, index, elements);
            } else {
                rest = builder.binary(BinaryOp::Add, rest, bytes);
            }
        }
        // A term may be negative, as in `end[-1]`.
        let elements = builder.shift_signed(rest, shift);
        (builder.binary(BinaryOp::Add, index, elements), builder.with_uint(BinaryOp::And, rest, size - 1))
    }
}
