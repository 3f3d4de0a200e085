//! The second stage: from tokens to a syntax tree, by recursive descent.

mod declaration;
mod expression;
mod keywords;
mod statement;
pub mod syntax;

use std::sync::Arc;

use foldhash::HashMap;

pub use self::keywords::built_in_type;
use self::syntax::{Item, Name};
use crate::{
    error::{Error, Result, refuse},
    limits,
    preprocess::{Token, TokenKind},
    scalar::Scalar,
    source::Span,
    types::Type,
};

/// What the parser must know of a name: C's grammar depends on which are types.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NameKind {
    Value,
    Type,
    /// A vector's type, since `(float2)(1, 2)` is no cast of a comma expression.
    VectorType,
}

/// The names of one scope.
pub type Names = HashMap<Arc<str>, NameKind>;

/// Parses a program, starting from the names in `globals` and adding its own. `plain_float` is the type of `1.0`.
///
/// If it is lenient, a function whose body cannot be parsed is only declared.
pub fn parse(tokens: &[Token], globals: &mut Names, plain_float: Scalar, is_lenient: bool) -> Result<Vec<Item>> {
    let scopes = vec![std::mem::take(globals)];
    let mut parser = Parser { tokens, position: 0, scopes, depth: 0, plain_float, is_lenient };
    let mut items = Vec::new();
    while parser.peek().kind != TokenKind::End {
        if !parser.eat(";") {
            items.push(parser.item()?);
        }
    }
    *globals = parser.scopes.swap_remove(0);
    Ok(items)
}

struct Parser<'a> {
    tokens: &'a [Token],
    position: usize,
    scopes: Vec<Names>,
    depth: usize,
    plain_float: Scalar,
    is_lenient: bool,
}

impl<'a> Parser<'a> {
    fn peek(&self) -> &'a Token {
        self.peek_at(0)
    }

    fn peek_at(&self, distance: usize) -> &'a Token {
        &self.tokens[(self.position + distance).min(self.tokens.len() - 1)]
    }

    fn next(&mut self) -> &'a Token {
        let token = self.peek();
        self.position = (self.position + 1).min(self.tokens.len() - 1);
        token
    }

    fn eat(&mut self, text: &str) -> bool {
        let is_next = self.peek().is(text);
        self.position += usize::from(is_next);
        is_next
    }

    fn expect(&mut self, text: &str) -> Result<()> {
        if self.eat(text) {
            return Ok(());
        }
        // A missing `;` belongs at the end of the line before.
        if text == ";" && self.peek().starts_line {
            refuse!(self.previous_span(), "expected `;` after this");
        }
        Err(self.expected(&format!("`{text}`")))
    }

    fn expected(&self, what: &str) -> Error {
        let token = self.peek();
        let message = match token.kind {
            TokenKind::End => format!("expected {what}, but the program ends"),
            TokenKind::Stray if token.text.starts_with(['"', '\'']) => "this quote is not closed".to_owned(),
            TokenKind::Stray => format!("the character `{}` has no meaning in OpenCL C", token.text.escape_debug()),
            _ => format!("expected {what}, found `{}`", token.text),
        };
        Error::at(token.span, message)
    }

    fn previous_span(&self) -> Span {
        self.tokens[self.position.saturating_sub(1)].span
    }

    fn is_at_name(&self) -> bool {
        self.peek().kind == TokenKind::Word && !keywords::is_reserved(&self.peek().text)
    }

    fn name(&mut self) -> Result<Name> {
        if !self.is_at_name() {
            return Err(self.expected("a name"));
        }
        let token = self.next();
        Ok(Name { text: token.text.clone(), span: token.span })
    }

    /// Reads things with commas between them, and then `close`.
    fn list<T>(&mut self, close: &str, mut read: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut list = Vec::new();
        while !self.eat(close) {
            if !list.is_empty() && !self.eat(",") {
                return Err(self.expected(&format!("`,` or `{close}`")));
            }
            if close == "}" && !list.is_empty() && self.eat(close) {
                break;
            }
            list.push(read(self)?);
        }
        Ok(list)
    }

    fn deepen(&mut self) -> Result<()> {
        if self.depth == limits::NESTING {
            refuse!(self.peek().span, "the program is nested more than {} deep", limits::NESTING);
        }
        self.depth += 1;
        Ok(())
    }

    /// Every cycle of calls in the parser goes through here, which bounds the depth of the tree.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let depth = self.depth;
        self.deepen()?;
        let result = read(self);
        self.depth = depth;
        result
    }

    fn scoped<T>(&mut self, read: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.scopes.push(Names::default());
        let result = read(self);
        self.scopes.pop();
        result
    }

    fn declare(&mut self, name: &Name, kind: NameKind) {
        if let Some(scope) = self.scopes.last_mut() {
            scope.insert(name.text.clone(), kind);
        }
    }

    fn kind_of(&self, name: &str) -> NameKind {
        self.scopes.iter().rev().find_map(|scope| scope.get(name).copied()).unwrap_or(NameKind::Value)
    }

    fn starts_type(&self, token: &Token) -> bool {
        token.kind == TokenKind::Word
            && (keywords::specifier(&token.text).is_some() || self.kind_of(&token.text) != NameKind::Value)
    }

    fn is_vector(&self, specifiers: &syntax::Specifiers, declarator: &syntax::Declarator) -> bool {
        declarator.derivations.is_empty()
            && match &specifiers.base {
                syntax::BaseType::BuiltIn(ty) => matches!(ty, Type::Vector(..)),
                syntax::BaseType::Named(name) => self.kind_of(&name.text) == NameKind::VectorType,
                // The checker makes a cast of the literal if it is no vector.
                syntax::BaseType::OfExpr(_) | syntax::BaseType::OfType(_) => true,
                _ => false,
            }
    }
}
