//! What a program's text says of a kernel's parameters, before it is built.

use super::{
    ClBuildOptions, ClProgram,
    scan::{Directive, Target},
};

/// Text that has the name of every type that one kernel takes, and may have others.
pub(crate) struct Mentions(String);

impl Mentions {
    pub fn contains(&self, name: &str) -> bool {
        places_of(name, &self.0).next().is_some()
    }
}

impl ClProgram {
    /// None if the build may read files that are not known yet.
    pub(crate) fn parameter_types(&self, kernel: &str, options: &ClBuildOptions) -> Option<Mentions> {
        if !options.folders().is_empty() {
            return None;
        }
        let (mut code, mut macros) = (String::new(), options.handwritten_text());
        // The crate's own headers have no kernels.
        let files = self.0.files.iter().filter(|(name, _)| !name.starts_with("<bevy_opencl/"));
        for line in files.filter_map(|(_, file)| file.as_ref().ok()).flat_map(|file| &file.lines) {
            match line.directive {
                Some(Directive::Include(Target::Macro(_))) => return None,
                Some(Directive::Define(_)) => macros.extend([&line.code, "\n"]),
                Some(_) => {}
                None => code.extend([&line.code, "\n"]),
            }
        }
        let lists = Vec::from_iter(places_of(kernel, &code).filter_map(|at| in_brackets(&code[at + kernel.len()..])));
        // With no list, a macro makes the kernel, and anything may be its argument.
        Some(Mentions(if lists.is_empty() { code + &macros } else { lists.join("\n") + "\n" + &macros }))
    }
}

/// Where `text` has `name` as a whole word.
fn places_of(name: &str, text: &str) -> impl Iterator<Item = usize> {
    let in_name = |c: char| c.is_alphanumeric() || c == '_';
    let places = text.match_indices(name).map(|(at, _)| at);
    places.filter(move |&at| !text[..at].ends_with(in_name) && !text[at + name.len()..].starts_with(in_name))
}

/// What lies between the bracket that `text` starts with and its partner.
fn in_brackets(text: &str) -> Option<&str> {
    let (inside, mut open) = (text.trim_start().strip_prefix('(')?, 1);
    let end = inside.find(|c| {
        open += i32::from(c == '(') - i32::from(c == ')');
        open == 0
    })?;
    Some(&inside[..end])
}
