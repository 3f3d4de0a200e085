//! Finds out whether the driver has ended a loop early.
//!
//! Such a driver counts the rounds of all loops together, and once they are used up each loop ends after one round. So
//! a short loop after the kernel shows whether that happened.

use super::Module;
use crate::shader::{Binding, word};

/// The body of the entry point. The kernel is a function of its own, so that it can return early.
pub const CALLS: &str = "  run(global_id, local_id, group_id);\n  report_overrun();\n";

pub fn has_loop(wgsl: &str) -> bool {
    wgsl.contains("loop {") || wgsl.contains("for (")
}

impl Module<'_> {
    /// The functions that [`CALLS`] calls.
    pub(super) fn with_overrun_check(&self, body: &str, binding: usize) -> String {
        let mut name = self.name.as_bytes().to_vec();
        name.resize(Binding::OVERRUN_BYTES, 0);
        let words = Vec::from_iter(name.as_chunks().0.iter().map(|&bytes| format!("{}u", u32::from_le_bytes(bytes))));
        let (count, words, zero) = (words.len(), words.join(", "), self.parameter(word::ZERO));
        format!(
            "
fn run(global_id: vec3u, local_id: vec3u, group_id: vec3u) {{
{body}}}

@group(0) @binding({binding}) var<storage, read_write> overrun: array<u32, {count}>;

fn report_overrun() {{
  var rounds = 0u;
  while rounds < {zero} + 4u {{ rounds++; }}
  if rounds < 4u {{ overrun = array({words}); }}
}}
"
        )
    }
}
