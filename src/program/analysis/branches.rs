//! Asks the driver which branches of a program's `#if`s it takes. Only it knows its own macros.

use std::collections::HashSet;

use bevy_opencl_compiler::{Features, Options, Source, Token, compile, lex, spell};

use crate::driver::{ClErrorKind, Context, Program, Result};

const MARKER: &str = "bcl__branch_";

/// What will build a program: a context's driver, or the built-in device on a GPU with some features.
pub(in crate::program) trait Compiler {
    /// None if the text does not build.
    fn kernel_names(&self, text: &str, flags: &str) -> Result<Option<Vec<String>>>;
}

impl Compiler for Context {
    fn kernel_names(&self, text: &str, flags: &str) -> Result<Option<Vec<String>>> {
        match Program::compile_described(self, text, &format!("{flags} -w")) {
            Ok(program) => Ok(Some(program.signatures().iter().map(|kernel| kernel.name.clone()).collect())),
            Err(error) if error.kind() == ClErrorKind::Build => Ok(None),
            Err(error) => Err(error),
        }
    }
}

impl Compiler for Features {
    fn kernel_names(&self, text: &str, flags: &str) -> Result<Option<Vec<String>>> {
        let source = Source { name: String::new(), text: text.to_owned() };
        let program = Options::parse(flags, *self).and_then(|options| compile(&source, &options, &mut |_| None));
        Ok(program.ok().map(|program| program.kernels().iter().map(|kernel| kernel.name.clone()).collect()))
    }
}

/// The tokens of each directive, with its `#`.
pub(super) fn directives(text: &str) -> Vec<Vec<Token>> {
    let (mut directives, mut is_in_directive) = (Vec::new(), false);
    for token in lex(text) {
        if token.starts_line {
            is_in_directive = token.is("#");
            directives.extend(is_in_directive.then(Vec::new));
        }
        if is_in_directive && let Some(directive) = directives.last_mut() {
            directive.push(token);
        }
    }
    directives
}

/// The word after the `#`.
fn name(directive: &[Token]) -> &str {
    directive.get(1).map_or("", |name| &name.text)
}

fn has_condition(directive: &[Token]) -> bool {
    name(directive).starts_with("if") || name(directive).starts_with("elif")
}

/// The directives that bear on macros, with every `#if` closed. `in_branch` gives the code after each condition.
pub(super) fn only_macros(directives: &[Vec<Token>], in_branch: impl Fn(usize) -> String) -> String {
    let (mut text, mut open) = (String::new(), 0usize);
    for (index, directive) in directives.iter().enumerate() {
        let (name, line) = (name(directive), spell(directive));
        let changes_macros = name == "pragma" && (line.contains("EXTENSION") || line.contains("_macro"));
        if has_condition(directive) {
            text += &format!("{line}\n{}\n", in_branch(index));
        } else if changes_macros || matches!(name, "else" | "endif" | "define" | "undef") {
            text += &format!("{line}\n");
        }
        open = (open + usize::from(name.starts_with("if"))).saturating_sub(usize::from(name == "endif"));
    }
    text + &"#endif\n".repeat(open)
}

/// `text` with 1 or 0 for each condition, or none if its directives do not build. The driver is given the directives
/// alone, with a kernel in each branch.
pub(super) fn decide(compiler: &impl Compiler, text: &str, flags: &str) -> Result<Option<String>> {
    let directives = directives(text);
    let kernel = |suffix: &str| format!("__kernel void {MARKER}{suffix}(int bcl__unused) {{}}");
    // Some drivers refuse a program that has no kernel.
    let question = format!("{}\n{}", kernel("none"), only_macros(&directives, |index| kernel(&index.to_string())));
    let Some(kernels) = compiler.kernel_names(&question, flags)? else { return Ok(None) };
    let taken: HashSet<usize> = kernels.iter().filter_map(|name| name.strip_prefix(MARKER)?.parse().ok()).collect();

    let (mut decided, mut copied) = (String::new(), 0);
    for (index, directive) in directives.iter().enumerate().filter(|(_, directive)| has_condition(directive)) {
        let bytes = directive[1].bytes().start..directive[directive.len() - 1].bytes().end;
        let keyword = if name(directive).starts_with("if") { "if" } else { "elif" };
        // Later lines keep their numbers.
        let breaks = "\n".repeat(text[bytes.clone()].matches('\n').count());
        decided += &format!("{}{keyword} {}{breaks}", &text[copied..bytes.start], u8::from(taken.contains(&index)));
        copied = bytes.end;
    }
    Ok(Some(decided + &text[copied..]))
}
