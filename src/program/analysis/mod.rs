//! What a program's text says and drivers do not: whether it would crash a compiler, which kernels could tell how
//! they were launched, how its types lie in memory, and which file a macro names.
//!
//! Our own compiler's front end reads the text. The driver is asked only about conditions on macros that it may define.

mod branches;
mod flags;
#[cfg(test)]
mod fuzz;
mod graph;
mod kernels;
mod nesting;
mod recursion;
#[cfg(test)]
mod tests;

use bevy_opencl_compiler::{Features, Options, Survey, Token, lex, spell};

#[cfg(feature = "builtin")]
pub(super) use self::kernels::{knows_only_its_id, layouts};
pub(super) use self::{branches::Compiler, kernels::Kernels};
use self::{flags::Flags, graph::Graph, recursion::Suspects};
use crate::driver::{Context, Result, with_large_stack};

/// Why a program must not reach the compiler.
#[derive(Debug)]
pub(super) struct Refusal {
    /// The line at fault, counted from 1.
    pub line: u32,
    pub reason: String,
}

/// Examines `text`, a program with its includes inlined. It gives what is known of its kernels, or the reason not to
/// build it.
pub(super) fn examine(context: &Context, text: &str, flags: &str) -> Result<std::result::Result<Kernels, Refusal>> {
    let (device, Flags { defines, are_understood }) = (context.device(), Flags::parse(flags));
    let features = Features { doubles: device.has_doubles(), ..Features::default() };
    let survey = survey(context, text, flags, &Options { features, defines, ..Options::default() })?;
    if let Err(refusal) = check_nesting(&survey, text) {
        return Ok(Err(refusal));
    }
    if survey.is_complete()
        && !recursion::is_left_to(device)
        && let Some(graph) = Graph::new(survey.tokens())
        && let Some(suspects) = Suspects::find(&graph)
    {
        let extensions = survey.pragmas().filter(|pragma| pragma.ends_with("enable"));
        let pragmas = String::from_iter(extensions.map(|pragma| format!("#pragma {pragma}\n")));
        if let Some(refusal) = suspects.confirm(&graph, &pragmas, context, flags)? {
            return Ok(Err(refusal));
        }
    }
    if !are_understood {
        return Ok(Ok(Kernels::default()));
    }
    with_large_stack(|| Ok(Ok(Kernels::of(&survey, device.limits().address_bits))))
}

/// Preprocesses `text` as the driver would.
fn survey(compiler: &impl Compiler, text: &str, flags: &str, options: &Options) -> Result<Survey> {
    let survey = Survey::new(text, options);
    if survey.is_in_doubt()
        && let Some(decided) = branches::decide(compiler, text, flags)?
    {
        return Ok(Survey::new(&decided, options));
    }
    Ok(survey)
}

fn check_nesting(survey: &Survey, text: &str) -> std::result::Result<(), Refusal> {
    nesting::check(survey.tokens().iter().cloned())?;
    // Macros within the arguments of macros can be nested too deep to be expanded at all.
    if survey.is_complete() { Ok(()) } else { nesting::check(without_directives(text)) }
}

fn without_directives(text: &str) -> impl Iterator<Item = Token> {
    let mut is_in_directive = false;
    lex(text).filter(move |token| {
        is_in_directive = if token.starts_line { token.is("#") } else { is_in_directive };
        !is_in_directive
    })
}

/// What the macros make of the `#include` that `text` ends with.
pub(super) fn expand_last_include(compiler: &impl Compiler, text: &str, flags: &str) -> Result<String> {
    let directives = branches::directives(text);
    let name = directives.last().and_then(|include| include.get(2..)).map(spell).unwrap_or_default();
    let text = branches::only_macros(&directives, |_| String::new()) + &name;
    let survey =
        survey(compiler, &text, flags, &Options { defines: Flags::parse(flags).defines, ..Options::default() })?;
    Ok(if survey.is_complete() { spell(survey.tokens()) } else { name })
}
