//! Cuts a program into declarations by its brackets alone, which works on any vendor's dialect.

use std::collections::HashSet;

use bevy_opencl_compiler::{Token, TokenKind};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Sort {
    Function,
    Prototype,
    /// A type or a variable.
    Other,
}

/// One declaration at the top level of a program.
pub(super) struct Declaration<'t> {
    pub sort: Sort,
    /// The name of the function, unless it is a type or a variable.
    pub name: Option<&'t str>,
    pub tokens: &'t [Token],
    /// How many of its last tokens are a function's body, with the braces.
    body_len: usize,
}

pub(super) struct Graph<'t> {
    pub declarations: Vec<Declaration<'t>>,
    /// The names of the functions that have a body.
    pub functions: HashSet<&'t str>,
}

impl<'t> Graph<'t> {
    /// None if the brackets do not match.
    pub fn new(mut tokens: &'t [Token]) -> Option<Self> {
        let mut graph = Self { declarations: Vec::new(), functions: HashSet::new() };
        while !tokens.is_empty() {
            let declaration = Declaration::first(tokens)?;
            tokens = &tokens[declaration.tokens.len()..];
            graph.functions.extend(declaration.name.filter(|_| declaration.sort == Sort::Function));
            graph.declarations.push(declaration);
        }
        Some(graph)
    }
}

impl<'t> Declaration<'t> {
    /// The declaration that `tokens` start with.
    fn first(tokens: &'t [Token]) -> Option<Self> {
        // What stands outside braces and attributes.
        let mut head: Vec<&Token> = Vec::new();
        let (mut at, mut has_value, mut body_len) = (0, false, 0);
        let ends_in_parameters = |head: &[&Token]| head.last().is_some_and(|last| last.is(")"));
        while let Some(token) = tokens.get(at) {
            at += 1;
            match &*token.text {
                ";" => break,
                "__attribute__" | "__attribute" if tokens.get(at).is_some_and(|next| next.is("(")) => {
                    at += group_len(&tokens[at..])?;
                    continue;
                }
                "{" => {
                    let len = group_len(&tokens[at - 1..])?;
                    at += len - 1;
                    if ends_in_parameters(&head) && !has_value {
                        body_len = len;
                        break;
                    }
                }
                "=" | "typedef" => has_value = true,
                _ => {}
            }
            head.push(token);
        }
        let sort = match ends_in_parameters(&head) && !has_value {
            true if body_len > 0 => Sort::Function,
            true => Sort::Prototype,
            false => Sort::Other,
        };
        let name = function_name(&head).filter(|_| sort != Sort::Other);
        Some(Self { sort, name, tokens: &tokens[..at], body_len })
    }

    pub fn head_and_body(&self) -> (&'t [Token], &'t [Token]) {
        self.tokens.split_at(self.tokens.len() - self.body_len)
    }

    pub fn marks_kernel(token: &Token) -> bool {
        token.is("kernel") || token.is("__kernel")
    }

    pub fn is_kernel(&self) -> bool {
        self.head_and_body().0.iter().any(Self::marks_kernel)
    }

    /// The names in its body that have arguments after them.
    pub fn calls(&self) -> impl Iterator<Item = &'t Token> + use<'t> {
        let pairs = self.head_and_body().1.windows(2);
        pairs.filter(|pair| pair[0].kind == TokenKind::Word && pair[1].is("(")).map(|pair| &pair[0])
    }
}

/// 1 for an opening bracket of any shape, -1 for a closing one, and otherwise 0.
pub(super) fn nesting(token: &Token) -> isize {
    match &*token.text {
        "(" | "[" | "{" => 1,
        ")" | "]" | "}" => -1,
        _ => 0,
    }
}

/// The length of the group in brackets that `tokens` start with.
fn group_len(tokens: &[Token]) -> Option<usize> {
    let mut open = 0;
    let last = tokens.iter().position(|token| {
        open += nesting(token);
        open == 0
    });
    Some(last? + 1)
}

/// The last name before the parameters that `head` ends with.
fn function_name<'t>(head: &[&'t Token]) -> Option<&'t str> {
    let mut open = 0;
    let parameters = head.iter().rposition(|token| {
        open += nesting(token);
        open == 0
    })?;
    head[..parameters].iter().rfind(|token| token.kind == TokenKind::Word).map(|name| &*name.text)
}
