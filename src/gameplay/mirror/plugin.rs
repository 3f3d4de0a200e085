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
    memory::{ClBuffer, Derived, offset_of},
    pass::ClTypePlugin,
    program::{ClType, Description, ElementType},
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
/// For an `Enemy`, `<bevy_opencl/types.h>` declares that, `EnemyEntity` and `EnemyRows`, and a pointer to any of the
/// three needs no argument.
///
/// By default the mirror is exact: what a kernel writes is in the components before the next frame's or tick's
/// systems run, so they read and change them like any others. That waits for the device, but only when something has
/// written the buffer. While a job that may write it is `Pending`, the fixed clock stands still. In a
/// browser, [the frame is put off](crate::guide::web#frames-are-put-off) for as long as a native one would wait.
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
/// [`ClMatchLen`](crate::ClMatchLen). The game changes the components, and leaves the buffers alone.
#[derive(Resource)]
pub struct ClMirror<T> {
    buffers: [Entity; 3],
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

    /// The buffer in which `bcl_row` of `<bevy_opencl/entity.h>` finds an entity's place in those two.
    pub fn rows(&self) -> Entity {
        self.buffers[2]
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
        let edits = edits::set(offset_of(field)?, bytemuck::bytes_of(&value));
        self.calls.extend(edits.map(|edit| (entity, edit)));
        Ok(())
    }

    /// Adds to one field, as [`set`](Self::set) sets it. It has to be an integer, an `f32` or a vector of them.
    /// Integers wrap round.
    pub fn add<V: Pod>(&mut self, entity: Entity, field: impl FnOnce(&T) -> &V, amount: V) -> Result<(), ClError> {
        let edits = edits::add(offset_of(field)?, &amount)?;
        self.calls.extend(edits.into_iter().map(|edit| (entity, edit)));
        Ok(())
    }
}

/// Marks the buffers of a mirror.
#[derive(Component)]
#[require(Derived)]
pub(crate) struct Mirrored {
    /// For the buffer of values, those of the entities and of the rows.
    #[cfg_attr(not(feature = "render"), expect(dead_code, reason = "only interpolation asks"))]
    pub companions: Option<[Entity; 2]>,
}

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
    let mut spawn = |buffer: ClBuffer, part: &str, companions| {
        let name = Name::new(format!("ClMirror<{name}>::{part}"));
        app.world_mut().spawn((buffer.with_room(), Mirrored { companions }, name)).id()
    };
    let entities = spawn(ClBuffer::zeroed::<u64>(0), "entities", None);
    let rows = spawn(ClBuffer::zeroed::<UVec2>(1), "rows", None);
    let buffers = [spawn(values, "buffer", Some([entities, rows])), entities, rows];
    app.insert_resource(ClMirror::<T> { buffers, calls: Vec::new(), component: PhantomData });
    register_types(app, ElementType::of::<T>(), buffers);
    if fits {
        Mirror::<T>::start(app, buffers);
    }
}

fn register_types(app: &mut App, element: ElementType, [values, entities, rows]: [Entity; 3]) {
    let described = Description::find(element);
    let name = described.map_or_else(|| element.to_string(), |described| described.name.to_owned());
    // A generic type has no name in OpenCL C.
    if name.contains('<') {
        return;
    }
    let types = ClTypePlugin::default()
        .declare_with(described.map_or(|_| {}, |described| described.declare))
        .declare_source("#include <bevy_opencl/entity.h>")
        .declare_source(format!("typedef bcl_entity {name}Entity;"))
        .declare_source(format!("typedef bcl_rows {name}Rows;"));
    app.add_plugins(types.bind(format!("{name}Entity"), entities).bind(format!("{name}Rows"), rows).bind(name, values));
}
