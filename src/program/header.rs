//! Writes `<bevy_opencl/types.h>`.

use std::collections::HashSet;

/// The header's name among a program's files.
pub(super) const TYPES_HEADER: &str = "<bevy_opencl/types.h>";

/// The header that has `declarations`, which are in order and all differ.
pub(crate) fn types_header(declarations: &[String]) -> String {
    let (mut text, mut names) = ("#ifndef BCL_TYPES_H\n#define BCL_TYPES_H\n\n".to_owned(), HashSet::new());
    for declaration in declarations {
        match declared_name(declaration) {
            Some(name) if !names.insert(name) => {
                text += &format!("#error \"two of the game's registered types are called {name}; rename one\"\n");
            }
            _ => text += &guarded(declaration),
        }
    }
    text + "\n#endif\n"
}

/// The lines of a declaration that does no harm if it comes twice, from the header and from `declare`.
pub(super) fn guarded(declaration: &str) -> String {
    match declared_name(declaration) {
        Some(name) => format!("#ifndef BCL__HAS_{name}\n#define BCL__HAS_{name}\n{declaration}\n#endif\n"),
        None => format!("{declaration}\n"),
    }
}

fn declared_name(declaration: &str) -> Option<&str> {
    declaration.strip_prefix("typedef ")?.strip_suffix(';')?.rsplit(' ').next()
}
