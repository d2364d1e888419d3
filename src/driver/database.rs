//! The salsa database, with files as its inputs and the store under it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use salsa::Setter;

use super::session::{Session, lock};
use super::store::Store;

pub(super) type Contents = Result<Arc<[u8]>, String>;

#[salsa::input]
pub(super) struct File {
    pub path: PathBuf,
    pub contents: Contents,
}

#[salsa::db]
pub(super) trait Db: salsa::Database {
    /// The file at `path`, read from disk on first use.
    fn file(&self, path: &Path, max_bytes: u64) -> File;
    fn store(&self) -> &Store;

    fn session(&self) -> &Session {
        &self.store().session
    }
}

/// What is known of one path.
#[derive(Default)]
struct Known {
    /// The contents that count in the place of the disk's.
    unsaved: Option<Arc<[u8]>>,
    /// One for each limit that it was read with.
    files: Vec<(u64, File)>,
}

impl Known {
    fn read(&self, path: &Path, max_bytes: u64) -> Contents {
        self.unsaved.clone().map_or_else(|| crate::file::read(path, max_bytes).map(Arc::from), Ok)
    }
}

#[salsa::db]
#[derive(Clone)]
pub(super) struct Database {
    storage: salsa::Storage<Self>,
    paths: Arc<Mutex<FxHashMap<PathBuf, Known>>>,
    pub store: Arc<Store>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path, max_bytes: u64) -> File {
        let mut paths = lock(&self.paths);
        let known = paths.entry(path.to_owned()).or_default();
        known.files.iter().find(|own| own.0 == max_bytes).map(|own| own.1).unwrap_or_else(|| {
            let file = File::new(self, path.to_owned(), known.read(path, max_bytes));
            known.files.push((max_bytes, file));
            file
        })
    }

    fn store(&self) -> &Store {
        &self.store
    }
}

impl Database {
    pub fn new(store: Store) -> Self {
        Self { storage: salsa::Storage::default(), paths: Arc::default(), store: Arc::new(store) }
    }

    /// The contents of a file that has been read.
    pub fn contents(&self, path: &Path) -> Option<Arc<[u8]>> {
        lock(&self.paths).get(path)?.files.iter().find_map(|(_, file)| file.contents(self).clone().ok())
    }

    /// It takes effect at the next [`Self::refresh`]. Without `contents`, the disk's count again.
    pub fn set_unsaved(&mut self, path: &Path, contents: Option<Arc<[u8]>>) {
        lock(&self.paths).entry(path.to_owned()).or_default().unsaved = contents;
    }

    /// Reads every known file again.
    pub fn refresh(&mut self) {
        let mut changed = Vec::new();
        for (path, known) in lock(&self.paths).iter() {
            let read = known.files.iter().map(|&(max_bytes, file)| (file, known.read(path, max_bytes)));
            changed.extend(read.filter(|(file, contents)| file.contents(self) != contents));
        }
        changed.into_iter().for_each(|(file, contents)| _ = file.set_contents(self).to(contents));
    }
}
