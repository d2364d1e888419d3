//! Finds and replaces the files that `fmt` and `test` work on.

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// `path` if it is a file. For a folder, the files below it with this ending, outside hidden and build folders.
pub fn find(path: &Path, ending: &str) -> Result<Vec<PathBuf>, String> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    let mut found = Vec::new();
    for entry in WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted) {
        let entry = entry.map_err(|error| {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            format!("cannot read {}: {cause}", error.path().unwrap_or(path).display())
        })?;
        if entry.path().is_file() && (entry.depth() == 0 || entry.path().extension().is_some_and(|own| own == ending)) {
            found.push(entry.path().strip_prefix(".").unwrap_or(entry.path()).to_owned());
        }
    }
    Ok(found)
}

/// Replaces a file in one step, so a full disk or a kill leaves it whole. Links and permissions stay.
pub fn replace(path: &Path, text: &str) -> Result<(), String> {
    let write = || {
        let Ok(real) = path.canonicalize() else {
            return std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::write(path, text));
        };
        let permissions = real.metadata()?.permissions();
        if permissions.readonly() {
            return Err(io::Error::other("it is read-only"));
        }
        let mut staged = tempfile::NamedTempFile::new_in(real.with_file_name(""))?;
        staged.write_all(text.as_bytes())?;
        staged.as_file().set_permissions(permissions)?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(&real).map(drop)?)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

/// The lines that differ, with some around them. Each hunk is headed by the `== section ==` that it starts in, if any.
pub fn diff(old: &str, new: &str) -> String {
    let (changes, lines) = (similar::TextDiff::from_lines(old, new), old.lines().collect::<Vec<_>>());
    let unified = changes.unified_diff();
    let hunks = unified.iter_hunks().map(|hunk| {
        let first =
            hunk.ops().iter().find(|op| op.tag() != similar::DiffTag::Equal).map_or(0, |op| op.old_range().start);
        let section = lines.iter().take(first).rfind(|line| line.starts_with("== ") && line.ends_with(" =="));
        hunk.to_string().replacen('\n', &section.map_or("\n".to_owned(), |title| format!(" {title}\n")), 1)
    });
    hunks.collect()
}
