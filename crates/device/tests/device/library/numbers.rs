//! OpenCL's number types as the tests see them, and inputs that find faults.

use std::f64::consts::FRAC_PI_2;
use std::fmt::Debug;

use bytemuck::Pod;
use fastrand::Rng;

use crate::support::device;

/// `float` or `double`.
pub trait Real: Pod + Debug + Into<f64> {
    const NAME: &str;
    const DIGITS: i32;
    const MIN_NORMAL: f64;
    const MAX: f64;

    fn nearest(value: f64) -> Self;
    fn from_random_bits(bits: u64) -> Self;
    fn fused(self, factor: Self, addend: Self) -> Self;
    fn next_towards(self, target: Self) -> Self;

    /// `value` as this type holds it.
    fn round(value: f64) -> f64 {
        Self::nearest(value).into()
    }

    /// The distance between neighbouring numbers at `value`.
    fn ulp(value: f64) -> f64 {
        libm::scalbn(1.0, libm::ilogb(value.abs().clamp(Self::MIN_NORMAL, Self::MAX)) + 1 - Self::DIGITS)
    }
}

macro_rules! real {
    ($type:ident, $name:literal, $next:path) => {
        impl Real for $type {
            const NAME: &str = $name;
            const DIGITS: i32 = $type::MANTISSA_DIGITS as i32;
            const MIN_NORMAL: f64 = $type::MIN_POSITIVE as f64;
            const MAX: f64 = $type::MAX as f64;

            fn nearest(value: f64) -> Self {
                value as Self
            }

            fn from_random_bits(bits: u64) -> Self {
                Self::from_bits(bits as _)
            }

            fn fused(self, factor: Self, addend: Self) -> Self {
                self.mul_add(factor, addend)
            }

            fn next_towards(self, target: Self) -> Self {
                $next(self, target)
            }
        }
    };
}

real!(f32, "float", libm::nextafterf);
real!(f64, "double", libm::nextafter);

/// Runs the `float` form of a check, and the `double` form if the device offers the type.
pub fn in_both_precisions(float: fn(), double: fn()) {
    float();
    if device().info().features.doubles {
        double();
    }
}

/// The values for which the specification lists results, and those at which methods change.
pub fn special_values<T: Real>() -> Vec<f64> {
    let (least, whole) = (T::ulp(0.0), 2f64.powi(T::DIGITS - 1));
    let ordinary = [0.5 - T::ulp(0.25), 0.5, 1.0 - T::ulp(0.5), 1.0, 1.0 + T::ulp(1.0), 1.5, 2.0, 2.5, 3.0, 8.0];
    let extreme = [0.0, least, T::MIN_NORMAL, whole - 0.5, whole + 1.0, T::MAX, f64::INFINITY, f64::NAN];
    ordinary.into_iter().chain(extreme).flat_map(|value| [value, -value]).collect()
}

/// A number from any part of the range, often where some function is hard to get right.
pub fn random_real<T: Real>(rng: &mut Rng) -> f64 {
    let magnitude = match rng.u32(..9) {
        0 | 1 => T::from_random_bits(rng.u64(..)).into(),
        2 => 2.0 * rng.f64(),
        3 => libm::scalbn(1.0 + rng.f64(), rng.i32(-8..8)),
        4 => libm::scalbn(1.0 + rng.f64(), rng.i32(-30..66)),
        5 => 1.0 + libm::scalbn(rng.f64() - 0.5, -rng.i32(0..T::DIGITS)),
        6 => f64::from(rng.u32(..600)) / 4.0,
        7 => f64::from(rng.u32(..) >> rng.u32(8..32)) * FRAC_PI_2,
        _ => 1.2 * T::MAX.ln() * rng.f64(),
    };
    T::round(if rng.bool() { magnitude } else { -magnitude })
}

/// An integer type of OpenCL. The tests hold its values in `i128`.
#[derive(Clone, Copy)]
pub struct Integer {
    pub name: &'static str,
    pub bits: u32,
    pub signed: bool,
}

pub const INTEGERS: [Integer; 8] = [
    Integer { name: "char", bits: 8, signed: true },
    Integer { name: "uchar", bits: 8, signed: false },
    Integer { name: "short", bits: 16, signed: true },
    Integer { name: "ushort", bits: 16, signed: false },
    Integer { name: "int", bits: 32, signed: true },
    Integer { name: "uint", bits: 32, signed: false },
    Integer { name: "long", bits: 64, signed: true },
    Integer { name: "ulong", bits: 64, signed: false },
];

impl Integer {
    pub fn min(self) -> i128 {
        if self.signed { -(1 << (self.bits - 1)) } else { 0 }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    pub fn saturate(self, value: i128) -> i128 {
        value.clamp(self.min(), self.max())
    }

    pub fn wrap(self, value: i128) -> i128 {
        self.unsigned(value.wrapping_sub(self.min())) + self.min()
    }

    /// The bits of `value` that the type keeps.
    pub fn unsigned(self, value: i128) -> i128 {
        value & ((1 << self.bits) - 1)
    }

    /// A value of any size, often next to a power of two or an end of the range.
    pub fn random(self, rng: &mut Rng) -> i128 {
        let value = match rng.u32(..4) {
            0 => i128::from(rng.u64(..)),
            1 => i128::from(rng.i64(..) >> rng.u32(..64)),
            2 => (rng.i128(-3..=3) << rng.u32(..self.bits)) + (rng.i128(-1..=1) << rng.u32(..self.bits)),
            _ => [self.min(), 0, self.max()][rng.usize(..3)] + rng.i128(-2..=2),
        };
        self.wrap(value)
    }
}
