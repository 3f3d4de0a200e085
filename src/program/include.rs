//! Finds and reads every file that a program may include.

use std::{
    collections::BTreeMap,
    sync::{Arc, atomic::AtomicBool},
};

use super::scan::{Directive, SourceFile, Target};
use crate::driver::{Result, fail};

/// The most files in one program.
const MAX_FILES: usize = 1024;

macro_rules! headers {
    ($($name:literal)*) => {
        &[$((concat!("<bevy_opencl/", $name, ">"), include_str!(concat!("../../kernels/include/", $name)))),*]
    };
}

const HEADERS: &[(&str, &str)] = headers!("color.h" "grid.h" "java_random.h" "matrix.h" "noise.h" "quat.h" "random.h");

pub(super) fn header(name: &str) -> Option<&'static str> {
    HEADERS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// The name of the file that `target` means in the file `from`: an asset path, or an embedded
/// header with its angle brackets.
pub(super) fn resolve(from: &str, target: &Target) -> Result<String> {
    let (path, from_root) = match target {
        Target::Malformed => return Err(fail!(Build, "an include needs a file name in quotes, not a macro")),
        Target::System(path) => {
            let name = format!("<{path}>");
            return header(&name).map(|_| name).ok_or_else(|| {
                let known: Vec<_> = HEADERS.iter().map(|(name, _)| *name).collect();
                fail!(Build, "<{path}> is not one of {}; put your own files in quotes", known.join(", "))
            });
        }
        Target::Relative(path) => (path, path.starts_with('/')),
        Target::Root(path) => (path, true),
    };
    fn split_source(name: &str) -> (&str, &str) {
        name.split_at(name.find("://").map_or(0, |at| at + 3))
    }
    let (source, folder, path) = match (split_source(path), split_source(from)) {
        (("", path), (source, _)) if from_root => (source, "", path),
        (("", path), (source, file)) => (source, file.rsplit_once('/').map_or("", |(folder, _)| folder), path),
        ((source, path), _) => (source, "", path),
    };
    let outside = || fail!(Build, "{path} lies outside the asset folder");
    let mut parts = Vec::new();
    for part in folder.split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop().ok_or_else(outside)?),
            // A drive letter would replace the asset folder on Windows.
            _ if part.ends_with(':') => return Err(outside()),
            _ => parts.push(part),
        }
    }
    if parts.is_empty() {
        return Err(fail!(Build, "an include names no file"));
    }
    // A program that was itself loaded by an absolute path keeps it.
    let root = if !from_root && source.is_empty() && folder.starts_with('/') { "/" } else { "" };
    Ok(format!("{source}{root}{}", parts.join("/")))
}

/// A program's files. Which includes are needed depends on macros that only the compiler knows, so
/// all are read, and one that cannot be is kept as the reason.
#[derive(Debug)]
pub(super) struct Sources {
    pub root: String,
    pub files: BTreeMap<String, Result<SourceFile>>,
    /// The hash of each file that was read from outside, or none if reading failed.
    pub hashes: BTreeMap<String, Option<blake3::Hash>>,
    /// Tells this program from every other.
    pub digest: blake3::Hash,
    /// Set once a build has failed, after which missing files are worth watching for.
    pub failed: AtomicBool,
}

/// Collects [`Sources`]: [`Self::wanted`] names a file, and [`Self::supply`] gives it.
pub(super) struct Gatherer {
    sources: Sources,
    unread: Vec<String>,
}

impl Gatherer {
    pub fn new(root: String, bytes: Result<&[u8]>) -> Self {
        let (files, hashes, digest) = (BTreeMap::new(), BTreeMap::new(), blake3::hash(&[]));
        let sources = Sources { root: root.clone(), files, hashes, digest, failed: AtomicBool::new(false) };
        let mut gatherer = Self { sources, unread: Vec::new() };
        gatherer.add(root, bytes);
        gatherer
    }

    fn add(&mut self, name: String, bytes: Result<&[u8]>) {
        let file = bytes.and_then(SourceFile::decode);
        for directive in file.iter().flat_map(SourceFile::directives) {
            if let Directive::Include(target) = directive {
                self.unread.extend(resolve(&name, target));
            }
        }
        self.sources.files.insert(name, file);
    }

    pub fn wanted(&mut self) -> Option<String> {
        while let Some(name) = self.unread.pop() {
            if self.sources.files.contains_key(&name) {
                continue;
            }
            match header(&name) {
                Some(text) => self.add(name, Ok(text.as_bytes())),
                None if self.sources.hashes.len() >= MAX_FILES => {
                    self.add(name, Err(fail!(Build, "a program can include {MAX_FILES} files at most")));
                }
                None => return Some(name),
            }
        }
        None
    }

    pub fn supply(&mut self, name: String, bytes: Result<Vec<u8>>) {
        self.sources.hashes.insert(name.clone(), bytes.as_deref().ok().map(blake3::hash));
        self.add(name, bytes.as_deref().map_err(Clone::clone));
    }

    /// Reads what is still wanted with `read`.
    pub fn finish(mut self, read: impl Fn(&str) -> Result<Vec<u8>>) -> Arc<Sources> {
        while let Some(name) = self.wanted() {
            let bytes = read(&name);
            self.supply(name, bytes);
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
        Arc::new(Sources { digest: hasher.finalize(), ..self.sources })
    }
}

impl Sources {
    /// A program that can include only the embedded headers.
    pub fn from_text(name: String, text: &str) -> Arc<Self> {
        Gatherer::new(name, Ok(text.as_bytes())).finish(|_| {
            Err(fail!(Build, "a program made from a string can include only <bevy_opencl/…>; load it as an asset"))
        })
    }
}
