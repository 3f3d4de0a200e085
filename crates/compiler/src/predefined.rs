//! The macros that a program has before its first line.

use crate::{
    error::Result,
    library,
    options::Options,
    preprocess::{Macros, preprocess},
    scalar::Scalar,
    source::{Source, Sources},
};

/// Those of the language and the device, which the library has too.
pub fn standard(options: &Options, sources: &mut Sources) -> Result<Macros> {
    let mut text = format!("#define __OPENCL_C_VERSION__ {}\n", options.language_version.unwrap_or(120));
    text += "#define __OPENCL_VERSION__ 120\n";
    text += "#define CL_VERSION_1_0 100\n#define CL_VERSION_1_1 110\n#define CL_VERSION_1_2 120\n";
    let mut flags = options.features.extensions();
    flags.extend(["__ENDIAN_LITTLE__", "__IMAGE_SUPPORT__"]);
    flags.extend(options.fast_math.then_some("__FAST_RELAXED_MATH__"));
    flags.extend(options.features.fused_fma.then_some("__FUSED_FMA__"));
    for flag in flags {
        text.extend(["#define ", flag, " 1\n"]);
    }
    text += match options.checks {
        true => "#define bcl_assert(condition) __bcl_assert(condition, #condition)\n",
        false => "#define bcl_assert(condition) ((void)0)\n",
    };
    text += library::PRELUDE;
    define(Source { name: "<prelude>".into(), text }, Macros::default(), options, sources)
}

/// Adds those of the build options.
pub fn with_defines(standard: &Macros, options: &Options, sources: &mut Sources) -> Result<Macros> {
    let lines =
        options.defines.iter().map(|(name, text)| format!("#define {name} {}\n", text.replace(['\n', '\r'], " ")));
    define(Source { name: "<build options>".into(), text: lines.collect() }, standard.clone(), options, sources)
}

/// Makes the types that are as wide as a pointer as wide as `size`.
pub fn with_size_types(standard: &Macros, size: Scalar, options: &Options, sources: &mut Sources) -> Result<Macros> {
    let types = [("size_t", size), ("uintptr_t", size), ("ptrdiff_t", size.signed()), ("intptr_t", size.signed())];
    let text = String::from_iter(types.map(|(name, scalar)| format!("#define {name} {}\n", scalar.name())));
    define(Source { name: "<size types>".into(), text }, standard.clone(), options, sources)
}

fn define(source: Source, mut macros: Macros, options: &Options, sources: &mut Sources) -> Result<Macros> {
    preprocess(source, &mut macros, sources, options, &mut |_| None)?;
    Ok(macros)
}
