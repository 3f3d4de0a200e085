//! Statements, and the inlining of calls.

use super::{Frame, Lanes, Lowerer};
use crate::{
    check::tree::{Expr, FunctionId, Statement, Target},
    error::Result,
    source::Span,
    types::Type,
};

/// The rounds of one loop that are written out. Any more stay a loop.
const MOST_UNROLLED_ROUNDS: usize = 64;
/// No more are written out once lowering has taken this many steps, so that a hint cannot make a kernel too large.
const MOST_STEPS_TO_UNROLL: usize = 1 << 17;

impl Lowerer<'_> {
    pub(super) fn statements(&mut self, statements: &[Statement]) -> Result<()> {
        for statement in statements {
            if self.builder.has_exited() {
                break;
            }
            self.nested(|lowerer| lowerer.statement(statement))?;
        }
        Ok(())
    }

    fn statement(&mut self, statement: &Statement) -> Result<()> {
        match statement {
            Statement::Expr(expr) => drop(self.expression(expr)?),
            Statement::Initialize(id, values) => self.initialize(*id, values)?,
            Statement::If(condition, then, otherwise) => _ = self.branch(condition, then, otherwise)?,
            Statement::Block(target, body) => {
                self.frame.labels.insert(*target, self.builder.begin_block());
                self.statements(body)?;
                self.builder.end_block();
            }
            Statement::Loop(target, body) if self.frame.unrolled.binary_search(target).is_ok() => {
                self.unroll(*target, body)?;
            }
            Statement::Loop(target, body) => self.repeat(*target, &[body])?,
            Statement::Exit(target) => self.builder.exit(self.frame.labels[target]),
            Statement::Label(_) | Statement::Goto(_) => {}
        }
        Ok(())
    }

    /// A loop whose body is these parts.
    fn repeat(&mut self, target: Target, parts: &[&[Statement]]) -> Result<()> {
        self.frame.labels.insert(target, self.builder.begin_loop(&self.frame.assigned));
        for part in parts {
            self.statements(part)?;
        }
        self.builder.end_loop();
        Ok(())
    }

    /// Writes out a loop's rounds for as long as its condition is known. That makes indices constant, so that private
    /// arrays can become registers.
    fn unroll(&mut self, target: Target, body: &[Statement]) -> Result<()> {
        let [Statement::If(condition, then, otherwise), rest @ ..] = body else { return self.repeat(target, &[body]) };
        self.frame.labels.insert(target, self.builder.begin_block());
        let mut rounds = 0;
        while !self.builder.has_exited() {
            let is_known = self.branch(condition, then, otherwise)?;
            let goes_on = is_known && rounds < MOST_UNROLLED_ROUNDS && self.steps < MOST_STEPS_TO_UNROLL;
            if !goes_on && !self.builder.has_exited() {
                self.repeat(target, &[rest, &body[..1]])?;
                break;
            }
            self.statements(rest)?;
            rounds += 1;
        }
        self.builder.end_block();
        Ok(())
    }

    /// Returns whether the condition is known when compiling.
    fn branch(&mut self, condition: &Expr, then: &[Statement], otherwise: &[Statement]) -> Result<bool> {
        let condition = self.expression(condition)?[0];
        if let Some(holds) = self.builder.as_constant(condition) {
            self.statements(if holds != 0 { then } else { otherwise })?;
            return Ok(true);
        }
        self.builder.begin();
        self.statements(then)?;
        let then = self.builder.end();
        self.builder.begin();
        self.statements(otherwise)?;
        let otherwise = self.builder.end();
        self.builder.branch(condition, then, otherwise);
        Ok(false)
    }

    /// With more than one lane, the function is called for each.
    pub(super) fn call(&mut self, function: FunctionId, arguments: &[Expr], lanes: u32, span: Span) -> Result<Lanes> {
        let values = self.expressions(arguments)?;
        if lanes == 1 {
            return self.inline(function, &values, span);
        }
        let mut results = Vec::new();
        for lane in 0..lanes {
            let mut of_lane = Vec::new();
            for (argument, value) in arguments.iter().zip(&values) {
                of_lane.push(vec![match &argument.ty {
                    Type::Vector(..) => value[lane as usize],
                    Type::Pointer(vector) => self.builder.offset_by(value[0], lane * vector.ty.lanes().0.size()),
                    _ => value[0],
                }]);
            }
            results.extend(self.inline(function, &of_lane, span)?);
        }
        Ok(results)
    }

    fn inline(&mut self, id: FunctionId, arguments: &[Lanes], span: Span) -> Result<Lanes> {
        let (function, span) = (&self.module.functions[id], self.user_span(span));
        let body = function.body.as_ref().expect("the checker refuses a call of an undefined function");
        let call_site = function.is_built_in.then_some(span);
        let callee = Frame { call_site, unrolled: body.unrolled.clone(), ..Frame::default() };
        let caller = std::mem::replace(&mut self.frame, callee);
        for (&parameter, lanes) in body.parameters.iter().zip(arguments) {
            self.assign_variable(parameter, lanes, span)?;
        }
        self.statements(&body.statements)?;
        let location = self.variable_location(body.result, span)?;
        let result = self.read(location, &function.result);
        self.frame = caller;
        Ok(result)
    }
}
