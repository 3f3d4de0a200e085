//! OpenCL for Bevy. Buffers and kernels are components, `.cl` files are assets, and results reach the
//! renderer. With the built-in device, or a driver that shares memory, they do not pass through the CPU.
//!
//! The [tutorial](guide::tutorial) leads from an empty game to a playable one, and [`guide`] is the whole manual.
//!
//! # Run a kernel
//!
//! A kernel is a function in OpenCL C that runs once for each element. This is `assets/scale.cl`:
//!
//! ```c
//! kernel void scale(global float *data, float factor) { data[get_global_id(0)] *= factor; }
//! ```
//!
//! Add [`OpenClPlugin`], and spawn a [`ClBuffer`], a [`ClKernel`] with its arguments, and a [`ClDispatch`] that says
//! how often it runs. A [`ClReadback`] brings the result back.
//!
//! ```no_run
//! use bevy::prelude::*;
//! use bevy_opencl::prelude::*;
//!
//! fn main() {
//!     App::new().add_plugins((DefaultPlugins, OpenClPlugin::default())).add_systems(Startup, setup).run();
//! }
//!
//! fn setup(mut commands: Commands, assets: Res<AssetServer>) {
//!     let data = commands.spawn(ClBuffer::from_slice(&[1.0f32, 2.0, 3.0])).id();
//!     commands
//!         .spawn((
//!             ClKernel::new(assets.load("scale.cl"), "scale").arg("data", data).arg("factor", 2.0f32),
//!             ClDispatch::over(data).once(),
//!             ClReadback::of(data),
//!         ))
//!         .observe(|done: On<ClReadbackComplete>| println!("{:?}", done.to_vec::<f32>()));
//! }
//! ```
//!
//! # Run several in order
//!
//! A [`ClPipeline`] runs its [`ClPasses`] in every frame or fixed tick: kernels, [`ClFill`], [`ClCopy`], and the
//! built-in [algorithms](guide::algorithms) and [maths](guide::maths), such as [`ClSort`] and [`ClFft`]. See
//! [compute](guide::compute).
//!
//! # Make kernels part of the game
//!
//! Kernels take parameters as systems do. [`ClMirrorPlugin`] gives them a component, [`ClResourcePlugin`] a resource,
//! and [`ClMessagePlugin`] lets them write a message. [`ClSnapshots`] turns time back. See [gameplay](guide::gameplay).
//!
//! # Ask the level
//!
//! Kernels cast rays at the entities that have a `ClCollider` and slide along them, and a `ClFlowField` leads round
//! them. See [the world](guide::world).
//!
//! # Draw the results
//!
//! `ClParticles` draws [particles](guide::particles), `ClInstances` [lit meshes and animated models](guide::instances),
//! and `ClSprites` a crowd in 2D.
//! `ClShared` turns memory into a texture, a material's buffer or a mesh, and `ClCapture` gives kernels what the
//! renderer drew; see [sharing](guide::sharing).
//!
//! # Play effects
//!
//! A `ClEmitter` plays a `ClEffect`: fire, smoke or sparks, with no kernel to write. See [effects](guide::effects).
//!
//! # Use OpenCL yourself
//!
//! [`driver`] is most of OpenCL 1.2 as typed objects, and [`ClContext`] has the game's context. A [`ClClosure`] or your own
//! [`ClPass`] puts such calls, or [another library's](guide::interop), among the kernels.
//!
//! # Handle failure, and ship
//!
//! Programs build in the background, and calls wait for them in order. A mistake triggers one [`ClFailed`], which
//! names the fix. With no driver, kernels run on the [built-in device](guide::builtin_device). See
//! [shipping](guide::shipping) and [troubleshooting](guide::troubleshooting).
//!
//! On a driver a kernel is native code, and nothing checks its memory accesses. Do not load kernels from
//! untrusted mods.

#![cfg_attr(target_family = "wasm", allow(dead_code, unused_imports, reason = "a browser has no routes to a driver"))]

// The derive names the crate by its path, which has to work in here too.
extern crate self as bevy_opencl;

pub mod algorithms;
mod backend;
mod disabling;
pub mod driver;
#[cfg(feature = "effects")]
mod effects;
mod gameplay;
#[cfg(any(doc, doctest))]
pub mod guide;
mod memory;
pub mod pass;
mod plugin;
mod program;
#[cfg(feature = "render")]
mod render;
mod schedule;
#[cfg(feature = "world")]
mod world;

