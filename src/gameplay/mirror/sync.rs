//! Keeps the table in step with the components, and the buffers with the table.

use std::{
    ops::Range,
    sync::{Arc, Mutex},
};

use bevy::{ecs::component::Mutable, prelude::*};
use bytemuck::Pod;

use super::{
    edits::WordEdit,
    fields::differs,
    patch::{Patch, PatchKind, Patcher},
    plugin::{ClMirror, Mode},
    reader::{Bracket, Mark, OnDevice, Reader, Stamp},
    table::{Batch, Table},
    uploads::Version,
    watch::{self, ChangeScan, Touched},
};
use crate::{
    disabling::is_disabled,
    driver::{ClError, lock},
    gameplay::snapshots::HasSnapshots,
    memory::ClBuffer,
    schedule::{self, Awaited, ClContext, OwnTicks, Place, Preparation, Stage},
};

#[derive(Resource)]
pub(super) struct Mirror<T: Component<Mutability = Mutable>> {
    buffers: [Entity; 3],
    mode: Mode,
    fields: Vec<Range<usize>>,
    table: Table<T>,
    /// Counts the tables that it has had.
    table_id: u64,
    /// The epoch of the context that has the table's rows.
    epoch: Option<u64>,
    /// Whether the rows are known to be in the order that a rollback needs.
    is_sorted: bool,
    patcher: Patcher,
    on_device: Arc<Mutex<OnDevice>>,
    scan: ChangeScan<T>,
    components: QueryState<(Entity, &'static mut T)>,
}

fn upload<T: Component<Mutability = Mutable> + Pod>(world: &mut World) {
    world.try_resource_scope(|world, mut mirror: Mut<Mirror<T>>| {
        mirror.upload(world);
        if mirror.epoch.is_some() {
            mirror.compact_parking(world);
            mirror.sort_rows(world);
        }
    });
}

impl<T: Component<Mutability = Mutable> + Pod> Mirror<T> {
    pub fn start(app: &mut App, buffers: [Entity; 3]) {
        schedule::register::<Patcher>(app, Stage::Compute, Place::Works);
        schedule::register::<Reader<T, true>>(app, Stage::Compute, Place::Collects);
        schedule::register::<Reader<T, false>>(app, Stage::Compute, Place::Follows);
        let world = app.world_mut();
        let mirror = Mirror::<T> {
            buffers,
            mode: Mode::Exact,
            fields: Vec::new(),
            table: Table::new(&[], true),
            table_id: 0,
            epoch: None,
            is_sorted: false,
            patcher: world.get_resource_or_init::<Patcher>().clone(),
            on_device: default(),
            scan: ChangeScan::new(world),
            components: world.query(),
        };
        world.insert_resource(mirror);
        watch::observe::<T>(world);
        world.init_resource::<schedule::Preparations>();
        schedule::prepare_with(&mut world.into(), Preparation::Mirrors, upload::<T>);
        Self::set_mode(app, Mode::Exact, &[]);
    }

    pub fn set_mode(app: &mut App, mode: Mode, fields: &[Range<usize>]) {
        let world = app.world_mut();
        let Some(mut mirror) = world.get_resource_mut::<Self>() else { return };
        (mirror.mode, mirror.fields, mirror.epoch) = (mode, fields.to_vec(), None);
        let (buffer, on_device) = (mirror.buffers[0], (mode != Mode::DeviceOnly).then(|| mirror.on_device.clone()));
        world.get_resource_or_init::<Awaited>().set(buffer, mode == Mode::Exact);
        world.remove_resource::<Reader<T, true>>();
        world.remove_resource::<Reader<T, false>>();
        if mode == Mode::Exact {
            world.insert_resource(Reader::<T, true>::new(buffer, on_device));
        } else {
            world.insert_resource(Reader::<T, false>::new(buffer, on_device));
        }
    }

    /// Turns what the game has changed into edits of the buffers.
    fn upload(&mut self, world: &mut World) {
        let Touched { entities: mut touched, clones, .. } = std::mem::take(&mut *world.resource_mut::<Touched<T>>());
        let calls = world
            .get_resource_mut::<ClMirror<T>>()
            .map(|mut it| std::mem::take(&mut it.bypass_change_detection().calls));
        let calls = calls.unwrap_or_default();
        let Some(epoch) = world.get_resource::<ClContext>().map(|context| context.epoch) else {
            // The table misses these changes, so a result that is still on its way would undo them.
            self.epoch = None;
            return;
        };
        let changed = self.scan.changed(world);
        let has_changes = !(touched.is_empty() && changed.is_empty() && calls.is_empty());
        // After a loss or a refused resize, the components are the best that is left.
        let lens = [self.table.entities.len(), self.table.entities.len(), 1 + self.table.indices()];
        let is_whole =
            |(buffer, len): (&Entity, usize)| world.get::<ClBuffer>(*buffer).is_none_or(|it| it.len() == len);
        let is_broken =
            has_changes && (!self.buffers.iter().zip(lens).all(is_whole) || self.table.version > Version::MAX / 2);
        if is_broken || self.epoch != Some(epoch) {
            (self.table, self.epoch) = (Table::new(&self.fields, self.mode != Mode::DeviceOnly), Some(epoch));
            self.table_id += 1;
            touched = self.scan.all(world).into_iter().map(|entity| (entity, true)).collect();
        } else if !has_changes {
            return;
        }
        self.is_sorted = false;
        if let Some(stamp) = lock(&self.on_device).next_result().filter(|stamp| stamp.table == self.table_id) {
            self.table.forget_moves_until(stamp.version);
        }
        // A set has no order, and the same game should give the same buffer.
        let mut touched = Vec::from_iter(touched);
        touched.sort_unstable_by_key(|(entity, _)| entity.index_u32());
        let batch = self.make_batch(world, &touched, &clones, &changed, calls);
        self.send(world, batch);
    }

