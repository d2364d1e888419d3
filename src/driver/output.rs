//! Replaces a build's output so that no reader, and no kill, ever sees half of it.

use std::fs;
use std::path::{Path, PathBuf};

use super::Error;

/// The files that the build before wrote, by its summary.
fn earlier_files(folder: &Path) -> Vec<String> {
    let summary = crate::file::read(&folder.join("summary.json"), 1 << 26).ok();
    let Some(summary) = summary.and_then(|bytes| serde_json::from_slice::<serde_json::Value>(&bytes).ok()) else {
        return Vec::new();
    };
    let claims = [("lyapunov", "onnx"), ("stability", "csv")].into_iter().flat_map(|(kind, extension)| {
        summary[kind]
            .as_object()
            .into_iter()
            .flat_map(|claims| claims.keys())
            .map(move |name| format!("{name}.{extension}"))
    });
    let has_controller = summary["cells"]["total"].as_u64().is_some_and(|cells| cells > 0);
    claims
        .chain(
            ["controller.onnx", "controller.c", "controller.h"]
                .into_iter()
                .filter(|_| has_controller)
                .map(str::to_owned),
        )
        .collect()
}

/// Writes the files beside the old ones, then swaps the folders, or else renames them one by one.
///
/// What the build before wrote and this one does not is removed, since it would seem to be proven too.
pub(super) fn replace<'i>(
    folder: &Path,
    files: &[(String, Vec<u8>)],
    inputs: impl Iterator<Item = &'i PathBuf>,
) -> Result<(), Error> {
    if files.is_empty() {
        return Ok(());
    }
    fs::create_dir_all(folder).map_err(Error::io(folder))?;
    let (real, earlier) = (folder.canonicalize().map_err(Error::io(folder))?, earlier_files(folder));
    let inputs: Vec<_> = inputs.filter_map(|input| input.canonicalize().ok()).collect();
    let is_new = |path: &PathBuf| files.iter().any(|(name, _)| real.join(name) == *path);
    if let Some(input) = inputs.iter().find(|input| is_new(input)) {
        return Err(Error::io(input)(std::io::Error::other("the spec reads this file; choose another output folder")));
    }
    let is_stale =
        |path: &PathBuf| earlier.iter().any(|name| real.join(name) == *path) && !is_new(path) && !inputs.contains(path);
    let present: Vec<_> = fs::read_dir(&real)
        .and_then(|entries| entries.map(|entry| Ok(entry?.path())).collect())
        .map_err(Error::io(folder))?;
    // A folder that holds anything else, or that this process stands in, must stay the same folder.
    let replaceable = present.iter().all(|path| (is_new(path) || is_stale(path)) && path.is_file())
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
    })?;
    present.iter().filter(|path| is_stale(path)).try_for_each(|path| fs::remove_file(path).map_err(Error::io(path)))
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
