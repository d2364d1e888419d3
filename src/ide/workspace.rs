//! The open files, and the specs that they are part of.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use super::background::Inputs;
use super::imports::{is_same_file, users_of};
use super::{Index, Job, Results, Stage};
use crate::diagnostic::{Diagnostic, Source};
use crate::semantics::Checked;
use crate::span::Span;
use crate::syntax::library;
use crate::{Compiler, Error, Options};

/// A span that does not depend on one spec's numbering of files.
#[derive(Clone, Debug)]
pub struct Place<'a> {
    pub source: &'a Source,
    pub range: Range<usize>,
}

impl<'a> Place<'a> {
    pub fn path(&self) -> &'a Path {
        Path::new(&self.source.name)
    }
}

/// One version of a spec with all its files.
pub struct Analysis {
    pub path: PathBuf,
    pub checked: Arc<Checked>,
    /// No two analyses share one.
    pub revision: u64,
    /// They die with this version, so none is ever shown for other text.
    pub results: Option<Results>,
    inputs: Inputs,
    index: OnceCell<Index>,
}

impl Analysis {
    pub fn index(&self) -> &Index {
        self.index.get_or_init(|| Index::new(&self.checked.sources))
    }

    /// The number of one of its files.
    pub fn file(&self, path: &Path) -> Option<usize> {
        self.checked.sources.iter().position(|source| Path::new(&source.name) == path)
    }

    /// `text` as it is shown in one of its files. A file that it uses may be another spec's too, so there it is named.
    pub fn attributed(&self, file: usize, text: &str) -> String {
        match self.path.file_name().filter(|_| file > 0) {
            Some(name) => format!("{}: {text}", name.display()),
            None => text.to_owned(),
        }
    }

    /// The whole file that holds `span`.
    pub fn text(&self, span: Span) -> &str {
        &self.checked.sources[span.file].text
    }

    pub fn place(&self, span: Span) -> Place<'_> {
        Place { source: &self.checked.sources[span.file], range: span.range() }
    }

    pub fn stage(&self) -> Stage {
        let unbuilt = if self.checked.spec.is_some() { Stage::Building } else { Stage::Invalid };
        self.results.as_ref().map_or(unbuilt, |results| results.stage)
    }

    /// Each with the place to show it: one inside the standard library goes to the spec's own call.
    pub fn diagnostics(&self) -> impl Iterator<Item = (Span, &Diagnostic)> {
        let built = self.results.as_ref().and_then(|results| results.diagnostics.as_ref());
        built.unwrap_or(&self.checked.diagnostics).iter().map(|diagnostic| {
            let mut spans = [diagnostic.span].into_iter().chain(diagnostic.related.iter().map(|related| related.0));
            let own = spans.find(|span| library::module_of(&self.place(*span).source.name).is_none());
            (own.unwrap_or_default(), diagnostic)
        })
    }

    /// Where the name at the cursor is defined, or the start of the file that a `use` names.
    pub fn definition(&self, cursor: Span) -> Option<Span> {
        if let Some((_, number)) = self.index().mention_at(cursor) {
            return Some(self.index().definitions[number].span);
        }
        let import = self.index().imports.iter().find(|import| import.span.touches(cursor))?;
        let wanted = self.place(cursor).path().with_file_name(&import.text);
        let file = self.checked.sources.iter().position(|source| is_same_file(Path::new(&source.name), &wanted))?;
        Some(Span { file, start: 0, end: 0 })
    }
}

pub struct Workspace {
    compiler: Compiler,
    /// The open files.
    texts: BTreeMap<PathBuf, Arc<str>>,
    /// For each of them, the files that use it, open or not.
    users: BTreeMap<PathBuf, Vec<PathBuf>>,
    /// The paths with `..` by which specs read open files.
    aliases: BTreeMap<PathBuf, PathBuf>,
    /// The one that changed last comes first.
    specs: Vec<Analysis>,
    revisions: u64,
}

impl Workspace {
    pub fn new() -> Result<Self, Error> {
        let compiler = Compiler::new(Options { threads: 1, ..Options::default() })?;
        let (texts, users, aliases) = Default::default();
        Ok(Self { compiler, texts, users, aliases, specs: Vec::new(), revisions: 0 })
    }

    /// Opens a file or changes its text. Like [`Self::close`], it takes effect at the next [`Self::check`].
    pub fn set_text(&mut self, path: &Path, text: &str) {
        self.users.entry(path.to_owned()).or_insert_with(|| users_of(path, &[]));
        self.texts.insert(path.to_owned(), text.into());
    }

    pub fn close(&mut self, path: &Path) {
        self.texts.remove(path);
        self.users.remove(path);
        self.compiler.forget_text(path);
        self.aliases.extract_if(.., |_, real| real == path).for_each(|(alias, _)| self.compiler.forget_text(alias));
    }

    /// Looks again for the specs that use the open files.
    pub fn rescan(&mut self) {
        self.users.iter_mut().for_each(|(path, users)| *users = users_of(path, &[]));
    }

