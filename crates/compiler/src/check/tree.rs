//! The checked program: names are resolved, every conversion is explicit, and loops and switches are blocks and exits.

use std::sync::Arc;

use crate::{
    library::Lift,
    scalar::{BinaryOp, Scalar, UnaryOp},
    shader::Print,
    source::Span,
    types::{Qualified, Records, Type},
};

/// An index into [`Module::variables`].
pub type VariableId = usize;
/// An index into [`Module::functions`].
pub type FunctionId = usize;
/// Names a block or a loop within a function. The function's body is target 0.
pub type Target = u32;
/// Names a label within a function. None is 0.
pub type LabelId = u32;

#[derive(Debug)]
pub struct Module {
    pub records: Records,
    pub variables: Vec<Variable>,
    pub functions: Vec<Function>,
}

#[derive(Debug)]
pub struct Variable {
    pub name: Arc<str>,
    pub ty: Qualified,
    pub span: Span,
    /// Whether anything but one [`Statement::Initialize`] gives it a value.
    pub is_assigned: bool,
    pub is_addressed: bool,
    /// The contents of a variable in the `constant` address space.
    pub contents: Option<Initializer>,
    /// The value of a scalar that cannot change.
    pub value: Option<u64>,
}

/// Values with their offsets in a variable. What they leave out is zero.
pub type Initializer = Vec<(u32, Expr)>;

#[derive(Debug)]
pub struct Function {
    pub name: Arc<str>,
    pub span: Span,
    pub parameters: Vec<Type>,
    pub result: Type,
    pub is_kernel: bool,
    pub is_built_in: bool,
    pub is_overloadable: bool,
    pub lift: Lift,
    pub required_group_size: Option<[u32; 3]>,
    pub body: Option<Body>,
}

#[derive(Debug, Default)]
pub struct Body {
    pub parameters: Vec<VariableId>,
    /// The types of the parameters, as they were written.
    pub type_names: Vec<String>,
    /// Holds what the function returns.
    pub result: VariableId,
    pub statements: Vec<Statement>,
    /// The loops that follow `#pragma unroll`, in order.
    pub unrolled: Vec<Target>,
    pub calls: Vec<(FunctionId, Span)>,
    pub needs: Needs,
    pub local_bytes: u32,
}

/// What a function needs beyond its arguments, itself or through its calls.
#[derive(Clone, Copy, Debug, Default)]
pub struct Needs {
    /// See [`crate::Kernel::uses_size`].
    pub size: bool,
    /// See [`crate::Kernel::uses_groups`].
    pub groups: bool,
}

#[derive(Debug)]
pub enum Statement {
    Expr(Expr),
    Initialize(VariableId, Initializer),
    If(Expr, Vec<Statement>, Vec<Statement>),
    Block(Target, Vec<Statement>),
    /// Repeats until an exit.
    Loop(Target, Vec<Statement>),
    Exit(Target),
    Label(LabelId),
    /// There are none left once a function has been checked.
    Goto(LabelId),
}

/// A value. That of a struct, a union or an array is the address of memory that holds it.
#[derive(Debug)]
pub struct Expr {
    pub kind: Box<ExprKind>,
    pub ty: Type,
    pub span: Span,
}

#[derive(Debug)]
pub enum ExprKind {
    /// The same in every lane.
    Constant(u64),
    Load(Place),
    Address(VariableId),
    /// An address plus an index times a stride.
    Offset(Expr, Expr, u32),
    Unary(UnaryOp, Expr),
    /// The operands have one type. A comparison gives a `bool` for each lane.
    Binary(BinaryOp, Expr, Expr),
    /// Converts each lane, or one scalar to all lanes.
    Convert(Expr),
    /// Keeps the bits.
    Reinterpret(Expr),
    /// A vector of the lanes of its parts.
    Compose(Vec<Expr>),
    Swizzle(Expr, Vec<u32>),
    /// Evaluates one branch.
    Conditional(Expr, Expr, Expr),
    /// Evaluates both branches, and chooses for each lane.
    Select(Expr, Expr, Expr),
    /// The number that the table has for a value, or else the default.
    Lookup {
        value: Expr,
        table: Vec<(u64, u32)>,
        default: u32,
    },
    Assign {
        place: Place,
        value: Expr,
        yields_old: bool,
        reads_old: bool,
    },
    /// What the place of the innermost assignment with `reads_old` held.
    Old,
    /// Statements that contain no exit, and then a value.
    Sequence(Vec<Statement>, Expr),
    /// With more than one lane, the function is applied to each lane of the arguments.
    Call {
        function: FunctionId,
        arguments: Vec<Expr>,
        lanes: u32,
    },
    Intrinsic(Intrinsic, Vec<Expr>),
}

