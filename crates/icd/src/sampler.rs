//! Samplers.

use std::ffi::c_void;

use bevy_opencl_device::Addressing;
use opencl_sys::*;

use crate::{
    call::*,
    context::Context,
    object::{Handled, Shared, get, register},
};

pub struct Sampler {
    pub settings: bevy_opencl_device::Sampler,
    context: Shared<Context>,
    addressing: cl_addressing_mode,
}

impl Handled for Sampler {
    const INVALID: cl_int = CL_INVALID_SAMPLER;
}

pub unsafe extern "C" fn create(
    context: cl_context,
    normalized: cl_bool,
    addressing: cl_addressing_mode,
    filter: cl_filter_mode,
    error: *mut cl_int,
) -> cl_sampler {
    created(error, || {
        let context = get(context)?;
        require(matches!(filter, CL_FILTER_NEAREST | CL_FILTER_LINEAR), CL_INVALID_VALUE)?;
        let settings = bevy_opencl_device::Sampler {
            normalized: normalized != CL_FALSE,
            linear: filter == CL_FILTER_LINEAR,
            addressing: match addressing {
                CL_ADDRESS_NONE => Addressing::None,
                CL_ADDRESS_CLAMP_TO_EDGE => Addressing::ClampToEdge,
                CL_ADDRESS_CLAMP => Addressing::Clamp,
                CL_ADDRESS_REPEAT => Addressing::Repeat,
                CL_ADDRESS_MIRRORED_REPEAT => Addressing::MirroredRepeat,
                _ => return Err(CL_INVALID_VALUE),
            },
        };
        Ok(register(Sampler { settings, context, addressing }).handle())
    })
}

pub unsafe extern "C" fn info(handle: cl_sampler, name: u32, room: usize, to: *mut c_void, size: *mut usize) -> cl_int {
    answer(room, to, size, || {
        let sampler = get::<Sampler>(handle)?;
        Ok(match name {
            CL_SAMPLER_REFERENCE_COUNT => sampler.reference_count(),
            CL_SAMPLER_CONTEXT => pointer(sampler.context.handle()),
            CL_SAMPLER_NORMALIZED_COORDS => flag(sampler.settings.normalized),
            CL_SAMPLER_ADDRESSING_MODE => value(sampler.addressing),
            CL_SAMPLER_FILTER_MODE => value(if sampler.settings.linear { CL_FILTER_LINEAR } else { CL_FILTER_NEAREST }),
            _ => return Err(CL_INVALID_VALUE),
        })
    })
}
