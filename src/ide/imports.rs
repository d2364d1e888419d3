//! Finds the files on disk that `use` another.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::syntax::MAX_SPEC_BYTES;
use crate::syntax::ast::Item;

pub(super) fn is_same_file(a: &Path, b: &Path) -> bool {
    a == b || a.canonicalize().is_ok_and(|a| b.canonicalize().is_ok_and(|b| a == b))
}

fn used_by(file: &Path) -> Vec<PathBuf> {
    let bytes = crate::file::read(file, MAX_SPEC_BYTES as u64).unwrap_or_default();
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let items = if text.contains("use") { crate::syntax::parse(&text, 0).0 } else { Vec::new() };
    let used = |item| if let Item::UseFile { path } = item { Some(file.with_file_name(path.text)) } else { None };
    items.into_iter().filter_map(used).collect()
}

/// The files that use this one, directly or not: in its own folder, in the one above, and among `others`.
pub(super) fn users_of(path: &Path, others: &[PathBuf]) -> Vec<PathBuf> {
    let folders = path.ancestors().skip(1).take(2).filter_map(|folder| folder.read_dir().ok());
    let files: BTreeSet<_> = (folders.flatten().flatten().map(|entry| entry.path()).chain(others.iter().cloned()))
        .filter(|file| file.extension().is_some_and(|ending| ending == "rav") && file.is_file() && file != path)
        .collect();
    let mut candidates: Vec<_> = files.into_iter().map(|file| (used_by(&file), file)).collect();
    let mut found = vec![path.to_owned()];
    let mut next = 0;
    while let Some(used) = found.get(next).cloned() {
        let users = candidates.extract_if(.., |(uses, _)| uses.iter().any(|own| is_same_file(own, &used)));
        found.extend(users.map(|(_, file)| file));
        next += 1;
    }
    found.split_off(1)
}
