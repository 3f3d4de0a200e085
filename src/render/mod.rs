//! Brings results to the renderer, and draws them.

pub(crate) mod bridge;
pub(crate) mod browser_frames;
pub(crate) mod capture;
pub(crate) mod field;
mod fullscreen;
#[cfg(feature = "pbr")]
pub(crate) mod instances;
mod interpolation;
mod kernels;
pub(crate) mod particles;
#[cfg(feature = "sprites")]
pub(crate) mod sprites;
mod stamp;
#[cfg(any(feature = "pbr", feature = "sprites"))]
mod upload;
