//! The program asset.

use std::{
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
};

use bevy::{asset::Asset, reflect::TypePath};

use super::{
    ClBuildOptions, ClCache, ClSupport,
    compile::compile,
    include::{Gatherer, Sources, Storage},
    support,
};
use crate::driver::{ClError, Context, Program, fail};

/// OpenCL C source with its includes. Load one from a `.cl` file with the `AssetServer`.
///
/// | Directive | Finds |
/// |---|---|
/// | `#include "x.h"` | A file relative to this one, else in an include folder, else at the asset root |
/// | `#include <x.h>` | A file in an [include folder](crate::OpenClPlugin::with_include_folder) |
/// | `#import "lib/x.h"` | A file relative to the asset root, once |
/// | `#include <bevy_opencl/random.h>` | A header that comes with the crate |
///
/// A kernel is native code, and nothing checks its memory accesses: do not load kernels from
/// untrusted mods.
#[derive(Asset, TypePath, Clone, Debug)]
pub struct ClProgram(pub(super) Arc<Sources>);

impl ClProgram {
    /// A program from text. `name` stands for it in errors. It can include the crate's headers only.
    pub fn from_source(name: impl Into<String>, source: impl Into<String>) -> Self {
        Self(Sources::from_text(name.into(), &source.into()))
    }

    /// Reads `path` and its includes as the asset server would from the folder `assets`, for use
    /// with no `App`. A file that cannot be read shows as an error of the build. Include folders are
    /// given to the build, with [`ClBuildOptions::include_folder`].
    pub fn from_file(assets: impl AsRef<Path>, path: impl AsRef<Path>) -> Self {
        static READ_SO_FAR: AtomicU64 = AtomicU64::new(0);
        let assets = assets.as_ref().to_owned();
        let storage =
            Storage::new(move |name| std::fs::read(assets.join(name)).map_err(|error| fail!(Build, "{error}")));
        let root = path.as_ref().to_string_lossy().replace('\\', "/");
        let bytes = (storage.read)(&root);
        let sources = Gatherer::new(root, bytes.as_deref().map_err(Clone::clone), storage).finish();
        // A build may read more files, so two of these that look alike need not be.
        let digest = blake3::keyed_hash(sources.digest.as_bytes(), &READ_SO_FAR.fetch_add(1, Relaxed).to_le_bytes());
        Self(Arc::new(Sources { digest, ..sources }))
    }

    /// Its asset path, or the name that it was given.
    pub fn name(&self) -> &str {
        &self.0.root
    }

    pub(crate) fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Builds it for the direct API exactly as the plugin would, and waits.
    pub fn build(&self, context: &Context, options: &ClBuildOptions, cache: &ClCache) -> Result<Program, ClError> {
        compile(context, &self.0, options, cache).map(|compiled| compiled.program)
    }

    /// Says on which GPUs the built-in device can run it, or why it can on none. This needs no device, and waits.
    pub fn check_builtin(&self, options: &ClBuildOptions) -> Result<ClSupport, ClError> {
        support::check(&self.0, options)
    }
}
