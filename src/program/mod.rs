//! The `.cl` asset: reading it with its includes, building it, and caching the result.

mod analysis;
mod asset;
mod builder;
#[cfg(feature = "builtin")]
mod builtin;
mod cache;
mod compile;
mod complete;
mod expand;
#[cfg(test)]
mod fuzz;
mod include;
mod literal;
mod loader;
mod log;
mod numbering;
mod options;
mod position;
mod probe;
mod scan;
mod search;
mod support;
mod types;

pub use asset::ClProgram;
pub use cache::ClCache;
pub use options::ClBuildOptions;
pub use support::ClSupport;
pub use types::ClType;

pub use crate::driver::ElementType;
pub(crate) use builder::{Build, Builder, LaunchHistory};
pub(crate) use compile::Compiled;
pub(crate) use loader::plugin;
