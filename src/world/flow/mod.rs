//! Flow fields: the way from anywhere to the nearest of some goals.

mod component;
mod grid;
mod solver;

pub use component::ClFlowField;
#[cfg(feature = "gizmos")]
pub(super) use grid::ways;
