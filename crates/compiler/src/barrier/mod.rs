//! The seventh stage: makes every work-item of a group reach each barrier, in a way that a browser can verify.
//!
//! OpenCL leaves that to the programmer, and many kernels return early before a barrier. A browser refuses any barrier
//! under a condition that it cannot prove uniform. Where there is such a condition, the work-items that would skip the
//! barrier now go along, and skip only the code around it.

mod mask;
mod uniformity;

use crate::{
    ir::{Function, Statement, Value, instructions},
    memory::Layout,
};

/// Returns the values that are now used outside the statements that compute them.
pub fn make_uniform(function: &mut Function, layout: &Layout) -> Vec<Value> {
    let mut escaping = Vec::new();
    // Masking a statement can make the exits from it diverge, so the one around it may be next.
    while has_barrier(&function.body) {
        let causes = uniformity::causes_of_divergence(function, layout);
        if causes.is_empty() {
            break;
        }
        let mut body = std::mem::take(&mut function.body);
        mask::mask_causes(&mut body, &causes, function, &mut escaping);
        function.body = body;
    }
    escaping.sort_unstable();
    escaping.dedup();
    escaping
}

pub fn has_barrier(statements: &[Statement]) -> bool {
    instructions(statements).iter().any(|instruction| instruction.action.is_collective())
}
