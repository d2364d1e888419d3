//! Finds files, and reads one unless it is too large.

use std::io::Read;
use std::path::{Path, PathBuf};

use walkdir::{DirEntry, WalkDir};

/// The contents, or why there are none.
pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let too_large = || format!("it is larger than {max_bytes} bytes");
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > max_bytes) {
        return Err(too_large());
    }
    let length = file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if length as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) }
}

/// `path` if it is a file. For a folder, the files below it with this ending, outside hidden and build folders.
pub fn find(path: &Path, ending: &str) -> impl Iterator<Item = Result<PathBuf, String>> {
    let is_wanted = |entry: &DirEntry| {
        let name = entry.file_name().to_string_lossy();
        entry.depth() == 0 || !(name.starts_with('.') || name == "target" || name == "node_modules")
    };
    WalkDir::new(path).sort_by_file_name().into_iter().filter_entry(is_wanted).filter_map(move |entry| match entry {
        Ok(entry) => {
            let has_ending = entry.depth() == 0 || entry.path().extension().is_some_and(|own| own == ending);
            let found = entry.path().strip_prefix(".").unwrap_or(entry.path());
            (has_ending && entry.path().is_file()).then(|| Ok(found.to_owned()))
        }
        Err(error) => {
            let cause = error.io_error().map_or_else(|| error.to_string(), ToString::to_string);
            Some(Err(format!("cannot read {}: {cause}", error.path().unwrap_or(path).display())))
        }
    })
}