    fn make_batch(
        &mut self,
        world: &World,
        touched: &[(Entity, bool)],
        clones: &[[Entity; 2]],
        changed: &[Entity],
        calls: Vec<(Entity, WordEdit)>,
    ) -> Batch {
        let table = &mut self.table;
        let mut batch = table.begin();
        for &[source, clone] in clones {
            table.park_copy(&mut batch, source, clone);
        }
        let mut present = Vec::with_capacity(touched.len());
        for &(entity, is_replaced) in touched {
            if is_replaced {
                table.parking.entities.remove(&entity);
            } else if table.parking.entities.contains_key(&entity) {
                // It has been cloned onto.
                table.leave(&mut batch, entity, false);
            }
            match world.get::<T>(entity).filter(|_| !is_disabled(world, entity)) {
                Some(value) => present.push((entity, value, is_replaced)),
                None => table.leave(&mut batch, entity, !is_replaced),
            }
        }
        table.end_leaving(&mut batch);
        for (entity, value, is_replaced) in present {
            match table.row(entity) {
                None => table.enter(&mut batch, entity, *value),
                Some(row) => table.change(&mut batch, row, value, is_replaced),
            }
        }
        for &entity in changed {
            if let (Some(row), Some(value)) = (table.row(entity), world.get::<T>(entity)) {
                table.change(&mut batch, row, value, false);
            }
        }
        for (entity, edit) in calls {
            if let Some(value) = world.get::<T>(entity) {
                table.call(&mut batch, entity, value, edit);
            }
        }
        batch
    }

    /// Moves the parked elements to one new backup, by way of the buffer, if the old ones are mostly empty.
    fn compact_parking(&mut self, world: &mut World) {
        if !self.table.parking.is_wasteful() {
            return;
        }
        self.table.parking.forget_backups();
        let mut parked = Vec::from_iter(self.table.parking.entities.iter().map(|(entity, it)| (*entity, it.agreed)));
        parked.sort_unstable_by_key(|(entity, _)| *entity);
        let mut batch = self.table.begin();
        for (entity, value) in &parked {
            self.table.enter(&mut batch, *entity, *value);
        }
        self.send(world, batch);
        let mut batch = self.table.begin();
        for (entity, _) in parked.iter().rev() {
            self.table.leave(&mut batch, *entity, true);
        }
        self.table.end_leaving(&mut batch);
        self.send(world, batch);
    }

    /// In a game with rollback, the order of the rows must not depend on what came before. A replay gives its
    /// entities other ids, so the values decide, unless they lag.
    fn sort_rows(&mut self, world: &mut World) {
        let has_rollback = world.contains_resource::<OwnTicks>() || world.contains_resource::<HasSnapshots>();
        if !has_rollback || std::mem::replace(&mut self.is_sorted, true) {
            return;
        }
        let by_value = self.mode != Mode::Lagging;
        let mut rows = Vec::from_iter(self.table.entities.iter().copied().zip(self.table.agreed.iter().copied()));
        rows.sort_by(|(a, a_value), (b, b_value)| {
            let [a_key, b_key] = [a_value, b_value].map(|value| if by_value { bytemuck::bytes_of(value) } else { &[] });
            (a_key, a.index_u32()).cmp(&(b_key, b.index_u32()))
        });
        let Some(first) = rows.iter().zip(&self.table.entities).position(|((wanted, _), is)| wanted != is) else {
            return;
        };
        let mut batch = self.table.begin();
        for row in (first..rows.len()).rev() {
            self.table.leave(&mut batch, self.table.entities[row], true);
        }
        self.table.end_leaving(&mut batch);
        for (entity, value) in &rows[first..] {
            self.table.enter(&mut batch, *entity, *value);
        }
        self.send(world, batch);
    }

