//! What a build takes besides its source.

use std::{
    collections::{BTreeMap, BTreeSet},
    fmt::Display,
    path::Path,
    sync::Arc,
};

use super::{ClType, header::guarded, literal::literal};

/// Macros, compiler flags and type declarations for one build of a [`ClProgram`](crate::ClProgram).
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct ClBuildOptions {
    macros: BTreeMap<String, String>,
    flags: Vec<String>,
    folders: Vec<String>,
    declarations: Vec<String>,
    /// Those that `declare` has added.
    pub(super) derived: BTreeSet<String>,
    /// The text of `<bevy_opencl/types.h>`.
    pub(super) types: Option<Arc<str>>,
    /// What follows the source.
    pub(super) appendix: Option<Arc<str>>,
}

impl ClBuildOptions {
    /// Defines a macro. A number or a vector becomes a literal of its type, such as `64.0f`. Anything else is pasted
    /// as it prints.
    pub fn define(mut self, name: impl Into<String>, value: impl Display) -> Self {
        self.macros.insert(name.into(), literal(&value));
        self
    }

    /// Adds a compiler flag, such as `-cl-fast-relaxed-math`.
    pub fn flag(mut self, flag: impl Into<String>) -> Self {
        self.flags.push(flag.into());
        self
    }

    /// Adds a folder in which includes are looked for, relative to the assets. The flag `-I folder` does the same.
    /// Both come before the folders of [`OpenClPlugin::with_include_folder`](crate::OpenClPlugin::with_include_folder).
    pub fn include_folder(mut self, folder: impl AsRef<Path>) -> Self {
        self.folders.push(folder_name(folder.as_ref()));
        self
    }

    /// Declares `T`, and the types of its fields, ahead of the source.
    pub fn declare<T: ClType>(mut self) -> Self {
        let known = self.declarations.len();
        T::declare(&mut self.declarations);
        self.derived.extend(self.declarations[known..].iter().cloned());
        self
    }

    /// Puts OpenCL C ahead of the source, such as a saved [`ClType::declaration`].
    pub fn declare_source(mut self, source: impl Into<String>) -> Self {
        self.declarations.push(source.into());
        self
    }

    /// Gives the text of `<bevy_opencl/types.h>`, such as [`ClTypes::header`](crate::ClTypes::header), to a build
    /// with no `App`.
    pub fn with_types(self, header: impl Into<Arc<str>>) -> Self {
        Self { types: Some(header.into()), ..self }
    }

    /// Puts OpenCL C after the source.
    pub(crate) fn with_appendix(self, source: &str) -> Self {
        Self { appendix: Some(source.into()), ..self }
    }

    /// All that it adds to a program, but for what `declare` has written.
    pub(super) fn handwritten_text(&self) -> String {
        let declarations = self.declarations.iter().filter(|text| !self.derived.contains(*text));
        self.macros.values().chain(&self.flags).chain(declarations).flat_map(|text| [text, "\n"]).collect()
    }

    pub(super) fn flags(&self) -> String {
        self.flags.join(" ")
    }

    pub(super) fn folders(&self) -> Vec<String> {
        let by_flag = words(&self.flags()).into_iter().filter(|(flag, _)| flag == "-I");
        self.folders.iter().cloned().chain(by_flag.map(|(_, folder)| folder_name(folder.as_ref()))).collect()
    }

    /// Macros are written as source, because drivers split `-D` flags at spaces each in its own way.
    pub(super) fn prelude_text(&self) -> String {
        let macros = self.macros.iter().map(|(name, value)| format!("#define {name} {}\n", value.replace('\n', " ")));
        let declare = |text: &String| if self.derived.contains(text) { guarded(text) } else { format!("{text}\n") };
        macros.chain(self.declarations.iter().map(declare)).collect()
    }
}

/// A folder as asset paths spell it.
pub(super) fn folder_name(folder: &Path) -> String {
    folder.to_string_lossy().replace('\\', "/")
}

/// Each of `flags`, with its value if it is `-D`, `-U` or `-I`. Quotes round a value keep its spaces.
pub(super) fn words(flags: &str) -> Vec<(String, String)> {
    let mut is_quoted = false;
    let ends_word = |c: char| {
        is_quoted ^= c == '"';
        c.is_whitespace() && !is_quoted
    };
    let (mut words, mut parsed) = (flags.split(ends_word).filter(|word| !word.is_empty()), Vec::new());
    while let Some(word) = words.next() {
        let (flag, value) = match word.split_at_checked(2) {
            Some((flag @ ("-D" | "-U" | "-I"), "")) => (flag, words.next().unwrap_or_default()),
            Some(joined @ ("-D" | "-U" | "-I", _)) => joined,
            _ => (word, ""),
        };
        let unquoted = value.strip_prefix('"').and_then(|value| value.strip_suffix('"'));
        parsed.push((flag.to_owned(), unquoted.unwrap_or(value).replace("\\\"", "\"")));
    }
    parsed
}
