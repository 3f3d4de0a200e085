//! From the paths on the command line to asset paths.

use std::{
    collections::HashSet,
    fs, io,
    path::{self, Path, PathBuf},
};

use crate::Result;

/// A file as the asset server would know it.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub struct AssetFile {
    pub assets: PathBuf,
    pub name: PathBuf,
}

/// Puts `path` in front of an error.
pub fn about(path: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", path.display())
}

/// The files among `paths` and the `.cl` files in the folders among them, each once and in order.
pub fn find(paths: &[PathBuf], assets: Option<&Path>) -> Result<Vec<AssetFile>> {
    let mut found = Vec::new();
    for given in paths {
        let path = match assets.map(|assets| assets.join(given)) {
            Some(as_asset_path) if !given.exists() && as_asset_path.exists() => as_asset_path,
            _ => given.clone(),
        };
        let is_folder = fs::metadata(&path).map_err(about(given))?.is_dir();
        let path = absolute(&path)?;
        let folder = if is_folder { &path } else { path.parent().unwrap_or(&path) };
        let root = match assets {
            Some(assets) => {
                let wanted = assets.canonicalize().map_err(about(assets))?;
                folder
                    .ancestors()
                    .find(|folder| folder.canonicalize().is_ok_and(|folder| folder == wanted))
                    .ok_or_else(|| format!("{} lies outside the asset folder {}", given.display(), assets.display()))?
            }
            None => folder,
        };

        let mut files = Vec::new();
        if is_folder {
            search(&path, &mut HashSet::new(), &mut files)?;
        } else {
            files.push(path.clone());
        }
        if files.is_empty() {
            return Err(format!("{} holds no .cl file", given.display()).into());
        }
        for file in files {
            let named = file.ancestors().skip(1).find(|folder| assets.is_none() && folder.ends_with("assets"));
            let root = named.unwrap_or(root);
            found.push(AssetFile { assets: root.canonicalize()?, name: file.strip_prefix(root)?.to_owned() });
        }
    }
    found.sort();
    found.dedup();
    Ok(found)
}

/// `path` from the root, with no `..`. Links after the last `..` stay, since the asset server follows
/// them without asking where they lead.
fn absolute(path: &Path) -> Result<PathBuf> {
    let path = path::absolute(path)?;
    match path.ancestors().find(|start| start.ends_with("..")) {
        Some(start) => Ok(start.canonicalize()?.join(path.strip_prefix(start)?)),
        None => Ok(path),
    }
}

fn search(folder: &Path, seen: &mut HashSet<PathBuf>, files: &mut Vec<PathBuf>) -> Result<()> {
    // Links can form a loop.
    if !seen.insert(folder.canonicalize().map_err(about(folder))?) {
        return Ok(());
    }
    let mut entries = fs::read_dir(folder).and_then(Iterator::collect::<io::Result<Vec<_>>>).map_err(about(folder))?;
    entries.sort_by_key(fs::DirEntry::file_name);
    for entry in entries.iter().filter(|entry| !entry.file_name().as_encoded_bytes().starts_with(b".")) {
        let path = entry.path();
        if path.is_dir() {
            search(&path, seen, files)?;
        } else if path.extension().is_some_and(|extension| extension == "cl" || extension == "CL") {
            files.push(path);
        }
    }
    Ok(())
}
