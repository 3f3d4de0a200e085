//! The last stage: writes a function as WGSL, with the arrays that it uses.

mod expression;
mod report;
mod rows;
mod statement;

use std::fmt::Write;

use foldhash::HashMap;

pub use self::rows::row_lengths;
use self::statement::Writer;
use crate::{
    error::Result,
    fault::{Check, FaultKind},
    ir::{Action, Array, Value, instructions},
    lower::Lowered,
    memory::{ElementLayout, Layout},
    options::Features,
    scalar::Scalar,
    shader::{Binding, ParameterLayout, Shader},
    source::{Sources, Span},
};

/// Functions that a shader may call, with an empty line after each. One calls only those above it.
const HELPERS: &str = include_str!("helpers.wgsl");

/// The ids are named after [`crate::ir::Id`].
const ENTRY_POINT: &str = "fn main(
    @builtin(global_invocation_id) global_id: vec3u,
    @builtin(local_invocation_id) local_id: vec3u,
    @builtin(workgroup_id) group_id: vec3u,
) {
";

/// All that the WGSL is made from.
pub struct Module<'a> {
    pub kernel: &'a Lowered,
    pub layout: &'a Layout,
    pub features: Features,
    pub group_size: [u32; 3],
    /// In order, the values that are used outside the statements that compute them.
    pub escaping: &'a [Value],
    /// What [`row_lengths`] returns.
    pub rows: HashMap<Array, u32>,
}

