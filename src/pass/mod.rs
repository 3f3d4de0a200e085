//! Passes: the one form that all work on the device takes, and how to write your own.
//!
//! Kernels, fills, copies, readbacks and algorithms all implement [`ClPass`]. A pass of yours gets what
//! they have: a [`ClKernelState`], a place in a [`ClPipeline`], the timing of a [`ClDispatch`], a
//! [`ClQueue`](crate::ClQueue), builds in the background, and one [`ClFailed`](crate::ClFailed) for each
//! mistake. For a few commands with no state, a [`ClClosure`] is shorter.
//!
//! ```
//! use bevy::prelude::*;
//! use bevy_opencl::{driver::Kernel, pass::*, prelude::*};
//!
//! /// Doubles each `f32` of a buffer.
//! #[derive(Component, Clone)]
//! struct Double(Entity);
//!
//! impl ClPass for Double {
//!     type State = Option<Kernel>;
//!
//!     fn copy(&self) -> Option<Self> {
//!         Some(self.clone())
//!     }
//!
//!     fn uses(&self, uses: &mut Uses) {
//!         uses.write(self.0);
//!     }
//!
//!     fn prepare(&self, kernel: &mut Option<Kernel>, cx: &mut Prepare) -> Result<Readiness, ClError> {
//!         cx.buffer::<f32>(self.0)?;
//!         if kernel.is_none() {
//!             let source = "kernel void twice(global float *data) { data[get_global_id(0)] *= 2; }";
//!             let program = cx.build(&ClProgram::from_source("twice.cl", source), &default())?;
//!             *kernel = program.map(|program| program.kernel("twice")).transpose()?;
//!         }
//!         Ok(if kernel.is_some() { Readiness::Ready } else { Readiness::Pending })
//!     }
//!
//!     fn record(&self, kernel: &mut Option<Kernel>, cx: &mut Record) -> Result<(), ClError> {
//!         let (Some(kernel), data) = (kernel, cx.buffer::<f32>(self.0)?) else { return Ok(()) };
//!         kernel.set_arg("data", &data)?;
//!         // SAFETY: each work-item touches one element, and there are as many of each.
//!         let launched = unsafe { cx.queue().launch(kernel, data.len()) }.enqueue();
//!         // The kernel would keep the buffer alive after a despawn.
//!         kernel.clear_args();
//!         launched
//!     }
//! }
//!
//! App::new().add_plugins((MinimalPlugins, AssetPlugin::default(), OpenClPlugin::default()))
//!     .add_plugins(ClPassPlugin::<Double>::default());
//! ```

mod assignments;
mod closure;
mod copy;
mod definition;
mod dispatch;
mod downloads;
mod fill;
mod history;
mod inputs;
mod kernel;
#[cfg(feature = "ocl")]
mod ocl;
mod pipeline;
mod prepare;
mod readback;
mod record;
mod results;

pub(crate) use self::{
    assignments::Assignments,
    dispatch::{DispatchCall, DispatchSettings},
    downloads::{Arrival, Delivery, Download, Downloads, Finished},
    prepare::Dependencies,
    record::{Clock, Outputs, TimedLaunch},
};
pub use self::{
    closure::ClClosure,
    copy::ClCopy,
    definition::{ClKernelState, ClPass, Readiness},
    dispatch::ClDispatch,
    fill::ClFill,
    history::History,
    inputs::Inputs,
    kernel::{ClArg, ClKernel, ClTypePlugin, ClTypes, IntoArg},
    pipeline::{ClOrder, ClPassOf, ClPasses, ClPipeline},
    prepare::Prepare,
    readback::ClReadback,
    record::Record,
    results::{ClReadbackComplete, ClReadbackData},
};
pub use crate::{
    memory::{FieldValues, Uses, clone_with_references},
    program::ElementType,
};
