//! The first stage: from text to tokens, with directives obeyed and macros expanded.

mod condition;
pub mod literal;
mod macros;
pub mod operator;
mod token;

use foldhash::HashSet;

use self::{
    macros::Expander,
    token::{spell, tokenize},
};
pub use self::{
    macros::Macros,
    token::{Token, TokenKind},
};
use crate::{
    error::{Error, Result, refuse},
    limits,
    options::Options,
    source::{Include, Source, Sources, Span},
};

/// Preprocesses a file, starting from `macros` and adding its own to them. The tokens end with [`TokenKind::End`].
pub fn preprocess(
    source: Source,
    macros: &mut Macros,
    sources: &mut Sources,
    options: &Options,
    find: &mut dyn FnMut(&Include) -> Option<Source>,
) -> Result<Vec<Token>> {
    let mut preprocessor = Preprocessor {
        macros,
        sources,
        options,
        find,
        unexpanded: Vec::new(),
        output: Vec::new(),
        included_once: HashSet::default(),
        bytes: 0,
        work: 0,
        depth: 0,
    };
    let file = preprocessor.file(source)?;
    let mut tokens = without_pragmas(preprocessor.output)?;
    let span = tokens.last().map_or(Span { file, start: 0, end: 0 }, |last| last.span);
    let (kind, text) = (TokenKind::End, "".into());
    tokens.push(Token { kind, text, span, line: 0, starts_line: true, follows_space: true, is_painted: false });
    Ok(tokens)
}

struct Preprocessor<'a> {
    macros: &'a mut Macros,
    sources: &'a mut Sources,
    options: &'a Options,
    find: &'a mut dyn FnMut(&Include) -> Option<Source>,
    /// The text since the macros last changed. It is expanded in one piece, since `#if` may cut a macro's arguments.
    unexpanded: Vec<Token>,
    output: Vec<Token>,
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
    fn file(&mut self, source: Source) -> Result<u32> {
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
                    if matches!(&*name.text, "if" | "ifdef" | "ifndef" | "elif" | "else" | "endif") {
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
        self.flush()?;
        Ok(file)
    }

    fn expand(&mut self, tokens: Vec<Token>, is_condition: bool) -> Result<Vec<Token>> {
        Expander::new(self.macros, self.sources, &mut self.work, is_condition).expand(tokens)
    }

    fn flush(&mut self) -> Result<()> {
        let tokens = std::mem::take(&mut self.unexpanded);
        let expanded = self.expand(tokens, false)?;
        self.output.extend(expanded);
        Ok(())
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
                "ifdef" => self.macros.is_defined(&macro_name(name, &operands)?.text),
                "ifndef" => !self.macros.is_defined(&macro_name(name, &operands)?.text),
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
                self.macros.define(macro_name(name, &operands)?, &operands[1..])?;
            }
            "undef" => {
                self.flush()?;
                self.macros.undefine(&macro_name(name, &operands)?.text);
            }
            "include" => self.include(name, operands)?,
            "pragma" => self.pragma(name, &operands)?,
            "warning" if !self.options.warnings_are_errors => {}
            "error" | "warning" => refuse!(name.span, "#{} {}", name.text, spell(&operands)),
            _ => refuse!(name.span, "`#{}` is not a directive", name.text),
        }
        Ok(())
    }

    fn pragma(&mut self, name: &Token, operands: &[Token]) -> Result<()> {
        let words: Vec<&str> = operands.iter().map(|token| &*token.text).collect();
        let is_missing = |extension| extension != "all" && !self.options.features.extensions().contains(&extension);
        match words[..] {
            ["once"] => {
                self.included_once.insert(self.sources.get(name.span.file).name.clone());
            }
            ["OPENCL", "EXTENSION", extension, ":", "enable"]
                if self.options.warnings_are_errors && is_missing(extension) =>
            {
                refuse!(operands[2].span, "this device does not have the extension `{extension}`");
            }
            // To ignore it would give structs another layout than the host's.
            ["pack", ..] => {
                let error = Error::at(operands[0].span, "`#pragma pack` is not supported");
                return Err(error.with_hint("put `__attribute__((packed))` on the struct"));
            }
            _ => {}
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

/// Drops each `_Pragma("…")`, whose hints about loops are left to the driver.
fn without_pragmas(tokens: Vec<Token>) -> Result<Vec<Token>> {
    let mut kept = Vec::with_capacity(tokens.len() + 1);
    let mut tokens = tokens.into_iter();
    while let Some(token) = tokens.next() {
        if !token.is("_Pragma") {
            kept.push(token);
            continue;
        }
        let operand: Vec<Token> = tokens.by_ref().take(3).collect();
        match &operand[..] {
            [_, text, _] if text.text.starts_with("\"pack") => refuse!(token.span, "`#pragma pack` is not supported"),
            [open, text, close] if open.is("(") && text.kind == TokenKind::String && close.is(")") => {}
            _ => refuse!(token.span, "`_Pragma` takes a string in brackets"),
        }
    }
    Ok(kept)
}
