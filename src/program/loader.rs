//! Loading programs through the asset server, and reloading them when an include changes.
//!
//! Bevy can record that one asset's loader read another file, but its reload walk recurses for ever
//! on a cycle, and it never forgets an edge. So includes are read unrecorded, and each is watched
//! through a small asset of its own.

use std::{
    collections::HashMap,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError, Weak, atomic::Ordering::Relaxed},
};

use bevy::{
    asset::{
        AssetLoader, AssetPath, AssetServerMode, LoadContext,
        io::{AssetReaderError, Reader},
    },
    prelude::*,
    tasks::futures_lite::{AsyncReadExt, future::block_on},
};

use super::{
    ClProgram,
    fetches::Fetches,
    include::{Gatherer, LateFiles, Storage},
    options::folder_name,
    scan::MAX_FILE_BYTES,
};
use crate::driver::{ClError, IS_BROWSER, fail};

/// The server owns the loader and the programs that are loading, so they only hold it weakly.
#[derive(Resource)]
struct Server(#[expect(dead_code, reason = "held to keep it alive")] Arc<AssetServer>);

/// `folders` are searched for includes.
pub(crate) fn plugin(app: &mut App, folders: &[PathBuf]) {
    let server = Arc::new(app.world().resource::<AssetServer>().clone());
    let folders = folders.iter().map(|folder| folder_name(folder)).collect();
    let loader = ProgramLoader { server: Arc::downgrade(&server), folders, late: Mutex::default() };
    app.init_asset::<ClProgram>().register_asset_loader(loader);
    if server.watching_for_changes() {
        app.init_asset::<Watched>().register_asset_loader(WatchedLoader);
        app.add_systems(PostUpdate, reload_includers.after(bevy::asset::AssetEventSystems));
    }
    app.insert_resource(Server(server));
}

fn asset_path(name: &str) -> AssetPath<'static> {
    // Not parsed, since `#` in a file's name would be taken for a label.
    let path = |path: &str| AssetPath::from_path(Path::new(path)).into_owned();
    name.split_once("://").map_or_else(|| path(name), |(source, rest)| path(rest).with_source(source.to_owned()))
}

/// Reads one byte past the limit at most, which is enough to refuse the file.
async fn read_limited(reader: &mut dyn Reader) -> std::io::Result<Vec<u8>> {
    let mut bytes = Vec::new();
    AsyncReadExt::read_to_end(&mut reader.take(MAX_FILE_BYTES as u64 + 1), &mut bytes).await?;
    Ok(bytes)
}

async fn read(server: &Weak<AssetServer>, name: &str) -> Result<Vec<u8>, ClError> {
    let (server, path) = (server.upgrade().ok_or_else(|| fail!(Build, "the `App` has ended"))?, asset_path(name));
    let source = server.get_source(path.source()).map_err(|error| fail!(Build, "{error}"))?;
    let files = match server.mode() {
        AssetServerMode::Unprocessed => source.reader(),
        AssetServerMode::Processed => source.processed_reader().map_err(|error| fail!(Build, "{error}"))?,
    };
    let mut reader = files.read(path.path()).await.map_err(|error| match error {
        AssetReaderError::NotFound(_) => fail!(Build, "there is no such file"),
        error => fail!(Build, "{error}"),
    })?;
    read_limited(&mut *reader).await.map_err(|error| fail!(Build, "{error}"))
}

/// How a build reads the files that loading could not name.
fn storage(server: Weak<AssetServer>) -> Storage {
    if !IS_BROWSER {
        return Storage::new(move |name| block_on(read(&server, name)));
    }
    let fetches = Fetches::default();
    let known = fetches.clone();
    let storage = Storage::new(move |name| {
        let (server, file) = (server.clone(), name.to_owned());
        known.get(name, async move { read(&server, &file).await })
    });
    Storage { fetches, ..storage }
}

#[derive(TypePath)]
struct ProgramLoader {
    server: Weak<AssetServer>,
    folders: Vec<String>,
    /// What the builds of each program have read. A reload reads it too, or it would seem to have changed nothing.
    late: Mutex<HashMap<String, LateFiles>>,
}

impl AssetLoader for ProgramLoader {
    type Asset = ClProgram;
    type Settings = ();
    type Error = std::io::Error;

    async fn load(&self, reader: &mut dyn Reader, _: &(), context: &mut LoadContext<'_>) -> std::io::Result<ClProgram> {
        let (root, bytes) = (context.path().to_string().replace('\\', "/"), read_limited(reader).await?);
        let late = self.late.lock().unwrap_or_else(PoisonError::into_inner).entry(root.clone()).or_default().clone();
        let late_names: Vec<_> = late.lock().keys().cloned().collect();
        let storage = storage(self.server.clone());
        let mut gatherer = Gatherer::new(root, Ok(&bytes), Storage { folders: self.folders.clone(), late, ..storage });
        for name in late_names {
            gatherer.want_file(name);
        }
        while let Some(name) = gatherer.wanted() {
            let bytes = read(&self.server, &name).await;
            gatherer.supply(name, bytes);
        }
        Ok(ClProgram(Arc::new(gatherer.finish())))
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
        let late = sources.storage.late.lock();
        watches.retain(|name, _| sources.hashes.contains_key(name) || late.contains_key(name));
        for (name, read) in
            sources.hashes.iter().chain(late.iter().filter(|(name, _)| !sources.hashes.contains_key(*name)))
        {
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
