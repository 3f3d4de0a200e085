//! Inlines a program's includes into one text for the compiler.
//!
//! Conditions are left for the compiler to judge. An include that cannot be inlined becomes an
//! `#error`, which only counts if the compiler gets there. No `#line` is written, since some
//! drivers ignore it: each line's origin is recorded instead.

use std::collections::HashMap;

use super::{
    ClBuildOptions,
    include::Sources,
    position::{self, Positions},
    scan::{Directive, Line, SourceFile, Target},
};
use crate::driver::{Result, fail};

/// The most that a program may come to with its includes, in bytes.
const MAX_BYTES: usize = 32 << 20;
const MAX_DEPTH: usize = 64;
/// How often a file with no guard may be open at once. A macro may end such a cycle.
const MAX_NESTING: usize = 8;
/// How often files may be opened again within one cycle. One that branches would grow exponentially,
/// and fail the program even if the compiler never got there.
const MAX_REENTRIES: usize = 32;
/// The most includes that a program may come to, which bounds the work where files are tiny.
const MAX_INCLUDES: usize = 1 << 16;

/// The line after each inlined file.
const END_OF_FILE: &str = "/* end of file */";

/// Where a line of the expanded text came from.
#[derive(Clone, Copy)]
pub(super) struct Origin<'a> {
    pub name: &'a str,
    pub file: &'a SourceFile,
    pub line: usize,
}

pub(super) struct Expanded<'a> {
    pub text: String,
    pub origins: Vec<Origin<'a>>,
    /// The place and the file of the first macro whose file name is not known. The text then ends with an `#include` of it.
    pub unnamed: Option<(String, &'a str)>,
}

impl Expanded<'_> {
    /// Adds lines that count as the last one so far.
    pub fn append(&mut self, source: &str) {
        for line in source.lines() {
            self.text.extend([line, "\n"]);
            self.origins.extend(self.origins.last().copied());
        }
    }
}

/// What is known of a file before any of it is inlined.
struct Entry<'a> {
    name: &'a str,
    file: &'a SourceFile,
    /// Its guard's macro, if nothing else defines or undefines that.
    guard: Option<&'a str>,
    pragma_once: bool,
    index: usize,
}

struct Expander<'a, 'e> {
    programs: [&'a Sources; 2],
    entries: &'e HashMap<&'a str, Entry<'a>>,
    out: Expanded<'a>,
    open: Vec<&'a str>,
    /// The includes that opened those files.
    through: Vec<Origin<'a>>,
    positions: Positions<'a>,
    /// Guards that are defined whenever the compiler gets to the present line. Their files can be
    /// left out, which ends cycles and keeps diamonds from multiplying.
    defined: Vec<String>,
    includes: usize,
    /// How many files were opened again since the present cycle began; zero outside one.
    reentries: usize,
}

/// Expands `prelude`, which holds the macros and declarations of the build options, and then `sources`, in which
/// the includes of both are found.
pub(super) fn expand<'a>(prelude: &'a Sources, sources: &'a Sources) -> Result<Expanded<'a>> {
    let programs = [prelude, sources];
    let files: HashMap<&str, &SourceFile> = programs
        .iter()
        .flat_map(|program| &program.files)
        .filter_map(|(name, file)| Some((name.as_str(), &**file.as_ref().ok()?)))
        .collect();
    let mut changes: HashMap<&str, usize> = HashMap::new();
    for directive in files.values().flat_map(|file| file.directives()) {
        if let Directive::Define(name) | Directive::Undef(name) = directive {
            *changes.entry(name).or_default() += 1;
        }
    }
    let mut names: Vec<_> = files.keys().copied().collect();
    names.sort_unstable();
    let entries = names.into_iter().enumerate().map(|(index, name)| {
        let file = files[name];
        let guard = file.guard().filter(|guard| changes.get(guard) == Some(&1));
        (name, Entry { name, file, guard, pragma_once: file.directives().any(|d| *d == Directive::PragmaOnce), index })
    });
    let entries = entries.collect();

    let out = Expanded { text: String::new(), origins: Vec::new(), unnamed: None };
    let positions = Positions::new(files.values().copied());
    let mut expander = Expander {
        programs,
        entries: &entries,
        out,
        open: Vec::new(),
        through: Vec::new(),
        positions,
        defined: Vec::new(),
        includes: 0,
        reentries: 0,
    };
    for program in programs {
        let root = expander.find(&program.root).map_err(|error| error.about(&program.root))?;
        expander.inline(root, false)?;
    }
    Ok(expander.out)
}

impl ClBuildOptions {
    pub(super) fn prelude(&self) -> std::sync::Arc<Sources> {
        // Our own compiler has a `bcl_assert` that checks.
        const ASSERT: &str = "#ifndef bcl_assert\n#define bcl_assert(condition) ((void)0)\n#endif\n";
        Sources::from_text("<build options>".to_owned(), &(self.prelude_text() + ASSERT))
    }
}

impl<'a, 'e> Expander<'a, 'e> {
    fn find(&self, name: &str) -> Result<&'e Entry<'a>> {
        self.entries.get(name).ok_or_else(|| {
            let reason = self.programs.iter().rev().find_map(|program| program.files.get(name)?.as_ref().err());
            reason.cloned().unwrap_or_else(|| fail!(Build, "it was not read"))
        })
    }

