//! The scalar types, and arithmetic on their constants.
//!
//! A constant is a `u64`: an integer extended by its sign or with zeros, or the bits of a float.

/// A scalar type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
#[expect(missing_docs, reason = "each is the type of its name")]
pub enum Scalar {
    Bool,
    Char,
    UChar,
    Short,
    UShort,
    Int,
    UInt,
    Long,
    ULong,
    Half,
    Float,
    Double,
}

use Scalar::*;

impl Scalar {
    pub(crate) const ALL: [Scalar; 12] =
        [Bool, Char, UChar, Short, UShort, Int, UInt, Long, ULong, Half, Float, Double];

    /// Its name in OpenCL C.
    pub fn name(self) -> &'static str {
        ["bool", "char", "uchar", "short", "ushort", "int", "uint", "long", "ulong", "half", "float", "double"]
            [self as usize]
    }

    /// Its size in bytes.
    pub fn size(self) -> u32 {
        match self {
            Bool | Char | UChar => 1,
            Short | UShort | Half => 2,
            Int | UInt | Float => 4,
            Long | ULong | Double => 8,
        }
    }

    /// Whether it is `half`, `float` or `double`.
    pub fn is_float(self) -> bool {
        self >= Half
    }

    /// Whether it is a signed integer.
    pub fn is_signed(self) -> bool {
        matches!(self, Char | Short | Int | Long)
    }

    pub(crate) fn bits(self) -> u32 {
        8 * self.size()
    }

    /// The unsigned integer of the same size.
    pub(crate) fn unsigned(self) -> Scalar {
        [UChar, UShort, UInt, ULong][self.size().ilog2() as usize]
    }

    /// The signed integer of the same size.
    pub(crate) fn signed(self) -> Scalar {
        [Char, Short, Int, Long][self.size().ilog2() as usize]
    }

    /// C's integer promotion.
    pub(crate) fn promoted(self) -> Scalar {
        self.max(Int)
    }

    /// The constant of this type that has the low bits of `bits`.
    pub(crate) fn wrap(self, bits: u64) -> u64 {
        let unused = 64 - self.bits();
        if self.is_signed() { ((bits << unused) as i64 >> unused) as u64 } else { bits << unused >> unused }
    }

    pub(crate) fn float_value(self, bits: u64) -> f64 {
        if self == Double { f64::from_bits(bits) } else { f32::from_bits(bits as u32).into() }
    }

    pub(crate) fn float_constant(self, value: f64) -> u64 {
        if self == Double { value.to_bits() } else { (value as f32).to_bits().into() }
    }

    pub(crate) fn integer_value(self, bits: u64) -> i128 {
        if self.is_signed() { (bits as i64).into() } else { bits.into() }
    }

    /// Converts a constant as a cast does.
    pub(crate) fn convert(self, bits: u64, to: Scalar) -> u64 {
        if self.is_float() {
            let value = self.float_value(bits);
            return match to {
                Bool => (value != 0.0).into(),
                _ if to.is_float() => to.float_constant(value),
                Long => value as i64 as u64,
                ULong => value as u64,
                UInt => (value as u32).into(),
                _ => to.wrap(value as i32 as u64),
            };
        }
        match to {
            Bool => (bits != 0).into(),
            Double => (self.integer_value(bits) as f64).to_bits(),
            Half | Float => (self.integer_value(bits) as f32).to_bits().into(),
            _ => to.wrap(bits),
        }
    }
}

/// An operation on one scalar.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum UnaryOp {
    Negate,
    /// Inverts every bit, or a `bool`.
    Complement,
}

impl UnaryOp {
    pub fn fold(self, scalar: Scalar, bits: u64) -> u64 {
        match self {
            Self::Negate if scalar.is_float() => bits ^ (1 << (scalar.bits() - 1)),
            Self::Negate => scalar.wrap(bits.wrapping_neg()),
            Self::Complement if scalar == Bool => bits ^ 1,
            Self::Complement => scalar.wrap(!bits),
        }
    }
}

/// An operation on two scalars of one type.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum BinaryOp {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    And,
    Or,
    Xor,
    ShiftLeft,
    ShiftRight,
    Equal,
    NotEqual,
    Less,
    LessEqual,
    Greater,
    GreaterEqual,
}

impl BinaryOp {
    /// How C and WGSL write it.
    pub fn symbol(self) -> &'static str {
        ["+", "-", "*", "/", "%", "&", "|", "^", "<<", ">>", "==", "!=", "<", "<=", ">", ">="][self as usize]
    }

    pub fn is_comparison(self) -> bool {
        self as u8 >= Self::Equal as u8
    }

    pub fn is_shift(self) -> bool {
        matches!(self, Self::ShiftLeft | Self::ShiftRight)
    }

    pub fn needs_integers(self) -> bool {
        self.is_shift() || matches!(self, Self::Remainder | Self::And | Self::Or | Self::Xor)
    }

    /// The result for two constants. A comparison gives 0 or 1, and a division of integers by zero what WGSL gives.
    pub fn fold(self, scalar: Scalar, left: u64, right: u64) -> u64 {
        if scalar.is_float() {
            // A double has enough digits that rounding twice gives the nearest float.
            let (a, b) = (scalar.float_value(left), scalar.float_value(right));
            return match self {
                Self::Add => scalar.float_constant(a + b),
                Self::Subtract => scalar.float_constant(a - b),
                Self::Multiply => scalar.float_constant(a * b),
                Self::Divide => scalar.float_constant(a / b),
                _ => self.compare(a, b).into(),
            };
        }
        let (a, b) = (scalar.integer_value(left), scalar.integer_value(right));
        let count = right as u32 % scalar.bits();
        let exact = match self {
            Self::Add => a + b,
            Self::Subtract => a - b,
            Self::Multiply => a.wrapping_mul(b),
            Self::Divide => a.checked_div(b).unwrap_or(a),
            Self::Remainder => a.checked_rem(b).unwrap_or(0),
            Self::And => a & b,
            Self::Or => a | b,
            Self::Xor => a ^ b,
            Self::ShiftLeft => a << count,
            Self::ShiftRight => a >> count,
            _ => self.compare(a, b).into(),
        };
        scalar.wrap(exact as u64)
    }

    fn compare<T: PartialOrd>(self, a: T, b: T) -> bool {
        match self {
            Self::Equal => a == b,
            Self::Less => a < b,
            Self::LessEqual => a <= b,
            Self::Greater => a > b,
            Self::GreaterEqual => a >= b,
            _ => a != b,
        }
    }
}
