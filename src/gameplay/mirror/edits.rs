//! Changes to part of an element, as `edit_words` in mirror.cl takes them.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use crate::{
    driver::{Result, Scalar, fail},
    program::ElementType,
};

pub(super) const WORD: usize = size_of::<u32>();

// The same as in mirror.cl.
const SET: u32 = 0;
const ADD: u32 = 1;
const ADD_WITH_CARRY: u32 = 2;
const ADD_FLOAT: u32 = 3;

#[derive(Clone, Copy, Debug, Pod, Zeroable)]
#[repr(C)]
pub(super) struct WordEdit {
    /// Within its element, until it is given a row.
    pub word: u32,
    operation: u32,
    mask: u32,
    value: u32,
}

impl WordEdit {
    pub fn set(word: usize, mask: u32, value: u32) -> Self {
        Self { word: word as u32, operation: SET, mask, value }
    }

    pub fn in_row(self, row: usize, words_in_row: usize) -> Self {
        Self { word: self.word + (row * words_in_row) as u32, ..self }
    }
}

/// The words that have these bytes, each with their mask.
pub(super) fn masks(bytes: Range<usize>) -> impl Iterator<Item = (usize, u32)> {
    (bytes.start / WORD..bytes.end.div_ceil(WORD)).map(move |word| {
        let mask = std::array::from_fn(|byte| if bytes.contains(&(word * WORD + byte)) { u8::MAX } else { 0 });
        (word, u32::from_ne_bytes(mask))
    })
}

/// The edits that put `bytes` at `offset`.
pub(super) fn set(offset: usize, bytes: &[u8]) -> impl Iterator<Item = WordEdit> {
    masks(offset..offset + bytes.len()).map(move |(word, mask)| {
        let byte = |index: usize| (word * WORD + index).checked_sub(offset).and_then(|at| bytes.get(at)).copied();
        WordEdit::set(word, mask, u32::from_ne_bytes(std::array::from_fn(|index| byte(index).unwrap_or(0))))
    })
}

/// The edits that add `amount` to the number or vector at `offset`.
pub(super) fn add<V: Pod>(offset: usize, amount: &V) -> Result<Vec<WordEdit>> {
    let element = ElementType::of::<V>();
    let Some((scalar, lanes)) = element.numbers().filter(|(scalar, _)| *scalar != Scalar::F64) else {
        return Err(fail!(Invalid, "`ClMirror::add` takes integers, `f32` and vectors of them, unlike `{element}`"));
    };
    let (size, mut edits) = (size_of::<V>() / lanes, Vec::new());
    for (lane, bytes) in bytemuck::bytes_of(amount).chunks(size).enumerate() {
        let operations = if scalar == Scalar::F32 { [ADD_FLOAT; 2] } else { [ADD, ADD_WITH_CARRY] };
        edits.extend(
            set(offset + lane * size, bytes).zip(operations).map(|(edit, operation)| WordEdit { operation, ..edit }),
        );
    }
    Ok(edits)
}