    fn unsaved(&self) -> BTreeMap<PathBuf, Arc<str>> {
        let aliased =
            self.aliases.iter().filter_map(|(alias, real)| Some((alias.clone(), self.texts.get(real)?.clone())));
        aliased.chain(self.texts.clone()).collect()
    }

    fn load(&mut self, path: &Path) -> Arc<Checked> {
        loop {
            let (checked, known) = (self.compiler.load(path), self.aliases.len());
            let indirect = |read: &&PathBuf| read.components().any(|part| part == Component::ParentDir);
            for read in self.compiler.files_read().iter().filter(indirect).cloned().collect::<Vec<_>>() {
                if let Some((real, text)) = self.texts.iter().find(|(open, _)| is_same_file(open, &read)) {
                    self.compiler.set_text(&read, text);
                    self.aliases.insert(read, real.clone());
                }
            }
            if self.aliases.len() == known {
                return checked;
            }
        }
    }

    /// Brings every spec up to date with the open files and the disk. A file that another uses is checked as its part.
    pub fn check(&mut self) {
        self.unsaved().iter().for_each(|(path, text)| self.compiler.set_text(path, text));
        let mut earlier = std::mem::take(&mut self.specs);
        let mut candidates: Vec<_> = self.users.values().flatten().chain(self.texts.keys()).cloned().collect();
        // What was a spec most likely still is, and then its parts need no check of their own.
        candidates.sort_by_key(|path| !earlier.iter().any(|spec| spec.path == *path));
        for path in candidates {
            if self.specs.iter().any(|spec| spec.file(&path).is_some()) {
                continue;
            }
            let checked = self.load(&path);
            let kept = earlier.extract_if(.., |spec| Arc::ptr_eq(&spec.checked, &checked)).next();
            let inputs = self.compiler.contents_read();
            let spec = match kept {
                Some(kept) => Analysis { inputs, ..kept },
                None => {
                    self.revisions += 1;
                    Analysis { path, checked, revision: self.revisions, results: None, inputs, index: OnceCell::new() }
                }
            };
            self.specs.retain(|part| spec.file(&part.path).is_none());
            self.specs.push(spec);
        }
        self.specs.retain(|spec| self.users.keys().any(|open| spec.file(open).is_some()));
        self.specs.sort_by_key(|spec| std::cmp::Reverse(spec.revision));
    }

    pub fn specs(&self) -> &[Analysis] {
        &self.specs
    }

    /// Every file that a spec has read or tried to, networks and tables included.
    pub fn files_read(&self) -> Vec<PathBuf> {
        let paths: BTreeSet<_> = self.specs.iter().flat_map(|spec| &spec.inputs).map(|input| &input.0).collect();
        paths.into_iter().cloned().collect()
    }

    /// The specs that hold this file, in the order of their paths, each with the file's number there.
    pub fn specs_of(&self, path: &Path) -> Vec<(&Analysis, usize)> {
        let mut specs: Vec<_> = self.specs.iter().filter_map(|spec| Some((spec, spec.file(path)?))).collect();
        specs.sort_by_key(|(spec, _)| &spec.path);
        specs
    }

    /// The first of [`Self::specs_of`].
    pub fn spec_of(&self, path: &Path) -> Option<(&Analysis, usize)> {
        self.specs_of(path).into_iter().next()
    }

    /// A workspace of all the specs that a rename in this file may touch, open or not: those that hold it, those that
    /// share a file with them, and so on. They are looked for near each file, and among `project`.
    pub fn around(&self, path: &Path, project: &[PathBuf]) -> Result<Self, Error> {
        let mut wide = Self { texts: self.texts.clone(), ..Self::new()? };
        let mut new_files = BTreeSet::from([path.to_owned()]);
        while !new_files.is_empty() {
            wide.users.extend(new_files.into_iter().map(|file| (file.clone(), users_of(&file, project))));
            wide.check();
            let sources = wide.specs.iter().flat_map(|spec| &spec.checked.sources);
            let files =
                sources.filter(|own| library::module_of(&own.name).is_none()).map(|own| PathBuf::from(&own.name));
            new_files = files.filter(|file| !wide.users.contains_key(file)).collect();
        }
        Ok(wide)
    }

    /// Makes the specs that hold this file wait for a build again.
    pub fn forget_results(&mut self, path: &Path) {
        for spec in self.specs.iter_mut().filter(|spec| spec.file(path).is_some()) {
            self.revisions += 1;
            (spec.revision, spec.results) = (self.revisions, None);
        }
    }

    /// Results for a revision that is gone are dropped.
    pub fn set_results(&mut self, revision: u64, results: Results) {
        if let Some(spec) = self.specs.iter_mut().find(|spec| spec.revision == revision) {
            spec.results = Some(results);
        }
    }

    /// The spec to build next.
    pub fn unfinished(&self) -> Option<&Analysis> {
        self.specs.iter().find(|spec| matches!(spec.stage(), Stage::Building | Stage::Proving))
    }

    pub fn job(&self, spec: &Analysis, axes: [usize; 2]) -> Job {
        Job {
            path: spec.path.clone(),
            revision: spec.revision,
            checked: spec.checked.clone(),
            inputs: spec.inputs.clone(),
            texts: self.unsaved(),
            axes,
        }
    }
}
