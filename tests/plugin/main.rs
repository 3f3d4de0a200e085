//! The plugin in real `App`s on the real driver. It is one binary because each takes long to link.

mod algorithms;
#[path = "../common/app.rs"]
mod app;
mod compute;
#[path = "../common/double.rs"]
mod double;
mod effects;
mod gameplay;
mod render;
#[path = "../common/skips.rs"]
mod skips;
mod world;
