//! Finds the parts of a value that the game has changed.

use std::ops::Range;

use bytemuck::Pod;

use super::edits::{self, WORD};

/// For each field, the words that it lies in, with their masks. With no fields, each word counts by itself.
pub(super) struct Fields(Vec<Vec<(usize, u32)>>);

impl Fields {
    pub fn new(bytes: &[Range<usize>]) -> Self {
        Self(bytes.iter().map(|bytes| edits::masks(bytes.clone()).collect()).collect())
    }

    /// Calls `visit` with each word and mask of the fields that differ, or with no `old` value, of all.
    pub fn visit_changes<T: Pod>(&self, old: Option<&T>, new: &T, mut visit: impl FnMut(usize, u32)) {
        let difference = |word: usize| old.map_or(u32::MAX, |old| word_of(old, word) ^ word_of(new, word));
        if old.is_none() || self.0.is_empty() {
            for word in (0..size_of::<T>() / WORD).filter(|word| difference(*word) != 0) {
                visit(word, u32::MAX);
            }
            return;
        }
        for field in self.0.iter().filter(|field| field.iter().any(|(word, mask)| difference(*word) & mask != 0)) {
            for &(word, mask) in field {
                visit(word, mask);
            }
        }
    }
}

pub(super) fn word_of<T: Pod>(value: &T, index: usize) -> u32 {
    u32::from_ne_bytes(bytemuck::bytes_of(value).as_chunks().0[index])
}

/// With no branch for each word.
pub(super) fn differs<T: Pod>(a: &T, b: &T) -> bool {
    (0..size_of::<T>() / WORD).fold(0, |any, word| any | (word_of(a, word) ^ word_of(b, word))) != 0
}
