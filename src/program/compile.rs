//! One build, from sources to a program.

use std::{
    collections::{BTreeMap, BTreeSet},
    sync::atomic::Ordering::Relaxed,
};

use super::{
    ClBuildOptions, ClCache, analysis,
    complete::complete,
    expand::{Expanded, expand},
    header::TYPES_HEADER,
    include::Sources,
    log,
    probe::probe,
    structs::Structs,
};
use crate::driver::{ClErrorKind, Context, Layout, Numeric, Program, Result, fail};

/// A program with the layouts of the types that it declares.
pub(crate) struct Compiled {
    pub program: Program,
    pub(super) types: BTreeMap<String, Layout>,
    pub(super) splittable: BTreeSet<String>,
    pub structs: Structs,
}

impl Compiled {
    /// None for `void`, and for a type that has no size.
    pub fn layout(&self, type_name: &str) -> Option<Layout> {
        Numeric::from_c_name(type_name).map(Numeric::layout).or_else(|| self.types.get(type_name).copied())
    }

    /// Whether `kernel` cannot tell one launch from several that cover the same global ids. It then reaches no
    /// work-item function but `get_global_id` and `get_work_dim`, and nothing that a group shares. False if in doubt.
    pub fn is_splittable(&self, kernel: &str) -> bool {
        self.splittable.contains(kernel)
    }

    /// Whether `kernel` cannot tell either that only the first of its work-items run.
    pub fn is_countable(&self, kernel: &str) -> bool {
        // The built-in device tells the parts of a launch the size of the whole.
        #[cfg(feature = "builtin")]
        if let Some(all) = self.program.builtin_kernels() {
            return all.iter().any(|it| it.signature().name == kernel && analysis::knows_only_its_id(it.signature()));
        }
        self.is_splittable(kernel)
    }
}

pub(super) fn compile(
    context: &Context,
    sources: &Sources,
    options: &ClBuildOptions,
    cache: &ClCache,
) -> Result<Compiled> {
    let _span = tracing::info_span!("OpenCL build", program = sources.root).entered();
    build(context, sources, options, cache).inspect_err(|_| sources.failed.store(true, Relaxed))
}

fn build(context: &Context, sources: &Sources, options: &ClBuildOptions, cache: &ClCache) -> Result<Compiled> {
    let prelude = options.prelude();
    let sources = complete(context, &prelude, sources, options)?;
    let mut expanded = expand(&prelude, &sources)?;
    expanded.append(options.appendix.as_deref().unwrap_or_default());
    let mut compiled = build_text(context, &sources, &expanded, options, cache)?;
    let types = options.types.as_deref().filter(|_| expanded.origins.iter().any(|it| it.name == TYPES_HEADER));
    compiled.structs.declared = options.derived.iter().map(String::as_str).chain(types).collect();
    Ok(compiled)
}

/// For the error of a type that is not known.
pub(super) const TYPE_HINT: &str = "\nFor a struct of the game's, derive `ClType`. Include <bevy_opencl/types.h> if it is a \
                                    mirror, a message or a resource, and else add `.declare::<T>()` to the kernel.";

fn build_text(
    context: &Context,
    sources: &Sources,
    expanded: &Expanded,
    options: &ClBuildOptions,
    cache: &ClCache,
) -> Result<Compiled> {
    let flags = options.flags();
    #[cfg(feature = "builtin")]
    if crate::driver::IS_BROWSER || context.device().is_builtin() {
        return super::builtin::build(context, expanded, options, !sources.root.starts_with("bevy_opencl/"));
    }
    let entry = cache.entry(context, &expanded.text, &flags);
    if let Some(compiled) = entry.as_ref().and_then(|entry| entry.load(context)) {
        return Ok(compiled);
    }

    let kernels = analysis::examine(context, &expanded.text, &flags)?.map_err(|refusal| {
        let origin = expanded.origins[(refusal.line as usize).clamp(1, expanded.origins.len()) - 1];
        fail!(Build, "{}:{}: {}", origin.name, origin.line, refusal.reason)
    })?;
    let program = Program::build(context, &[&expanded.text], &flags).map_err(|error| {
        match (error.kind(), error.code()) {
            (ClErrorKind::Build, None) => {
                // Some drivers fail the build for a bad flag without naming it.
                let with = if flags.is_empty() { String::new() } else { format!(" with `{flags}`") };
                let log = log::rewrite(&error.to_string(), &expanded.origins);
                fail!(
                    Build,
                    "the build{with} failed:\n{log}{}",
                    if log.contains("unknown type name") { TYPE_HINT } else { "" }
                )
            }
            (ClErrorKind::Build, Some(_)) => error.about(format_args!("the compiler refused the flags `{flags}`")),
            _ => error,
        }
    })?;
    let remarks = log::rewrite(&program.log(context.device()).unwrap_or_default(), &expanded.origins);
    if remarks.contains("warning") {
        tracing::warn!("{}:\n{remarks}", sources.root);
    }

    let (splittable, structs) = (kernels.splittable(), Structs::of(kernels.with_known_layouts(program.signatures())));
    let types = probe(context, &program, &expanded.text, &flags, kernels.layouts(program.signatures()))?;
    let compiled = Compiled { types, splittable, program, structs };
    if let Some(Err(error)) = entry.map(|entry| entry.store(context, &compiled)) {
        tracing::debug!("{} was not cached: {error}", sources.root);
    }
    Ok(compiled)
}
