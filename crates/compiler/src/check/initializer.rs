//! Initializers, with designators and braces left out.

use super::{Checker, tree::*};
use crate::{
    error::{Result, refuse},
    limits,
    parse::syntax::{self, Designator},
    scalar::Scalar,
    source::Span,
    types::Type,
};

/// An array or a struct that is being filled.
struct Level {
    ty: Type,
    offset: u32,
    /// The element or field that comes next.
    next: u32,
}

impl Checker<'_> {
    /// Checks the initializer of a variable, and gives an array without a length the one that it implies.
    pub(super) fn initializer(
        &mut self,
        ty: &mut Type,
        written: &syntax::Initializer,
        span: Span,
    ) -> Result<Initializer> {
        let mut values = Vec::new();
        let length = self.fill(ty, 0, written, &mut values)?;
        if let Type::Array(element, None) = ty {
            *ty = self.array((**element).clone(), Some(length), span)?;
        }
        self.size_of(ty, span)?;
        Ok(values)
    }

    /// Returns how many elements an array was given.
    fn fill(&mut self, ty: &Type, offset: u32, written: &syntax::Initializer, out: &mut Initializer) -> Result<u32> {
        let (entries, span) = match written {
            syntax::Initializer::Expr(expr) => {
                if let Some(bytes) = string_for(ty, expr) {
                    return fill_string(ty, offset, bytes, expr.span, out);
                }
                let value = self.value(expr)?;
                out.push((offset, self.coerce(value, ty)?));
                return Ok(0);
            }
            syntax::Initializer::List(entries, span) => (entries, *span),
        };
        match &entries[..] {
            [(designators, only @ syntax::Initializer::Expr(expr))]
                if designators.is_empty() && string_for(ty, expr).is_some() =>
            {
                self.fill(ty, offset, only, out)
            }
            _ if ty.is_aggregate() => self.fill_aggregate(ty, offset, entries, span, out),
            _ => {
                let mut parts = Vec::new();
                for entry in entries {
                    let (true, syntax::Initializer::Expr(part)) = (entry.0.is_empty(), &entry.1) else {
                        refuse!(span, "`{ty}` takes a plain list of values")
                    };
                    parts.push(self.value(part)?);
                }
                let value = match (ty, &parts[..]) {
                    (_, []) => Expr::constant(ty.clone(), 0, span),
                    (Type::Vector(..), [only]) if only.as_constant() == Some(0) => Expr::constant(ty.clone(), 0, span),
                    (Type::Vector(..), _) => self.compose(ty, parts, span)?,
                    (_, [_]) => self.coerce(parts.remove(0), ty)?,
                    _ => refuse!(span, "`{ty}` takes one value"),
                };
                out.push((offset, value));
                Ok(0)
            }
        }
    }

    fn fill_aggregate(
        &mut self,
        ty: &Type,
        offset: u32,
        entries: &[(Vec<Designator>, syntax::Initializer)],
        span: Span,
        out: &mut Initializer,
    ) -> Result<u32> {
        let mut levels = vec![Level { ty: ty.clone(), offset, next: 0 }];
        let mut length = 0;
        for (designators, entry) in entries {
            if !designators.is_empty() {
                levels.truncate(1);
                self.designate(&mut levels, designators, span)?;
            }
            let mut member = self.next_member(&mut levels, span)?;
            match entry {
                syntax::Initializer::Expr(expr) => {
                    // Without braces, a value goes to the first member within that it can be given to.
                    let value = self.value(expr)?;
                    let is_opened = |ty: &Type| ty.is_aggregate() && *ty != value.ty && string_for(ty, expr).is_none();
                    while is_opened(&member.ty) {
                        levels.push(member);
                        member = self.next_member(&mut levels, span)?;
                    }
                    if member.ty.is_aggregate() && member.ty != value.ty {
                        self.fill(&member.ty, member.offset, entry, out)?;
                    } else {
                        out.push((member.offset, self.coerce(value, &member.ty)?));
                    }
                }
                syntax::Initializer::List(..) => {
                    // These braces replace whatever an earlier designator gave the member.
                    if !designators.is_empty() {
                        let bytes = member.offset..member.offset + self.size_of(&member.ty, span)?;
                        if out.last().is_some_and(|(last, _)| *last >= bytes.start) {
                            out.retain(|(offset, _)| !bytes.contains(offset));
                        }
                    }
                    self.fill(&member.ty, member.offset, entry, out)?;
                }
            }
            length = length.max(levels[0].next.saturating_add(1));
            self.advance(&mut levels);
        }
        Ok(length)
    }

    fn member_at(&self, level: &Level) -> Option<Level> {
        let (ty, offset) = match &level.ty {
            // Only the variable itself may have no length: a flexible array at the end of a struct has no room.
            Type::Array(element, length)
                if level.next < length.unwrap_or(if level.offset == 0 { u32::MAX } else { 0 }) =>
            {
                let size = self.module.records.size(element)?;
                ((**element).clone(), size.checked_mul(level.next).filter(|offset| *offset < limits::TYPE_BYTES)?)
            }
            _ => {
                let field = self.module.records.get(&level.ty)?.fields.get(level.next as usize)?;
                (field.ty.ty.clone(), field.offset)
            }
        };
        Some(Level { ty, offset: level.offset + offset, next: 0 })
    }

    /// The member that the next value is for, after leaving the levels that are full.
    fn next_member(&self, levels: &mut Vec<Level>, span: Span) -> Result<Level> {
        while let Some(level) = levels.last() {
            if let Some(member) = self.member_at(level) {
                return Ok(member);
            }
            if level.next == 0 {
                break;
            }
            levels.pop();
            self.advance(levels);
        }
        refuse!(span, "this initializer has too many values")
    }

    fn advance(&self, levels: &mut [Level]) {
        if let Some(level) = levels.last_mut() {
            let is_union = self.module.records.get(&level.ty).is_some_and(|record| record.is_union);
            level.next = if is_union { u32::MAX } else { level.next.saturating_add(1) };
        }
    }

    /// Moves to the member that the designators name, and returns it.
    fn designate(&mut self, levels: &mut Vec<Level>, designators: &[Designator], span: Span) -> Result<Level> {
        for designator in designators {
            let ty = levels[levels.len() - 1].ty.clone();
            let path = match designator {
                Designator::Field(name) => self.field_path(&ty, name)?,
                Designator::Index(index) if matches!(ty, Type::Array(..)) => vec![self.count(index, "an index")?],
                Designator::Index(index) => refuse!(index.span, "`{ty}` is not an array"),
            };
            for index in path {
                let last = levels.len() - 1;
                levels[last].next = index;
                let Some(member) = self.member_at(&levels[last]) else {
                    refuse!(span, "an index is outside its array")
                };
                levels.push(member);
            }
        }
        Ok(levels.remove(levels.len() - 1))
    }

    pub(super) fn offset_of(&mut self, ty: Type, path: &[Designator], span: Span) -> Result<u32> {
        Ok(self.designate(&mut vec![Level { ty, offset: 0, next: 0 }], path, span)?.offset)
    }
}

/// The bytes of a string that initializes an array of characters.
fn string_for<'a>(ty: &Type, expr: &'a syntax::Expr) -> Option<&'a [u8]> {
    match (ty, &*expr.kind) {
        (Type::Array(element, _), syntax::ExprKind::String(bytes))
            if matches!(**element, Type::Scalar(Scalar::Char | Scalar::UChar)) =>
        {
            Some(bytes)
        }
        _ => None,
    }
}

pub fn fill_string(ty: &Type, offset: u32, bytes: &[u8], span: Span, out: &mut Initializer) -> Result<u32> {
    if matches!(ty, Type::Array(_, Some(length)) if bytes.len() > *length as usize) {
        refuse!(span, "this string is too long for `{ty}`");
    }
    if bytes.len() > limits::CONSTANT_BYTES as usize {
        refuse!(span, "this string is longer than {} KiB", limits::CONSTANT_BYTES >> 10);
    }
    for (at, &byte) in (offset..).zip(bytes) {
        out.push((at, Expr::constant(Type::Scalar(Scalar::UChar), byte.into(), span)));
    }
    Ok(bytes.len() as u32 + 1)
}
