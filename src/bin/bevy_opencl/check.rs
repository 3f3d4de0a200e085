//! Building `.cl` files as the plugin would.

use std::{
    fs,
    io::{self, Write},
    path::PathBuf,
};

use bevy_opencl::{
    ClBuildOptions, ClCache, ClProgram, ClSupport,
    driver::{Context, Device},
};

use crate::{Result, files, warnings::Warnings};

#[derive(clap::Args)]
pub struct Options {
    /// The game's asset folder [default: the nearest one round each path that is named `assets`]
    #[arg(long, value_name = "DIR")]
    assets: Option<PathBuf>,
    /// Part of the name of a device or of its platform [default: the best device]
    #[arg(long, value_name = "NAME")]
    device: Option<String>,
    /// Defines a macro, as `ClKernel::define` does; 1 if there is no value
    #[arg(short = 'D', long = "define", value_name = "NAME[=VALUE]", value_parser = parse_macro)]
    macros: Vec<(String, String)>,
    /// A folder in which includes are looked for, relative to the assets
    #[arg(short = 'I', long = "include-folder", value_name = "DIR")]
    folders: Vec<PathBuf>,
    /// Puts a file of OpenCL C ahead of each program, such as a saved `ClType::declaration`
    #[arg(long = "declare", value_name = "FILE")]
    declarations: Vec<PathBuf>,
    /// The game's <bevy_opencl/types.h>: a saved `ClTypes::header`
    #[arg(long, value_name = "FILE")]
    types: Option<PathBuf>,
    /// Passes a flag to the compiler, such as -cl-std=CL3.0 or -Werror
    #[arg(long = "flag", value_name = "FLAG", allow_hyphen_values = true)]
    flags: Vec<String>,
    /// Files, and folders to search for .cl files
    #[arg(value_name = "PATH", required = true)]
    paths: Vec<PathBuf>,
}

fn parse_macro(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').unwrap_or((text, "1"));
    if !name.starts_with(|c: char| c.is_alphabetic() || c == '_') {
        return Err("a macro's name starts with a letter or an underscore".into());
    }
    Ok((name.to_owned(), value.to_owned()))
}

impl Options {
    fn build_options(&self) -> Result<ClBuildOptions> {
        let mut options = self.flags.iter().fold(ClBuildOptions::default(), ClBuildOptions::flag);
        options = self.folders.iter().fold(options, ClBuildOptions::include_folder);
        for (name, value) in &self.macros {
            options = options.define(name, value);
        }
        for path in &self.declarations {
            let bytes = fs::read(path).map_err(files::about(path))?;
            options = options.declare_source(encoding_rs::UTF_8.decode(&bytes).0);
        }
        if let Some(path) = &self.types {
            let bytes = fs::read(path).map_err(files::about(path))?;
            options = options.with_types(encoding_rs::UTF_8.decode(&bytes).0);
        }
        Ok(options)
    }
}

pub fn run(options: &Options) -> Result<()> {
    let files = files::find(&options.paths, options.assets.as_deref())?;
    let build_options = options.build_options()?;
    let context = match &options.device {
        Some(name) => Some(Context::new(&[Device::named(name)?])?),
        None => Context::best().inspect_err(|error| eprintln!("only checking for the built-in device: {error}")).ok(),
    };
    tracing::subscriber::set_global_default(Warnings)?;
    if let Some(context) = &context {
        eprintln!("building on {}", context.device().name());
    }

    let (out, mut failed) = (&mut io::stdout().lock(), 0);
    for file in &files {
        let source = ClProgram::from_file(&file.assets, &file.name);
        match check(&source, context.as_ref(), &build_options) {
            Ok(report) => writeln!(out, "{}: {report}", source.name())?,
            Err(error) => {
                failed += 1;
                let (subject, error) = (format!("{}: ", source.name()), error.to_string());
                eprintln!("{subject}{}", error.strip_prefix(&subject).unwrap_or(&error));
            }
        }
    }
    if failed == 0 { Ok(()) } else { Err(format!("{failed} of {} did not build", files.len()).into()) }
}

/// The lines for a program that builds.
fn check(source: &ClProgram, context: Option<&Context>, options: &ClBuildOptions) -> Result<String> {
    let mut report = "ok".to_owned();
    if let Some(context) = context {
        // A cached program would hide its warnings.
        let program = source.build(context, options, &ClCache::off())?;
        // A kernel that builds can still be refused when it is asked for.
        program.kernels()?;
        let mut signatures: Vec<_> = program.signatures().iter().collect();
        signatures.sort_by_key(|signature| &signature.name);
        if signatures.is_empty() {
            report += ", no kernels";
        }
        report.extend(signatures.iter().map(|signature| format!("\n  {signature}")));
    }
    let is_on_driver = context.is_some_and(|context| !context.device().is_builtin());
    let verdict = match source.check_builtin(options) {
        Ok(ClSupport::Everywhere) => "yes".to_owned(),
        Ok(ClSupport::OnlyWith(needs)) => format!("only on GPUs that allow {}", needs.join(", and ")),
        Err(error) if is_on_driver => format!("no\n{error}").replace('\n', "\n    "),
        Err(error) => return Err(error.into()),
    };
    Ok(format!("{report}\n  built-in device: {verdict}"))
}
