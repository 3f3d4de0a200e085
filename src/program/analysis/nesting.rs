//! Refuses code that is nested so deep that it would overflow a compiler's stack, which ends the process.

use bevy_opencl_compiler::{Token, TokenKind};

use super::{Refusal, graph::nesting};

/// The most brackets, casts, prefix operators, assignments, conditionals and statements round any one place.
const MAX_DEPTH: usize = 10_000;
/// The most operators in a chain such as a sum. Each nests too, but takes far less of the stack.
const MAX_LENGTH: usize = 100_000;

/// The code within one pair of brackets.
#[derive(Clone, Copy, Default)]
struct Level {
    /// The depth and the length of the code round it.
    outside: [usize; 2],
    /// Statements that enclose the present one, as in a chain of `else if`.
    statements: usize,
    /// Assignments and conditionals in the present expression.
    clauses: usize,
    /// Casts and prefix operators since the last operator that joins two operands.
    prefixes: usize,
    operators: usize,
}

impl Level {
    fn total(&self) -> [usize; 2] {
        [self.outside[0] + self.statements + self.clauses + self.prefixes, self.outside[1] + self.operators]
    }
}

pub(super) fn check(tokens: impl Iterator<Item = Token>) -> Result<(), Refusal> {
    let (mut outer, mut level, mut follows_operand) = (Vec::new(), Level::default(), false);
    let mut tokens = tokens.peekable();
    while let Some(token) = tokens.next() {
        match &*token.text {
            "(" | "[" | "{" => {
                level.prefixes += 1;
                outer.push(level);
                level = Level { outside: level.total(), ..Level::default() };
            }
            ")" | "]" => level = outer.pop().unwrap_or_default(),
            end @ ("}" | ";" | ",") => {
                if end == "}" {
                    level = outer.pop().unwrap_or_default();
                }
                let goes_on = end == "," || tokens.peek().is_some_and(|next| next.is("else"));
                let statements = if goes_on { level.statements } else { 0 };
                level = Level { outside: level.outside, statements, ..Level::default() };
            }
            "if" | "for" | "while" | "do" | "switch" => (level.statements, level.prefixes) = (level.statements + 1, 0),
            "?" | "=" | "+=" | "-=" | "*=" | "/=" | "%=" | "&=" | "|=" | "^=" | "<<=" | ">>=" => {
                (level.clauses, level.prefixes) = (level.clauses + 1, 0);
            }
            "!" | "~" | "sizeof" => level.prefixes += 1,
            _ if token.kind != TokenKind::Punctuator => {}
            _ if follows_operand => (level.operators, level.prefixes) = (level.operators + 1, 0),
            _ => level.prefixes += 1,
        }
        follows_operand = token.kind != TokenKind::Punctuator || nesting(&token) < 0;
        let problem = match level.total() {
            [depth, _] if depth > MAX_DEPTH => format!("is nested more than {MAX_DEPTH} deep"),
            [_, length] if length > MAX_LENGTH => format!("chains more than {MAX_LENGTH} operators"),
            _ => continue,
        };
        let reason = format!("an expression or statement {problem}, which can crash a compiler; split it up");
        return Err(Refusal { line: token.line, reason });
    }
    Ok(())
}
