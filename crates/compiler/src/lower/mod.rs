//! The fourth stage: from one kernel's checked tree to the intermediate form. Calls are inlined and vectors are split.

mod arithmetic;
mod entry;
mod expression;
mod intrinsic;
mod place;
mod statement;
mod variable;
pub mod words;

use foldhash::HashMap;

use self::variable::Storage;
use crate::{
    check::tree::{self, Module, Target, VariableId},
    error::{Error, Result},
    fault::Check,
    ir::{Builder, Function, Label, Object, ObjectId, Register, Value},
    limits,
    options::Options,
    shader::{ArgumentPlace, Print, Specialization, word},
    source::Span,
};

/// A kernel in the intermediate form, with what its function refers to.
#[derive(Default)]
pub struct Lowered {
    pub function: Function,
    pub objects: Vec<Object>,
    /// The bytes of the `constant` variables.
    pub constants: Vec<u8>,
    pub prints: Vec<Print>,
    pub checks: Vec<Check<Span>>,
    pub null_arguments: Vec<String>,
    pub slots: Vec<ArgumentPlace>,
    pub parameter_words: u32,
    /// Whether it calls `mem_fence` on buffers.
    pub has_fence: bool,
}

pub fn lower(
    module: &Module,
    kernel: &tree::Function,
    options: &Options,
    specialization: &Specialization,
) -> Result<Lowered> {
    let mut lowerer = Lowerer {
        module,
        options,
        specialization,
        builder: Builder::default(),
        out: Lowered { parameter_words: word::ARGUMENTS, ..Lowered::default() },
        frame: Frame::default(),
        shared_objects: HashMap::default(),
        old_values: Vec::new(),
        depth: 0,
        steps: 0,
    };
    lowerer.kernel(kernel)?;
    Ok(Lowered { function: lowerer.builder.function, ..lowerer.out })
}

/// The value of an expression: one for each lane, or none for `void`.
type Lanes = Vec<Value>;

struct Lowerer<'a> {
    module: &'a Module,
    options: &'a Options,
    specialization: &'a Specialization,
    builder: Builder,
    out: Lowered,
    frame: Frame,
    /// The variables that every call of their function shares.
    shared_objects: HashMap<VariableId, ObjectId>,
    /// What the places of the compound assignments around this expression held.
    old_values: Vec<Lanes>,
    depth: usize,
    steps: usize,
}

/// One inlined call.
#[derive(Default)]
struct Frame {
    variables: HashMap<VariableId, Storage>,
    /// The registers of the variables that are assigned to.
    assigned: Vec<Register>,
    labels: HashMap<Target, Label>,
    /// The loops that follow `#pragma unroll`, in order.
    unrolled: Vec<Target>,
    /// In a built-in function, the user's call that led to it.
    call_site: Option<Span>,
}

impl Lowerer<'_> {
    /// The place in the user's code that stands for `span`.
    fn user_span(&self, span: Span) -> Span {
        self.frame.call_site.unwrap_or(span)
    }

    /// Lowers something that lies within what is being lowered, unless the kernel is past the limits.
    fn nested<T>(&mut self, work: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.depth += 1;
        self.steps += 1;
        self.check_limits()?;
        let result = work(self);
        self.depth -= 1;
        result
    }

    fn check_limits(&self) -> Result<()> {
        if self.depth > limits::INLINED_NESTING {
            let most = limits::INLINED_NESTING;
            return Err(Error::new(format!("this is nested more than {most} deep, counting through calls")));
        }
        if self.steps.max(self.builder.function.nodes.len()) > limits::OPERATIONS {
            let message =
                format!("the kernel has more than {} operations once its calls are inlined", limits::OPERATIONS);
            return Err(Error::new(message).with_hint("replace repeated calls with a loop"));
        }
        Ok(())
    }
}
