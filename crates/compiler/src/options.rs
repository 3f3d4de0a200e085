//! What a program is compiled with: the device's features and the build options.

use crate::{
    error::{Error, Result},
    scalar::Scalar,
};

/// How the device differs from plain WebGPU. The default suits a browser.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Features {
    /// WGSL has `f64`, and also `i64` and `u64`.
    pub doubles: bool,
    /// WGSL has `u64`, and every operation on `atomic<u64>`.
    pub int64_atomics: bool,
    /// WGSL's `fma` rounds only once.
    pub fused_fma: bool,
    /// Arithmetic on floats can give denormals. Most GPUs give zero instead.
    pub denormals: bool,
    /// The driver ends loops after some number of rounds, as old versions of lavapipe do. Shaders then report that.
    pub limited_loops: bool,
}

impl Features {
    /// The OpenCL extensions that a device with these features has.
    pub fn extensions(self) -> Vec<&'static str> {
        let mut extensions = vec![
            "cl_khr_byte_addressable_store",
            "cl_khr_global_int32_base_atomics",
            "cl_khr_global_int32_extended_atomics",
            "cl_khr_local_int32_base_atomics",
            "cl_khr_local_int32_extended_atomics",
            "cl_khr_3d_image_writes",
        ];
        if self.doubles {
            extensions.push("cl_khr_fp64");
        }
        if self.int64_atomics {
            extensions.extend(["cl_khr_int64_base_atomics", "cl_khr_int64_extended_atomics"]);
        }
        extensions
    }

    pub(crate) fn widest_float(self) -> Scalar {
        if self.doubles { Scalar::Double } else { Scalar::Float }
    }
}

/// How to compile a program.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Options {
    /// What the device can do.
    pub features: Features,
    /// The name and the text of each macro that `-D` defines.
    pub defines: Vec<(String, String)>,
    /// The directories that `-I` names. The compiler reads no files: these are for the include callback.
    pub include_directories: Vec<String>,
    /// `-cl-fast-relaxed-math`: use the hardware's division and functions.
    pub fast_math: bool,
    /// `-cl-denorms-are-zero`: the operators give zero in place of a denormal float, on any device.
    pub flush_denormals: bool,
    /// `-cl-single-precision-constant`: `1.0` is a `float` even on a device with doubles.
    pub single_precision_constants: bool,
    /// `-Werror`: refuse `#warning`, and a pragma that enables an extension which the device lacks.
    pub warnings_are_errors: bool,
    /// `-cl-std=CL1.1` gives 110. Without one, the language is OpenCL C 1.2.
    pub language_version: Option<u32>,
    /// `-bcl-checks`: report an access out of bounds and a false `bcl_assert`, as a [`crate::Fault`].
    pub checks: bool,
}

/// Options that allow or ask for something which makes no difference here.
const WITHOUT_EFFECT: &[&str] = &[
    "-cl-finite-math-only",
    "-cl-kernel-arg-info",
    "-cl-mad-enable",
    "-cl-no-signed-zeros",
    "-cl-opt-disable",
    "-cl-strict-aliasing",
    "-cl-unsafe-math-optimizations",
    "-g",
    "-w",
];

impl Options {
    /// The type of `1.0`.
    pub(crate) fn plain_float(&self) -> Scalar {
        if self.single_precision_constants { Scalar::Float } else { self.features.widest_float() }
    }

    /// Reads the options of `clBuildProgram`.
    pub fn parse(flags: &str, features: Features) -> Result<Self> {
        // A backslash is part of a Windows path, and escapes nothing.
        let words = shlex::split(&flags.replace('\\', "\\\\"))
            .ok_or_else(|| Error::new("a quote in the build options is not closed"))?;
        let mut options = Self { features, ..Self::default() };
        let mut words = words.into_iter();
        while let Some(word) = words.next() {
            let mut operand = || match &word[2..] {
                "" => words.next().ok_or_else(|| Error::new(format!("the build option `{word}` needs a value"))),
                attached => Ok(attached.to_owned()),
            };
            match word.as_str() {
                "-cl-fast-relaxed-math" => options.fast_math = true,
                "-cl-denorms-are-zero" => options.flush_denormals = true,
                "-cl-single-precision-constant" => options.single_precision_constants = true,
                "-bcl-checks" => options.checks = true,
                "-Werror" => options.warnings_are_errors = true,
                "-cl-std=CL1.0" => options.language_version = Some(100),
                "-cl-std=CL1.1" => options.language_version = Some(110),
                "-cl-std=CL1.2" => options.language_version = Some(120),
                _ if word.starts_with("-D") => {
                    let definition = operand()?;
                    let (name, text) = definition.split_once('=').unwrap_or((&definition, "1"));
                    options.defines.push((name.to_owned(), text.to_owned()));
                }
                _ if word.starts_with("-I") => options.include_directories.push(operand()?),
                _ if WITHOUT_EFFECT.contains(&word.as_str()) => {}
                _ => return Err(Error::new(format!("the build option `{word}` is not supported"))),
            }
        }
        Ok(options)
    }
}
