//! Rust's values as OpenCL C.

use std::{any::type_name, fmt::Display};

use bevy::{color::LinearRgba, math::*};

use crate::driver::{Scalar, with_vectors};

/// `value` as it prints, unless it is a number or a vector: `64.0f32` prints as the integer `64`.
pub(super) fn literal<T: Display>(value: &T) -> String {
    // A type that may borrow, as `&str` does, has a name and no `TypeId`.
    let (name, text) = (type_name::<T>().trim_start_matches('&').trim_start_matches("mut "), value.to_string());
    if let Some(&scalar) = Scalar::ALL.iter().find(|scalar| scalar.rust_name() == name) {
        return number(scalar, &text);
    }
    macro_rules! vectors {
        ($($rust:ident $c:literal $scalar:ident $lanes:literal,)*) => { [$((type_name::<$rust>(), $c, Scalar::$scalar)),*] };
    }
    let Some((_, c_name, scalar)) = with_vectors!(vectors).into_iter().find(|(known, ..)| *known == name) else {
        return text;
    };
    let lanes = Vec::from_iter(text.trim_matches(['[', ']']).split(", ").map(|lane| number(scalar, lane)));
    format!("(({c_name})({}))", lanes.join(", "))
}

/// An integer that an `int` holds has no suffix, so it can still be pasted into a name, as in `float##WIDTH`.
fn number(scalar: Scalar, text: &str) -> String {
    let point = if text.contains('.') { "" } else { ".0" };
    match (scalar, text) {
        (_, "NaN") => "NAN".to_owned(),
        (_, "inf" | "-inf") => text.replace("inf", "INFINITY"),
        (Scalar::F32, _) => format!("{text}{point}f"),
        (Scalar::F64, _) => format!("{text}{point}"),
        // C has no negative literals, and the positive one would not fit the type.
        (Scalar::I32, "-2147483648") => "(-2147483647 - 1)".to_owned(),
        (Scalar::I64, "-9223372036854775808") => "(-9223372036854775807l - 1)".to_owned(),
        (Scalar::U32, _) if text.parse::<i32>().is_err() => format!("{text}u"),
        (Scalar::I64, _) => format!("{text}l"),
        (Scalar::U64, _) => format!("{text}ul"),
        _ => text.to_owned(),
    }
}
