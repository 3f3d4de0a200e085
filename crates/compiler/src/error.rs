//! Errors, and how they are shown.

use std::{fmt, ops::Range};

use codespan_reporting::{
    diagnostic::{Diagnostic, Label},
    files::{self, Files},
    term,
};

use crate::source::{Sources, Span};

/// The result of a step of the compiler.
pub type Result<T> = std::result::Result<T, Error>;

/// Why a program was refused. It displays as a build log, with the line at fault quoted.
#[derive(Clone, Debug)]
pub struct Error(Box<Details>);

#[derive(Clone, Debug)]
struct Details {
    message: String,
    hint: Option<String>,
    span: Option<Span>,
    location: Option<Location>,
    log: Option<String>,
}

/// A place in a source file, as any `#line` before it names it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Location {
    /// The name of the file.
    pub file: String,
    /// The line, counted from 1.
    pub line: usize,
    /// The column in characters, counted from 1.
    pub column: usize,
}

/// A longer line is not quoted.
const MAX_QUOTED_BYTES: usize = 1000;

impl Error {
    /// What is wrong, in one line.
    pub fn message(&self) -> &str {
        &self.0.message
    }

    /// Where it is wrong.
    pub fn location(&self) -> Option<&Location> {
        self.0.location.as_ref()
    }

    pub(crate) fn new(message: impl Into<String>) -> Self {
        Self(Box::new(Details { message: message.into(), hint: None, span: None, location: None, log: None }))
    }

    pub(crate) fn at(span: Span, message: impl Into<String>) -> Self {
        Self::new(message).or_at(span)
    }

    /// Places an error that has no place yet.
    pub(crate) fn or_at(mut self, span: Span) -> Self {
        self.0.span.get_or_insert(span);
        self
    }

    pub(crate) fn with_hint(mut self, hint: impl Into<String>) -> Self {
        self.0.hint = Some(hint.into());
        self
    }

    /// Looks up the place of the error, so that it can be shown without the sources.
    pub(crate) fn locate(mut self, sources: &Sources) -> Self {
        let Some(span) = self.0.span else { return self };
        let (location, (_, line)) = (sources.locate(span), sources.line(span));
        if line.len() <= MAX_QUOTED_BYTES {
            let file = QuotedLine { location: &location, text: &sources.get(span.file).text[line.clone()] };
            let (start, end) = (span.start as usize - line.start, span.end as usize - line.start);
            let range = start..end.min(file.text.trim_end().len()).max(start);
            let diagnostic = Diagnostic::error()
                .with_message(&self.0.message)
                .with_label(Label::primary((), range))
                .with_notes_iter(self.0.hint.iter().map(|hint| format!("hint: {hint}")));
            let config = term::Config { chars: term::Chars::ascii(), ..term::Config::default() };
            self.0.log = term::emit_into_string(&config, &file, &diagnostic).ok();
        }
        self.0.location = Some(location);
        self
    }
}

/// One line, as a file in which it has the number of its place.
struct QuotedLine<'a> {
    location: &'a Location,
    text: &'a str,
}

type Lookup<T> = std::result::Result<T, files::Error>;

impl<'a> Files<'a> for QuotedLine<'a> {
    type FileId = ();
    type Name = &'a str;
    type Source = &'a str;

    fn name(&self, (): ()) -> Lookup<&'a str> {
        Ok(&self.location.file)
    }

    fn source(&self, (): ()) -> Lookup<&'a str> {
        Ok(self.text)
    }

    fn line_index(&self, (): (), _byte: usize) -> Lookup<usize> {
        Ok(0)
    }

    fn line_number(&self, (): (), _index: usize) -> Lookup<usize> {
        Ok(self.location.line)
    }

    fn line_range(&self, (): (), index: usize) -> Lookup<Range<usize>> {
        if index == 0 { Ok(0..self.text.len()) } else { Err(files::Error::LineTooLarge { given: index, max: 0 }) }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        if let Some(log) = &self.0.log {
            return out.write_str(log.trim_end());
        }
        write!(out, "error: {}", self.0.message)?;
        if let Some(Location { file, line, column }) = &self.0.location {
            write!(out, "\n  --> {file}:{line}:{column}")?;
        }
        if let Some(hint) = &self.0.hint {
            write!(out, "\n  = hint: {hint}")?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {}

/// Returns an error at a span, with a message as `format!` takes it.
macro_rules! refuse {
    ($span:expr, $($message:tt)+) => {
        return Err($crate::error::Error::at($span, format!($($message)+)))
    };
}
pub(crate) use refuse;
