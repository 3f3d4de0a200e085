//! Refuses recursion and calls of undefined functions, and passes each function's needs on to its callers.

use super::tree::{FunctionId, Module, Needs};
use crate::error::{Error, Result, refuse};

#[derive(Clone, Copy, PartialEq)]
enum Visit {
    NotYet,
    Open,
    Done,
}

pub fn check(module: &mut Module, is_lenient: bool) -> Result<()> {
    let functions = &mut module.functions;
    let mut visits = vec![Visit::NotYet; functions.len()];
    for root in 0..functions.len() {
        // Each function on the path of calls, with how many of its own calls are done.
        let mut path: Vec<(FunctionId, usize)> = vec![(root, 0)];
        while let Some(&(caller, done)) = path.last() {
            let next_call = functions[caller].body.as_ref().and_then(|body| body.calls.get(done));
            let Some(&(callee, span)) = next_call else {
                visits[caller] = Visit::Done;
                path.pop();
                continue;
            };
            visits[caller] = Visit::Open;
            let name = &functions[callee].name;
            let needs = match (&functions[callee].body, visits[callee]) {
                (Some(_), Visit::NotYet) => {
                    path.push((callee, 0));
                    continue;
                }
                (Some(body), Visit::Done) => body.needs,
                _ if is_lenient => Needs { size: true, groups: true },
                (None, _) => refuse!(span, "`{name}` is declared, but not defined"),
                (Some(_), Visit::Open) => {
                    let error = Error::at(span, format!("`{name}` calls itself, which OpenCL C does not allow"));
                    return Err(error.with_hint("replace the recursion with a loop"));
                }
            };
            if let Some(body) = &mut functions[caller].body {
                body.needs.size |= needs.size;
                body.needs.groups |= needs.groups;
            }
            path.pop();
            path.push((caller, done + 1));
        }
    }
    Ok(())
}
