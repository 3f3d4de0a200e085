//! Variables, fields, elements and components: what can be read, assigned, or have its address taken.

use super::{Checker, declaration::refuse_half, scope::suggest, tree::*};
use crate::{
    error::{Error, Result, refuse},
    parse::syntax::Name,
    scalar::BinaryOp,
    source::Span,
    types::{AddressSpace, Qualified, Qualifiers, Type},
};

/// An expression before it is known whether its value or its place is wanted.
pub enum Operand {
    Value(Expr),
    Place(Place, Span),
}

impl Operand {
    pub fn ty(&self) -> Type {
        match self {
            Self::Value(value) => value.ty.clone(),
            Self::Place(place, _) => place.ty(),
        }
    }
}

impl Checker<'_> {
    pub(super) fn variable_place(&self, id: VariableId) -> Place {
        Place { root: Root::Variable(id), whole: self.module.variables[id].ty.clone(), lanes: None }
    }

    pub(super) fn read_variable(&self, id: VariableId, span: Span) -> Expr {
        Expr::new(ExprKind::Load(self.variable_place(id)), self.module.variables[id].ty.ty.clone(), span)
    }

    pub(super) fn load(&mut self, operand: Operand) -> Result<Expr> {
        let (place, span) = match operand {
            Operand::Value(value) => return Ok(value),
            Operand::Place(place, span) => (place, span),
        };
        let ty = place.ty();
        if let Type::Array(element, _) = &ty {
            let pointer = Type::pointer((**element).clone(), place.whole.qualifiers);
            return Ok(Expr { ty: pointer, ..self.address(place, span)? });
        }
        refuse_half(&ty, span)?;
        self.size_of(&ty, span)?;
        if let Root::Variable(id) = place.root
            && let Some(bits) = self.module.variables[id].value
        {
            return Ok(Expr::constant(ty, bits, span));
        }
        Ok(Expr::new(ExprKind::Load(place), ty, span))
    }

    pub(super) fn address(&mut self, place: Place, span: Span) -> Result<Expr> {
        if place.lanes.is_some() || matches!(place.whole.ty, Type::Image(..) | Type::Sampler) {
            refuse!(span, "the components of a vector, images and samplers have no address");
        }
        let ty = Type::pointer(place.whole.ty, place.whole.qualifiers);
        Ok(match place.root {
            Root::Memory(address) => Expr { ty, span, ..address },
            Root::Variable(id) => {
                self.module.variables[id].is_addressed = true;
                Expr::new(ExprKind::Address(id), ty, span)
            }
        })
    }

    pub(super) fn assignable(&mut self, operand: Operand) -> Result<Place> {
        let (place, span) = match operand {
            Operand::Value(value) => refuse!(value.span, "this cannot be assigned to"),
            Operand::Place(place, span) => (place, span),
        };
        let Qualified { ty, qualifiers } = &place.whole;
        if qualifiers.is_const || qualifiers.space() == AddressSpace::Constant {
            refuse!(
                span,
                "this is `{}`, and cannot be assigned to",
                if qualifiers.is_const { "const" } else { "constant" }
            );
        }
        if matches!(ty, Type::Array(..) | Type::Image(..)) {
            refuse!(span, "`{ty}` cannot be assigned to");
        }
        if let Some(lanes) = &place.lanes
            && (1..lanes.len()).any(|index| lanes[..index].contains(&lanes[index]))
        {
            refuse!(span, "this assigns to one component twice");
        }
        refuse_half(ty, span)?;
        self.size_of(ty, span)?;
        if let Root::Variable(id) = place.root {
            self.module.variables[id].is_assigned = true;
        }
        Ok(place)
    }

    pub(super) fn dereference(&self, pointer: Expr, span: Span) -> Result<Operand> {
        let Some(whole) = pointer.ty.pointee().cloned() else {
            refuse!(pointer.span, "`{}` is not a pointer", pointer.ty)
        };
        Ok(Operand::Place(Place { root: Root::Memory(pointer), whole, lanes: None }, span))
    }

    /// A place that holds values. It is a new variable, which is set whenever the place is evaluated.
    pub(super) fn temporary(&mut self, ty: Qualified, values: Initializer, span: Span) -> Result<Operand> {
        let id = self.new_variable("temporary", ty, span);
        let address = self.address(self.variable_place(id), span)?;
        let ty = address.ty.clone();
        self.dereference(
            Expr::new(ExprKind::Sequence(vec![Statement::Initialize(id, values)], address), ty, span),
            span,
        )
    }

    pub(super) fn index(&mut self, base: Operand, index: Expr, span: Span) -> Result<Operand> {
        let Type::Vector(scalar, lanes) = base.ty() else {
            let base = self.load(base)?;
            if base.ty.pointee().is_none() && index.ty.pointee().is_none() {
                refuse!(base.span, "`{}` is not an array or a pointer", base.ty);
            }
            if !base.ty.is_integer() && !index.ty.is_integer() {
                refuse!(index.span, "an index must be an integer, not `{}`", index.ty);
            }
            return self.dereference(self.binary(BinaryOp::Add, base, index)?, span);
        };
        if let Some(lane) = index.as_constant().filter(|lane| index.ty.is_integer() && *lane < lanes.into()) {
            return Ok(swizzle(base, vec![lane as u32], span));
        }
        let (whole, ty) = (base.ty().unqualified(), Type::Scalar(scalar));
        match base {
            Operand::Place(place, _) if place.lanes.is_none() => {
                let pointer = Type::pointer(ty, place.whole.qualifiers);
                let first = Expr { ty: pointer, ..self.address(place, span)? };
                self.index(Operand::Value(first), index, span)
            }
            _ => {
                let values = vec![(0, self.load(base)?)];
                let qualifiers = Qualifiers { is_const: true, ..whole.qualifiers };
                let copy = self.temporary(Qualified { qualifiers, ..whole }, values, span)?;
                self.index(copy, index, span)
            }
        }
    }

    pub(super) fn member(&mut self, base: Operand, name: &Name, span: Span) -> Result<Operand> {
        let mut ty = base.ty();
        if let Type::Vector(_, count) = ty {
            let Some(lanes) = components(&name.text, count) else {
                refuse!(name.span, "`{ty}` has no components `{}`", name.text)
            };
            return Ok(swizzle(base, lanes, span));
        }
        let path = self.field_path(&ty, name)?;
        let (address, mut qualifiers) = match base {
            Operand::Value(value) => (value, Qualifiers { is_const: true, ..Qualifiers::default() }),
            Operand::Place(place, span) => {
                let qualifiers = place.whole.qualifiers;
                (self.address(place, span)?, qualifiers)
            }
        };
        let records = &self.module.records;
        let base_align = qualifiers.align.unwrap_or(u32::MAX).min(records.align(&ty));
        let mut offset = 0;
        for index in path {
            let Some(record) = records.get(&ty) else { break };
            let field = &record.fields[index as usize];
            qualifiers.is_const |= field.ty.qualifiers.is_const;
            qualifiers.is_volatile |= field.ty.qualifiers.is_volatile;
            offset += field.offset;
            ty = field.ty.ty.clone();
        }
        let align = 1 << (base_align | offset).trailing_zeros();
        qualifiers.align = (align < records.align(&ty)).then_some(align);
        self.dereference(address.offset(Expr::uint(offset, name.span), 1, Type::pointer(ty, qualifiers)), span)
    }

    /// The index of a field, after those of the anonymous structs that it lies in.
    pub(super) fn field_path(&self, ty: &Type, name: &Name) -> Result<Vec<u32>> {
        if let Some(path) = self.find_field(ty, &name.text) {
            return Ok(path);
        }
        let error = Error::at(name.span, format!("`{ty}` has no field `{}`", name.text));
        Err(match self.module.records.get(ty) {
            Some(record) => suggest(error, &name.text, record.fields.iter().map(|field| &*field.name)),
            None if ty.pointee().is_some() => error.with_hint("the fields behind a pointer are reached with `->`"),
            None => error,
        })
    }

    fn find_field(&self, ty: &Type, name: &str) -> Option<Vec<u32>> {
        for (index, field) in (0..).zip(&self.module.records.get(ty)?.fields) {
            if *field.name == *name {
                return Some(vec![index]);
            }
            if field.name.is_empty()
                && let Some(inner) = self.find_field(&field.ty.ty, name)
            {
                return Some([vec![index], inner].concat());
            }
        }
        None
    }
}

