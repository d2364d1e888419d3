//! Follows the files that a spec has read, for `--watch` and for the language server.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use notify::{Event, RecommendedWatcher, RecursiveMode, Watcher};

/// As on Linux. More are most likely a loop.
const MAX_LINKS: usize = 40;

/// The names under which events about some files arrive.
#[derive(Clone, Default, PartialEq)]
struct Names {
    /// Each file and the one that it links to. If its folder does not exist yet, the first missing folder stands for it.
    files: HashSet<PathBuf>,
    /// The folders and links on the way to them. Replacing one replaces the file.
    routes: HashSet<PathBuf>,
}

impl Names {
    fn of(paths: &[PathBuf]) -> Self {
        let mut names = Self::default();
        paths.iter().flat_map(std::path::absolute).for_each(|path| names.add(path));
        names
    }

    /// Links are followed one by one, since what they lead to may be missing for now.
    fn add(&mut self, mut path: PathBuf) {
        for _ in 0..MAX_LINKS {
            let in_real_folder = |path: &Path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?));
            let mut steps = path.ancestors().filter_map(in_real_folder);
            self.files.extend(steps.next());
            self.routes.extend(steps);
            let resolve = |link: &Path| {
                let target = link.with_file_name(link.read_link().ok()?);
                Some(target.iter().chain(path.strip_prefix(link).ok()?).collect())
            };
            let Some(resolved) = path.ancestors().find_map(resolve) else { return };
            path = resolved;
        }
    }
}

#[derive(Default)]
struct Followed {
    names: Names,
    /// A watched folder may have been replaced, and the system goes on watching the old one.
    has_moved: bool,
}

fn lock(followed: &Mutex<Followed>) -> MutexGuard<'_, Followed> {
    followed.lock().unwrap_or_else(PoisonError::into_inner)
}

pub struct FileWatcher {
    followed: Arc<Mutex<Followed>>,
    on_change: Arc<dyn Fn() + Send + Sync>,
    watcher: Option<RecommendedWatcher>,
}

impl FileWatcher {
    /// `on_change` is called from another thread.
    pub fn new(on_change: impl Fn() + Send + Sync + 'static) -> Self {
        Self { followed: Arc::default(), on_change: Arc::new(on_change), watcher: None }
    }

    /// Follows these files and no others. If it returns true, an earlier change to one of them may have gone unseen.
    pub fn follow(&mut self, paths: &[PathBuf]) -> Result<bool, String> {
        let mut outcome = Ok(false);
        // Folders may come and go while the watches are set.
        loop {
            let names = Names::of(paths);
            let mut followed = lock(&self.followed);
            if followed.names == names && !followed.has_moved {
                return outcome;
            }
            *followed = Followed { names: names.clone(), has_moved: false };
            drop(followed);
            outcome = self.watch(&names).map(|()| true);
        }
    }

    fn watch(&mut self, names: &Names) -> Result<(), String> {
        let folders_of = |names: &HashSet<PathBuf>| -> HashSet<_> {
            names.iter().filter_map(|name| Some(name.parent()?.to_owned())).collect()
        };
        // Editors replace a file by renaming another, which only its folder sees.
        let folders = folders_of(&names.files);
        // Other systems would report all that happens anywhere below these.
        let outer_folders = if cfg!(target_os = "linux") { folders_of(&names.routes) } else { HashSet::new() };
        let watcher = self.watcher.insert(self.start().map_err(|error| format!("cannot watch files: {error}"))?);
        for folder in outer_folders.difference(&folders) {
            watcher.watch(folder, RecursiveMode::NonRecursive).ok();
        }
        let failures = folders.iter().filter_map(|folder| {
            let error = watcher.watch(folder, RecursiveMode::NonRecursive).err()?;
            Some(format!("cannot watch {}: {error}", folder.display()))
        });
        failures.min().map_or(Ok(()), Err)
    }

    fn start(&self) -> notify::Result<RecommendedWatcher> {
        let followed = self.followed.clone();
        let on_change = self.on_change.clone();
        notify::recommended_watcher(move |event: notify::Result<Event>| {
            let Some(event) = event.ok().filter(|event| !event.kind.is_access()) else { return };
            let concerns = |names: &HashSet<PathBuf>| event.paths.iter().any(|path| names.contains(path));
            let mut followed = lock(&followed);
            let has_moved = event.need_rescan() || concerns(&followed.names.routes);
            followed.has_moved |= has_moved;
            if has_moved || concerns(&followed.names.files) {
                on_change();
            }
        })
    }
}