    /// Writes the entries of new indices as one range, and patches the others.
    fn send_rows(&self, world: &mut World, batch: &mut Batch) -> Result<(), ClError> {
        let (table, known, indices) = (&self.table, batch.known_indices, self.table.indices());
        let Some(mut buffer) = world.get_mut::<ClBuffer>(self.buffers[2]) else { return Ok(()) };
        if known < indices || buffer.len() != 1 + indices {
            buffer.resize(1 + indices)?;
            buffer.write(0, &[UVec2::new(0, indices as u32)])?;
            buffer.write(1 + known, &Vec::from_iter((known..indices).map(|index| table.row_entry(index))))?;
        }
        batch.relocated.retain(|index| (*index as usize) < known);
        batch.relocated.sort_unstable();
        batch.relocated.dedup();
        let mut data = Vec::with_capacity(4 * batch.relocated.len());
        for &index in &batch.relocated {
            let (word, entry) = (2 * (1 + index), table.row_entry(index as usize));
            data.extend([word, entry.x, word + 1, entry.y]);
        }
        if !data.is_empty() {
            buffer.push_operation(Arc::new(Patch { patcher: self.patcher.clone(), kind: PatchKind::Write, data }));
        }
        Ok(())
    }

    /// A buffer that is gone or cannot grow is reported by the reader, or by itself.
    fn send(&self, world: &mut World, mut batch: Batch) {
        if let Err(error) = self.send_rows(world, &mut batch) {
            schedule::report(self.buffers[2], error).apply(world);
        }
        let Batch { parked, backup, moves, kept, unparked, words, mut edits, .. } = batch;
        let patch = |buffer: &mut ClBuffer, kind, data: Vec<u32>| {
            if !data.is_empty() {
                buffer.push_operation(Arc::new(Patch { patcher: self.patcher.clone(), kind, data }));
            }
        };
        let (entities, len, moves) = (&self.table.entities, self.table.entities.len(), moves.into_flattened());
        let (added, mut result) = (&self.table.agreed[kept..], Ok(()));
        if let Some(mut buffer) = world.get_mut::<ClBuffer>(self.buffers[1])
            && !(moves.is_empty() && added.is_empty() && buffer.len() == len)
        {
            patch(&mut buffer, PatchKind::Move, moves.clone());
            let bits = Vec::from_iter(entities[kept..].iter().map(|entity| entity.to_bits()));
            result = buffer.resize(len).and_then(|()| buffer.write(kept, &bits));
        }

        let Some(mut buffer) = world.get_mut::<ClBuffer>(self.buffers[0]) else { return };
        let is_plain = self.mode == Mode::Exact && unparked.is_empty() && edits.is_empty();
        buffer.push_operation(Arc::new(Mark(self.on_device.clone(), Bracket::Begin)));
        patch(&mut buffer, PatchKind::Park(backup), parked.into_flattened());
        patch(&mut buffer, PatchKind::Move, moves);
        result = result.and_then(|()| buffer.resize(len)).and_then(|()| buffer.write(kept, added));
        if let Err(error) = result {
            return schedule::report(self.buffers[0], error).apply(world);
        }
        for (backup, pairs) in unparked.into_values() {
            patch(&mut buffer, PatchKind::Unpark(backup), pairs.into_flattened());
        }
        patch(&mut buffer, PatchKind::Write, words.into_flattened());
        edits.sort_by_key(|edit| edit.word as usize / Table::<T>::WORDS);
        patch(&mut buffer, PatchKind::Edit, bytemuck::cast_slice(&edits).to_vec());
        let stamp = Stamp { table: self.table_id, version: self.table.version };
        buffer.push_operation(Arc::new(Mark(
            self.on_device.clone(),
            Bracket::End { stamp, is_plain, is_whole: kept == 0 },
        )));
    }

    /// Gives the components what the buffer held at `stamp`, but undoes no change of the game's.
    pub fn write_back(&mut self, world: &mut World, result: &[u8], stamp: Stamp) {
        self.upload(world);
        if self.epoch.is_none() || stamp.table != self.table_id {
            return;
        }
        for (entity, before) in self.table.take_result(result, stamp.version) {
            if let (Some(mut component), Some(parked)) =
                (world.get_mut::<T>(entity), self.table.parking.entities.get(&entity))
            {
                let mut value = *component;
                let news = bytemuck::bytes_of(&before).chunks(4).zip(bytemuck::bytes_of(&parked.agreed).chunks(4));
                for (word, (before, now)) in bytemuck::bytes_of_mut(&mut value).chunks_mut(4).zip(news) {
                    if word == before {
                        word.copy_from_slice(now);
                    }
                }
                if differs(&value, &*component) {
                    *component = value;
                }
            }
        }
        let table = &self.table;
        self.components.iter_mut(world).for_each(|(entity, mut component)| {
            if let Some(value) = table.row(entity).map(|row| &table.agreed[row]).filter(|it| differs(*it, &*component))
            {
                *component = *value;
            }
        });
        self.is_sorted &= self.mode == Mode::Lagging;
        // So that the next scan does not take these changes for the game's.
        self.scan.skip(world);
    }
}
