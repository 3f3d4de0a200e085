//! Seeded inputs, and what plain Rust makes of numbers.

use std::{cmp::Ordering, fmt::Debug};

use bytemuck::Pod;
use fastrand::Rng;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Op {
    Sum,
    Product,
    Min,
    Max,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Pattern {
    Random,
    Equal,
    Sorted,
    Reversed,
    Extreme,
}

/// Every pattern at every length.
pub struct Cases {
    pub lengths: Vec<usize>,
    pub patterns: &'static [Pattern],
}

impl Cases {
    /// The shortest lengths, 4,097, primes, and either side of each of `blocks`.
    pub fn around(blocks: &[usize]) -> Self {
        let mut lengths = vec![0, 1, 2, 3, 97, 4097, 10_007];
        lengths.extend(blocks.iter().flat_map(|block| block - 1..=block + 1));
        lengths.sort_unstable();
        lengths.dedup();
        Self {
            lengths,
            patterns: &[Pattern::Random, Pattern::Equal, Pattern::Sorted, Pattern::Reversed, Pattern::Extreme],
        }
    }

    /// Short and long ones alternate, so that scratch memory both grows and is reused.
    pub fn each(&self) -> impl Iterator<Item = Case> {
        self.patterns.iter().flat_map(|&pattern| self.lengths.iter().map(move |&len| Case { len, pattern }))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Case {
    pub len: usize,
    pub pattern: Pattern,
}

impl Case {
    pub fn rng(self) -> Rng {
        Rng::with_seed(self.len as u64 * 8 + self.pattern as u64)
    }

    /// `draw` is told whether to give extreme values.
    pub fn items<T: Copy>(self, draw: impl Fn(&mut Rng, bool) -> T, order: impl Fn(&T, &T) -> Ordering) -> Vec<T> {
        let mut rng = self.rng();
        let mut items: Vec<_> = (0..self.len).map(|_| draw(&mut rng, self.pattern == Pattern::Extreme)).collect();
        match self.pattern {
            Pattern::Equal => items.fill(draw(&mut rng, false)),
            Pattern::Sorted => items.sort_by(order),
            Pattern::Reversed => items.sort_by(|a, b| order(b, a)),
            Pattern::Random | Pattern::Extreme => {}
        }
        items
    }

    /// Numbers that `op` combines to the same result in any order.
    pub fn numbers<N: Number>(self, op: Op) -> Vec<N> {
        self.items(|rng, extreme| N::draw(rng, op, extreme), N::order)
    }
}

pub trait Number: Pod + Send + Sync + Debug + PartialEq {
    fn draw(rng: &mut Rng, op: Op, extreme: bool) -> Self;
    fn identity(op: Op) -> Self;
    fn combine(self, op: Op, other: Self) -> Self;
    fn order(&self, other: &Self) -> Ordering;
}

macro_rules! integers {
    ($($type:ident)*) => {$(
        impl Number for $type {
            fn draw(rng: &mut Rng, op: Op, extreme: bool) -> Self {
                let extremes = [Self::MIN, Self::MAX, 0, !0, 1, Self::MAX / 2, Self::MAX / 2 + 1];
                let value = if extreme { extremes[rng.usize(..extremes.len())] } else { rng.$type(..) };
                // Even factors would soon make every product zero.
                value | Self::from(op == Op::Product)
            }

            fn identity(op: Op) -> Self {
                [0, 1, Self::MAX, Self::MIN][op as usize]
            }

            fn combine(self, op: Op, other: Self) -> Self {
                [Self::wrapping_add, Self::wrapping_mul, Ord::min, Ord::max][op as usize](self, other)
            }

            fn order(&self, other: &Self) -> Ordering {
                self.cmp(other)
            }
        }
    )*};
}
integers!(u32 i32 u64 i64);

macro_rules! floats {
    ($($type:ident)*) => {$(
        impl Number for $type {
            fn draw(rng: &mut Rng, op: Op, extreme: bool) -> Self {
                let extremes = [0.0, Self::MIN_POSITIVE, Self::MAX, Self::INFINITY, Self::NAN];
                let size = match op {
                    Op::Sum => Self::from(rng.u8(..16)),
                    Op::Product => if rng.u16(..4096) == 0 { 2.0 } else { 1.0 },
                    _ if extreme => extremes[rng.usize(..extremes.len())],
                    _ => rng.$type() * Self::powi(2.0, rng.i32(-60..60)),
                };
                if rng.bool() { size } else { -size }
            }

            fn identity(op: Op) -> Self {
                [0.0, 1.0, Self::INFINITY, Self::NEG_INFINITY][op as usize]
            }

            fn combine(self, op: Op, other: Self) -> Self {
                [|a, b| a + b, |a, b| a * b, Self::min, Self::max][op as usize](self, other)
            }

            fn order(&self, other: &Self) -> Ordering {
                self.total_cmp(other)
            }
        }
    )*};
}
floats!(f32 f64);
