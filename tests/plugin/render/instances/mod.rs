//! `ClInstances` against ordinary entities.

mod components;
mod life;
mod looks;
mod materials;
mod twins;
