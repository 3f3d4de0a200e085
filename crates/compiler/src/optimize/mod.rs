//! The fifth stage: simplifies a function, until as many of its pointers as possible are known.
//!
//! The driver optimises the shader again. This does only what the later stages gain from, and what keeps the WGSL short.

mod dead_code;
mod exits;
mod promote;
mod rounding;

pub use self::{dead_code::remove_dead_code, exits::remove_tail_exits, rounding::keep_rounding};
use crate::ir::{Builder, Function, Object, rewrite};

/// Each round can follow one more level of structs that point to structs.
const MOST_ROUNDS: usize = 6;

pub fn optimize(mut function: Function, objects: &[Object]) -> Function {
    function = simplify(&function);
    for _ in 0..MOST_ROUNDS {
        let Some(promoted) = promote::promote(&function, objects) else { break };
        function = simplify(&promoted);
    }
    function
}

fn simplify(function: &Function) -> Function {
    let mut function = rewrite(function, Builder::with_registers_of(function), &mut |_, _, _| None);
    remove_dead_code(&mut function);
    function
}
