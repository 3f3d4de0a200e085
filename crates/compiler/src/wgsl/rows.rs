//! Writes a local array that is read as a matrix, or as vectors, as an array of rows.
//!
//! wgpu clamps every index. In a flat array that hides from the driver that `tile[y][k]` and `tile[y][k + 1]` are
//! neighbours, so it loads them one by one, and a tiled matrix product takes 1.3 times as long.

use foldhash::HashMap;

use super::Module;
use crate::{
    ir::{Action, Array, Function, Id, Op, Value, instructions},
    lower::Lowered,
    memory::Layout,
    scalar::BinaryOp,
};

/// Shorter rows hold nothing that could be loaded together.
const SHORTEST_ROW: u32 = 4;
/// In words. Elements of this size gain nothing from their neighbours.
const WIDEST_LOAD: u32 = 4;
/// How deep to look into the sum that an index is.
const MOST_DEPTH: u32 = 4;

/// The elements of a row, a power of two, for each array that is read only by rows and columns. For any other use,
/// splitting each index would cost more than it gains.
pub fn row_lengths(kernel: &Lowered, layout: &Layout) -> HashMap<Array, u32> {
    let mut lengths = HashMap::default();
    for instruction in instructions(&kernel.function.body) {
        let Action::Read(array @ Array::Local(object)) = instruction.action else { continue };
        let words = layout.arrays[&array].words;
        let elements = kernel.objects[object].bytes.div_ceil(4 * words).max(1);
        let index = Sum::of(&kernel.function, instruction.operands[0]);
        let row_factors = index.terms.iter().map(|&(_, factor)| factor).filter(|&factor| factor != 1);
        let zeros = row_factors.map(u32::trailing_zeros).min().unwrap_or(0);
        let length = if words < WIDEST_LOAD { 1 << zeros.min(elements.trailing_zeros()) } else { 1 };
        lengths.entry(array).and_modify(|known: &mut u32| *known = length.min(*known)).or_insert(length);
    }
    lengths.retain(|_, length| *length >= SHORTEST_ROW);
    lengths
}

/// An index as a constant, plus values times their factors.
#[derive(Default)]
struct Sum {
    terms: Vec<(Value, u32)>,
    constant: u32,
}

impl Sum {
    fn of(function: &Function, value: Value) -> Self {
        let mut sum = Self::default();
        sum.add(function, value, 1, MOST_DEPTH);
        sum
    }

    fn add(&mut self, function: &Function, value: Value, factor: u32, depth: u32) {
        let node = &function.nodes[value];
        let last_constant = node.operands().last().and_then(|&last| function.as_constant(last));
        match (node.op, node.operands(), last_constant) {
            (Op::Constant(bits), ..) => self.constant = self.constant.wrapping_add(factor.wrapping_mul(bits as u32)),
            (Op::Binary(BinaryOp::Add, _), &[left, right], _) if depth > 0 => {
                self.add(function, left, factor, depth - 1);
                self.add(function, right, factor, depth - 1);
            }
            (Op::Binary(BinaryOp::Multiply, _), &[left, _], Some(times)) if depth > 0 => {
                self.add(function, left, factor.wrapping_mul(times as u32), depth - 1);
            }
            (Op::Binary(BinaryOp::ShiftLeft, _), &[left, _], Some(count)) if depth > 0 => {
                self.add(function, left, factor << count, depth - 1);
            }
            _ => self.terms.push((value, factor)),
        }
    }
}

impl Module<'_> {
    /// The row and the column of an index that is not a constant, each in its brackets.
    pub(super) fn row_and_column(&self, index: Value, length: u32) -> String {
        let Sum { terms, constant } = Sum::of(&self.kernel.function, index);
        let (mut rows, mut columns) = (format!("{}u", constant / length), format!("{}u", constant % length));
        let mut last_column = constant % length;
        for (value, factor) in terms {
            if factor.is_multiple_of(length) {
                rows += &format!(" + {} * {}u", self.value(value), factor / length);
            } else {
                columns += &format!(" + {} * {factor}u", self.value(value));
                last_column = last_column.saturating_add(self.greatest(value).saturating_mul(factor));
            }
        }
        // The row wraps round where the index would.
        let row_mask = u32::MAX / length;
        if last_column < length && rows.contains('+') {
            return format!("[({rows}) & {row_mask}u][{columns}]");
        }
        format!("[({rows} + ({columns}) / {length}u) & {row_mask}u][({columns}) % {length}u]")
    }

    fn greatest(&self, value: Value) -> u32 {
        match self.kernel.function.nodes[value].op {
            Op::Id(Id::Local, axis) => self.group_size[axis as usize] - 1,
            _ => u32::MAX,
        }
    }
}