    fn emit(&mut self, code: &str, origin: Origin<'a>) -> Result<()> {
        if self.out.unnamed.is_some() {
            return Ok(());
        }
        for (offset, physical) in code.split('\n').enumerate() {
            self.out.text.extend([physical, "\n"]);
            self.out.origins.push(Origin { line: origin.line + offset, ..origin });
        }
        // A last line that ends in a backslash must not swallow the line after it.
        if code.ends_with('\\') {
            self.emit("", origin)?;
        }
        if self.out.text.len() > MAX_BYTES {
            let (limit, chain) = (MAX_BYTES >> 20, self.open.join(" -> "));
            return Err(fail!(Build, "the includes come to more than {limit} MiB, at {chain}; add include guards"));
        }
        Ok(())
    }

    fn inline(&mut self, entry: &'e Entry<'a>, imported: bool) -> Result<()> {
        let Entry { name, file, guard, .. } = *entry;
        let at = |line| Origin { name, file, line };
        let once = (imported || entry.pragma_once).then(|| format!("BCL__ONCE_{}", entry.index));
        let guards: Vec<String> = once.iter().cloned().chain(guard.map(String::from)).collect();
        if guards.iter().any(|guard| self.defined.contains(guard)) {
            return Ok(());
        }
        let (was_in_cycle, is_open) = (self.reentries > 0, self.open.contains(&name));
        self.reentries += usize::from(is_open);
        self.defined.extend(guards);
        self.open.push(name);
        if let Some(once) = &once {
            self.emit(&format!("#ifndef {once}"), at(1))?;
            self.emit(&format!("#define {once}"), at(1))?;
        }

        let mut scopes = Vec::new();
        for (index, line) in file.lines.iter().enumerate() {
            let is_guard = guard.is_some() && (index == 0 || index + 1 == file.lines.len());
            match &line.directive {
                Some(Directive::Include(target)) => {
                    self.include(target, at(line.number))?;
                    continue;
                }
                Some(Directive::PragmaOnce | Directive::Renumber) => continue,
                _ if is_guard => {}
                Some(Directive::If(_)) => scopes.push(self.defined.len()),
                Some(Directive::Else) => self.defined.truncate(scopes.last().copied().unwrap_or(usize::MAX)),
                Some(Directive::Endif) => self.defined.truncate(scopes.pop().unwrap_or(usize::MAX)),
                _ => {}
            }
            self.line(line, at(line.number))?;
        }

        if once.is_some() {
            self.emit("#endif", at(1))?;
        }
        self.open.pop();
        if !was_in_cycle {
            self.reentries = 0;
        }
        // An error at the end of the text is then put down to the file that ends.
        self.emit(END_OF_FILE, at(file.lines.last().map_or(1, |line| line.number)))
    }

