//! The host's picture of a mirror's buffer: which entity has which element, and what each last agreed on.

use std::{collections::VecDeque, ops::Range, sync::Arc};

use bevy::{ecs::entity::EntityHashMap, platform::collections::HashMap, prelude::*};
use bytemuck::Pod;

use super::{
    edits::{WORD, WordEdit},
    fields::{Fields, word_of},
    parking::{Parked, Parking},
    uploads::{Uploads, Version},
};
use crate::memory::Backup;

const NO_ROW: u32 = u32::MAX;

/// One version's changes, in the order in which the device makes them.
pub(super) struct Batch {
    /// Rows that go to a backup, each with its index there.
    pub parked: Vec<[u32; 2]>,
    pub backup: Arc<Backup>,
    /// The row that each moved entity had before the batch.
    origins: EntityHashMap<u32>,
    /// Pairs of rows to copy.
    pub moves: Vec<[u32; 2]>,
    /// The rows that are left before any are added.
    pub kept: usize,
    /// By the address of the backup: indices there, each with its row.
    pub unparked: HashMap<usize, (Arc<Backup>, Vec<[u32; 2]>)>,
    /// Indices of words, each with its value.
    pub words: Vec<[u32; 2]>,
    pub edits: Vec<WordEdit>,
    /// The indices of the entities that have come, gone or moved. One may be here twice.
    pub relocated: Vec<u32>,
    /// How many indices the table knew before the batch.
    pub known_indices: usize,
}

pub(super) struct Table<T> {
    pub version: Version,
    /// Of each row.
    pub entities: Vec<Entity>,
    /// The value that the component had when it was last uploaded or written back. What differs from it
    /// is what the game has changed.
    pub agreed: Vec<T>,
    /// The last version that moved or changed each row.
    touched: Vec<Version>,
    uploads: Uploads,
    /// By the entity's index.
    rows: Vec<u32>,
    /// The rows that entities left, since the version of the last result. None if no results come.
    left: Option<VecDeque<(Version, Entity, u32)>>,
    pub parking: Parking<T>,
    fields: Fields,
}

impl<T: Pod> Table<T> {
    pub const WORDS: usize = size_of::<T>() / WORD;

    pub fn new(fields: &[Range<usize>], gets_results: bool) -> Self {
        let (entities, agreed, touched, rows) = default();
        let fields = Fields::new(fields);
        let (left, parking) = (gets_results.then(VecDeque::new), Parking::new());
        Self { version: 0, entities, agreed, touched, uploads: Uploads::new(Self::WORDS), rows, left, parking, fields }
    }

    pub fn row(&self, entity: Entity) -> Option<usize> {
        let row = *self.rows.get(entity.index_u32() as usize)? as usize;
        (self.entities.get(row) == Some(&entity)).then_some(row)
    }

    /// More than the highest index of an entity here.
    pub fn indices(&self) -> usize {
        self.rows.len()
    }

    /// What `bcl_rows` in entity.h has for the entity of this index.
    pub fn row_entry(&self, index: usize) -> UVec2 {
        let row = self.rows[index];
        let entity = self.entities.get(row as usize).filter(|entity| entity.index_u32() as usize == index);
        entity.map_or(UVec2::ZERO, |entity| UVec2::new(entity.generation().to_bits(), row + 1))
    }

    fn set_row(&mut self, batch: &mut Batch, entity: Entity, row: u32) {
        batch.relocated.push(entity.index_u32());
        let index = entity.index_u32() as usize;
        self.rows.resize(self.rows.len().max(index + 1), NO_ROW);
        self.rows[index] = row;
    }

    /// Starts the next version. Clones are parked first, then entities leave, others enter, and values change.
    pub fn begin(&mut self) -> Batch {
        self.version += 1;
        let (parked, backup, origins, moves, unparked, words, edits, relocated) = default();
        let (kept, known_indices) = (self.entities.len(), self.indices());
        Batch { parked, backup, origins, moves, kept, unparked, words, edits, relocated, known_indices }
    }

    /// Keeps the element in `row`, which was in `origin` before the batch, for when `entity` enters.
    fn park(&mut self, batch: &mut Batch, entity: Entity, row: usize, origin: u32) {
        let (index, uploaded) = (batch.parked.len() as u32, self.uploads.of(row).collect());
        batch.parked.push([origin, index]);
        let parked = Parked {
            place: Some((batch.backup.clone(), index)),
            agreed: self.agreed[row],
            uploaded,
            calls: Vec::new(),
        };
        self.parking.entities.insert(entity, parked);
        if let Some(left) = &mut self.left {
            left.push_back((self.version, entity, origin));
        }
    }

    /// Has `clone` enter with the element of `source`.
    pub fn park_copy(&mut self, batch: &mut Batch, source: Entity, clone: Entity) {
        if let Some(parked) = self.parking.entities.get(&source).cloned() {
            self.parking.entities.insert(clone, parked);
        } else if let Some(row) = self.row(source) {
            self.park(batch, clone, row, row as u32);
        }
    }

    /// Takes the entity out, and gives the last row its place. With `park`, its element is kept for its return.
    pub fn leave(&mut self, batch: &mut Batch, entity: Entity, park: bool) {
        let Some(row) = self.row(entity) else { return };
        let origin = batch.origins.remove(&entity).unwrap_or(row as u32);
        if park {
            self.park(batch, entity, row, origin);
        }
        batch.kept -= 1;
        batch.relocated.push(entity.index_u32());
        self.entities.swap_remove(row);
        self.agreed.swap_remove(row);
        self.touched.swap_remove(row);
        self.uploads.swap_remove(row);
        if let Some(&moved) = self.entities.get(row) {
            batch.origins.entry(moved).or_insert(batch.kept as u32);
            self.set_row(batch, moved, row as u32);
            self.touched[row] = self.version;
        }
    }

