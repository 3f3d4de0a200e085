//! Reduction, prefix sums, sorting, compaction and a grid for neighbour search; and Fourier transforms,
//! matrix products, element-wise maths and image filters. All run on the device.
//!
//! Each is a pass, which runs alone or in a [`ClPipeline`](crate::ClPipeline), and a method of
//! [`Algorithms`], which works on the buffers of [`driver`](crate::driver).
//!
//! ```no_run
//! # use bevy::prelude::*;
//! # use bevy_opencl::prelude::*;
//! fn setup(mut commands: Commands) {
//!     let scores = commands.spawn(ClBuffer::from_slice(&[3u32, 1, 2])).id();
//!     let total = commands.spawn(ClBuffer::zeroed::<u32>(1)).id();
//!     commands.spawn(related!(ClPasses[ClSort::new(scores), ClReduce::sum(scores, total), ClReadback::of(total)]));
//! }
//! ```
//!
//! A pass takes its element type and length from its buffers or their [fields](crate::ClField), up to 2^31
//! elements. It runs every frame, or as a [`ClDispatch`](crate::ClDispatch) says.

// This folder uses only what any crate can. `tests/outside` compiles it as one, to keep it so.
mod compact;
mod direct;
mod direct_maths;
mod engine;
mod error;
mod fft;
mod filter;
mod forms;
mod grid;
mod map;
mod matmul;
mod operand;
mod pass;
mod reduce;
mod scan;
mod sort;
#[cfg(feature = "render")]
mod sorter;
mod staging;
#[cfg(test)]
mod tests;
mod transpose;
mod tuning;
mod variant;

use bevy::app::App;
use bevy_opencl::ClPassPlugin;

pub use compact::ClCompact;
pub use direct::Algorithms;
pub use fft::ClFft;
pub use filter::{ClFilter, ImageFilter};
pub use grid::ClGrid;
pub use map::{ClMap, MapArg};
pub use matmul::{ClMatMul, MatMulOptions};
pub use reduce::ClReduce;
pub use scan::ClScan;
pub use sort::ClSort;
pub use transpose::ClTranspose;

#[cfg(feature = "render")]
pub(crate) use sorter::Sorter;

pub(crate) fn plugin(app: &mut App) {
    app.add_plugins((
        ClPassPlugin::<ClCompact>::default(),
        ClPassPlugin::<ClFft>::default(),
        ClPassPlugin::<ClFilter>::default(),
        ClPassPlugin::<ClGrid>::default(),
        ClPassPlugin::<ClMap>::default(),
        ClPassPlugin::<ClMatMul>::default(),
        ClPassPlugin::<ClReduce>::default(),
        ClPassPlugin::<ClScan>::default(),
        ClPassPlugin::<ClSort>::default(),
        ClPassPlugin::<ClTranspose>::default(),
    ));
}
