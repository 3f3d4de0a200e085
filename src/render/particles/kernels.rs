//! The programs that prepare particles.

use std::sync::LazyLock;

use bevy::math::{UVec2, UVec3, UVec4};

use super::{
    component::{ClBlend, ClParticles, ParticleForm},
    fields::Fields,
};
use crate::{
    driver::{Arg, Device, DeviceType, Program, Result},
    pass::{Prepare, Readiness},
    program::{ClBuildOptions, ClProgram},
    render::{
        bridge::ROW_ALIGNMENT,
        kernels::{Kernels, embedded},
    },
};

/// A texel of points: a packed colour and a depth.
pub(super) const TEXEL_BYTES: usize = 8;

/// `frame` in points.cl, for a view of `size`: its width, its height, and the texels from one row to the next.
pub(super) fn frame_of(size: UVec2) -> UVec3 {
    size.extend(size.x.next_multiple_of((ROW_ALIGNMENT / TEXEL_BYTES) as u32))
}

/// Where points.cl uses 64-bit atomics.
pub(super) struct Atomics {
    /// To add a colour at once and to pick a canvas's depths, in global memory.
    pub wide_sums: bool,
    /// To find the nearest point in one pass, in local memory too.
    pub wide_keys: bool,
}

impl Atomics {
    pub fn of(device: &Device) -> Self {
        const INTEL: u32 = 0x8086;
        let wide_sums =
            device.has_extension("cl_khr_int64_base_atomics") && device.has_extension("cl_khr_int64_extended_atomics");
        // Intel's GPUs have none in local memory, and their compiler takes a lock for the whole group instead.
        let is_emulated = device.vendor_id() == INTEL && device.device_type() == DeviceType::Gpu;
        let wide_keys = wide_sums && !is_emulated;
        Self { wide_sums, wide_keys }
    }
}

/// The program for points or for billboards, once it is built.
pub(super) fn build(cx: &mut Prepare, for_points: bool) -> Result<Option<Program>> {
    static POINTS: LazyLock<ClProgram> = embedded!("particles/points.cl");
    static BILLBOARDS: LazyLock<ClProgram> = embedded!("particles/billboards.cl");
    let options = ClBuildOptions::default();
    if !for_points {
        return cx.build(&BILLBOARDS, &options);
    }
    let Atomics { wide_sums, wide_keys } = Atomics::of(cx.context().device());
    let options = options.define("WIDE_SUMS", u32::from(wide_sums)).define("WIDE_KEYS", u32::from(wide_keys));
    // The larger cache takes 20 KiB, and WebGPU promises 16.
    let cache_bits = if cx.context().device().limits().local_memory < 20 << 10 { 9 } else { 10 };
    cx.build(&POINTS, &options.define("CACHE_BITS", cache_bits))
}

/// Begins the pipelines that the built-in device needs to draw `particles`, and says whether it has them all.
pub(super) fn prepare(
    particles: &ClParticles,
    fields: &Fields,
    is_sorted: bool,
    program: &Program,
    device: &Device,
) -> Result<Readiness> {
    let mut kernels = Kernels::default();
    kernels.load(program, device)?;
    let mut all = Vec::new();
    if particles.kind == ParticleForm::Canvas {
        all.push(kernels.prepare("resolve_canvas", [])?);
    } else if particles.kind.is_points() {
        for name in [tally_kernel(particles, fields), "resolve"] {
            all.push(kernels.prepare(name, fields.args())?);
        }
    } else if is_sorted {
        all.push(kernels.prepare("depth_keys", fields.args())?);
        all.push(kernels.prepare("pack", fields.args().chain(fields.shape_args()))?);
    } else {
        let rest = [Arg::value(&0f32), Arg::value(&UVec4::ZERO), fields.stand_in()];
        all.push(kernels.prepare("pack", fields.args().chain(fields.shape_args()).chain(rest))?);
    }
    Ok(if all.contains(&Readiness::Pending) { Readiness::Pending } else { Readiness::Ready })
}

/// The kernel of points.cl that tallies these points.
pub(super) fn tally_kernel(particles: &ClParticles, fields: &Fields) -> &'static str {
    match particles.blend {
        ClBlend::Opaque => "keep_nearest",
        _ if fields.colors.is_present() => "add_colors",
        _ => "count_points",
    }
}
