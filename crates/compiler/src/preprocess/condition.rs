//! The expressions of `#if`.

use super::{
    literal,
    operator::{Infix, infix},
    token::{Token, TokenKind},
};
use crate::{
    error::{Result, refuse},
    limits,
    scalar::{BinaryOp, Scalar},
    source::Span,
};

/// Evaluates the tokens of a condition, whose macros have been expanded.
pub fn evaluate(tokens: &[Token], directive: Span) -> Result<bool> {
    let mut reader = Reader { tokens, directive, depth: 0 };
    let value = reader.conditional(true)?;
    if let Some(extra) = reader.tokens.first() {
        refuse!(extra.span, "expected an operator in the condition, found `{}`", extra.text);
    }
    Ok(value.bits != 0)
}

/// A `long` or a `ulong`.
#[derive(Clone, Copy)]
struct Number {
    scalar: Scalar,
    bits: u64,
}

impl Number {
    fn truth(is_true: bool) -> Self {
        Self { scalar: Scalar::Long, bits: is_true.into() }
    }
}

/// Its methods take `is_live`, which is false in an operand that does not count, and so may divide by zero.
struct Reader<'a> {
    tokens: &'a [Token],
    directive: Span,
    depth: usize,
}

impl Reader<'_> {
    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.tokens.first().is_some_and(|token| token.is(text));
        self.tokens = &self.tokens[usize::from(is_next)..];
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if !self.eat(text) {
            refuse!(
                self.tokens.first().map_or(self.directive, |token| token.span),
                "expected `{text}` in the condition"
            );
        }
        Ok(())
    }

    fn nested(&mut self, read: impl FnOnce(&mut Self) -> Result<Number>) -> Result<Number> {
        if self.depth == limits::NESTING {
            refuse!(self.directive, "the condition is nested more than {} deep", limits::NESTING);
        }
        self.depth += 1;
        let value = read(self);
        self.depth -= 1;
        value
    }

    fn conditional(&mut self, is_live: bool) -> Result<Number> {
        let condition = self.binary(0, is_live)?;
        if !self.eat("?") {
            return Ok(condition);
        }
        let is_true = condition.bits != 0;
        let then = self.nested(|reader| reader.conditional(is_live && is_true))?;
        self.expect(":")?;
        let otherwise = self.nested(|reader| reader.conditional(is_live && !is_true))?;
        Ok(Number { scalar: then.scalar.max(otherwise.scalar), bits: if is_true { then.bits } else { otherwise.bits } })
    }

    /// Reads operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8, is_live: bool) -> Result<Number> {
        let mut left = self.unary(is_live)?;
        while let Some(token) = self.tokens.first()
            && let Some((op, precedence)) = infix(&token.text)
            && precedence > floor
        {
            self.tokens = &self.tokens[1..];
            let is_decided = op == if left.bits == 0 { Infix::LogicalAnd } else { Infix::LogicalOr };
            let right = self.nested(|reader| reader.binary(precedence, is_live && !is_decided))?;
            left = match op {
                Infix::LogicalAnd => Number::truth(left.bits != 0 && right.bits != 0),
                Infix::LogicalOr => Number::truth(left.bits != 0 || right.bits != 0),
                Infix::Binary(BinaryOp::Divide | BinaryOp::Remainder) if is_live && right.bits == 0 => {
                    refuse!(token.span, "the condition divides by zero")
                }
                Infix::Binary(op) => {
                    let scalar = if op.is_shift() { left.scalar } else { left.scalar.max(right.scalar) };
                    let bits = op.fold(scalar, left.bits, right.bits);
                    Number { scalar: if op.is_comparison() { Scalar::Long } else { scalar }, bits }
                }
            };
        }
        Ok(left)
    }

    fn unary(&mut self, is_live: bool) -> Result<Number> {
        let Some(token) = self.tokens.split_off_first() else { refuse!(self.directive, "the condition ends too soon") };
        match (token.kind, &*token.text) {
            (_, "(") => {
                let value = self.nested(|reader| reader.conditional(is_live))?;
                self.expect(")")?;
                Ok(value)
            }
            (_, sign @ ("+" | "-" | "~" | "!")) => {
                let operand = self.nested(|reader| reader.unary(is_live))?;
                Ok(match sign {
                    "-" => Number { bits: operand.bits.wrapping_neg(), ..operand },
                    "~" => Number { bits: !operand.bits, ..operand },
                    "!" => Number::truth(operand.bits == 0),
                    _ => operand,
                })
            }
            (TokenKind::Word, word) => Ok(Number::truth(word == "true")),
            (TokenKind::Character, _) => Ok(Number { scalar: Scalar::Long, bits: literal::character(token)? }),
            (TokenKind::Number, text) => {
                let (scalar, bits) = literal::number(token, Scalar::Double)?;
                if scalar.is_float() {
                    refuse!(token.span, "a condition can only have integers");
                }
                let is_unsigned = scalar == Scalar::ULong || text.contains(['u', 'U']);
                Ok(Number { scalar: if is_unsigned { Scalar::ULong } else { Scalar::Long }, bits })
            }
            _ => refuse!(token.span, "expected a number in the condition, found `{}`", token.text),
        }
    }
}
