//! Errors, and how they are shown.

use std::fmt;

use codespan_reporting::{
    diagnostic::{Diagnostic, Label},
    files::{Files, SimpleFile},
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

/// A place in a source file.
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
        let source = sources.get(span.file);
        let file = SimpleFile::new(&source.name, &source.text);
        let Ok(place) = file.location((), span.start as usize) else { return self };
        let Ok(line) = file.line_range((), place.line_number - 1) else { return self };
        self.0.location =
            Some(Location { file: source.name.clone(), line: place.line_number, column: place.column_number });
        if line.len() <= MAX_QUOTED_BYTES {
            let line_end = line.start + source.text[line].trim_end().len();
            let range = span.start as usize..(span.end as usize).min(line_end).max(span.start as usize);
            let diagnostic = Diagnostic::error()
                .with_message(&self.0.message)
                .with_label(Label::primary((), range))
                .with_notes_iter(self.0.hint.iter().map(|hint| format!("hint: {hint}")));
            let config = term::Config { chars: term::Chars::ascii(), ..term::Config::default() };
            self.0.log = term::emit_into_string(&config, &file, &diagnostic).ok();
        }
        self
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
