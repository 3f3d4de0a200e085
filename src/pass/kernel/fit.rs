//! Whether an argument fits its parameter, and if not, what would.

use super::arg::Given;
use crate::{
    driver::{ClError, Layout, Numeric, Param, ParamKind, Result, Scalar, fail},
    program::{Description, ElementType, Structs},
};

/// A parameter with what the compiler said of its type.
#[derive(Clone, Copy)]
pub(super) struct Wanted<'a> {
    pub param: &'a Param,
    pub layout: Option<Layout>,
    /// Whether its type was declared from a Rust struct.
    pub is_derived: bool,
}

/// Whether a `host` value of `size` bytes has the size of `wanted` and, as far as is known, its numbers.
fn alike(wanted: Layout, host: ElementType, size: usize) -> bool {
    wanted.size == size && wanted.numeric.is_none_or(|wanted| host.scalar().is_none_or(|given| given == wanted.scalar))
}

impl Wanted<'_> {
    fn numeric(&self) -> Option<Numeric> {
        self.layout?.numeric
    }

    pub fn refuse(&self, given: impl std::fmt::Display, hint: &str) -> ClError {
        let (name, declared) = (&self.param.name, self.param.declared_type());
        fail!(Argument, "argument `{name}` is `{declared}`, but was given {given}; {hint}")
    }

    /// What to pass for it.
    pub fn hint(&self) -> String {
        let rust = self.numeric().map(Numeric::rust_name);
        match (self.param.kind, rust) {
            (ParamKind::Value, Some(rust)) => format!("pass {}", one(rust)),
            (ParamKind::Value, None) => "pass a struct that derives `ClType`, or `ClArg::value`".to_owned(),
            (ParamKind::Local, rust) => format!("pass `ClArg::local::<{}>(len)`", rust.as_deref().unwrap_or("T")),
            (ParamKind::Image, _) => "pass the entity of a `ClImage` of that shape".to_owned(),
            (ParamKind::Sampler, _) => "pass `ClArg::sampler`".to_owned(),
            _ => format!("pass the entity of a `{}`", self.owner().unwrap_or("ClBuffer")),
        }
    }

    /// The component that makes the buffer, if the parameter points to a struct of this crate's own.
    fn owner(&self) -> Option<&'static str> {
        match &*self.param.type_name {
            "bcl_events" => Some("ClEvents"),
            "bcl_flow_field" => Some("ClFlowField"),
            "bcl_canvas" => Some("ClParticles::canvas"),
            _ => None,
        }
    }

    /// Whether the parameter's type is one particular Rust struct, and `host` is something else.
    fn wants_other_struct(&self, host: ElementType) -> bool {
        (self.is_derived || self.owner().is_some()) && !host.is_called(&self.param.type_name)
    }

    /// The error for an argument of the wrong sort altogether.
    pub fn mismatch(&self, given: &Given) -> ClError {
        let given = match given {
            Given::Value(host, _) => one(host),
            Given::Resource(host, _) => one(host()),
            Given::Flag(_) => "a `bool`, which needs an integer".to_owned(),
            Given::Field(_) => "a `ClField`, although a kernel takes whole elements".to_owned(),
            Given::Memory(slice) => format!("the entity {}", slice.entity),
            Given::Local { .. } => "local memory".to_owned(),
            Given::Sampler(_) => "a sampler".to_owned(),
            Given::Null => "null".to_owned(),
            Given::Camera(..) => "a camera, which needs a `bcl_camera` by value".to_owned(),
            Given::DeltaSecs | Given::ElapsedSecs => "a time, which needs a `float` or `double`".to_owned(),
            Given::Len(_) | Given::Frame | Given::Tick | Given::RepeatIndex => {
                "a count, which needs an integer".to_owned()
            }
        };
        self.refuse(given, &self.hint())
    }

    /// `bytes` is the value with any padding.
    pub fn check_value(&self, host: ElementType, bytes: &[u8]) -> Result<()> {
        if self.wants_other_struct(host) {
            return Err(self.refuse(one(host), &format!("pass {}", one(&self.param.type_name))));
        }
        let Some(layout) = self.layout.filter(|layout| !alike(*layout, host, bytes.len())) else {
            return Ok(());
        };
        let hint = match (layout.numeric, literal(host, bytes)) {
            (Some(Numeric { scalar, lanes: 1 }), Some(number)) if !number.contains('.') || is_float(scalar) => {
                format!("write `{number}{}`", scalar.rust_name())
            }
            (None, _) => size_hint(host, layout),
            _ => self.hint(),
        };
        Err(self.refuse(one(host), &hint))
    }

    /// For the elements of a buffer or of local memory.
    pub fn check_elements(&self, host: ElementType) -> Result<()> {
        if self.wants_other_struct(host) {
            let hint = match self.owner() {
                Some(_) => self.hint(),
                None => format!("use `{}`, or `ClSlice::reinterpret`", self.param.type_name),
            };
            return Err(self.refuse(format_args!("elements of `{host}`"), &hint));
        }
        let Some(layout) = self.layout.filter(|layout| !alike(*layout, host, host.size())) else { return Ok(()) };
        let hint = match (layout.numeric, host.layout.numeric) {
            // This is how `vload3` reads packed vectors.
            (Some(Numeric { scalar, lanes: 1 }), Some(given)) if given == (Numeric { scalar, lanes: 3 }) => {
                return Ok(());
            }
            (Some(wanted @ Numeric { lanes: 3, scalar }), _) => format!(
                "a `{wanted}` takes the room of four, so use a buffer of `{}`, or declare `{}*` and read with `vload3`",
                Numeric { lanes: 4, scalar }.rust_name(),
                scalar.c_name()
            ),
            (Some(wanted), _) => format!("use `{}`, or change the kernel", wanted.rust_name()),
            (None, _) => size_hint(host, layout),
        };
        Err(self.refuse(format_args!("elements of `{host}`"), &hint))
    }

    /// For a Rust struct that has passed those checks: whether it has the same fields too.
    pub fn check_fields(&self, host: ElementType, structs: &Structs) -> Result<()> {
        let (Some(layout), None) = (self.layout, host.scalar()) else { return Ok(()) };
        let (type_name, described) = (&self.param.type_name, Description::find(host));
        if self.is_derived && !described.is_some_and(|described| structs.declares(described)) {
            let hint = format!("pass the struct that `{type_name}` was declared from");
            return Err(self.refuse(format_args!("another type that is called `{host}`"), &hint));
        }
        let difference = match (layout.numeric, described) {
            (None, Some(described)) => structs.difference(type_name, described),
            (Some(Numeric { scalar, .. }), Some(described)) => {
                let other = described.numbers().into_iter().find(|field| field.scalar != scalar);
                other.map(|field| format!("its `{}` is of `{}`", field.path, field.scalar.rust_name()))
            }
            (Some(_), None) => Some("it does not derive `ClType`, so its fields are not known".to_owned()),
            (None, None) => None,
        };
        let Some(difference) = difference else { return Ok(()) };
        let hint = "give both sides one type, or use `ClSlice::reinterpret` to take a buffer's bytes as they are";
        Err(self.refuse(format_args!("`{host}`, and {difference}"), hint))
    }

    /// 0 or 1 as the parameter's integer type.
    pub fn flag(&self, flag: bool) -> Option<super::arg::Bytes> {
        let Numeric { scalar, lanes: 1 } = self.numeric()? else { return None };
        let bytes = match scalar.size() {
            _ if is_float(scalar) => return None,
            1 => [flag.into()][..].into(),
            2 => u16::from(flag).to_ne_bytes()[..].into(),
            4 => u32::from(flag).to_ne_bytes()[..].into(),
            _ => u64::from(flag).to_ne_bytes()[..].into(),
        };
        Some(bytes)
    }

    /// A count as the parameter's integer type. One that wraps loses its high bits in 32.
    pub fn count(&self, count: u64, wraps: bool) -> Option<Result<super::arg::Bytes>> {
        let Numeric { scalar, lanes: 1 } = self.numeric()? else { return None };
        let most = match scalar {
            Scalar::U32 => u32::MAX.into(),
            Scalar::I32 => i32::MAX as u64,
            Scalar::U64 | Scalar::I64 => return Some(Ok(count.to_ne_bytes()[..].into())),
            _ => return None,
        };
        Some(if count <= most || wraps {
            Ok((count as u32).to_ne_bytes()[..].into())
        } else {
            Err(self.refuse(count, "declare it `ulong`"))
        })
    }

    pub fn time(&self, seconds: f64) -> Option<super::arg::Bytes> {
        match self.numeric()? {
            Numeric { scalar: Scalar::F32, lanes: 1 } => Some((seconds as f32).to_ne_bytes()[..].into()),
            Numeric { scalar: Scalar::F64, lanes: 1 } => Some(seconds.to_ne_bytes()[..].into()),
            _ => None,
        }
    }
}

/// A type's name with its article.
fn one(name: impl std::fmt::Display) -> String {
    let name = name.to_string();
    format!("{} `{name}`", if name.starts_with(['f', 'i', 'A', 'E', 'I', 'O']) { "an" } else { "a" })
}

fn is_float(scalar: Scalar) -> bool {
    matches!(scalar, Scalar::F32 | Scalar::F64)
}

fn size_hint(host: ElementType, layout: Layout) -> String {
    let (ours, theirs) = (host.layout.size, layout.size);
    format!(
        "that takes {ours} bytes and the kernel's type {theirs}, so match the fields and padding, or derive `ClType`"
    )
}

/// The number, if it has one of the types that Rust gives a literal with no suffix.
fn literal(host: ElementType, bytes: &[u8]) -> Option<String> {
    match host.layout.numeric? {
        Numeric { scalar: Scalar::F64, lanes: 1 } => Some(format!("{:?}", f64::from_ne_bytes(bytes.try_into().ok()?))),
        Numeric { scalar: Scalar::I32, lanes: 1 } => Some(i32::from_ne_bytes(bytes.try_into().ok()?).to_string()),
        _ => None,
    }
}
