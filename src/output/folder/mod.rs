//! Replaces a build's output so that nothing of the user's is lost, and no reader or kill ever sees half a file.

mod ownership;
mod staging;

use std::fs::{self, Permissions};
use std::io;
use std::path::{Path, PathBuf};

use rayon::prelude::*;

use crate::digest::Digest;
use crate::error::Error;
use ownership::{Checksums, Origin};
use staging::{Lock, Staging};

/// Holds copies of the files that may have been edited.
const PREVIOUS: &str = ".rav-previous";

/// What [`Build::write`](crate::Build::write) wrote.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Written {
    /// Each file and its size.
    pub files: Vec<(PathBuf, usize)>,
    /// The files of the build before that this one does not write.
    pub removed: Vec<PathBuf>,
    /// The folder with copies of the files that were replaced or removed although they had no checksum.
    pub previous: Option<PathBuf>,
    /// What the constant tables of `controller.c` take once it is compiled.
    pub table_bytes: Option<usize>,
}

/// A file of rav's that the new output replaces or removes.
struct Old {
    name: String,
    origin: Origin,
    permissions: Permissions,
    /// The new output has no such file. If it stayed, it would seem to be proven too.
    is_stale: bool,
}

struct Replacement<'a> {
    /// As the user names it.
    folder: &'a Path,
    real: PathBuf,
    files: &'a [(String, Vec<u8>)],
    earlier: Checksums,
}

fn refusal(path: impl Into<PathBuf>, reason: &str) -> Error {
    Error::io(path)(io::Error::other(format!("{reason}, or choose another output folder")))
}

fn names_in(folder: &Path) -> io::Result<Vec<std::ffi::OsString>> {
    let mut names: Vec<_> = fs::read_dir(folder)?.map(|entry| Ok(entry?.file_name())).collect::<io::Result<_>>()?;
    names.sort();
    Ok(names)
}

/// Puts `files` in the place of the output that `folder` holds, or refuses before it changes anything.
pub(super) fn replace(
    folder: &Path,
    files: &[(String, Vec<u8>)],
    inputs: &[&PathBuf],
    pool: Option<&rayon::ThreadPool>,
) -> Result<Written, Error> {
    if files.is_empty() {
        return Ok(Written::default());
    }
    let real = fs::create_dir_all(folder).and_then(|()| folder.canonicalize()).map_err(Error::io(folder))?;
    // Outside the pool, whose threads the holder of the lock may need.
    let _lock = Lock::wait_for(&real).map_err(Error::io(folder))?;
    if real.metadata().map_err(Error::io(folder))?.permissions().readonly() {
        return Err(refusal(folder, "it is write-protected; allow writing"));
    }
    let replacement = Replacement { folder, earlier: Checksums::read(&real), real, files };
    let run = || replacement.run(inputs);
    pool.map_or_else(run, |pool| pool.install(run))
}

