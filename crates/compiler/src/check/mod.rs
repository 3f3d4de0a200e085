//! The third stage: from the syntax tree to a typed tree, refusing all that is not OpenCL C.

mod built_in;
mod call;
mod call_graph;
mod conversion;
mod declaration;
mod expression;
mod goto;
mod initializer;
mod intrinsic;
mod kernels;
mod operator;
mod place;
mod scope;
mod statement;
pub mod tree;
mod type_name;

pub use self::kernels::kernels;
use self::{built_in::BuiltIns, scope::Scopes, statement::FunctionState, tree::Module};
use crate::{
    error::Result,
    options::Options,
    parse::syntax::Item,
    preprocess::Macros,
    scalar::Scalar,
    source::{Sources, Span},
    types::Records,
};

/// Whose OpenCL C a program is. Only one of [`Dialect::OWN`] can be lowered.
#[derive(Clone, Copy)]
pub struct Dialect {
    /// `size_t`, which is as wide as a pointer.
    pub size: Scalar,
    /// Whether a body that is not understood leaves its function undefined, and a call of that may need anything.
    pub is_lenient: bool,
    /// From here to the end of the file, a pointer that loses its `const` is an error.
    pub keeps_const_after: Option<Span>,
}

impl Dialect {
    pub const OWN: Self = Self { size: Scalar::UInt, is_lenient: false, keeps_const_after: None };
}

/// Checks a program, and the built-in functions that it calls. These are preprocessed with `predefined`.
pub fn check(
    items: &[Item],
    predefined: Macros,
    sources: &mut Sources,
    options: &Options,
    dialect: Dialect,
) -> Result<Module> {
    let records = Records { definitions: Vec::new(), pointer_bytes: dialect.size.size() };
    let mut checker = Checker {
        options,
        dialect,
        sources,
        module: Module { records, variables: Vec::new(), functions: Vec::new() },
        scopes: Scopes::default(),
        function: FunctionState::default(),
        built_ins: BuiltIns::new(predefined),
        is_in_library: false,
    };
    checker.read_library_header()?;
    for item in items {
        checker.item(item)?;
    }
    checker.define_called_built_ins()?;
    call_graph::check(&mut checker.module, dialect.is_lenient)?;
    Ok(checker.module)
}

struct Checker<'a> {
    options: &'a Options,
    dialect: Dialect,
    sources: &'a mut Sources,
    module: Module,
    scopes: Scopes,
    /// The function that is being checked.
    function: FunctionState,
    built_ins: BuiltIns,
    is_in_library: bool,
}