pub use bevy_opencl_macros::ClType;

#[cfg(feature = "effects")]
pub use self::effects::{
    ClEffect, ClEffectBuffers, ClEffects, ClEmitter, ClEmitterFinished, ClParticle, ClRange, ClShape, ClTrigger, ClZone,
};
#[cfg(feature = "pbr")]
pub use self::render::instances::ClInstances;
#[cfg(feature = "sprites")]
pub use self::render::sprites::ClSprites;
#[cfg(feature = "render")]
pub use self::render::{
    bridge::{ClRoute, ClShared, ClSharing},
    capture::ClCapture,
    particles::{ClBlend, ClParticles},
};
#[cfg(feature = "world")]
pub use self::world::{ClCollider, ClFlowField, ClWorld};
#[cfg(feature = "gizmos")]
pub use self::world::{ClWorldGizmos, ClWorldGizmosPlugin};
pub use self::{
    algorithms::{ClCompact, ClFft, ClFilter, ClGrid, ClMap, ClMatMul, ClReduce, ClScan, ClSort, ClTranspose},
    backend::ClBackend,
    driver::{ClError, ClErrorKind},
    gameplay::{
        ClArgView, ClEntity, ClEvents, ClEventsReceived, ClInspectorPlugin, ClJobView, ClMemoryView, ClMessagePlugin,
        ClMessages, ClMirror, ClMirrorPlugin, ClPose, ClResourcePlugin, ClSnapshots,
    },
    memory::{ClBuffer, ClField, ClImage, ClMatchLen, ClSlice},
    pass::{
        ClArg, ClClosure, ClCopy, ClDispatch, ClFill, ClKernel, ClKernelState, ClOrder, ClPass, ClPassOf, ClPasses,
        ClPipeline, ClReadback, ClReadbackComplete, ClReadbackData, ClTypePlugin, ClTypes,
    },
    plugin::{ClRestart, OpenClPlugin},
    program::{ClBuildOptions, ClCache, ClProgram, ClSupport, ClType},
    schedule::{
        ClContext, ClDiagnosticsPlugin, ClFailed, ClPassPlugin, ClQueue, ClStatus, ClSystems, ClTick, opencl_available,
        opencl_ready,
    },
};

/// What the code of `#[derive(ClType)]` names.
#[doc(hidden)]
pub mod derive {
    pub use inventory::submit;

    pub use crate::program::{Description, Numbers};
}

/// All that a game needs besides [`driver`].
pub mod prelude {
    #[cfg(feature = "pbr")]
    pub use crate::ClInstances;
    #[cfg(feature = "sprites")]
    pub use crate::ClSprites;
    #[cfg(feature = "gizmos")]
    pub use crate::ClWorldGizmosPlugin;
    pub use crate::algorithms::{
        ClCompact, ClFft, ClFilter, ClGrid, ClMap, ClMatMul, ClReduce, ClScan, ClSort, ClTranspose,
    };
    pub use crate::{
        ClArg, ClBackend, ClBuffer, ClBuildOptions, ClCache, ClClosure, ClContext, ClCopy, ClDiagnosticsPlugin,
        ClDispatch, ClEntity, ClError, ClErrorKind, ClEvents, ClEventsReceived, ClFailed, ClField, ClFill, ClImage,
        ClInspectorPlugin, ClKernel, ClKernelState, ClMatchLen, ClMessagePlugin, ClMessages, ClMirror, ClMirrorPlugin,
        ClOrder, ClPass, ClPassOf, ClPassPlugin, ClPasses, ClPipeline, ClPose, ClProgram, ClQueue, ClReadback,
        ClReadbackComplete, ClResourcePlugin, ClRestart, ClSlice, ClSnapshots, ClStatus, ClSystems, ClTick, ClType,
        OpenClPlugin, opencl_available, opencl_ready,
    };
    #[cfg(feature = "render")]
    pub use crate::{ClBlend, ClCapture, ClParticles, ClRoute, ClShared, ClSharing};
    #[cfg(feature = "world")]
    pub use crate::{ClCollider, ClFlowField};
    #[cfg(feature = "effects")]
    pub use crate::{ClEffect, ClEffects, ClEmitter, ClEmitterFinished, ClParticle, ClTrigger, ClZone};
}
