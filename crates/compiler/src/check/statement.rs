//! The bodies of functions. Loops, switches and returns become blocks, loops and exits.

use std::sync::Arc;

use foldhash::{HashMap, HashSet};

use super::{Checker, declaration::NamedParameter, goto, scope::Symbol, tree::*};
use crate::{
    error::{Result, refuse},
    parse::syntax::{self, Label, Name},
    scalar::{BinaryOp, Scalar, UnaryOp},
    source::Span,
    types::Type,
};

/// The target that `return` exits.
const FUNCTION: Target = 0;

#[derive(Default)]
pub struct FunctionState {
    pub name: Arc<str>,
    pub is_kernel: bool,
    pub body: Body,
    /// The last number that was given to a target or a label.
    last_id: u32,
    has_returned: bool,
    has_goto: bool,
    break_target: Option<Target>,
    continue_target: Option<Target>,
    switch: Option<Switch>,
    labels: HashMap<Arc<str>, NamedLabel>,
}

struct NamedLabel {
    id: LabelId,
    first_use: Span,
    is_defined: bool,
}

struct Switch {
    scalar: Scalar,
    /// Each label with its value. `default` has none.
    cases: Vec<(LabelId, Option<u64>)>,
    values: HashSet<Option<u64>>,
}

impl FunctionState {
    fn new_id(&mut self) -> u32 {
        self.last_id += 1;
        self.last_id
    }

    fn label(&mut self, name: &Name) -> &mut NamedLabel {
        let id = self.new_id();
        self.labels.entry(name.text.clone()).or_insert(NamedLabel { id, first_use: name.span, is_defined: false })
    }
}

