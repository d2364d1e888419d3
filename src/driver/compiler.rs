//! The library's entry point.

use std::panic::AssertUnwindSafe;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::Ordering;
use std::time::Instant;

use salsa::Setter;

use super::cache::Cache;
use super::claims::{self, Given, Subject};
use super::database::{Database, Db};
use super::keyed::{Keyed, key_of};
use super::queries::Problem;
use super::search::Search;
use super::session::{Cancelled, Canceller, Progress, Session};
use super::store::Store;
use super::{property, sources};
use crate::analyses::policy::Question;
use crate::diagnostic::Diagnostic;
use crate::digest::Digest;
use crate::error::{Diagnostics, Error};
use crate::output::{Build, Change, Record};
use crate::passes::Pass;
use crate::semantics::{Checked, MAX_SOURCE_BYTES};
use crate::spec::{Control, Spec};
use crate::{Answer, Rejection};

/// How a [`Compiler`] works. None of this changes what it produces.
#[derive(Clone, Default)]
pub struct Options {
    /// Zero for one on each core.
    pub threads: usize,
    /// Where results are kept for other processes. Without one, the compiler writes nothing by itself.
    pub cache: Option<Cache>,
    pub progress: Option<Arc<dyn Progress>>,
}

/// Checks and builds specs, and reuses what the last build and the cache hold.
pub struct Compiler {
    db: Database,
    pool: Arc<rayon::ThreadPool>,
    subject: Option<Subject>,
    given: Option<Given>,
    problems: Vec<Problem>,
    candidates: Vec<Problem>,
    files_read: Vec<PathBuf>,
    /// The statuses of the last whole build, with the key of its spec's path and grid.
    previous: Option<(Digest, Record)>,
}

impl Compiler {
    pub fn new(Options { threads, cache, progress }: Options) -> Result<Self, Error> {
        // The checker walks nested expressions, and unoptimised builds have large frames.
        const STACK_BYTES: usize = 32 << 20;
        let pool = rayon::ThreadPoolBuilder::new().num_threads(threads).stack_size(STACK_BYTES).build();
        Ok(Self {
            db: Database::new(Store::new(cache, Session::new(progress))),
            pool: Arc::new(pool.map_err(|error| Error::Threads(error.to_string()))?),
            subject: None,
            given: None,
            problems: Vec::new(),
            candidates: Vec::new(),
            files_read: Vec::new(),
            previous: None,
        })
    }

    /// Makes `text` the contents of `path` from now on, whatever the disk holds.
    pub fn set_text(&mut self, path: impl AsRef<Path>, text: &str) {
        self.db.set_unsaved(path.as_ref(), Some(text.as_bytes().into()));
    }

    /// Undoes [`Self::set_text`]: the disk's contents count again.
    pub fn forget_text(&mut self, path: impl AsRef<Path>) {
        self.db.set_unsaved(path.as_ref(), None);
    }

    pub fn canceller(&self) -> Canceller {
        self.db.session().canceller.clone()
    }

    /// Every file that the last check or build read, or tried to.
    pub fn files_read(&self) -> &[PathBuf] {
        &self.files_read
    }

    /// What each of [`Self::files_read`] held then, if it could be read.
    pub(crate) fn contents_read(&self) -> Vec<(PathBuf, Option<Arc<[u8]>>)> {
        self.files_read.iter().map(|path| (path.clone(), self.db.contents(path))).collect()
    }

    /// The checker's whole result. Its type may change in any release.
    pub fn load(&mut self, path: &Path) -> Arc<Checked> {
        self.db.refresh();
        let loaded = self.query(|db| sources::loaded(db, db.file(path, MAX_SOURCE_BYTES)).clone());
        self.files_read.clone_from(&loaded.paths);
        loaded.checked.clone()
    }

    /// The spec's errors and warnings. It runs no pass.
    pub fn check(&mut self, path: impl AsRef<Path>) -> Diagnostics {
        let checked = self.load(path.as_ref());
        Diagnostics { list: checked.diagnostics.clone(), sources: checked.sources.clone() }
    }

    /// Checks a build's output again, against the certificate's copy of the spec or else against `spec`.
    ///
    /// It gives a line for each claim. Of this compiler it uses only the threads.
    pub fn verify(&self, folder: impl AsRef<Path> + Sync, spec: Option<&Path>) -> Result<Vec<String>, Rejection> {
        self.pool.install(|| crate::verify::verify(folder.as_ref(), spec))
    }

