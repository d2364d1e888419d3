//! Reads a spec's files and follows its `use` items.

use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::{Diagnostic, Source};
use crate::digest::Digest;
use crate::span::Span;
use crate::syntax::ast::{Item, Name};
use crate::syntax::{MAX_SPEC_BYTES, Piece, Tree, library};

/// The largest data file.
pub const MAX_FILE_BYTES: u64 = 256 << 20;
/// The checker explains a spec that is somewhat too long. One far too long is not even read.
pub const MAX_SOURCE_BYTES: u64 = 16 * MAX_SPEC_BYTES as u64;
const MAX_FILES: usize = 256;
const MAX_DIAGNOSTICS: usize = 500;

/// The only way in which checking reaches the outside.
pub trait Files {
    /// The file's contents, or why there are none. A file on disk of more than `max_bytes` is not read.
    fn read(&self, path: &Path, max_bytes: u64) -> Result<Arc<[u8]>, String>;

    /// The tree of the file that was read from `path` as `text`, and is file `number` of the spec.
    fn parse(&self, _path: &Path, text: &str, number: usize) -> Arc<Tree> {
        Arc::new(Tree::new(text, number))
    }

    /// The same for one of [`library::MODULES`].
    fn parse_module(&self, module: usize, number: usize) -> Arc<Tree> {
        Arc::new(Tree::new(library::MODULES[module].1, number))
    }

    /// Whether demonstrations are read. No claim depends on them.
    fn has_demonstrations(&self) -> bool {
        true
    }
}

pub(super) struct Loader<'f> {
    pub files: &'f dyn Files,
    paths: Vec<PathBuf>,
    library_files: Vec<usize>,
    pub sources: Vec<Source>,
    pub diagnostics: Vec<Diagnostic>,
    /// A file is missing, so names and items that seem to be missing may be in it.
    pub incomplete: bool,
    pub demonstrations: Option<PathBuf>,
    /// Of the text of each of the spec's items.
    pub digests: Vec<Digest>,
}

/// Drops `.` and resolves `..`, so that one file has one name.
fn tidy(path: &Path) -> PathBuf {
    let mut tidied = PathBuf::new();
    for part in path.components().filter(|part| *part != Component::CurDir) {
        if part == Component::ParentDir && tidied.file_name().is_some() {
            tidied.pop();
        } else {
            tidied.push(part);
        }
    }
    tidied
}

impl<'f> Loader<'f> {
    pub fn new(files: &'f dyn Files) -> Self {
        Self {
            files,
            paths: Vec::new(),
            library_files: Vec::new(),
            sources: Vec::new(),
            diagnostics: Vec::new(),
            incomplete: false,
            demonstrations: None,
            digests: Vec::new(),
        }
    }

    pub fn report<T>(&mut self, diagnostic: Diagnostic) -> Option<T> {
        let room = self.diagnostics.len() < MAX_DIAGNOSTICS;
        let needed = || diagnostic.is_error() && !self.diagnostics.iter().any(Diagnostic::is_error);
        if (room || needed()) && !self.diagnostics.contains(&diagnostic) {
            self.diagnostics.push(diagnostic);
        }
        None
    }

    /// The path that `name` means where it is written.
    pub fn resolve(&self, name: &str, written_at: Span) -> PathBuf {
        self.paths[written_at.file].parent().unwrap_or(Path::new("")).join(name)
    }

    /// The contents of a data file.
    pub fn read_bytes(&mut self, path: &Path, named_at: Span) -> Option<Arc<[u8]>> {
        self.read_at_most(path, MAX_FILE_BYTES, named_at)
    }

    fn read_at_most(&mut self, path: &Path, max_bytes: u64, named_at: Span) -> Option<Arc<[u8]>> {
        self.files.read(path, max_bytes).map(Some).unwrap_or_else(|reason| {
            let hint =
                if self.paths.is_empty() { "check the path" } else { "a path is relative to the file that names it" };
            self.report(Diagnostic::error(named_at, format!("cannot read {}: {reason}", path.display()), hint))
        })
    }

