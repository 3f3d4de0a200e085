//! Tokens, and the splitting of text into them.

use std::{ops::Range, sync::Arc};

use foldhash::HashSet;

use crate::{
    error::{Result, refuse},
    limits,
    source::Span,
};

/// What sort of thing a token is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TokenKind {
    /// An identifier or a keyword.
    Word,
    /// An integer or a float.
    Number,
    /// A literal in single quotes.
    Character,
    /// A literal in double quotes.
    String,
    /// An operator, a bracket or a separator.
    Punctuator,
    /// A character that C has no use for, or a quote that is not closed. Only the parser refuses it.
    Stray,
    /// Follows the last token, for the parser.
    End,
}

/// A token of the preprocessor.
#[derive(Clone, Debug)]
pub struct Token {
    /// What sort of thing it is.
    pub kind: TokenKind,
    /// Its spelling, with continued lines joined and a digraph replaced.
    pub text: Arc<str>,
    /// For a token of a macro's body, this is where the macro was used.
    pub(crate) span: Span,
    /// The line of that place, counted from 1.
    pub line: u32,
    /// Whether it is the first of its line.
    pub starts_line: bool,
    pub(crate) follows_space: bool,
    /// It named a macro within that macro's own expansion, so it is never expanded.
    pub(crate) is_painted: bool,
    /// It follows `#pragma unroll`.
    pub(crate) is_unrolled: bool,
}

impl Token {
    /// Whether it is spelled so.
    pub fn is(&self, text: &str) -> bool {
        *self.text == *text
    }

    /// Where it lies in the text that [`lex`] was given.
    pub fn bytes(&self) -> Range<usize> {
        self.span.start as usize..self.span.end as usize
    }

    /// Another token in the same place.
    pub(crate) fn replaced(&self, kind: TokenKind, text: &str) -> Token {
        Token { kind, text: text.into(), is_painted: false, ..*self }
    }
}

/// The tokens with a space wherever the source had any.
pub fn spell(tokens: &[Token]) -> String {
    let mut text = String::new();
    for token in tokens {
        if token.follows_space && !text.is_empty() {
            text.push(' ');
        }
        text.push_str(&token.text);
    }
    text
}

/// Every start of a punctuator is one too, but for `..` and `%:%`.
const LONG_PUNCTUATORS: &[&str] = &[
    "%:%:", "...", "<<=", ">>=", "->", "++", "--", "<<", ">>", "<=", ">=", "==", "!=", "&&", "||", "+=", "-=", "*=",
    "/=", "%=", "&=", "|=", "^=", "##", "<:", ":>", "<%", "%>", "%:",
];
const DIGRAPHS: &[(&str, &str)] = &[("<:", "["), (":>", "]"), ("<%", "{"), ("%>", "}"), ("%:", "#"), ("%:%:", "##")];

/// The tokens of any text, up to a comment that is not closed. No directive is obeyed.
pub fn lex(text: &str) -> impl Iterator<Item = Token> {
    let mut lexer = Lexer::new(text, 0);
    std::iter::from_fn(move || lexer.next().ok().flatten())
}

/// Splits the text of a file into tokens.
pub fn tokenize(text: &str, file: u32) -> Result<Vec<Token>> {
    let (mut lexer, mut tokens) = (Lexer::new(text, file), Vec::new());
    while let Some(token) = lexer.next()? {
        if tokens.len() == limits::TOKENS {
            refuse!(token.span, "the program has more than {} tokens", limits::TOKENS);
        }
        tokens.push(token);
    }
    Ok(tokens)
}

struct Lexer<'a> {
    cursor: Cursor<'a>,
    file: u32,
    length: usize,
    spelling: String,
    /// Tokens that are spelled alike share their text.
    spellings: HashSet<Arc<str>>,
}

impl<'a> Lexer<'a> {
    fn new(text: &'a str, file: u32) -> Self {
        let mut cursor = Cursor { rest: text.strip_prefix('\u{feff}').unwrap_or(text), line: 1 };
        cursor.skip_splices();
        Self { cursor, file, length: text.len(), spelling: String::new(), spellings: HashSet::default() }
    }

