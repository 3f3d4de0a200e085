//! Gives `__LINE__` and `__FILE__` the line and file that the author sees. The compiler only knows the inlined text.

use std::{collections::HashSet, sync::Arc};

use bevy_opencl_compiler::lex;

use super::scan::{Directive, Line, SourceFile};

/// Stand in for the two within macros. They are as long, so that columns keep their numbers.
const LINE: &str = "BCL__ROW";
const FILE: &str = "BCL__SRC";

fn asks(code: &str) -> bool {
    code.contains("__LINE__") || code.contains("__FILE__")
}

fn quoted(file: &str) -> String {
    format!("\"{}\"", file.replace(['"', '\\', '\n'], "_"))
}

/// The program's macros, if any of them asks where it is used.
pub(super) struct Positions<'a>(HashSet<&'a str>);

impl<'a> Positions<'a> {
    pub fn new(files: impl Iterator<Item = &'a SourceFile>) -> Self {
        let definitions = files.flat_map(|file| &file.lines).filter_map(|line| match &line.directive {
            Some(Directive::Define(name)) => Some((name.as_str(), asks(&line.code))),
            _ => None,
        });
        let (names, ask): (HashSet<_>, Vec<_>) = definitions.unzip();
        Self(if ask.contains(&true) { names } else { HashSet::new() })
    }

    /// The directives that tell macros where `line` is, if it uses any.
    pub fn announce(&self, line: &Line, file: &str) -> Vec<String> {
        let expands = matches!(line.directive, None | Some(Directive::If(_) | Directive::Else));
        // A directive between a macro and its arguments would part them.
        let may_precede = expands && !self.0.is_empty() && !line.code.trim_start().starts_with('(');
        if !may_precede || !lex(&line.code).any(|token| self.0.contains(&*token.text)) {
            return Vec::new();
        }
        let values = [(LINE, line.number.to_string()), (FILE, quoted(file))];
        values
            .into_iter()
            .flat_map(|(name, value)| [format!("#undef {name}"), format!("#define {name} {value}")])
            .collect()
    }
}

/// Replaces the two in `text`, which is the code of `line`.
pub(super) fn substitute(text: String, line: &Line, file: &str) -> String {
    if !asks(&text) {
        return text;
    }
    let in_macro = matches!(line.directive, Some(Directive::Define(_)));
    let (mut code, mut copied, mut last_word) = (String::new(), 0, Arc::<str>::default());
    for token in lex(&text).filter(|token| !token.is("(")) {
        let is_operand = matches!(&*last_word, "defined" | "ifdef" | "ifndef" | "define" | "undef");
        let value = match &*token.text {
            _ if is_operand => None,
            "__LINE__" if in_macro => Some(LINE.to_owned()),
            "__FILE__" if in_macro => Some(FILE.to_owned()),
            "__LINE__" => Some(format!("{:<8}", line.number + token.line as usize - 1)),
            "__FILE__" => Some(quoted(file)),
            _ => None,
        };
        if let Some(value) = value {
            let breaks = "\\\n".repeat(text[token.bytes()].matches('\n').count());
            code.extend([&text[copied..token.bytes().start], &value, &breaks]);
            copied = token.bytes().end;
        }
        last_word = token.text;
    }
    code + &text[copied..]
}
