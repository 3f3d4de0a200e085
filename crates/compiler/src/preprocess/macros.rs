//! The definition and expansion of macros.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::token::{Token, TokenKind, spell, tokenize};
use crate::{
    error::{Result, refuse},
    limits,
    source::{Sources, Span},
};

#[derive(Debug)]
struct Macro {
    /// `None` for a macro without brackets.
    parameters: Option<Vec<Arc<str>>>,
    /// The last parameter takes all the remaining arguments.
    is_variadic: bool,
    body: Vec<Token>,
}

#[derive(Clone, Debug, Default)]
pub struct Macros(HashMap<Arc<str>, Arc<Macro>>);

impl Macros {
    pub fn is_defined(&self, name: &str) -> bool {
        self.0.contains_key(name) || matches!(name, "__LINE__" | "__FILE__")
    }

    /// Answers a condition, and adds the name to `tested` if it is no macro.
    pub fn test(&self, name: &Token, tested: &mut HashSet<Arc<str>>) -> bool {
        let is_defined = self.is_defined(&name.text);
        if !is_defined {
            tested.insert(name.text.clone());
        }
        is_defined
    }

    pub fn undefine(&mut self, name: &str) {
        self.0.remove(name);
    }

    /// Defines `name`, given the tokens that follow it in a `#define`.
    pub fn define(&mut self, name: &Token, mut body: &[Token]) -> Result<()> {
        let (mut parameters, mut is_variadic) = (None, false);
        if body.first().is_some_and(|open| open.is("(") && !open.follows_space) {
            let Some(close) = body.iter().position(|token| token.is(")")) else {
                refuse!(body[0].span, "the parameters of `{}` are not closed", name.text)
            };
            let mut names = Vec::new();
            for parameter in body[1..close].split(|token| token.is(",")).filter(|_| close > 1) {
                names.push(match parameter {
                    [word] if word.kind == TokenKind::Word && !is_variadic => word.text.clone(),
                    [dots] if dots.is("...") && !is_variadic => "__VA_ARGS__".into(),
                    [word, dots] if word.kind == TokenKind::Word && dots.is("...") && !is_variadic => word.text.clone(),
                    _ => refuse!(name.span, "the parameters of `{}` must be names with commas between", name.text),
                });
                is_variadic = parameter.iter().any(|token| token.is("..."));
            }
            if names.len() > limits::PARAMETERS {
                refuse!(name.span, "`{}` has more than {} parameters", name.text, limits::PARAMETERS);
            }
            parameters = Some(names);
            body = &body[close + 1..];
        }
        if let Some(paste) = [body.first(), body.last()].into_iter().flatten().find(|token| token.is("##")) {
            refuse!(paste.span, "`##` needs a token on each side");
        }
        self.0.insert(name.text.clone(), Arc::new(Macro { parameters, is_variadic, body: body.to_vec() }));
        Ok(())
    }
}

/// What is yet to be scanned.
enum Pending {
    Token(Token),
    /// The expansion of this macro ends here.
    EndOf(Arc<str>),
}

pub struct Expander<'a> {
    macros: &'a Macros,
    sources: &'a Sources,
    /// The tokens handled so far, for [`limits::TOKENS`].
    work: &'a mut usize,
    /// The macros whose expansions are being scanned.
    active: HashSet<Arc<str>>,
    depth: usize,
    /// Only in an `#if`, where `defined` is an operator: see [`super::Output::tested`].
    tested: Option<&'a mut HashSet<Arc<str>>>,
}

impl<'a> Expander<'a> {
    pub fn new(
        macros: &'a Macros,
        sources: &'a Sources,
        work: &'a mut usize,
        tested: Option<&'a mut HashSet<Arc<str>>>,
    ) -> Self {
        Self { macros, sources, work, active: HashSet::default(), depth: 0, tested }
    }

