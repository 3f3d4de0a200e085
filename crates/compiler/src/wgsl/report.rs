//! Reports the first check that a work-item failed, once it has run the kernel.

use super::Module;
use crate::shader::word;

/// The body of the entry point. The kernel is a function of its own, so that it can return early.
pub const CALLS: &str = "  run(global_id, local_id, group_id);\n  report(global_id);\n";

pub fn has_loop(wgsl: &str) -> bool {
    wgsl.contains("loop {") || wgsl.contains("for (")
}

impl Module<'_> {
    /// The functions that [`CALLS`] calls. They write what [`crate::Shader::fault`] reads.
    pub(super) fn with_report(&self, body: &str, loop_check: Option<usize>) -> String {
        let vector = |first: u32| [0, 1, 2].map(|axis| self.parameter(first + axis)).join(", ");
        let (first_group, offset) = (vector(word::FIRST_GROUP), vector(word::GLOBAL_OFFSET));
        let ([x, y, z], start) = (self.group_size, self.parameter(word::REPORT));
        let check_loops = loop_check.map(|number| self.check_loops(number)).unwrap_or_default();
        format!(
            "
fn run(global_id: vec3u, local_id: vec3u, group_id: vec3u) {{
{body}}}

var<private> failed_check: u32;
var<private> failed_position: vec3u;
var<private> failed_extent: vec3u;

fn check(holds: bool, number: u32, position: vec3u, extent: vec3u) {{
  let is_first = !holds & (failed_check == 0u);
  failed_check = select(failed_check, number, is_first);
  failed_position = select(failed_position, position, is_first);
  failed_extent = select(failed_extent, extent, is_first);
}}

fn write_three(first: u32, words: vec3u) {{
  atomicStore(&messages[first], words.x);
  atomicStore(&messages[first + 1u], words.y);
  atomicStore(&messages[first + 2u], words.z);
}}

fn report(global_id: vec3u) {{
{check_loops}  let start = {start};
  if failed_check != 0u && atomicExchange(&messages[start], 1u) == 0u {{
    atomicStore(&messages[start + 1u], failed_check);
    write_three(start + 2u, global_id + vec3u({first_group}) * vec3u({x}, {y}, {z}) + vec3u({offset}));
    write_three(start + 5u, failed_position);
    write_three(start + 8u, failed_extent);
  }}
}}
"
        )
    }

    /// A driver that limits loops counts the rounds of all of them together, and once those are used up each loop ends
    /// after one round. So a short loop after the kernel shows whether that happened.
    fn check_loops(&self, number: usize) -> String {
        let zero = self.parameter(word::ZERO);
        format!(
            "  var rounds = 0u;
  while rounds < {zero} + 4u {{ rounds++; }}
  check(rounds == 4u, {number}u, vec3u(), vec3u());
"
        )
    }
}
