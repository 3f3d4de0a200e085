//! Expressions.

use super::{Parser, keywords, syntax::*};
use crate::{
    error::{Result, refuse},
    preprocess::{
        TokenKind, literal,
        operator::{Infix, infix},
    },
    scalar::{BinaryOp, Scalar},
    source::Span,
};

impl Parser<'_> {
    /// An expression from `start` to the last token that was read.
    fn since(&self, start: Span, kind: ExprKind) -> Expr {
        Expr { kind: Box::new(kind), span: start.to(self.previous_span()) }
    }

    pub(super) fn expression(&mut self) -> Result<Expr> {
        let first = self.assignment()?;
        if !self.peek().is(",") {
            return Ok(first);
        }
        let start = first.span;
        let mut list = vec![first];
        while self.eat(",") {
            list.push(self.assignment()?);
        }
        Ok(self.since(start, ExprKind::Comma(list)))
    }

    pub(super) fn assignment(&mut self) -> Result<Expr> {
        self.nested(|parser| {
            let left = parser.binary(0)?;
            if parser.eat("?") { parser.conditional(left) } else { parser.assignment_to(left) }
        })
    }

    fn conditional(&mut self, condition: Expr) -> Result<Expr> {
        let then = self.expression()?;
        self.expect(":")?;
        let otherwise = self.assignment()?;
        Ok(self.since(condition.span, ExprKind::Conditional(condition, then, otherwise)))
    }

    fn assignment_to(&mut self, target: Expr) -> Result<Expr> {
        let op = match self.peek().text.strip_suffix('=').map(|op| (op, infix(op))) {
            Some(("", _)) => None,
            Some((_, Some((Infix::Binary(op), _)))) => Some(op),
            _ => return Ok(target),
        };
        self.next();
        let value = self.assignment()?;
        Ok(self.since(target.span, ExprKind::Assign(op, target, value)))
    }

    /// Reads operators that bind tighter than `floor`.
    fn binary(&mut self, floor: u8) -> Result<Expr> {
        let first = self.unary()?;
        let mut links = Vec::new();
        while let Some((op, precedence)) = infix(&self.peek().text)
            && precedence > floor
        {
            self.next();
            links.push((op, self.nested(|parser| parser.binary(precedence))?));
        }
        Ok(if links.is_empty() { first } else { self.since(first.span, ExprKind::Chain(first, links)) })
    }

    fn unary(&mut self) -> Result<Expr> {
        let token = self.peek();
        let prefix = match &*token.text {
            "+" => Prefix::Plus,
            "-" => Prefix::Minus,
            "~" => Prefix::Complement,
            "!" => Prefix::Not,
            "*" => Prefix::Dereference,
            "&" => Prefix::Address,
            "++" | "--" => return self.prefix_step(),
            "(" if self.starts_type(self.peek_at(1)) => return self.cast(),
            word => {
                if let Some(measure) = keywords::measure(word) {
                    return self.measure(measure);
                }
                let primary = self.primary()?;
                return self.postfix(primary);
            }
        };
        self.next();
        let operand = self.nested(Self::unary)?;
        Ok(self.since(token.span, ExprKind::Prefix(prefix, operand)))
    }

    fn prefix_step(&mut self) -> Result<Expr> {
        let token = self.next();
        let operand = self.nested(Self::unary)?;
        Ok(self.since(token.span, ExprKind::Step { op: step(&token.text), operand, is_postfix: false }))
    }

    fn bracketed_type(&mut self) -> Result<Box<TypeName>> {
        self.expect("(")?;
        let ty = self.type_name()?;
        self.expect(")")?;
        Ok(ty)
    }

    fn measure(&mut self, measure: Measure) -> Result<Expr> {
        let start = self.next().span;
        let kind = if self.peek().is("(") && self.starts_type(self.peek_at(1)) {
            ExprKind::MeasureType(measure, self.bracketed_type()?)
        } else {
            ExprKind::MeasureExpr(measure, self.nested(Self::unary)?)
        };
        Ok(self.since(start, kind))
    }

    /// A cast or a literal, both of which start with a type in brackets.
    fn cast(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        let ty = self.bracketed_type()?;
        let has_lanes = self.peek().is("(") && !self.starts_type(self.peek_at(1));
        let literal = if self.peek().is("{") {
            ExprKind::CompoundLiteral(ty, self.nested(Self::initializer)?)
        } else if has_lanes && self.is_vector(&ty.specifiers, &ty.declarator) {
            self.next();
            ExprKind::VectorLiteral(ty, self.list(")", Self::assignment)?)
        } else {
            let operand = self.nested(Self::unary)?;
            return Ok(self.since(start, ExprKind::Cast(ty, operand)));
        };
        let literal = self.since(start, literal);
        self.postfix(literal)
    }

    fn postfix(&mut self, mut operand: Expr) -> Result<Expr> {
        let (start, depth) = (operand.span, self.depth);
        while matches!(&*self.peek().text, "[" | "." | "->" | "++" | "--") {
            self.deepen()?;
            let kind = match &*self.next().text {
                "[" => {
                    let index = self.expression()?;
                    self.expect("]")?;
                    ExprKind::Index(operand, index)
                }
                "." => ExprKind::Member(operand, self.name()?),
                "->" => {
                    let pointee = self.since(start, ExprKind::Prefix(Prefix::Dereference, operand));
                    ExprKind::Member(pointee, self.name()?)
                }
                sign => ExprKind::Step { op: step(sign), operand, is_postfix: true },
            };
            operand = self.since(start, kind);
        }
        self.depth = depth;
        Ok(operand)
    }

    fn primary(&mut self) -> Result<Expr> {
        let start = self.peek().span;
        if !self.eat("(") {
            let kind = if self.is_at_name() { self.name_or_call()? } else { self.literal()? };
            return Ok(self.since(start, kind));
        }
        if self.peek().is("{") {
            refuse!(start, "statement expressions are not supported");
        }
        let inner = self.expression()?;
        self.expect(")")?;
        match &*inner.kind {
            ExprKind::Name(text) if self.eat("(") => {
                let name = Name { text: text.clone(), span: inner.span };
                let arguments = self.list(")", Self::assignment)?;
                Ok(self.since(start, ExprKind::Call(name, arguments)))
            }
            _ => Ok(Expr { span: start.to(self.previous_span()), ..inner }),
        }
    }

    fn name_or_call(&mut self) -> Result<ExprKind> {
        let name = self.name()?;
        if !self.eat("(") {
            return Ok(ExprKind::Name(name.text));
        }
        if &*name.text != "__builtin_offsetof" {
            return Ok(ExprKind::Call(name, self.list(")", Self::assignment)?));
        }
        let ty = self.type_name()?;
        self.expect(",")?;
        let mut path = vec![Designator::Field(self.name()?)];
        path.extend(self.designators()?);
        self.expect(")")?;
        Ok(ExprKind::OffsetOf(ty, path))
    }

    fn literal(&mut self) -> Result<ExprKind> {
        let token = self.peek();
        let (scalar, bits) = match token.kind {
            TokenKind::Number => literal::number(token, self.plain_float)?,
            TokenKind::Character => (Scalar::Int, literal::character(token)?),
            TokenKind::Word if token.is("true") || token.is("false") => (Scalar::Bool, token.is("true").into()),
            TokenKind::String => {
                let mut bytes = Vec::new();
                while self.peek().kind == TokenKind::String {
                    bytes.extend(literal::string(self.next())?);
                }
                return Ok(ExprKind::String(bytes));
            }
            _ => return Err(self.expected("an expression")),
        };
        self.next();
        Ok(ExprKind::Number(scalar, bits))
    }
}

fn step(sign: &str) -> BinaryOp {
    if sign == "++" { BinaryOp::Add } else { BinaryOp::Subtract }
}