    pub fn expand(&mut self, tokens: Vec<Token>, output: &mut Vec<Token>) -> Result<()> {
        output.reserve(tokens.len());
        let mut pending: Vec<Pending> = tokens.into_iter().rev().map(Pending::Token).collect();
        while let Some(token) = self.next(&mut pending) {
            if token.kind != TokenKind::Word || token.is_painted {
                output.push(token);
            } else if self.tested.is_some() && token.is("defined") {
                output.push(self.defined(&token, &mut pending)?);
            } else if let Some(definition) = self.macros.0.get(&token.text)
                && (definition.parameters.is_none() || self.eat_open_bracket(&mut pending))
            {
                let arguments = self.arguments(&token, definition, &mut pending)?;
                let expansion = self.substitute(&token, definition, &arguments)?;
                self.active.insert(token.text.clone());
                pending.push(Pending::EndOf(token.text));
                pending.extend(expansion.into_iter().rev().map(Pending::Token));
            } else if token.is("__LINE__") {
                output.push(token.replaced(TokenKind::Number, &token.line.to_string()));
            } else if token.is("__FILE__") {
                let name = escape(self.sources.name(token.span));
                output.push(token.replaced(TokenKind::String, &format!("\"{name}\"")));
            } else {
                if let Some(tested) = &mut self.tested {
                    self.macros.test(&token, tested);
                }
                output.push(token);
            }
        }
        Ok(())
    }

    fn next(&mut self, pending: &mut Vec<Pending>) -> Option<Token> {
        loop {
            match pending.pop()? {
                Pending::EndOf(name) => {
                    self.active.remove(&name);
                }
                Pending::Token(mut token) => {
                    token.is_painted |= token.kind == TokenKind::Word && self.active.contains(&token.text);
                    return Some(token);
                }
            }
        }
    }

    fn eat_open_bracket(&mut self, pending: &mut Vec<Pending>) -> bool {
        let Some(token) = self.next(pending) else { return false };
        let is_bracket = token.is("(");
        if !is_bracket {
            pending.push(Pending::Token(token));
        }
        is_bracket
    }

    fn defined(&mut self, operator: &Token, pending: &mut Vec<Pending>) -> Result<Token> {
        let has_brackets = self.eat_open_bracket(pending);
        let name = self.next(pending).filter(|name| name.kind == TokenKind::Word);
        let is_closed = !has_brackets || self.next(pending).is_some_and(|close| close.is(")"));
        let (Some(name), true) = (name, is_closed) else {
            refuse!(operator.span, "`defined` takes the name of a macro")
        };
        let is_defined = self.tested.as_mut().is_some_and(|tested| self.macros.test(&name, tested));
        Ok(operator.replaced(TokenKind::Number, if is_defined { "1" } else { "0" }))
    }

    fn charge(&mut self, tokens: usize, span: Span) -> Result<()> {
        *self.work += tokens;
        if *self.work > limits::TOKENS {
            refuse!(span, "the macros expand to more than {} tokens", limits::TOKENS);
        }
        Ok(())
    }

    /// Reads the arguments of a macro, up to the closing bracket.
    fn arguments(&mut self, name: &Token, definition: &Macro, pending: &mut Vec<Pending>) -> Result<Vec<Vec<Token>>> {
        let Some(parameters) = &definition.parameters else { return Ok(Vec::new()) };
        let (mut arguments, mut current, mut depth) = (Vec::new(), Vec::new(), 0);
        loop {
            let Some(token) = self.next(pending) else {
                refuse!(name.span, "the arguments of the macro `{}` are not closed", name.text)
            };
            self.charge(1, name.span)?;
            let takes_rest = definition.is_variadic && arguments.len() + 1 == parameters.len();
            match &*token.text {
                ")" if depth == 0 => break,
                "," if depth == 0 && !takes_rest => {
                    arguments.push(std::mem::take(&mut current));
                    continue;
                }
                "(" => depth += 1,
                ")" => depth -= 1,
                _ => {}
            }
            current.push(token);
        }
        if !(parameters.is_empty() && current.is_empty()) {
            arguments.push(current);
        }
        if definition.is_variadic && arguments.len() + 1 == parameters.len() {
            arguments.push(Vec::new());
        }
        if arguments.len() != parameters.len() {
            refuse!(
                name.span,
                "the macro `{}` takes {} arguments, not {}",
                name.text,
                parameters.len(),
                arguments.len()
            );
        }
        Ok(arguments)
    }

