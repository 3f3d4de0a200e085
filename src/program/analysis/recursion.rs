//! Finds the recursion that would crash a driver.
//!
//! OpenCL C forbids recursion, yet compilers accept it. PoCL and Mesa then inline every call, and never end. They
//! do cope when the optimiser has made a loop of it, and a call that looks recursive may be to an overload. So the
//! text only raises the suspicion, and the compiler is asked.

use std::collections::{HashMap, HashSet};

use bevy_opencl_compiler::Token;

use super::{
    Refusal,
    graph::{Declaration, Graph, Sort},
};
use crate::driver::{ClErrorKind, Context, Device, Program, Result};

/// Leaves a function with no code of its own, so that a call that cannot be inlined fails to link.
const INLINE_ONLY: &str = "extern __inline__ __attribute__((gnu_inline, always_inline)) ";
const CONFLICTING: &[&str] = &["static", "extern", "inline", "__inline", "__inline__", "noinline", "__noinline__"];

/// The GPU makers' own compilers make real calls, or report recursion themselves.
pub(super) fn is_left_to(device: &Device) -> bool {
    ["NVIDIA", "AMD", "Intel"].iter().any(|maker| device.platform().name().contains(maker))
}

/// The functions from which a chain of calls seems never to end, with the calls that go on with it.
pub(super) struct Suspects<'t> {
    calls: HashMap<&'t str, Vec<&'t Token>>,
    /// The kernels among them. There is at least one.
    kernels: Vec<&'t str>,
}

impl<'t> Suspects<'t> {
    pub fn find(graph: &Graph<'t>) -> Option<Self> {
        let functions = || graph.declarations.iter().filter(|declaration| declaration.sort == Sort::Function);
        let mut calls: HashMap<&str, Vec<&Token>> = HashMap::new();
        let mut callers: HashMap<&str, Vec<&str>> = HashMap::new();
        let mut open: HashMap<&str, usize> = graph.functions.iter().map(|name| (*name, 0)).collect();
        for function in functions() {
            let Some(name) = function.name else { continue };
            for call in function.calls().filter(|call| graph.functions.contains(&*call.text)) {
                callers.entry(&call.text).or_default().push(name);
                *open.entry(name).or_default() += 1;
                calls.entry(name).or_default().push(call);
            }
        }
        // A function ends if all that it calls end.
        let mut ending: Vec<_> = open.iter().filter(|(_, count)| **count == 0).map(|(name, _)| *name).collect();
        while let Some(name) = ending.pop() {
            open.remove(name);
            for caller in callers.remove(name).unwrap_or_default() {
                let count = open.get_mut(caller)?;
                *count -= 1;
                ending.extend((*count == 0).then_some(caller));
            }
        }
        calls.retain(|name, _| open.contains_key(name));
        for calls in calls.values_mut() {
            calls.retain(|call| open.contains_key(&*call.text));
        }
        let kernels = functions().filter(|function| function.is_kernel()).filter_map(|kernel| kernel.name);
        let kernels: Vec<_> = kernels.filter(|name| open.contains_key(name)).collect();
        (!kernels.is_empty()).then_some(Self { calls, kernels })
    }

    /// Asks the compiler. `pragmas` turn on the program's extensions.
    pub fn confirm(&self, graph: &Graph<'t>, pragmas: &str, context: &Context, flags: &str) -> Result<Option<Refusal>> {
        let complaint = |with_calls| {
            let text = self.inline_only(graph, with_calls);
            match Program::compile_described(context, &format!("{pragmas}{text}"), &format!("{flags} -w")) {
                Ok(_) => Ok(None),
                Err(error) if error.kind() == ClErrorKind::Build => Ok(Some(error.to_string())),
                Err(error) => Err(error),
            }
        };
        let Some(log) = complaint(true)? else { return Ok(None) };
        // If it fails without the calls too, the program has an ordinary mistake, which its own build will report.
        Ok(if complaint(false)?.is_none() { self.describe(&log) } else { None })
    }

    /// The program with the suspects made [`INLINE_ONLY`]. Without calls, their bodies are checked and never run.
    fn inline_only(&self, graph: &Graph<'t>, with_calls: bool) -> String {
        let called: HashSet<&str> = self.calls.values().flatten().map(|call| &*call.text).collect();
        let spell = |tokens: &mut dyn Iterator<Item = &Token>| -> String {
            tokens.flat_map(|token| [&*token.text, if token.is(";") { "\n" } else { " " }]).collect()
        };
        let mut text = String::new();
        for (index, declaration) in graph.declarations.iter().enumerate() {
            let Some(name) = declaration.name.filter(|name| self.calls.contains_key(name)) else {
                text += &spell(&mut declaration.tokens.iter());
                continue;
            };
            let (head, body) = declaration.head_and_body();
            let body = spell(&mut body.iter());
            // A kernel has code of its own, so its callers get a copy that is no kernel.
            if !declaration.is_kernel() || called.contains(name) {
                let is_kept =
                    |token: &&Token| !CONFLICTING.contains(&&*token.text) && !Declaration::marks_kernel(token);
                let body = if with_calls || body.is_empty() { body.clone() } else { format!("{{ if (0) {body} }}") };
                text.extend([INLINE_ONLY, &spell(&mut head.iter().filter(is_kept)), &body]);
            }
            if declaration.is_kernel() {
                let renamed =
                    spell(&mut head.iter()).replacen(&format!(" {name} ("), &format!(" bcl__kernel_{index} ("), 1);
                text.extend([renamed, body]);
            }
        }
        text + "\n"
    }

    /// Follows calls until one comes round again, from the function that the linker's `log` names if there is one.
    fn describe(&self, log: &str) -> Option<Refusal> {
        let mut words = log.split(|c: char| !c.is_alphanumeric() && c != '_');
        let named = words.find_map(|word| self.calls.get_key_value(word)).map(|(name, _)| *name);
        let (mut name, mut path, mut seen) = (named.unwrap_or(self.kernels[0]), Vec::new(), HashMap::new());
        loop {
            seen.insert(name, path.len());
            path.push(name);
            let calls = self.calls.get(name)?;
            let call = calls.iter().find(|call| seen.contains_key(&*call.text)).or(calls.first())?;
            name = &call.text;
            if let Some(&start) = seen.get(name) {
                let reason = format!(
                    "`{name}` is recursive ({} -> {name}). OpenCL C forbids recursion, and this driver crashes on \
                     it; write a loop, with an array for a stack if it needs one",
                    path[start..].join(" -> ")
                );
                return Some(Refusal { line: call.line, reason });
            }
        }
    }
}
