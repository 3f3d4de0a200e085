//! Resources as the parameters of kernels.

use std::marker::PhantomData;

use bevy::{ecs::world::DeferredWorld, prelude::*};

use crate::{
    pass::{ClArg, ClTypePlugin},
    program::ClType,
    schedule,
};

/// Gives the resource `T` to every kernel that has a parameter of that type, by value, and declares it in
/// `<bevy_opencl/types.h>`.
///
/// A run gets the value that the resource had at the end of its frame or tick, however long it then waits. While the
/// resource is missing, such a kernel is `Failed`.
///
/// ```
/// # use {bevy::prelude::*, bevy_opencl::prelude::*, bytemuck::{Pod, Zeroable}};
/// #[derive(Resource, Clone, Copy, Default, Pod, Zeroable, ClType)]
/// #[repr(C)]
/// struct Wind { velocity: Vec2 }
///
/// // kernel void blow(global float2 *leaves, Wind wind) { leaves[get_global_id(0)] += wind.velocity; }
/// fn plugin(app: &mut App) {
///     app.init_resource::<Wind>().add_plugins(ClResourcePlugin::<Wind>::default());
/// }
/// ```
pub struct ClResourcePlugin<T>(PhantomData<fn(T)>);

impl<T> Default for ClResourcePlugin<T> {
    fn default() -> Self {
        Self(PhantomData)
    }
}

impl<T: Resource + ClType> Plugin for ClResourcePlugin<T> {
    fn build(&self, app: &mut App) {
        if app.is_plugin_added::<Self>() {
            return;
        }
        app.add_plugins(ClTypePlugin::default().declare::<T>().bind(T::NAME, ClArg::resource::<T>()))
            .add_observer(|_: On<Add, T>, world: DeferredWorld| schedule::prepare_all_again(world))
            .add_observer(|_: On<Remove, T>, world: DeferredWorld| schedule::prepare_all_again(world));
    }

    fn is_unique(&self) -> bool {
        false
    }
}
