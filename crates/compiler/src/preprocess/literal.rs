//! The values of numbers, characters and strings.

use super::token::Token;
use crate::{
    error::{Error, Result, refuse},
    scalar::Scalar,
};

/// The type and the bits of a number. `plain_float` is the type of `1.0`.
pub fn number(token: &Token, plain_float: Scalar) -> Result<(Scalar, u64)> {
    let text = token.text.to_ascii_lowercase();
    let is_float = match text.strip_prefix("0x") {
        Some(digits) => digits.contains(['.', 'p']),
        None => text.contains(['.', 'e']),
    };
    if is_float && text.ends_with('h') {
        return Err(Error::at(token.span, "`half` literals are not supported").with_hint("end the number with `f`"));
    }
    let value = if is_float { float(&text, plain_float) } else { integer(&text) };
    value.ok_or_else(|| Error::at(token.span, format!("`{}` is not a number that any type holds", token.text)))
}

fn integer(text: &str) -> Option<(Scalar, u64)> {
    let digits = text.trim_end_matches(['u', 'l']);
    let (radix, start) = match digits.as_bytes() {
        [b'0', b'x', ..] => (16, 2),
        [b'0', b'b', ..] => (2, 2),
        [b'0', ..] => (8, 0),
        _ => (10, 0),
    };
    let value = u64::from_str_radix(&digits[start..], radix).ok()?;
    let candidates: &[Scalar] = match &text[digits.len()..] {
        "" if radix == 10 => &[Scalar::Int, Scalar::Long, Scalar::ULong],
        "" => &[Scalar::Int, Scalar::UInt, Scalar::Long, Scalar::ULong],
        "u" => &[Scalar::UInt, Scalar::ULong],
        "l" | "ll" => &[Scalar::Long, Scalar::ULong],
        "ul" | "lu" | "ull" | "llu" => &[Scalar::ULong],
        _ => return None,
    };
    let scalar = candidates.iter().find(|scalar| scalar.integer_value(scalar.wrap(value)) == i128::from(value))?;
    Some((*scalar, value))
}

fn float(text: &str, plain: Scalar) -> Option<(Scalar, u64)> {
    let (digits, scalar) = match text.strip_suffix('f') {
        Some(digits) => (digits, Scalar::Float),
        None => (text.strip_suffix('l').unwrap_or(text), plain),
    };
    let bits = match digits.strip_prefix("0x") {
        Some(digits) => hexadecimal_float(digits, scalar)?,
        None if scalar == Scalar::Float => digits.parse::<f32>().ok()?.to_bits().into(),
        None => digits.parse::<f64>().ok()?.to_bits(),
    };
    Some((scalar, bits))
}

fn hexadecimal_float(text: &str, scalar: Scalar) -> Option<u64> {
    let (digits, exponent) = text.split_once('p')?;
    let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
    let mut exponent = i64::from(exponent.parse::<i32>().ok()?) - 4 * fraction.len() as i64;
    let mut mantissa = 0u128;
    for digit in whole.chars().chain(fraction.chars()) {
        let digit = u128::from(digit.to_digit(16)?);
        if mantissa >> 100 == 0 {
            mantissa = mantissa << 4 | digit;
        } else {
            // Digits this far down only break ties.
            mantissa |= u128::from(digit != 0);
            exponent += 4;
        }
    }
    if mantissa == 0 {
        return (digits != "." && !digits.is_empty()).then_some(0);
    }
    let (fraction_bits, least_exponent) = if scalar == Scalar::Float { (23, -149) } else { (52, -1074) };
    let last_place = (i64::from(mantissa.ilog2()) + exponent - fraction_bits).max(least_exponent);
    let dropped = (last_place - exponent).min(127);
    let rounded = match dropped {
        ..=0 => mantissa << -dropped,
        _ => (mantissa + (1 << (dropped - 1)) - 1 + (mantissa >> dropped & 1)) >> dropped,
    };
    // The leading bit of a normal number carries into the exponent.
    let bits = (((last_place - least_exponent) as u128) << fraction_bits) + rounded;
    Some(bits.min(scalar.float_constant(f64::INFINITY).into()) as u64)
}

/// The value of a character literal, which is an `int`.
pub fn character(token: &Token) -> Result<u64> {
    match string(token)?[..] {
        [byte] => Ok(Scalar::Char.wrap(byte.into())),
        ref bytes @ [_, _, ..] if bytes.len() <= 4 => {
            Ok(Scalar::Int.wrap(bytes.iter().fold(0, |value, &byte| value << 8 | u64::from(byte))))
        }
        _ => refuse!(token.span, "a character literal holds one character"),
    }
}

/// The bytes between the quotes of a literal.
pub fn string(token: &Token) -> Result<Vec<u8>> {
    let mut rest = token.text.as_bytes()[1..token.text.len() - 1].iter().copied().peekable();
    let mut bytes = Vec::new();
    while let Some(byte) = rest.next() {
        if byte != b'\\' {
            bytes.push(byte);
            continue;
        }
        let (radix, most_digits) = if rest.next_if_eq(&b'x').is_some() { (16, usize::MAX) } else { (8, 3) };
        let (mut value, mut digits) = (0u32, 0);
        while digits < most_digits
            && let Some(digit) = rest.peek().and_then(|&next| char::from(next).to_digit(radix))
        {
            value = value.saturating_mul(radix).saturating_add(digit);
            digits += 1;
            rest.next();
        }
        let escaped = match (digits, radix) {
            (0, 8) => rest.next().and_then(named_escape),
            (0, _) => None,
            _ => u8::try_from(value).ok(),
        };
        let Some(escaped) = escaped else { refuse!(token.span, "this literal has an escape that stands for no byte") };
        bytes.push(escaped);
    }
    Ok(bytes)
}

fn named_escape(letter: u8) -> Option<u8> {
    match b"abtnvfr".iter().position(|&known| known == letter) {
        Some(index) => Some(7 + index as u8),
        None => letter.is_ascii_punctuation().then_some(letter),
    }
}
