//! Loads and stores of any size and alignment, on an array whose elements are one, two or four words.

use super::{layout::ElementLayout, offset::Offset};
use crate::{
    check::tree::AtomicOp,
    ir::{Action, Array, Builder, Value},
    scalar::{
        BinaryOp::{self, *},
        Scalar,
    },
};

pub struct Words<'a> {
    pub array: Array,
    pub shape: ElementLayout,
    /// The contents of [`Array::Constants`].
    pub constants: &'a [u8],
}

/// Where a byte lies.
#[derive(Clone, Copy)]
struct Position {
    element: Value,
    /// The word of the element.
    word: Value,
    /// The bits before it in that word.
    shift: Value,
}

/// The bits of a word that hold this many bytes.
fn mask(bytes: u32) -> u32 {
    u32::MAX >> (32 - 8 * bytes)
}

/// Whether up to four bytes may lie in two words.
fn may_straddle(offset: &Offset, bytes: u32) -> bool {
    offset.zeros() < bytes.ilog2()
}

impl Words<'_> {
    fn element_bytes(&self) -> u32 {
        4 * self.shape.words
    }

    fn position(&self, builder: &mut Builder, offset: &Offset) -> Position {
        let (element, bytes) = offset.divide(builder, self.element_bytes());
        let word = if self.shape.words == 1 { builder.uint(0) } else { builder.with_uint(ShiftRight, bytes, 2) };
        let byte = builder.with_uint(And, bytes, if offset.zeros() >= 2 { 0 } else { 3 });
        Position { element, word, shift: builder.with_uint(ShiftLeft, byte, 3) }
    }

    /// `width` is how many words are aligned together.
    pub fn load(&self, builder: &mut Builder, offset: &Offset, bytes: u32, width: u32) -> Vec<Value> {
        let mut words = Vec::new();
        if width >= self.shape.words && !self.is_known(builder, offset) {
            for start in (0..bytes).step_by(self.element_bytes() as usize) {
                let (element, _) = offset.plus(start).divide(builder, self.element_bytes());
                let types = vec![Scalar::UInt; self.shape.words as usize];
                words.extend(builder.instruction(Action::Read(self.array), &[element], &types));
            }
        } else {
            for start in (0..bytes).step_by(4) {
                words.push(self.load_bytes(builder, &offset.plus(start), bytes.min(4)));
            }
        }
        words
    }

    /// Whether the words at an offset need no instruction.
    fn is_known(&self, builder: &mut Builder, offset: &Offset) -> bool {
        let bytes = offset.bytes(builder);
        matches!(self.array, Array::Constants | Array::Parameters) && builder.as_constant(bytes).is_some()
    }

    /// Loads up to four bytes.
    fn load_bytes(&self, builder: &mut Builder, offset: &Offset, bytes: u32) -> Value {
        let first = self.position(builder, offset);
        let low = self.read_word(builder, first);
        let mut value = builder.binary(ShiftRight, low, first.shift);
        if may_straddle(offset, bytes) {
            let last = self.position(builder, &offset.plus(bytes - 1));
            let high = self.read_word(builder, last);
            let high = shift_by_rest(builder, ShiftLeft, high, first.shift);
            value = builder.binary(Or, value, high);
        }
        builder.with_uint(And, value, mask(bytes))
    }

    fn read_word(&self, builder: &mut Builder, Position { element, word, .. }: Position) -> Value {
        let known =
            builder.as_constant(element).zip(builder.as_constant(word)).map(|(element, word)| 4 * element + word);
        match (self.array, known) {
            (Array::Constants, Some(index)) => {
                let bytes = self.constants.iter().skip(4 * index as usize).take(4);
                builder.uint(bytes.rev().fold(0, |word, &byte| word << 8 | u32::from(byte)))
            }
            (Array::Parameters, Some(index)) => builder.parameter(index as u32),
            _ if self.shape.words == 1 => builder.instruction(Action::Read(self.array), &[element], &[Scalar::UInt])[0],
            _ => builder.instruction(Action::Read(self.array), &[element, word], &[Scalar::UInt])[0],
        }
    }

    pub fn store(&self, builder: &mut Builder, offset: &Offset, bytes: u32, width: u32, words: &[Value]) {
        if width >= self.shape.words {
            for (start, words) in
                (0..).step_by(self.element_bytes() as usize).zip(words.chunks(self.shape.words as usize))
            {
                let (element, _) = offset.plus(start).divide(builder, self.element_bytes());
                builder.instruction(Action::Write(self.array), &[&[element], words].concat(), &[]);
            }
        } else {
            for (start, &word) in (0..).step_by(4).zip(words) {
                self.store_bytes(builder, &offset.plus(start), bytes.min(4), word);
            }
        }
    }

    /// Stores up to four bytes, and leaves those around them alone.
    fn store_bytes(&self, builder: &mut Builder, offset: &Offset, bytes: u32, value: Value) {
        let (first, mask) = (self.position(builder, offset), builder.uint(mask(bytes)));
        let [low, low_mask] = [value, mask].map(|bits| builder.binary(ShiftLeft, bits, first.shift));
        self.write_bits(builder, first, low, low_mask);
        if may_straddle(offset, bytes) {
            let [high, high_mask] = [value, mask].map(|bits| shift_by_rest(builder, ShiftRight, bits, first.shift));
            let straddles = builder.with_uint(NotEqual, high_mask, 0);
            builder.when(straddles, |builder| {
                let last = self.position(builder, &offset.plus(bytes - 1));
                self.write_bits(builder, last, high, high_mask);
            });
        }
    }

    /// Writes the bits of a word that are under the mask.
    fn write_bits(&self, builder: &mut Builder, position: Position, mut bits: Value, mut mask: Value) {
        if self.shape.words == 2 {
            let (zero, count) = (builder.uint(0), builder.with_uint(ShiftLeft, position.word, 5));
            [bits, mask] = [bits, mask].map(|word| {
                let wide = builder.join(word, zero);
                builder.binary(ShiftLeft, wide, count)
            });
        }
        let old = self.read_whole(builder, position.element);
        let flips = masked_difference(builder, old, bits, mask);
        if !self.shape.is_atomic {
            let new = builder.binary(Xor, old, flips);
            builder.instruction(Action::Write(self.array), &[position.element, new], &[]);
            return;
        }
        // One operation flips the bits that differ, whatever other work-items do to the rest of the element. If one of
        // them wrote the same bits meanwhile, as when many set one flag, the flips may have cancelled out.
        let found = self.atomic(builder, position.element, AtomicOp::Xor, &[flips]);
        let (changes, zero) = (masked_difference(builder, old, found, mask), builder.constant(builder.type_of(old), 0));
        let has_raced = builder.binary(NotEqual, changes, zero);
        builder.when(has_raced, |builder| {
            self.replace(builder, position.element, |builder, old| {
                let flips = masked_difference(builder, old, bits, mask);
                builder.binary(Xor, old, flips)
            });
        });
    }

    /// An element of one or two words, as one value.
    fn read_whole(&self, builder: &mut Builder, element: Value) -> Value {
        let types = vec![Scalar::UInt; self.shape.words as usize];
        let words = builder.instruction(Action::Read(self.array), &[element], &types);
        if let [low, high] = words[..] { builder.join(low, high) } else { words[0] }
    }

    fn atomic(&self, builder: &mut Builder, element: Value, op: AtomicOp, operands: &[Value]) -> Value {
        let ty = builder.type_of(operands[0]);
        builder.instruction(Action::Update(self.array, op), &[&[element], operands].concat(), &[ty])[0]
    }

    /// Does an atomic operation, and returns the old value.
    pub fn update(
        &self,
        builder: &mut Builder,
        offset: &Offset,
        op: AtomicOp,
        scalar: Scalar,
        operands: &[Value],
    ) -> Value {
        let Position { element, word, .. } = self.position(builder, offset);
        if scalar.size() < self.element_bytes() {
            // The array has atomic functions of 64 bits too, so this one works on half of an element.
            let is_high = builder.with_uint(NotEqual, word, 0);
            let old = self.replace(builder, element, |builder, old| {
                let [low, high] = builder.split(old);
                let [new_low, new_high] = [low, high].map(|half| outcome(builder, op, scalar, half, operands));
                let (low, high) = (builder.select(is_high, low, new_low), builder.select(is_high, new_high, high));
                builder.join(low, high)
            });
            let [low, high] = builder.split(old);
            return builder.select(is_high, high, low);
        }
        // The elements have no sign, so WGSL's own minimum and maximum will not do.
        if scalar.is_signed() && matches!(op, AtomicOp::Min | AtomicOp::Max) {
            return self.replace(builder, element, |builder, old| outcome(builder, op, scalar, old, operands));
        }
        self.atomic(builder, element, op, operands)
    }

    /// Replaces an element with a function of it, in one atomic step. Returns the old value.
    fn replace(
        &self,
        builder: &mut Builder,
        element: Value,
        change: impl FnOnce(&mut Builder, Value) -> Value,
    ) -> Value {
        let first = self.read_whole(builder, element);
        let seen = builder.register(&"seen".into(), builder.type_of(first));
        builder.set(seen, first);

        let end = builder.begin_loop(&[seen]);
        let old = builder.get(seen);
        let new = change(builder, old);
        let is_unchanged = builder.binary(Equal, new, old);
        builder.when(is_unchanged, |builder| builder.exit(end));
        let found = self.atomic(builder, element, AtomicOp::CompareExchange, &[old, new]);
        builder.set(seen, found);
        let has_exchanged = builder.binary(Equal, found, old);
        builder.when(has_exchanged, |builder| builder.exit(end));
        builder.end_loop();
        builder.get(seen)
    }
}

