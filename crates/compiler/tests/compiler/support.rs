//! Compiling whole programs, and judging their WGSL.

use std::{
    env, fs,
    hash::{DefaultHasher, Hash, Hasher},
    path::{Path, PathBuf},
};

use bevy_opencl_compiler::{
    AddressSpace, Argument, Error, Features, Include, Kernel, Options, ParameterKind, Shader, Source, Specialization,
    compile,
};
use naga::valid::{Capabilities, ModuleInfo, ValidationFlags, Validator};

pub const BROWSER: Features =
    Features { doubles: false, int64_atomics: false, fused_fma: false, denormals: false, limited_loops: false };
pub const DESKTOP: Features = Features { doubles: true, int64_atomics: true, fused_fma: true, ..BROWSER };

/// A path from the root of the repository.
pub fn path(relative: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(relative)
}

/// The files within a folder whose names end so, in order.
pub fn files(folder: &Path, ending: &str) -> Vec<PathBuf> {
    let mut found = Vec::new();
    for entry in fs::read_dir(folder).unwrap() {
        let entry = entry.unwrap().path();
        if entry.is_dir() {
            found.extend(files(&entry, ending));
        } else if entry.to_string_lossy().ends_with(ending) {
            found.push(entry);
        }
    }
    found.sort();
    found
}

fn find_header(include: &Include) -> Option<Source> {
    let name = include.path.rsplit('/').next()?;
    let folders = ["kernels/include", "crates/device/tests/device/language"];
    let text = folders.into_iter().find_map(|folder| fs::read_to_string(path(folder).join(name)).ok())?;
    Some(Source { name: name.into(), text })
}

/// A launch in which each buffer is an allocation of its own, and images have four bytes a pixel.
fn usual_launch(kernel: &Kernel) -> Specialization {
    let arguments = kernel.parameters.iter().zip(0..).map(|(parameter, allocation)| match parameter.kind {
        ParameterKind::Pointer { space: AddressSpace::Local, .. } => Argument::Local { bytes: 1024 },
        ParameterKind::Pointer { .. } => Argument::Buffer { allocation, guarded: false },
        ParameterKind::Image(..) => Argument::Image { allocation, channel_order: 0x10B5, channel_type: 0x10D2 },
        ParameterKind::Value(_) | ParameterKind::Sampler => Argument::Value,
    });
    let group_size = kernel.required_group_size.unwrap_or([64, 1, 1]);
    Specialization { group_size, partial_groups: !kernel.uses_groups, arguments: arguments.collect() }
}

/// The shader of each kernel of a program called `test.cl`.
pub fn shaders(text: &str, flags: &str, features: Features) -> Result<Vec<Shader>, Error> {
    let source = Source { name: "test.cl".into(), text: text.into() };
    let program = compile(&source, &Options::parse(flags, features)?, &mut find_header)?;
    program.kernels().iter().map(|kernel| program.lower(&kernel.name, &usual_launch(kernel))).collect()
}

/// Panics unless naga accepts the shader on a device with only these features.
///
/// If `BEVY_OPENCL_WGSL` names a folder, a shader for browsers is kept there, for `scripts/check-in-browser`.
pub fn validate(shader: &Shader, features: Features) -> (naga::Module, ModuleInfo) {
    let wgsl = &shader.wgsl;
    if let (Some(folder), BROWSER) = (env::var_os("BEVY_OPENCL_WGSL"), features) {
        let mut hasher = DefaultHasher::new();
        wgsl.hash(&mut hasher);
        fs::write(Path::new(&folder).join(format!("{:x}.wgsl", hasher.finish())), wgsl).unwrap();
    }
    let mut capabilities = Capabilities::empty();
    capabilities.set(Capabilities::SHADER_INT64, features.doubles || features.int64_atomics);
    capabilities.set(Capabilities::FLOAT64, features.doubles);
    capabilities.set(Capabilities::SHADER_INT64_ATOMIC_ALL_OPS, features.int64_atomics);
    let module = naga::front::wgsl::parse_str(wgsl).unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    let validation = Validator::new(ValidationFlags::all(), capabilities).validate(&module);
    let info = validation.unwrap_or_else(|error| panic!("{}", error.emit_to_string(wgsl)));
    (module, info)
}
