//! Expressions.

use super::{Lanes, Lowerer, arithmetic, place::Location, words};
use crate::{
    check::tree::{Expr, ExprKind, Place},
    error::Result,
    ir::Value,
    scalar::{BinaryOp, Scalar},
    source::Span,
    types::Qualifiers,
};

impl Lowerer<'_> {
    pub(super) fn expression(&mut self, expr: &Expr) -> Result<Lanes> {
        let span = self.user_span(expr.span);
        self.nested(|lowerer| lowerer.evaluate(expr)).map_err(|error| error.or_at(span))
    }

    pub(super) fn expressions<'e>(&mut self, exprs: impl IntoIterator<Item = &'e Expr>) -> Result<Vec<Lanes>> {
        let mut values = Vec::new();
        for expr in exprs {
            values.push(self.expression(expr)?);
        }
        Ok(values)
    }

    /// The kinds of expression that decide what is evaluated, or in what order.
    fn evaluate(&mut self, expr: &Expr) -> Result<Lanes> {
        let operands = match &*expr.kind {
            ExprKind::Address(id) => return self.address_of(*id).map(|address| vec![address]),
            ExprKind::Load(place) => {
                return self.locate(place, expr.span).map(|location| self.read_place(location, place));
            }
            ExprKind::Conditional(condition, then, otherwise) => return self.conditional(condition, [then, otherwise]),
            ExprKind::Assign { place, value, yields_old, reads_old } => {
                return self.assign(place, value, *reads_old, *yields_old, expr.span);
            }
            ExprKind::Sequence(statements, value) => {
                return self.statements(statements).and_then(|()| self.expression(value));
            }
            ExprKind::Call { function, arguments, lanes } => return self.call(*function, arguments, *lanes, expr.span),
            ExprKind::Intrinsic(intrinsic, arguments) => return self.intrinsic(intrinsic, arguments, expr.span),
            ExprKind::Constant(_) | ExprKind::Old => Vec::new(),
            ExprKind::Unary(_, a) | ExprKind::Convert(a) | ExprKind::Reinterpret(a) | ExprKind::Swizzle(a, _) => {
                vec![a]
            }
            ExprKind::Lookup { value, .. } => vec![value],
            ExprKind::Offset(a, b, _) | ExprKind::Binary(_, a, b) => vec![a, b],
            ExprKind::Select(a, b, c) => vec![a, b, c],
            ExprKind::Compose(parts) => parts.iter().collect(),
        };
        let operands = self.expressions(operands)?;
        Ok(self.operate(expr, &operands))
    }

    /// The other kinds, once their operands have been evaluated.
    fn operate(&mut self, expr: &Expr, operands: &[Lanes]) -> Lanes {
        let (scalar, count) = expr.ty.lanes();
        let (builder, lanes) = (&mut self.builder, 0..count as usize);
        match &*expr.kind {
            ExprKind::Constant(bits) => vec![builder.constant(scalar, *bits); count as usize],
            ExprKind::Old => self.old_values.last().cloned().unwrap_or_default(),
            ExprKind::Offset(_, _, stride) => vec![builder.offset(operands[0][0], operands[1][0], *stride)],
            ExprKind::Unary(op, _) => {
                lanes.map(|lane| arithmetic::unary(builder, *op, operands[0][lane], scalar)).collect()
            }
            ExprKind::Binary(op, left, _) => {
                lanes.map(|lane| self.binary(*op, left.ty.lanes().0, operands[0][lane], operands[1][lane])).collect()
            }
            ExprKind::Convert(from) => {
                // One scalar goes to every lane.
                let values = operands[0].iter().cycle().take(count as usize);
                values.map(|&value| arithmetic::convert(builder, value, from.ty.lanes().0, scalar)).collect()
            }
            ExprKind::Reinterpret(from) => {
                let packed = words::pack(builder, &operands[0], from.ty.lanes().0);
                words::unpack(builder, &packed, (scalar, count))
            }
            ExprKind::Swizzle(_, chosen) => self.swizzle(&operands[0], chosen),
            ExprKind::Select(..) => {
                lanes.map(|lane| builder.select(operands[0][lane], operands[1][lane], operands[2][lane])).collect()
            }
            ExprKind::Lookup { table, default, .. } => vec![self.look_up(operands[0][0], table, *default)],
            _ => operands.concat(),
        }
    }

    fn binary(&mut self, op: BinaryOp, scalar: Scalar, left: Value, right: Value) -> Value {
        let (builder, options) = (&mut self.builder, self.options);
        let gives_float = scalar == Scalar::Float && !op.is_comparison();
        let result = if gives_float && op == BinaryOp::Divide && !options.fast_math {
            arithmetic::divide_floats(builder, left, right)
        } else {
            arithmetic::binary(builder, op, scalar, left, right)
        };
        if gives_float && options.flush_denormals && options.features.denormals {
            return arithmetic::flush_denormal(builder, result);
        }
        result
    }

    pub(super) fn look_up(&mut self, value: Value, table: &[(u64, u32)], default: u32) -> Value {
        let mut result = self.builder.uint(default);
        for &(key, number) in table {
            let (key, number) = (self.builder.constant(self.builder.type_of(value), key), self.builder.uint(number));
            let matches = self.builder.binary(BinaryOp::Equal, value, key);
            result = self.builder.select(matches, number, result);
        }
        result
    }

    fn conditional(&mut self, condition: &Expr, [then, otherwise]: [&Expr; 2]) -> Result<Lanes> {
        let condition = self.expression(condition)?[0];
        if let Some(holds) = self.builder.as_constant(condition) {
            return self.expression(if holds != 0 { then } else { otherwise });
        }
        // A struct is copied in each arm. A choice between two addresses would keep both out of registers.
        let copy = match then.ty.is_aggregate() {
            true => Some(self.private_object(&"choice".into(), &then.ty, then.span)?),
            false => None,
        };
        let mut lower_arm = |expr: &Expr| -> Result<_> {
            self.builder.begin();
            let mut lanes = self.expression(expr)?;
            if let Some(object) = copy {
                let address = self.builder.address(object);
                self.write(Location::Memory(self.pointer(address, Qualifiers::default(), expr.span)), &expr.ty, &lanes);
                lanes.clear();
            }
            Ok((self.builder.end(), lanes))
        };
        let arms = [lower_arm(then)?, lower_arm(otherwise)?];
        let mut lanes = self.builder.choose(condition, arms);
        lanes.extend(copy.map(|object| self.builder.address(object)));
        Ok(lanes)
    }

    fn assign(&mut self, place: &Place, value: &Expr, reads_old: bool, yields_old: bool, span: Span) -> Result<Lanes> {
        if !reads_old {
            let (new, location) = (self.expression(value)?, self.locate(place, span)?);
            self.write_place(location, place, &new);
            return Ok(new);
        }
        let location = self.locate(place, span)?;
        let old = self.read_place(location, place);
        self.old_values.push(old);
        let new = self.expression(value)?;
        let old = self.old_values.pop().unwrap_or_default();
        self.write_place(location, place, &new);
        Ok(if yields_old { old } else { new })
    }
}