impl Replacement<'_> {
    fn run(&self, inputs: &[&PathBuf]) -> Result<Written, Error> {
        let digests = self.files.par_iter().map(|(name, bytes)| (name.clone(), Digest::of_bytes(bytes)));
        let (old, digests) = rayon::join(|| self.survey(inputs), || digests.collect::<Vec<_>>());
        let old = old?;
        let checksums = digests.into_iter().collect();
        self.real.ancestors().take(2).for_each(Staging::sweep);
        let previous = self.keep_copies(&old).map_err(Error::io(self.folder))?;
        if self.swap_folders(&old, &checksums).is_none() {
            self.rename_files(&old, &checksums).map_err(Error::io(self.folder))?;
        }
        Ok(Written {
            files: self.files.iter().map(|(name, bytes)| (self.folder.join(name), bytes.len())).collect(),
            removed: old.iter().filter(|old| old.is_stale).map(|old| self.folder.join(&old.name)).collect(),
            previous,
            table_bytes: None,
        })
    }

    /// The files that are about to go, or why one of them must not.
    fn survey(&self, inputs: &[&PathBuf]) -> Result<Vec<Old>, Error> {
        let inputs: Vec<_> = inputs.iter().filter_map(|input| input.canonicalize().ok()).collect();
        let is_input = |name: &str| inputs.contains(&self.real.join(name));
        let new: Vec<_> = self.files.iter().map(|file| file.0.clone()).chain([Checksums::FILE.to_owned()]).collect();
        if let Some(name) = new.iter().find(|name| is_input(name)) {
            return Err(refusal(self.folder.join(name), "the spec reads this file; move it"));
        }
        let summarised = ownership::summarised_names(&self.real);
        let present = names_in(&self.real).map_err(Error::io(self.folder))?;
        let stale: Vec<_> = (present.into_iter().filter_map(|name| name.into_string().ok()))
            .filter(|name| (self.earlier.lists(name) || summarised.contains(name)) && !new.contains(name))
            .filter(|name| !is_input(name))
            .collect();
        let names = new.par_iter().map(|name| (name, false)).chain(stale.par_iter().map(|name| (name, true)));
        // In order, so that the same refusal comes first each time.
        let found: Vec<_> = names.map(|(name, is_stale)| self.inspect(name, is_stale)).collect();
        found.into_iter().filter_map(Result::transpose).collect()
    }

    fn inspect(&self, name: &str, is_stale: bool) -> Result<Option<Old>, Error> {
        let path = self.folder.join(name);
        let metadata = match path.symlink_metadata() {
            Err(error) if error.kind() == io::ErrorKind::NotFound => return Ok(None),
            other => other.map_err(Error::io(&path))?,
        };
        let new = self.files.iter().find(|file| file.0 == name).map(|file| &file.1[..]);
        let origin = match metadata.is_file() {
            true => self.earlier.origin(name, &fs::read(&path).map_err(Error::io(&path))?, new),
            false => Origin::Foreign,
        };
        let permissions = metadata.permissions();
        match origin {
            Origin::Foreign if is_stale => Ok(None),
            Origin::Foreign if metadata.is_symlink() => Err(refusal(path, "it is a link; move or delete it")),
            Origin::Foreign => Err(refusal(path, "rav did not write it; move or delete it")),
            Origin::Edited => Err(refusal(path, "it has changed since rav wrote it; move or delete it")),
            _ if permissions.readonly() => Err(refusal(path, "it is write-protected; allow writing")),
            _ => Ok(Some(Old { name: name.to_owned(), origin, permissions, is_stale })),
        }
    }

    /// Copies the files that no checksum vouches for into a new folder, if there are any.
    fn keep_copies(&self, old: &[Old]) -> io::Result<Option<PathBuf>> {
        let mut doubtful = old.iter().filter(|old| old.origin == Origin::Marked).peekable();
        if doubtful.peek().is_none() {
            return Ok(None);
        }
        let mut copies = self.folder.join(PREVIOUS);
        let mut count = 1;
        while copies.symlink_metadata().is_ok() {
            count += 1;
            copies.set_file_name(format!("{PREVIOUS}-{count}"));
        }
        fs::create_dir(&copies)?;
        doubtful.try_for_each(|old| fs::copy(self.real.join(&old.name), copies.join(&old.name)).map(drop))?;
        Ok(Some(copies))
    }

    fn stage_file(staging: &Staging, name: &str, bytes: &[u8], old: &[Old]) -> io::Result<()> {
        let mut file = fs::File::create(staging.path().join(name))?;
        if let Some(old) = old.iter().find(|old| old.name == name) {
            file.set_permissions(old.permissions.clone())?;
        }
        io::Write::write_all(&mut file, bytes)
    }

    fn stage_in(&self, parent: &Path, old: &[Old]) -> io::Result<Staging> {
        let staging = Staging::new_in(parent)?;
        self.files.par_iter().try_for_each(|(name, bytes)| Self::stage_file(&staging, name, bytes, old))?;
        Ok(staging)
    }

    /// Replaces the whole folder in one step. Absent, with nothing changed, where that cannot be done.
    fn swap_folders(&self, old: &[Old], checksums: &Checksums) -> Option<()> {
        let others_in = |folder: &Path| {
            let names = names_in(folder).ok()?.into_iter();
            Some(names.filter(|name| old.iter().all(|old| *name != *old.name)).collect::<Vec<_>>())
        };
        // A folder that holds anything else, or that this process stands in, must stay the same folder.
        if !others_in(&self.real)?.is_empty() || std::env::current_dir().ok()? == self.real {
            return None;
        }
        let staging = self.stage_in(self.real.parent()?, old).ok()?;
        Self::stage_file(&staging, Checksums::FILE, checksums.text().as_bytes(), old).ok()?;
        staging.swap_with(&self.real).ok()?;
        // What another program saved in the meantime goes back.
        for name in others_in(staging.path()).into_iter().flatten() {
            fs::rename(staging.path().join(&name), self.real.join(&name)).ok();
        }
        Some(())
    }

    fn rename_files(&self, old: &[Old], checksums: &Checksums) -> io::Result<()> {
        let staging = self.stage_in(&self.real, old)?;
        let install = |name: &str| fs::rename(staging.path().join(name), self.real.join(name));
        let record = |checksums: &Checksums| {
            Self::stage_file(&staging, Checksums::FILE, checksums.text().as_bytes(), old)?;
            install(Checksums::FILE)
        };
        // Whenever a kill comes, the next build knows each file for rav's own: by a checksum, or else by its mark.
        record(&self.earlier.with_successors(checksums))?;
        old.iter().filter(|old| old.is_stale).try_for_each(|old| fs::remove_file(self.real.join(&old.name)))?;
        self.files.iter().try_for_each(|(name, _)| install(name))?;
        record(checksums)
    }
}
