//! The salsa database, and the files of a spec as its inputs.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;
use salsa::Setter;

use super::session::{Session, lock};
use crate::semantics::{self, Checked, MAX_FILE_BYTES};

type Contents = Result<Arc<[u8]>, String>;

#[salsa::input]
pub(super) struct File {
    path: PathBuf,
    contents: Contents,
}

#[salsa::db]
pub(super) trait Db: salsa::Database {
    /// The file at `path`, read from disk on first use.
    fn file(&self, path: &Path) -> File;
    fn session(&self) -> &Session;
}

#[salsa::db]
#[derive(Clone)]
pub(super) struct Database {
    storage: salsa::Storage<Self>,
    files: Arc<Mutex<FxHashMap<PathBuf, File>>>,
    pub session: Arc<Session>,
}

#[salsa::db]
impl salsa::Database for Database {}

#[salsa::db]
impl Db for Database {
    fn file(&self, path: &Path) -> File {
        *lock(&self.files).entry(path.to_owned()).or_insert_with(|| File::new(self, path.to_owned(), read(path)))
    }

    fn session(&self) -> &Session {
        &self.session
    }
}

pub(super) fn read(path: &Path) -> Contents {
    // The checker explains a spec that is somewhat too long. One far too long is not even read.
    let is_spec = path.extension().is_some_and(|ending| ending == "rav");
    crate::file::read(path, if is_spec { MAX_FILE_BYTES / 8 } else { MAX_FILE_BYTES }).map(Arc::from)
}

impl Database {
    pub fn new(session: Session) -> Self {
        Self { storage: salsa::Storage::default(), files: Arc::default(), session: Arc::new(session) }
    }

    pub fn known_paths(&self) -> Vec<PathBuf> {
        lock(&self.files).keys().cloned().collect()
    }

    pub fn contents(&self, path: &Path) -> Option<Arc<[u8]>> {
        self.file(path).contents(self).clone().ok()
    }

    pub fn set_contents(&mut self, path: &Path, contents: Contents) {
        let file = self.file(path);
        if *file.contents(self) != contents {
            _ = file.set_contents(self).to(contents);
        }
    }
}

struct Reader<'db> {
    db: &'db dyn Db,
    paths: std::cell::RefCell<Vec<PathBuf>>,
}

impl semantics::Files for Reader<'_> {
    fn read(&self, path: &Path) -> Contents {
        self.paths.borrow_mut().push(path.to_owned());
        self.db.file(path).contents(self.db).clone()
    }
}

/// The checked spec, and every path that checking tried to read.
#[salsa::tracked]
pub(super) fn checked(db: &dyn Db, file: File) -> (Arc<Checked>, Vec<PathBuf>) {
    let reader = Reader { db, paths: Default::default() };
    (Arc::new(semantics::check(file.path(db), &reader)), reader.paths.into_inner())
}
