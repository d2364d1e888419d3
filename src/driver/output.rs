//! Replaces a build's output so that no reader, and no kill, ever sees half of it.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;

/// Writes the files beside the old ones, then swaps the folders, or else renames them one by one.
pub(super) fn replace(folder: &Path, files: &[(String, Vec<u8>)], inputs: &[PathBuf]) -> Result<(), Error> {
    if files.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let real = folder.canonicalize().map_err(Error::io(folder))?;
    let mut inputs = inputs.iter().filter_map(|input| input.canonicalize().ok());
    if let Some(input) = inputs.find(|input| files.iter().any(|(name, _)| real.join(name) == *input)) {
        return Err(Error::io(input)(std::io::Error::other("the spec reads this file; choose another output folder")));
    }
    let is_ours = |entry: std::io::Result<fs::DirEntry>| {
        entry.is_ok_and(|entry| files.iter().any(|(name, _)| entry.file_name() == **name) && entry.path().is_file())
    };
    // A folder that holds anything else, or that this process stands in, must stay the same folder.
    let replaceable = fs::read_dir(&real).is_ok_and(|mut entries| entries.all(is_ours))
        && std::env::current_dir().is_ok_and(|here| here != real);
    let stage_in = |parent: &Path| {
        let staging = tempfile::Builder::new().prefix(".rav-staging-").tempdir_in(parent)?;
        files.iter().try_for_each(|(name, contents)| fs::write(staging.path().join(name), contents)).map(|()| staging)
    };
    if let Some(staging) = real.parent().filter(|_| replaceable).and_then(|parent| stage_in(parent).ok())
        && swap(staging.path(), &real).is_ok()
    {
        return Ok(());
    }
    let staging = stage_in(&real).map_err(Error::io(folder))?;
    files.iter().try_for_each(|(name, _)| {
        fs::rename(staging.path().join(name), real.join(name)).map_err(Error::io(folder.join(name)))
    })
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
fn swap(staging: &Path, folder: &Path) -> std::io::Result<()> {
    use rustix::fs::{CWD, RenameFlags, renameat_with};
    fs::set_permissions(staging, fs::metadata(folder)?.permissions())?;
    Ok(renameat_with(CWD, staging, CWD, folder, RenameFlags::EXCHANGE)?)
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
fn swap(_: &Path, _: &Path) -> std::io::Result<()> {
    Err(std::io::ErrorKind::Unsupported.into())
}
