//! Loading programs through the asset server, and reloading them when an include changes.
//!
//! Bevy can record that one asset's loader read another file, but its reload walk recurses for ever
//! on a cycle, and it never forgets an edge. So includes are read unrecorded, and each is watched
//! through a small asset of its own.

use std::{collections::HashMap, path::Path, sync::atomic::Ordering::Relaxed};

use bevy::{
    asset::{
        AssetLoader, AssetPath, LoadContext, ReadAssetBytesError,
        io::{AssetReaderError, Reader},
    },
    prelude::*,
    tasks::futures_lite::AsyncReadExt,
};

use super::{ClProgram, include::Gatherer, scan::MAX_FILE_BYTES};
use crate::driver::fail;

pub(crate) fn plugin(app: &mut App) {
    app.init_asset::<ClProgram>().register_asset_loader(ProgramLoader);
    if app.world().resource::<AssetServer>().watching_for_changes() {
        app.init_asset::<Watched>().register_asset_loader(WatchedLoader);
        app.add_systems(PostUpdate, reload_includers.after(bevy::asset::AssetEventSystems));
    }
}

fn asset_path(name: &str) -> AssetPath<'static> {
    // Not parsed, since `#` in a file's name would be taken for a label.
    let path = |path: &str| AssetPath::from_path(Path::new(path)).into_owned();
    name.split_once("://").map_or_else(|| path(name), |(source, rest)| path(rest).with_source(source.to_owned()))
}

#[derive(TypePath)]
struct ProgramLoader;

impl AssetLoader for ProgramLoader {
    type Asset = ClProgram;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> std::io::Result<ClProgram> {
        let mut bytes = Vec::new();
        AsyncReadExt::read_to_end(&mut reader.take(MAX_FILE_BYTES as u64 + 1), &mut bytes).await?;
        let mut gatherer = Gatherer::new(context.path().to_string().replace('\\', "/"), Ok(&bytes));
        // What this context reads is forgotten with it.
        let mut unrecorded = context.begin_labeled_asset();
        while let Some(name) = gatherer.wanted() {
            let bytes = unrecorded.read_asset_bytes(asset_path(&name)).await.map_err(|error| match error {
                ReadAssetBytesError::AssetReaderError(AssetReaderError::NotFound(_)) => {
                    fail!(Build, "there is no such file")
                }
                error => fail!(Build, "{error}"),
            });
            gatherer.supply(name, bytes);
        }
        Ok(ClProgram(gatherer.finish(|_| Ok(Vec::new()))))
    }

    fn extensions(&self) -> &[&str] {
        &["cl", "CL"]
    }
}

/// The hash of an included file.
#[derive(Asset, TypePath)]
struct Watched(blake3::Hash);

#[derive(TypePath)]
struct WatchedLoader;

impl AssetLoader for WatchedLoader {
    type Asset = Watched;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), _: &mut LoadContext<'_>) -> std::io::Result<Watched> {
        let mut bytes = Vec::new();
        reader.read_to_end(&mut bytes).await?;
        Ok(Watched(blake3::hash(&bytes)))
    }
}

/// An include's watcher, and its contents on disk and in the program when they were last compared.
type Watch = (Handle<Watched>, [Option<blake3::Hash>; 2]);

fn reload_includers(
    server: Res<AssetServer>,
    programs: Res<Assets<ClProgram>>,
    watched: Res<Assets<Watched>>,
    mut watches: Local<HashMap<AssetId<ClProgram>, HashMap<String, Watch>>>,
) {
    watches.retain(|id, _| programs.contains(*id));
    for (id, ClProgram(sources)) in programs.iter() {
        let Some(path) = server.get_path(id) else { continue };
        let watches = watches.entry(id).or_default();
        watches.retain(|name, _| sources.hashes.contains_key(name));
        for (name, read) in &sources.hashes {
            // Watching a missing file logs an error, which is out of place unless the file is needed.
            if !watches.contains_key(name) && (read.is_some() || sources.failed.load(Relaxed)) {
                watches.insert(name.clone(), (server.load(asset_path(name)), [None; 2]));
            }
            let Some((handle, compared)) = watches.get_mut(name) else { continue };
            let now = watched.get(&*handle).map(|file| file.0);
            // Both count, since a reload that was under way may bring contents that are gone again.
            if std::mem::replace(compared, [now, *read]) != [now, *read] && now.is_some() && now != *read {
                server.reload(path.clone_owned());
            }
        }
    }
}
