//! The host's picture of a mirror's buffer: which entity has which element, and what each last agreed on.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use bevy::{ecs::entity::EntityHashMap, platform::collections::HashMap, prelude::*};
use bytemuck::Pod;

use super::{
    edits::{self, WORD, WordEdit},
    parking::{Parked, Parking},
};
use crate::memory::Backup;

const NO_ROW: u32 = u32::MAX;

/// Counts the batches of changes that have been sent. A result is of the version that it had seen.
pub(super) type Version = u32;

/// One version's changes, in the order in which the device makes them.
pub(super) struct Batch<T> {
    /// Rows that go to a backup, each with its index there.
    pub parked: Vec<[u32; 2]>,
    pub backup: Arc<Backup>,
    /// The row that each moved entity had before the batch.
    origins: EntityHashMap<u32>,
    /// Pairs of rows to copy.
    pub moves: Vec<[u32; 2]>,
    /// The rows that are left before any are added.
    pub kept: usize,
    pub added: Vec<T>,
    /// By the address of the backup: indices there, each with its row.
    pub unparked: HashMap<usize, (Arc<Backup>, Vec<[u32; 2]>)>,
    /// Indices of words, each with its value.
    pub words: Vec<[u32; 2]>,
    pub edits: Vec<WordEdit>,
}

pub(super) struct Table<T> {
    pub version: Version,
    /// Of each row.
    pub entities: Vec<Entity>,
    /// The value that the component had when it was last uploaded or written back. What differs from it
    /// is what the game has changed.
    pub agreed: Vec<T>,
    /// The last version that moved or changed each row, and that uploaded each of its words.
    touched: Vec<Version>,
    uploaded: Vec<Version>,
    /// By the entity's index.
    rows: Vec<u32>,
    /// The rows that entities left, since the version of the last result. None if no results come.
    left: Option<VecDeque<(Version, Entity, u32)>>,
    pub parking: Parking<T>,
    /// For each field, the words that it lies in, with their masks. With none, each word is uploaded by itself.
    fields: Vec<Vec<(usize, u32)>>,
}

impl<T: Pod> Table<T> {
    pub const WORDS: usize = size_of::<T>() / WORD;

    pub fn new(fields: &[Range<usize>], gets_results: bool) -> Self {
        let (entities, agreed, touched, uploaded, rows) = default();
        let fields = fields.iter().map(|bytes| edits::masks(bytes.clone()).collect()).collect();
        let (left, parking) = (gets_results.then(VecDeque::new), Parking::new());
        Self { version: 0, entities, agreed, touched, uploaded, rows, left, parking, fields }
    }

    pub fn row(&self, entity: Entity) -> Option<usize> {
        let row = *self.rows.get(entity.index_u32() as usize)? as usize;
        (self.entities.get(row) == Some(&entity)).then_some(row)
    }

    fn set_row(&mut self, entity: Entity, row: u32) {
        let index = entity.index_u32() as usize;
        self.rows.resize(self.rows.len().max(index + 1), NO_ROW);
        self.rows[index] = row;
    }

    /// Starts the next version. Clones are parked first, then entities leave, others enter, and values change.
    pub fn begin(&mut self) -> Batch<T> {
        self.version += 1;
        let (parked, backup, origins, moves, added, unparked, words, edits) = default();
        Batch { parked, backup, origins, moves, kept: self.entities.len(), added, unparked, words, edits }
    }

    /// Keeps the element in `row`, which was in `origin` before the batch, for when `entity` enters.
    fn park(&mut self, batch: &mut Batch<T>, entity: Entity, row: usize, origin: u32) {
        let (index, uploaded) = (batch.parked.len() as u32, self.uploaded[row * Self::WORDS..][..Self::WORDS].into());
        batch.parked.push([origin, index]);
        let parked =
            Parked { backup: batch.backup.clone(), index, agreed: self.agreed[row], uploaded, calls: Vec::new() };
        self.parking.entities.insert(entity, parked);
        if let Some(left) = &mut self.left {
            left.push_back((self.version, entity, origin));
        }
    }

    /// Has `clone` enter with the element of `source`.
    pub fn park_copy(&mut self, batch: &mut Batch<T>, source: Entity, clone: Entity) {
        if let Some(row) = self.row(source) {
            self.park(batch, clone, row, row as u32);
        } else if let Some(parked) = self.parking.entities.get(&source).cloned() {
            self.parking.entities.insert(clone, parked);
        }
    }

    /// Takes the entity out, and gives the last row its place. With `park`, its element is kept for its return.
    pub fn leave(&mut self, batch: &mut Batch<T>, entity: Entity, park: bool) {
        let Some(row) = self.row(entity) else { return };
        let origin = batch.origins.remove(&entity).unwrap_or(row as u32);
        if park {
            self.park(batch, entity, row, origin);
        }
        batch.kept -= 1;
        self.entities.swap_remove(row);
        self.agreed.swap_remove(row);
        self.touched.swap_remove(row);
        self.uploaded.copy_within(batch.kept * Self::WORDS.., row * Self::WORDS);
        self.uploaded.truncate(batch.kept * Self::WORDS);
        if let Some(&moved) = self.entities.get(row) {
            batch.origins.entry(moved).or_insert(batch.kept as u32);
            self.set_row(moved, row as u32);
            self.touched[row] = self.version;
        }
    }

