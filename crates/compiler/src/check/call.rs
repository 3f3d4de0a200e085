//! Calls, and the choice between overloads.

use super::{
    Checker,
    conversion::{is_null, spaces_agree},
    operator::test_result,
    scope::Symbol,
    tree::*,
};
use crate::{
    error::{Error, Result, refuse},
    library::Lift,
    parse::syntax::{self, Name},
    scalar::Scalar,
    source::Span,
    types::Type,
};

/// How well an argument suits a parameter. Earlier is better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    Exact,
    Promoted,
    Converted,
    /// An integer as a double, in a call with no other. It loses to `float`, so that a call means the same with and without doubles.
    Widened,
    /// A scalar as a vector, or a pointer as one to another type.
    Stretched,
}

/// An overload that can take the arguments.
struct Candidate {
    function: FunctionId,
    /// More than one if it is applied to each lane.
    lanes: u32,
    fits: Vec<Fit>,
}

impl Checker<'_> {
    pub(super) fn call(&mut self, name: &Name, written: &[syntax::Expr], span: Span) -> Result<Expr> {
        let arguments = self.values(written)?;
        let mut overloads = match self.scopes.get(&name.text) {
            Some(Symbol::Functions(overloads)) => overloads.clone(),
            Some(_) => refuse!(name.span, "`{}` is not a function", name.text),
            None if self.is_intrinsic(&name.text) => return self.intrinsic(name, arguments, span),
            None => Vec::new(),
        };
        if let [only] = overloads[..]
            && !self.module.functions[only].is_overloadable
        {
            return self.apply(only, 1, arguments, span);
        }
        let (scalar_name, result_lanes) = without_width(&name.text);
        overloads.extend(self.built_in_overloads(&scalar_name)?);
        if overloads.is_empty() {
            return Err(self.scopes.unknown(name));
        }
        let best = self.choose_overload(name, &overloads, &arguments, span)?;
        if let Some(lanes) = result_lanes.filter(|lanes| *lanes != best.lanes) {
            refuse!(span, "`{}` takes {lanes} components, but is given {}", name.text, best.lanes);
        }
        self.apply(best.function, best.lanes, arguments, span)
    }

    fn choose_overload(
        &self,
        name: &Name,
        overloads: &[FunctionId],
        arguments: &[Expr],
        span: Span,
    ) -> Result<Candidate> {
        let lanes_of = |value: &Expr| value.ty.pointee().map_or(&value.ty, |pointee| &pointee.ty).lanes().1;
        let widest = arguments.iter().map(lanes_of).max().unwrap_or(1);
        let mut candidates = Vec::new();
        for &function in overloads {
            candidates.extend(self.candidate(function, 1, arguments));
        }
        for &function in overloads {
            if widest > 1 && self.module.functions[function].lift != Lift::Never {
                candidates.extend(self.candidate(function, widest, arguments));
            }
        }
        let is_no_worse = |a: &Candidate, b: &Candidate| a.fits.iter().zip(&b.fits).all(|(a, b)| a <= b);
        // Of two that fit equally, a function of vectors comes before a lifted one, and the user's before the library's.
        let rank = |candidate: &Candidate| (candidate.lanes, self.module.functions[candidate.function].is_built_in);
        let beats = |a: &Candidate, b: &Candidate| is_no_worse(a, b) && (a.fits != b.fits || rank(a) < rank(b));
        let is_best = |a: &Candidate| candidates.iter().all(|b| std::ptr::eq(a, b) || beats(a, b));
        if let Some(best) = candidates.iter().position(is_best) {
            return Ok(candidates.swap_remove(best));
        }
        let types: Vec<String> = arguments.iter().map(|argument| argument.ty.to_string()).collect();
        let call = format!("{}({})", name.text, types.join(", "));
        if candidates.is_empty() {
            refuse!(span, "there is no function `{call}`");
        }
        Err(Error::at(span, format!("`{call}` is ambiguous")).with_hint("cast the arguments to one type"))
    }

    fn candidate(&self, function: FunctionId, lanes: u32, arguments: &[Expr]) -> Option<Candidate> {
        let parameters = &self.module.functions[function].parameters;
        if parameters.len() != arguments.len() {
            return None;
        }
        let has_double = arguments.iter().any(|value| value.ty.lanes().0 == Scalar::Double);
        let fits = arguments.iter().zip(parameters).map(|(value, ty)| match fit(value, &lifted(ty, lanes, value)) {
            Some(Fit::Widened) if has_double => Some(Fit::Converted),
            other => other,
        });
        Some(Candidate { function, lanes, fits: fits.collect::<Option<_>>()? })
    }

    fn apply(&mut self, id: FunctionId, lanes: u32, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let function = &self.module.functions[id];
        if arguments.len() != function.parameters.len() {
            refuse!(span, "`{}` takes {} arguments, not {}", function.name, function.parameters.len(), arguments.len());
        }
        let mut converted = Vec::new();
        for (argument, ty) in arguments.into_iter().zip(&function.parameters) {
            let is_any_image = function.is_built_in && matches!(ty, Type::Image(..));
            let ty = lifted(ty, lanes, &argument);
            converted.push(if is_any_image { argument } else { self.coerce(argument, &ty)? });
        }
        let is_mask = lanes > 1 && function.lift == Lift::Mask;
        let tested = function.parameters.first().map_or(Scalar::Int, |first| first.lanes().0);
        let ty = match function.result {
            Type::Scalar(scalar) => Type::numbers(scalar, lanes),
            ref other => other.clone(),
        };
        self.function.body.calls.push((id, span));
        let call = Expr::new(ExprKind::Call { function: id, arguments: converted, lanes }, ty, span);
        Ok(if is_mask {
            test_result(call.convert(Type::Vector(Scalar::Bool, lanes)), &Type::Vector(tested, lanes))
        } else {
            call
        })
    }
}

