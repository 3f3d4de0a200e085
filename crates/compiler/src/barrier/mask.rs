//! Rewrites a statement so that all work-items pass through all its barriers.
//!
//! A work-item that takes an exit stores the label in a register, and skips all but barriers until that label ends. A
//! loop goes on until the group votes that no work-item is left in it.

use std::slice;

use foldhash::HashSet;
use smallvec::smallvec;

use super::{has_barrier, uniformity::Cause};
use crate::{
    ir::{Action, Function, Instruction, Label, Node, Op, Register, Statement, Value},
    scalar::{BinaryOp, Scalar, UnaryOp},
};

pub fn mask_causes(
    statements: &mut Vec<Statement>,
    causes: &HashSet<Cause>,
    function: &mut Function,
    escaping: &mut Vec<Value>,
) {
    for mut statement in std::mem::take(statements) {
        if Cause::of(&statement).is_some_and(|cause| causes.contains(&cause))
            && has_barrier(slice::from_ref(&statement))
        {
            let skipping = function.add_register("skipping".into(), Scalar::UInt);
            Masker { function, escaping, skipping, open: Vec::new(), outer_targets: Vec::new() }
                .whole(statement, statements);
            continue;
        }
        match &mut statement {
            Statement::If(_, then, otherwise) => {
                mask_causes(then, causes, function, escaping);
                mask_causes(otherwise, causes, function, escaping);
            }
            Statement::Block(_, body) | Statement::Loop(_, body) => mask_causes(body, causes, function, escaping),
            _ => {}
        }
        statements.push(statement);
    }
}

struct Masker<'a> {
    function: &'a mut Function,
    escaping: &'a mut Vec<Value>,
    /// One more than the label to whose end the work-item is skipping, or else zero.
    skipping: Register,
    /// The masked blocks and loops around this place.
    open: Vec<Label>,
    /// The labels outside the whole statement that it has exits to.
    outer_targets: Vec<Label>,
}

