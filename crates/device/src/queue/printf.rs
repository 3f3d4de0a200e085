//! The formats of OpenCL's `printf`: C's, with `v` for vectors.

use bevy_opencl_compiler::{Print, PrintArgument, Scalar, Shader};

/// A larger width or precision counts as this.
const WIDEST: usize = 4096;
const NO_STRING: &str = "(not a literal or a constant)";

/// Appends what a call printed, given the words of its numbers.
pub(super) fn format(text: &mut String, shader: &Shader, print: &Print, words: &mut impl Iterator<Item = u32>) {
    // All are read first, since the format need not use them all.
    let arguments = Vec::from_iter(print.arguments.iter().map(|argument| Argument::read(argument, words)));
    let mut arguments = arguments.into_iter();
    let mut rest = print.format.as_str();
    while let Some(start) = rest.find('%') {
        *text += &rest[..start];
        let whole = &rest[start..];
        rest = &whole[1..];
        let conversion = Conversion::parse(&mut rest);
        if conversion.letter == '%' {
            text.push('%');
            continue;
        }
        match arguments.next() {
            Some(Argument::Text(string)) => *text += &conversion.text(string),
            Some(Argument::Numbers(_, address)) if conversion.letter == 's' => {
                *text += &conversion.text(&shader.string_at(address[0] as u32).unwrap_or(NO_STRING.into()));
            }
            Some(Argument::Numbers(scalar, lanes)) => {
                *text += &Vec::from_iter(lanes.iter().map(|&bits| conversion.number(scalar, bits))).join(",");
            }
            None => *text += &whole[..whole.len() - rest.len()],
        }
    }
    *text += rest;
}

enum Argument<'a> {
    Text(&'a str),
    Numbers(Scalar, Vec<u64>),
}

impl<'a> Argument<'a> {
    fn read(argument: &'a PrintArgument, words: &mut impl Iterator<Item = u32>) -> Self {
        let mut word = || u64::from(words.next().unwrap_or(0));
        match *argument {
            PrintArgument::Text(ref text) => Self::Text(text),
            PrintArgument::Numbers(scalar, lanes) => {
                let lane = |_| if scalar.size() == 8 { word() | word() << 32 } else { word() };
                Self::Numbers(scalar, (0..lanes).map(lane).collect())
            }
        }
    }
}

/// What follows a `%`.
struct Conversion<'a> {
    flags: &'a str,
    width: usize,
    precision: Option<usize>,
    /// How many bits of an integer are printed.
    bits: u32,
    letter: char,
}

impl<'a> Conversion<'a> {
    fn parse(rest: &mut &'a str) -> Self {
        let mut take = |letters: &str| {
            let taken;
            (taken, *rest) = rest.split_at(rest.find(|next| !letters.contains(next)).unwrap_or(rest.len()));
            taken
        };
        const DIGITS: &str = "0123456789";
        let number = |digits: &str| if digits.is_empty() { 0 } else { digits.parse().unwrap_or(WIDEST).min(WIDEST) };
        let flags = take("-+ #0");
        let width = number(take(DIGITS));
        let precision = (!take(".").is_empty()).then(|| number(take(DIGITS)));
        // The argument says how many lanes there are.
        take("v");
        take(DIGITS);
        let bits = match take("hlz") {
            "hh" => 8,
            "h" => 16,
            "l" | "ll" => 64,
            _ => 32,
        };
        let mut letters = rest.chars();
        let letter = letters.next().unwrap_or('%');
        *rest = letters.as_str();
        Self { flags, width, precision, bits, letter }
    }

    fn text(&self, text: &str) -> String {
        self.pad("", &String::from_iter(text.chars().take(self.precision.unwrap_or(usize::MAX))), false)
    }

    fn number(&self, scalar: Scalar, bits: u64) -> String {
        let text = match scalar {
            Scalar::Half => self.float(half::f16::from_bits(bits as u16).into()),
            Scalar::Float => self.float(f32::from_bits(bits as u32).into()),
            Scalar::Double => self.float(f64::from_bits(bits)),
            _ if self.letter == 'c' => return self.pad("", &char::from(bits as u8).to_string(), false),
            _ if scalar.is_signed() && scalar.size() < 8 => self.integer(bits as i32 as u64),
            _ => self.integer(bits),
        };
        if self.letter.is_uppercase() { text.to_uppercase() } else { text }
    }