/// The type that a parameter has for an argument, when its function is applied to each lane. A scalar stays one.
fn lifted(parameter: &Type, lanes: u32, argument: &Expr) -> Type {
    match (parameter, &argument.ty) {
        _ if lanes == 1 => parameter.clone(),
        (&Type::Scalar(scalar), Type::Vector(..)) => Type::Vector(scalar, lanes),
        (Type::Pointer(pointee), _) => Type::pointer(Type::Vector(pointee.ty.lanes().0, lanes), pointee.qualifiers),
        _ => parameter.clone(),
    }
}

fn fit(argument: &Expr, parameter: &Type) -> Option<Fit> {
    match (&argument.ty, parameter) {
        (from, to) if from == to => Some(Fit::Exact),
        (&Type::Scalar(from), &Type::Scalar(to)) => Some(match (from, to) {
            (Scalar::Float, Scalar::Double) => Fit::Promoted,
            (_, Scalar::Double) => Fit::Widened,
            _ if from.promoted() == to => Fit::Promoted,
            _ => Fit::Converted,
        }),
        (Type::Scalar(_), Type::Vector(..)) => Some(Fit::Stretched),
        (_, Type::Pointer(_) | Type::Event) if is_null(argument) => Some(Fit::Converted),
        (Type::Pointer(from), Type::Pointer(to)) if spaces_agree(from, to) => {
            let keeps_const = to.qualifiers.is_const || !from.qualifiers.is_const;
            match (&from.ty, &to.ty) {
                _ if !keeps_const => None,
                (from, to) if from == to => Some(Fit::Promoted),
                (Type::Void, _) | (_, Type::Void) => Some(Fit::Stretched),
                _ => None,
            }
        }
        (Type::Image(from, _), Type::Image(to, _)) if from == to => Some(Fit::Promoted),
        (from, Type::Sampler) if from.is_integer() => Some(Fit::Converted),
        _ => None,
    }
}

/// Splits `convert_int4_sat` into `convert_int_sat` and 4. Other names are left whole.
fn without_width(name: &str) -> (String, Option<u32>) {
    if !name.starts_with("convert_") {
        return (name.to_owned(), None);
    }
    let (digits, letters): (String, String) = name.chars().partition(char::is_ascii_digit);
    (letters, Some(digits.parse().unwrap_or(1)))
}
