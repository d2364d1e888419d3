//! `--watch`: builds again when a file that the last build read changes, and cancels an outdated build.

use std::sync::mpsc;
use std::time::Duration;

use super::{Builder, Exit, note, refuse, terminal};
use crate::watch::FileWatcher;

/// An editor saves in several steps. A build starts once they have paused for this long.
const SETTLE: Duration = Duration::from_millis(15);

pub fn watch(builder: &mut Builder) -> Exit {
    let (changes, changed) = mpsc::channel();
    let canceller = builder.compiler.canceller();
    let mut watcher = FileWatcher::new(move || {
        canceller.cancel();
        changes.send(()).ok();
    });
    loop {
        // The files are followed before the build reads them, so no edit falls in between.
        builder.compiler.check(&builder.args.spec);
        let read = builder.compiler.files_read().to_vec();
        if let Err(reason) = watcher.follow(&read) {
            return refuse(reason);
        }
        match builder.build() {
            Some(exit) if !terminal::is_open() => return exit,
            Some(_) if builder.compiler.files_read() == read => {
                note("watching for changes; press Ctrl-C to stop\n\n");
                if changed.recv().is_err() {
                    return refuse("the file watcher stopped");
                }
            }
            _ => {}
        }
        while changed.recv_timeout(SETTLE).is_ok() {}
    }
}
