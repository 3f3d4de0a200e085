//! Mirrors, events, snapshots, and how the components behave among Bevy's own.

mod cloning;
mod ecs;
mod events;
mod exact;
mod inexact;
mod inspector;
mod mirror_model;
mod mirrors;
mod reading;
mod rollback;
mod sizes;
mod snapshots;
