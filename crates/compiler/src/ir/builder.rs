//! Builds a function statement by statement. It reuses values, and remembers what each register holds.

use std::sync::Arc;

use foldhash::HashMap;
use smallvec::smallvec;

use super::*;
use crate::{fault::Check, shader::word};

/// A choice whose arms compute at most this many values computes them all, and needs no branch.
const MOST_SPECULATED: usize = 12;

#[derive(Default)]
pub struct Builder {
    /// Its body is the list of statements that is being built.
    pub function: Function,
    /// How many branches have been added.
    pub branches: usize,
    /// Whether the end of that list cannot be reached.
    has_exited: bool,
    /// The lists around it.
    scopes: Vec<Scope>,
    /// The blocks and loops around it.
    targets: Vec<Target>,
    /// The values that can be used here.
    available: HashMap<Node, Value>,
    /// Those of `available` that end with their scope, in order.
    computed: Vec<Value>,
    /// What each register holds here.
    known: HashMap<Register, Value>,
    /// Each change of `known`, with what it replaced.
    changes: Vec<(Register, Option<Value>)>,
    /// Each register that has been set, in order.
    writes: Vec<Register>,
}

/// The builder as it was when a list began.
struct Scope {
    statements: Vec<Statement>,
    has_exited: bool,
    computed: usize,
    changes: usize,
    writes: usize,
}

struct Target {
    label: Label,
    exits: usize,
    /// Whether there is an exit to it or past it.
    is_left: bool,
}

/// A finished list of statements.
pub struct Arm {
    statements: Vec<Statement>,
    has_exited: bool,
    first_write: usize,
}

impl Builder {
    pub fn has_exited(&self) -> bool {
        self.has_exited
    }

    pub fn node(&self, value: Value) -> Node {
        self.function.nodes[value]
    }

    pub fn type_of(&self, value: Value) -> Scalar {
        self.function.nodes[value].ty
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        self.function.as_constant(value)
    }

    fn push(&mut self, statement: Statement) {
        if !self.has_exited {
            self.function.body.push(statement);
        }
    }

    /// The value of a node, exactly as it is.
    pub(super) fn intern(&mut self, node: Node) -> Value {
        if let Some(&value) = self.available.get(&node) {
            return value;
        }
        let value = self.function.add_node(node);
        self.available.insert(node, value);
        if !node.is_fixed() {
            self.computed.push(value);
            self.push(Statement::Let(value));
        }
        value
    }

    /// Adds an instruction whose results have these types.
    pub fn instruction(&mut self, action: Action, operands: &[Value], types: &[Scalar]) -> Vec<Value> {
        let results = Vec::from_iter(types.iter().map(|&ty| self.function.add_node(Node::new(Op::Result, ty, &[]))));
        self.push(Statement::Do(Instruction { action, operands: operands.into(), results: results[..].into() }));
        results
    }

    /// Adds a check to the list and to the function, unless it is known to hold.
    pub fn check(&mut self, checks: &mut Vec<Check<Span>>, check: Check<Span>, holds: Value, details: [Value; 6]) {
        if self.as_constant(holds) != Some(1) {
            self.instruction(Action::Check(checks.len()), &[&[holds], &details[..]].concat(), &[]);
            checks.push(check);
        }
    }

    pub fn register(&mut self, name: &Arc<str>, ty: Scalar) -> Register {
        self.function.add_register(name.clone(), ty)
    }

    pub fn get(&mut self, register: Register) -> Value {
        if let Some(&value) = self.known.get(&register) {
            return value;
        }
        let value = self.instruction(Action::Get(register), &[], &[self.function.registers[register].ty])[0];
        self.remember(register, value);
        value
    }

    pub fn set(&mut self, register: Register, value: Value) {
        self.instruction(Action::Set(register), &[value], &[]);
        self.writes.push(register);
        self.remember(register, value);
    }

    fn remember(&mut self, register: Register, value: Value) {
        self.changes.push((register, self.known.insert(register, value)));
    }

    fn forget(&mut self, register: Register) {
        if let Some(old) = self.known.remove(&register) {
            self.changes.push((register, Some(old)));
        }
    }

    fn forget_writes(&mut self, first: usize) {
        for index in first..self.writes.len() {
            self.forget(self.writes[index]);
        }
    }

    /// Starts a list of statements, for an arm of a branch.
    pub fn begin(&mut self) {
        self.scopes.push(Scope {
            statements: std::mem::take(&mut self.function.body),
            has_exited: self.has_exited,
            computed: self.computed.len(),
            changes: self.changes.len(),
            writes: self.writes.len(),
        });
    }

    /// Ends that list, and forgets what was learned in it.
    pub fn end(&mut self) -> Arm {
        let scope = self.scopes.pop().expect("a list has begun");
        for value in self.computed.drain(scope.computed..) {
            self.available.remove(&self.function.nodes[value]);
        }
        for (register, old) in self.changes.drain(scope.changes..).rev() {
            match old {
                Some(value) => self.known.insert(register, value),
                None => self.known.remove(&register),
            };
        }
        self.function.body.shrink_to_fit();
        Arm {
            statements: std::mem::replace(&mut self.function.body, scope.statements),
            has_exited: std::mem::replace(&mut self.has_exited, scope.has_exited),
            first_write: scope.writes,
        }
    }

