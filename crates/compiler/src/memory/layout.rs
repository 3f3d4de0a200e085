//! Chooses the array that holds each object, the type of that array's elements, and each object's address.

use std::collections::BTreeMap;

use super::pointers::Pointers;
use crate::{
    error::{Error, Result},
    ir::{Access, Action, Array, CONSTANTS_ADDRESS, ObjectId, ObjectKind, Op, instructions},
    limits,
    lower::Lowered,
    shader::BASE_ALIGNMENT,
};

/// The addresses that are left free after each variable, so that a check can tell which one a pointer strayed from.
const CHECKED_GAP: u32 = 16 << 10;

pub struct Layout {
    /// The array of each object.
    pub homes: Vec<Array>,
    /// The address of each object.
    pub addresses: Vec<Address>,
    /// The arrays that are used.
    pub arrays: BTreeMap<Array, ElementLayout>,
    pub first_free_address: u32,
    /// Whether any access chooses between objects.
    pub compares_addresses: bool,
}

#[derive(Clone, Copy)]
pub enum Address {
    Fixed(u32),
    /// In this word of the parameters.
    Parameter(u32),
}

/// The elements of an array.
#[derive(Clone, Copy)]
pub struct ElementLayout {
    /// 1, 2 or 4. Wide elements are faster, but WGSL may write all of a vector when it is told to write a part.
    pub words: u32,
    /// An atomic element has one word, or two for the atomic functions of 64 bits.
    pub is_atomic: bool,
    pub is_written: bool,
}

/// How a kernel uses an array. A width is the words that an access can move at once, or 0 for less than a whole word.
#[derive(Default)]
struct Usage {
    widest: u32,
    narrowest: Option<u32>,
    narrowest_store: Option<u32>,
    is_volatile: bool,
    atomics: Vec<Access>,
}

impl Layout {
    pub fn new(kernel: &Lowered, pointers: &Pointers, is_checked: bool) -> Result<Self> {
        let mut homes = Vec::from_iter(kernel.objects.iter().enumerate().map(|(id, object)| match object.kind {
            ObjectKind::Buffer { allocation, .. } => Array::Buffer { allocation },
            ObjectKind::Argument { .. } => Array::Parameters,
            ObjectKind::Constant { .. } => Array::Constants,
            ObjectKind::Local { .. } => Array::Local(id),
            ObjectKind::Private => Array::Private(id),
        }));
        let mut usages: BTreeMap<Array, Usage> = BTreeMap::new();
        let mut compares_addresses = false;
        for instruction in instructions(&kernel.function.body) {
            let Some(access) = instruction.action.access() else { continue };
            let address = instruction.operands[0];
            let targets = pointers.targets(address, access);
            if targets.is_empty() && pointers.values[address].is_foreign {
                let error = Error::at(access.span, "this pointer does not come from an argument or a variable");
                return Err(error.with_hint("an address means nothing outside its launch, so store an index instead"));
            }
            compares_addresses |= targets.len() > 1;
            for object in targets {
                if homes[object] == Array::Parameters && !matches!(instruction.action, Action::Load(_)) {
                    homes[object] = Array::Private(object);
                    usages.entry(homes[object]).or_default().narrowest = Some(1);
                }
                usages.entry(homes[object]).or_default().add(
                    instruction.action,
                    access,
                    pointers.values[address].zeros,
                );
            }
        }

        let mut arrays = BTreeMap::from([(Array::Parameters, ElementLayout::UNIFORM)]);
        for (array, usage) in usages {
            arrays.insert(array, usage.shape(array, kernel.has_fence)?);
        }
        if !kernel.prints.is_empty() {
            arrays.insert(Array::Messages, ElementLayout { words: 1, is_atomic: true, is_written: true });
        }
        let (addresses, first_free_address) = assign_addresses(kernel, if is_checked { CHECKED_GAP } else { 1 })?;
        Ok(Self { homes, addresses, arrays, first_free_address, compares_addresses })
    }

    pub fn shape_of(&self, object: ObjectId) -> ElementLayout {
        self.arrays[&self.homes[object]]
    }
}

/// The words that an access can move at once, at an address with this many low zeros.
pub fn width(access: Access, zeros: u32) -> u32 {
    access.bytes.min(1 << zeros.min(4)) / 4
}

impl ElementLayout {
    const UNIFORM: Self = Self { words: 4, is_atomic: false, is_written: false };
}

impl Usage {
    fn add(&mut self, action: Action, access: Access, zeros: u32) {
        let width = width(access, zeros);
        self.widest = self.widest.max(width);
        self.narrowest = Some(self.narrowest.unwrap_or(width).min(width));
        self.is_volatile |= access.is_volatile;
        if !matches!(action, Action::Load(_)) {
            self.narrowest_store = Some(self.narrowest_store.unwrap_or(width).min(width));
        }
        if matches!(action, Action::Atomic(..)) {
            self.atomics.push(access);
        }
    }

    /// WGSL has no fence. In a kernel that calls one, shared memory is atomic, so that no access is cached or merged.
    fn shape(&self, array: Array, has_fence: bool) -> Result<ElementLayout> {
        let is_written = self.narrowest_store.is_some();
        let words = match array {
            Array::Parameters | Array::Constants => return Ok(ElementLayout::UNIFORM),
            Array::Buffer { .. } => self.narrowest_store.unwrap_or(self.widest).max(1),
            _ => self.narrowest.unwrap_or(1).max(1),
        };
        // Part of a word is stored by an atomic operation, since other work-items may be storing the rest.
        let needs_atomics =
            self.narrowest_store == Some(0) || self.is_volatile || has_fence || !self.atomics.is_empty();
        if matches!(array, Array::Private(_)) && !self.atomics.is_empty() {
            return Err(Error::at(self.atomics[0].span, "an atomic function needs `global` or `local` memory"));
        }
        if !is_written || !needs_atomics || matches!(array, Array::Private(_)) {
            return Ok(ElementLayout { words, is_atomic: false, is_written });
        }
        let bytes = self.atomics.iter().map(|atomic| atomic.bytes).max().unwrap_or(4);
        Ok(ElementLayout { words: bytes / 4, is_atomic: true, is_written })
    }
}

/// Gives each variable whose address is used a range of its own. Returns the addresses, and the first that is free.
fn assign_addresses(kernel: &Lowered, gap: u32) -> Result<(Vec<Address>, u32)> {
    let mut is_used = vec![false; kernel.objects.len()];
    kernel.function.each_operand(|value| {
        if let Op::Address(object) = kernel.function.nodes[value].op {
            is_used[object] = true;
        }
    });
    let mut next = CONSTANTS_ADDRESS + 2 * limits::CONSTANT_BYTES;
    let mut addresses = Vec::new();
    for (object, is_used) in kernel.objects.iter().zip(is_used) {
        addresses.push(match object.kind {
            ObjectKind::Buffer { word, .. } => Address::Parameter(word),
            ObjectKind::Constant { offset, .. } => Address::Fixed(CONSTANTS_ADDRESS + offset),
            _ if !is_used => Address::Fixed(0),
            _ => {
                let address = next.next_multiple_of(object.alignment);
                next = address.saturating_add(object.bytes).saturating_add(gap);
                if next > limits::VARIABLE_BYTES {
                    let most = limits::VARIABLE_BYTES >> 20;
                    return Err(Error::new(format!("its private and local memory take more than {most} MiB")));
                }
                Address::Fixed(address)
            }
        });
    }
    Ok((addresses, next.next_multiple_of(BASE_ALIGNMENT)))
}
