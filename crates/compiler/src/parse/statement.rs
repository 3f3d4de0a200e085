//! Statements.

use super::{Parser, syntax::*};
use crate::{
    error::{Result, refuse},
    preprocess::TokenKind,
};

impl Parser<'_> {
    pub(super) fn block(&mut self) -> Result<Vec<Statement>> {
        let open = self.peek().span;
        self.expect("{")?;
        let mut statements = Vec::new();
        while !self.eat("}") {
            if self.peek().kind == TokenKind::End {
                refuse!(open, "this `{{` is not closed");
            }
            statements.push(self.statement()?);
        }
        Ok(statements)
    }

    fn statement(&mut self) -> Result<Statement> {
        self.nested(|parser| {
            let labels = parser.labels()?;
            if labels.is_empty() {
                return parser.unlabelled();
            }
            let statement = if parser.peek().is("}") { Statement::Block(Vec::new()) } else { parser.unlabelled()? };
            Ok(Statement::Labelled(labels, Box::new(statement)))
        })
    }

    fn labels(&mut self) -> Result<Vec<Label>> {
        let mut labels = Vec::new();
        loop {
            if self.eat("case") {
                labels.push(Label::Case(self.assignment()?));
            } else if self.eat("default") {
                labels.push(Label::Default(self.previous_span()));
            } else if self.peek_at(1).is(":") && self.is_at_name() {
                labels.push(Label::Named(self.name()?));
            } else {
                return Ok(labels);
            }
            self.expect(":")?;
        }
    }

    fn unlabelled(&mut self) -> Result<Statement> {
        self.skip_statement_attributes()?;
        match &*self.peek().text {
            "{" => self.scoped(Self::block).map(Statement::Block),
            "if" => self.if_statement(),
            "for" => self.scoped(Self::for_statement),
            "while" | "do" => self.while_statement(),
            "switch" => self.switch_statement(),
            "goto" | "break" | "continue" | "return" => self.jump(),
            "asm" | "__asm" | "__asm__" => refuse!(self.peek().span, "inline assembly is not supported"),
            _ => self.simple_statement(),
        }
    }

    /// Attributes such as `opencl_unroll_hint` and `fallthrough` change nothing. Those of a declaration are left.
    fn skip_statement_attributes(&mut self) -> Result<()> {
        let start = self.position;
        self.attributes(&mut Vec::new())?;
        if self.position != start && self.starts_type(self.peek()) {
            self.position = start;
        }
        Ok(())
    }

    /// A declaration, an expression or nothing, with its `;`.
    fn simple_statement(&mut self) -> Result<Statement> {
        if self.eat(";") {
            return Ok(Statement::Block(Vec::new()));
        }
        // Two words in a row are a declaration too, if one with a misspelled type.
        let is_two_words = self.is_at_name() && self.peek_at(1).kind == TokenKind::Word && !self.peek_at(1).starts_line;
        if self.starts_type(self.peek()) || is_two_words || self.peek().is("_Static_assert") {
            return self.declaration().map(Statement::Declaration);
        }
        let expression = self.expression()?;
        self.expect(";")?;
        Ok(Statement::Expr(expression))
    }

    /// A keyword, and the expression in brackets after it.
    fn header(&mut self, keyword: &str) -> Result<Expr> {
        self.expect(keyword)?;
        self.expect("(")?;
        let condition = self.expression()?;
        self.expect(")")?;
        Ok(condition)
    }

    fn if_statement(&mut self) -> Result<Statement> {
        let mut arms = Vec::new();
        loop {
            arms.push((self.header("if")?, self.statement()?));
            if !self.eat("else") {
                return Ok(Statement::If { arms, otherwise: None });
            }
            if !self.peek().is("if") {
                return Ok(Statement::If { arms, otherwise: Some(Box::new(self.statement()?)) });
            }
        }
    }

    fn switch_statement(&mut self) -> Result<Statement> {
        Ok(Statement::Switch(self.header("switch")?, Box::new(self.statement()?)))
    }

    fn expression_until(&mut self, end: &str) -> Result<Option<Expr>> {
        let expression = if self.peek().is(end) { None } else { Some(self.expression()?) };
        self.expect(end)?;
        Ok(expression)
    }

    fn for_statement(&mut self) -> Result<Statement> {
        let is_unrolled = self.next().is_unrolled;
        self.expect("(")?;
        let start = Some(self.simple_statement()?);
        let (condition, step) = (self.expression_until(";")?, self.expression_until(")")?);
        let body = self.statement()?;
        Ok(Statement::Loop(Box::new(Loop { start, condition, step, body, tests_first: true, is_unrolled })))
    }

    fn while_statement(&mut self) -> Result<Statement> {
        let is_unrolled = self.peek().is_unrolled;
        let tests_first = !self.eat("do");
        let (condition, body) = if tests_first {
            (self.header("while")?, self.statement()?)
        } else {
            let body = self.statement()?;
            let condition = self.header("while")?;
            self.expect(";")?;
            (condition, body)
        };
        let condition = Some(condition);
        Ok(Statement::Loop(Box::new(Loop { start: None, condition, step: None, body, tests_first, is_unrolled })))
    }

    fn jump(&mut self) -> Result<Statement> {
        let keyword = self.next();
        let statement = match &*keyword.text {
            "return" => return Ok(Statement::Return(self.expression_until(";")?, keyword.span)),
            "goto" => Statement::Goto(self.name()?),
            "break" => Statement::Break(keyword.span),
            _ => Statement::Continue(keyword.span),
        };
        self.expect(";")?;
        Ok(statement)
    }
}
