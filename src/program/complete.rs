//! Reads the files that only a build can name: those in its own include folders, and those that macros stand for.

use super::{
    ClBuildOptions,
    analysis::{Compiler, expand_last_include},
    expand::expand,
    header::TYPES_HEADER,
    include::{Gatherer, Sources},
    scan::Target,
};
use crate::driver::{Result, fail};

/// Each one takes another pass over the program.
const MAX_NAMED: usize = 256;

/// `sources` with every file that a build with `options` can include. `prelude` is that of the options.
pub(super) fn complete(
    compiler: &impl Compiler,
    prelude: &Sources,
    sources: &Sources,
    options: &ClBuildOptions,
) -> Result<Sources> {
    let mut gatherer = Gatherer::resume(sources, &options.folders());
    if let Some(types) = &options.types {
        gatherer.add(TYPES_HEADER.to_owned(), Ok(types.as_bytes()));
    }
    gatherer.want_includes_of(prelude);
    let mut sources = gatherer.finish();
    let has_macros = |sources: &Sources| {
        let mut targets = sources.files.values().flatten().flat_map(|file| file.targets());
        targets.any(|target| matches!(target, Target::Macro(_)))
    };
    if !has_macros(prelude) && !has_macros(&sources) {
        return Ok(sources);
    }
    // What one such file defines can name the next.
    loop {
        let expanded = expand(prelude, &sources)?;
        let Some((place, from)) = expanded.unnamed else { return Ok(sources) };
        if sources.named.len() == MAX_NAMED {
            return Err(fail!(Build, "more than {MAX_NAMED} includes are named by macros, at {place}"));
        }
        let name = expand_last_include(compiler, &expanded.text, &options.flags())?;
        let mut gatherer = Gatherer::resume(&sources, &[]);
        gatherer.name(place, from, Target::parse(&name));
        sources = gatherer.finish();
    }
}
