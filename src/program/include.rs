//! Finds and reads every file that a program may include.

use std::{
    collections::BTreeMap,
    fmt,
    sync::{Arc, Mutex, MutexGuard, PoisonError, atomic::AtomicBool},
};

use super::{
    fetches::Fetches,
    scan::{SourceFile, Target},
    search::{candidates, header},
};
use crate::driver::{Result, fail};

/// The most files in one program, and the most places in which they are looked for.
const MAX_FILES: usize = 1024;
const MAX_ATTEMPTS: usize = 16 * MAX_FILES;

/// The hash of each file that was read from outside, or none if reading failed.
pub(super) type Hashes = BTreeMap<String, Option<blake3::Hash>>;

/// The files that builds have read. Those that build options or macros name are not known when a program loads.
#[derive(Clone, Default)]
pub(super) struct LateFiles(Arc<Mutex<Hashes>>);

impl LateFiles {
    pub fn lock(&self) -> MutexGuard<'_, Hashes> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// Where a program's files come from.
#[derive(Clone)]
pub(super) struct Storage {
    /// Reads a file, and waits for it.
    pub read: Arc<dyn Fn(&str) -> Result<Vec<u8>> + Send + Sync>,
    pub folders: Vec<String>,
    pub late: LateFiles,
    pub fetches: Fetches,
}

impl Storage {
    pub fn new(read: impl Fn(&str) -> Result<Vec<u8>> + Send + Sync + 'static) -> Self {
        Self { read: Arc::new(read), folders: Vec::new(), late: LateFiles::default(), fetches: Fetches::default() }
    }
}

impl fmt::Debug for Storage {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Storage").field("folders", &self.folders).finish_non_exhaustive()
    }
}

/// A program's files. Which includes are needed depends on macros that only the compiler knows, so
/// all are read, and one that cannot be is kept as the reason.
#[derive(Debug)]
pub(super) struct Sources {
    pub root: String,
    pub files: BTreeMap<String, Result<Arc<SourceFile>>>,
    pub hashes: Hashes,
    pub storage: Storage,
    /// The file names that macros stand for, by where they are used. Only a build knows them.
    pub named: BTreeMap<String, Target>,
    /// Tells this program from every other.
    pub digest: blake3::Hash,
    /// Set once a build has failed, after which missing files are worth watching for.
    pub failed: AtomicBool,
}

/// Collects [`Sources`]: [`Self::wanted`] names a file, and [`Self::supply`] gives it.
pub(super) struct Gatherer {
    sources: Sources,
    /// For each include that is not found yet, the places that are left to try, last first.
    unread: Vec<Vec<String>>,
    found: usize,
}

impl Gatherer {
    pub fn new(root: String, bytes: Result<&[u8]>, storage: Storage) -> Self {
        let (files, hashes, named, digest) = (BTreeMap::new(), Hashes::new(), BTreeMap::new(), blake3::hash(&[]));
        let sources = Sources { root: root.clone(), files, hashes, storage, named, digest, failed: false.into() };
        let mut gatherer = Self { sources, unread: Vec::new(), found: 0 };
        gatherer.add(root, bytes);
        gatherer
    }

    /// Carries on from `sources` for one build, which searches `folders` ahead of the program's own.
    pub fn resume(sources: &Sources, folders: &[String]) -> Self {
        let storage = Storage { folders: [folders, &sources.storage.folders].concat(), ..sources.storage.clone() };
        let (files, hashes, named) = (sources.files.clone(), sources.hashes.clone(), sources.named.clone());
        let copy =
            Sources { root: sources.root.clone(), files, hashes, storage, named, failed: false.into(), ..*sources };
        let mut gatherer = Self { sources: copy, unread: Vec::new(), found: sources.hashes.values().flatten().count() };
        gatherer.want_includes_of(sources);
        gatherer
    }

    pub fn want_includes_of(&mut self, sources: &Sources) {
        for (name, file) in &sources.files {
            for target in file.iter().flat_map(|file| file.targets()) {
                self.want(name, &target);
            }
        }
    }

