//! C's infix operators, which `#if` and the parser share.

use crate::scalar::BinaryOp::{self, *};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Infix {
    Binary(BinaryOp),
    LogicalAnd,
    LogicalOr,
}

/// The operator with this spelling, and its precedence. A higher one binds tighter.
pub fn infix(text: &str) -> Option<(Infix, u8)> {
    let (op, precedence) = match text {
        "||" => return Some((Infix::LogicalOr, 1)),
        "&&" => return Some((Infix::LogicalAnd, 2)),
        "|" => (Or, 3),
        "^" => (Xor, 4),
        "&" => (And, 5),
        "==" => (Equal, 6),
        "!=" => (NotEqual, 6),
        "<" => (Less, 7),
        "<=" => (LessEqual, 7),
        ">" => (Greater, 7),
        ">=" => (GreaterEqual, 7),
        "<<" => (ShiftLeft, 8),
        ">>" => (ShiftRight, 8),
        "+" => (Add, 9),
        "-" => (Subtract, 9),
        "*" => (Multiply, 10),
        "/" => (Divide, 10),
        "%" => (Remainder, 10),
        _ => return None,
    };
    Some((Infix::Binary(op), precedence))
}
