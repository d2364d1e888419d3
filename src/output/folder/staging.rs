//! Locks on folders, and the hidden folders in which an output is written before it takes its place.

use std::fs::{self, File};
use std::io;
use std::path::Path;

const PREFIX: &str = ".rav-staging-";

/// Keeps other builds out of a folder until it is dropped, or the process dies.
pub(super) struct Lock {
    _folder: Option<File>,
}

impl Lock {
    /// Waits for the folder. The lock is empty on a system that cannot lock one.
    pub fn wait_for(folder: &Path) -> io::Result<Self> {
        loop {
            let Ok(handle) = File::open(folder).and_then(|handle| handle.lock().map(|()| handle)) else {
                return fs::metadata(folder).map(|_| Self { _folder: None });
            };
            // The build that held the lock may have put another folder in this one's place.
            if system::is_same_file(&handle.metadata()?, &fs::metadata(folder)?) {
                return Ok(Self { _folder: Some(handle) });
            }
        }
    }
}

/// It is locked while it is in use, so an unlocked one was left by a killed build.
pub(super) struct Staging {
    folder: tempfile::TempDir,
    _lock: Lock,
}

impl Staging {
    pub fn new_in(parent: &Path) -> io::Result<Self> {
        loop {
            let folder = tempfile::Builder::new().prefix(PREFIX).tempdir_in(parent)?;
            match Lock::wait_for(folder.path()) {
                // Another build swept it before it was locked.
                Err(error) if error.kind() == io::ErrorKind::NotFound => {}
                lock => return Ok(Self { folder, _lock: lock? }),
            }
        }
    }

    pub fn path(&self) -> &Path {
        self.folder.path()
    }

    /// Removes the staging folders that killed builds left in `parent`. What resists is tried again by the next build.
    pub fn sweep(parent: &Path) {
        for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
            if entry.file_name().to_string_lossy().starts_with(PREFIX)
                && entry.file_type().is_ok_and(|kind| kind.is_dir())
                && let Ok(handle) = File::open(entry.path())
                && handle.try_lock().is_ok()
            {
                fs::remove_dir_all(entry.path()).ok();
            }
        }
    }

    /// Exchanges this folder and `other` in one step, if that changes neither the owner nor the mode of `other`.
    pub fn swap_with(&self, other: &Path) -> io::Result<()> {
        system::swap(self.path(), other)
    }
}

#[cfg(any(target_os = "linux", target_os = "macos"))]
mod system {
    use std::fs::{self, Metadata};
    use std::io;
    use std::os::unix::fs::MetadataExt;
    use std::path::Path;

    use rustix::fs::{CWD, RenameFlags, renameat_with};

    pub fn is_same_file(a: &Metadata, b: &Metadata) -> bool {
        (a.dev(), a.ino()) == (b.dev(), b.ino())
    }

    pub fn swap(staging: &Path, folder: &Path) -> io::Result<()> {
        let old = fs::metadata(folder)?;
        let new = fs::metadata(staging)?;
        if (old.uid(), old.gid()) != (new.uid(), new.gid()) {
            return Err(io::ErrorKind::PermissionDenied.into());
        }
        fs::set_permissions(staging, old.permissions())?;
        Ok(renameat_with(CWD, staging, CWD, folder, RenameFlags::EXCHANGE)?)
    }
}

#[cfg(not(any(target_os = "linux", target_os = "macos")))]
mod system {
    use std::fs::Metadata;
    use std::io;
    use std::path::Path;

    /// Without [`swap`], a path keeps its folder.
    pub fn is_same_file(_: &Metadata, _: &Metadata) -> bool {
        true
    }

    pub fn swap(_: &Path, _: &Path) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
