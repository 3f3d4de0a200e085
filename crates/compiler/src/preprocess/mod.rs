//! The first stage: from text to tokens, with directives obeyed and macros expanded.

mod condition;
pub mod literal;
mod macros;
pub mod operator;
pub mod pragma;
mod token;

use std::sync::Arc;

use foldhash::HashSet;

use self::{macros::Expander, pragma::Pragma, token::tokenize};
pub use self::{
    macros::Macros,
    token::{Token, TokenKind, lex, spell},
};
use crate::{
    error::{Error, Result, refuse},
    limits,
    options::Options,
    source::{Include, Source, Sources, Span},
};

/// What the preprocessor makes of a program.
#[derive(Debug, Default)]
pub struct Output {
    pub tokens: Vec<Token>,
    pub pragmas: Vec<Pragma>,
    /// The names that conditions tested when they were no macros, apart from include guards.
    pub tested: HashSet<Arc<str>>,
}

/// Preprocesses a file, starting from `macros` and adding its own to them. The tokens end with [`TokenKind::End`].
pub fn preprocess(
    source: Source,
    macros: &mut Macros,
    sources: &mut Sources,
    options: &Options,
    find: &mut dyn FnMut(&Include) -> Option<Source>,
) -> Result<Output> {
    let mut output = Output::default();
    preprocess_into(&mut output, source, macros, sources, options, find)?;
    add_end(&mut output.tokens);
    Ok(output)
}

/// After an error, `output` has what came before it.
pub fn preprocess_into(
    output: &mut Output,
    source: Source,
    macros: &mut Macros,
    sources: &mut Sources,
    options: &Options,
    find: &mut dyn FnMut(&Include) -> Option<Source>,
) -> Result<()> {
    let (unexpanded, included_once, bytes, work, depth) = Default::default();
    Preprocessor { macros, sources, options, find, unexpanded, output, included_once, bytes, work, depth }
        .file(source)?;
    pragma::take_operators(&mut output.tokens, &mut output.pragmas)
}

/// Expands other macros in what [`preprocess_into`] gave. The tokens end with [`TokenKind::End`].
pub fn expand_again(tokens: Vec<Token>, macros: &Macros, sources: &Sources) -> Result<Vec<Token>> {
    let mut expanded = Vec::new();
    Expander::new(macros, sources, &mut 0, None).expand(tokens, &mut expanded)?;
    add_end(&mut expanded);
    Ok(expanded)
}

fn add_end(tokens: &mut Vec<Token>) {
    let (kind, text, span) = (TokenKind::End, "".into(), tokens.last().map_or(Span::default(), |last| last.span));
    let (is_painted, is_unrolled) = (false, false);
    tokens.push(Token { kind, text, span, line: 0, starts_line: true, follows_space: true, is_painted, is_unrolled });
}

struct Preprocessor<'a> {
    macros: &'a mut Macros,
    sources: &'a mut Sources,
    options: &'a Options,
    find: &'a mut dyn FnMut(&Include) -> Option<Source>,
    /// The text since the macros last changed. It is expanded in one piece, since `#if` may cut a macro's arguments.
    unexpanded: Vec<Token>,
    output: &'a mut Output,
    /// The names of the files with `#pragma once`.
    included_once: HashSet<String>,
    bytes: usize,
    work: usize,
    depth: usize,
}

/// An `#if` that has not reached its `#endif`.
struct Conditional {
    span: Span,
    is_taken: bool,
    /// No later branch can be taken.
    is_settled: bool,
    has_else: bool,
}