impl Module<'_> {
    /// `span` is the place of the kernel.
    pub fn shader(&self, span: Span, sources: &Sources) -> Result<Shader> {
        let (mut wgsl, mut bindings, mut local_bytes) = (String::new(), Vec::new(), 0);
        for (&array, shape) in &self.layout.arrays {
            let (name, ty) = (self.array_name(array), self.array_type(array));
            let access = if shape.is_written { "storage, read_write" } else { "storage" };
            let (binding, space) = match array {
                Array::Parameters => (Binding::Parameters, "uniform"),
                Array::Constants => (Binding::Constants(self.padded_constants()), "uniform"),
                Array::Buffer { allocation } => (Binding::Buffer { allocation, writable: shape.is_written }, access),
                Array::Local(object) => {
                    local_bytes += self.kernel.objects[object].bytes.next_multiple_of(16);
                    _ = writeln!(wgsl, "var<workgroup> {name}: {ty};");
                    continue;
                }
                Array::Messages | Array::Private(_) => continue,
            };
            _ = writeln!(wgsl, "@group(0) @binding({}) var<{space}> {name}: {ty};", bindings.len());
            bindings.push(binding);
        }
        if instructions(&self.kernel.function.body).iter().any(|instruction| matches!(instruction.action, Action::Vote))
        {
            local_bytes += 16;
            wgsl += "var<workgroup> ballot: u32;\n";
        }

        let mut body = self.variables() + &Writer::body(self)?;
        let mut helpers = helpers_for(&body);
        let (mut checks, mut loop_check) = (self.kernel.checks.clone(), None);
        if self.features.limited_loops && (report::has_loop(&body) || report::has_loop(&helpers)) {
            checks.push(Check { place: span, kind: FaultKind::LoopLimit, stride: 0 });
            loop_check = Some(checks.len());
        }
        if !checks.is_empty() {
            helpers += &self.with_report(&body, loop_check);
            body = report::CALLS.into();
        }
        if !checks.is_empty() || !self.kernel.prints.is_empty() {
            let binding = bindings.len();
            _ = writeln!(wgsl, "@group(0) @binding({binding}) var<storage, read_write> messages: array<atomic<u32>>;");
            bindings.push(Binding::Messages);
        }
        let [x, y, z] = self.group_size;
        _ = write!(wgsl, "\n@compute @workgroup_size({x}, {y}, {z})\n{ENTRY_POINT}{body}}}\n{helpers}");
        let layout = ParameterLayout {
            slots: self.kernel.slots.clone(),
            group_size: self.group_size,
            first_free_address: self.layout.first_free_address,
            compares_addresses: self.layout.compares_addresses,
        };
        let (parameter_bytes, prints) = (16 * self.kernel.parameter_words.div_ceil(4), self.kernel.prints.clone());
        let checks = checks.into_iter().map(|Check { place, kind, stride }| Check {
            place: sources.locate(place),
            kind,
            stride,
        });
        let strings = if prints.is_empty() { Vec::new() } else { self.kernel.constants.clone() };
        Ok(Shader { wgsl, bindings, parameter_bytes, local_bytes, prints, strings, checks: checks.collect(), layout })
    }

    fn padded_constants(&self) -> Vec<u8> {
        let mut bytes = self.kernel.constants.clone();
        bytes.resize(bytes.len().next_multiple_of(16), 0);
        bytes
    }

    /// The declarations at the top of the entry point.
    fn variables(&self) -> String {
        let (function, mut text) = (&self.kernel.function, String::new());
        for &array in self.layout.arrays.keys().filter(|array| matches!(array, Array::Private(_))) {
            _ = writeln!(text, "  var {}: {};", self.array_name(array), self.array_type(array));
        }
        let mut is_used = vec![false; function.registers.len()];
        for instruction in instructions(&function.body) {
            if let Action::Get(register) | Action::Set(register) = instruction.action {
                is_used[register] = true;
            }
        }
        for (register, info) in function.registers.iter().enumerate().filter(|(register, _)| is_used[*register]) {
            _ = writeln!(text, "  var {}: {};", self.register_name(register), self.type_name(info.ty));
        }
        for &value in self.escaping {
            _ = writeln!(text, "  var v{value}: {};", self.type_name(function.nodes[value].ty));
        }
        text
    }

    fn type_name(&self, scalar: Scalar) -> &'static str {
        match scalar {
            Scalar::Bool => "bool",
            Scalar::Int => "i32",
            Scalar::ULong => "vec2u",
            Scalar::Float => "f32",
            Scalar::Double => "f64",
            _ => "u32",
        }
    }

    fn register_name(&self, register: usize) -> String {
        format!("{}_{register}", identifier(&self.kernel.function.registers[register].name))
    }

    fn array_name(&self, array: Array) -> String {
        match array {
            Array::Parameters => "parameters".into(),
            Array::Constants => "constants".into(),
            Array::Messages => "messages".into(),
            Array::Buffer { allocation } => format!("buffer{allocation}"),
            Array::Local(object) | Array::Private(object) => {
                format!("{}_array{object}", identifier(&self.kernel.objects[object].name))
            }
        }
    }

    /// The number of its elements, unless the binding decides that.
    fn array_length(&self, array: Array) -> Option<u32> {
        let bytes = match array {
            Array::Parameters => 4 * self.kernel.parameter_words,
            Array::Constants => self.kernel.constants.len() as u32,
            Array::Local(object) | Array::Private(object) => self.kernel.objects[object].bytes,
            Array::Buffer { .. } | Array::Messages => return None,
        };
        Some(bytes.div_ceil(4 * self.layout.arrays[&array].words).max(1))
    }

    fn array_type(&self, array: Array) -> String {
        let element = match self.layout.arrays[&array] {
            ElementLayout { is_atomic: true, words, .. } => format!("atomic<u{}>", 32 * words),
            ElementLayout { words: 1, .. } => "u32".into(),
            ElementLayout { words, .. } => format!("vec{words}u"),
        };
        match (self.array_length(array), self.rows.get(&array)) {
            (Some(length), Some(row)) => format!("array<array<{element}, {row}>, {}>", length / row),
            (Some(length), None) => format!("array<{element}, {length}>"),
            (None, _) => format!("array<{element}>"),
        }
    }
}

/// The start of a WGSL name for a name of OpenCL C.
fn identifier(name: &str) -> &str {
    let name = name.trim_start_matches(|letter: char| !letter.is_ascii_alphabetic());
    let end = name.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_').unwrap_or(name.len());
    if end == 0 { "unnamed" } else { &name[..end.min(32)] }
}

/// The helpers that a body calls, and those that they call.
fn helpers_for(body: &str) -> String {
    let mut text = String::new();
    for helper in HELPERS.rsplit("\n\n") {
        let Some((_, signature)) = helper.split_once("fn ") else { continue };
        let call = signature.split_inclusive('(').next().unwrap_or(signature);
        if body.contains(call) || text.contains(call) {
            _ = writeln!(text, "\n{}", helper.trim_end());
        }
    }
    text
}
