//! The functions that the compiler provides itself.

use super::{Lanes, Lowerer, words};
use crate::{
    check::tree::{AtomicOp, Expr, ImageQuery, Intrinsic, WorkItem},
    error::{Result, refuse},
    fault::{Check, FaultKind},
    ir::{Action, Array, Id, ObjectKind, Op, Value, value_type},
    scalar::{BinaryOp, Scalar},
    shader::{Argument, ArgumentPlace, Binding, Print, word},
    source::Span,
};

/// `CLK_LOCAL_MEM_FENCE` and `CLK_GLOBAL_MEM_FENCE`.
const LOCAL_FENCE: u64 = 1;
const GLOBAL_FENCE: u64 = 2;

impl Lowerer<'_> {
    pub(super) fn intrinsic(&mut self, intrinsic: &Intrinsic, arguments: &[Expr], span: Span) -> Result<Lanes> {
        if matches!(intrinsic, Intrinsic::Assert(_) | Intrinsic::CheckPixel { .. }) && !self.options.checks {
            return Ok(Vec::new());
        }
        let values = self.expressions(arguments)?;
        self.apply_intrinsic(intrinsic, arguments, &values, self.user_span(span))
    }

    fn apply_intrinsic(
        &mut self,
        intrinsic: &Intrinsic,
        arguments: &[Expr],
        values: &[Lanes],
        span: Span,
    ) -> Result<Lanes> {
        let operands = values.concat();
        let builder = &mut self.builder;
        Ok(match intrinsic {
            Intrinsic::WorkItem(WorkItem::Dimensions) => vec![builder.parameter(word::DIMENSIONS)],
            Intrinsic::WorkItem(query) => vec![self.work_item(*query, operands[0])],
            Intrinsic::Barrier => {
                let global = builder.as_constant(operands[0]).is_none_or(|flags| flags & GLOBAL_FENCE != 0);
                let local = !global || builder.as_constant(operands[0]).is_none_or(|flags| flags & LOCAL_FENCE != 0);
                builder.instruction(Action::Barrier { local, global }, &[], &[])
            }
            Intrinsic::Fence => {
                self.out.has_fence = true;
                Vec::new()
            }
            Intrinsic::Native(name) => vec![builder.compute(Op::Native(name), builder.type_of(operands[0]), &operands)],
            Intrinsic::Divide => vec![builder.binary(BinaryOp::Divide, operands[0], operands[1])],
            Intrinsic::Opaque => {
                operands.iter().map(|&value| builder.compute(Op::Opaque, builder.type_of(value), &[value])).collect()
            }
            Intrinsic::Atomic(op) => self.atomic(*op, &arguments[0], &operands, span)?,
            Intrinsic::Image(query) => self.image(*query, operands[0], span)?,
            Intrinsic::Print(print) => vec![self.print(print, arguments, values)],
            Intrinsic::Assert(text) => {
                let (kind, zero) = (FaultKind::Assertion(text.clone()), builder.uint(0));
                builder.check(&mut self.out.checks, Check { place: span, kind, stride: 0 }, operands[0], [zero; 6]);
                Vec::new()
            }
            Intrinsic::CheckPixel { is_write } => self.check_pixel(*is_write, &operands, span)?,
        })
    }

    /// Takes an image, whether the pixel is inside, and its position.
    fn check_pixel(&mut self, is_write: bool, operands: &[Value], span: Span) -> Result<Lanes> {
        let size = self.image(ImageQuery::Size, operands[0], span)?;
        if let Some((object, _)) = self.builder.function.as_fixed_address(operands[0]) {
            let name = self.out.objects[object].name.to_string();
            let kind = FaultKind::OutsideImage { is_write, name, position: [0; 3], size: [0; 3] };
            let details = [operands[2], operands[3], operands[4], size[0], size[1], size[2]];
            self.builder.check(&mut self.out.checks, Check { place: span, kind, stride: 0 }, operands[1], details);
        }
        Ok(Vec::new())
    }

    fn work_item(&mut self, query: WorkItem, dimension: Value) -> Value {
        let is_count = matches!(query, WorkItem::GlobalSize | WorkItem::LocalSize | WorkItem::GroupCount);
        let mut result = self.builder.uint(is_count.into());
        for axis in 0..3 {
            let is_asked = self.builder.with_uint(BinaryOp::Equal, dimension, axis);
            if self.builder.as_constant(is_asked) != Some(0) {
                let value = self.along_axis(query, axis);
                result = self.builder.select(is_asked, value, result);
            }
        }
        result
    }

    fn along_axis(&mut self, query: WorkItem, axis: u32) -> Value {
        let group_size = self.specialization.group_size[axis as usize];
        match query {
            WorkItem::Dimensions => self.builder.parameter(word::DIMENSIONS),
            WorkItem::GlobalSize => self.builder.parameter(word::GLOBAL_SIZE + axis),
            WorkItem::GlobalOffset => self.builder.parameter(word::GLOBAL_OFFSET + axis),
            WorkItem::GroupCount => self.builder.parameter(word::GROUP_COUNT + axis),
            WorkItem::LocalSize => self.builder.uint(group_size),
            WorkItem::LocalId if group_size == 1 => self.builder.uint(0),
            WorkItem::LocalId => self.id(Id::Local, axis),
            WorkItem::GroupId => {
                let (id, first) = (self.id(Id::Group, axis), self.builder.parameter(word::FIRST_GROUP + axis));
                self.builder.binary(BinaryOp::Add, id, first)
            }
            WorkItem::GlobalId => {
                let (index, offset) = (self.global_index(axis), self.builder.parameter(word::GLOBAL_OFFSET + axis));
                self.builder.binary(BinaryOp::Add, index, offset)
            }
        }
    }

    fn id(&mut self, id: Id, axis: u32) -> Value {
        self.builder.compute(Op::Id(id, axis), Scalar::UInt, &[])
    }

    /// The global id without its offset.
    pub(super) fn global_index(&mut self, axis: u32) -> Value {
        let (id, first_group) = (self.id(Id::Global, axis), self.builder.parameter(word::FIRST_GROUP + axis));
        let first =
            self.builder.with_uint(BinaryOp::Multiply, first_group, self.specialization.group_size[axis as usize]);
        self.builder.binary(BinaryOp::Add, id, first)
    }

    fn atomic(&mut self, op: AtomicOp, pointer: &Expr, operands: &[Value], span: Span) -> Result<Lanes> {
        let pointee = pointer.ty.pointee().expect("an atomic function takes a pointer");
        let scalar = pointee.ty.lanes().0;
        if scalar.size() == 8 && !self.options.features.int64_atomics {
            refuse!(span, "this device has no atomic functions of 64 bits");
        }
        let access = self.pointer(operands[0], pointee.qualifiers, span).access(scalar.size());
        Ok(self.builder.instruction(Action::Atomic(access, op, scalar), operands, &[value_type(scalar)]))
    }

    fn image(&mut self, query: ImageQuery, image: Value, span: Span) -> Result<Lanes> {
        let Some((first_word, channel_order, channel_type)) = self.image_argument(image) else {
            refuse!(span, "it is not known which image this is")
        };
        let builder = &mut self.builder;
        Ok(match query {
            ImageQuery::Data => vec![image],
            ImageQuery::Order => vec![builder.uint(channel_order)],
            ImageQuery::ChannelType => vec![builder.uint(channel_type)],
            ImageQuery::Size => {
                let [width, height, depth] = [3, 4, 5].map(|word| builder.parameter(first_word + word));
                vec![width, height, depth, builder.uint(0)]
            }
            ImageQuery::Pitch => (6..8).map(|word| builder.parameter(first_word + word)).collect(),
        })
    }

    /// The first word of an image's parameters, its channel order and its channel type.
    fn image_argument(&self, image: Value) -> Option<(u32, u32, u32)> {
        let (object, _) = self.builder.function.as_fixed_address(image)?;
        let ObjectKind::Buffer { word: first_word, .. } = self.out.objects[object].kind else { return None };
        let index = self
            .out
            .slots
            .iter()
            .position(|slot| matches!(slot, ArgumentPlace::Image { word, .. } if *word == first_word))?;
        match self.specialization.arguments[index] {
            Argument::Image { channel_order, channel_type, .. } => Some((first_word, channel_order, channel_type)),
            _ => None,
        }
    }

    /// Appends a record to the messages, if there is room. See [`crate::Binding::Messages`].
    fn print(&mut self, print: &Print, arguments: &[Expr], values: &[Lanes]) -> Value {
        self.out.prints.push(print.clone());
        let builder = &mut self.builder;
        let mut record = vec![builder.uint(self.out.prints.len() as u32)];
        for (argument, lanes) in arguments.iter().zip(values) {
            for &lane in lanes {
                record.extend(words::pack(builder, &[lane], argument.ty.lanes().0.promoted()));
            }
        }
        let (counter, length) = (builder.uint(0), builder.uint(record.len() as u32));
        let used =
            builder.instruction(Action::Update(Array::Messages, AtomicOp::Add), &[counter, length], &[Scalar::UInt])[0];
        let last = builder.binary(BinaryOp::Add, used, length);
        let fits = builder.with_uint(BinaryOp::Less, last, Binding::PRINT_BYTES / 4);
        builder.when(fits, |builder| {
            for (position, &value) in (1..).zip(&record) {
                let index = builder.with_uint(BinaryOp::Add, used, position);
                builder.instruction(Action::Write(Array::Messages), &[index, value], &[]);
            }
        });
        let (success, failure) = (builder.uint(0), builder.uint(u32::MAX));
        builder.select(fits, success, failure)
    }
}
