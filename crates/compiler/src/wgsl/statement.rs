//! Statements as WGSL.
//!
//! A block is a `switch` with one case, so that `break` leaves it. An exit through several blocks or loops sets a flag,
//! which is tested after each.

use std::fmt::{Arguments, Write};

use super::{Module, expression::LANES};
use crate::{
    barrier::has_barrier,
    check::tree::AtomicOp,
    error::{Error, Result},
    ir::{Action, Array, Instruction, Label, Statement, Value},
    limits,
    scalar::Scalar,
};

pub struct Writer<'a> {
    module: &'a Module<'a>,
    text: String,
    depth: usize,
    branches: usize,
    /// The blocks and loops around this place that `break` can leave.
    open: Vec<Open>,
}

struct Open {
    label: Label,
    has_flag: bool,
    /// The outer labels that exits from within it go to.
    passing: Vec<Label>,
}

impl<'a> Writer<'a> {
    pub fn body(module: &'a Module) -> Result<String> {
        let mut writer = Self { module, text: String::new(), depth: 0, branches: 0, open: Vec::new() };
        let body = &module.kernel.function.body;
        // A browser takes work-items to have parted for good after a statement that may return.
        writer.nested(body, !has_barrier(body))?;
        Ok(writer.text)
    }

    fn line(&mut self, text: Arguments) {
        _ = writeln!(self.text, "{:indent$}{text}", "", indent = 2 * self.depth);
    }

    fn nested(&mut self, statements: &[Statement], ends_kernel: bool) -> Result<()> {
        if self.depth == limits::WGSL_NESTING {
            let most = limits::WGSL_NESTING;
            return Err(Error::new(format!(
                "its branches and loops are nested more than {most} deep, counting through calls"
            )));
        }
        self.depth += 1;
        self.list(statements, ends_kernel)?;
        self.depth -= 1;
        Ok(())
    }

    /// If the kernel ends with these statements, then a block that ends them is left by `return`.
    fn list(&mut self, statements: &[Statement], ends_kernel: bool) -> Result<()> {
        for (index, statement) in statements.iter().enumerate() {
            let ends_kernel = ends_kernel && index + 1 == statements.len();
            match statement {
                Statement::Let(value) => {
                    self.define(*value, &self.module.expression(&self.module.kernel.function.nodes[*value]))
                }
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::If(condition, then, otherwise) => self.branch(*condition, then, otherwise, ends_kernel)?,
                Statement::Block(_, body) if ends_kernel => self.list(body, true)?,
                Statement::Block(label, body) => self.breakable(*label, ["switch 0u { default {", "} }"], body)?,
                Statement::Loop(label, body) => self.breakable(*label, ["loop {", "}"], body)?,
                Statement::Exit(label) => self.exit(*label),
            }
        }
        Ok(())
    }

    fn define(&mut self, value: Value, expression: &str) {
        let keyword = if self.module.escaping.binary_search(&value).is_ok() { "" } else { "let " };
        self.line(format_args!("{keyword}v{value} = {expression};"));
    }

    fn branch(
        &mut self,
        condition: Value,
        then: &[Statement],
        otherwise: &[Statement],
        ends_kernel: bool,
    ) -> Result<()> {
        self.branches += 1;
        if self.branches > limits::BRANCHES {
            let message = format!("the kernel has more than {} branches once its calls are inlined", limits::BRANCHES);
            return Err(Error::new(message).with_hint("replace repeated calls with a loop, or many cases with a table"));
        }
        let (sign, first, second) = if then.is_empty() { ("!", otherwise, then) } else { ("", then, otherwise) };
        self.line(format_args!("if {sign}{} {{", self.module.value(condition)));
        self.nested(first, ends_kernel)?;
        if !second.is_empty() {
            self.line(format_args!("}} else {{"));
            self.nested(second, ends_kernel)?;
        }
        self.line(format_args!("}}"));
        Ok(())
    }

    fn breakable(&mut self, label: Label, [start, end]: [&str; 2], body: &[Statement]) -> Result<()> {
        let position = self.text.len();
        self.line(format_args!("{start}"));
        self.open.push(Open { label, has_flag: false, passing: Vec::new() });
        self.nested(body, false)?;
        self.line(format_args!("{end}"));
        let Open { has_flag, passing, .. } = self.open.pop().expect("it was opened above");
        if has_flag {
            self.text
                .insert_str(position, &format!("{:indent$}var exit{label} = false;\n", "", indent = 2 * self.depth));
        }
        for outer in passing {
            self.line(format_args!("if exit{outer} {{ break; }}"));
        }
        Ok(())
    }

