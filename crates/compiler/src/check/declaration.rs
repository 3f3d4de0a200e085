//! Declarations of variables, types and functions.

use super::{Checker, scope::Symbol, tree::*, type_name::attribute};
use crate::{
    error::{Error, Result, refuse},
    library::Lift,
    limits,
    parse::syntax::{self, BaseType, Declaration, Declarator, Derivation, Item, Name, Specifiers, Storage, TypeName},
    scalar::Scalar,
    source::Span,
    types::{AddressSpace, Qualified, Type},
};

/// A function's declaration, with the parameters that its body sees.
pub struct Prototype {
    pub function: Function,
    pub parameters: Vec<NamedParameter>,
}

pub struct NamedParameter {
    pub name: Name,
    pub ty: Qualified,
    pub type_name: String,
}

impl Checker<'_> {
    pub(super) fn item(&mut self, item: &Item) -> Result<()> {
        match item {
            Item::Declaration(declaration) => self.declaration(declaration, &mut Vec::new()),
            Item::Function { specifiers, declarator, body } => {
                let base = self.base_type(specifiers)?;
                let Prototype { function, parameters } = self.prototype(&base, specifiers, declarator)?;
                let id = self.declare_function(&declarator.name, function)?;
                if self.module.functions[id].body.is_some() {
                    refuse!(declarator.name.span, "`{}` is already defined", declarator.name.text);
                }
                let defined = self.define_function(id, parameters, body);
                if defined.is_err() && self.dialect.is_lenient {
                    self.scopes.leave_all();
                    self.function = Default::default();
                    return Ok(());
                }
                defined
            }
        }
    }

    pub(super) fn declaration(&mut self, declaration: &Declaration, out: &mut Vec<Statement>) -> Result<()> {
        let (specifiers, declarators) = match declaration {
            Declaration::Names { specifiers, declarators } => (specifiers, declarators),
            Declaration::StaticAssert(condition) if self.integer(condition, "a static assertion")? == 0 => {
                refuse!(condition.span, "this static assertion is false")
            }
            Declaration::StaticAssert(_) => return Ok(()),
        };
        let mut base = self.base_type(specifiers)?;
        let is_typedef = specifiers.storage == Some(Storage::Typedef);
        // Messages call `typedef struct { … } Body` by that name.
        if let (BaseType::Record { tag: None, .. }, Type::Record(record)) = (&specifiers.base, &mut base.ty)
            && let (Some((first, _)), true) = (declarators.first(), is_typedef)
        {
            record.name = first.name.text.clone();
        }
        for (declarator, initializer) in declarators {
            let is_function = matches!(declarator.derivations.last(), Some(Derivation::Function(_)));
            if initializer.is_some() && (is_typedef || is_function) {
                refuse!(declarator.name.span, "only a variable can have an initializer");
            }
            if is_function && !is_typedef {
                let prototype = self.prototype(&base, specifiers, declarator)?;
                self.declare_function(&declarator.name, prototype.function)?;
                continue;
            }
            let ty = self.declared_type(&base, specifiers, declarator)?;
            if is_typedef {
                self.scopes.declare(&declarator.name, Symbol::Type(ty))?;
            } else {
                self.variable(&declarator.name, ty, specifiers.storage, initializer.as_ref(), out)?;
            }
        }
        Ok(())
    }

    pub(super) fn new_variable(&mut self, name: &str, ty: Qualified, span: Span) -> VariableId {
        let name = name.into();
        let variable =
            Variable { name, ty, span, is_assigned: false, is_addressed: false, contents: None, value: None };
        self.module.variables.push(variable);
        self.module.variables.len() - 1
    }

    fn variable(
        &mut self,
        name: &Name,
        mut ty: Qualified,
        storage: Option<Storage>,
        initializer: Option<&syntax::Initializer>,
        out: &mut Vec<Statement>,
    ) -> Result<()> {
        let is_static = self.scopes.is_at_file() || storage.is_some();
        if ty.ty == Type::Sampler && is_static {
            ty.qualifiers.space = Some(AddressSpace::Constant);
        }
        let space = ty.qualifiers.space();
        self.check_variable(name, &ty, is_static)?;
        let is_extern = storage == Some(Storage::Extern);
        let id = match self.scopes.get_at_file(&name.text) {
            Some(&Symbol::Variable(id)) if self.scopes.is_at_file() || is_extern => id,
            _ => self.new_variable(&name.text, ty.clone(), name.span),
        };
        self.scopes.declare(name, Symbol::Variable(id))?;

        let Some(initializer) = initializer else {
            if space == AddressSpace::Constant && !is_extern {
                refuse!(name.span, "the constant `{}` needs an initializer", name.text);
            }
            if space == AddressSpace::Local {
                let body = &mut self.function.body;
                body.local_bytes = body.local_bytes.saturating_add(self.module.records.size(&ty.ty).unwrap_or(0));
                body.needs.groups = true;
            }
            return if is_extern { Ok(()) } else { self.size_of(&ty.ty, name.span).map(drop) };
        };
        let values = self.initializer(&mut ty.ty, initializer, name.span)?;
        let variable = &mut self.module.variables[id];
        if variable.contents.is_some() {
            refuse!(name.span, "`{}` is already defined", name.text);
        }
        let is_fixed = (ty.qualifiers.is_const || space == AddressSpace::Constant) && !ty.qualifiers.is_volatile;
        if let ([(_, value)], true) = (&values[..], is_fixed && !ty.ty.is_aggregate()) {
            variable.value = value.as_constant();
        }
        variable.ty = ty;
        match space {
            AddressSpace::Local => {
                let error = Error::at(name.span, "a `local` variable cannot have an initializer");
                return Err(error.with_hint("let one work-item assign it, and then call `barrier`"));
            }
            AddressSpace::Constant => {
                if let Some((_, value)) = values.iter().find(|(_, value)| !self.is_constant(value)) {
                    refuse!(value.span, "the initializer of a `constant` variable must be a constant");
                }
                self.module.variables[id].contents = Some(values);
            }
            _ => out.push(Statement::Initialize(id, values)),
        }
        Ok(())
    }

    fn check_variable(&self, name: &Name, ty: &Qualified, is_static: bool) -> Result<()> {
        match ty.qualifiers.space() {
            AddressSpace::Constant => {}
            _ if is_static => {
                let error = Error::at(name.span, format!("`{}` must be in the `constant` address space", name.text));
                return Err(
                    error.with_hint("a variable that is `static` or outside a function is written `constant T x`")
                );
            }
            AddressSpace::Global => refuse!(name.span, "a variable cannot be `global`, only what a pointer points to"),
            AddressSpace::Local if !self.function.is_kernel => {
                let error = Error::at(name.span, "only a kernel can declare a `local` variable");
                return Err(error.with_hint("declare it in the kernel, and pass a pointer to it"));
            }
            _ => {}
        }
        if matches!(ty.ty, Type::Image(..)) {
            refuse!(name.span, "an image can only be a parameter");
        }
        refuse_half(&ty.ty, name.span)
    }

    fn is_constant(&self, expr: &Expr) -> bool {
        let is_in_constant_space =
            |id: VariableId| self.module.variables[id].ty.qualifiers.space() == AddressSpace::Constant;
        match &*expr.kind {
            ExprKind::Constant(_) => true,
            ExprKind::Address(id) => is_in_constant_space(*id),
            ExprKind::Unary(_, a) | ExprKind::Convert(a) | ExprKind::Reinterpret(a) | ExprKind::Swizzle(a, _) => {
                self.is_constant(a)
            }
            ExprKind::Offset(a, b, _) | ExprKind::Binary(_, a, b) => self.is_constant(a) && self.is_constant(b),
            ExprKind::Select(a, b, c) => [a, b, c].into_iter().all(|part| self.is_constant(part)),
            ExprKind::Compose(parts) => parts.iter().all(|part| self.is_constant(part)),
            _ => false,
        }
    }

    pub(super) fn prototype(
        &mut self,
        base: &Qualified,
        specifiers: &Specifiers,
        declarator: &Declarator,
    ) -> Result<Prototype> {
        let name = &declarator.name;
        let Some((Derivation::Function(written), derivations)) = declarator.derivations.split_last() else {
            refuse!(name.span, "`{}` is not a function", name.text)
        };
        let result = self.derive(base.clone(), derivations, name.span)?.ty;
        refuse_half(&result, name.span)?;
        if matches!(result, Type::Array(..) | Type::Image(..)) || specifiers.is_kernel && result != Type::Void {
            refuse!(name.span, "`{}` cannot return `{result}`", name.text);
        }
        if written.len() > limits::PARAMETERS {
            refuse!(name.span, "`{}` has more than {} parameters", name.text, limits::PARAMETERS);
        }
        let parameters: Vec<NamedParameter> =
            written.iter().map(|parameter| self.parameter(parameter, specifiers.is_kernel)).collect::<Result<_>>()?;
        let attributes = [&specifiers.attributes[..], &declarator.attributes];
        let function = Function {
            name: name.text.clone(),
            span: name.span,
            parameters: parameters.iter().map(|parameter| parameter.ty.ty.clone()).collect(),
            result,
            is_kernel: specifiers.is_kernel,
            is_built_in: self.is_in_library,
            is_overloadable: self.is_in_library || attribute(&attributes, "overloadable").is_some(),
            lift: Lift::Never,
            required_group_size: attribute(&attributes, "reqd_work_group_size")
                .map(|size| self.group_size(size))
                .transpose()?,
            body: None,
        };
        Ok(Prototype { function, parameters })
    }

    fn group_size(&mut self, attribute: &syntax::Attribute) -> Result<[u32; 3]> {
        let sizes: Vec<u32> =
            attribute.arguments.iter().map(|size| self.count(size, "a size")).collect::<Result<_>>()?;
        match sizes[..] {
            [x, y, z] if x.min(y).min(z) > 0 => Ok([x, y, z]),
            _ => refuse!(attribute.name.span, "`reqd_work_group_size` takes three positive sizes"),
        }
    }

    fn parameter(&mut self, written: &TypeName, is_kernel: bool) -> Result<NamedParameter> {
        let name = written.declarator.name.clone();
        let span = written.specifiers.span.to(name.span);
        let mut ty = self.type_name(written)?;
        let mut stars = written.declarator.derivations.len();
        if let Type::Array(element, _) = &ty.ty {
            ty = Type::pointer((**element).clone(), ty.qualifiers).unqualified();
            stars = stars.max(1);
        }
        let is_handle = matches!(ty.ty, Type::Image(..) | Type::Sampler);
        if ty.qualifiers.space() != AddressSpace::Private && !is_handle {
            refuse!(span, "a parameter cannot be `{}`, only what it points to", ty.qualifiers.space().name());
        }
        ty.qualifiers.space = None;
        refuse_half(&ty.ty, span)?;
        match &ty.ty {
            Type::Void => refuse!(span, "a parameter cannot be `void`"),
            Type::Pointer(pointee) if is_kernel && pointee.qualifiers.space() == AddressSpace::Private => {
                let error = Error::at(span, "a kernel's pointer must be `global`, `constant` or `local`");
                return Err(error.with_hint(format!("for a buffer, write `global {} *{}`", pointee.ty, name.text)));
            }
            Type::Scalar(Scalar::Bool) | Type::Event if is_kernel => {
                refuse!(span, "a kernel cannot take a `{}`", ty.ty)
            }
            _ => {}
        }
        let base_name = match &written.specifiers.base {
            BaseType::Named(name) => name.text.to_string(),
            _ => innermost_name(&ty.ty),
        };
        Ok(NamedParameter { name, ty, type_name: base_name + &"*".repeat(stars) })
    }

    /// Adds a function, or finds its earlier declaration.
    fn declare_function(&mut self, name: &Name, function: Function) -> Result<FunctionId> {
        let mut overloads = match self.scopes.get_at_file(&name.text) {
            Some(Symbol::Functions(overloads)) => overloads.clone(),
            Some(_) => refuse!(name.span, "`{}` is already declared here", name.text),
            None => Vec::new(),
        };
        for &id in &overloads {
            let earlier = &mut self.module.functions[id];
            if earlier.parameters == function.parameters && earlier.result == function.result {
                earlier.is_kernel |= function.is_kernel;
                earlier.required_group_size = function.required_group_size.or(earlier.required_group_size);
                return Ok(id);
            }
            if !(earlier.is_overloadable && function.is_overloadable) || function.is_kernel {
                refuse!(name.span, "`{}` was declared before with other types", name.text);
            }
        }
        let id = self.module.functions.len();
        self.module.functions.push(function);
        overloads.push(id);
        self.scopes.declare_functions(name, overloads);
        Ok(id)
    }
}

fn innermost_name(ty: &Type) -> String {
    match ty {
        Type::Pointer(pointee) => innermost_name(&pointee.ty),
        Type::Image(kind, _) => kind.name().to_owned(),
        _ => ty.to_string(),
    }
}

pub fn refuse_half(ty: &Type, span: Span) -> Result<()> {
    if ty.lanes().0 == Scalar::Half {
        let error = Error::at(span, "this device cannot compute with `half`");
        return Err(error.with_hint("read and write it through a pointer, with `vload_half` and `vstore_half`"));
    }
    Ok(())
}
