//! The part of the store that lies on disk. Entries are named by what they depend on, written atomically, and checksummed.
//!
//! It only saves time, so every failure to read or write it is a miss.

use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::budgets::MAX_CACHE_FILES;
use crate::digest::Digest;

/// Names the sources and the dependencies that this compiler was built from.
const COMPILER: &str = concat!(env!("CARGO_PKG_VERSION"), "-", env!("RAV_SOURCE_DIGEST"));
/// Only files with this ending are ever deleted.
const ENDING: &str = ".rav-cache";

/// A folder of results that builds share, also across processes.
#[derive(Clone, Debug)]
pub struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

struct Listed {
    path: PathBuf,
    /// The name that [`Cache::get`] takes, if this compiler wrote the entry.
    name: Option<String>,
    bytes: u64,
    used: SystemTime,
}

impl Cache {
    pub const DEFAULT_MAX_BYTES: u64 = 2 << 30;

    pub fn at(folder: impl Into<PathBuf>) -> Self {
        Self { folder: folder.into(), max_bytes: Self::DEFAULT_MAX_BYTES }
    }

    /// The cache in the user's cache folder, if the system has one.
    pub fn for_user() -> Option<Self> {
        dirs::cache_dir().map(|folder| Self::at(folder.join("rav")))
    }

    /// After each build, the entries used longest ago go until the rest fit in `max_bytes`.
    pub fn with_limit(self, max_bytes: u64) -> Self {
        Self { max_bytes, ..self }
    }

    pub fn folder(&self) -> &Path {
        &self.folder
    }

    /// Removes every entry, and nothing else. Returns the bytes freed.
    pub fn clear(&self) -> io::Result<u64> {
        let remove = |entry: Listed| match fs::remove_file(&entry.path) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => Err(error),
            _ => Ok(entry.bytes),
        };
        self.list().into_iter().map(remove).sum()
    }

    fn path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{COMPILER}-{name}{ENDING}"))
    }

    /// The checksum also covers the name, so a file under another's name is a miss.
    fn checksum(name: &str, payload: &[u8]) -> Digest {
        Digest::of(&(COMPILER, name, Digest::of_bytes(payload)))
    }

    pub(super) fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let mut file = File::open(self.path(name)).ok()?;
        let mut bytes = Vec::new();
        file.read_to_end(&mut bytes).ok()?;
        let (checksum, payload) = bytes.split_first_chunk()?;
        let value =
            (Digest(*checksum) == Self::checksum(name, payload)).then(|| postcard::from_bytes(payload).ok())??;
        file.set_modified(SystemTime::now()).ok();
        Some(value)
    }

    pub(super) fn put(&self, name: &str, value: &impl Serialize) {
        let write = || -> io::Result<()> {
            let payload = postcard::to_stdvec(value).map_err(io::Error::other)?;
            fs::create_dir_all(&self.folder)?;
            let mut file = tempfile::Builder::new().suffix(ENDING).tempfile_in(&self.folder)?;
            file.write_all(&Self::checksum(name, &payload).0)?;
            file.write_all(&payload)?;
            // Renaming over a file makes some file systems flush the new one first.
            self.remove(name);
            file.persist(self.path(name)).map(drop).map_err(|failure| failure.error)
        };
        write().ok();
    }

    pub(super) fn remove(&self, name: &str) {
        fs::remove_file(self.path(name)).ok();
    }

    pub(super) fn names_from(&self, prefix: &str) -> Vec<String> {
        self.list().into_iter().filter_map(|entry| entry.name).filter(|name| name.starts_with(prefix)).collect()
    }

    /// Every entry, and every leftover of a killed build, the most recently used first.
    fn list(&self) -> Vec<Listed> {
        let listed = |entry: fs::DirEntry| {
            let file_name = entry.file_name().into_string().ok()?;
            let metadata = entry.metadata().ok()?;
            let name = file_name
                .strip_suffix(ENDING)?
                .strip_prefix(COMPILER)
                .and_then(|rest| rest.strip_prefix('-'))
                .map(str::to_owned);
            Some(Listed { path: entry.path(), name, bytes: metadata.len(), used: metadata.modified().ok()? })
        };
        let mut entries: Vec<_> =
            fs::read_dir(&self.folder).into_iter().flatten().flatten().filter_map(listed).collect();
        entries.sort_by_key(|entry| std::cmp::Reverse(entry.used));
        entries
    }

    pub(super) fn trim(&self) {
        let mut bytes = 0;
        for (index, entry) in self.list().into_iter().enumerate() {
            if bytes + entry.bytes > self.max_bytes || index >= MAX_CACHE_FILES {
                fs::remove_file(entry.path).ok();
            } else {
                bytes += entry.bytes;
            }
        }
    }
}
