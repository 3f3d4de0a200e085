//! What an instance of a model plays. It needs no renderer, so a server can share a game's structs.

use std::mem::offset_of;

use bytemuck::{Pod, Zeroable};

use crate::{
    driver::Scalar,
    program::{ClType, Description, Numbers},
};

/// A moment of an animation clip, or a blend of two, for `ClInstances::with_poses`. Kernels have it as a `bcl_pose` of
/// `<bevy_opencl/pose.h>`. The default is the start of clip 0.
///
/// A clip that does not exist, or a time that is not finite, stands for the model's rest pose.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct ClPose {
    /// The clip's index. It repeats, unless it has the bit [`ONCE`](Self::ONCE).
    pub clip: u32,
    /// The same for the clip that is blended in.
    pub other_clip: u32,
    /// The seconds since the start of `clip`.
    pub time: f32,
    /// The seconds since the start of `other_clip`.
    pub other_time: f32,
    /// The share of `other_clip`, from 0 to 1.
    pub blend: f32,
}

impl ClPose {
    /// With this bit, a clip stops at its end. It is `BCL_ONCE` in a kernel.
    pub const ONCE: u32 = 1 << 31;

    /// `clip` alone, `time` seconds after its start.
    pub fn new(clip: u32, time: f32) -> Self {
        Self { clip, time, ..Self::default() }
    }

    /// Blends a second clip in, with a share of `blend`.
    pub fn with_blend(self, other_clip: u32, other_time: f32, blend: f32) -> Self {
        Self { other_clip, other_time, blend, ..self }
    }
}

impl ClType for ClPose {
    const NAME: &'static str = "bcl_pose";
    const SIZE: usize = size_of::<Self>();
    const ALIGN: usize = align_of::<Self>();

    fn declare(declarations: &mut Vec<String>) {
        declarations.push("#include <bevy_opencl/pose.h>".to_owned());
    }

    fn list_numbers(path: &str, start: usize, all: &mut Vec<Numbers>) {
        let fields = [
            ("clip", offset_of!(Self, clip), Scalar::U32),
            ("other_clip", offset_of!(Self, other_clip), Scalar::U32),
            ("time", offset_of!(Self, time), Scalar::F32),
            ("other_time", offset_of!(Self, other_time), Scalar::F32),
            ("blend", offset_of!(Self, blend), Scalar::F32),
        ];
        for (name, offset, scalar) in fields {
            all.push(Numbers { path: Numbers::path_of(path, name), offset: start + offset, scalar, count: 1 });
        }
    }
}

inventory::submit!(Description::of::<ClPose>());
