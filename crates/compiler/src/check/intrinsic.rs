//! The functions that the compiler provides itself. Those that start with `__` are for the library.

use super::{Checker, declaration::refuse_half, tree::*};
use crate::{
    error::{Result, refuse},
    parse::{built_in_type, syntax::Name},
    scalar::Scalar,
    shader::{Print, PrintArgument},
    source::Span,
    types::{AddressSpace, Qualifiers, Type},
};

const WORK_ITEM_FUNCTIONS: [(&str, WorkItem); 8] = [
    ("get_work_dim", WorkItem::Dimensions),
    ("get_global_id", WorkItem::GlobalId),
    ("get_global_size", WorkItem::GlobalSize),
    ("get_global_offset", WorkItem::GlobalOffset),
    ("get_local_id", WorkItem::LocalId),
    ("get_local_size", WorkItem::LocalSize),
    ("get_group_id", WorkItem::GroupId),
    ("get_num_groups", WorkItem::GroupCount),
];

const ATOMICS: [(&str, AtomicOp); 9] = [
    ("__atomic_add", AtomicOp::Add),
    ("__atomic_sub", AtomicOp::Sub),
    ("__atomic_and", AtomicOp::And),
    ("__atomic_or", AtomicOp::Or),
    ("__atomic_xor", AtomicOp::Xor),
    ("__atomic_min", AtomicOp::Min),
    ("__atomic_max", AtomicOp::Max),
    ("__atomic_exchange", AtomicOp::Exchange),
    ("__atomic_compare_exchange", AtomicOp::CompareExchange),
];

const IMAGE_QUERIES: [(&str, ImageQuery); 5] = [
    ("__image_size", ImageQuery::Size),
    ("__image_pitch", ImageQuery::Pitch),
    ("__image_order", ImageQuery::Order),
    ("__image_type", ImageQuery::ChannelType),
    ("__image_data", ImageQuery::Data),
];

/// The functions of WGSL that the library calls, as `__wgsl_abs` and so on.
static NATIVES: [&str; 17] = [
    "abs",
    "ceil",
    "cos",
    "countLeadingZeros",
    "countOneBits",
    "exp2",
    "floor",
    "fma",
    "inverseSqrt",
    "log2",
    "max",
    "min",
    "round",
    "sin",
    "sqrt",
    "tan",
    "trunc",
];

/// The names that users can call, apart from those of `as_type`.
pub fn names() -> impl Iterator<Item = &'static str> {
    let others =
        ["barrier", "mem_fence", "read_mem_fence", "write_mem_fence", "printf", "__builtin_expect", "__bcl_assert"];
    WORK_ITEM_FUNCTIONS.into_iter().map(|(name, _)| name).chain(others)
}

fn find<T: Copy>(table: &[(&str, T)], name: &str) -> Option<T> {
    table.iter().find(|(known, _)| *known == name).map(|(_, found)| *found)
}

fn reinterpreted_type(name: &str) -> Option<Type> {
    built_in_type(name.strip_prefix("as_")?).filter(|ty| ty.as_numbers().is_some() && *ty != Type::BOOL)
}