    /// The body of a macro with its arguments in place.
    fn substitute(&mut self, name: &Token, definition: &Macro, arguments: &[Vec<Token>]) -> Result<Vec<Token>> {
        let parameters = definition.parameters.as_deref().unwrap_or_default();
        let parameter_of = |token: &Token| parameters.iter().position(|parameter| *parameter == token.text);
        let mut expanded: Vec<Option<Vec<Token>>> = vec![None; arguments.len()];
        let mut output: Vec<Token> = Vec::new();
        // Where the operand on the left of a `##` starts in the output. It may be empty.
        let mut left_start = 0;
        let mut body = definition.body.iter().peekable();
        while let Some(mut token) = body.next() {
            let is_pasted = token.is("##");
            if is_pasted {
                token = body.next().unwrap_or(token);
            } else {
                left_start = output.len();
            }
            let start = output.len();
            if token.is("#") && definition.parameters.is_some() {
                let Some(index) = body.next().and_then(parameter_of) else {
                    refuse!(token.span, "`#` must be followed by a parameter of the macro")
                };
                let string = stringify(name, &arguments[index]);
                self.charge(string.text.len(), name.span)?;
                output.push(string);
            } else if let Some(index) = parameter_of(token) {
                // As in GCC, `, ## __VA_ARGS__` drops the comma if there are no such arguments.
                let is_rest = definition.is_variadic && index + 1 == arguments.len();
                if is_pasted && is_rest && output.last().is_some_and(|last| last.is(",")) {
                    output.truncate(start - usize::from(arguments[index].is_empty()));
                    output.extend_from_slice(&arguments[index]);
                    self.charge(1 + arguments[index].len(), name.span)?;
                    continue;
                }
                if is_pasted || body.peek().is_some_and(|next| next.is("##")) {
                    output.extend_from_slice(&arguments[index]);
                } else {
                    if expanded[index].is_none() {
                        expanded[index] = Some(self.expand_argument(name, &arguments[index])?);
                    }
                    output.extend(expanded[index].iter().flatten().cloned());
                }
            } else {
                output.push(Token { span: name.span, line: name.line, ..token.clone() });
            }
            self.charge((output.len() - start).max(1), name.span)?;
            if let Some(first) = output.get_mut(start) {
                first.follows_space = if start == 0 { name.follows_space } else { token.follows_space };
            }
            if is_pasted && left_start < start && start < output.len() {
                let right = output.remove(start);
                output[start - 1] = paste(&output[start - 1], &right)?;
                self.charge(output[start - 1].text.len() / 8, name.span)?;
            }
        }
        Ok(output)
    }

    fn expand_argument(&mut self, name: &Token, argument: &[Token]) -> Result<Vec<Token>> {
        if self.depth == limits::NESTING {
            refuse!(name.span, "macros are nested more than {} deep in each other's arguments", limits::NESTING);
        }
        self.depth += 1;
        let mut expanded = Vec::new();
        self.expand(argument.to_vec(), &mut expanded)?;
        self.depth -= 1;
        Ok(expanded)
    }
}

fn escape(text: &str) -> String {
    text.replace('\\', "\\\\").replace('"', "\\\"")
}

fn stringify(place: &Token, tokens: &[Token]) -> Token {
    place.replaced(TokenKind::String, &format!("\"{}\"", escape(&spell(tokens))))
}

fn paste(left: &Token, right: &Token) -> Result<Token> {
    match tokenize(&format!("{}{}", left.text, right.text), 0).as_deref() {
        Ok([token]) => Ok(left.replaced(token.kind, &token.text)),
        _ => refuse!(left.span, "pasting `{}` and `{}` does not give one token", left.text, right.text),
    }
}
