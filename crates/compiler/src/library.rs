//! Finds built-in functions in the OpenCL C of the `library` folder, without parsing it.
//!
//! A definition starts in the first column. Lines that start with `//@` above it say which copies of it there are.

use std::sync::LazyLock;

use foldhash::HashMap;

use crate::source::Source;

const FILES: &[(&str, &str)] = include!("../library/files.rs");
/// The macros that every program has.
pub const PRELUDE: &str = include_str!("../library/prelude.h");
/// The macros and types that only the library has.
pub const PRIVATE: &str = include_str!("../library/private.h");

/// How a function of scalars applies to vectors.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Lift {
    #[default]
    Never,
    /// Lane by lane.
    Lanes,
    /// Lane by lane, with -1 for true.
    Mask,
}

#[derive(Debug, Default)]
struct Template {
    file: &'static str,
    line: usize,
    name: &'static str,
    text: &'static str,
    /// Each is the text after a `//@ for`.
    loops: Vec<&'static str>,
    /// Macros that must be defined, or with a `!` must not be.
    conditions: Vec<&'static str>,
    lift: Lift,
}

/// Variables with the text that replaces each.
type Substitutions = Vec<(&'static str, &'static str)>;

/// One copy of a template.
#[derive(Debug)]
pub struct Definition {
    template: &'static Template,
    substitutions: Substitutions,
}

static TEMPLATES: LazyLock<Vec<Template>> =
    LazyLock::new(|| FILES.iter().flat_map(|(file, text)| templates(file, text)).collect());

static BY_NAME: LazyLock<HashMap<String, Vec<&'static Template>>> = LazyLock::new(|| {
    let mut index: HashMap<String, Vec<&Template>> = HashMap::default();
    for template in TEMPLATES.iter() {
        let is_in_name = |variable: &str| template.name.split('$').skip(1).any(|part| part.starts_with(variable));
        let loops = template.loops.iter().copied().filter(|text| variables(text).any(is_in_name));
        for substitutions in copies(loops) {
            let found = index.entry(substitute(template.name, &substitutions)).or_default();
            if found.last().is_none_or(|last| !std::ptr::eq(*last, template)) {
                found.push(template);
            }
        }
    }
    index
});

/// The names of all the functions.
pub fn names() -> impl Iterator<Item = &'static str> {
    BY_NAME.keys().map(String::as_str)
}

/// The overloads of a function.
pub fn definitions(name: &str, is_defined: impl Fn(&str) -> bool) -> Vec<Definition> {
    let holds = |condition: &&str| is_defined(condition.trim_start_matches('!')) != condition.starts_with('!');
    let mut found = Vec::new();
    for &template in BY_NAME.get(name).into_iter().flatten().filter(|template| template.conditions.iter().all(holds)) {
        for substitutions in copies(template.loops.iter().copied()) {
            if substitute(template.name, &substitutions) == name {
                found.push(Definition { template, substitutions });
            }
        }
    }
    found
}

impl Definition {
    pub fn lift(&self) -> Lift {
        self.template.lift
    }

    /// The function without its body.
    pub fn prototype(&self) -> Source {
        let text = self.template.text;
        let mut source = self.source(text.split_once('{').map_or(text, |(signature, _)| signature));
        source.text.push(';');
        source
    }

    pub fn whole(&self) -> Source {
        self.source(self.template.text)
    }

    fn source(&self, text: &str) -> Source {
        let name = format!("<{} from line {}>", self.template.file, self.template.line);
        Source { name, text: substitute(text, &self.substitutions) }
    }
}

fn templates(file: &'static str, text: &'static str) -> Vec<Template> {
    let mut found = Vec::new();
    let mut next = Template::default();
    // The offset of the definition that is being read.
    let mut start = None;
    let mut end = 0;
    for (index, whole_line) in text.split_inclusive('\n').enumerate() {
        let line = whole_line.trim_end();
        end += whole_line.len();
        let is_first = start.is_none() && !line.is_empty() && !line.starts_with("//");
        if is_first {
            start = Some(end - whole_line.len());
            let before_bracket = line.split_once('(').map_or(line, |(before, _)| before);
            next.name = before_bracket.rsplit([' ', '*']).next().unwrap_or_default();
            (next.file, next.line) = (file, index + 1);
        }
        if let Some(first) = start {
            if line == "}" || is_first && line.ends_with('}') {
                next.text = &text[first..end];
                found.push(std::mem::take(&mut next));
                start = None;
            }
        } else if let Some(rest) = line.strip_prefix("//@ for ") {
            next.loops.push(rest);
        } else if let Some(condition) = line.strip_prefix("//@ if ") {
            next.conditions.push(condition);
        } else if let Some(kind) = line.strip_prefix("//@ lift") {
            next.lift = if kind == " mask" { Lift::Mask } else { Lift::Lanes };
        }
    }
    found
}

/// The `T` and `U` of `T,U in char,uchar int,uint`.
fn variables(for_line: &'static str) -> impl Iterator<Item = &'static str> {
    for_line.split(' ').take(1).flat_map(|names| names.split(','))
}

/// Every way to take one tuple from each loop.
fn copies(loops: impl Iterator<Item = &'static str>) -> Vec<Substitutions> {
    let mut copies = vec![Vec::new()];
    for for_line in loops {
        let mut longer = Vec::new();
        for copy in &copies {
            for tuple in for_line.split_whitespace().skip(2) {
                let values = tuple.split(',').map(|value| if value == "-" { "" } else { value });
                longer.push(copy.iter().copied().chain(variables(for_line).zip(values)).collect());
            }
        }
        copies = longer;
    }
    copies
}

fn substitute(text: &str, substitutions: &Substitutions) -> String {
    let mut parts = text.split('$');
    let mut result = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        match substitutions.iter().find(|(variable, _)| part.starts_with(variable)) {
            Some((variable, value)) => result.extend([value, &part[variable.len()..]]),
            None => result.extend(["$", part]),
        }
    }
    result
}
