//! Replaces and compares the files that `fmt` and `test` work on.

use std::io::{self, Write};
use std::path::Path;

/// Fails if the file or its folder is write-protected. Renaming and removing would not ask the file, and root asks neither.
fn check_writable(path: &Path) -> io::Result<()> {
    let is_protected = |path: &Path| path.metadata().is_ok_and(|metadata| metadata.permissions().readonly());
    if is_protected(path) {
        Err(io::Error::other("it is write-protected"))
    } else if is_protected(&path.with_file_name(".")) {
        Err(io::Error::other("its folder is write-protected"))
    } else {
        Ok(())
    }
}

/// Replaces a file in one step, so a full disk or a kill leaves it whole. Links, the owner and the mode stay.
pub fn replace(path: &Path, text: &str) -> Result<(), String> {
    let write = || {
        let Ok(real) = path.canonicalize() else {
            return check_writable(path).and_then(|()| std::fs::write(path, text));
        };
        check_writable(&real)?;
        let old = real.metadata()?;
        let mut staged = tempfile::NamedTempFile::new_in(real.with_file_name(""))?;
        staged.write_all(text.as_bytes())?;
        #[cfg(unix)]
        {
            use std::os::unix::fs::{MetadataExt, fchown};
            // Only root may give a file away.
            fchown(&staged, Some(old.uid()), Some(old.gid())).or_else(|_| fchown(&staged, None, Some(old.gid()))).ok();
        }
        staged.as_file().set_permissions(old.permissions())?;
        staged.as_file().sync_all()?;
        Ok(staged.persist(&real).map(drop)?)
    };
    write().map_err(|error| format!("cannot write {}: {error}", path.display()))
}

pub fn remove(path: &Path) -> Result<(), String> {
    let removed = check_writable(path).and_then(|()| std::fs::remove_file(path));
    removed.map_err(|error| format!("cannot remove {}: {error}", path.display()))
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