    /// A file's text, and whether some bytes were not valid.
    pub fn read(&mut self, path: &Path, max_bytes: u64, named_at: Span) -> Option<(String, bool)> {
        let bytes = self.read_at_most(path, max_bytes, named_at)?;
        let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
        Some((text.into_owned(), malformed))
    }

    pub fn load_spec(&mut self, path: &Path) -> Vec<Arc<Item>> {
        let mut items = Vec::new();
        self.incomplete |= self.load(path, Span::default(), &mut items).is_none();
        items
    }

    /// Whether a span lies in the standard library, where a spec's names hide no built-in one.
    pub fn is_library(&self, span: Span) -> bool {
        self.library_files.contains(&span.file)
    }

    /// Adds the one function that `std::module::name` means.
    fn import(&mut self, path: &[Name], items: &mut Vec<Arc<Item>>) -> Option<()> {
        let modules = library::MODULES.map(|(module, _)| format!("`std::{module}`")).join(", ");
        let found = match path {
            [root, module, name] if root.text == "std" => {
                library::MODULES.iter().position(|known| known.0 == module.text).zip(Some(name))
            }
            _ => None,
        };
        let Some((index, wanted)) = found else {
            let hint = format!("write `use std::vehicles::bicycle`; the modules are {modules}");
            return self.report(Diagnostic::error(path[0].span.to(path[path.len() - 1].span), "unknown module", hint));
        };
        let (module, text) = library::MODULES[index];
        let name = format!("std::{module}");
        let file =
            self.library_files.iter().copied().find(|&file| self.sources[file].name == name).unwrap_or_else(|| {
                self.library_files.push(self.paths.len());
                self.paths.push(PathBuf::from(&name));
                self.sources.push(Source { name: name.clone(), text: text.into() });
                self.paths.len() - 1
            });
        let name_of = |item: &Item| if let Item::Fn { name, .. } = item { name.text.clone() } else { String::new() };
        let tree = self.files.parse_module(index, file);
        let Some(Piece { item: function, .. }) = tree.pieces.iter().find(|piece| name_of(&piece.item) == wanted.text)
        else {
            let hint = format!("it has `{}`", tree.items().map(name_of).collect::<Vec<_>>().join("`, `"));
            return self.report(Diagnostic::error(wanted.span, format!("`{name}` has no `{}`", wanted.text), hint));
        };
        if !items.contains(function) {
            items.push(function.clone());
            self.digests.push(Digest::of(&(name, &wanted.text)));
        }
        Some(())
    }

    /// Adds a file's items, with those of the files that it uses in their place. A file counts once.
    fn load(&mut self, path: &Path, named_at: Span, items: &mut Vec<Arc<Item>>) -> Option<()> {
        if self.paths.iter().any(|known| tidy(known) == tidy(path)) {
            return Some(());
        }
        let (text, malformed) = self.read(path, MAX_SOURCE_BYTES, named_at)?;
        let total = text.len() + self.sources.iter().map(|source| source.text.len()).sum::<usize>();
        if total > MAX_SPEC_BYTES || self.paths.len() >= MAX_FILES {
            let message = format!("{} takes the spec past {MAX_SPEC_BYTES} bytes or {MAX_FILES} files", path.display());
            return self.report(Diagnostic::error(named_at, message, "put long lists of obstacles in a CSV file"));
        }
        let file = self.paths.len();
        self.paths.push(path.to_owned());
        self.sources.push(Source { name: tidy(path).display().to_string(), text: text.as_str().into() });
        if let Some(start) = text.find('\u{fffd}').filter(|_| malformed) {
            let span = Span { file, start, end: start + '\u{fffd}'.len_utf8() };
            return self.report(Diagnostic::error(span, "this file is not valid UTF-8", "save it as UTF-8"));
        }
        let tree = self.files.parse(path, &text, file);
        self.diagnostics.extend(tree.errors().cloned());
        for Piece { item, digest, .. } in &tree.pieces {
            match &**item {
                Item::UseFile { path } => {
                    self.incomplete |= self.load(&self.resolve(&path.text, path.span), path.span, items).is_none();
                }
                Item::UseLibrary { path } => self.incomplete |= self.import(path, items).is_none(),
                _ => {
                    items.push(item.clone());
                    self.digests.push(*digest);
                }
            }
        }
        Some(())
    }
}
