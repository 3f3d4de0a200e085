//! Compiles OpenCL C 1.2 to WGSL.
//!
//! [`compile`] checks a program once. [`Program::lower`] then makes a shader of one kernel, for the group size and the
//! kinds of argument that a launch has.
//!
//! ```
//! use bevy_opencl_compiler::{Argument, Options, Source, Specialization, compile};
//!
//! let text = "kernel void halve(global float *numbers) { numbers[get_global_id(0)] /= 2; }";
//! let source = Source { name: "halve.cl".into(), text: text.into() };
//! let program = compile(&source, &Options::default(), &mut |_include| None)?;
//!
//! let arguments = vec![Argument::Buffer { allocation: 0, guarded: false }];
//! let shader = program.lower("halve", &Specialization { group_size: [64, 1, 1], partial_groups: true, arguments })?;
//! assert!(shader.wgsl.contains("@workgroup_size(64, 1, 1)"));
//! # Ok::<(), bevy_opencl_compiler::Error>(())
//! ```
//!
//! A [`Survey`] reads a program that another compiler will build.
//!
//! Each stage has a folder. In order, they are `preprocess`, `parse`, `check`, `lower`, `optimize`, `memory`, `barrier`
//! and `wgsl`. The last five work on the form in `ir`.
#![forbid(unsafe_code)]

mod barrier;
mod check;
mod error;
mod fault;
mod ir;
mod library;
pub mod limits;
mod lower;
mod memory;
mod optimize;
mod options;
mod parse;
mod predefined;
mod preprocess;
mod scalar;
mod shader;
mod signature;
mod source;
mod survey;
mod types;
mod wgsl;

use self::{
    check::{
        Dialect,
        tree::{Function, Module},
    },
    preprocess::{Output, pragma},
    source::Sources,
};
pub use self::{
    error::{Error, Location, Result},
    fault::{Fault, FaultKind, Memory, REPORT_WORDS},
    options::{Features, Options},
    preprocess::{Token, TokenKind, lex, spell},
    scalar::Scalar,
    shader::{Argument, Binding, Launch, Print, PrintArgument, Shader, Specialization, Value},
    signature::{Contents, FieldLayout, Kernel, Layout, Parameter, ParameterKind},
    source::{Include, Source},
    survey::Survey,
    types::{AddressSpace, ImageAccess, ImageKind},
};

/// A program that has been checked.
#[derive(Debug)]
pub struct Program {
    kernels: Vec<Kernel>,
    module: Module,
    sources: Sources,
    options: Options,
    forbids_contraction: bool,
}

/// Checks a program. `find` supplies the file for each `#include`.
pub fn compile(
    source: &Source,
    options: &Options,
    find: &mut dyn FnMut(&Include) -> Option<Source>,
) -> Result<Program> {
    let mut sources = Sources::default();
    let checked = check_source(source, options, find, &mut sources);
    let (module, forbids_contraction) = checked.map_err(|error| error.locate(&sources))?;
    Ok(Program { kernels: check::kernels(&module), module, sources, options: options.clone(), forbids_contraction })
}

/// Also returns whether the program forbids fusing operations.
fn check_source(
    source: &Source,
    options: &Options,
    find: &mut dyn FnMut(&Include) -> Option<Source>,
    sources: &mut Sources,
) -> Result<(Module, bool)> {
    let standard = predefined::standard(options, sources)?;
    let mut macros = predefined::with_defines(&standard, options, sources)?;
    let Output { tokens, pragmas, .. } = preprocess::preprocess(source.clone(), &mut macros, sources, options, find)?;
    pragma::check_supported(&pragmas, options)?;
    let items = parse::parse(&tokens, &mut parse::Names::default(), options.plain_float(), false)?;
    drop(tokens);
    let dialect = Dialect { keeps_const_after: pragma::keep_const(&pragmas), ..Dialect::OWN };
    let module = check::check(&items, standard, sources, options, dialect)?;
    Ok((module, pragma::forbid_contraction(&pragmas)))
}

impl Program {
    /// Its kernels.
    pub fn kernels(&self) -> &[Kernel] {
        &self.kernels
    }

    /// What it was compiled with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Turns a kernel into WGSL.
    pub fn lower(&self, kernel: &str, specialization: &Specialization) -> Result<Shader> {
        self.lower_with(kernel, specialization, &self.options)
    }

    /// Leaves out what [`Options::checks`] adds, for a kernel that has no binding to spare for reports.
    pub fn lower_unchecked(&self, kernel: &str, specialization: &Specialization) -> Result<Shader> {
        self.lower_with(kernel, specialization, &Options { checks: false, ..self.options.clone() })
    }

    fn lower_with(&self, kernel: &str, specialization: &Specialization, options: &Options) -> Result<Shader> {
        let is_wanted =
            |function: &&Function| function.is_kernel && function.body.is_some() && *function.name == *kernel;
        let Some(function) = self.module.functions.iter().find(is_wanted) else {
            return Err(Error::new(format!("there is no kernel `{kernel}`")));
        };
        self.shader(function, specialization, options).map_err(|error| error.or_at(function.span).locate(&self.sources))
    }

    fn shader(&self, function: &Function, specialization: &Specialization, options: &Options) -> Result<Shader> {
        let (features, group_size) = (options.features, specialization.group_size);
        if group_size.contains(&0) {
            return Err(Error::new("a group needs at least one work-item along each axis"));
        }
        let mut kernel = lower::lower(&self.module, function, options, specialization)?;
        kernel.function = optimize::optimize(kernel.function, &kernel.objects);
        let layout = memory::resolve(&mut kernel, options.checks)?;
        optimize::remove_dead_code(&mut kernel.function);
        optimize::remove_tail_exits(&mut kernel.function);
        if !options.fast_math {
            optimize::keep_rounding(&mut kernel.function, self.forbids_contraction);
        }
        let escaping = barrier::make_uniform(&mut kernel.function, &layout);
        let rows = wgsl::row_lengths(&kernel, &layout);
        wgsl::Module { kernel: &kernel, layout: &layout, features, group_size, escaping: &escaping, rows }
            .shader(function.span, &self.sources)
    }
}
