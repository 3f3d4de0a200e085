//! Builds a function anew. That simplifies it, and lets a pass replace its accesses to memory.

use foldhash::HashMap;

use super::*;

/// Copies `old` into `builder`, which has the same registers.
///
/// `replace` gets each instruction on memory, and the new value for each old one. It either builds what stands for the
/// instruction and returns the results, or returns nothing to keep it.
pub fn rewrite(
    old: &Function,
    mut builder: Builder,
    replace: &mut dyn FnMut(&mut Builder, &Instruction, &[Value]) -> Option<Vec<Value>>,
) -> Function {
    let values = old.nodes.iter().map(|&node| if node.is_fixed() { builder.intern(node) } else { 0 }).collect();
    let mut rewriter = Rewriter { old, builder, replace, values, labels: HashMap::default() };
    rewriter.list(&old.body);
    rewriter.builder.function
}

impl Builder {
    /// An empty function with the registers of another.
    pub fn with_registers_of(old: &Function) -> Self {
        let mut builder = Self::default();
        builder.function.registers = old.registers.clone();
        builder
    }
}

struct Rewriter<'a, Replace: ?Sized> {
    old: &'a Function,
    builder: Builder,
    replace: &'a mut Replace,
    /// The new value for each old one that has been computed.
    values: Vec<Value>,
    labels: HashMap<Label, Label>,
}

impl<Replace: FnMut(&mut Builder, &Instruction, &[Value]) -> Option<Vec<Value>> + ?Sized> Rewriter<'_, Replace> {
    fn list(&mut self, statements: &[Statement]) {
        for statement in statements {
            if self.builder.has_exited() {
                return;
            }
            match statement {
                Statement::Let(value) => {
                    let node = &self.old.nodes[*value];
                    let mut operands = [0; 3];
                    for (new, &old) in operands.iter_mut().zip(node.operands()) {
                        *new = self.values[old];
                    }
                    self.values[*value] = self.builder.compute(node.op, node.ty, &operands[..node.operands().len()]);
                }
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::If(condition, then, otherwise) => self.branch(*condition, then, otherwise),
                Statement::Block(label, body) => {
                    self.labels.insert(*label, self.builder.begin_block());
                    self.list(body);
                    self.builder.end_block();
                }
                Statement::Loop(label, body) => {
                    self.labels.insert(*label, self.builder.begin_loop(&assigned_registers(body)));
                    self.list(body);
                    self.builder.end_loop();
                }
                Statement::Exit(label) => self.builder.exit(self.labels[label]),
            }
        }
    }

    fn branch(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement]) {
        let condition = self.values[condition];
        if let Some(holds) = self.builder.as_constant(condition) {
            return self.list(if holds != 0 { then } else { otherwise });
        }
        let [then, otherwise] = [then, otherwise].map(|statements| {
            self.builder.begin();
            self.list(statements);
            self.builder.end()
        });
        self.builder.branch(condition, then, otherwise);
    }

    fn instruction(&mut self, instruction: &Instruction) {
        let operands = Vec::from_iter(instruction.operands.iter().map(|&operand| self.values[operand]));
        let results = match instruction.action {
            Action::Get(register) => vec![self.builder.get(register)],
            Action::Set(register) => return self.builder.set(register, operands[0]),
            action => (self.replace)(&mut self.builder, instruction, &self.values).unwrap_or_else(|| {
                let types = Vec::from_iter(instruction.results.iter().map(|&result| self.old.nodes[result].ty));
                self.builder.instruction(action, &operands, &types)
            }),
        };
        for (&old, new) in instruction.results.iter().zip(results) {
            self.values[old] = new;
        }
    }
}

fn assigned_registers(statements: &[Statement]) -> Vec<Register> {
    let mut registers = Vec::new();
    for instruction in instructions(statements) {
        if let Action::Set(register) = instruction.action {
            registers.push(register);
        }
    }
    registers
}