impl Checker<'_> {
    pub(super) fn define_function(
        &mut self,
        id: FunctionId,
        parameters: Vec<NamedParameter>,
        body: &[syntax::Statement],
    ) -> Result<()> {
        let Function { name, span, result, is_kernel, .. } = &self.module.functions[id];
        let (span, result) = (*span, result.clone());
        self.function = FunctionState { name: name.clone(), is_kernel: *is_kernel, ..FunctionState::default() };
        if result != Type::Void {
            self.size_of(&result, span)?;
        }
        self.function.body.result = self.new_variable("result", result.unqualified(), span);
        self.scopes.enter();
        for NamedParameter { name, ty, type_name } in parameters {
            self.size_of(&ty.ty, name.span)?;
            let variable = self.new_variable(&name.text, ty, name.span);
            if !name.text.is_empty() {
                self.scopes.declare(&name, Symbol::Variable(variable))?;
            }
            self.function.body.parameters.push(variable);
            self.function.body.type_names.push(type_name);
        }
        let first_variable = self.module.variables.len();
        let mut statements = Vec::new();
        for statement in body {
            self.statement(statement, &mut statements)?;
        }
        self.scopes.leave();

        let mut state = std::mem::take(&mut self.function);
        let undefined = state.labels.iter().filter(|(_, label)| !label.is_defined);
        if let Some((name, label)) = undefined.min_by_key(|(_, label)| label.id) {
            refuse!(label.first_use, "there is no label `{name}` in this function");
        }
        if state.has_goto {
            let sought = self.new_variable("sought", Type::UINT.unqualified(), span);
            // A jump can pass an initializer, and then the variable must keep its value.
            for variable in &mut self.module.variables[first_variable..] {
                variable.is_assigned = true;
            }
            statements = goto::remove(statements, sought, state.last_id, span)?;
        }
        state.body.statements = vec![Statement::Block(FUNCTION, statements)];
        self.module.functions[id].body = Some(state.body);
        Ok(())
    }

    fn statement(&mut self, statement: &syntax::Statement, out: &mut Vec<Statement>) -> Result<()> {
        let checked = match statement {
            syntax::Statement::Declaration(declaration) => return self.declaration(declaration, out),
            syntax::Statement::Block(statements) => return self.block(statements, out),
            syntax::Statement::Loop(written) => return self.loop_statement(written, out),
            syntax::Statement::Return(value, span) => return self.return_statement(value.as_ref(), *span, out),
            syntax::Statement::Labelled(labels, statement) => {
                for label in labels {
                    out.push(Statement::Label(self.label(label)?));
                }
                return self.statement(statement, out);
            }
            syntax::Statement::Expr(expr) => self.value(expr).map(Statement::Expr),
            syntax::Statement::If { arms, otherwise } => self.if_statement(arms, otherwise.as_deref()),
            syntax::Statement::Switch(value, body) => self.switch_statement(value, body),
            syntax::Statement::Goto(name) => {
                self.function.has_goto = true;
                Ok(Statement::Goto(self.function.label(name).id))
            }
            syntax::Statement::Break(span) => {
                exit(self.function.break_target, "`break` is not in a loop or a switch", *span)
            }
            syntax::Statement::Continue(span) => {
                exit(self.function.continue_target, "`continue` is not in a loop", *span)
            }
        };
        out.push(checked?);
        Ok(())
    }

    fn block(&mut self, statements: &[syntax::Statement], out: &mut Vec<Statement>) -> Result<()> {
        self.scopes.enter();
        for statement in statements {
            self.statement(statement, out)?;
        }
        self.scopes.leave();
        Ok(())
    }

    fn branch(&mut self, statement: &syntax::Statement) -> Result<Vec<Statement>> {
        let mut statements = Vec::new();
        self.block(std::slice::from_ref(statement), &mut statements)?;
        Ok(statements)
    }

    fn condition(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let value = self.value(expr)?;
        self.truth(value)
    }

    fn if_statement(
        &mut self,
        arms: &[(syntax::Expr, syntax::Statement)],
        otherwise: Option<&syntax::Statement>,
    ) -> Result<Statement> {
        let mut checked = Vec::new();
        for (condition, body) in arms {
            checked.push((self.condition(condition)?, self.branch(body)?));
        }
        let otherwise = otherwise.map_or(Ok(Vec::new()), |body| self.branch(body))?;
        if checked.len() == 1 {
            let (condition, then) = checked.remove(0);
            return Ok(Statement::If(condition, then, otherwise));
        }
        // The arms of an `else if` follow one another in a block, so that a long chain is not deep.
        let end = self.function.new_id();
        let mut statements = Vec::new();
        for (condition, mut then) in checked {
            then.push(Statement::Exit(end));
            statements.push(Statement::If(condition, then, Vec::new()));
        }
        statements.extend(otherwise);
        Ok(Statement::Block(end, statements))
    }

    fn loop_statement(&mut self, written: &syntax::Loop, out: &mut Vec<Statement>) -> Result<()> {
        self.scopes.enter();
        if let Some(start) = &written.start {
            self.statement(start, out)?;
        }
        let (end, next) = (self.function.new_id(), self.function.new_id());
        if written.is_unrolled {
            self.function.body.unrolled.push(end);
        }
        let mut statements = Vec::new();
        if let Some(condition) = &written.condition {
            let is_over = self.condition(condition)?.unary(UnaryOp::Complement);
            statements.push(Statement::If(is_over, vec![Statement::Exit(end)], Vec::new()));
        }
        let outer = (self.function.break_target.replace(end), self.function.continue_target.replace(next));
        statements.push(Statement::Block(next, self.branch(&written.body)?));
        (self.function.break_target, self.function.continue_target) = outer;
        if !written.tests_first {
            statements.reverse();
        }
        if let Some(step) = &written.step {
            statements.push(Statement::Expr(self.value(step)?));
        }
        self.scopes.leave();
        out.push(Statement::Loop(end, statements));
        Ok(())
    }

    fn return_statement(&mut self, value: Option<&syntax::Expr>, span: Span, out: &mut Vec<Statement>) -> Result<()> {
        let result = self.function.body.result;
        let ty = self.module.variables[result].ty.ty.clone();
        match value.map(|value| self.value(value)).transpose()? {
            Some(value) if value.ty == Type::Void && ty == Type::Void => out.push(Statement::Expr(value)),
            Some(value) => {
                out.push(Statement::Initialize(result, vec![(0, self.coerce(value, &ty)?)]));
                self.module.variables[result].is_assigned = self.function.has_returned;
                self.function.has_returned = true;
            }
            None if ty != Type::Void => refuse!(span, "`{}` must return a `{ty}`", self.function.name),
            None => {}
        }
        out.push(Statement::Exit(FUNCTION));
        Ok(())
    }

    fn label(&mut self, label: &Label) -> Result<LabelId> {
        let (value, span) = match label {
            Label::Named(name) => {
                let label = self.function.label(name);
                if label.is_defined {
                    refuse!(name.span, "there are two labels called `{}`", name.text);
                }
                label.is_defined = true;
                return Ok(label.id);
            }
            Label::Case(value) => (Some(self.integer(value, "a case")?), value.span),
            Label::Default(span) => (None, *span),
        };
        let id = self.function.new_id();
        let Some(switch) = &mut self.function.switch else { refuse!(span, "this case is not in a switch") };
        let value = value.map(|value| switch.scalar.wrap(value as u64));
        if !switch.values.insert(value) {
            refuse!(span, "the switch already has this case");
        }
        switch.cases.push((id, value));
        Ok(id)
    }

    fn switch_statement(&mut self, value: &syntax::Expr, body: &syntax::Statement) -> Result<Statement> {
        let value = self.value(value)?;
        if !value.ty.is_integer() {
            refuse!(value.span, "a switch takes an integer, not `{}`", value.ty);
        }
        let (scalar, end) = (value.ty.lanes().0.promoted(), self.function.new_id());
        let outer_switch =
            self.function.switch.replace(Switch { scalar, cases: Vec::new(), values: HashSet::default() });
        let outer_target = self.function.break_target.replace(end);
        let statements = self.branch(body)?;
        self.function.break_target = outer_target;
        let switch = std::mem::replace(&mut self.function.switch, outer_switch);
        let cases = switch.map(|switch| switch.cases).unwrap_or_default();
        Ok(Statement::Block(end, self.sections(value.convert(Type::Scalar(scalar)), &cases, statements)))
    }

    /// Numbers the cases in order. The code after a case runs if the switch was entered there or earlier.
    fn sections(
        &mut self,
        value: Expr,
        cases: &[(LabelId, Option<u64>)],
        statements: Vec<Statement>,
    ) -> Vec<Statement> {
        let span = value.span;
        let mut numbers: HashMap<LabelId, u32> = cases.iter().map(|(label, _)| *label).zip(1..).collect();
        let table = (1..).zip(cases).filter_map(|(number, (_, value))| Some(((*value)?, number))).collect();
        let default = (1..).zip(cases).find(|(_, (_, value))| value.is_none()).map_or(u32::MAX, |(number, _)| number);
        let entry = self.new_variable("entry", Type::UINT.unqualified(), span);
        let lookup = Expr::new(ExprKind::Lookup { value, table, default }, Type::UINT, span);
        let mut sections = vec![(0, Vec::new())];
        for statement in statements {
            let last = sections.len() - 1;
            match statement {
                Statement::Label(label) if let Some(number) = numbers.remove(&label) => {
                    sections.push((number, Vec::new()))
                }
                other => sections[last].1.push(other),
            }
        }

        let entry_is = |op: BinaryOp, number: u32| self.read_variable(entry, span).binary(op, Expr::uint(number, span));
        let mut out = vec![Statement::Initialize(entry, vec![(0, lookup)])];
        // A case within another statement, as in Duff's device, is reached by a goto.
        for (label, _) in cases {
            if let Some(&number) = numbers.get(label) {
                out.push(Statement::If(entry_is(BinaryOp::Equal, number), vec![Statement::Goto(*label)], Vec::new()));
            }
        }
        for (number, mut body) in sections.into_iter().filter(|(_, body)| !body.is_empty()) {
            // A goto may have come here, so falling through cannot rely on where the switch was entered.
            if goto::has_labels(&body) {
                body.push(Statement::Initialize(entry, vec![(0, Expr::uint(0, span))]));
            }
            out.push(Statement::If(entry_is(BinaryOp::LessEqual, number), body, Vec::new()));
        }
        self.module.variables[entry].is_assigned = goto::has_labels(&out);
        self.function.has_goto |= !numbers.is_empty();
        out
    }
}

fn exit(target: Option<Target>, complaint: &str, span: Span) -> Result<Statement> {
    match target {
        Some(target) => Ok(Statement::Exit(target)),
        None => refuse!(span, "{complaint}"),
    }
}
