//! Finds what may keep some work-items of a group from a barrier. It proves no more than WGSL's own analysis does.

use foldhash::{HashMap, HashSet};

use crate::{
    ir::{Action, Array, Function, Id, Instruction, Label, Op, Statement, Value},
    memory::Layout,
};

/// A statement in which work-items may part.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub enum Cause {
    /// A branch on this value.
    Condition(Value),
    /// A block or a loop that only some of them leave.
    Exit(Label),
}

impl Cause {
    pub fn of(statement: &Statement) -> Option<Self> {
        match *statement {
            Statement::If(condition, ..) => Some(Self::Condition(condition)),
            Statement::Block(label, _) | Statement::Loop(label, _) => Some(Self::Exit(label)),
            _ => None,
        }
    }
}

/// The outermost cause for each barrier that has one.
pub fn causes_of_divergence(function: &Function, layout: &Layout) -> HashSet<Cause> {
    let mut analysis = Analysis {
        function,
        layout,
        varying_values: function
            .nodes
            .iter()
            .map(|node| matches!(node.op, Op::Id(Id::Global | Id::Local, _)))
            .collect(),
        varying_registers: vec![false; function.registers.len()],
        open: Vec::new(),
        diverged: None,
        diverging_loops: HashMap::default(),
        causes: HashSet::default(),
        has_changed: true,
    };
    while analysis.has_changed {
        analysis.has_changed = false;
        analysis.causes.clear();
        analysis.list(&function.body);
    }
    analysis.causes
}

struct Analysis<'a> {
    function: &'a Function,
    layout: &'a Layout,
    varying_values: Vec<bool>,
    varying_registers: Vec<bool>,
    /// The statements around this one.
    open: Vec<&'a Statement>,
    /// The index in `open` of the outermost statement in which the work-items have parted.
    diverged: Option<usize>,
    /// What `diverged` is from the second round of a loop on.
    diverging_loops: HashMap<Label, usize>,
    causes: HashSet<Cause>,
    has_changed: bool,
}

impl<'a> Analysis<'a> {
    fn list(&mut self, statements: &'a [Statement]) {
        for statement in statements {
            let depth = self.open.len();
            self.open.push(statement);
            match statement {
                Statement::Let(value) => {
                    self.varying_values[*value] = self.varies(self.function.nodes[*value].operands())
                }
                Statement::Do(instruction) => self.instruction(instruction),
                Statement::If(condition, then, otherwise) => {
                    if self.varying_values[*condition] {
                        self.diverge(depth);
                    }
                    self.list(then);
                    self.list(otherwise);
                }
                Statement::Block(label, body) | Statement::Loop(label, body) => {
                    if let Some(&cause) = self.diverging_loops.get(label) {
                        self.diverge(cause);
                    }
                    self.list(body);
                }
                Statement::Exit(label) => self.exit(*label),
            }
            self.open.pop();
            // The work-items meet again where the statement in which they parted ends.
            self.diverged = self.diverged.filter(|&cause| cause < depth);
        }
    }

    fn diverge(&mut self, depth: usize) {
        self.diverged = Some(self.diverged.map_or(depth, |earlier| earlier.min(depth)));
    }

    /// Whether something that is computed here from these values may differ between work-items.
    fn varies(&self, operands: &[Value]) -> bool {
        self.diverged.is_some() || operands.iter().any(|&operand| self.varying_values[operand])
    }

    fn instruction(&mut self, Instruction { action, operands, results }: &Instruction) {
        let varies = self.varies(operands);
        let result_varies = match *action {
            Action::Get(register) => varies || self.varying_registers[register],
            Action::Set(register) => {
                self.has_changed |= varies && !self.varying_registers[register];
                self.varying_registers[register] |= varies;
                false
            }
            Action::Read(array @ (Array::Parameters | Array::Constants | Array::Buffer { .. })) => {
                varies || self.layout.arrays[&array].is_written
            }
            Action::Barrier { .. } | Action::Vote => {
                self.causes.extend(self.diverged.and_then(|depth| Cause::of(self.open[depth])));
                self.diverged.is_some()
            }
            _ => true,
        };
        for &result in results {
            self.varying_values[result] = result_varies;
        }
    }

    fn exit(&mut self, label: Label) {
        let is_target = |statement: &&Statement| Cause::of(statement) == Some(Cause::Exit(label));
        let (Some(_), Some(target)) = (self.diverged, self.open.iter().rposition(is_target)) else { return };
        self.diverge(target);
        for statement in &self.open[target..] {
            if let Statement::Loop(left, _) = statement
                && self.diverging_loops.get(left).is_none_or(|&cause| cause > target)
            {
                self.diverging_loops.insert(*left, target);
                self.has_changed = true;
            }
        }
    }
}
