//! Reads a program that another compiler will build, and may understand better.

use crate::{
    check::{self, Dialect},
    error::Result,
    options::Options,
    parse, predefined,
    preprocess::{self, Macros, Output, Token, spell},
    scalar::Scalar,
    signature::Kernel,
    source::{Source, Sources},
};

/// A program after preprocessing, with no macro predefined but those of [`Options::defines`].
///
/// ```
/// use bevy_opencl_compiler::{Options, Survey};
///
/// let text = "kernel void plain(global size_t *p) {} kernel void exotic(int n) { vendor_magic(n); }";
/// let kernels = Survey::new(text, &Options::default()).kernels(64).unwrap();
/// assert!(matches!(&kernels[..], [kernel] if kernel.name == "plain"));
/// ```
#[derive(Debug)]
pub struct Survey {
    output: Output,
    is_complete: bool,
    has_unset_macros: bool,
    options: Options,
}

impl Survey {
    /// Preprocesses a text that has no `#include`.
    pub fn new(text: &str, options: &Options) -> Self {
        let (mut sources, mut output, mut macros) = (Sources::default(), Output::default(), Macros::default());
        let outcome = predefined::with_defines(&macros, options, &mut sources).and_then(|defined| {
            macros = defined;
            let source = Source { name: String::new(), text: text.to_owned() };
            preprocess::preprocess_into(&mut output, source, &mut macros, &mut sources, options, &mut |_| None)
        });
        let has_unset_macros = output.tested.iter().any(|name| !name.to_ascii_lowercase().starts_with("bcl_"));
        Self { output, is_complete: outcome.is_ok(), has_unset_macros, options: options.clone() }
    }

    /// What the other compiler will parse, as far as that could be worked out.
    pub fn tokens(&self) -> &[Token] {
        &self.output.tokens
    }

    /// False if the tokens end early, at an error or at something that is not supported.
    pub fn is_complete(&self) -> bool {
        self.is_complete
    }

    /// Whether a condition tested a macro that the other compiler may predefine. It was taken to be undefined.
    pub fn is_in_doubt(&self) -> bool {
        self.has_unset_macros
    }

    /// What follows each `#pragma`.
    pub fn pragmas(&self) -> impl Iterator<Item = String> {
        self.output.pragmas.iter().map(|pragma| spell(&pragma.tokens))
    }

    /// The kernels, on a device whose pointers and `size_t` have 32 or 64 bits. `#pragma pack` is ignored.
    ///
    /// A kernel whose body is not understood is left out, and a call of such a function is taken to use groups.
    /// Anything else that is not understood is an error.
    pub fn kernels(&self, address_bits: u32) -> Result<Vec<Kernel>> {
        if !self.is_complete {
            return Err(crate::Error::new("the program could not be preprocessed"));
        }
        let mut sources = Sources::default();
        let standard = predefined::standard(&self.options, &mut sources)?;
        let size = if address_bits == 64 { Scalar::ULong } else { Scalar::UInt };
        let macros = predefined::with_size_types(&standard, size, &self.options, &mut sources)?;
        let tokens = preprocess::expand_again(self.output.tokens.clone(), &macros, &sources)?;
        let dialect = Dialect { size, is_lenient: true, ..Dialect::OWN };
        let items = parse::parse(&tokens, &mut parse::Names::default(), self.options.plain_float(), true)?;
        Ok(check::kernels(&check::check(&items, standard, &mut sources, &self.options, dialect)?))
    }
}
