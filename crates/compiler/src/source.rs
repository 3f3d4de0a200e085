//! Source files, and places in them.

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
    files: Vec<Source>,
}

impl Sources {
    pub fn add(&mut self, source: Source) -> u32 {
        self.files.push(source);
        self.files.len() as u32 - 1
    }

    pub fn get(&self, file: u32) -> &Source {
        &self.files[file as usize]
    }
}
