//! The typing of operators.

use super::{
    Checker,
    conversion::{common_scalar, is_null},
    tree::*,
};
use crate::{
    error::{Error, Result, refuse},
    parse::syntax::Prefix,
    preprocess::operator::Infix,
    scalar::{BinaryOp, Scalar, UnaryOp},
    types::Type,
};

/// C's value for the outcome of a test of `operand`s: 1 for a scalar, and -1 in each lane of a vector.
pub fn test_result(truth: Expr, operand: &Type) -> Expr {
    match *operand {
        Type::Vector(scalar, lanes) => truth.convert(Type::Vector(scalar.signed(), lanes)).unary(UnaryOp::Negate),
        _ => truth.convert(Type::INT),
    }
}

fn compare_with_zero(value: Expr, op: BinaryOp) -> Expr {
    let zero = Expr::constant(value.ty.clone(), 0, value.span);
    value.binary(op, zero)
}

fn promote(value: Expr) -> Expr {
    match value.ty {
        Type::Scalar(scalar) => value.convert(Type::Scalar(scalar.promoted())),
        _ => value,
    }
}

fn unsuited(symbol: &str, left: &Expr, right: &Expr) -> Error {
    let error = Error::at(left.span.to(right.span), format!("`{symbol}` cannot take `{}` and `{}`", left.ty, right.ty));
    match (left.ty.as_numbers(), right.ty.as_numbers()) {
        (Some((a, _)), Some((b, _))) if symbol == "%" && (a.is_float() || b.is_float()) => {
            error.with_hint("use `fmod`")
        }
        (Some((a, 2..)), Some((b, _))) | (Some((a, _)), Some((b, 2..))) if a != b => {
            error.with_hint("vectors are not converted implicitly: use a cast on a scalar, or a `convert_` function")
        }
        _ => error,
    }
}

/// The type that both operands of arithmetic are converted to.
fn common_type(left: &Expr, right: &Expr) -> Option<Type> {
    let widens = |value: &Expr, to: Scalar| {
        let from = value.ty.lanes().0;
        match (from.is_float(), to.is_float()) {
            (true, false) => false,
            (false, true) => true,
            _ => from.size() <= to.size().max(4) || value.as_constant().is_some(),
        }
    };
    match (&left.ty, &right.ty) {
        (&Type::Scalar(a), &Type::Scalar(b)) => Some(Type::Scalar(common_scalar(a, b))),
        (Type::Vector(..), Type::Vector(..)) if left.ty == right.ty => Some(left.ty.clone()),
        (&Type::Vector(to, _), Type::Scalar(_)) if widens(right, to) => Some(left.ty.clone()),
        (Type::Scalar(_), &Type::Vector(to, _)) if widens(left, to) => Some(right.ty.clone()),
        _ => None,
    }
}

