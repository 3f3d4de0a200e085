//! The form between the checked tree and WGSL: one function of scalars, with every call inlined.
//!
//! A [`Value`] is computed once and never changes. What changes is in a [`Register`] or in memory. Values have only
//! the types `Bool`, `UInt`, `ULong`, `Float` and `Double`: a sign belongs to the operation, and a pointer is a `UInt`.

mod builder;
mod fold;
mod rewrite;

use std::sync::Arc;

use smallvec::SmallVec;

pub use self::{builder::Builder, rewrite::rewrite};
use crate::{
    check::tree::AtomicOp,
    scalar::{BinaryOp, Scalar, UnaryOp},
    source::Span,
    types::AddressSpace,
};

/// An index into [`Function::nodes`].
pub type Value = usize;
/// Most lists are this short, and then need no allocation.
pub type Values = SmallVec<[Value; 2]>;
/// An index into [`Function::registers`].
pub type Register = usize;
/// An index into a list of [`Object`]s.
pub type ObjectId = usize;
/// Names a block or a loop.
pub type Label = usize;

#[derive(Debug, Default)]
pub struct Function {
    pub nodes: Vec<Node>,
    pub registers: Vec<RegisterInfo>,
    /// How many labels have been given out.
    pub labels: usize,
    pub body: Vec<Statement>,
}

#[derive(Clone, Debug)]
pub struct RegisterInfo {
    pub name: Arc<str>,
    pub ty: Scalar,
}

/// How a value is computed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Node {
    pub op: Op,
    pub ty: Scalar,
    operands: [Value; 3],
    operand_count: u8,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Op {
    /// Its bits, extended with zeros.
    Constant(u64),
    /// A word of the parameter block.
    Parameter(u32),
    /// One axis of an id.
    Id(Id, u32),
    Address(ObjectId),
    /// One of the results of an [`Instruction`].
    Result,
    /// An address plus an index times this stride. It points into the same object as that address.
    Offset(u32),
    Unary(UnaryOp),
    /// The operands are read as this type. The count of a shift is a `UInt` below the width.
    Binary(BinaryOp, Scalar),
    /// A condition, the value if it holds, and the value if not.
    Select,
    /// From the first type to the second, of which at least one is a float.
    Convert(Scalar, Scalar),
    Bitcast,
    /// The same float, in a way that the driver cannot see through.
    Opaque,
    /// A `ULong` from its low and high words.
    Join,
    Low,
    High,
    /// The WGSL function of this name. The second reference keeps a node small.
    Native(&'static &'static str),
}

/// WGSL's ids, which count within one dispatch.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Id {
    Global,
    Local,
    Group,
}

#[derive(Debug)]
pub enum Statement {
    /// Computes a value, which can be used until its list of statements ends.
    Let(Value),
    Do(Instruction),
    If(Value, Vec<Statement>, Vec<Statement>),
    Block(Label, Vec<Statement>),
    /// Repeats until an exit.
    Loop(Label, Vec<Statement>),
    /// Goes on after the block or loop. It is the last of its list.
    Exit(Label),
}

/// What reads or changes state, and so has to stay in its place.
#[derive(Clone, Debug)]
pub struct Instruction {
    pub action: Action,
    pub operands: Values,
    pub results: Values,
}

#[derive(Clone, Copy, Debug)]
pub enum Action {
    Get(Register),
    Set(Register),
    /// Takes an address, and gives words. One or two bytes are extended with zeros.
    Load(Access),
    /// Takes an address and words.
    Store(Access),
    /// Takes an address and the operands, and gives the old value. The type tells whether that has a sign.
    Atomic(Access, AtomicOp, Scalar),
    /// Takes an index and gives that element's words. Given a second index, it gives only that word of the element.
    Read(Array),
    /// Takes an index, and the words of that element.
    Write(Array),
    /// Like `Atomic`, with an index for an address.
    Update(Array, AtomicOp),
    /// Waits for the group, and orders its local memory, its buffers or both.
    Barrier {
        local: bool,
        global: bool,
    },
    /// Waits for the group, and tells whether the operand holds for any of its work-items.
    Vote,
    /// Takes what must hold for the check with this index, and three words each for the position and the extent.
    Check(usize),
}

/// An access through a pointer. The `memory` stage turns each into reads and writes of arrays.
#[derive(Clone, Copy, Debug)]
pub struct Access {
    /// 1, 2, 4, 8 or 16.
    pub bytes: u32,
    pub space: AddressSpace,
    pub is_volatile: bool,
    pub span: Span,
}

/// An array of words that the shader declares.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Array {
    Parameters,
    Constants,
    Buffer { allocation: u32 },
    Messages,
    Local(ObjectId),
    Private(ObjectId),
}

