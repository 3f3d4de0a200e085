//! What kernels push, as Bevy's messages.

use std::marker::PhantomData;

use bevy::prelude::*;

use super::events::{ClEvents, ClEventsReceived};
use crate::{pass::ClTypePlugin, program::ClType, schedule::Preparations};

/// Lets kernels write the message `T`. For a `Death`, `<bevy_opencl/types.h>` declares that and `DeathEvents`, and a
/// `global DeathEvents *` needs no argument. Each one that a kernel pushes there arrives once.
///
/// There is always room for one from each work-item of the kernels that may push, up to 64 MiB. If more are pushed,
/// the rest are counted and logged, and the room grows.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Message, Clone, Copy, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Death { enemy: ClEntity }
///
/// fn plugin(app: &mut App) {
///     app.add_plugins(ClMessagePlugin::<Death>::default()).add_systems(FixedUpdate, bury);
/// }
///
/// fn bury(mut commands: Commands, mut deaths: MessageReader<Death>) {
///     for death in deaths.read() {
///         commands.entity(death.enemy.get()).try_despawn();
///     }
/// }
/// ```
pub struct ClMessagePlugin<T>(PhantomData<fn(T)>);

impl<T> Default for ClMessagePlugin<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

/// The device's side of a [`ClMessagePlugin<T>`].
#[derive(Resource)]
pub struct ClMessages<T> {
    events: Entity,
    dropped: u64,
    message: PhantomData<fn(T)>,
}

impl<T> ClMessages<T> {
    /// The entity of the [`ClEvents`] that kernels push to. A [`ClDispatch`](crate::ClDispatch) over it runs a kernel
    /// once for each.
    pub fn events(&self) -> Entity {
        self.events
    }

    /// How many have been lost so far, for lack of room.
    pub fn dropped(&self) -> u64 {
        self.dropped
    }
}

impl<T: Message + ClType> Plugin for ClMessagePlugin<T> {
    fn build(&self, app: &mut App) {
        if app.world().contains_resource::<ClMessages<T>>() {
            return;
        }
        let world = app.add_message::<T>().init_resource::<Preparations>().world_mut();
        let name = T::NAME;
        let parts = (ClEvents::growing::<T>(), Name::new(format!("ClMessages<{name}>")));
        let events = world.spawn(parts).observe(write_messages::<T>).id();
        world.flush();
        world.insert_resource(ClMessages::<T> { events, dropped: 0, message: PhantomData });

        let types = ClTypePlugin::default().declare::<T>().declare_source("#include <bevy_opencl/events.h>");
        let type_name = format!("{name}Events");
        app.add_plugins(types.declare_source(format!("typedef bcl_events {type_name};")).bind(type_name, events));
    }

    fn is_unique(&self) -> bool {
        false
    }
}

fn write_messages<T: Message + ClType>(
    received: On<ClEventsReceived>,
    mut writer: MessageWriter<T>,
    mut messages: ResMut<ClMessages<T>>,
) {
    writer.write_batch(received.to_vec::<T>());
    if received.dropped > 0 {
        let (name, dropped) = (T::NAME, received.dropped);
        messages.dropped += dropped as u64;
        tracing::warn!("{dropped} `{name}` messages were lost, because kernels pushed more than there was room for");
    }
}