impl Checker<'_> {
    /// `+`, `-`, `~` or `!`.
    pub(super) fn arithmetic_prefix(&self, prefix: Prefix, operand: Expr) -> Result<Expr> {
        let ty = operand.ty.clone();
        Ok(match (prefix, ty.as_numbers()) {
            (Prefix::Not, Some((_, 2..))) => test_result(compare_with_zero(operand, BinaryOp::Equal), &ty),
            (Prefix::Not, _) => test_result(self.truth(operand)?.unary(UnaryOp::Complement), &ty),
            (Prefix::Plus, Some(_)) => promote(operand),
            (Prefix::Minus, Some(_)) => promote(operand).unary(UnaryOp::Negate),
            (Prefix::Complement, Some((scalar, _))) if !scalar.is_float() => {
                promote(operand).unary(UnaryOp::Complement)
            }
            _ => refuse!(operand.span, "this operator cannot take `{ty}`"),
        })
    }

    pub(super) fn infix(&self, op: Infix, left: Expr, right: Expr) -> Result<Expr> {
        match op {
            Infix::Binary(op) => self.binary(op, left, right),
            Infix::LogicalAnd => self.logical(BinaryOp::And, left, right),
            Infix::LogicalOr => self.logical(BinaryOp::Or, left, right),
        }
    }

    fn logical(&self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        if matches!(left.ty, Type::Vector(..)) || matches!(right.ty, Type::Vector(..)) {
            let ty = common_type(&left, &right).ok_or_else(|| unsuited(&op.symbol().repeat(2), &left, &right))?;
            let [left, right] =
                [left, right].map(|side| compare_with_zero(side.convert(ty.clone()), BinaryOp::NotEqual));
            return Ok(test_result(left.binary(op, right), &ty));
        }
        let (left, right) = (self.truth(left)?, self.truth(right)?);
        let decided = Expr::constant(Type::BOOL, (op == BinaryOp::Or).into(), right.span);
        let truth = if op == BinaryOp::Or { left.choose(decided, right) } else { left.choose(right, decided) };
        Ok(truth.convert(Type::INT))
    }

    pub(super) fn binary(&self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        if left.ty.pointee().is_some() || right.ty.pointee().is_some() {
            return self.pointer_binary(op, left, right);
        }
        let is_integer = |value: &Expr| value.ty.as_numbers().is_some_and(|(scalar, _)| !scalar.is_float());
        if op.needs_integers() && !(is_integer(&left) && is_integer(&right)) {
            return Err(unsuited(op.symbol(), &left, &right));
        }
        if op.is_shift() && (right.ty.lanes().1 == 1 || right.ty.lanes().1 == left.ty.lanes().1) {
            let left = promote(left);
            let count = right.convert(left.ty.clone());
            return Ok(left.binary(op, count));
        }
        let ty = common_type(&left, &right).ok_or_else(|| unsuited(op.symbol(), &left, &right))?;
        let result = left.convert(ty.clone()).binary(op, right.convert(ty.clone()));
        Ok(if op.is_comparison() { test_result(result, &ty) } else { result })
    }

    /// The size of what a pointer points to. As in GCC, that of `void` is 1.
    fn stride(&self, pointer: &Expr) -> Result<u32> {
        match pointer.ty.pointee() {
            Some(pointee) if pointee.ty != Type::Void => self.size_of(&pointee.ty, pointer.span),
            _ => Ok(1),
        }
    }

    fn pointer_binary(&self, op: BinaryOp, left: Expr, right: Expr) -> Result<Expr> {
        let space = |value: &Expr| value.ty.pointee().map(|pointee| pointee.qualifiers.space);
        let is_same_space = space(&left) == space(&right);
        match op {
            BinaryOp::Add if left.ty.is_integer() => self.pointer_binary(op, right, left),
            BinaryOp::Add | BinaryOp::Subtract if right.ty.is_integer() => {
                let (stride, ty) = (self.stride(&left)?, left.ty.clone());
                let index = right.convert(Type::UINT);
                Ok(left.offset(if op == BinaryOp::Add { index } else { index.unary(UnaryOp::Negate) }, stride, ty))
            }
            BinaryOp::Subtract if is_same_space && self.stride(&left)? == self.stride(&right)? => {
                let stride = Expr::constant(Type::INT, self.stride(&left)?.into(), right.span);
                Ok(left.convert(Type::INT).binary(op, right.convert(Type::INT)).binary(BinaryOp::Divide, stride))
            }
            _ if op.is_comparison() && (is_same_space || is_null(&left) || is_null(&right)) => {
                Ok(left.convert(Type::UINT).binary(op, right.convert(Type::UINT)).convert(Type::INT))
            }
            _ => Err(unsuited(op.symbol(), &left, &right)),
        }
    }

    pub(super) fn conditional(&self, condition: Expr, then: Expr, otherwise: Expr) -> Result<Expr> {
        if matches!(condition.ty, Type::Vector(..)) {
            return select(condition, then, otherwise);
        }
        let ty = match (&then.ty, &otherwise.ty) {
            (Type::Image(..), _) => refuse!(then.span, "an image cannot be chosen by a condition"),
            (Type::Void, _) | (_, Type::Void) => Type::Void,
            (Type::Pointer(_), _) if is_null(&otherwise) => then.ty.clone(),
            (_, Type::Pointer(_)) if is_null(&then) => otherwise.ty.clone(),
            (Type::Pointer(a), Type::Pointer(b)) if a.qualifiers.space == b.qualifiers.space => {
                let mut qualifiers = a.qualifiers;
                qualifiers.is_const |= b.qualifiers.is_const;
                qualifiers.is_volatile |= b.qualifiers.is_volatile;
                qualifiers.align = a.qualifiers.align.into_iter().chain(b.qualifiers.align).min();
                Type::pointer(if a.ty == b.ty { a.ty.clone() } else { Type::Void }, qualifiers)
            }
            (a, b) if a == b && a.as_numbers().is_none() => a.clone(),
            _ => common_type(&then, &otherwise).ok_or_else(|| unsuited("?:", &then, &otherwise))?,
        };
        Ok(self.truth(condition)?.choose(then.convert(ty.clone()), otherwise.convert(ty)))
    }
}

/// `?:` on a vector, which looks at the top bit of each lane.
fn select(mask: Expr, then: Expr, otherwise: Expr) -> Result<Expr> {
    let (mask_scalar, lanes) = mask.ty.lanes();
    let ty = match (&then.ty, &otherwise.ty) {
        (&Type::Scalar(a), &Type::Scalar(b)) => Type::Vector(a.max(b), lanes),
        _ => common_type(&then, &otherwise).ok_or_else(|| unsuited("?:", &then, &otherwise))?,
    };
    if mask_scalar.is_float() || ty.lanes().1 != lanes || ty.lanes().0.size() != mask_scalar.size() {
        refuse!(mask.span, "`{}` cannot choose between values of `{ty}`", mask.ty);
    }
    let span = mask.span.to(otherwise.span);
    let truth = compare_with_zero(mask.convert(Type::Vector(mask_scalar.signed(), lanes)), BinaryOp::Less);
    Ok(Expr::new(ExprKind::Select(truth, then.convert(ty.clone()), otherwise.convert(ty.clone())), ty, span))
}
