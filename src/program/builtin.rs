//! A build on the built-in device, whose compiler tells all that a driver has to be asked or tricked for.

use bevy_opencl_compiler::{Contents, ParameterKind};

use super::{ClBuildOptions, compile::Compiled, expand::Expanded};
use crate::driver::{ClErrorKind, Context, Layout, Numeric, Program, Result, fail};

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
        let hint = "\nFor a struct of the game's, derive `ClType` and add `.declare::<T>()` to the kernel.";
        let hint = if error.to_string().contains("is not a type") { hint } else { "" };
        fail!(Build, "the build{with} failed:\n{error}{hint}")
    })?;

    let (types, splittable) = Default::default();
    let mut compiled = Compiled { program: program.clone(), types, splittable, derived: options.derived.clone() };
    for (kernel, signature) in program.builtin_kernels().unwrap_or_default().iter().zip(program.signatures()) {
        if is_the_games {
            kernel.warm_up();
        }
        if !kernel.signature().uses_groups {
            compiled.splittable.insert(signature.name.clone());
        }
        for (parameter, param) in kernel.signature().parameters.iter().zip(signature.params.iter().flatten()) {
            if let ParameterKind::Value(layout) | ParameterKind::Pointer { pointee: Some(layout), .. } = &parameter.kind
            {
                let numeric = match layout.contents {
                    Contents::Numbers(scalar, 1) => Numeric::from_c_name(scalar.name()),
                    Contents::Numbers(scalar, lanes) => Numeric::from_c_name(&format!("{}{lanes}", scalar.name())),
                    _ => None,
                };
                compiled.types.insert(param.type_name.clone(), Layout { size: layout.size as usize, numeric });
            }
        }
    }
    Ok(compiled)
}

/// The text with a `#line` wherever the compiler would lose count, so that its errors and checks name the user's files.
fn with_line_numbers(expanded: &Expanded<'_>) -> String {
    let mut text = String::new();
    let (mut next, mut is_continued, mut is_directive) = (None, false, false);
    for (line, origin) in expanded.text.split_terminator('\n').zip(&expanded.origins) {
        if !is_continued {
            match next {
                // Blank lines, unlike a directive, may stand among the arguments of a macro.
                Some((name, number)) if name == origin.name && number <= origin.line => {
                    text += &"\n".repeat(origin.line - number);
                }
                _ => text += &format!("#line {} \"{}\"\n", origin.line, origin.name.replace(['"', '\\', '\n'], "/")),
            }
            is_directive = line.trim_start().starts_with('#');
        }
        text.extend([line, "\n"]);
        is_continued = line.ends_with('\\');
        // A directive may end a branch that was skipped, with the `#line`s in it.
        next = (!is_directive).then_some((origin.name, origin.line + 1));
    }
    text
}
