//! Fixing a fault of NVIDIA's compiler, in the assembly that it gives as a program's binary.
//!
//! When a kernel assigns one by-value struct into another, driver 580 takes the address of the parameter and
//! loads from it as if it were in memory. That is an illegal access, which loses the device.

use std::collections::HashSet;

/// `ptx` with each such load made from the parameters, or None if it has none.
pub(crate) fn fix_parameter_loads(ptx: &str) -> Option<String> {
    let (mut fixed, mut addresses) = (String::new(), HashSet::new());
    let mut kernel_parameter = None;
    for line in ptx.split_inclusive('\n') {
        let words: Vec<_> =
            line.split([' ', '\t', '\r', '\n', ',', ';', '(']).filter(|word| !word.is_empty()).collect();
        match words[..] {
            [".entry", name, ..] | [_, ".entry", name, ..] => kernel_parameter = Some(format!("{name}_param_")),
            // Each function numbers its registers anew.
            ["}"] if line.starts_with('}') => (addresses, kernel_parameter) = Default::default(),
            ["mov.b64" | "mov.u64", register, from]
                if kernel_parameter.as_ref().is_some_and(|it| from.starts_with(it)) =>
            {
                addresses.insert(register);
            }
            [load, .., from] if is_generic_load(load) && register_in(from).is_some_and(|it| addresses.contains(it)) => {
                fixed += &line.replacen("ld.", "ld.param.", 1);
                continue;
            }
            _ => {}
        }
        fixed += line;
    }
    (fixed != ptx).then_some(fixed)
}

fn is_generic_load(instruction: &str) -> bool {
    const SPACES: [&str; 6] = [".param", ".global", ".local", ".shared", ".const", ".volatile"];
    instruction.starts_with("ld.") && !SPACES.iter().any(|space| instruction.contains(space))
}

/// The register in an address such as `[%rd2+8]`.
fn register_in(address: &str) -> Option<&str> {
    address.split(['[', '+', ']']).nth(1)
}

#[cfg(test)]
mod tests {
    use super::fix_parameter_loads;

    fn kernel(name: &str, body: &str) -> String {
        format!(".entry {name}(\n\t.param .align 8 .b8 {name}_param_0[16]\n)\n{{\n{body}\tret;\n}}\n")
    }

    #[test]
    fn only_loads_through_a_parameters_address_change() {
        let faulty = "\tmov.b64 \t%rd2, a_param_0;\n\tld.v2.f32 \t{%f1, %f2}, [%rd2];\n\tld.f32 \t%f3, [%rd2+8];\n";
        let sound = "\tld.param.u8 \t%rs1, [%rd2+12];\n\tld.f32 \t%f4, [%rd21];\n";
        let other = kernel("b", "\tld.param.u64 \t%rd2, [b_param_0];\n\tld.f32 \t%f1, [%rd2];\n");
        let program = |loads: &str| kernel("a", &format!("{loads}{sound}")) + &other + "\0";
        let fixed = program(&faulty.replace("ld.", "ld.param."));
        assert_eq!(fix_parameter_loads(&program(faulty)).as_ref(), Some(&fixed));
        assert_eq!(fix_parameter_loads(&fixed), None);
    }
}
