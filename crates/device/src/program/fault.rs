//! A mistake that a kernel made while it ran.

use std::fmt;

use bevy_opencl_compiler::{FaultKind, Location, Memory};

/// The first mistake that was found in a launch. See [`Queue::take_faults`](crate::Queue::take_faults).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Fault {
    /// The name of the kernel.
    pub kernel: String,
    /// What [`Launch::set_tag`](crate::Launch::set_tag) gave the launch.
    pub tag: u64,
    /// What went wrong.
    pub kind: FaultKind,
    /// Where, after any `#line`.
    pub location: Location,
    /// The global id of the work-item. If several went wrong, it is any of them.
    pub work_item: [u32; 3],
    /// How many axes the launch has.
    pub dimensions: u32,
}

impl fmt::Display for Fault {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Location { file, line, .. } = &self.location;
        write!(out, "kernel `{}` ({file}:{line}): ", self.kernel)?;
        let id = coordinates(&self.work_item[..self.dimensions as usize]);
        let verb = |is_write: &bool| if *is_write { "writes" } else { "reads" };
        match &self.kind {
            FaultKind::OutOfBounds { is_write, name, memory, index, length, element_bytes } => {
                let memory = match memory {
                    Memory::Argument => "argument",
                    Memory::Local => "the local variable",
                    Memory::Private => "the private variable",
                    Memory::Constant => "the constant",
                };
                let unit = if *element_bytes == 1 { " bytes" } else { "" };
                write!(out, "work-item {id} {} index {index} of {memory} `{name}`, ", verb(is_write))?;
                write!(out, "whose length is {length}{unit}; test the index first")
            }
            FaultKind::OutsideImage { is_write, name, position, size } => {
                let axes = if size[2] == 1 && position[2] == 0 { 2 } else { 3 };
                let (position, size) = (coordinates(&position[..axes]), coordinates(&size[..axes]));
                write!(out, "work-item {id} {} pixel {position} of the image `{name}`, ", verb(is_write))?;
                write!(out, "whose size is {size}; test the position first")
            }
            FaultKind::NullPointer { is_write, null_arguments } => {
                write!(out, "work-item {id} {} through a null pointer", verb(is_write))?;
                for name in null_arguments {
                    write!(out, "; argument `{name}` is null")?;
                }
                Ok(())
            }
            FaultKind::Assertion(condition) => write!(out, "`bcl_assert({condition})` is false in work-item {id}"),
            FaultKind::LoopLimit => {
                out.write_str("it loops for longer than this adapter allows, so its results are wrong; ")?;
                out.write_str("split its work, or update the graphics driver")
            }
        }
    }
}

impl std::error::Error for Fault {}

/// `7`, or `(7, 2)`.
fn coordinates(numbers: &[impl ToString]) -> String {
    let text = Vec::from_iter(numbers.iter().map(ToString::to_string)).join(", ");
    if numbers.len() == 1 { text } else { format!("({text})") }
}