    /// Writes a line, with the answers to what it asks about files and about its own position.
    fn line(&mut self, line: &Line, origin: Origin<'a>) -> Result<()> {
        for directive in self.positions.announce(line, origin.name) {
            self.emit(&directive, origin)?;
        }
        let (mut code, mut copied) = (String::new(), 0);
        for (range, target) in line.include_tests() {
            let target = self.named(&target, origin, range.start)?;
            let exists = self.programs[1].find(origin.name, &target).is_ok();
            let breaks = "\\\n".repeat(line.code[range.clone()].matches('\n').count());
            code.extend([&line.code[copied..range.start], if exists { " 1 " } else { " 0 " }, &breaks]);
            copied = range.end;
        }
        code += &line.code[copied..];
        self.emit(&position::substitute(code, line, origin.name), origin)
    }

    /// The file name that `target` stands for, if it is a macro. If that is not known, the text ends here.
    fn named(&mut self, target: &Target, from: Origin<'a>, column: usize) -> Result<Target> {
        let Target::Macro(text) = target else { return Ok(target.clone()) };
        // A header may be included twice with the macro changed, so the whole way to it counts.
        let steps: Vec<_> = self.through.iter().chain([&from]).map(|at| format!("{}:{}", at.name, at.line)).collect();
        let place = format!("{}:{}", steps.join(" -> "), column + 1);
        if let Some(target) = self.programs[1].named.get(&place) {
            return Ok(target.clone());
        }
        self.emit(&format!("#include {text}"), from)?;
        self.out.unnamed.get_or_insert((place, from.name));
        Ok(target.clone())
    }

    fn include(&mut self, target: &Target, from: Origin<'a>) -> Result<()> {
        self.includes += 1;
        if self.includes > MAX_INCLUDES {
            let chain = self.open.join(" -> ");
            return Err(fail!(Build, "there are more than {MAX_INCLUDES} includes, at {chain}; add include guards"));
        }
        let target = self.named(target, from, 0)?;
        let entry = self.programs[1].find(from.name, &target).and_then(|name| {
            let entry = self.find(&name).map_err(|error| error.about(format_args!("cannot include {name}")))?;
            let mut reentries = self.open.iter().enumerate().filter(|(_, open)| **open == name).map(|(at, _)| at);
            // A guard that something else touches still ends the cycle nearly always.
            let most = if entry.file.guard().is_some() { 2 } else { MAX_NESTING };
            let most = if self.reentries < MAX_REENTRIES { most } else { 1 };
            if entry.guard.is_none() && !entry.pragma_once && reentries.clone().count() >= most {
                let cycle = self.open[reentries.next_back().unwrap_or(0)..].join(" -> ");
                let start = self.through.first().unwrap_or(&from);
                return Err(fail!(
                    Build,
                    "endless include cycle {cycle} -> {name}, reached from {}:{}; add include guards or #pragma once, \
                     since only those end a cycle, not a macro that counts its turns",
                    start.name,
                    start.line
                ));
            }
            if self.open.len() > MAX_DEPTH {
                return Err(fail!(
                    Build,
                    "includes are nested more than {MAX_DEPTH} deep: {} -> {name}",
                    self.open.join(" -> ")
                ));
            }
            Ok(entry)
        });
        match entry {
            Ok(entry) => {
                self.through.push(from);
                self.inline(entry, matches!(target, Target::Root(_)))?;
                self.through.pop();
                Ok(())
            }
            Err(error) => self.emit(&format!("#error \"{}\"", error.to_string().replace(['"', '\\', '\n'], " ")), from),
        }
    }
}
