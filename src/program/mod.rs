//! The `.cl` asset: reading it with its includes, building it, and caching the result.

mod analysis;
mod asset;
mod builder;
#[cfg(feature = "builtin")]
mod builtin;
mod cache;
mod compile;
mod complete;
mod description;
mod expand;
mod fetches;
#[cfg(test)]
mod fuzz;
mod header;
mod include;
mod literal;
mod loader;
mod log;
mod numbering;
mod options;
mod parameters;
mod position;
mod probe;
mod scan;
mod search;
mod structs;
mod support;
mod types;

pub use asset::ClProgram;
pub use cache::ClCache;
pub use description::{Description, Numbers};
pub use options::ClBuildOptions;
pub use support::ClSupport;
pub use types::ClType;

pub use crate::driver::ElementType;
pub(crate) use builder::{Build, Builder, LaunchHistory};
pub(crate) use compile::Compiled;
pub(crate) use header::types_header;
pub(crate) use loader::plugin;
pub(crate) use structs::Structs;
