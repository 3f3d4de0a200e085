//! The algorithms and the kernel headers. Tests named `oclgrind_…` are small enough to run on that
//! simulator too, one at a time.

mod cases;
mod direct;
mod fields;
mod headers;
mod live_counts;
mod maths;
mod maths_refusals;
mod passes;
mod properties;
mod refusals;
mod shapes;
mod unbounded_grid;

// `properties` is also a part of the crate's own tests, where it finds this beside it.
use crate::skips;