/// What an atomic operation leaves in place of `old`.
fn outcome(builder: &mut Builder, op: AtomicOp, scalar: Scalar, old: Value, operands: &[Value]) -> Value {
    let replaces = match op {
        AtomicOp::Add => return builder.binary(Add, old, operands[0]),
        AtomicOp::Sub => return builder.binary(Subtract, old, operands[0]),
        AtomicOp::And => return builder.binary(And, old, operands[0]),
        AtomicOp::Or => return builder.binary(Or, old, operands[0]),
        AtomicOp::Xor => return builder.binary(Xor, old, operands[0]),
        AtomicOp::Exchange => return operands[0],
        AtomicOp::Min => builder.binary_as(Less, scalar, operands[0], old),
        AtomicOp::Max => builder.binary_as(Greater, scalar, operands[0], old),
        AtomicOp::CompareExchange => builder.binary(Equal, operands[0], old),
    };
    builder.select(replaces, operands[operands.len() - 1], old)
}

/// The bits under a mask in which two values differ.
fn masked_difference(builder: &mut Builder, a: Value, b: Value, mask: Value) -> Value {
    let difference = builder.binary(Xor, a, b);
    builder.binary(And, difference, mask)
}

/// Shifts by `32 - shift` bits. That takes two steps, since WGSL cannot shift by 32.
fn shift_by_rest(builder: &mut Builder, op: BinaryOp, bits: Value, shift: Value) -> Value {
    let (once, rest) = (builder.with_uint(op, bits, 1), builder.with_uint(Xor, shift, 31));
    builder.binary(op, once, rest)
}
