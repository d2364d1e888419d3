//! The editor's open documents, and how the protocol names a file or a place in one.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use super::lines::Lines;
use gen_lsp_types::{self as lsp, TextDocumentContentChangeEvent as Change, Uri};
use rav::Source;
use rav::digest::Digest;
use rav::ide::Place;
use rav::syntax::library;

/// A document that was never saved goes by its address.
pub fn path_of(uri: &Uri) -> PathBuf {
    uri.to_file_path().unwrap_or_else(|()| uri.as_str().replace('/', "_").into())
}

/// Editors open only files, so the embedded standard library is copied here when one is to show it.
fn library_folder() -> Option<PathBuf> {
    Some(dirs::cache_dir()?.join("rav-stdlib"))
}

pub fn is_library_copy(path: &Path) -> bool {
    library_folder().is_some_and(|folder| path.starts_with(folder))
}

fn library_copy(module: &str, text: &str) -> Option<PathBuf> {
    let folder = library_folder()?.join(Digest::of_bytes(text.as_bytes()).to_string());
    let path = folder.join(module).with_extension("rav");
    if !std::fs::read(&path).is_ok_and(|bytes| bytes == text.as_bytes()) {
        std::fs::remove_file(&path).ok();
        std::fs::create_dir_all(&folder).and_then(|()| std::fs::write(&path, text)).ok()?;
        let mut permissions = path.metadata().ok()?.permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(&path, permissions).ok();
    }
    Some(path)
}

#[derive(Default)]
pub struct Documents(HashMap<PathBuf, lsp::TextDocumentItem>);

impl Documents {
    pub fn open(&mut self, parameters: lsp::DidOpenTextDocumentParams) -> (PathBuf, &str) {
        let path = path_of(&parameters.text_document.uri);
        (path.clone(), &self.0.entry(path).insert_entry(parameters.text_document).into_mut().text)
    }

    pub fn change(&mut self, parameters: lsp::DidChangeTextDocumentParams) -> Result<(PathBuf, &str), &'static str> {
        let path = path_of(&parameters.text_document.text_document_identifier.uri);
        let document = self.0.get_mut(&path).ok_or("the document is not open")?;
        document.version = parameters.text_document.version;
        for change in parameters.content_changes {
            match change {
                Change::TextDocumentContentChangeWholeDocument(whole) => document.text = whole.text,
                Change::TextDocumentContentChangePartial(part) => {
                    let lines = Lines::new(&document.text, false);
                    let (start, end) = (lines.offset(part.range.start), lines.offset(part.range.end));
                    document.text.replace_range(start.min(end)..start.max(end), &part.text);
                }
            }
        }
        Ok((path, &document.text))
    }

    pub fn close(&mut self, parameters: lsp::DidCloseTextDocumentParams) -> PathBuf {
        let path = path_of(&parameters.text_document.uri);
        self.0.remove(&path);
        path
    }

    pub fn version(&self, uri: &Uri) -> Option<i32> {
        self.0.get(&path_of(uri)).map(|document| document.version)
    }

    pub fn lines<'s>(&self, source: &'s Source) -> Lines<'s> {
        let open = self.0.get(Path::new(&source.name));
        Lines::new(&source.text, open.is_some_and(|document| document.text.starts_with('\u{feff}')))
    }

    pub fn uri(&self, source: &Source) -> Option<Uri> {
        match (self.0.get(Path::new(&source.name)), library::module_of(&source.name)) {
            (Some(document), _) => Some(document.uri.clone()),
            (None, Some(module)) => Uri::from_file_path(library_copy(module, &source.text)?).ok(),
            (None, None) => Uri::from_file_path(&source.name).ok(),
        }
    }

    pub fn range(&self, place: Place) -> lsp::Range {
        self.lines(place.source).range(place.range)
    }

    pub fn location(&self, place: Place) -> Option<lsp::Location> {
        Some(lsp::Location::new(self.uri(place.source)?, self.range(place)))
    }

    pub fn edit<'a>(&self, edits: impl IntoIterator<Item = (Place<'a>, &'a str)>) -> lsp::WorkspaceEdit {
        let mut changes: HashMap<_, Vec<_>> = HashMap::new();
        for (location, text) in edits.into_iter().filter_map(|(place, text)| Some((self.location(place)?, text))) {
            changes.entry(location.uri).or_default().push(lsp::TextEdit::new(location.range, text.to_owned()));
        }
        lsp::WorkspaceEdit { changes: Some(changes), ..Default::default() }
    }
}
