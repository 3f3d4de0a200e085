//! What a build takes besides its source.

use std::{collections::BTreeMap, fmt::Display};

use super::ClType;

/// Macros, compiler flags and type declarations for one build of a [`ClProgram`](crate::ClProgram).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClBuildOptions {
    macros: BTreeMap<String, String>,
    flags: Vec<String>,
    declarations: Vec<String>,
}

impl ClBuildOptions {
    /// Defines a macro. The value is pasted as it prints, so a `float` is best given as text: `"0.5f"`.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.macros.insert(name.into(), value.to_string());
        self
    }

    /// Adds a compiler flag, such as `-cl-fast-relaxed-math`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Declares `T`, and the types of its fields, ahead of the source.
    pub fn declare<T: ClType>(mut self) -> Self {
        T::declare(&mut self.declarations);
        self
    }

    /// Puts OpenCL C ahead of the source, such as a saved [`ClType::declaration`].
    pub fn declare_source(mut self, source: impl Into<String>) -> Self {
        self.declarations.push(source.into());
        self
    }

    pub(super) fn flags(&self) -> String {
        self.flags.join(" ")
    }

    /// Macros are written as source, because drivers split `-D` flags at spaces each in its own way.
    pub(super) fn prelude_text(&self) -> String {
        let macros = self.macros.iter().map(|(name, value)| format!("#define {name} {}\n", value.replace('\n', " ")));
        macros.chain(self.declarations.iter().map(|declaration| format!("{declaration}\n"))).collect()
    }
}
