//! The size of a launch, and of its groups.

use bevy_opencl_compiler::Kernel;

use crate::{
    error::{Error, Result},
    info::Info,
};

/// The work-items of a group whose size is left to the device.
const USUAL_GROUP: u32 = 256;
/// The width of such a group, where the launch has more rows than one.
const USUAL_WIDTH: u32 = 32;

/// The work-items of a launch, in one to three dimensions.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct WorkSize {
    /// What `get_work_dim` returns.
    pub dimensions: u32,
    /// The work-items along each axis, with 1 for an axis that it lacks.
    pub global: [u32; 3],
    /// The first global id.
    pub offset: [u32; 3],
    /// The size of a group, which divides the global size. Without one the device chooses.
    pub group: Option<[u32; 3]>,
}

impl WorkSize {
    /// This many work-items along each axis.
    pub fn new<const N: usize>(global: [u32; N]) -> Self {
        Self { dimensions: N as u32, global: pad(global, 1), offset: [0; 3], group: None }
    }

    /// Sets the size of a group.
    pub fn with_group<const N: usize>(self, group: [u32; N]) -> Self {
        Self { group: Some(pad(group, 1)), ..self }
    }

    /// Sets the first global id.
    pub fn with_offset<const N: usize>(self, offset: [u32; N]) -> Self {
        Self { offset: pad(offset, 0), ..self }
    }

    /// Checks this size, and chooses the groups.
    pub(crate) fn groups(&self, kernel: &Kernel, info: &Info) -> Result<Groups> {
        let refuse = |problem: String| Err(Error::WorkSize(format!("kernel `{}`: {problem}", kernel.name)));
        let Self { dimensions, global, offset, group } = *self;
        if !(1..=3).contains(&dimensions) || global[dimensions as usize..].iter().any(|&size| size != 1) {
            return refuse(format!("a size of {global:?} does not have {dimensions} dimensions"));
        }
        if (0..3).any(|axis| global[axis].checked_add(offset[axis]).is_none()) {
            return refuse(format!("the ids of {global:?} work-items from {offset:?} do not fit in 32 bits"));
        }
        let (largest_shape, largest) = (info.max_group_shape(), info.limits.max_compute_invocations_per_workgroup);
        let Some(size) = group.or(kernel.required_group_size) else {
            return Ok(self.choose_groups(kernel.uses_groups, largest_shape, largest.min(USUAL_GROUP)));
        };
        if let Some(required) = kernel.required_group_size.filter(|&required| required != size) {
            return refuse(format!("it requires groups of {required:?}, not {size:?}"));
        }
        if (0..3).any(|axis| size[axis] > largest_shape[axis]) || size.iter().product::<u32>() > largest {
            return refuse(format!("groups of {size:?} exceed this device's {largest_shape:?}, or {largest} in all"));
        }
        if (0..3).any(|axis| size[axis] == 0 || !global[axis].is_multiple_of(size[axis])) {
            return refuse(format!("groups of {size:?} do not divide {global:?} work-items"));
        }
        // A kernel that cannot see its groups has one pipeline for a size of group, whoever chose that.
        Ok(Groups { size, are_partial: !kernel.uses_groups })
    }

    /// Each size of group is a pipeline, so only powers of two are chosen. A kernel that cannot see its groups gets
    /// whole ones, whatever its count.
    fn choose_groups(&self, uses_groups: bool, largest_shape: [u32; 3], mut room: u32) -> Groups {
        let fits = |axis: usize| match (uses_groups, self.dimensions) {
            (true, _) => 1 << self.global[axis].trailing_zeros().min(USUAL_GROUP.ilog2()),
            (false, 1) if axis == 0 => USUAL_GROUP,
            (false, _) => self.global[axis].min(USUAL_GROUP).next_power_of_two(),
        };
        let mut size = [1; 3];
        for (axis, most) in [(0, USUAL_WIDTH), (1, USUAL_GROUP), (2, USUAL_GROUP), (0, USUAL_GROUP)] {
            while room >= 2 && 2 * size[axis] <= fits(axis).min(largest_shape[axis]).min(most) {
                size[axis] *= 2;
                room /= 2;
            }
        }
        Groups { size, are_partial: !uses_groups }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Groups {
    pub size: [u32; 3],
    /// Whether the global size may end within a group.
    pub are_partial: bool,
}

fn pad<const N: usize>(values: [u32; N], missing: u32) -> [u32; 3] {
    const { assert!(N >= 1 && N <= 3, "a launch has one to three dimensions") };
    std::array::from_fn(|axis| values.get(axis).copied().unwrap_or(missing))
}