    /// Records that the macro at `place`, in the file `from`, stands for `target`.
    pub fn name(&mut self, place: String, from: &str, target: Target) {
        self.want(from, &target);
        self.sources.named.insert(place, target);
    }

    fn want(&mut self, from: &str, target: &Target) {
        let names = candidates(from, target, &self.sources.storage.folders).unwrap_or_default();
        self.unread.push(names.into_iter().rev().collect());
    }

    /// Reads `name` too, although no include is known to ask for it.
    pub fn want_file(&mut self, name: String) {
        self.unread.insert(0, vec![name]);
    }

    /// Gives the file `name` these contents, whatever it has had.
    pub fn add(&mut self, name: String, bytes: Result<&[u8]>) {
        let file = bytes.and_then(SourceFile::decode);
        for target in file.iter().flat_map(SourceFile::targets) {
            self.want(&name, &target);
        }
        self.sources.files.insert(name, file.map(Arc::new));
    }

    pub fn wanted(&mut self) -> Option<String> {
        while let Some(mut places) = self.unread.pop() {
            let Some(name) = places.pop() else { continue };
            if self.sources.is_missing(&name) {
                self.unread.push(places);
            } else if self.sources.files.contains_key(&name) {
                continue;
            } else if let Some(text) = header(&name) {
                self.add(name, Ok(text.as_bytes()));
            } else if self.found >= MAX_FILES || self.sources.hashes.len() >= MAX_ATTEMPTS {
                self.add(name, Err(fail!(Build, "a program can include {MAX_FILES} files at most")));
            } else {
                // It comes up again once it is known whether the file exists.
                places.push(name.clone());
                self.unread.push(places);
                return Some(name);
            }
        }
        None
    }

    pub fn supply(&mut self, name: String, bytes: Result<Vec<u8>>) {
        self.found += usize::from(bytes.is_ok());
        self.sources.hashes.insert(name.clone(), bytes.as_deref().ok().map(blake3::hash));
        self.add(name, bytes.as_deref().map_err(Clone::clone));
    }

    /// Reads what is still wanted, and waits for it.
    pub fn finish(mut self) -> Sources {
        while let Some(name) = self.wanted() {
            self.supply(name.clone(), (self.sources.storage.read)(&name));
            self.sources.storage.late.lock().insert(name.clone(), self.sources.hashes[&name]);
        }
        let mut hasher = blake3::Hasher::new();
        hasher.update(self.sources.root.as_bytes());
        for (name, file) in &self.sources.files {
            hasher.update(b"\0").update(name.as_bytes()).update(b"\0");
            match file {
                Ok(file) => hasher.update(file.text.as_bytes()),
                Err(error) => hasher.update(b"\0").update(error.to_string().as_bytes()),
            };
        }
        Sources { digest: hasher.finalize(), ..self.sources }
    }
}

impl Sources {
    /// A program that can include only the embedded headers.
    pub fn from_text(name: String, text: &str) -> Arc<Self> {
        let storage = Storage::new(|_| {
            Err(fail!(Build, "a program made from a string can include only <bevy_opencl/…>; load it as an asset"))
        });
        Arc::new(Gatherer::new(name, Ok(text.as_bytes()), storage).finish())
    }

    fn is_missing(&self, name: &str) -> bool {
        self.hashes.get(name) == Some(&None)
    }

    /// The name of the file that `target` means in the file `from`, or why there is none.
    pub fn find(&self, from: &str, target: &Target) -> Result<String> {
        let names = candidates(from, target, &self.storage.folders)?;
        if let Some(name) = names.iter().find(|name| !self.is_missing(name)) {
            return Ok(name.clone());
        }
        let reason = self.files[&names[0]].as_ref().err().map(ToString::to_string).unwrap_or_default();
        let others = if names.len() > 1 { format!(" (also tried {})", names[1..].join(", ")) } else { String::new() };
        Err(fail!(Build, "cannot include {}{others}: {reason}", names[0]))
    }
}
