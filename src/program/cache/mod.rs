//! Built programs on disk.

pub(super) mod format;

use std::{
    error::Error,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde_bytes::Bytes;

use self::format::Contents;
use super::{Compiled, Structs};
use crate::driver::{Context, Program};

/// Only files that end so are ever deleted from the folder.
const SUFFIX: &str = ".clbin";

/// Where built programs are kept between runs. The variable `BEVY_OPENCL_CACHE`, set to a folder or
/// to `off`, overrides the default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ClCache {
    folder: Option<PathBuf>,
    limit: u64,
}

/// `bevy_opencl` in the user's cache folder.
impl Default for ClCache {
    fn default() -> Self {
        let folder = match std::env::var_os("BEVY_OPENCL_CACHE").filter(|value| !value.is_empty()) {
            Some(value) => (value != "off").then(|| value.into()),
            None => dirs::cache_dir().map(|folder| folder.join("bevy_opencl")),
        };
        Self { folder, ..Self::off() }
    }
}

impl ClCache {
    /// A cache in `folder`, which is made when first needed.
    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: Some(folder.into()), ..Self::off() }
    }

    /// No cache.
    pub fn off() -> Self {
        Self { folder: None, limit: 256 << 20 }
    }

    /// Sets how many bytes it may hold, 256 MiB by default. The entries used longest ago go first.
    pub fn with_limit(self, bytes: u64) -> Self {
        Self { limit: bytes, ..self }
    }

    pub(super) fn entry(&self, context: &Context, source: &str, flags: &str) -> Option<Entry<'_>> {
        let folder = self.folder.as_deref()?;
        let mut hasher =
            blake3::Hasher::new_derive_key(concat!("bevy_opencl postcard cache ", env!("CARGO_PKG_VERSION")));
        hasher.update(source.as_bytes()).update(b"\0").update(flags.as_bytes());
        for device in context.devices() {
            let platform = device.platform();
            let versions = [platform.version(), device.version(), device.driver_version()];
            hasher
                .update(format!("\0{:?}", (platform.name(), device.name(), versions, device.extensions())).as_bytes());
        }
        let key = hasher.finalize();
        Some(Entry {
            path: folder.join(format!("{key}{SUFFIX}")),
            key,
            folder,
            limit: self.limit,
            flags: flags.to_owned(),
        })
    }
}

/// The place of one program in the cache.
pub(super) struct Entry<'a> {
    key: blake3::Hash,
    path: PathBuf,
    folder: &'a Path,
    flags: String,
    limit: u64,
}

impl Entry<'_> {
    /// None if the entry is missing, damaged or refused by the driver.
    pub fn load(&self, context: &Context) -> Option<Compiled> {
        let bytes = fs::read(&self.path).ok()?;
        let Contents { signatures, types, binaries, splittable, fields } =
            format::decode(format::unseal(&self.key, &bytes)?)?;
        let binaries: Vec<&[u8]> = binaries.iter().map(|binary| &binary[..]).collect();
        // SAFETY: the seal shows that this is what `store` wrote for these devices and this driver.
        let program =
            unsafe { Program::from_described_binaries(context, &binaries, &self.flags, Some(signatures)) }.ok()?;
        let _ = File::options().append(true).open(&self.path).and_then(|file| file.set_modified(SystemTime::now()));
        Some(Compiled { program, types, splittable, structs: Structs { fields, declared: String::new() } })
    }

    pub fn store(&self, context: &Context, compiled: &Compiled) -> Result<(), Box<dyn Error>> {
        if compiled.program.signatures().iter().any(|signature| signature.params.is_none()) {
            return Err("a kernel is not described".into());
        }
        fs::create_dir_all(self.folder)?;
        let binaries =
            context.devices().iter().map(|device| compiled.program.binary(device)).collect::<Result<Vec<_>, _>>()?;
        let contents = Contents {
            signatures: compiled.program.signatures().to_vec(),
            types: compiled.types.clone(),
            splittable: compiled.splittable.clone(),
            fields: compiled.structs.fields.clone(),
            binaries: binaries.iter().map(|binary| Bytes::new(binary)).collect(),
        };
        // With the suffix, a file that a crash leaves behind is evicted like any other.
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(self.folder)?;
        file.write_all(&format::seal(&self.key, &format::encode(&contents)?))?;
        file.persist(&self.path)?;
        Ok(self.evict()?)
    }

    fn evict(&self) -> io::Result<()> {
        let mut files: Vec<_> = fs::read_dir(self.folder)?
            .flatten()
            .filter(|file| file.file_name().to_string_lossy().ends_with(SUFFIX))
            .filter_map(|file| file.metadata().and_then(|facts| Ok((facts.modified()?, facts.len(), file.path()))).ok())
            .collect();
        files.sort_unstable();
        let mut kept = 0;
        for (_, bytes, path) in files.into_iter().rev() {
            kept += bytes;
            if kept > self.limit {
                // Another process may have got there first.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}
