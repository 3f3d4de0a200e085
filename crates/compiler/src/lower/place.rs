//! Reading and writing variables, and what pointers point to.

use super::{Lanes, Lowerer, variable::Storage, words};
use crate::{
    check::tree::{Place, Root, VariableId},
    error::Result,
    ir::{Access, Action, Builder, Register, Value},
    scalar::Scalar,
    source::Span,
    types::{AddressSpace, Qualifiers, Type},
};

/// The most bytes that one access moves.
const WIDEST_ACCESS: u32 = 16;
/// More bytes than this are copied or cleared by a loop.
const MOST_UNROLLED_BYTES: u32 = 256;

/// A place whose address has been computed.
#[derive(Clone, Copy)]
pub enum Location {
    Registers(Register),
    Memory(Pointer),
}

#[derive(Clone, Copy)]
pub struct Pointer {
    address: Value,
    space: AddressSpace,
    is_volatile: bool,
    span: Span,
}

impl Pointer {
    pub fn offset_by(self, builder: &mut Builder, bytes: u32) -> Self {
        Self { address: builder.offset_by(self.address, bytes), ..self }
    }

    pub fn access(self, bytes: u32) -> Access {
        Access { bytes, space: self.space, is_volatile: self.is_volatile, span: self.span }
    }

    fn load(self, builder: &mut Builder, bytes: u32) -> Vec<Value> {
        let types = vec![Scalar::UInt; bytes.div_ceil(4) as usize];
        builder.instruction(Action::Load(self.access(bytes)), &[self.address], &types)
    }

    fn store(self, builder: &mut Builder, bytes: u32, words: &[Value]) {
        builder.instruction(Action::Store(self.access(bytes)), &[&[self.address], words].concat(), &[]);
    }
}