    /// For when all that leave in this batch have left.
    pub fn end_leaving(&mut self, batch: &mut Batch) {
        if let Some(left) = &mut self.left {
            left.extend(batch.origins.iter().map(|(entity, origin)| (self.version, *entity, *origin)));
        }
        batch
            .moves
            .extend(batch.origins.iter().filter_map(|(entity, origin)| Some([*origin, self.row(*entity)? as u32])));
        self.parking.add_backup(&batch.backup, batch.parked.len());
        // The indices that are given up may be needed again at once, so only a batch that costs as much does it.
        if batch.relocated.len() >= self.indices() / 8 {
            let end = self.entities.iter().map(|entity| entity.index_u32() as usize + 1).max().unwrap_or(0);
            self.rows.truncate(end);
            batch.known_indices = batch.known_indices.min(end);
        }
    }

    /// Gives the entity the next row, with `value` or else with the element that was parked for it.
    pub fn enter(&mut self, batch: &mut Batch, entity: Entity, value: T) {
        let row = self.entities.len();
        self.set_row(batch, entity, row as u32);
        self.entities.push(entity);
        self.agreed.push(value);
        self.touched.push(self.version);
        self.uploads.push(self.version);
        let Some(mut parked) = self.parking.entities.remove(&entity) else { return };
        parked.change(&self.fields, &value, self.version);
        batch.edits.extend(parked.calls.into_iter().map(|edit| edit.in_row(row, Self::WORDS)));
        if let Some((backup, index)) = parked.place {
            let (_, pairs) = batch.unparked.entry(Arc::as_ptr(&backup).addr()).or_insert((backup, Vec::new()));
            pairs.push([index, row as u32]);
        }
    }

    /// Uploads the fields or words that the game has changed, or with `whole` all.
    pub fn change(&mut self, batch: &mut Batch, row: usize, value: &T, whole: bool) {
        let old = std::mem::replace(&mut self.agreed[row], *value);
        self.fields.visit_changes(Some(&old).filter(|_| !whole), value, |word, mask| {
            let index = row * Self::WORDS + word;
            if mask == u32::MAX {
                batch.words.push([index as u32, word_of(value, word)]);
            } else {
                batch.edits.push(WordEdit::set(index, mask, word_of(value, word)));
            }
            self.uploads.set(row, word, self.version);
            self.touched[row] = self.version;
        });
    }

    /// Makes a call of the game's on the element of an entity whose component is `value`, or keeps it for when the
    /// entity is enabled.
    pub fn call(&mut self, batch: &mut Batch, entity: Entity, value: &T, edit: WordEdit) {
        if let Some(row) = self.row(entity) {
            return batch.edits.push(edit.in_row(row, Self::WORDS));
        }
        let uploaded = vec![self.version; Self::WORDS].into();
        let new = Parked { place: None, agreed: *value, uploaded, calls: Vec::new() };
        let parked = self.parking.entities.entry(entity).or_insert(new);
        parked.change(&self.fields, value, self.version);
        parked.calls.push(edit);
    }

    /// For when no result of an older version will come.
    pub fn forget_moves_until(&mut self, version: Version) {
        if let Some(left) = &mut self.left {
            left.drain(..left.partition_point(|(at, ..)| *at <= version));
        }
    }

    /// Takes in what the buffer held at `version`, except for the words that were uploaded since. All that the game
    /// has changed is in the table. Gives the parked entities that it has news of, each with its earlier value.
    pub fn take_result(&mut self, result: &[u8], version: Version) -> Vec<(Entity, T)> {
        self.forget_moves_until(version);
        let left = self.left.get_or_insert_default();
        // Each entity's first move since then tells where it was.
        let rows_then: EntityHashMap<u32> = left.iter().rev().map(|(_, entity, row)| (*entity, *row)).collect();
        let element = |row: usize| result.get(row * size_of::<T>()..(row + 1) * size_of::<T>());
        let take_older = |agreed: &mut T, row: usize, uploaded: &mut dyn Iterator<Item = Version>| {
            let ours = bytemuck::bytes_of_mut(agreed).as_chunks_mut::<WORD>().0;
            for ((ours, theirs), at) in ours.iter_mut().zip(element(row).unwrap_or(&[]).as_chunks().0).zip(uploaded) {
                if at <= version {
                    *ours = *theirs;
                }
            }
        };
        for (row, (agreed, touched)) in self.agreed.iter_mut().zip(&self.touched).enumerate() {
            if *touched > version {
                let then = rows_then.get(&self.entities[row]).map_or(row, |row| *row as usize);
                take_older(agreed, then, &mut self.uploads.of(row));
            } else if let Some(value) = element(row) {
                bytemuck::bytes_of_mut(agreed).copy_from_slice(value);
            }
        }
        let mut news = Vec::new();
        for (entity, row) in rows_then {
            if let Some(parked) = self.parking.entities.get_mut(&entity) {
                news.push((entity, parked.agreed));
                take_older(&mut parked.agreed, row as usize, &mut parked.uploaded.iter().copied());
            }
        }
        news
    }
}
