//! Mirrors, messages, resources, snapshots, and how the components behave among Bevy's own.

mod cloning;
mod ecs;
mod events;
mod exact;
mod inexact;
mod inspector;
mod messages;
mod mirror_model;
mod mirrors;
mod parameters;
mod reading;
mod rollback;
mod simulation;
mod sizes;
mod snapshots;
mod survivors;
