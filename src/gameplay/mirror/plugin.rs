//! What a game sees of a mirror.

use std::{marker::PhantomData, ops::Range};

use bevy::{ecs::component::Mutable, prelude::*};
use bytemuck::Pod;

use super::{
    edits::{self, WordEdit},
    sync::Mirror,
};
use crate::{
    driver::{ClError, fail},
    memory::{ClBuffer, Derived},
    program::ClType,
};

/// How the components follow the device.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(super) enum Mode {
    #[default]
    Exact,
    Lagging,
    DeviceOnly,
}

/// Keeps the values of the component `T` in a dense device buffer, which [`ClMirror<T>`] names.
///
/// By default the mirror is exact: what a kernel writes is in the components before the next frame's or tick's
/// systems run, so they read and change them like any others. That waits for the device, but only when something has
/// written the buffer. While a job that may write it is `Pending`, the fixed clock stands still.
///
/// Spawns, despawns and changes reach the device in [`ClSystems::Prepare`](crate::ClSystems::Prepare), before the
/// runs of that frame or tick, at a cost in proportion to their number. A disabled entity leaves the buffer, and comes
/// back with the value that it had there.
///
/// The size of `T` has to be a multiple of 4 bytes.
pub struct ClMirrorPlugin<T> {
    /// With the bytes of each field, where changes have to be uploaded by fields.
    setting: Option<(Mode, Vec<Range<usize>>)>,
    component: PhantomData<fn(T)>,
}

impl<T> Default for ClMirrorPlugin<T> {
    fn default() -> Self {
        Self { setting: None, component: PhantomData }
    }
}

impl<T> ClMirrorPlugin<T> {
    /// Asks for an exact mirror by name. Writes of the direct API are read back too.
    pub fn with_readback(self) -> Self {
        Self { setting: Some((Mode::Exact, Vec::new())), ..self }
    }
}

impl<T: ClType> ClMirrorPlugin<T> {
    /// Never waits for the device. The components get what kernels have written in `ClSystems::Collect` of the first
    /// frame after the work has finished, which never undoes a later change by the game.
    ///
    /// A field that the game gives another value is uploaded whole, and `insert` uploads all. To change a field
    /// that kernels write too, use [`ClMirror::set`] and [`ClMirror::add`].
    pub fn with_lag(self) -> Self {
        self.by_fields(Mode::Lagging)
    }

    /// Leaves the values to the device: a component keeps what the game gave it last. This is the cheapest, for a
    /// horde that systems never read. Changes are uploaded as [`with_lag`](Self::with_lag) does.
    pub fn without_readback(self) -> Self {
        self.by_fields(Mode::DeviceOnly)
    }

    fn by_fields(self, mode: Mode) -> Self {
        let mut fields = Vec::new();
        T::list_fields(0, &mut fields);
        Self { setting: Some((mode, fields)), ..self }
    }
}

/// The buffers of a [`ClMirrorPlugin<T>`]. Kernels may write the values, and swap them with a buffer that has a
/// [`ClMatchLen`](crate::ClMatchLen). The game changes the components, and leaves both buffers alone.
#[derive(Resource)]
pub struct ClMirror<T> {
    buffers: [Entity; 2],
    pub(super) calls: Vec<(Entity, WordEdit)>,
    component: PhantomData<fn(T)>,
}

impl<T> ClMirror<T> {
    /// A buffer of `T`, with an element for each enabled entity that has one, in no promised order.
    pub fn buffer(&self) -> Entity {
        self.buffers[0]
    }

    /// A buffer of `u64`, with each of those entities' `to_bits` in the same order.
    pub fn entities(&self) -> Entity {
        self.buffers[1]
    }
}

impl<T: Pod> ClMirror<T> {
    /// Sets one field of one entity on the device, whatever its component shows. Calls are made in order, in the next
    /// [`ClSystems::Prepare`](crate::ClSystems::Prepare), after the changes of the components. One for an entity
    /// that has no `T` by then does nothing.
    ///
    /// ```
    /// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
    /// #[derive(Component, Clone, Copy, Pod, Zeroable, ClType)]
    /// #[repr(C)]
    /// struct Enemy { position: Vec2, health: i32, speed: f32 }
    ///
    /// fn strike(enemies: &mut ClMirror<Enemy>, target: Entity) -> Result {
    ///     enemies.set(target, |enemy| &enemy.speed, 0.0)?;
    ///     Ok(enemies.add(target, |enemy| &enemy.health, -10)?)
    /// }
    /// ```
    pub fn set<V: Pod>(&mut self, entity: Entity, field: impl FnOnce(&T) -> &V, value: V) -> Result<(), ClError> {
        let edits = edits::set(edits::offset_of(field)?, bytemuck::bytes_of(&value));
        self.calls.extend(edits.map(|edit| (entity, edit)));
        Ok(())
    }

    /// Adds to one field, as [`set`](Self::set) sets it. It has to be an integer, an `f32` or a vector of them.
    /// Integers wrap round.
    pub fn add<V: Pod>(&mut self, entity: Entity, field: impl FnOnce(&T) -> &V, amount: V) -> Result<(), ClError> {
        let edits = edits::add(edits::offset_of(field)?, &amount)?;
        self.calls.extend(edits.into_iter().map(|edit| (entity, edit)));
        Ok(())
    }
}

/// Marks the buffers of a mirror.
#[derive(Component)]
#[require(Derived)]
pub(in crate::gameplay) struct Mirrored;

impl<T: Component<Mutability = Mutable> + Pod> Plugin for ClMirrorPlugin<T> {
    fn build(&self, app: &mut App) {
        if !app.world().contains_resource::<ClMirror<T>>() {
            start_mirror::<T>(app);
        }
        if let Some((mode, fields)) = &self.setting {
            Mirror::<T>::set_mode(app, *mode, fields);
        }
    }

    fn is_unique(&self) -> bool {
        false
    }
}

fn start_mirror<T: Component<Mutability = Mutable> + Pod>(app: &mut App) {
    let (name, size) = (ShortName::of::<T>(), size_of::<T>());
    let fits = size > 0 && size.is_multiple_of(4);
    let error = fail!(Invalid, "`{name}` has {size} bytes, so it cannot be mirrored; pad it to a multiple of 4");
    let values = if fits { ClBuffer::zeroed::<T>(0) } else { ClBuffer::refused(error) };
    let buffers = [(values, "buffer"), (ClBuffer::zeroed::<u64>(0), "entities")].map(|(buffer, part)| {
        app.world_mut().spawn((buffer.with_room(), Mirrored, Name::new(format!("ClMirror<{name}>::{part}")))).id()
    });
    app.insert_resource(ClMirror::<T> { buffers, calls: Vec::new(), component: PhantomData });
    if fits {
        Mirror::<T>::start(app, buffers);
    }
}