/// What a pointer can point into.
#[derive(Clone, Debug)]
pub struct Object {
    pub name: Arc<str>,
    pub kind: ObjectKind,
    /// Zero for a buffer, whose size is among the parameters.
    pub bytes: u32,
    pub alignment: u32,
    /// What a report counts its elements in.
    pub element_bytes: u32,
}

#[derive(Clone, Debug)]
pub enum ObjectKind {
    /// An argument, whose address, offset and size are the parameters from `word` on.
    Buffer {
        allocation: u32,
        word: u32,
        guarded: bool,
    },
    /// A struct that is passed by value, in the parameters from `word` on.
    Argument {
        word: u32,
    },
    /// A variable at this offset among the constants, with the objects that it holds pointers to.
    Constant {
        offset: u32,
        pointees: Vec<ObjectId>,
    },
    Local {
        is_argument: bool,
    },
    Private,
}

/// The address of the first constant. Nothing lies near null.
pub const CONSTANTS_ADDRESS: u32 = 1 << 16;

impl Node {
    pub fn new(op: Op, ty: Scalar, given: &[Value]) -> Self {
        let mut operands = [0; 3];
        operands[..given.len()].copy_from_slice(given);
        Self { op, ty, operands, operand_count: given.len() as u8 }
    }

    pub fn operands(&self) -> &[Value] {
        &self.operands[..self.operand_count.into()]
    }

    /// Whether the value is the same throughout the function, and needs no [`Statement::Let`].
    pub fn is_fixed(&self) -> bool {
        matches!(self.op, Op::Constant(_) | Op::Parameter(_) | Op::Id(..) | Op::Address(_))
    }
}

impl Action {
    pub fn access(self) -> Option<Access> {
        match self {
            Self::Load(access) | Self::Store(access) | Self::Atomic(access, ..) => Some(access),
            _ => None,
        }
    }

    /// Whether every work-item of the group has to reach it.
    pub fn is_collective(self) -> bool {
        matches!(self, Self::Barrier { .. } | Self::Vote)
    }
}

impl Function {
    pub fn add_node(&mut self, node: Node) -> Value {
        self.nodes.push(node);
        self.nodes.len() - 1
    }

    pub fn add_register(&mut self, name: Arc<str>, ty: Scalar) -> Register {
        self.registers.push(RegisterInfo { name, ty });
        self.registers.len() - 1
    }

    pub fn add_label(&mut self) -> Label {
        self.labels += 1;
        self.labels - 1
    }

    pub fn as_constant(&self, value: Value) -> Option<u64> {
        match self.nodes[value].op {
            Op::Constant(bits) => Some(bits),
            _ => None,
        }
    }

    /// Calls `visit` with the operands of each value and instruction.
    pub fn each_operand(&self, mut visit: impl FnMut(Value)) {
        walk(&self.body, &mut |statement| {
            let operands = match statement {
                Statement::Let(value) => self.nodes[*value].operands(),
                Statement::Do(instruction) => &instruction.operands,
                _ => &[],
            };
            for &operand in operands {
                visit(operand);
            }
        });
    }

    /// The object and the offset in it, for an address that is known when compiling.
    pub fn as_fixed_address(&self, value: Value) -> Option<(ObjectId, u32)> {
        let node = &self.nodes[value];
        match (node.op, node.operands()) {
            (Op::Address(object), _) => Some((object, 0)),
            (Op::Offset(1), &[base, bytes]) if let Op::Address(object) = self.nodes[base].op => {
                Some((object, self.as_constant(bytes)? as u32))
            }
            _ => None,
        }
    }
}

/// Calls `visit` with each statement, before those within it.
pub fn walk<'a>(statements: &'a [Statement], visit: &mut impl FnMut(&'a Statement)) {
    for statement in statements {
        visit(statement);
        match statement {
            Statement::If(_, then, otherwise) => {
                walk(then, visit);
                walk(otherwise, visit);
            }
            Statement::Block(_, body) | Statement::Loop(_, body) => walk(body, visit),
            _ => {}
        }
    }
}

/// All the instructions within some statements.
pub fn instructions(statements: &[Statement]) -> Vec<&Instruction> {
    let mut found = Vec::new();
    walk(statements, &mut |statement| {
        if let Statement::Do(instruction) = statement {
            found.push(instruction);
        }
    });
    found
}

/// The type of the values that hold a scalar of OpenCL C. A narrow integer is kept extended, by its sign if it has one.
pub fn value_type(scalar: Scalar) -> Scalar {
    match scalar {
        Scalar::Bool | Scalar::Float | Scalar::Double => scalar,
        Scalar::Long | Scalar::ULong => Scalar::ULong,
        _ => Scalar::UInt,
    }
}
