//! The syntax tree: a program as it was written, with no names looked up.

use std::sync::Arc;

use crate::{
    preprocess::operator::Infix,
    scalar::{BinaryOp, Scalar},
    source::Span,
    types::{ImageAccess, Qualifiers, Type},
};

#[derive(Clone, Debug)]
pub struct Name {
    pub text: Arc<str>,
    pub span: Span,
}

#[derive(Debug)]
pub enum Item {
    Declaration(Declaration),
    Function { specifiers: Box<Specifiers>, declarator: Declarator, body: Vec<Statement> },
}

#[derive(Debug)]
pub enum Declaration {
    Names { specifiers: Box<Specifiers>, declarators: Vec<(Declarator, Option<Initializer>)> },
    StaticAssert(Expr),
}

/// The words before the names in a declaration.
#[derive(Debug)]
pub struct Specifiers {
    pub base: BaseType,
    pub qualifiers: Qualifiers,
    pub access: Option<ImageAccess>,
    pub storage: Option<Storage>,
    pub is_kernel: bool,
    pub attributes: Vec<Attribute>,
    pub span: Span,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Storage {
    Typedef,
    Static,
    Extern,
}

#[derive(Debug)]
pub enum BaseType {
    BuiltIn(Type),
    Named(Name),
    Record { is_union: bool, tag: Option<Name>, fields: Option<Vec<Declaration>>, attributes: Vec<Attribute> },
    Enum { tag: Option<Name>, members: Option<Vec<(Name, Option<Expr>)>> },
    OfExpr(Box<Expr>),
    OfType(Box<TypeName>),
}

#[derive(Debug)]
pub struct Attribute {
    /// Without the underscores of `__packed__`.
    pub name: Name,
    pub arguments: Vec<Expr>,
}

/// A name with the stars and brackets around it.
#[derive(Debug)]
pub struct Declarator {
    /// Its text is empty in a cast, or in a parameter without a name.
    pub name: Name,
    /// In the order in which they apply to the base type.
    pub derivations: Vec<Derivation>,
    pub attributes: Vec<Attribute>,
}

#[derive(Debug)]
pub enum Derivation {
    Pointer(Qualifiers),
    Array(Option<Expr>),
    Function(Vec<TypeName>),
}

/// A type in a cast, or a parameter.
#[derive(Debug)]
pub struct TypeName {
    pub specifiers: Specifiers,
    pub declarator: Declarator,
}

#[derive(Debug)]
pub enum Initializer {
    Expr(Expr),
    List(Vec<(Vec<Designator>, Initializer)>, Span),
}

#[derive(Debug)]
pub enum Designator {
    Field(Name),
    Index(Expr),
}

#[derive(Debug)]
pub enum Statement {
    Declaration(Declaration),
    Expr(Expr),
    Block(Vec<Statement>),
    /// An `if` with each `else if` after it.
    If {
        arms: Vec<(Expr, Statement)>,
        otherwise: Option<Box<Statement>>,
    },
    Loop(Box<Loop>),
    Switch(Expr, Box<Statement>),
    Labelled(Vec<Label>, Box<Statement>),
    Goto(Name),
    Break(Span),
    Continue(Span),
    Return(Option<Expr>, Span),
}

/// A `for`, `while` or `do`.
#[derive(Debug)]
pub struct Loop {
    pub start: Option<Statement>,
    pub condition: Option<Expr>,
    pub step: Option<Expr>,
    pub body: Statement,
    pub tests_first: bool,
    /// It follows `#pragma unroll`.
    pub is_unrolled: bool,
}

#[derive(Debug)]
pub enum Label {
    Named(Name),
    Case(Expr),
    Default(Span),
}

#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    Number(Scalar, u64),
    String(Vec<u8>),
    Name(Arc<str>),
    Prefix(Prefix, Expr),
    /// `++` or `--`.
    Step {
        op: BinaryOp,
        operand: Expr,
        is_postfix: bool,
    },
    /// Operators that apply from left to right. A list keeps a long sum from making a deep tree.
    Chain(Expr, Vec<(Infix, Expr)>),
    Assign(Option<BinaryOp>, Expr, Expr),
    Conditional(Expr, Expr, Expr),
    Comma(Vec<Expr>),
    Call(Name, Vec<Expr>),
    Index(Expr, Expr),
    Member(Expr, Name),
    Cast(Box<TypeName>, Expr),
    VectorLiteral(Box<TypeName>, Vec<Expr>),
    CompoundLiteral(Box<TypeName>, Initializer),
    MeasureExpr(Measure, Expr),
    MeasureType(Measure, Box<TypeName>),
    OffsetOf(Box<TypeName>, Vec<Designator>),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Prefix {
    Plus,
    Minus,
    Complement,
    Not,
    Dereference,
    Address,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Measure {
    Size,
    Alignment,
    VecStep,
}