    fn integer(&self, bits: u64) -> String {
        let unused = 64 - self.bits;
        let (unsigned, signed) = (bits << unused >> unused, (bits << unused) as i64 >> unused);
        let is_marked = self.flags.contains('#');
        let (prefix, mut digits) = match self.letter {
            'd' | 'i' => (self.sign(signed < 0), signed.unsigned_abs().to_string()),
            'o' => ("", format!("{unsigned:o}")),
            'x' | 'X' => (if is_marked && unsigned != 0 { "0x" } else { "" }, format!("{unsigned:x}")),
            'p' => ("0x", format!("{unsigned:x}")),
            _ => ("", unsigned.to_string()),
        };
        if let Some(precision) = self.precision {
            digits = format!("{:0>precision$}", digits.trim_start_matches('0'));
        }
        if self.letter == 'o' && is_marked && !digits.starts_with('0') {
            digits.insert(0, '0');
        }
        self.pad(prefix, &digits, self.precision.is_none())
    }

    fn float(&self, value: f64) -> String {
        let (sign, size) = (self.sign(value.is_sign_negative()), value.abs());
        if !value.is_finite() {
            return self.pad(sign, if value.is_nan() { "nan" } else { "inf" }, false);
        }
        let precision = self.precision.unwrap_or(6);
        let is_marked = self.flags.contains('#');
        let (base, (mut digits, exponent)) = match self.letter.to_ascii_lowercase() {
            'a' => ("0x", hexadecimal(size, self.precision)),
            'e' => ("", scientific(size, precision)),
            'g' => ("", shortest(size, precision.max(1), is_marked)),
            _ => ("", (format!("{size:.precision$}"), String::new())),
        };
        if is_marked && !digits.contains('.') {
            digits.push('.');
        }
        self.pad(&format!("{sign}{base}"), &(digits + &exponent), true)
    }

    fn sign(&self, is_negative: bool) -> &'static str {
        if is_negative { "-" } else { ["+", " "].into_iter().find(|sign| self.flags.contains(sign)).unwrap_or("") }
    }

    fn pad(&self, prefix: &str, body: &str, takes_zeros: bool) -> String {
        let missing = self.width.saturating_sub(prefix.len() + body.len());
        if self.flags.contains('-') {
            format!("{prefix}{body}{}", " ".repeat(missing))
        } else if self.flags.contains('0') && takes_zeros {
            format!("{prefix}{}{body}", "0".repeat(missing))
        } else {
            format!("{}{prefix}{body}", " ".repeat(missing))
        }
    }
}

/// The digits of a number with one before the point, and its power of ten.
fn decimal(size: f64, precision: usize) -> (String, i32) {
    let text = format!("{size:.precision$e}");
    let (digits, exponent) = text.split_once('e').unwrap_or_default();
    (digits.to_owned(), exponent.parse().unwrap_or(0))
}

/// The digits and the exponent of `%e`.
fn scientific(size: f64, precision: usize) -> (String, String) {
    let (digits, exponent) = decimal(size, precision);
    (digits, format!("e{exponent:+03}"))
}

/// The digits and the exponent of `%g`.
fn shortest(size: f64, significant: usize, keeps_zeros: bool) -> (String, String) {
    let power = decimal(size, significant - 1).1;
    let (mut digits, exponent) = match (-4..significant as i32).contains(&power) {
        true => (format!("{size:.*}", (significant as i32 - 1 - power) as usize), String::new()),
        false => scientific(size, significant - 1),
    };
    if !keeps_zeros && digits.contains('.') {
        digits = digits.trim_end_matches('0').trim_end_matches('.').to_owned();
    }
    (digits, exponent)
}

/// The digits and the exponent of `%a`.
fn hexadecimal(size: f64, precision: Option<usize>) -> (String, String) {
    const FRACTION_DIGITS: usize = 13;
    let (biased, fraction) = ((size.to_bits() >> 52) as i32, size.to_bits() & ((1 << 52) - 1));
    let exponent = if size == 0.0 { 0 } else { biased.max(1) - 1023 };
    let mantissa = u64::from(biased > 0) << 52 | fraction;
    let exact_digits = FRACTION_DIGITS - (fraction.trailing_zeros() as usize / 4).min(FRACTION_DIGITS);
    let shown = precision.unwrap_or(exact_digits);
    let kept = shown.min(FRACTION_DIGITS);
    let rounded = (mantissa as f64 / (1u64 << (4 * (FRACTION_DIGITS - kept))) as f64).round_ties_even() as u64;
    let mut digits = format!("{rounded:00$x}", kept + 1) + &"0".repeat(shown - kept);
    if shown > 0 {
        digits.insert(1, '.');
    }
    (digits, format!("p{exponent:+}"))
}