    fn exit(&mut self, label: Label) {
        let Some(target) = self.open.iter().rposition(|open| open.label == label) else {
            return self.line(format_args!("return;"));
        };
        if target + 1 < self.open.len() {
            self.open[target].has_flag = true;
            for open in self.open[target + 1..].iter_mut().filter(|open| !open.passing.contains(&label)) {
                open.passing.push(label);
            }
            self.line(format_args!("exit{label} = true;"));
        }
        self.line(format_args!("break;"));
    }

    fn instruction(&mut self, Instruction { action, operands, results }: &Instruction) {
        let module = self.module;
        let texts = Vec::from_iter(operands.iter().map(|&operand| module.value(operand)));
        match *action {
            Action::Get(register) => self.define(results[0], &module.register_name(register)),
            Action::Set(register) => self.line(format_args!("{} = {};", module.register_name(register), texts[0])),
            Action::Read(array) => self.read(array, operands, results),
            Action::Write(array) => {
                let (element, words) = (self.element(array, operands[0]), texts[1..].join(", "));
                match (module.layout.arrays[&array].is_atomic, texts.len() - 1) {
                    (true, 1) => self.line(format_args!("atomicStore(&{element}, {words});")),
                    (true, _) => self.line(format_args!("atomicStore(&{element}, join_words(vec2u({words})));")),
                    (false, 1) => self.line(format_args!("{element} = {words};")),
                    (false, count) => self.line(format_args!("{element} = vec{count}u({words});")),
                }
            }
            Action::Update(array, op) => self.update(&self.element(array, operands[0]), op, &texts[1..], results[0]),
            Action::Barrier { local, global } => {
                if global {
                    self.line(format_args!("storageBarrier();"));
                }
                if local {
                    self.line(format_args!("workgroupBarrier();"));
                }
            }
            Action::Vote => self.define(results[0], &format!("any_in_group({})", texts[0])),
            Action::Check(index) => {
                let (holds, position, extent) = (&texts[0], texts[1..4].join(", "), texts[4..].join(", "));
                self.line(format_args!("check({holds}, {}u, vec3u({position}), vec3u({extent}));", index + 1));
            }
            Action::Load(_) | Action::Store(_) | Action::Atomic(..) => unreachable!("accesses have been resolved"),
        }
    }

    /// wgpu keeps an index inside its array. WGSL refuses a constant one that is not.
    fn element(&self, array: Array, index: Value) -> String {
        let name = self.module.array_name(array);
        let last = self.module.array_length(array).map_or(i32::MAX as u32 / 16, |length| length - 1);
        let constant = self.module.kernel.function.as_constant(index).map(|index| last.min(index as u32));
        match (constant, self.module.rows.get(&array)) {
            (Some(index), Some(row)) => format!("{name}[{}][{}]", index / row, index % row),
            (Some(index), None) => format!("{name}[{index}]"),
            (None, Some(&row)) => name + &self.module.row_and_column(index, row),
            (None, None) => format!("{name}[{}]", self.module.value(index)),
        }
    }

    fn read(&mut self, array: Array, operands: &[Value], results: &[Value]) {
        let mut element = self.element(array, operands[0]);
        let shape = self.module.layout.arrays[&array];
        if shape.is_atomic {
            element = format!("atomicLoad(&{element})");
            if shape.words == 2 {
                element = format!("split_words({element})");
            }
        }
        match (operands, results) {
            (&[_, word], _) => self.define(results[0], &format!("{element}[{}]", self.module.value(word))),
            (_, &[only]) => self.define(only, &element),
            _ => {
                self.line(format_args!("let words{} = {element};", results[0]));
                for (&result, lane) in results.iter().zip(LANES) {
                    self.define(result, &format!("words{}.{lane}", results[0]));
                }
            }
        }
    }

    fn update(&mut self, element: &str, op: AtomicOp, operands: &[String], result: Value) {
        if self.module.kernel.function.nodes[result].ty == Scalar::ULong {
            let operands = Vec::from_iter(operands.iter().map(|operand| format!("join_words({operand})")));
            let old = self.atomic(element, op, &operands, result);
            self.define(result, &format!("split_words({old})"));
        } else {
            let old = self.atomic(element, op, operands, result);
            self.define(result, &old);
        }
    }

    /// Returns an expression for the element's old value, which must be evaluated once.
    fn atomic(&mut self, element: &str, op: AtomicOp, operands: &[String], result: Value) -> String {
        let [expected, value] = operands else {
            return format!("atomic{op:?}(&{element}, {})", operands[0]);
        };
        // WGSL's exchange may fail for no reason, and OpenCL's may not.
        self.line(format_args!("var old{result} = {expected};"));
        self.line(format_args!("loop {{"));
        self.line(format_args!("  let attempt = atomicCompareExchangeWeak(&{element}, {expected}, {value});"));
        self.line(format_args!("  old{result} = attempt.old_value;"));
        self.line(format_args!("  if attempt.exchanged || attempt.old_value != {expected} {{ break; }}"));
        self.line(format_args!("}}"));
        format!("old{result}")
    }
}