/// Something that can be assigned to.
#[derive(Debug)]
pub struct Place {
    pub root: Root,
    /// The type of the root.
    pub whole: Qualified,
    /// Some lanes of the root, which is a vector. A vector of three has a fourth lane that holds nothing.
    pub lanes: Option<Vec<u32>>,
}

#[derive(Debug)]
pub enum Root {
    Variable(VariableId),
    Memory(Expr),
}

#[derive(Debug)]
pub enum Intrinsic {
    WorkItem(WorkItem),
    Barrier,
    Fence,
    /// The WGSL function of this name.
    Native(&'static &'static str),
    /// The hardware's division.
    Divide,
    /// The same float, in a way that the driver cannot see through.
    Opaque,
    Atomic(AtomicOp),
    Image(ImageQuery),
    Print(Print),
    /// `bcl_assert`, with the text of its condition.
    Assert(String),
    /// Reports a pixel that is outside its image.
    CheckPixel {
        is_write: bool,
    },
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WorkItem {
    Dimensions,
    GlobalId,
    GlobalSize,
    GlobalOffset,
    LocalId,
    LocalSize,
    GroupId,
    GroupCount,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum AtomicOp {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    Exchange,
    CompareExchange,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ImageQuery {
    Size,
    Pitch,
    Order,
    ChannelType,
    Data,
}

impl Place {
    pub fn ty(&self) -> Type {
        match &self.lanes {
            Some(lanes) => Type::numbers(self.whole.ty.lanes().0, lanes.len() as u32),
            None => self.whole.ty.clone(),
        }
    }
}

/// These fold scalar constants, which is how array lengths and `case` values are found.
impl Expr {
    pub fn new(kind: ExprKind, ty: Type, span: Span) -> Self {
        Self { kind: Box::new(kind), ty, span }
    }

    pub fn constant(ty: Type, bits: u64, span: Span) -> Self {
        Self::new(ExprKind::Constant(bits), ty, span)
    }

    pub fn uint(value: u32, span: Span) -> Self {
        Self::constant(Type::UINT, value.into(), span)
    }

    pub fn as_constant(&self) -> Option<u64> {
        match *self.kind {
            ExprKind::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    pub fn convert(self, to: Type) -> Self {
        let span = self.span;
        match self.as_constant() {
            _ if self.ty == to => self,
            Some(bits) => {
                let bits = self.ty.lanes().0.convert(bits, to.lanes().0);
                Self::constant(to, bits, span)
            }
            None => Self::new(ExprKind::Convert(self), to, span),
        }
    }

    pub fn unary(self, op: UnaryOp) -> Self {
        let (ty, span) = (self.ty.clone(), self.span);
        match self.as_constant() {
            Some(bits) => Self::constant(ty, op.fold(self.ty.lanes().0, bits), span),
            None => Self::new(ExprKind::Unary(op, self), ty, span),
        }
    }

    pub fn binary(self, op: BinaryOp, right: Expr) -> Self {
        let ((scalar, lanes), span) = (self.ty.lanes(), self.span.to(right.span));
        let ty = if op.is_comparison() { Type::numbers(Scalar::Bool, lanes) } else { self.ty.clone() };
        match (self.as_constant(), right.as_constant()) {
            (Some(left), Some(right)) => Self::constant(ty, op.fold(scalar, left, right), span),
            _ => Self::new(ExprKind::Binary(op, self, right), ty, span),
        }
    }

    /// `self ? then : otherwise`, for a `bool`.
    pub fn choose(self, then: Expr, otherwise: Expr) -> Self {
        let (ty, span) = (then.ty.clone(), self.span.to(otherwise.span));
        match self.as_constant() {
            Some(0) => otherwise,
            Some(_) => then,
            None => Self::new(ExprKind::Conditional(self, then, otherwise), ty, span),
        }
    }

    /// An address `index` strides further on, as a pointer of type `ty`.
    pub fn offset(self, index: Expr, stride: u32, ty: Type) -> Self {
        let (span, index) = (self.span.to(index.span), index.convert(Type::UINT));
        match (self.as_constant(), index.as_constant()) {
            (Some(base), Some(index)) => Self::constant(ty, Scalar::UInt.wrap(base + index * u64::from(stride)), span),
            _ => Self::new(ExprKind::Offset(self, index, stride), ty, span),
        }
    }
}
