//! What a shader checks while it runs, and the report that it leaves when a check fails.

use crate::{error::Location, shader::Shader};

/// The words of a report: whether it is taken, the number of the check, the global id, a position and an extent.
pub const REPORT_WORDS: usize = 11;

/// A mistake that a work-item made.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Fault {
    /// What it did.
    pub kind: FaultKind,
    /// Where, after any `#line`. A mistake in a built-in function is placed at the call.
    pub location: Location,
    /// Its global id.
    pub work_item: [u32; 3],
}

/// What a work-item did wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum FaultKind {
    /// It read or wrote outside a buffer or a variable.
    OutOfBounds {
        /// An atomic function counts as a write.
        is_write: bool,
        /// The argument or the variable that the pointer came from.
        name: String,
        /// Which of those it is.
        memory: Memory,
        /// The first element of the access that is not inside.
        index: i64,
        /// The number of whole elements.
        length: u32,
        /// The size of what the argument points to, or of an array's innermost element. Anything else counts in bytes.
        element_bytes: u32,
    },
    /// It wrote outside an image, or read outside one with no sampler.
    OutsideImage {
        /// Whether it wrote.
        is_write: bool,
        /// The argument.
        name: String,
        /// The pixel. Its third number is the depth or the layer.
        position: [i32; 3],
        /// The size of the image, with 1 for what it lacks.
        size: [u32; 3],
    },
    /// It followed a null pointer.
    NullPointer {
        /// An atomic function counts as a write.
        is_write: bool,
        /// The arguments of the launch that are null.
        null_arguments: Vec<String>,
    },
    /// The condition of a `bcl_assert` was false. This is its text.
    Assertion(String),
    /// The driver ended a loop early. See [`crate::Features::limited_loops`]. The place is the kernel's.
    LoopLimit,
}

/// What a pointer came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Memory {
    /// An argument of the kernel.
    Argument,
    /// A `local` variable.
    Local,
    /// A private variable.
    Private,
    /// A `constant` variable.
    Constant,
}

/// One check of a shader. `Place` is a span until the shader is written.
#[derive(Clone, Debug)]
pub(crate) struct Check<Place> {
    pub place: Place,
    /// Its numbers are zero, and a report supplies them.
    pub kind: FaultKind,
    /// For bounds, the position is an offset in bytes and an index that went into it with this stride. The offset has
    /// wrapped round at 32 bits, and the index has not.
    pub stride: u32,
}

impl Shader {
    /// Whether it may write a report to [`crate::Binding::Messages`].
    pub fn has_checks(&self) -> bool {
        !self.checks.is_empty()
    }

    /// Reads the report of a dispatch. There is none if every check held.
    pub fn fault(&self, report: &[u32; REPORT_WORDS]) -> Option<Fault> {
        let [_, number, id_x, id_y, id_z, x, y, z, width, height, depth] = *report;
        let check = self.checks.get((number as usize).checked_sub(1)?)?;
        let mut kind = check.kind.clone();
        match &mut kind {
            FaultKind::OutOfBounds { index, length, element_bytes, .. } => {
                let other_bytes = x.wrapping_sub(y.wrapping_mul(check.stride)) as i32;
                let start = i64::from(y as i32) * i64::from(check.stride) + i64::from(other_bytes);
                let first_outside = if start < 0 { start } else { start.max(width.into()) };
                (*index, *length) = (first_outside.div_euclid((*element_bytes).into()), width / *element_bytes);
            }
            FaultKind::OutsideImage { position, size, .. } => {
                (*position, *size) = ([x, y, z].map(u32::cast_signed), [width, height, depth]);
            }
            FaultKind::NullPointer { .. } | FaultKind::Assertion(_) | FaultKind::LoopLimit => {}
        }
        Some(Fault { kind, location: check.place.clone(), work_item: [id_x, id_y, id_z] })
    }
}