fn swizzle(base: Operand, lanes: Vec<u32>, span: Span) -> Operand {
    match base {
        Operand::Value(value) => {
            let ty = Type::numbers(value.ty.lanes().0, lanes.len() as u32);
            Operand::Value(Expr::new(ExprKind::Swizzle(value, lanes), ty, span))
        }
        Operand::Place(place, _) => {
            let lanes = match place.lanes {
                Some(outer) => {
                    lanes.iter().map(|&lane| outer.get(lane as usize).copied().unwrap_or(u32::MAX)).collect()
                }
                None => lanes,
            };
            Operand::Place(Place { lanes: Some(lanes), ..place }, span)
        }
    }
}

/// The lanes that a name such as `xy`, `s03` or `hi` stands for.
fn components(name: &str, count: u32) -> Option<Vec<u32>> {
    let half = count.div_ceil(2);
    let letters = |set: &str| name.chars().map(|letter| Some(set.find(letter)? as u32)).collect::<Option<Vec<u32>>>();
    let lanes = match name {
        "lo" => return Some((0..half).collect()),
        "hi" => return Some((half..2 * half).collect()),
        "even" => return Some((0..half).map(|lane| 2 * lane).collect()),
        "odd" => return Some((0..half).map(|lane| 2 * lane + 1).collect()),
        _ => match name.strip_prefix(['s', 'S']) {
            Some(digits) => digits.chars().map(|digit| digit.to_digit(16)).collect::<Option<_>>()?,
            None => letters("xyzw").or_else(|| letters("rgba"))?,
        },
    };
    (matches!(lanes.len(), 1..=4 | 8 | 16) && lanes.iter().all(|&lane| lane < count)).then_some(lanes)
}
