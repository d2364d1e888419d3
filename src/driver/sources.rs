//! The queries from files to a checked spec. Each file is parsed on its own.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::database::{Contents, Db, File};
use super::session::lock;
use crate::semantics::{self, Checked, Files, MAX_SOURCE_BYTES, Memo};
use crate::syntax::{Tree, library};

/// The tree of `file` as file `number` of a spec. Only the items near an edit are parsed again.
///
/// It runs again only once its last tree is outdated, so it takes that tree apart: a copy would add a third to a check.
#[salsa::tracked(no_eq)]
fn parsed(db: &dyn Db, file: File, number: usize) -> Arc<Mutex<Arc<Tree>>> {
    let text = encoding_rs::UTF_8.decode(file.contents(db).as_deref().unwrap_or_default()).0;
    db.store().after_latest((file.path(db), number), |earlier: Option<&Mutex<Arc<Tree>>>| {
        let earlier = earlier.map(|tree| std::mem::take(&mut *lock(tree))).unwrap_or_default();
        Mutex::new(Arc::new(Arc::unwrap_or_clone(earlier).edited(&text, number)))
    })
}

#[salsa::tracked(no_eq)]
fn parsed_module(_db: &dyn Db, module: usize, number: usize) -> Arc<Tree> {
    Arc::new(Tree::new(library::MODULES[module].1, number))
}

struct Reader<'db> {
    db: &'db dyn Db,
    paths: RefCell<Vec<PathBuf>>,
}

impl Files for Reader<'_> {
    fn read(&self, path: &Path, max_bytes: u64) -> Contents {
        self.paths.borrow_mut().push(path.to_owned());
        self.db.file(path, max_bytes).contents(self.db).clone()
    }

    fn parse(&self, path: &Path, _text: &str, number: usize) -> Arc<Tree> {
        lock(parsed(self.db, self.db.file(path, MAX_SOURCE_BYTES), number)).clone()
    }

    fn parse_module(&self, module: usize, number: usize) -> Arc<Tree> {
        parsed_module(self.db, module, number).clone()
    }
}

pub(super) struct Loaded {
    pub checked: Arc<Checked>,
    /// Every path that checking tried to read.
    pub paths: Vec<PathBuf>,
    memo: Memo,
}

#[salsa::tracked(no_eq)]
pub(super) fn loaded(db: &dyn Db, file: File) -> Arc<Loaded> {
    db.store().after_latest(file.path(db), |earlier: Option<&Loaded>| {
        let reader = Reader { db, paths: RefCell::default() };
        let (checked, memo) = semantics::check_after(earlier.map(|earlier| &earlier.memo), file.path(db), &reader);
        Loaded { checked: Arc::new(checked), paths: reader.paths.into_inner(), memo }
    })
}
