//! The text that our own compiler gets.

use super::expand::Expanded;

/// The text with a `#line` wherever the compiler would lose count, so that its errors and checks name the user's files.
pub(super) fn with_line_numbers(expanded: &Expanded<'_>) -> String {
    // Each use that can find a file has been answered, but programs ask whether it is defined.
    let mut text = "#define __has_include(file) 0\n".to_owned();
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
