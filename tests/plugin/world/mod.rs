//! Colliders, the queries of `world.h`, and flow fields.

mod flow;
mod gizmos;
mod life;
mod queries;
mod reference;
mod support;
