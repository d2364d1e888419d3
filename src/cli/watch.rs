//! `--watch`: builds again when a file that the last build read changes, and cancels an outdated build.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, mpsc};
use std::time::Duration;

use notify::{Event, RecursiveMode, Watcher};

use super::{Builder, Exit, note, refuse};

/// An editor saves in several steps. A build starts once they have paused for this long.
const SETTLE: Duration = Duration::from_millis(15);

/// The names under which events about `path` arrive: its own, and that of the file that it links to.
/// If its folder does not exist yet, the first missing folder stands for it.
fn aliases(path: &Path) -> impl Iterator<Item = PathBuf> {
    let absolute = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let in_real_folder =
        absolute.ancestors().find_map(|path| Some(path.parent()?.canonicalize().ok()?.join(path.file_name()?)));
    in_real_folder.into_iter().chain(path.canonicalize())
}

pub fn watch(builder: &mut Builder) -> Exit {
    let watched: Arc<Mutex<HashSet<PathBuf>>> = Arc::default();
    let ((changes, changed), canceller, files) = (mpsc::channel(), builder.compiler.canceller(), watched.clone());
    let on_event = move |event: notify::Result<Event>| {
        let concerns =
            |event: &Event| files.lock().is_ok_and(|files| event.paths.iter().any(|path| files.contains(path)));
        if event.is_ok_and(|event| event.need_rescan() || (!event.kind.is_access() && concerns(&event))) {
            canceller.cancel();
            changes.send(()).ok();
        }
    };
    let mut watcher = match notify::recommended_watcher(on_event) {
        Ok(watcher) => watcher,
        Err(error) => return refuse(format!("cannot watch files: {error}")),
    };
    loop {
        // The files are followed before the build reads them, so no edit falls in between.
        builder.compiler.check(&builder.args.spec);
        let files: HashSet<_> = builder.compiler.files_read().iter().flat_map(|path| aliases(path)).collect();
        // Editors replace a file by renaming another, which only its folder sees.
        for folder in files.iter().filter_map(|file| file.parent()).collect::<HashSet<_>>() {
            if let Err(error) = watcher.watch(folder, RecursiveMode::NonRecursive) {
                return refuse(format!("cannot watch {}: {error}", folder.display()));
            }
        }
        let read = builder.compiler.files_read().to_vec();
        watched.lock().into_iter().for_each(|mut watched| watched.clone_from(&files));
        if builder.build().is_none() || builder.compiler.files_read() != read {
            while changed.recv_timeout(SETTLE).is_ok() {}
            continue;
        }
        note("watching for changes; press Ctrl-C to stop\n\n");
        if changed.recv().is_err() {
            return refuse("the file watcher stopped");
        }
        while changed.recv_timeout(SETTLE).is_ok() {}
    }
}