impl Preprocessor<'_> {
    fn file(&mut self, source: Source) -> Result<()> {
        self.bytes += source.text.len();
        if self.bytes > limits::SOURCE_BYTES {
            return Err(Error::new(format!("the program has more than {} MiB of text", limits::SOURCE_BYTES >> 20)));
        }
        let file = self.sources.add(source);
        if let Some(start) = self.sources.get(file).text.find('\0') {
            let error =
                Error::at(Span { file, start: start as u32, end: start as u32 }, "the file has a zero byte here");
            return Err(error.with_hint("if the file is UTF-16, save it as UTF-8"));
        }
        let tokens = tokenize(&self.sources.get(file).text, file)?;
        self.work += tokens.len();
        if self.work > limits::TOKENS {
            return Err(Error::new(format!("the program has more than {} tokens", limits::TOKENS)));
        }

        let mut open: Vec<Conditional> = Vec::new();
        // What `#line` adds to the number of a line.
        let mut line_shift = 0u32;
        for line in tokens.chunk_by(|_, next| !next.starts_line) {
            let is_taken = open.last().is_none_or(|conditional| conditional.is_taken);
            let shifted = |token: &Token| Token { line: token.line.wrapping_add(line_shift), ..token.clone() };
            match line {
                [hash] if hash.is("#") => {}
                [hash, name, operands @ ..] if hash.is("#") => {
                    let operands: Vec<Token> = operands.iter().map(shifted).collect();
                    if matches!(
                        &*name.text,
                        "if" | "ifdef" | "ifndef" | "elif" | "elifdef" | "elifndef" | "else" | "endif"
                    ) {
                        self.conditional(name, operands, &mut open)?;
                    } else if is_taken && name.is("line") {
                        line_shift = self.renumber(&line[line.len() - 1], operands)?;
                    } else if is_taken {
                        self.directive(name, operands)?;
                    }
                }
                _ if is_taken => self.unexpanded.extend(line.iter().map(shifted)),
                _ => {}
            }
        }
        if let Some(conditional) = open.last() {
            refuse!(conditional.span, "this conditional has no `#endif`");
        }
        self.flush()
    }

    /// Expands the operands of a directive.
    fn expand(&mut self, tokens: Vec<Token>, is_condition: bool) -> Result<Vec<Token>> {
        let (tested, mut expanded) = (is_condition.then_some(&mut self.output.tested), Vec::new());
        Expander::new(self.macros, self.sources, &mut self.work, tested).expand(tokens, &mut expanded)?;
        Ok(expanded)
    }

    fn flush(&mut self) -> Result<()> {
        let tokens = std::mem::take(&mut self.unexpanded);
        Expander::new(self.macros, self.sources, &mut self.work, None).expand(tokens, &mut self.output.tokens)
    }

    fn conditional(&mut self, name: &Token, operands: Vec<Token>, open: &mut Vec<Conditional>) -> Result<()> {
        if name.text.starts_with("if") {
            let is_skipped = open.last().is_some_and(|outer| !outer.is_taken);
            open.push(Conditional { span: name.span, is_taken: false, is_settled: is_skipped, has_else: false });
        }
        let Some(conditional) = open.last_mut() else { refuse!(name.span, "`#{}` has no `#if`", name.text) };
        if name.is("endif") {
            open.pop();
            return Ok(());
        }
        if conditional.has_else {
            refuse!(name.span, "`#{}` comes after `#else`", name.text);
        }
        conditional.has_else = name.is("else");
        conditional.is_taken = !conditional.is_settled
            && match &*name.text {
                "else" => true,
                "ifdef" | "elifdef" => self.macros.test(macro_name(name, &operands)?, &mut self.output.tested),
                "ifndef" | "elifndef" => !self.macros.test(macro_name(name, &operands)?, &mut self.output.tested),
                _ => condition::evaluate(&self.expand(operands, true)?, name.span)?,
            };
        conditional.is_settled |= conditional.is_taken;
        Ok(())
    }

    /// Obeys a `#line` that ends with the token `last`, and returns what it adds to the numbers of lines.
    fn renumber(&mut self, last: &Token, operands: Vec<Token>) -> Result<u32> {
        let operands = self.expand(operands, false)?;
        let Some(Ok(number)) = operands.first().map(|number| number.text.parse::<u32>()) else {
            refuse!(last.span, "`#line` takes the number of a line")
        };
        let name = match operands.get(1) {
            Some(name) if name.kind == TokenKind::String => {
                Some(String::from_utf8_lossy(&literal::string(name)?).into())
            }
            Some(other) => refuse!(other.span, "`#line` takes the name of a file in quotes"),
            None => None,
        };
        let shift = number.wrapping_sub(last.line + 1);
        self.sources.renumber(last.span, shift, name);
        Ok(shift)
    }

    fn directive(&mut self, name: &Token, operands: Vec<Token>) -> Result<()> {
        match &*name.text {
            "define" => {
                self.flush()?;
                let defined = macro_name(name, &operands)?;
                self.macros.define(defined, &operands[1..])?;
                // No driver defines an include guard. Programs do define extensions that they find missing.
                if operands.len() == 1 && !defined.text.starts_with("cl_") {
                    self.output.tested.remove(&defined.text);
                }
            }
            "undef" => {
                self.flush()?;
                self.macros.undefine(&macro_name(name, &operands)?.text);
            }
            "include" => self.include(name, operands)?,
            "pragma" if matches!(&operands[..], [only] if only.is("once")) => {
                self.included_once.insert(self.sources.get(name.span.file).name.clone());
            }
            // As an operator, it keeps its place among the tokens.
            "pragma" if matches!(&operands[..], [only] if only.is("unroll")) => {
                use TokenKind::{Punctuator, String, Word};
                let operator = [(Word, "_Pragma"), (Punctuator, "("), (String, "\"unroll\""), (Punctuator, ")")];
                self.unexpanded.extend(operator.map(|(kind, text)| operands[0].replaced(kind, text)));
            }
            "pragma" => {
                let span = operands.first().unwrap_or(name).span;
                self.output.pragmas.push(Pragma { tokens: operands, span }.checked()?);
            }
            "warning" if !self.options.warnings_are_errors => {}
            "error" | "warning" => refuse!(name.span, "#{} {}", name.text, spell(&operands)),
            _ => refuse!(name.span, "`#{}` is not a directive", name.text),
        }
        Ok(())
    }

    fn include(&mut self, name: &Token, mut operands: Vec<Token>) -> Result<()> {
        if operands.first().is_some_and(|first| first.kind == TokenKind::Word) {
            operands = self.expand(operands, false)?;
        }
        let (path, is_angled) = match &operands[..] {
            [quoted] if quoted.kind == TokenKind::String => (quoted.text[1..quoted.text.len() - 1].to_owned(), false),
            [open, inside @ .., close] if open.is("<") && close.is(">") => (spell(inside), true),
            _ => refuse!(name.span, "`#include` takes \"a file\" or <a file>"),
        };
        let span = operands[0].span.to(operands[operands.len() - 1].span);
        if self.depth == limits::INCLUDE_DEPTH {
            let error = Error::at(span, format!("includes are nested more than {} deep", limits::INCLUDE_DEPTH));
            return Err(error.with_hint("a file that includes itself needs an include guard"));
        }
        let from = &self.sources.get(name.span.file).name;
        let Some(source) = (self.find)(&Include { path: &path, is_angled, from }) else {
            refuse!(span, "the file `{path}` was not found")
        };
        if !self.included_once.contains(&source.name) {
            self.depth += 1;
            self.file(source).map_err(|error| error.or_at(span))?;
            self.depth -= 1;
        }
        Ok(())
    }
}

fn macro_name<'a>(directive: &Token, operands: &'a [Token]) -> Result<&'a Token> {
    let name = operands.first().filter(|name| name.kind == TokenKind::Word && !name.is("defined"));
    name.ok_or_else(|| Error::at(directive.span, format!("`#{}` takes the name of a macro", directive.text)))
}