impl Checker<'_> {
    pub(super) fn is_intrinsic(&self, name: &str) -> bool {
        let is_private = name.starts_with("__wgsl_")
            || matches!(name, "__divide" | "__opaque" | "__check_read" | "__check_write")
            || find(&ATOMICS, name).is_some()
            || find(&IMAGE_QUERIES, name).is_some();
        is_private && self.is_in_library || names().any(|known| known == name) || reinterpreted_type(name).is_some()
    }

    pub(super) fn intrinsic(&mut self, name: &Name, mut arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let text = &*name.text;
        if let (Some(ty), 1) = (reinterpreted_type(text), arguments.len()) {
            return self.reinterpret(arguments.remove(0), ty, span);
        }
        let first = arguments.first().map_or(Type::INT, |first| first.ty.clone());
        let (intrinsic, parameters, result) = match text {
            "printf" => return self.print(arguments, span),
            "__builtin_expect" if arguments.len() == 2 => return Ok(arguments.remove(0)),
            "__bcl_assert" if let Some(text) = arguments.get(1).and_then(|text| self.text_of(text)) => {
                arguments = vec![self.truth(arguments.remove(0))?];
                (Intrinsic::Assert(text), vec![Type::BOOL], Type::Void)
            }
            "__check_read" | "__check_write" => {
                let parameters = vec![first, Type::BOOL, Type::Vector(Scalar::Int, 3)];
                (Intrinsic::CheckPixel { is_write: text == "__check_write" }, parameters, Type::Void)
            }
            "mem_fence" | "read_mem_fence" | "write_mem_fence" => (Intrinsic::Fence, vec![Type::UINT], Type::Void),
            "get_work_dim" => (Intrinsic::WorkItem(WorkItem::Dimensions), Vec::new(), Type::UINT),
            "barrier" => (Intrinsic::Barrier, vec![Type::UINT], Type::Void),
            "__divide" => (Intrinsic::Divide, vec![first.clone(); 2], first),
            "__opaque" => (Intrinsic::Opaque, vec![first.clone()], first),
            _ if let Some(native) = NATIVES.iter().find(|native| text.strip_prefix("__wgsl_") == Some(native)) => {
                (Intrinsic::Native(native), vec![first.clone(); arguments.len()], first)
            }
            _ if let Some(query) = find(&WORK_ITEM_FUNCTIONS, text) => {
                (Intrinsic::WorkItem(query), vec![Type::UINT], Type::Scalar(self.dialect.size))
            }
            _ if let (Some(op), Some(pointee)) = (find(&ATOMICS, text), first.pointee()) => {
                let mut parameters = vec![pointee.ty.clone(); if op == AtomicOp::CompareExchange { 3 } else { 2 }];
                parameters[0] = first.clone();
                (Intrinsic::Atomic(op), parameters, pointee.ty.clone())
            }
            _ if let Some(query) = find(&IMAGE_QUERIES, text) => {
                (Intrinsic::Image(query), vec![first], image_result(query))
            }
            _ => refuse!(span, "`{text}` cannot take these arguments"),
        };
        if arguments.len() != parameters.len() {
            refuse!(span, "`{text}` takes {} arguments, not {}", parameters.len(), arguments.len());
        }
        let needs = &mut self.function.body.needs;
        needs.size |= matches!(intrinsic, Intrinsic::WorkItem(WorkItem::GlobalSize | WorkItem::GlobalOffset));
        needs.groups |= matches!(
            intrinsic,
            Intrinsic::Barrier
                | Intrinsic::WorkItem(
                    WorkItem::LocalId | WorkItem::LocalSize | WorkItem::GroupId | WorkItem::GroupCount
                )
        );
        let arguments = arguments.into_iter().zip(&parameters).map(|(value, ty)| self.coerce(value, ty));
        Ok(Expr::new(ExprKind::Intrinsic(intrinsic, arguments.collect::<Result<_>>()?), result, span))
    }

    fn reinterpret(&self, value: Expr, ty: Type, span: Span) -> Result<Expr> {
        self.check_supported(&ty, span)?;
        refuse_half(&ty, span)?;
        let records = &self.module.records;
        if value.ty.as_numbers().is_none() || value.ty == Type::BOOL || records.size(&value.ty) != records.size(&ty) {
            refuse!(span, "`{}` does not have the size of `{ty}`", value.ty);
        }
        Ok(match (value.as_constant(), &ty) {
            (Some(bits), &Type::Scalar(scalar)) if value.ty.lanes().1 == 1 => {
                Expr::constant(ty, scalar.wrap(bits), span)
            }
            _ => Expr::new(ExprKind::Reinterpret(value), ty, span),
        })
    }

    fn print(&mut self, arguments: Vec<Expr>, span: Span) -> Result<Expr> {
        let mut arguments = arguments.into_iter();
        let Some(format) = arguments.next().and_then(|format| self.text_of(&format)) else {
            refuse!(span, "the format of `printf` must be a string literal")
        };
        let mut print = Print { format, arguments: Vec::new() };
        let mut values = Vec::new();
        for argument in arguments {
            if let Some(text) = self.text_of(&argument) {
                print.arguments.push(PrintArgument::Text(text));
                continue;
            }
            let (scalar, lanes) = match argument.ty {
                Type::Scalar(scalar) => (scalar.promoted(), 1),
                Type::Vector(scalar, lanes) => (scalar, lanes),
                Type::Pointer(_) => (Scalar::UInt, 1),
                _ => refuse!(argument.span, "`printf` cannot print `{}`", argument.ty),
            };
            print.arguments.push(PrintArgument::Numbers(scalar, lanes));
            values.push(argument.convert(Type::numbers(scalar, lanes)));
        }
        Ok(Expr::new(ExprKind::Intrinsic(Intrinsic::Print(print), values), Type::INT, span))
    }

    /// The text of a string literal, or of a `constant` array of characters.
    fn text_of(&self, value: &Expr) -> Option<String> {
        let ExprKind::Address(id) = *value.kind else { return None };
        if value.ty.pointee()?.ty != Type::Scalar(Scalar::Char) {
            return None;
        }
        let characters =
            self.module.variables[id].contents.as_ref()?.iter().map_while(|(_, value)| value.as_constant());
        let bytes: Vec<u8> = characters.map(|character| character as u8).take_while(|&byte| byte != 0).collect();
        Some(String::from_utf8_lossy(&bytes).into_owned())
    }
}

fn image_result(query: ImageQuery) -> Type {
    match query {
        ImageQuery::Size => Type::Vector(Scalar::Int, 4),
        ImageQuery::Pitch => Type::Vector(Scalar::Int, 2),
        ImageQuery::Order | ImageQuery::ChannelType => Type::INT,
        ImageQuery::Data => {
            let qualifiers = Qualifiers { space: Some(AddressSpace::Global), ..Qualifiers::default() };
            Type::pointer(Type::Scalar(Scalar::UChar), qualifiers)
        }
    }
}
