//! Whether a program runs on the built-in device, which is worked out with no device.

use bevy_opencl_compiler::{
    self as compiler, AddressSpace, Argument, Binding, Features, Kernel, Options, ParameterKind, Shader, Source,
    Specialization,
};

use super::{ClBuildOptions, complete::complete, expand::expand, include::Sources, numbering::with_line_numbers};
use crate::driver::{ClError, Result, cl, fail, with_large_stack};

/// What every GPU has, which is the least that WebGPU allows.
const LEAST_BUFFERS: u64 = 8;
const LEAST_LOCAL_BYTES: u64 = 16 << 10;
const LEAST_GROUP: u64 = 256;

/// Where the built-in device can run a program. See [`ClProgram::check_builtin`](crate::ClProgram::check_builtin).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClSupport {
    /// On every GPU.
    Everywhere,
    /// On the GPUs that have all of these, such as `doubles` or `9 buffers and images in one kernel`.
    OnlyWith(Vec<String>),
}

pub(super) fn check(sources: &Sources, options: &ClBuildOptions) -> Result<ClSupport> {
    with_large_stack(|| {
        let needs_with = |doubles, int64_atomics| {
            exceeded_limits(sources, options, Features { doubles, int64_atomics, ..Features::default() })
        };
        // Doubles change the type of `1.0`, so a program that builds without them may not build with them.
        let with_both = needs_with(true, true)?;
        let (features, limits): (&[&str], _) = if let Ok(limits) = needs_with(false, false) {
            (&[], limits)
        } else if let Ok(limits) = needs_with(true, false) {
            (&["doubles"], limits)
        } else if let Ok(limits) = needs_with(false, true) {
            (&["64-bit atomics"], limits)
        } else {
            (&["doubles", "64-bit atomics"], with_both)
        };
        let needs = Vec::from_iter(features.iter().map(|&feature| feature.to_owned()).chain(limits));
        Ok(if needs.is_empty() { ClSupport::Everywhere } else { ClSupport::OnlyWith(needs) })
    })
}

/// Turns every kernel into a shader, and lists what they need more of than every GPU has.
fn exceeded_limits(sources: &Sources, options: &ClBuildOptions, features: Features) -> Result<Vec<String>> {
    let prelude = options.prelude();
    let sources = complete(&features, &prelude, sources, options)?;
    let source = Source { name: sources.root.clone(), text: with_line_numbers(&expand(&prelude, &sources)?) };
    let options = Options::parse(&options.flags(), features).map_err(refused)?;
    let program = compiler::compile(&source, &options, &mut |_| None).map_err(refused)?;

    let (mut buffers, mut local_bytes, mut group) = (0, 0, 0);
    for kernel in program.kernels() {
        let launch = usual_launch(kernel);
        let shader = program.lower(&kernel.name, &launch).map_err(refused)?;
        buffers = storage_buffers(&shader).max(buffers);
        local_bytes = u64::from(shader.local_bytes).max(local_bytes);
        group = launch.group_size.map(u64::from).into_iter().fold(1, u64::saturating_mul).max(group);
    }
    let amounts = [
        (buffers, LEAST_BUFFERS, "buffers and images in one kernel"),
        (local_bytes, LEAST_LOCAL_BYTES, "bytes of local memory"),
        (group, LEAST_GROUP, "work-items in a group"),
    ];
    let exceeded = amounts.into_iter().filter(|(wanted, least, _)| wanted > least);
    Ok(exceeded.map(|(wanted, _, what)| format!("{wanted} {what}")).collect())
}

fn refused(error: compiler::Error) -> ClError {
    fail!(Build, "{error}")
}

fn storage_buffers(shader: &Shader) -> u64 {
    shader.bindings.iter().filter(|binding| matches!(binding, Binding::Buffer { .. } | Binding::Messages)).count()
        as u64
}

/// A launch whose buffers lie apart, with the least local memory for each argument.
fn usual_launch(kernel: &Kernel) -> Specialization {
    let arguments = kernel.parameters.iter().zip(0..).map(|(parameter, allocation)| match parameter.kind {
        ParameterKind::Pointer { space: AddressSpace::Local, .. } => Argument::Local { bytes: 1 },
        ParameterKind::Pointer { .. } => Argument::Buffer { allocation, guarded: false },
        ParameterKind::Image(..) => {
            Argument::Image { allocation, channel_order: cl::CL_RGBA, channel_type: cl::CL_UNORM_INT8 }
        }
        ParameterKind::Value(_) | ParameterKind::Sampler => Argument::Value,
    });
    let group_size = kernel.required_group_size.unwrap_or([64, 1, 1]);
    Specialization { group_size, partial_groups: !kernel.uses_groups, arguments: arguments.collect() }
}
