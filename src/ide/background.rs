//! Builds on a thread and a database of its own, so that no keystroke waits for a pass.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::path::PathBuf;
use std::sync::Arc;

use crossbeam_channel::{Receiver, Sender};

use super::Results;
use crate::semantics::Checked;
use crate::{Canceller, Compiler, Diagnostic, Error, Options, Pass, Span};

/// Each file that a check tried to read, and what it held.
pub(super) type Inputs = Vec<(PathBuf, Option<Arc<[u8]>>)>;

pub struct Job {
    pub path: PathBuf,
    pub revision: u64,
    pub checked: Arc<Checked>,
    pub(super) inputs: Inputs,
    /// The files that are open in the editor.
    pub texts: BTreeMap<PathBuf, Arc<str>>,
    /// The states of the picture.
    pub axes: [usize; 2],
}

pub struct Report {
    pub revision: u64,
    /// Absent if a file has changed on disk since the spec was checked.
    pub results: Option<Results>,
}

pub struct Background {
    jobs: Sender<Option<Job>>,
    canceller: Canceller,
    /// For each job that is not replaced: the sets, and then the verdict.
    pub reports: Receiver<Report>,
}

impl Background {
    pub fn start() -> Result<Self, Error> {
        let ((jobs, inbox), (outbox, reports)) = (crossbeam_channel::unbounded(), crossbeam_channel::unbounded());
        let (started, start) = crossbeam_channel::bounded(1);
        let work = move || {
            // Here a priority belongs to one thread, and passes to those that it starts.
            #[cfg(target_os = "linux")]
            rustix::process::nice(10).ok();
            match Compiler::new(Options::default()) {
                Ok(compiler) => {
                    started.send(Ok(compiler.canceller())).ok();
                    Worker { compiler, inbox, outbox, unsaved: Vec::new() }.run();
                }
                Err(error) => _ = started.send(Err(error)),
            }
        };
        let failed = |error: &dyn std::fmt::Display| Error::Threads(error.to_string());
        std::thread::Builder::new().name("build".to_owned()).spawn(work).map_err(|error| failed(&error))?;
        Ok(Self { jobs, canceller: start.recv().map_err(|error| failed(&error))??, reports })
    }

    /// Cancels the running job, and starts `job` if there is one.
    pub fn replace(&self, job: Option<Job>) {
        // In this order, a cancelled build always finds its successor waiting.
        self.jobs.send(job).ok();
        self.canceller.cancel();
    }
}

impl Drop for Background {
    fn drop(&mut self) {
        self.replace(None);
    }
}

struct Worker {
    compiler: Compiler,
    inbox: Receiver<Option<Job>>,
    outbox: Sender<Report>,
    unsaved: Vec<PathBuf>,
}

impl Worker {
    fn run(mut self) {
        while let Ok(first) = self.inbox.recv() {
            let Some(job) = self.inbox.try_iter().last().unwrap_or(first) else { continue };
            if std::panic::catch_unwind(AssertUnwindSafe(|| self.build(&job))).is_err() {
                self.fail(&job, "the build failed unexpectedly");
            }
        }
    }

    fn report(&self, job: &Job, results: Option<Results>) {
        self.outbox.send(Report { revision: job.revision, results }).ok();
    }

    fn fail(&self, job: &Job, message: &str) {
        let error = Diagnostic::error(Span::default(), message, "run `rav build` for the details");
        self.report(job, Some(Results::invalid(vec![error])));
    }

    fn build(&mut self, job: &Job) {
        self.unsaved.drain(..).for_each(|path| self.compiler.forget_text(path));
        job.texts.iter().for_each(|(path, text)| self.compiler.set_text(path, text));
        self.unsaved.extend(job.texts.keys().cloned());
        let Some(spec) = &job.checked.spec else { return };
        let mut stages = [Pass::Assign, Pass::Prove].into_iter().peekable();
        while let Some(&last) = stages.peek().filter(|_| self.inbox.is_empty()) {
            let results = match self.compiler.build_until(&job.path, last) {
                // If no job is waiting, this was meant for an earlier one.
                Err(Error::Cancelled) => continue,
                Err(Error::Spec(diagnostics)) => Results::invalid(diagnostics.list),
                Err(other) => return self.fail(job, &other.to_string()),
                Ok(build) => match Results::new(&build, spec, job.axes, || self.inbox.is_empty()) {
                    Some(results) => results,
                    None => return,
                },
            };
            let is_current = self.compiler.contents_read() == job.inputs;
            let is_last = results.diagnostics.is_some();
            self.report(job, is_current.then_some(results));
            if is_last || !is_current {
                return;
            }
            stages.next();
        }
    }
}
