//! Tells the client what has changed: diagnostics, hints, and each spec's results.

use std::collections::HashSet;

use super::documents::is_library_copy;
use super::server::{Published, Server};
use gen_lsp_types::{self as lsp, DiagnosticSeverity, Uri};
use rav::ide::{Analysis, Stage};
use rav::syntax::library;
use serde_json::{Value, json};

fn remark(range: lsp::Range, severity: DiagnosticSeverity, message: String) -> lsp::Diagnostic {
    lsp::Diagnostic::new(range, Some(severity), None, None, Some("rav".to_owned()), message.into(), None, None, None)
}

impl Server {
    pub fn diagnostic(&self, spec: &Analysis, range: lsp::Range, own: &rav::Diagnostic) -> lsp::Diagnostic {
        let related = own.related.iter().filter_map(|(span, label)| {
            Some(lsp::DiagnosticRelatedInformation::new(self.documents.location(spec.place(*span))?, label.clone()))
        });
        let severity = if own.is_error() { DiagnosticSeverity::Error } else { DiagnosticSeverity::Warning };
        // What a build finds in a shared file holds for that spec alone.
        let is_from_build = spec.results.is_some() && !spec.checked.diagnostics.contains(own);
        let message = if is_from_build { spec.attributed(own.span.file, &own.message) } else { own.message.clone() };
        let message = if own.hint.is_empty() { message } else { format!("{message}\nhelp: {}", own.hint) };
        lsp::Diagnostic { related_information: Some(related.collect()), ..remark(range, severity, message) }
    }

    /// Each of a spec's own files, with its diagnostics.
    fn files(&self, spec: &Analysis) -> Vec<(Uri, Vec<lsp::Diagnostic>)> {
        let own = spec.checked.sources.iter().enumerate().filter(|(_, own)| library::module_of(&own.name).is_none());
        let files = own.filter_map(|(file, source)| {
            let lines = self.documents.lines(source);
            let here = spec.diagnostics().filter(|(span, _)| span.file == file);
            let mut list: Vec<_> =
                here.map(|(span, own)| self.diagnostic(spec, lines.range(span.range()), own)).collect();
            let notes = spec.results.iter().filter(|_| !self.client.refreshes_hints).flat_map(|results| &results.notes);
            list.extend(notes.filter(|note| note.span.file == file).map(|note| {
                remark(lines.range(note.span.range()), DiagnosticSeverity::Hint, spec.attributed(file, &note.text))
            }));
            Some((self.documents.uri(source)?, list))
        });
        files.collect()
    }

    /// The parameters of `rav/results`.
    fn results(&self, spec: &Analysis, files: &[&Uri]) -> Value {
        json!({
            "uri": files.first(),
            "version": files.first().and_then(|uri| self.documents.version(uri)),
            "files": files,
            "stage": spec.stage(),
            "headline": spec.results.as_ref().map_or("", |results| &results.headline),
            "picture": spec.results.as_ref().and_then(|results| results.picture.as_ref()),
        })
    }

    pub fn publish(&mut self) {
        let specs = || self.workspace.specs().iter().filter(|spec| !is_library_copy(&spec.path));
        let (mut now, mut news) = (Published::default(), Vec::new());
        for spec in specs() {
            let files = self.files(spec);
            let stage =
                (spec.revision, spec.stage(), files.iter().map(|file| self.documents.version(&file.0)).collect());
            if self.client.wants_results && !self.published.stages.contains(&stage) {
                news.push(self.results(spec, &files.iter().map(|file| &file.0).collect::<Vec<_>>()));
            }
            now.stages.push(stage);
            now.specs.extend(files.first().map(|file| file.0.clone()));
            for (uri, list) in files {
                let version = self.documents.version(&uri);
                now.diagnostics.entry(uri).or_insert((version, Vec::new())).1.extend(list);
            }
        }
        for (uri, current) in &mut now.diagnostics {
            // Specs that share a file may say the same about it.
            let mut seen = HashSet::new();
            current.1.retain(|diagnostic| seen.insert((diagnostic.range, diagnostic.message.clone())));
            if self.published.diagnostics.get(uri) != Some(current) {
                let parameters = lsp::PublishDiagnosticsParams::new(uri.clone(), current.0, current.1.clone());
                self.notify("textDocument/publishDiagnostics", parameters);
            }
        }
        for uri in self.published.diagnostics.keys().filter(|uri| !now.diagnostics.contains_key(uri)) {
            self.notify(
                "textDocument/publishDiagnostics",
                lsp::PublishDiagnosticsParams::new(uri.clone(), None, Vec::new()),
            );
        }
        for uri in self.published.specs.difference(&now.specs).filter(|_| self.client.wants_results) {
            self.notify("rav/withdrawResults", json!({ "uri": uri }));
        }
        news.into_iter().for_each(|results| self.notify("rav/results", results));
        let built = |published: &Published| -> Vec<_> {
            published
                .stages
                .iter()
                .filter(|(_, stage, _)| matches!(stage, Stage::Proving | Stage::Done(_)))
                .cloned()
                .collect()
        };
        if self.client.refreshes_hints && built(&now) != built(&self.published) {
            self.ask("workspace/inlayHint/refresh", Value::Null);
        }
        self.published = now;
    }
}
