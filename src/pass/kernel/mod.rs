//! A game's own kernel as a pass.

mod arg;
mod arguments;
mod binding;
mod component;
mod counter;
mod fit;
mod groups;
mod instance;
mod runtime;
mod types;
mod view;

pub use self::{
    arg::{ClArg, IntoArg},
    component::ClKernel,
    types::{ClTypePlugin, ClTypes},
};
