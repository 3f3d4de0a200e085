//! Declarations, types and initializers.

use super::{
    NameKind, Parser,
    keywords::{self, Specifier},
    syntax::*,
};
use crate::{
    error::{Error, Result, refuse},
    preprocess::TokenKind,
    types::{Qualifiers, Type},
};

impl Parser<'_> {
    pub(super) fn item(&mut self) -> Result<Item> {
        if self.peek().is("_Static_assert") {
            return Ok(Item::Declaration(self.declaration()?));
        }
        let specifiers = self.specifiers()?;
        if self.peek().is(";") {
            return Ok(Item::Declaration(self.declarators(specifiers, None)?));
        }
        let declarator = self.named_declarator()?;
        let (Some(Derivation::Function(parameters)), true) = (declarator.derivations.last(), self.peek().is("{"))
        else {
            return Ok(Item::Declaration(self.declarators(specifiers, Some(declarator))?));
        };
        let start = self.position;
        let body = self.scoped(|parser| {
            for parameter in parameters {
                parser.declare(&parameter.declarator.name, NameKind::Value);
            }
            parser.block()
        });
        let specifiers = Box::new(specifiers);
        match body {
            Err(_)
                if self.is_lenient
                    && let Some(end) = self.end_of_braces(start) =>
            {
                self.position = end;
                Ok(Item::Declaration(Declaration::Names { specifiers, declarators: vec![(declarator, None)] }))
            }
            body => Ok(Item::Function { specifiers, declarator, body: body? }),
        }
    }

    /// The position after the `}` that closes the `{` at `start`.
    fn end_of_braces(&self, start: usize) -> Option<usize> {
        let mut open = 0;
        let length = self.tokens[start..].iter().position(|token| {
            open += i32::from(token.is("{")) - i32::from(token.is("}"));
            open == 0
        });
        Some(start + length? + 1)
    }

    pub(super) fn declaration(&mut self) -> Result<Declaration> {
        if self.eat("_Static_assert") {
            self.expect("(")?;
            let condition = self.assignment()?;
            if self.eat(",") {
                self.assignment()?;
            }
            self.expect(")")?;
            self.expect(";")?;
            return Ok(Declaration::StaticAssert(condition));
        }
        let specifiers = self.specifiers()?;
        let first = if self.peek().is(";") { None } else { Some(self.named_declarator()?) };
        self.declarators(specifiers, first)
    }

    /// Reads the rest of a declaration.
    fn declarators(&mut self, specifiers: Specifiers, mut next: Option<Declarator>) -> Result<Declaration> {
        let mut declarators = Vec::new();
        while let Some(declarator) = next {
            let kind = match specifiers.storage {
                Some(Storage::Typedef) if self.is_vector(&specifiers, &declarator) => NameKind::VectorType,
                Some(Storage::Typedef) => NameKind::Type,
                _ => NameKind::Value,
            };
            self.declare(&declarator.name, kind);
            if self.peek().is(":") {
                refuse!(self.peek().span, "OpenCL C has no bit fields");
            }
            let initializer = if self.eat("=") { Some(self.initializer()?) } else { None };
            declarators.push((declarator, initializer));
            next = if self.eat(",") { Some(self.named_declarator()?) } else { None };
        }
        self.expect(";")?;
        Ok(Declaration::Names { specifiers: Box::new(specifiers), declarators })
    }

    fn specifiers(&mut self) -> Result<Specifiers> {
        let mut found = Specifiers {
            base: BaseType::BuiltIn(Type::Void),
            qualifiers: Qualifiers::default(),
            access: None,
            storage: None,
            is_kernel: false,
            attributes: Vec::new(),
            span: self.peek().span,
        };
        let (mut bases, mut integer_words) = (Vec::new(), Vec::new());
        loop {
            self.qualifiers(&mut found.qualifiers, &mut found.attributes)?;
            let token = self.peek();
            let Some(specifier) = keywords::specifier(&token.text) else {
                if !(bases.is_empty() && integer_words.is_empty() && self.starts_type(token)) {
                    break;
                }
                bases.push(BaseType::Named(self.name()?));
                continue;
            };
            self.next();
            match specifier {
                Specifier::Type(ty) => bases.push(BaseType::BuiltIn(ty)),
                Specifier::Integer => integer_words.push(&*token.text),
                Specifier::Record => bases.push(self.nested(|parser| parser.record(token.is("union")))?),
                Specifier::Enum => bases.push(self.nested(Self::enumeration)?),
                Specifier::TypeOf => bases.push(self.nested(Self::type_of)?),
                Specifier::Access(access) => found.access = Some(access),
                Specifier::Storage(storage) => found.storage = Some(storage),
                Specifier::Kernel => found.is_kernel = true,
                _ => refuse!(token.span, "OpenCL C 1.2 does not allow `{}`", token.text),
            }
        }
        if !integer_words.is_empty() {
            let Some(scalar) = keywords::integer_type(&integer_words) else {
                refuse!(found.span.to(self.previous_span()), "`{}` is not a type", integer_words.join(" "))
            };
            bases.push(BaseType::BuiltIn(Type::Scalar(scalar)));
        }
        found.base = match bases.pop() {
            Some(base) if bases.is_empty() => base,
            Some(_) => {
                let error = Error::at(self.previous_span(), "this declaration has two types");
                return Err(
                    error.with_hint("the name of a type cannot be that of a variable, and a struct ends with `;`")
                );
            }
            None if self.is_at_name() => refuse!(self.peek().span, "`{}` is not a type", self.peek().text),
            None => return Err(self.expected("a type")),
        };
        found.span = found.span.to(self.previous_span());
        Ok(found)
    }

    fn qualifiers(&mut self, qualifiers: &mut Qualifiers, attributes: &mut Vec<Attribute>) -> Result<()> {
        loop {
            self.attributes(attributes)?;
            match keywords::specifier(&self.peek().text) {
                Some(Specifier::Const) => qualifiers.is_const = true,
                Some(Specifier::Volatile) => qualifiers.is_volatile = true,
                Some(Specifier::Space(space)) => {
                    if qualifiers.space.is_some_and(|earlier| earlier != space) {
                        refuse!(self.peek().span, "a type can have only one address space");
                    }
                    qualifiers.space = Some(space);
                }
                Some(Specifier::Hint) => {}
                _ => return Ok(()),
            }
            self.next();
        }
    }

    pub(super) fn attributes(&mut self, attributes: &mut Vec<Attribute>) -> Result<()> {
        while self.eat("__attribute__") || self.eat("__attribute") {
            self.expect("(")?;
            self.expect("(")?;
            attributes.extend(self.nested(|parser| parser.list(")", Self::attribute))?);
            self.expect(")")?;
        }
        Ok(())
    }

    fn attribute(&mut self) -> Result<Attribute> {
        if self.peek().kind != TokenKind::Word {
            return Err(self.expected("an attribute"));
        }
        let token = self.next();
        let name = Name { text: token.text.trim_matches('_').into(), span: token.span };
        let mut arguments = Vec::new();
        if self.eat("(") {
            if &*name.text == "vec_type_hint" {
                self.type_name()?;
            }
            arguments = self.list(")", Self::assignment)?;
        }
        Ok(Attribute { name, arguments })
    }

    fn tag(&mut self) -> Result<Option<Name>> {
        if self.peek().is("{") { Ok(None) } else { self.name().map(Some) }
    }

    fn record(&mut self, is_union: bool) -> Result<BaseType> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.tag()?;
        if !self.eat("{") {
            return Ok(BaseType::Record { is_union, tag, fields: None, attributes });
        }
        let mut fields = Vec::new();
        self.scoped(|parser| {
            while !parser.eat("}") {
                if !parser.eat(";") {
                    fields.push(parser.field()?);
                }
            }
            Ok(())
        })?;
        self.attributes(&mut attributes)?;
        Ok(BaseType::Record { is_union, tag, fields: Some(fields), attributes })
    }

    /// The name of a field hides no type, so it is declared in a scope that ends at once.
    fn field(&mut self) -> Result<Declaration> {
        self.scoped(Self::declaration)
    }

    fn enumeration(&mut self) -> Result<BaseType> {
        let mut attributes = Vec::new();
        self.attributes(&mut attributes)?;
        let tag = self.tag()?;
        if !self.eat("{") {
            return Ok(BaseType::Enum { tag, members: None });
        }
        let members = self.list("}", |parser| {
            let name = parser.name()?;
            let value = if parser.eat("=") { Some(parser.assignment()?) } else { None };
            parser.declare(&name, NameKind::Value);
            Ok((name, value))
        })?;
        self.attributes(&mut attributes)?;
        if let Some(packed) = attributes.iter().find(|attribute| &*attribute.name.text == "packed") {
            refuse!(packed.name.span, "packed enums are not supported");
        }
        Ok(BaseType::Enum { tag, members: Some(members) })
    }

    fn type_of(&mut self) -> Result<BaseType> {
        self.expect("(")?;
        let base = match self.starts_type(self.peek()) {
            true => BaseType::OfType(self.type_name()?),
            false => BaseType::OfExpr(Box::new(self.expression()?)),
        };
        self.expect(")")?;
        Ok(base)
    }

    /// A type with no name in it, as in a cast.
    pub(super) fn type_name(&mut self) -> Result<Box<TypeName>> {
        let type_name = Box::new(self.parameter()?);
        let name = &type_name.declarator.name;
        if !name.text.is_empty() {
            refuse!(name.span, "expected `)`, found `{}`", name.text);
        }
        Ok(type_name)
    }

    fn parameter(&mut self) -> Result<TypeName> {
        if self.peek().is("...") {
            refuse!(self.peek().span, "OpenCL C has no variadic functions");
        }
        self.nested(|parser| Ok(TypeName { specifiers: parser.specifiers()?, declarator: parser.declarator()? }))
    }

    fn named_declarator(&mut self) -> Result<Declarator> {
        let declarator = self.declarator()?;
        if declarator.name.text.is_empty() {
            refuse!(declarator.name.span, "expected a name here");
        }
        Ok(declarator)
    }

    fn declarator(&mut self) -> Result<Declarator> {
        let (mut derivations, mut attributes) = (Vec::new(), Vec::new());
        self.attributes(&mut attributes)?;
        while self.eat("*") {
            let mut qualifiers = Qualifiers::default();
            self.qualifiers(&mut qualifiers, &mut attributes)?;
            derivations.push(Derivation::Pointer(qualifiers));
        }
        let is_grouped = self.peek().is("(") && !self.starts_type(self.peek_at(1)) && !self.peek_at(1).is(")");
        let (name, inner) = if is_grouped {
            self.next();
            let inner = self.nested(Self::declarator)?;
            self.expect(")")?;
            attributes.extend(inner.attributes);
            (inner.name, inner.derivations)
        } else if self.is_at_name() {
            (self.name()?, Vec::new())
        } else {
            (Name { text: "".into(), span: self.peek().span }, Vec::new())
        };

        let mut suffixes = Vec::new();
        loop {
            if self.eat("[") {
                self.eat("static");
                self.qualifiers(&mut Qualifiers::default(), &mut attributes)?;
                let length = if self.peek().is("]") { None } else { Some(self.assignment()?) };
                self.expect("]")?;
                suffixes.push(Derivation::Array(length));
            } else if self.eat("(") {
                if self.peek_at(1).is(")") {
                    self.eat("void");
                }
                suffixes.push(Derivation::Function(self.list(")", Self::parameter)?));
            } else {
                break;
            }
        }
        self.attributes(&mut attributes)?;
        derivations.extend(suffixes.into_iter().rev().chain(inner));
        Ok(Declarator { name, derivations, attributes })
    }

    pub(super) fn initializer(&mut self) -> Result<Initializer> {
        let start = self.peek().span;
        if !self.eat("{") {
            return Ok(Initializer::Expr(self.assignment()?));
        }
        let entries = self.list("}", |parser| {
            let designators = parser.designators()?;
            if !designators.is_empty() {
                parser.expect("=")?;
            }
            Ok((designators, parser.nested(Self::initializer)?))
        })?;
        Ok(Initializer::List(entries, start.to(self.previous_span())))
    }

    pub(super) fn designators(&mut self) -> Result<Vec<Designator>> {
        let mut designators = Vec::new();
        loop {
            if self.eat(".") {
                designators.push(Designator::Field(self.name()?));
            } else if self.eat("[") {
                designators.push(Designator::Index(self.assignment()?));
                self.expect("]")?;
            } else {
                return Ok(designators);
            }
        }
    }
}
