//! Pragmas, from `#pragma` and `_Pragma`. Of the hints, only `unroll` is followed.

use super::{
    literal,
    token::{Token, TokenKind, tokenize},
};
use crate::{
    error::{Error, Result, refuse},
    options::Options,
    source::Span,
};

#[derive(Debug)]
pub struct Pragma {
    pub tokens: Vec<Token>,
    pub span: Span,
}

impl Pragma {
    pub fn words(&self) -> Vec<&str> {
        self.tokens.iter().map(|token| &*token.text).collect()
    }

    /// Refuses one that changes what the rest of the text means.
    pub fn checked(self) -> Result<Self> {
        match self.words()[..] {
            [name @ "pop_macro", ..] | [_, name @ "attribute", ..] => {
                refuse!(self.span, "the pragma `{name}` is not supported")
            }
            _ => Ok(self),
        }
    }
}

/// Takes each `_Pragma("…")` out of the tokens.
pub fn take_operators(tokens: &mut Vec<Token>, pragmas: &mut Vec<Pragma>) -> Result<()> {
    for (index, operator) in tokens.iter().enumerate().filter(|(_, token)| token.is("_Pragma")) {
        match &tokens[index + 1..] {
            [open, text, close, ..] if open.is("(") && text.kind == TokenKind::String && close.is(")") => {
                let words = tokenize(&String::from_utf8_lossy(&literal::string(text)?), 0).unwrap_or_default();
                pragmas.push(Pragma { tokens: words, span: operator.span }.checked()?);
            }
            _ => refuse!(operator.span, "`_Pragma` takes a string in brackets"),
        }
    }
    let (mut to_drop, mut is_unrolled) = (0, false);
    tokens.retain_mut(|token| {
        to_drop = if token.is("_Pragma") { 4 } else { to_drop.max(1) - 1 };
        if to_drop == 0 {
            token.is_unrolled = std::mem::take(&mut is_unrolled);
        } else {
            is_unrolled |= token.is("\"unroll\"");
        }
        to_drop == 0
    });
    Ok(())
}

/// Refuses the pragmas that this device cannot obey.
pub fn check_supported(pragmas: &[Pragma], options: &Options) -> Result<()> {
    let is_missing = |extension| extension != "all" && !options.features.extensions().contains(&extension);
    for pragma in pragmas {
        match pragma.words()[..] {
            ["OPENCL", "EXTENSION", extension, ":", "enable"]
                if options.warnings_are_errors && is_missing(extension) =>
            {
                refuse!(pragma.span, "this device does not have the extension `{extension}`");
            }
            // To ignore it would give structs another layout than the host's.
            ["pack", ..] => {
                let error = Error::at(pragma.span, "`#pragma pack` is not supported");
                return Err(error.with_hint("put `__attribute__((packed))` on the struct"));
            }
            _ => {}
        }
    }
    Ok(())
}

/// The pragma after which, to the end of its file, no pointer may lose its `const`.
pub fn keep_const(pragmas: &[Pragma]) -> Option<Span> {
    let is_wanted = |pragma: &&Pragma| pragma.words() == ["clang", "diagnostic", "error", "\"-Wcast-qual\""];
    pragmas.iter().find(is_wanted).map(|pragma| pragma.span)
}

/// Whether any part of the program forbids fusing operations.
pub fn forbid_contraction(pragmas: &[Pragma]) -> bool {
    pragmas.iter().any(|pragma| matches!(pragma.words()[..], ["OPENCL" | "STDC", "FP_CONTRACT", "OFF"]))
}
