//! The program that is written round a map's statement.

use std::sync::Arc;

use bevy_opencl::{ClBuildOptions, ClProgram, driver::Scalar, pass::ElementType};

use crate::algorithms::tuning::Tuning;

/// What a statement calls the number of its element.
const INDEX: &str = "index";

/// A write through a pointer to an element that is taken for read-only would be lost, so it must not compile.
const KEEP_CONST: &str = r#"#pragma clang diagnostic error "-Wincompatible-pointer-types-discards-qualifiers"
#pragma clang diagnostic error "-Wcast-qual"
"#;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    Value,
    Input,
    Output,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapParam {
    name: Arc<str>,
    role: Role,
    element: ElementType,
    /// Its type in OpenCL C.
    type_name: String,
}

impl MapParam {
    pub fn new(name: Arc<str>, role: Role, element: ElementType) -> Self {
        let type_name = match (element.numbers(), element.to_string()) {
            // Its fourth lane is padding.
            (_, name) if name == "Vec3A" => "float3".to_owned(),
            (Some((scalar, 1)), _) => scalar.c_name().to_owned(),
            (Some((scalar, lanes)), _) => format!("{}{lanes}", scalar.c_name()),
            (None, name) if name == "Mat3" || name == "Mat4" => format!("bcl_{}", name.to_lowercase()),
            (None, name) => name,
        };
        Self { name, role, element, type_name }
    }

    pub fn type_name(&self) -> &str {
        &self.type_name
    }

    /// The type that its buffer's pointer has, and how its element `bcl__i` is read into `held` and written from it.
    fn access(&self, held: &str, tuning: &Tuning) -> [String; 3] {
        let buffer = format!("bcl__arg_{}", self.name);
        match self.element.numbers() {
            Some((_, 4)) if self.type_name == "float3" => [
                "float".to_owned(),
                format!("{held} = vload4(bcl__i, {buffer}).xyz;"),
                format!("vstore4((float4)({held}, 0.0f), bcl__i, {buffer});"),
            ],
            // Rust's vectors of three are packed, and a CPU's driver may lend memory that is not aligned.
            Some((scalar, lanes @ 2..)) if lanes == 3 || tuning.is_serial() => [
                scalar.c_name().to_owned(),
                format!("{held} = vload{lanes}(bcl__i, {buffer});"),
                format!("vstore{lanes}({held}, bcl__i, {buffer});"),
            ],
            _ => [self.type_name.clone(), format!("{held} = {buffer}[bcl__i];"), format!("{buffer}[bcl__i] = {held};")],
        }
    }
}

/// What one build of a map computes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct MapForm {
    pub statement: Arc<str>,
    pub params: Vec<MapParam>,
    pub options: ClBuildOptions,
}

impl MapForm {
    pub fn needs_doubles(&self) -> bool {
        self.params.iter().any(|param| matches!(param.element.numbers(), Some((Scalar::F64, _))))
    }

    /// The statement is the start of the source, so errors give its own lines and columns. What has to come
    /// before it goes in the options.
    pub fn source(&self, tuning: &Tuning) -> (ClProgram, ClBuildOptions) {
        let [mut checks, mut params, mut arrays, mut loads, mut locals, mut stores] = Default::default();
        let add = |text: &mut String, part: String| text.extend([&part, "\n"]);
        for param @ MapParam { name, role, element, type_name } in &self.params {
            if type_name.starts_with("bcl_mat") {
                add(&mut checks, "#include <bevy_opencl/matrix.h>".into());
            }
            if element.numbers().is_none() {
                let size = element.size();
                add(
                    &mut checks,
                    format!(
                        "typedef char {name}_has_the_size_of_its_rust_type[sizeof({type_name}) == {size} ? 1 : -1];"
                    ),
                );
            }
            let qualifier = if *role == Role::Output { "" } else { "const " };
            if *role == Role::Value {
                add(&mut params, format!(", {type_name} bcl__arg_{name}"));
                add(&mut locals, format!("const {type_name} {name} = bcl__arg_{name};"));
                continue;
            }
            let held = format!("bcl__held_{name}[bcl__k]");
            let ([pointee, load, _], [.., store]) = (param.access(&held, tuning), param.access(name, tuning));
            add(&mut params, format!(", global {qualifier}{pointee} *bcl__arg_{name}"));
            add(&mut arrays, format!("{type_name} bcl__held_{name}[{}];", tuning.map_items));
            add(&mut loads, load);
            add(&mut locals, format!("{qualifier}{type_name} {name} = {held};"));
            if *role == Role::Output {
                add(&mut stores, store);
            }
        }

        // A work-item reads all of its elements before it writes any, so that their reads overlap.
        let (group, items) = (tuning.map_group, tuning.map_items);
        let for_each_element = format!(
            "_Pragma(\"unroll\") for (uint bcl__k = 0; bcl__k < {items}; bcl__k++) {{
            const uint bcl__i = (get_group_id(0) * {items} + bcl__k) * {group} + get_local_id(0);
            if (bcl__i < bcl__length) {{"
        );
        let before = format!(
            "{checks}{KEEP_CONST}kernel __attribute__((reqd_work_group_size({group}, 1, 1))) void map(uint bcl__length{params}) {{
            {arrays}{for_each_element}\n{loads}}}}}
            {for_each_element}\nconst uint {INDEX} = bcl__i;\n(void){INDEX};\n{{\n{locals}do {{"
        );
        let source = format!("{}\n;}} while (0);\n{stores}}}}}}}}}\n", self.statement);
        (ClProgram::from_source("statement", source), self.options.clone().declare_source(before))
    }
}
