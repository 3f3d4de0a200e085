//! Where an include is looked for.

use super::scan::Target;
use crate::driver::{Result, fail};

macro_rules! headers {
    ($($name:literal)*) => {
        &[$((concat!("<bevy_opencl/", $name, ">"), include_str!(concat!("../../kernels/include/", $name)))),*]
    };
}

const HEADERS: &[(&str, &str)] = headers!("camera.h" "canvas.h" "color.h" "effect.h" "effect_birth.h" "effect_data.h" "effect_motion.h" "entity.h" "events.h" "flow.h" "grid.h" "java_random.h" "matrix.h" "noise.h" "pose.h" "quat.h" "random.h" "shapes.h" "types.h" "world.h" "world_geometry.h" "world_search.h");

pub(super) fn header(name: &str) -> Option<&'static str> {
    HEADERS.iter().find(|(known, _)| *known == name).map(|(_, text)| *text)
}

/// The files that `target` may mean in the file `from`, of which the first that exists counts. Each is an asset
/// path, or an embedded header with its angle brackets. There is at least one.
pub(super) fn candidates(from: &str, target: &Target, folders: &[String]) -> Result<Vec<String>> {
    let embedded = |path: &str| Some(format!("<{path}>")).filter(|name| header(name).is_some()).map(Ok);
    let in_folders = |path: &str| -> Vec<_> {
        let folders = folders.iter().filter(|_| !path.starts_with('/') && !path.contains("://"));
        folders.map(|folder| join(from, &format!("{folder}/{path}"), true)).collect()
    };
    let places: Vec<Result<String>> = match target {
        Target::Macro(text) => return Err(fail!(Build, "`{text}` is no file name in quotes or angle brackets")),
        Target::Root(path) => vec![join(from, path, true)],
        Target::Relative(path) => {
            let beside = join(from, path, path.starts_with('/'));
            [beside].into_iter().chain(in_folders(path)).chain([join(from, path, true)]).chain(embedded(path)).collect()
        }
        Target::System(path) => embedded(path).into_iter().chain(in_folders(path)).collect(),
    };
    let mut names = Vec::new();
    for name in places.iter().flatten() {
        if !names.contains(name) {
            names.push(name.clone());
        }
    }
    match (places.into_iter().next(), target) {
        (None, Target::System(path)) => {
            let known: Vec<_> = HEADERS.iter().map(|(name, _)| *name).collect();
            Err(fail!(
                Build,
                "<{path}> is not one of {}; put your own files in quotes, or add an include folder",
                known.join(", ")
            ))
        }
        (Some(Err(error)), _) if names.is_empty() => Err(error),
        _ => Ok(names),
    }
}

/// The asset path of `path`, which starts in the folder of the file `from`, or at the root of its asset source.
fn join(from: &str, path: &str, from_root: bool) -> Result<String> {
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
