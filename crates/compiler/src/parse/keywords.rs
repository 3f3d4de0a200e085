//! The words that OpenCL C reserves.

use super::syntax::{Measure, Storage};
use crate::{
    scalar::Scalar,
    types::{AddressSpace, ImageAccess, ImageKind, Type},
};

/// A keyword that can start a declaration.
#[derive(Clone, Debug, PartialEq)]
pub enum Specifier {
    /// A whole type, such as `float4`.
    Type(Type),
    /// A word of an integer type, such as those of `unsigned long int`.
    Integer,
    Record,
    Enum,
    TypeOf,
    Const,
    Volatile,
    Space(AddressSpace),
    Access(ImageAccess),
    Storage(Storage),
    Kernel,
    Attribute,
    /// `inline` and `restrict`.
    Hint,
    /// A keyword that OpenCL C 1.2 does not allow.
    Unsupported,
}

pub fn specifier(word: &str) -> Option<Specifier> {
    Some(match word {
        "char" | "short" | "int" | "long" | "signed" | "unsigned" => Specifier::Integer,
        "struct" | "union" => Specifier::Record,
        "enum" => Specifier::Enum,
        "__typeof__" | "__typeof" => Specifier::TypeOf,
        "const" | "__const" => Specifier::Const,
        "volatile" | "__volatile__" => Specifier::Volatile,
        "global" | "__global" => Specifier::Space(AddressSpace::Global),
        "local" | "__local" => Specifier::Space(AddressSpace::Local),
        "constant" | "__constant" => Specifier::Space(AddressSpace::Constant),
        "private" | "__private" => Specifier::Space(AddressSpace::Private),
        "__generic" => Specifier::Space(AddressSpace::Generic),
        "read_only" | "__read_only" => Specifier::Access(ImageAccess::Read),
        "write_only" | "__write_only" => Specifier::Access(ImageAccess::Write),
        "typedef" => Specifier::Storage(Storage::Typedef),
        "static" => Specifier::Storage(Storage::Static),
        "extern" => Specifier::Storage(Storage::Extern),
        "kernel" | "__kernel" => Specifier::Kernel,
        "__attribute__" | "__attribute" => Specifier::Attribute,
        "inline" | "__inline" | "__inline__" | "restrict" | "__restrict" | "__restrict__" => Specifier::Hint,
        "auto" | "register" | "read_write" | "__read_write" | "_Complex" | "_Imaginary" => Specifier::Unsupported,
        _ => Specifier::Type(built_in_type(word)?),
    })
}

pub fn built_in_type(word: &str) -> Option<Type> {
    match word {
        "void" => return Some(Type::Void),
        "_Bool" => return Some(Type::BOOL),
        "size_t" | "uintptr_t" => return Some(Type::UINT),
        "ptrdiff_t" | "intptr_t" => return Some(Type::INT),
        "sampler_t" => return Some(Type::Sampler),
        "event_t" => return Some(Type::Event),
        _ => {}
    }
    if let Some(kind) = ImageKind::ALL.into_iter().find(|kind| kind.name() == word) {
        return Some(Type::Image(kind, ImageAccess::Read));
    }
    let name = word.trim_end_matches(|last: char| last.is_ascii_digit());
    let scalar = Scalar::ALL.into_iter().find(|scalar| scalar.name() == name)?;
    match &word[name.len()..] {
        "" => Some(Type::Scalar(scalar)),
        lanes @ ("2" | "3" | "4" | "8" | "16") if scalar != Scalar::Bool => {
            Some(Type::Vector(scalar, lanes.parse().ok()?))
        }
        _ => None,
    }
}

/// The type that words such as `unsigned` and `long` name together.
pub fn integer_type(words: &[&str]) -> Option<Scalar> {
    let mut sizes: Vec<&str> = words.iter().copied().filter(|word| !word.ends_with("signed")).collect();
    sizes.sort_unstable();
    let signed = match sizes[..] {
        _ if words.len() - sizes.len() > 1 => return None,
        ["char"] => Scalar::Char,
        ["short"] | ["int", "short"] => Scalar::Short,
        [] | ["int"] => Scalar::Int,
        ["long"] | ["int", "long"] => Scalar::Long,
        _ => return None,
    };
    Some(if words.contains(&"unsigned") { signed.unsigned() } else { signed })
}

pub fn measure(word: &str) -> Option<Measure> {
    match word {
        "sizeof" => Some(Measure::Size),
        "_Alignof" | "__alignof" | "__alignof__" => Some(Measure::Alignment),
        "vec_step" => Some(Measure::VecStep),
        _ => None,
    }
}

/// Whether a word cannot be the name of a variable.
pub fn is_reserved(word: &str) -> bool {
    const OTHERS: &[&str] = &[
        "if", "else", "for", "while", "do", "switch", "case", "default", "break", "continue", "return", "goto", "true",
        "false",
    ];
    OTHERS.contains(&word) || measure(word).is_some() || specifier(word).is_some()
}
