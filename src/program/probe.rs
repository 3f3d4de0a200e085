//! Asks a driver about those of a program's own types that our compiler does not understand. Drivers give only names.

use std::{collections::BTreeMap, fmt::Write};

use crate::driver::{
    Buffer, ClErrorKind, Context, Layout, Numeric, ParamKind, Program, Queue, QueueOptions, Result, Scalar,
};

/// The layout of each struct and typedef among `program`'s parameters. Those that are not `known` are found by
/// building `source` again with a kernel that reports them.
pub(super) fn probe(
    context: &Context,
    program: &Program,
    source: &str,
    flags: &str,
    mut known: BTreeMap<String, Layout>,
) -> Result<BTreeMap<String, Layout>> {
    let params = program.signatures().iter().flat_map(|signature| signature.params.iter().flatten());
    let mut names: Vec<&str> = params
        .filter(|param| !matches!(param.kind, ParamKind::Image | ParamKind::Sampler))
        .map(|param| param.type_name.as_str())
        .filter(|name| *name != "void" && Numeric::from_c_name(name).is_none() && !known.contains_key(*name))
        .collect();
    names.sort_unstable();
    names.dedup();
    known.extend(measure(context, &names, source, flags)?);
    Ok(known)
}

fn measure(context: &Context, names: &[&str], source: &str, flags: &str) -> Result<BTreeMap<String, Layout>> {
    if names.is_empty() {
        return Ok(BTreeMap::new());
    }

    let doubles = context.device().has_doubles();
    let candidates: Vec<_> = Numeric::all().filter(|numeric| doubles || numeric.scalar != Scalar::F64).collect();
    let tests = candidates
        .iter()
        .zip(1..)
        .map(|(numeric, code)| format!(" + {code} * __builtin_types_compatible_p(T, {numeric})"));
    let mut kernel = format!(
        "#ifdef __clang__\n#define BCL__KIND(T) (0{})\n#else\n#define BCL__KIND(T) 0\n#endif\n\
         kernel void bcl__probe(global uint2 *bcl__out) {{\n",
        tests.collect::<String>()
    );
    for (index, name) in names.iter().enumerate() {
        let _ = writeln!(kernel, "bcl__out[{index}] = (uint2)((uint)sizeof({name}), (uint)BCL__KIND({name}));");
    }
    kernel.push('}');

    let mut kernel = match Program::compile_described(context, &format!("{source}\n{kernel}\n"), &format!("{flags} -w"))
    {
        Ok(program) => program.kernel("bcl__probe")?,
        // An incomplete type has no size. Halving the list finds it, so that the rest are still checked.
        Err(error) if error.kind() == ClErrorKind::Build => {
            if let [name] = names {
                tracing::debug!("the size of `{name}` is not checked: {error}");
                return Ok(BTreeMap::new());
            }
            let (first, second) = names.split_at(names.len() / 2);
            let mut layouts = measure(context, first, source, flags)?;
            layouts.extend(measure(context, second, source, flags)?);
            return Ok(layouts);
        }
        Err(error) => return Err(error),
    };
    // A queue of its own keeps the build from waiting behind the game's work.
    let queue = Queue::new(context, context.device(), QueueOptions::default())?;
    let out = Buffer::<[u32; 2]>::uninitialised(context, names.len())?;
    kernel.set_arg(0, &out)?;
    // SAFETY: one work-item writes one element for each name.
    unsafe { queue.launch(&kernel, 1) }.enqueue()?;
    let layouts = queue.read(&out).wait()?.into_iter().map(|[size, kind]| Layout {
        size: size as usize,
        numeric: (kind as usize).checked_sub(1).and_then(|index| candidates.get(index).copied()),
    });
    Ok(names.iter().map(|name| name.to_string()).zip(layouts).collect())
}