    fn next(&mut self) -> Result<Option<Token>> {
        let Self { cursor, file, length, spelling, spellings } = self;
        let (file, offset) = (*file, |cursor: &Cursor| (*length - cursor.rest.len()) as u32);
        let (mut starts_line, mut follows_space) = (spellings.is_empty(), false);
        while let Some(first) = cursor.peek() {
            let (start, line) = (offset(cursor), cursor.line);
            if first.is_whitespace() {
                cursor.next();
                starts_line |= is_line_end(first);
                follows_space = true;
            } else if cursor.eat("//") {
                while cursor.peek().is_some_and(|next| !is_line_end(next)) {
                    cursor.next();
                }
            } else if cursor.eat("/*") {
                while !cursor.eat("*/") {
                    if cursor.next().is_none() {
                        refuse!(Span { file, start, end: start + 1 }, "this comment is not closed");
                    }
                }
                follows_space = true;
            } else {
                spelling.clear();
                let kind = cursor.token(first, spelling);
                let text = spellings.get(spelling.as_str()).cloned().unwrap_or_else(|| {
                    let text = Arc::<str>::from(spelling.as_str());
                    spellings.insert(text.clone());
                    text
                });
                let span = Span { file, start, end: offset(cursor) };
                let (is_painted, is_unrolled) = (false, false);
                return Ok(Some(Token { kind, text, span, line, starts_line, follows_space, is_painted, is_unrolled }));
            }
        }
        Ok(None)
    }
}

fn is_line_end(character: char) -> bool {
    matches!(character, '\n' | '\r')
}

fn is_in_word(character: char) -> bool {
    character.is_alphanumeric() || matches!(character, '_' | '$')
}

/// Reads characters, and steps over each backslash that joins two lines.
#[derive(Clone, Copy)]
struct Cursor<'a> {
    rest: &'a str,
    line: u32,
}

impl Cursor<'_> {
    fn peek(&self) -> Option<char> {
        self.rest.chars().next()
    }

    fn next(&mut self) -> Option<char> {
        let character = self.peek()?;
        self.rest = &self.rest[character.len_utf8()..];
        self.line += u32::from(character == '\n');
        self.skip_splices();
        Some(character)
    }

    fn skip_splices(&mut self) {
        while let Some(after) = self.rest.strip_prefix('\\') {
            let after = after.trim_start_matches([' ', '\t']);
            let Some(next_line) = after.strip_prefix("\r\n").or_else(|| after.strip_prefix(is_line_end)) else { break };
            self.rest = next_line;
            self.line += 1;
        }
    }

    fn eat(&mut self, text: &str) -> bool {
        let mut ahead = *self;
        let is_next = text.chars().all(|wanted| ahead.next() == Some(wanted));
        if is_next {
            *self = ahead;
        }
        is_next
    }

    fn token(&mut self, first: char, text: &mut String) -> TokenKind {
        let mut ahead = *self;
        ahead.next();
        if first.is_ascii_digit() || first == '.' && ahead.peek().is_some_and(|next| next.is_ascii_digit()) {
            while let Some(next) = self.peek()
                && (is_in_word(next)
                    || next == '.'
                    || matches!(next, '+' | '-') && text.ends_with(['e', 'E', 'p', 'P']))
            {
                text.extend(self.next());
            }
            return TokenKind::Number;
        }
        if is_in_word(first) {
            while self.peek().is_some_and(is_in_word) {
                text.extend(self.next());
            }
            return TokenKind::Word;
        }
        if matches!(first, '"' | '\'') {
            return self.quoted(first, text);
        }
        for long in LONG_PUNCTUATORS {
            if long.starts_with(first) && self.eat(long) {
                text.push_str(DIGRAPHS.iter().find(|(digraph, _)| digraph == long).map_or(long, |(_, plain)| plain));
                return TokenKind::Punctuator;
            }
        }
        text.extend(self.next());
        if "[](){}.&*+-~!/%<>^|?:;=,#".contains(first) { TokenKind::Punctuator } else { TokenKind::Stray }
    }

    fn quoted(&mut self, quote: char, text: &mut String) -> TokenKind {
        text.extend(self.next());
        let mut is_escaped = false;
        while let Some(next) = self.peek()
            && !is_line_end(next)
        {
            text.extend(self.next());
            if next == quote && !is_escaped {
                return if quote == '"' { TokenKind::String } else { TokenKind::Character };
            }
            is_escaped = next == '\\' && !is_escaped;
        }
        TokenKind::Stray
    }
}
