//! `ClInstances` and `ClSprites` against ordinary entities.

mod cast;
mod components;
#[path = "../../../../examples/common/imp/mod.rs"]
mod imp;
mod levels;
mod life;
mod looks;
mod materials;
mod models;
mod sprites;
mod twins;