impl Lowerer<'_> {
    pub(super) fn pointer(&self, address: Value, qualifiers: Qualifiers, span: Span) -> Pointer {
        Pointer { address, space: qualifiers.space(), is_volatile: qualifiers.is_volatile, span: self.user_span(span) }
    }

    pub(super) fn variable_location(&mut self, id: VariableId, span: Span) -> Result<Location> {
        Ok(match self.storage(id)? {
            Storage::Registers(first) => Location::Registers(first),
            Storage::Object(object) => {
                let address = self.builder.address(object);
                Location::Memory(self.pointer(address, self.module.variables[id].ty.qualifiers, span))
            }
        })
    }

    pub(super) fn address_of(&mut self, id: VariableId) -> Result<Value> {
        let Storage::Object(object) = self.storage(id)? else {
            unreachable!("a variable with an address is an object")
        };
        Ok(self.builder.address(object))
    }

    pub(super) fn locate(&mut self, place: &Place, span: Span) -> Result<Location> {
        match &place.root {
            Root::Variable(id) => self.variable_location(*id, span),
            Root::Memory(address) => {
                let address = self.expression(address)?[0];
                Ok(Location::Memory(self.pointer(address, place.whole.qualifiers, span)))
            }
        }
    }

    pub(super) fn read_place(&mut self, location: Location, place: &Place) -> Lanes {
        let whole = self.read(location, &place.whole.ty);
        match &place.lanes {
            Some(lanes) => self.swizzle(&whole, lanes),
            None => whole,
        }
    }

    /// A lane that a vector lacks, such as the fourth of three, is zero.
    pub(super) fn swizzle(&mut self, whole: &[Value], lanes: &[u32]) -> Lanes {
        let zero = self.builder.constant(self.builder.type_of(whole[0]), 0);
        lanes.iter().map(|&lane| whole.get(lane as usize).copied().unwrap_or(zero)).collect()
    }

    /// Each lane is written alone, since other work-items may be writing the rest of the vector.
    pub(super) fn write_place(&mut self, location: Location, place: &Place, values: &[Value]) {
        let Some(lanes) = &place.lanes else { return self.write(location, &place.whole.ty, values) };
        let (scalar, count) = place.whole.ty.lanes();
        for (&lane, &value) in lanes.iter().zip(values).filter(|(lane, _)| **lane < count) {
            let part = match location {
                Location::Registers(first) => Location::Registers(first + lane as usize),
                Location::Memory(start) => Location::Memory(start.offset_by(&mut self.builder, lane * scalar.size())),
            };
            self.write(part, &Type::Scalar(scalar), &[value]);
        }
    }

    pub(super) fn read(&mut self, location: Location, ty: &Type) -> Lanes {
        match location {
            Location::Registers(first) => {
                (0..ty.lanes().1 as usize).map(|lane| self.builder.get(first + lane)).collect()
            }
            Location::Memory(pointer) if ty.is_aggregate() => vec![pointer.address],
            Location::Memory(pointer) => {
                let mut packed = Vec::new();
                for (offset, bytes) in pieces(0, self.size_of(ty)) {
                    packed.extend(pointer.offset_by(&mut self.builder, offset).load(&mut self.builder, bytes));
                }
                words::unpack(&mut self.builder, &packed, ty.lanes())
            }
        }
    }

    pub(super) fn write(&mut self, location: Location, ty: &Type, lanes: &[Value]) {
        match location {
            Location::Registers(first) => {
                for (register, &value) in (first..).zip(lanes) {
                    self.builder.set(register, value);
                }
            }
            Location::Memory(to) if ty.is_aggregate() => {
                let from = Pointer { address: lanes[0], space: AddressSpace::Generic, ..to };
                self.fill(to, self.size_of(ty), |builder, offset, bytes| {
                    let address = offset(builder, from.address);
                    Pointer { address, ..from }.load(builder, bytes)
                });
            }
            Location::Memory(to) => {
                let packed = words::pack(&mut self.builder, lanes, ty.lanes().0);
                for ((offset, bytes), words) in pieces(0, self.size_of(ty)).into_iter().zip(packed.chunks(4)) {
                    to.offset_by(&mut self.builder, offset).store(&mut self.builder, bytes, words);
                }
            }
        }
    }

    pub(super) fn fill_with_zeros(&mut self, to: Pointer, size: u32) {
        self.fill(to, size, |builder, _, bytes| vec![builder.uint(0); bytes.div_ceil(4) as usize]);
    }

    /// Stores `size` bytes piece by piece. `source` gives the words of a piece, from its offset and its size.
    fn fill(&mut self, to: Pointer, size: u32, source: impl Fn(&mut Builder, &AddOffset, u32) -> Vec<Value>) {
        let store_piece = |builder: &mut Builder, offset: &AddOffset, bytes: u32| {
            let words = source(builder, offset, bytes);
            Pointer { address: offset(builder, to.address), ..to }.store(builder, bytes, &words);
        };
        let looped = if size > MOST_UNROLLED_BYTES { size / WIDEST_ACCESS } else { 0 };
        if looped > 0 {
            self.builder.repeat(looped, |builder, index| {
                store_piece(builder, &move |builder, start| builder.offset(start, index, WIDEST_ACCESS), WIDEST_ACCESS);
            });
        }
        for (offset, bytes) in pieces(looped * WIDEST_ACCESS, size) {
            store_piece(&mut self.builder, &move |builder, start| builder.offset_by(start, offset), bytes);
        }
    }
}

/// Gives the address of a piece from that of the whole.
type AddOffset = dyn Fn(&mut Builder, Value) -> Value;

/// The offsets and sizes of the accesses that cover some bytes.
fn pieces(mut offset: u32, end: u32) -> Vec<(u32, u32)> {
    let mut pieces = Vec::new();
    while offset < end {
        let bytes = WIDEST_ACCESS.min(1 << (end - offset).ilog2());
        pieces.push((offset, bytes));
        offset += bytes;
    }
    pieces
}
