//! Finds which objects each value may point into, and how many of its low bits are zero.
//!
//! It follows addresses through integers and memory too. An alignment is proved, and never taken from a pointer's type,
//! so that a cast to a type of greater alignment still reads the right bytes.

use crate::{
    ir::{Access, Action, Function, Instruction, Object, ObjectId, ObjectKind, Op, Statement, Value, walk},
    scalar::{BinaryOp, Scalar, UnaryOp},
    types::AddressSpace,
};

/// The low bits that are zero in the address of every object.
pub const OBJECT_ZEROS: u32 = 4;

/// What holds for all that a value, a register or the words of an object can be.
#[derive(Clone, Debug, PartialEq)]
pub struct Facts {
    /// In order.
    pub objects: Vec<ObjectId>,
    /// Whether it may come from the host.
    pub is_foreign: bool,
    /// How many low bits are zero, up to 32.
    pub zeros: u32,
}

impl Facts {
    const ZERO: Self = Self { objects: Vec::new(), is_foreign: false, zeros: 32 };
    const NUMBER: Self = Self { objects: Vec::new(), is_foreign: false, zeros: 0 };
    const FOREIGN: Self = Self { objects: Vec::new(), is_foreign: true, zeros: 0 };

    /// Widens these facts to cover `other`. Returns whether that changed them.
    fn include(&mut self, other: &Facts) -> bool {
        let before = (self.objects.len(), self.is_foreign, self.zeros);
        for &object in &other.objects {
            if let Err(index) = self.objects.binary_search(&object) {
                self.objects.insert(index, object);
            }
        }
        self.is_foreign |= other.is_foreign;
        self.zeros = self.zeros.min(other.zeros);
        before != (self.objects.len(), self.is_foreign, self.zeros)
    }
}

pub struct Pointers<'a> {
    function: &'a Function,
    objects: &'a [Object],
    pub values: Vec<Facts>,
    registers: Vec<Facts>,
    /// What each object holds. Buffers may overlap, so they share the last entry.
    contents: Vec<Facts>,
    has_changed: bool,
}

impl<'a> Pointers<'a> {
    pub fn analyze(function: &'a Function, objects: &'a [Object]) -> Self {
        let initial_contents = objects.iter().map(|object| match &object.kind {
            ObjectKind::Constant { pointees, .. } => Facts { objects: pointees.clone(), ..Facts::NUMBER },
            ObjectKind::Argument { .. } => Facts::FOREIGN,
            _ => Facts::NUMBER,
        });
        let initial_values = function.nodes.iter().map(|node| match node.op {
            Op::Constant(bits) => Facts { zeros: (bits as u32).trailing_zeros(), ..Facts::NUMBER },
            Op::Address(object) => Facts { objects: vec![object], is_foreign: false, zeros: OBJECT_ZEROS },
            Op::Parameter(_) => Facts::FOREIGN,
            Op::Id(..) => Facts::NUMBER,
            _ => Facts::ZERO,
        });
        let mut pointers = Self {
            function,
            objects,
            values: initial_values.collect(),
            registers: vec![Facts::ZERO; function.registers.len()],
            contents: initial_contents.chain([Facts::FOREIGN]).collect(),
            has_changed: true,
        };
        while pointers.has_changed {
            pointers.has_changed = false;
            walk(&function.body, &mut |statement| match statement {
                Statement::Let(value) => pointers.values[*value] = pointers.computed(*value),
                Statement::Do(instruction) => pointers.follow(instruction),
                _ => {}
            });
        }
        pointers
    }

    /// The objects that an access may reach.
    pub fn targets(&self, address: Value, access: Access) -> Vec<ObjectId> {
        let objects = &self.values[address].objects;
        let is_in_space = |object: &ObjectId| match self.objects[*object].kind {
            ObjectKind::Buffer { .. } => matches!(access.space, AddressSpace::Global | AddressSpace::Constant),
            ObjectKind::Constant { .. } => access.space == AddressSpace::Constant,
            ObjectKind::Local { .. } => access.space == AddressSpace::Local,
            ObjectKind::Argument { .. } | ObjectKind::Private => access.space == AddressSpace::Private,
        };
        let in_space = Vec::from_iter(objects.iter().copied().filter(is_in_space));
        // The space is generic in the library, and private for a field of a struct that is only a value.
        if in_space.is_empty() { objects.clone() } else { in_space }
    }

    fn computed(&self, value: Value) -> Facts {
        let node = &self.function.nodes[value];
        let operands = node.operands();
        let zeros_of = |index: usize| self.values[operands[index]].zeros;
        let zeros = match node.op {
            Op::Bitcast => zeros_of(0),
            _ if node.ty.is_float() => 0,
            Op::Offset(stride) => zeros_of(0).min(zeros_of(1) + stride.trailing_zeros()),
            Op::Select => zeros_of(1).min(zeros_of(2)),
            Op::Binary(BinaryOp::Add | BinaryOp::Subtract | BinaryOp::Or | BinaryOp::Xor, _) => {
                zeros_of(0).min(zeros_of(1))
            }
            Op::Binary(BinaryOp::And, _) => zeros_of(0).max(zeros_of(1)),
            Op::Binary(BinaryOp::Multiply, _) => zeros_of(0) + zeros_of(1),
            Op::Binary(BinaryOp::ShiftLeft, _) => {
                zeros_of(0) + self.function.as_constant(operands[1]).unwrap_or(0) as u32
            }
            Op::Unary(UnaryOp::Negate) | Op::Join | Op::Low => zeros_of(0),
            _ => 0,
        };
        let sources = match node.op {
            _ if node.ty == Scalar::Bool => &[],
            Op::Offset(_) if !self.is_plain_number(operands[0]) => &operands[..1],
            _ => operands,
        };
        let mut facts = Facts::ZERO;
        for &source in sources {
            facts.include(&self.values[source]);
        }
        // An index from the host does not make a null argument a pointer of the host's.
        facts.is_foreign &= !(matches!(node.op, Op::Offset(_)) && self.is_plain_number(operands[0]));
        Facts { zeros: zeros.min(32), ..facts }
    }

    /// In `(char *)0 + (size_t)p`, it is the index that points somewhere.
    fn is_plain_number(&self, value: Value) -> bool {
        self.function.as_constant(value).is_some()
    }

    fn follow(&mut self, Instruction { action, operands, results }: &Instruction) {
        let mut result = Facts::NUMBER;
        match *action {
            Action::Get(register) => result = self.registers[register].clone(),
            Action::Set(register) => self.has_changed |= self.registers[register].include(&self.values[operands[0]]),
            Action::Load(access) | Action::Store(access) | Action::Atomic(access, ..) => {
                for object in self.targets(operands[0], access) {
                    let is_buffer = matches!(self.objects[object].kind, ObjectKind::Buffer { .. });
                    let contents = &mut self.contents[if is_buffer { self.objects.len() } else { object }];
                    for &stored in &operands[1..] {
                        self.has_changed |= contents.include(&self.values[stored]);
                    }
                    result.include(contents);
                }
            }
            _ => {}
        }
        for &value in results {
            self.values[value] = result.clone();
        }
    }
}
