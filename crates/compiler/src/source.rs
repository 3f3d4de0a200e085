//! Source files, and places in them.

use std::{ops::Range, sync::OnceLock};

use crate::error::Location;

/// A file of OpenCL C.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    /// What errors call it. `#pragma once` takes files of one name to be the same.
    pub name: String,
    /// Its contents.
    pub text: String,
}

/// An `#include` that the compiler asks its caller to find.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Include<'a> {
    /// The text between the quotes or the angle brackets.
    pub path: &'a str,
    /// Whether it was in angle brackets.
    pub is_angled: bool,
    /// The name of the file that includes it.
    pub from: &'a str,
}

/// A range of bytes in one of the [`Sources`].
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) struct Span {
    pub file: u32,
    pub start: u32,
    pub end: u32,
}

impl Span {
    /// From the start of this span to the end of `last`, if that comes later in the same file.
    pub fn to(self, last: Span) -> Span {
        if self.file == last.file { Span { end: self.end.max(last.end), ..self } } else { self }
    }
}

/// Every file that a program has read.
#[derive(Debug, Default)]
pub(crate) struct Sources {
    files: Vec<File>,
}

#[derive(Debug)]
struct File {
    source: Source,
    /// What its `#line` directives say, in order.
    renumberings: Vec<Renumbering>,
    line_starts: OnceLock<Vec<usize>>,
}

#[derive(Debug)]
struct Renumbering {
    /// Where the directive ends.
    offset: u32,
    /// What it adds to the numbers of the lines after it.
    shift: u32,
    name: String,
}

impl Sources {
    pub fn add(&mut self, source: Source) -> u32 {
        self.files.push(File { source, renumberings: Vec::new(), line_starts: OnceLock::new() });
        self.files.len() as u32 - 1
    }

    pub fn get(&self, file: u32) -> &Source {
        &self.files[file as usize].source
    }

    /// Obeys a `#line`, whose last token is at `last`.
    pub fn renumber(&mut self, last: Span, shift: u32, name: Option<String>) {
        let name = name.unwrap_or_else(|| self.name(last).to_owned());
        self.files[last.file as usize].renumberings.push(Renumbering { offset: last.end, shift, name });
    }

    fn renumbering(&self, span: Span) -> Option<&Renumbering> {
        let all = &self.files[span.file as usize].renumberings;
        all[..all.partition_point(|renumbering| renumbering.offset <= span.start)].last()
    }

    /// The name of the file that a span is in, after any `#line`.
    pub fn name(&self, span: Span) -> &str {
        self.renumbering(span).map_or(&self.get(span.file).name, |renumbering| &renumbering.name)
    }

    /// The index of the line on which a span starts, and the bytes of that line.
    pub fn line(&self, span: Span) -> (usize, Range<usize>) {
        let File { source, line_starts, .. } = &self.files[span.file as usize];
        let starts = line_starts.get_or_init(|| codespan_reporting::files::line_starts(&source.text).collect());
        let index = starts.partition_point(|&start| start <= span.start as usize) - 1;
        (index, starts[index]..starts.get(index + 1).copied().unwrap_or(source.text.len()))
    }

    /// Where a span starts, after any `#line`.
    pub fn locate(&self, span: Span) -> Location {
        let (index, bytes) = self.line(span);
        let line = (index as u32 + 1).wrapping_add(self.renumbering(span).map_or(0, |renumbering| renumbering.shift));
        let column = self.get(span.file).text[bytes.start..span.start as usize].chars().count() + 1;
        Location { file: self.name(span).to_owned(), line: line as usize, column }
    }
}