    pub fn branch(&mut self, condition: Value, then: Arm, otherwise: Arm) {
        self.forget_writes(then.first_write.min(otherwise.first_write));
        if !then.statements.is_empty() || !otherwise.statements.is_empty() {
            self.branches += 1;
            self.push(Statement::If(condition, then.statements, otherwise.statements));
        }
        self.has_exited |= then.has_exited && otherwise.has_exited;
    }

    /// Adds a branch whose arms each end with values, and returns those of the arm that runs.
    pub fn choose(&mut self, condition: Value, mut arms: [(Arm, Vec<Value>); 2]) -> Vec<Value> {
        let statements = || arms.iter().flat_map(|(arm, _)| &arm.statements);
        if statements().count() <= MOST_SPECULATED && statements().all(|statement| self.is_cheap(statement)) {
            let [(then, then_values), (otherwise, other_values)] = arms;
            for statement in then.statements.into_iter().chain(otherwise.statements) {
                self.push(statement);
            }
            return then_values.into_iter().zip(other_values).map(|(a, b)| self.select(condition, a, b)).collect();
        }
        let name = "choice".into();
        let registers = Vec::from_iter(arms[0].1.iter().map(|&value| self.register(&name, self.type_of(value))));
        for (arm, values) in arms.iter_mut().filter(|(arm, _)| !arm.has_exited) {
            arm.statements.reserve_exact(registers.len());
            for (&register, &value) in registers.iter().zip(values.iter()) {
                let set =
                    Instruction { action: Action::Set(register), operands: smallvec![value], results: smallvec![] };
                arm.statements.push(Statement::Do(set));
            }
        }
        let [(then, _), (otherwise, _)] = arms;
        self.branch(condition, then, otherwise);
        registers.into_iter().map(|register| self.get(register)).collect()
    }

    fn is_cheap(&self, statement: &Statement) -> bool {
        match statement {
            Statement::Let(value) => !matches!(self.node(*value).op, Op::Binary(BinaryOp::Divide, _)),
            Statement::Do(instruction) => matches!(instruction.action, Action::Get(_)),
            _ => false,
        }
    }

    /// [`Self::choose`] for arms that need only the builder.
    pub fn if_else(
        &mut self,
        condition: Value,
        then: impl FnOnce(&mut Self) -> Vec<Value>,
        otherwise: impl FnOnce(&mut Self) -> Vec<Value>,
    ) -> Vec<Value> {
        if let Some(holds) = self.as_constant(condition) {
            return if holds != 0 { then(self) } else { otherwise(self) };
        }
        self.begin();
        let values = then(self);
        let then = (self.end(), values);
        self.begin();
        let values = otherwise(self);
        let otherwise = (self.end(), values);
        self.choose(condition, [then, otherwise])
    }

    pub fn when(&mut self, condition: Value, then: impl FnOnce(&mut Self)) {
        let then = |builder: &mut Self| {
            then(builder);
            Vec::new()
        };
        self.if_else(condition, then, |_| Vec::new());
    }

    pub fn begin_block(&mut self) -> Label {
        let label = self.function.add_label();
        self.targets.push(Target { label, exits: 0, is_left: false });
        self.begin();
        label
    }

    pub fn end_block(&mut self) {
        let Target { label, mut exits, .. } = self.targets.pop().expect("a block has begun");
        if matches!(self.function.body.last(), Some(&Statement::Exit(target)) if target == label) {
            self.function.body.pop();
            self.has_exited = false;
            exits -= 1;
        }
        if exits == 0 {
            // The statements join the list around them, and all that is known stays so.
            let outer = self.scopes.pop().expect("a block has begun").statements;
            let inner = std::mem::replace(&mut self.function.body, outer);
            self.function.body.extend(inner);
            return;
        }
        let body = self.end();
        self.forget_writes(body.first_write);
        self.push(Statement::Block(label, body.statements));
    }

    /// `assigned` has every register from outside the loop that the loop sets.
    pub fn begin_loop(&mut self, assigned: &[Register]) -> Label {
        for &register in assigned {
            self.forget(register);
        }
        self.begin_block()
    }

    pub fn end_loop(&mut self) {
        // WGSL refuses a loop with no way out, so an endless one gets an exit that is never taken.
        if let Some(&Target { label, is_left: false, .. }) = self.targets.last() {
            let zero = self.parameter(word::ZERO);
            let never = self.with_uint(BinaryOp::NotEqual, zero, 0);
            self.when(never, |builder| builder.exit(label));
        }
        let target = self.targets.pop().expect("a loop has begun");
        let body = self.end();
        self.forget_writes(body.first_write);
        self.push(Statement::Loop(target.label, body.statements));
    }

    /// Runs `body` with each number below `count`. It may set no register from outside.
    pub fn repeat(&mut self, count: u32, body: impl FnOnce(&mut Self, Value)) {
        let (counter, zero) = (self.register(&"count".into(), Scalar::UInt), self.uint(0));
        self.set(counter, zero);
        let label = self.begin_loop(&[counter]);
        let index = self.get(counter);
        let is_done = self.with_uint(BinaryOp::GreaterEqual, index, count);
        self.when(is_done, |builder| builder.exit(label));
        body(self, index);
        let next = self.with_uint(BinaryOp::Add, index, 1);
        self.set(counter, next);
        self.end_loop();
    }

    pub fn exit(&mut self, label: Label) {
        if self.has_exited {
            return;
        }
        for target in self.targets.iter_mut().rev() {
            target.is_left = true;
            if target.label == label {
                target.exits += 1;
                break;
            }
        }
        self.push(Statement::Exit(label));
        self.has_exited = true;
    }
}
