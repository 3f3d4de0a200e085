//! Draws instances and particles between their places of the last two ticks.
//!
//! For each entity that asks for it, `recorder` has a job that takes a snapshot at the end of every tick. In each
//! frame `blender` mixes the older of the last two with the present values, and that is drawn in their place.

mod blender;
mod motion;
mod recorder;

pub(crate) use self::{
    blender::Blender,
    motion::{Blended, Interpolation, Motion, Moving},
    recorder::plugin,
};
