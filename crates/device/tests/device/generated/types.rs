//! The integer types of generated programs.

use std::fmt;

use fastrand::Rng;

/// An integer, or a vector of them.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub bits: u32,
    pub signed: bool,
    pub lanes: usize,
}

pub const UINT: Type = Type { bits: 32, signed: false, lanes: 1 };

impl Type {
    pub fn random_scalar(rng: &mut Rng) -> Self {
        Self { bits: pick(rng, &[8, 16, 32, 32, 64]), signed: rng.bool(), lanes: 1 }
    }

    pub fn random(rng: &mut Rng) -> Self {
        Self { lanes: pick(rng, &[1, 1, 1, 1, 1, 1, 2, 2, 3, 3, 4, 4, 8, 16]), ..Self::random_scalar(rng) }
    }

    pub fn scalar(self) -> Self {
        Self { lanes: 1, ..self }
    }

    /// The type in which arithmetic on this one wraps. C widens a small scalar to `int`, which may not overflow.
    pub fn wrapping(self) -> Self {
        Self { bits: if self.lanes == 1 { self.bits.max(32) } else { self.bits }, signed: false, ..self }
    }

    pub fn convert(self, value: &str) -> String {
        if self.lanes == 1 { format!("(({self})({value}))") } else { format!("convert_{self}({value})") }
    }
}

impl fmt::Display for Type {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let sign = if self.signed { "" } else { "u" };
        let name = ["char", "short", "int", "long"][self.bits.ilog2() as usize - 3];
        if self.lanes == 1 { write!(f, "{sign}{name}") } else { write!(f, "{sign}{name}{}", self.lanes) }
    }
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}