    /// Decides a VNN-LIB property of an ONNX or .nnet network.
    pub fn vnnlib(&self, network: &Path, property: &Path, deadline: Option<Instant>) -> Result<Answer, Error> {
        self.pool.install(|| property::decide(network, property, deadline))
    }

    /// Runs every pass.
    pub fn build(&mut self, path: impl AsRef<Path>) -> Result<Build, Error> {
        self.build_until(path, Pass::Prove)
    }

    fn query<T: Send>(&self, query: impl FnOnce(&Database) -> T + Send) -> T {
        let db = self.db.clone();
        self.pool.install(move || query(&db))
    }

    fn verify_policy(&mut self, spec: &Spec, question: Question) -> Build {
        let question = Keyed::by_content(question);
        let given = match self.given {
            Some(given) if *given.question(&self.db) == question => given,
            Some(given) => {
                given.set_question(&mut self.db).to(question);
                given
            }
            None => *self.given.insert(Given::new(&self.db, question)),
        };
        self.query(|db| {
            let verification = db.session().run(Pass::Prove, || claims::verification(db, given));
            Build::given(spec, given.question(db), verification.value.clone())
        })
    }

    fn run(&mut self, spec: &Spec, last: Pass) -> Result<Build, Diagnostic> {
        let subject = *self.subject.get_or_insert_with(|| Subject::new(&self.db, spec.clone()));
        subject.set_spec(&mut self.db).to(spec.clone());
        let claims = self.query(|db| claims::run(db, subject, last))?;
        let resolved = spec.with_regions(&claims.regions());
        let mut build = match &spec.control {
            Control::Synthesised => {
                let mut search =
                    Search { db: &mut self.db, pool: &self.pool, problems: &mut self.problems, attempts: 0 };
                search.build(&resolved, last, &mut self.candidates).map_err(|failure| failure.describe(spec))?
            }
            Control::Given(law) if last == Pass::Prove => self.verify_policy(&resolved, Question::new(&resolved, law)),
            _ => Build::without_controller(spec, last),
        };
        build.add_claims(spec, claims);
        Ok(build)
    }

    /// Compares the statuses with those of the last whole build of this path on these cells, and records them for the next.
    fn record_statuses(&mut self, path: &Path, build: &Build) -> Option<Change> {
        let (record, cells) = build.record().zip(build.cell_map())?;
        let key = key_of(&(std::path::absolute(path).ok(), &cells.plant.grid, cells.layout));
        let cache = self.db.store.cache.as_ref();
        let own = self.previous.take().filter(|previous| previous.0 == key).map(|previous| previous.1);
        let previous = own.or_else(|| cache?.get(&key.to_string()));
        if let Some(cache) = cache.filter(|_| previous.as_ref() != Some(&record)) {
            cache.put(&key.to_string(), &record);
        }
        let change = previous.map(|previous| record.change_from(&previous));
        self.previous = Some((key, record));
        change
    }

    /// Runs the passes up to and including `last`.
    pub fn build_until(&mut self, path: impl AsRef<Path>, last: Pass) -> Result<Build, Error> {
        let checked = self.load(path.as_ref());
        let mut diagnostics = Diagnostics { list: checked.diagnostics.clone(), sources: checked.sources.clone() };
        let Some(spec) = &checked.spec else { return Err(Error::Spec(diagnostics)) };
        self.db.store.start_build();
        self.db.session().start_build();
        let result = std::panic::catch_unwind(AssertUnwindSafe(|| self.run(spec, last)));
        let was_cancelled = result.is_err() && self.canceller().0.swap(false, Ordering::Relaxed);
        let mut build = match result {
            Ok(Ok(build)) => build,
            Ok(Err(failure)) => {
                diagnostics.list.push(failure);
                return Err(Error::Spec(diagnostics));
            }
            Err(payload) if was_cancelled && payload.is::<Cancelled>() => return Err(Error::Cancelled),
            Err(payload) => std::panic::resume_unwind(payload),
        };
        diagnostics.list.append(&mut build.diagnostics.list);
        build.diagnostics = diagnostics;
        build.passes = self.db.session().reports(&build);
        build.pool = Some(self.pool.clone());
        build.inputs =
            self.files_read.iter().filter_map(|path| Some((path.clone(), self.db.contents(path)?))).collect();
        let log = build.inputs.iter().rposition(|input| Some(&input.0) == checked.demonstrations.as_ref());
        build.demonstrations = log.map(|log| build.inputs.remove(log).0);
        if last == Pass::Prove {
            build.change = self.record_statuses(path.as_ref(), &build);
        }
        self.db.store.cache.iter().for_each(Cache::trim);
        Ok(build)
    }
}
