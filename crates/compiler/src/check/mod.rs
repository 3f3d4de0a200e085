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
use crate::{error::Result, options::Options, parse::syntax::Item, preprocess::Macros, source::Sources};

/// Checks a program, and the built-in functions that it calls. These are preprocessed with `predefined`.
pub fn check(items: &[Item], predefined: Macros, sources: &mut Sources, options: &Options) -> Result<Module> {
    let mut checker = Checker {
        options,
        sources,
        module: Module::default(),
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
    call_graph::check(&mut checker.module)?;
    Ok(checker.module)
}

struct Checker<'a> {
    options: &'a Options,
    sources: &'a mut Sources,
    module: Module,
    scopes: Scopes,
    /// The function that is being checked.
    function: FunctionState,
    built_ins: BuiltIns,
    is_in_library: bool,
}
