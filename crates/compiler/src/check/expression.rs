//! Expressions.

use super::{Checker, initializer::fill_string, place::Operand, scope::Symbol, tree::*};
use crate::{
    error::{Result, refuse},
    parse::syntax::{self, ExprKind as Syntax, Measure, Name, Prefix, TypeName},
    preprocess::operator::Infix,
    scalar::{BinaryOp, Scalar},
    source::Span,
    types::{AddressSpace, Qualified, Qualifiers, Type},
};

/// A longer run of operators is cut up with variables, to keep the tree shallow.
const MAX_CHAIN: usize = 8;

impl Checker<'_> {
    pub(super) fn value(&mut self, expr: &syntax::Expr) -> Result<Expr> {
        let operand = self.operand(expr)?;
        self.load(operand)
    }

    pub(super) fn values(&mut self, exprs: &[syntax::Expr]) -> Result<Vec<Expr>> {
        let mut values = Vec::with_capacity(exprs.len());
        for expr in exprs {
            values.push(self.value(expr)?);
        }
        Ok(values)
    }

    pub(super) fn operand(&mut self, expr: &syntax::Expr) -> Result<Operand> {
        let span = expr.span;
        let value = match &*expr.kind {
            Syntax::String(bytes) => return self.string(bytes, span),
            Syntax::Name(text) => return self.name(&Name { text: text.clone(), span }),
            Syntax::Prefix(prefix, operand) => return self.prefix(*prefix, operand, span),
            Syntax::Index(base, index) => return self.subscript(base, index, span),
            Syntax::Member(base, name) => return self.operand(base).and_then(|base| self.member(base, name, span)),
            Syntax::CompoundLiteral(ty, initializer) => return self.compound_literal(ty, initializer, span),
            Syntax::Number(scalar, bits) => Ok(Expr::constant(Type::Scalar(*scalar), *bits, span)),
            Syntax::Step { op, operand, is_postfix } => self.step(*op, operand, *is_postfix, span),
            Syntax::Chain(first, links) => self.chain(first, links),
            Syntax::Assign(op, target, value) => self.assign(*op, target, value, span),
            Syntax::Conditional(condition, then, otherwise) => self.ternary(condition, then, otherwise),
            Syntax::Comma(list) => self.comma(list, span),
            Syntax::Call(name, arguments) => self.call(name, arguments, span),
            Syntax::Cast(ty, operand) => self.explicit_cast(ty, operand, span),
            Syntax::VectorLiteral(ty, parts) => self.vector_literal(ty, parts, span),
            Syntax::MeasureExpr(measure, operand) => self.measure_expr(*measure, operand, span),
            Syntax::MeasureType(measure, ty) => self.type_name(ty).and_then(|ty| self.measure(*measure, &ty, span)),
            Syntax::OffsetOf(ty, path) => {
                self.type_name(ty).and_then(|ty| Ok(Expr::uint(self.offset_of(ty.ty, path, span)?, span)))
            }
        };
        value.map(|value| Operand::Value(Expr { span, ..value }))
    }

    fn name(&mut self, name: &Name) -> Result<Operand> {
        match self.scopes.get(&name.text) {
            Some(&Symbol::Variable(id)) => Ok(Operand::Place(self.variable_place(id), name.span)),
            Some(&Symbol::Enumerator(scalar, bits)) => {
                Ok(Operand::Value(Expr::constant(Type::Scalar(scalar), bits, name.span)))
            }
            Some(_) => refuse!(name.span, "`{}` is not a variable", name.text),
            None if &*name.text == "__func__" => self.string(self.function.name.clone().as_bytes(), name.span),
            None => Err(self.scopes.unknown(name)),
        }
    }

    fn string(&mut self, bytes: &[u8], span: Span) -> Result<Operand> {
        let ty = self.array(Type::Scalar(Scalar::Char), Some(bytes.len() as u32 + 1), span)?;
        let mut contents = Vec::new();
        fill_string(&ty, 0, bytes, span, &mut contents)?;
        let qualifiers = Qualifiers { space: Some(AddressSpace::Constant), ..Qualifiers::default() };
        let id = self.new_variable("string", Qualified { ty, qualifiers }, span);
        self.module.variables[id].contents = Some(contents);
        Ok(Operand::Place(self.variable_place(id), span))
    }

    fn prefix(&mut self, prefix: Prefix, operand: &syntax::Expr, span: Span) -> Result<Operand> {
        let value = match (prefix, self.operand(operand)?) {
            (Prefix::Address, Operand::Place(place, _)) => self.address(place, span)?,
            (Prefix::Address, Operand::Value(_)) => refuse!(operand.span, "this has no address"),
            (Prefix::Dereference, pointer) => {
                return self.load(pointer).and_then(|pointer| self.dereference(pointer, span));
            }
            (_, operand) => self.load(operand).and_then(|value| self.arithmetic_prefix(prefix, value))?,
        };
        Ok(Operand::Value(Expr { span, ..value }))
    }

    fn subscript(&mut self, base: &syntax::Expr, index: &syntax::Expr, span: Span) -> Result<Operand> {
        let (base, index) = (self.operand(base)?, self.value(index)?);
        self.index(base, index, span)
    }

    fn compound_literal(&mut self, ty: &TypeName, initializer: &syntax::Initializer, span: Span) -> Result<Operand> {
        let mut ty = self.type_name(ty)?;
        let mut values = self.initializer(&mut ty.ty, initializer, span)?;
        if matches!(ty.ty, Type::Vector(..)) {
            return Ok(Operand::Value(values.remove(0).1));
        }
        if ty.qualifiers.space() != AddressSpace::Private {
            refuse!(span, "a compound literal cannot have an address space");
        }
        self.temporary(ty, values, span)
    }

    fn explicit_cast(&mut self, ty: &TypeName, operand: &syntax::Expr, span: Span) -> Result<Expr> {
        let (ty, value) = (self.type_name(ty)?.ty, self.value(operand)?);
        self.cast(value, &ty, span)
    }

    /// A literal with one part is a cast, except that true stays 1.
    fn vector_literal(&mut self, ty: &TypeName, parts: &[syntax::Expr], span: Span) -> Result<Expr> {
        let ty = self.type_name(ty)?.ty;
        let mut parts = self.values(parts)?;
        match (&ty, parts.len()) {
            (_, 1) if parts[0].ty == Type::BOOL => self.cast(parts.remove(0).convert(Type::INT), &ty, span),
            (_, 1) => self.cast(parts.remove(0), &ty, span),
            (Type::Vector(..), _) => self.compose(&ty, parts, span),
            _ => refuse!(span, "`{ty}` takes one value"),
        }
    }

    fn chain(&mut self, first: &syntax::Expr, links: &[(Infix, syntax::Expr)]) -> Result<Expr> {
        let mut left = self.value(first)?;
        let mut steps = Vec::new();
        for (index, (op, right)) in links.iter().enumerate() {
            let span = left.span;
            if index % MAX_CHAIN == MAX_CHAIN - 1 && left.as_constant().is_none() {
                let id = self.new_variable("partial", left.ty.clone().unqualified(), span);
                steps.push(Statement::Initialize(id, vec![(0, left)]));
                left = self.read_variable(id, span);
            }
            let right = self.value(right)?;
            left = self.infix(*op, left, right)?;
        }
        Ok(sequence(steps, left))
    }

    fn ternary(&mut self, condition: &syntax::Expr, then: &syntax::Expr, otherwise: &syntax::Expr) -> Result<Expr> {
        let (condition, then, otherwise) = (self.value(condition)?, self.value(then)?, self.value(otherwise)?);
        self.conditional(condition, then, otherwise)
    }

    fn comma(&mut self, list: &[syntax::Expr], span: Span) -> Result<Expr> {
        let mut values = self.values(list)?;
        let last = values.pop().unwrap_or_else(|| Expr::constant(Type::Void, 0, span));
        Ok(sequence(values.into_iter().map(Statement::Expr).collect(), last))
    }

    fn assign(
        &mut self,
        op: Option<BinaryOp>,
        target: &syntax::Expr,
        value: &syntax::Expr,
        span: Span,
    ) -> Result<Expr> {
        let (target, value) = (self.operand(target)?, self.value(value)?);
        self.assignment(op, target, value, false, span)
    }

    fn step(&mut self, op: BinaryOp, target: &syntax::Expr, is_postfix: bool, span: Span) -> Result<Expr> {
        let target = self.operand(target)?;
        self.assignment(Some(op), target, Expr::constant(Type::INT, 1, span), is_postfix, span)
    }

    fn assignment(
        &mut self,
        op: Option<BinaryOp>,
        target: Operand,
        mut value: Expr,
        yields_old: bool,
        span: Span,
    ) -> Result<Expr> {
        let place = self.assignable(target)?;
        let ty = place.ty();
        let mut steps = Vec::new();
        if let Some(op) = op {
            // In `x += f(&x)`, the call must not come between reading and writing x.
            if value.as_constant().is_none() && value.ty != Type::Void {
                let (id, span) = (self.new_variable("operand", value.ty.clone().unqualified(), span), value.span);
                steps.push(Statement::Initialize(id, vec![(0, value)]));
                value = self.read_variable(id, span);
            }
            value = self.binary(op, Expr::new(ExprKind::Old, ty.clone(), span), value)?;
        }
        let value = self.coerce(value, &ty)?;
        Ok(sequence(steps, Expr::new(ExprKind::Assign { place, value, yields_old, reads_old: op.is_some() }, ty, span)))
    }

    fn measure_expr(&mut self, measure: Measure, operand: &syntax::Expr, span: Span) -> Result<Expr> {
        // The operand is not evaluated, so it calls nothing.
        let calls = self.function.body.calls.len();
        let ty = match self.operand(operand)? {
            Operand::Place(Place { whole, lanes: None, .. }, _) => whole,
            other => other.ty().unqualified(),
        };
        self.function.body.calls.truncate(calls);
        self.measure(measure, &ty, span)
    }

    fn measure(&self, measure: Measure, ty: &Qualified, span: Span) -> Result<Expr> {
        match (measure, ty.ty.as_numbers()) {
            (Measure::Size, _) => {
                Ok(Expr::uint(self.size_of(&ty.ty, span)?, span).convert(Type::Scalar(self.dialect.size)))
            }
            (Measure::Alignment, _) => Ok(Expr::uint(self.module.records.qualified_align(ty), span)),
            (Measure::VecStep, Some((_, lanes))) => {
                Ok(Expr::constant(Type::INT, lanes.next_power_of_two().into(), span))
            }
            (Measure::VecStep, None) => refuse!(span, "`vec_step` takes a scalar or a vector"),
        }
    }
}

fn sequence(statements: Vec<Statement>, value: Expr) -> Expr {
    let (ty, span) = (value.ty.clone(), value.span);
    if statements.is_empty() { value } else { Expr::new(ExprKind::Sequence(statements, value), ty, span) }
}
