//! A build on the built-in device, whose compiler tells all that a driver has to be asked or tricked for.

use super::{
    ClBuildOptions,
    analysis::layouts,
    compile::{Compiled, TYPE_HINT},
    expand::Expanded,
    numbering::with_line_numbers,
    structs::Structs,
};
use crate::driver::{ClErrorKind, Context, IS_BROWSER, Program, Result, fail};

/// `is_the_games` is false for the crate's own programs, whose passes know which pipelines they need.
pub(super) fn build(
    context: &Context,
    expanded: &Expanded<'_>,
    options: &ClBuildOptions,
    is_the_games: bool,
) -> Result<Compiled> {
    let flags = options.flags();
    let program = Program::build(context, &[&with_line_numbers(expanded)], &flags).map_err(|error| {
        if error.kind() != ClErrorKind::Build {
            return error;
        }
        let with = if flags.is_empty() { String::new() } else { format!(" with `{flags}`") };
        let hint = if error.to_string().contains("is not a type") { TYPE_HINT } else { "" };
        fail!(Build, "the build{with} failed:\n{error}{hint}")
    })?;

    let (types, splittable) = Default::default();
    let kernels = || program.builtin_kernels().unwrap_or_default().iter().zip(program.signatures());
    let structs = Structs::of(kernels().map(|(kernel, signature)| (kernel.signature(), signature)));
    let mut compiled = Compiled { program: program.clone(), types, splittable, structs };
    for (kernel, signature) in kernels() {
        // In a browser each pipeline is a task of its own, so that frames go on between them.
        if is_the_games && !IS_BROWSER {
            kernel.warm_up();
        }
        if !kernel.signature().uses_groups {
            compiled.splittable.insert(signature.name.clone());
        }
        compiled.types.extend(layouts(kernel.signature(), signature));
    }
    Ok(compiled)
}