impl Masker<'_> {
    fn whole(mut self, statement: Statement, out: &mut Vec<Statement>) {
        out.push(self.skip_to(None));
        self.list(vec![statement], out);
        for label in std::mem::take(&mut self.outer_targets) {
            let is_leaving = self.is_skipping_to(Some(label), out);
            out.push(Statement::If(is_leaving, vec![Statement::Exit(label)], Vec::new()));
        }
    }

    fn list(&mut self, statements: Vec<Statement>, out: &mut Vec<Statement>) {
        let mut run = Vec::new();
        for statement in statements {
            if has_barrier(slice::from_ref(&statement)) {
                self.run(std::mem::take(&mut run), out);
                self.with_barrier(statement, out);
            } else {
                run.push(statement);
            }
        }
        self.run(run, out);
    }

    fn with_barrier(&mut self, statement: Statement, out: &mut Vec<Statement>) {
        match statement {
            Statement::If(condition, mut then, otherwise) => {
                let (then_end, end) = (self.function.add_label(), self.function.add_label());
                then.insert(0, Statement::If(condition, Vec::new(), vec![Statement::Exit(then_end)]));
                if !matches!(then.last(), Some(Statement::Exit(_))) {
                    then.push(Statement::Exit(end));
                }
                self.open.push(end);
                self.block(then_end, then, out);
                self.list(otherwise, out);
                self.close(out);
            }
            Statement::Block(label, body) => self.block(label, body, out),
            Statement::Loop(label, body) => {
                let (mut rounds, end) = (Vec::new(), self.function.add_label());
                self.open.push(label);
                self.list(body, &mut rounds);
                let is_active = self.is_skipping_to(None, &mut rounds);
                let any_is_active = self.instruction(Action::Vote, vec![is_active], Scalar::Bool, &mut rounds);
                let is_over = self.compute(Op::Unary(UnaryOp::Complement), &[any_is_active], &mut rounds);
                rounds.push(Statement::If(is_over, vec![Statement::Exit(end)], Vec::new()));
                out.push(Statement::Loop(end, rounds));
                self.close(out);
            }
            Statement::Do(mut instruction) => {
                // A work-item that is skipping has no say in the vote of a loop that was masked earlier.
                if let [operand] = &mut instruction.operands[..] {
                    let is_active = self.is_skipping_to(None, out);
                    *operand = self.compute(Op::Binary(BinaryOp::And, Scalar::Bool), &[is_active, *operand], out);
                }
                out.push(Statement::Do(instruction));
            }
            other => out.push(other),
        }
    }

    fn block(&mut self, label: Label, body: Vec<Statement>, out: &mut Vec<Statement>) {
        self.open.push(label);
        self.list(body, out);
        self.close(out);
    }

    /// Ends the innermost label, and wakes the work-items that were skipping to it.
    fn close(&mut self, out: &mut Vec<Statement>) {
        let label = self.open.pop();
        let has_arrived = self.is_skipping_to(label, out);
        out.push(Statement::If(has_arrived, vec![self.skip_to(None)], Vec::new()));
    }

    /// Adds statements that have no barrier, for the work-items that are not skipping.
    fn run(&mut self, mut statements: Vec<Statement>, out: &mut Vec<Statement>) {
        if statements.is_empty() {
            return;
        }
        for statement in &statements {
            match statement {
                Statement::Let(value) => self.escaping.push(*value),
                Statement::Do(instruction) => self.escaping.extend(&instruction.results),
                _ => {}
            }
        }
        let end = self.function.add_label();
        self.redirect_exits(&mut statements, end, &mut Vec::new());
        let is_active = self.is_skipping_to(None, out);
        out.push(Statement::If(is_active, vec![Statement::Block(end, statements)], Vec::new()));
    }

    /// Makes each exit that leaves a run start skipping instead. `inner` has the labels of the run's own statements.
    fn redirect_exits(&mut self, statements: &mut Vec<Statement>, end: Label, inner: &mut Vec<Label>) {
        for statement in statements.iter_mut() {
            match statement {
                Statement::If(_, then, otherwise) => {
                    self.redirect_exits(then, end, inner);
                    self.redirect_exits(otherwise, end, inner);
                }
                Statement::Block(label, body) | Statement::Loop(label, body) => {
                    inner.push(*label);
                    self.redirect_exits(body, end, inner);
                    inner.pop();
                }
                _ => {}
            }
        }
        if let Some(&Statement::Exit(label)) = statements.last()
            && !inner.contains(&label)
        {
            if !self.open.contains(&label) && !self.outer_targets.contains(&label) {
                self.outer_targets.push(label);
            }
            statements.pop();
            statements.extend([self.skip_to(Some(label)), Statement::Exit(end)]);
        }
    }

    fn code(&mut self, label: Option<Label>) -> Value {
        self.function.add_node(Node::new(Op::Constant(label.map_or(0, |label| label as u64 + 1)), Scalar::UInt, &[]))
    }

    fn skip_to(&mut self, label: Option<Label>) -> Statement {
        Statement::Do(Instruction {
            action: Action::Set(self.skipping),
            operands: smallvec![self.code(label)],
            results: smallvec![],
        })
    }

    fn is_skipping_to(&mut self, label: Option<Label>, out: &mut Vec<Statement>) -> Value {
        let operands = [self.instruction(Action::Get(self.skipping), Vec::new(), Scalar::UInt, out), self.code(label)];
        self.compute(Op::Binary(BinaryOp::Equal, Scalar::UInt), &operands, out)
    }

    fn compute(&mut self, op: Op, operands: &[Value], out: &mut Vec<Statement>) -> Value {
        let value = self.function.add_node(Node::new(op, Scalar::Bool, operands));
        out.push(Statement::Let(value));
        value
    }

    fn instruction(&mut self, action: Action, operands: Vec<Value>, ty: Scalar, out: &mut Vec<Statement>) -> Value {
        let result = self.function.add_node(Node::new(Op::Result, ty, &[]));
        out.push(Statement::Do(Instruction { action, operands: operands.into(), results: smallvec![result] }));
        result
    }
}
