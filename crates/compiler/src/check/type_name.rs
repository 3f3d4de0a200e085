//! Turns specifiers and declarators into types, and lays out structs.

use std::sync::Arc;

use foldhash::HashSet;

use super::{Checker, scope::Symbol};
use crate::{
    error::{Error, Result, refuse},
    limits,
    parse::syntax::{self, Attribute, BaseType, Declaration, Declarator, Derivation, Name, Specifiers, TypeName},
    scalar::Scalar,
    source::Span,
    types::{AddressSpace, Field, Qualified, Qualifiers, Record, RecordName, Type},
};

pub fn attribute<'a>(lists: &[&'a [Attribute]], name: &str) -> Option<&'a Attribute> {
    lists.iter().copied().flatten().find(|attribute| *attribute.name.text == *name)
}

impl Checker<'_> {
    pub(super) fn type_name(&mut self, name: &TypeName) -> Result<Qualified> {
        let base = self.base_type(&name.specifiers)?;
        self.declared_type(&base, &name.specifiers, &name.declarator)
    }

    pub(super) fn base_type(&mut self, specifiers: &Specifiers) -> Result<Qualified> {
        let span = specifiers.span;
        let Qualified { mut ty, qualifiers } = match &specifiers.base {
            BaseType::BuiltIn(ty) => ty.clone().unqualified(),
            BaseType::Named(name) => match self.scopes.get(&name.text) {
                Some(Symbol::Type(ty)) => ty.clone(),
                _ => refuse!(name.span, "`{}` is not a type", name.text),
            },
            BaseType::Record { is_union, tag, fields, attributes } => {
                self.record(*is_union, tag.as_ref(), fields.as_deref(), attributes, span)?.unqualified()
            }
            BaseType::Enum { tag, members } => self.enumeration(tag.as_ref(), members.as_deref(), span)?.unqualified(),
            BaseType::OfExpr(expr) => self.operand(expr)?.ty().unqualified(),
            BaseType::OfType(name) => self.type_name(name)?,
        };
        self.check_supported(&ty, span)?;
        match (&mut ty, specifiers.access) {
            (Type::Image(_, access), Some(written)) => *access = written,
            (_, Some(_)) => refuse!(span, "only an image can be `read_only` or `write_only`"),
            _ => {}
        }
        let written = specifiers.qualifiers;
        if written.space.is_some() && qualifiers.space.is_some() && written.space != qualifiers.space {
            refuse!(span, "a type can have only one address space");
        }
        let qualifiers = Qualifiers {
            space: written.space.or(qualifiers.space),
            is_const: written.is_const || qualifiers.is_const,
            is_volatile: written.is_volatile || qualifiers.is_volatile,
            align: qualifiers.align,
        };
        if qualifiers.space == Some(AddressSpace::Generic) && !self.is_in_library {
            refuse!(span, "OpenCL C 1.2 has no generic address space");
        }
        Ok(Qualified { ty, qualifiers })
    }

    pub(super) fn check_supported(&self, ty: &Type, span: Span) -> Result<()> {
        if ty.lanes().0 == Scalar::Double && !self.options.features.doubles {
            let error = Error::at(span, "this device has no doubles");
            return Err(error.with_hint("use `float`, or test for doubles with `#ifdef cl_khr_fp64`"));
        }
        Ok(())
    }

    pub(super) fn declared_type(
        &mut self,
        base: &Qualified,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<Qualified> {
        let mut ty = self.derive(base.clone(), &declarator.derivations, declarator.name.span)?;
        let attributes = [&specifiers.attributes[..], &declarator.attributes];
        for name in ["vector_size", "ext_vector_type", "address_space", "mode", "cleanup"] {
            if let Some(unsupported) = attribute(&attributes, name) {
                refuse!(unsupported.name.span, "the attribute `{name}` is not supported");
            }
        }
        if let Some(align) = self.aligned(&attributes)? {
            // Only a typedef can lower the alignment.
            let is_typedef = specifiers.storage == Some(syntax::Storage::Typedef);
            let is_packed = attribute(&attributes, "packed").is_some();
            let least = if is_typedef || is_packed { 1 } else { self.module.records.qualified_align(&ty) };
            ty.qualifiers.align = Some(align.max(least));
        }
        Ok(ty)
    }

    pub(super) fn derive(&mut self, mut ty: Qualified, derivations: &[Derivation], span: Span) -> Result<Qualified> {
        for derivation in derivations {
            if matches!(ty.ty, Type::Image(..) | Type::Sampler) {
                refuse!(span, "there can be no pointer to `{}`, and no array of it", ty.ty);
            }
            ty = match derivation {
                Derivation::Pointer(qualifiers) => {
                    Qualified { ty: Type::pointer(ty.ty, ty.qualifiers), qualifiers: *qualifiers }
                }
                Derivation::Array(length) => {
                    let length = length.as_ref().map(|length| self.count(length, "an array's length")).transpose()?;
                    Qualified { ty: self.array(ty.ty, length, span)?, qualifiers: ty.qualifiers }
                }
                Derivation::Function(_) => refuse!(span, "OpenCL C has no function types or function pointers"),
            };
            if self.module.records.depth(&ty.ty) > limits::NESTING {
                refuse!(span, "this type is nested more than {} deep", limits::NESTING);
            }
        }
        Ok(ty)
    }

    pub(super) fn array(&self, element: Type, length: Option<u32>, span: Span) -> Result<Type> {
        let size = u64::from(self.size_of(&element, span)?) * u64::from(length.unwrap_or(0));
        check_size(size, span)?;
        Ok(Type::Array(Arc::new(element), length))
    }

    pub(super) fn size_of(&self, ty: &Type, span: Span) -> Result<u32> {
        self.module.records.size(ty).ok_or_else(|| Error::at(span, format!("the size of `{ty}` is not known")))
    }

    /// The value of a constant expression.
    pub(super) fn integer(&mut self, expr: &syntax::Expr, what: &str) -> Result<i128> {
        let value = self.value(expr)?;
        match value.as_constant() {
            Some(bits) if value.ty.is_integer() => Ok(value.ty.lanes().0.integer_value(bits)),
            _ => refuse!(expr.span, "{what} must be a constant integer"),
        }
    }

    pub(super) fn count(&mut self, expr: &syntax::Expr, what: &str) -> Result<u32> {
        let value = self.integer(expr, what)?;
        u32::try_from(value).map_err(|_| Error::at(expr.span, format!("{what} cannot be {value}")))
    }

    fn aligned(&mut self, attributes: &[&[Attribute]]) -> Result<Option<u32>> {
        let mut greatest = None;
        for aligned in attributes.iter().copied().flatten().filter(|attribute| &*attribute.name.text == "aligned") {
            let align = aligned.arguments.first().map_or(Ok(16), |bytes| self.count(bytes, "an alignment"))?;
            if !align.is_power_of_two() || align > limits::ALIGNMENT {
                refuse!(aligned.name.span, "an alignment must be a power of two, up to {}", limits::ALIGNMENT);
            }
            greatest = greatest.max(Some(align));
        }
        Ok(greatest)
    }

    fn enumeration(
        &mut self,
        tag: Option<&Name>,
        members: Option<&[(Name, Option<syntax::Expr>)]>,
        span: Span,
    ) -> Result<Type> {
        let Some(members) = members else {
            let known = tag.and_then(|tag| self.scopes.tag(&tag.text)).filter(|ty| ty.is_integer());
            return known.cloned().ok_or_else(|| Error::at(span, "this enum is not defined"));
        };
        let (mut next, mut ty) = (0, Type::UINT);
        for (name, value) in members {
            if let Some(value) = value {
                next = self.integer(value, "an enumerator")?;
            }
            let scalar = match (i32::try_from(next), u32::try_from(next)) {
                (Ok(_), _) => Scalar::Int,
                (_, Ok(_)) => Scalar::UInt,
                _ => refuse!(name.span, "an enumerator must fit in 32 bits"),
            };
            if next < 0 {
                ty = Type::INT;
            }
            self.scopes.declare(name, Symbol::Enumerator(scalar, next as u64))?;
            next += 1;
        }
        if let Some(tag) = tag {
            self.scopes.declare_tag(tag, ty.clone());
        }
        Ok(ty)
    }

    fn record(
        &mut self,
        is_union: bool,
        tag: Option<&Name>,
        fields: Option<&[Declaration]>,
        attributes: &[Attribute],
        span: Span,
    ) -> Result<Type> {
        let keyword = if is_union { "union" } else { "struct" };
        let known = tag.and_then(|tag| match fields {
            Some(_) => self.scopes.innermost_tag(&tag.text),
            None => self.scopes.tag(&tag.text),
        });
        let name = match known {
            Some(Type::Record(name)) if name.name.starts_with(keyword) => name.clone(),
            Some(_) => refuse!(span, "this name does not belong to a {keyword}"),
            None => {
                let text = tag.map_or(keyword.to_owned(), |tag| format!("{keyword} {}", tag.text));
                self.module.records.definitions.push(None);
                RecordName { index: self.module.records.definitions.len() - 1, name: text.into() }
            }
        };
        if let (Some(tag), None) = (tag, known) {
            self.scopes.declare_tag(tag, Type::Record(name.clone()));
        }
        if let Some(fields) = fields {
            let record = self.lay_out(is_union, fields, attributes, span)?;
            if self.module.records.definitions[name.index].replace(Arc::new(record)).is_some() {
                refuse!(tag.map_or(span, |tag| tag.span), "`{}` is already defined", name.name);
            }
        }
        Ok(Type::Record(name))
    }

    fn lay_out(
        &mut self,
        is_union: bool,
        fields: &[Declaration],
        attributes: &[Attribute],
        span: Span,
    ) -> Result<Record> {
        let is_packed = attribute(&[attributes], "packed").is_some();
        let align = self.aligned(&[attributes])?.unwrap_or(1);
        let mut record = Record { is_union, fields: Vec::new(), size: 0, align, depth: 1 };
        let mut names = HashSet::default();
        for declaration in fields {
            let Declaration::Names { specifiers, declarators } = declaration else {
                self.declaration(declaration, &mut Vec::new())?;
                continue;
            };
            let base = self.base_type(specifiers)?;
            if declarators.is_empty() && matches!(specifiers.base, BaseType::Record { tag: None, .. }) {
                let name = Name { text: "".into(), span: specifiers.span };
                self.add_field(&mut record, &name, base.clone(), is_packed.then_some(1))?;
            }
            for (declarator, initializer) in declarators {
                let name = &declarator.name;
                if initializer.is_some() || specifiers.storage.is_some() {
                    refuse!(name.span, "a field can have no initializer and no storage class");
                }
                if !names.insert(name.text.clone()) {
                    refuse!(name.span, "there are two fields called `{}`", name.text);
                }
                let ty = self.declared_type(&base, specifiers, declarator)?;
                let own = [&specifiers.attributes[..], &declarator.attributes];
                let is_packed = is_packed || attribute(&own, "packed").is_some();
                let packed_align = if is_packed { Some(self.aligned(&own)?.unwrap_or(1)) } else { None };
                self.add_field(&mut record, name, ty, packed_align)?;
            }
        }
        record.size = record.size.next_multiple_of(record.align);
        if record.depth > limits::NESTING {
            refuse!(span, "this type is nested more than {} deep", limits::NESTING);
        }
        Ok(record)
    }

    fn add_field(&self, record: &mut Record, name: &Name, ty: Qualified, packed_align: Option<u32>) -> Result<()> {
        if matches!(ty.ty, Type::Image(..) | Type::Sampler | Type::Event) {
            refuse!(name.span, "a field cannot be of type `{}`", ty.ty);
        }
        if ty.qualifiers.space.is_some() {
            refuse!(name.span, "a field cannot have an address space");
        }
        let records = &self.module.records;
        let align = packed_align.unwrap_or_else(|| records.qualified_align(&ty));
        let offset = if record.is_union { 0 } else { record.size.next_multiple_of(align) };
        let size = if matches!(ty.ty, Type::Array(_, None)) { 0 } else { self.size_of(&ty.ty, name.span)? };
        check_size(u64::from(offset) + u64::from(size), name.span)?;
        record.size = record.size.max(offset + size);
        record.align = record.align.max(align);
        record.depth = record.depth.max(1 + records.depth(&ty.ty));
        record.fields.push(Field { name: name.text.clone(), ty, offset });
        Ok(())
    }
}

fn check_size(bytes: u64, span: Span) -> Result<()> {
    if bytes > limits::TYPE_BYTES.into() {
        refuse!(span, "this type is larger than {} GiB", limits::TYPE_BYTES >> 30);
    }
    Ok(())
}
