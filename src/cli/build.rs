//! `rav build`.

use std::path::PathBuf;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use rav::{Compiler, Error, Pass};

use super::exit::{Exit, refuse, refuse_or_show};
use super::options::Tuning;
use super::progress::Bar;
use super::report;
use super::terminal::{self, note, print, show};
use crate::watch::FileWatcher;

/// An editor saves in several steps. A build starts once they have paused for this long.
const SETTLE: Duration = Duration::from_millis(15);

#[derive(clap::Args)]
pub struct Args {
    spec: PathBuf,
    /// The folder for the output
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tuning: Tuning,
    /// Stop after this pass; before `compose`, no file is written
    #[arg(long, value_name = "PASS", value_parser = pass_parser(), default_value = "prove")]
    until: Pass,
    /// Print this pass's IR
    #[arg(long, value_name = "PASS", value_parser = pass_parser())]
    emit: Option<Pass>,
    /// Build again whenever a file of the spec changes
    #[arg(long)]
    watch: bool,
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::ALL.map(Pass::name))
        .try_map(|name| Pass::ALL.into_iter().find(|pass| pass.name() == name).ok_or("unknown pass"))
}

pub fn run(args: Args) -> Exit {
    Builder::new(args).map_or_else(|exit| exit, Builder::run)
}

struct Builder {
    args: Args,
    compiler: Compiler,
    bar: Arc<Bar>,
}

impl Builder {
    fn new(args: Args) -> Result<Self, Exit> {
        if let Some(pass) = args.emit.filter(|&pass| pass > args.until) {
            return Err(refuse(format!("`--emit {pass}` needs a pass that `--until {}` leaves out", args.until)));
        }
        let (compiler, bar) = args.tuning.compiler().map_err(refuse)?;
        Ok(Self { args, compiler, bar })
    }

    fn run(mut self) -> Exit {
        let exit = if self.args.watch { self.watch() } else { self.build().unwrap_or(Exit::Unproven) };
        // The process is about to end, and freeing every table first would only delay that.
        std::mem::forget(self);
        exit
    }

    /// One build, reported. `None` if it was cancelled.
    fn build(&mut self) -> Option<Exit> {
        let result = self.compiler.build_until(&self.args.spec, self.args.until);
        self.bar.hide();
        let build = match result {
            Ok(build) => build,
            Err(Error::Cancelled) => return None,
            Err(other) => return Some(refuse_or_show(other)),
        };
        show(&build.diagnostics);
        let written = match build.write(&self.args.out) {
            Ok(written) => written,
            Err(error) => return Some(refuse(error)),
        };
        note(&report::losses(&written));
        let ir = self.args.emit.and_then(|pass| build.emit(pass));
        match ir {
            _ if self.args.json => print(&report::json(&build, &written, ir)),
            Some(ir) => print(&ir),
            None => print(&report::text(&build, &written)),
        }
        Some(if build.diagnostics.has_errors() { Exit::Unproven } else { Exit::Proven })
    }

    /// Builds again when a file that the last build read changes, and cancels an outdated build.
    fn watch(&mut self) -> Exit {
        let (changes, changed) = mpsc::channel();
        let canceller = self.compiler.canceller();
        let mut watcher = FileWatcher::new(move || {
            canceller.cancel();
            changes.send(()).ok();
        });
        loop {
            // The files are followed before the build reads them, so no edit falls in between.
            self.compiler.check(&self.args.spec);
            let read = self.compiler.files_read().to_vec();
            if let Err(reason) = watcher.follow(&read) {
                return refuse(reason);
            }
            match self.build() {
                Some(exit) if !terminal::is_open() => return exit,
                Some(_) if self.compiler.files_read() == read => {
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
}