    /// For when all that leave in this batch have left.
    pub fn end_leaving(&mut self, batch: &mut Batch<T>) {
        if let Some(left) = &mut self.left {
            left.extend(batch.origins.iter().map(|(entity, origin)| (self.version, *entity, *origin)));
        }
        batch
            .moves
            .extend(batch.origins.iter().filter_map(|(entity, origin)| Some([*origin, self.row(*entity)? as u32])));
        self.parking.add_backup(&batch.backup, batch.parked.len());
    }

    /// Gives the entity the next row, with `value` or else with the element that was parked for it.
    pub fn enter(&mut self, batch: &mut Batch<T>, entity: Entity, value: T) {
        let row = self.entities.len();
        let parked = self.parking.entities.remove(&entity);
        self.set_row(entity, row as u32);
        self.entities.push(entity);
        self.agreed.push(parked.as_ref().map_or(value, |parked| parked.agreed));
        self.touched.push(self.version);
        self.uploaded.resize(self.uploaded.len() + Self::WORDS, self.version);
        batch.added.push(value);
        if let Some(Parked { backup, index, calls, .. }) = parked {
            let (_, pairs) = batch.unparked.entry(Arc::as_ptr(&backup).addr()).or_insert((backup, Vec::new()));
            pairs.push([index, row as u32]);
            self.change(batch, row, &value, false);
            for edit in calls {
                self.call(batch, entity, edit);
            }
        }
    }

    /// Uploads the fields or words that the game has changed, or with `whole` all.
    pub fn change(&mut self, batch: &mut Batch<T>, row: usize, value: &T, whole: bool) {
        let old = std::mem::replace(&mut self.agreed[row], *value);
        let difference = |word: usize| word_of(value, word) ^ word_of(&old, word);
        let mut upload = |word: usize, mask: u32| {
            let index = row * Self::WORDS + word;
            if mask == u32::MAX {
                batch.words.push([index as u32, word_of(value, word)]);
            } else {
                batch.edits.push(WordEdit::set(index, mask, word_of(value, word)));
            }
            (self.uploaded[index], self.touched[row]) = (self.version, self.version);
        };
        if whole || self.fields.is_empty() {
            for word in (0..Self::WORDS).filter(|word| whole || difference(*word) != 0) {
                upload(word, u32::MAX);
            }
            return;
        }
        for field in self.fields.iter().filter(|field| field.iter().any(|(word, mask)| difference(*word) & mask != 0)) {
            for &(word, mask) in field {
                upload(word, mask);
            }
        }
    }

    /// Makes a call of the game's on the entity's element, or keeps it for the entity's return.
    pub fn call(&mut self, batch: &mut Batch<T>, entity: Entity, mut edit: WordEdit) {
        if let Some(row) = self.row(entity) {
            edit.word += (row * Self::WORDS) as u32;
            batch.edits.push(edit);
        } else if let Some(parked) = self.parking.entities.get_mut(&entity) {
            parked.calls.push(edit);
        }
    }

    /// Takes in what the buffer held at `version`, except for the words that were uploaded since. All that the game
    /// has changed is in the table. Gives the parked entities that it has news of, each with its earlier value.
    pub fn take_result(&mut self, result: &[u8], version: Version) -> Vec<(Entity, T)> {
        let left = self.left.get_or_insert_default();
        while left.pop_front_if(|(at, ..)| *at <= version).is_some() {}
        // Each entity's first move since then tells where it was.
        let rows_then: EntityHashMap<u32> = left.iter().rev().map(|(_, entity, row)| (*entity, *row)).collect();
        let element = |row: usize| result.get(row * size_of::<T>()..(row + 1) * size_of::<T>());
        let take_older = |agreed: &mut T, row: usize, uploaded: &[Version]| {
            let ours = bytemuck::bytes_of_mut(agreed).as_chunks_mut::<WORD>().0;
            for ((ours, theirs), at) in ours.iter_mut().zip(element(row).unwrap_or(&[]).as_chunks().0).zip(uploaded) {
                if *at <= version {
                    *ours = *theirs;
                }
            }
        };
        for (row, (agreed, touched)) in self.agreed.iter_mut().zip(&self.touched).enumerate() {
            if *touched > version {
                let then = rows_then.get(&self.entities[row]).map_or(row, |row| *row as usize);
                take_older(agreed, then, &self.uploaded[row * Self::WORDS..]);
            } else if let Some(value) = element(row) {
                bytemuck::bytes_of_mut(agreed).copy_from_slice(value);
            }
        }
        let mut news = Vec::new();
        for (entity, row) in rows_then {
            if let Some(parked) = self.parking.entities.get_mut(&entity) {
                news.push((entity, parked.agreed));
                take_older(&mut parked.agreed, row as usize, &parked.uploaded);
            }
        }
        news
    }
}

pub(super) fn word_of<T: Pod>(value: &T, index: usize) -> u32 {
    u32::from_ne_bytes(bytemuck::bytes_of(value).as_chunks().0[index])
}

/// With no branch for each word.
pub(super) fn differs<T: Pod>(a: &T, b: &T) -> bool {
    (0..size_of::<T>() / WORD).fold(0, |any, word| any | (word_of(a, word) ^ word_of(b, word))) != 0
}
