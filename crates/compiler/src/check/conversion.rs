//! Implicit conversions, casts and vector literals.

use super::{Checker, declaration::refuse_half, tree::*};
use crate::{
    error::{Error, Result, refuse},
    scalar::{Scalar, UnaryOp},
    source::Span,
    types::{AddressSpace, Qualified, Type},
};

/// Whether a value is `0` or `(void *)0`.
pub fn is_null(value: &Expr) -> bool {
    let is_void_pointer = value.ty.pointee().is_some_and(|pointee| pointee.ty == Type::Void);
    value.as_constant() == Some(0) && (value.ty.is_integer() || is_void_pointer)
}

pub fn spaces_agree(from: &Qualified, to: &Qualified) -> bool {
    from.qualifiers.space == to.qualifiers.space || to.qualifiers.space == Some(AddressSpace::Generic)
}

impl Checker<'_> {
    /// Converts a value as an assignment does.
    pub(super) fn coerce(&self, value: Expr, to: &Type) -> Result<Expr> {
        refuse_half(to, value.span)?;
        self.check_keeps_const(&value, to)?;
        let is_allowed = match (&value.ty, to) {
            (Type::Void, _) | (_, Type::Array(..)) => false,
            (from, to) if from == to => true,
            (Type::Scalar(_), Type::Scalar(_) | Type::Vector(..)) | (Type::Pointer(_), &Type::BOOL) => true,
            (_, Type::Pointer(_) | Type::Event) if is_null(&value) => true,
            (Type::Pointer(from), Type::Pointer(to)) => {
                let needed = self.module.records.qualified_align(to).min(self.module.records.align(&to.ty));
                if from.qualifiers.align.is_some_and(|align| align < needed) {
                    let error = Error::at(value.span, format!("this address may not be aligned for `{}`", to.ty));
                    return Err(error.with_hint("copy the packed field to a variable, and take the address of that"));
                }
                spaces_agree(from, to)
            }
            (from, Type::Sampler) => from.is_integer(),
            _ => false,
        };
        if is_allowed { Ok(convert_implicitly(value, to)) } else { Err(mismatch(&value, to)) }
    }

    pub(super) fn cast(&self, value: Expr, to: &Type, span: Span) -> Result<Expr> {
        refuse_half(to, span)?;
        self.check_keeps_const(&value, to)?;
        let is_allowed = match (&value.ty, to) {
            (_, Type::Void) => true,
            (Type::Pointer(from), Type::Pointer(to)) => {
                spaces_agree(from, to) || spaces_agree(to, from) || is_null(&value)
            }
            (Type::Pointer(_), number) | (number, Type::Pointer(_)) if number.is_integer() => true,
            (Type::Sampler, number) => number.is_integer(),
            _ => return Ok(Expr { span, ..self.coerce(value, to)? }),
        };
        if is_allowed { Ok(Expr { span, ..value.convert(to.clone()) }) } else { Err(mismatch(&value, to)) }
    }

    fn check_keeps_const(&self, value: &Expr, to: &Type) -> Result<()> {
        let (Some(start), Type::Pointer(had), Type::Pointer(gets)) = (self.dialect.keeps_const_after, &value.ty, to)
        else {
            return Ok(());
        };
        let applies = value.span.file == start.file && value.span.start > start.start;
        if applies && had.qualifiers.is_const && !gets.qualifiers.is_const {
            refuse!(value.span, "`{}` would lose its `const` as `{to}`", value.ty);
        }
        Ok(())
    }

    /// A scalar or a pointer as a `bool`.
    pub(super) fn truth(&self, value: Expr) -> Result<Expr> {
        match value.ty {
            Type::Scalar(_) | Type::Pointer(_) => Ok(value.convert(Type::BOOL)),
            Type::Vector(..) => {
                let error = Error::at(value.span, format!("a condition cannot be the vector `{}`", value.ty));
                Err(error.with_hint("use `any` or `all`"))
            }
            _ => refuse!(value.span, "a condition cannot be `{}`", value.ty),
        }
    }

    /// A vector of the lanes of its parts.
    pub(super) fn compose(&self, ty: &Type, parts: Vec<Expr>, span: Span) -> Result<Expr> {
        let (scalar, wanted) = ty.lanes();
        let mut converted = Vec::new();
        let mut given = 0;
        for part in parts {
            let lanes = if let Type::Vector(_, lanes) = part.ty { lanes } else { 1 };
            converted.push(self.coerce(part, &Type::numbers(scalar, lanes))?);
            given += lanes;
        }
        if given != wanted {
            refuse!(span, "`{ty}` has {wanted} components, but is given {given}");
        }
        Ok(Expr::new(ExprKind::Compose(converted), ty.clone(), span))
    }
}

/// In a vector of integers, true has every bit set.
fn convert_implicitly(value: Expr, to: &Type) -> Expr {
    let is_mask = value.ty == Type::BOOL && matches!(to, Type::Vector(scalar, _) if !scalar.is_float());
    let converted = value.convert(to.clone());
    if is_mask { converted.unary(UnaryOp::Negate) } else { converted }
}

fn mismatch(value: &Expr, to: &Type) -> Error {
    let error = Error::at(value.span, format!("expected `{to}`, found `{}`", value.ty));
    match (&value.ty, to) {
        (Type::Vector(_, from), Type::Vector(_, lanes)) if from == lanes => {
            error.with_hint(format!("convert it with `convert_{to}`, or keep its bits with `as_{to}`"))
        }
        (Type::Vector(..), Type::Vector(..) | Type::Scalar(_)) => {
            error.with_hint("choose components, as in `.x` or `.xy`")
        }
        (Type::Pointer(_), Type::Pointer(_)) => error.with_hint("a pointer cannot change its address space"),
        _ => error,
    }
}

/// The type in which C does arithmetic on two scalars.
pub fn common_scalar(left: Scalar, right: Scalar) -> Scalar {
    left.promoted().max(right.promoted())
}
