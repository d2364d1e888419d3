//! Answers the client's requests.

use super::documents::path_of;
use super::server::Server;
use gen_lsp_types::{self as lsp, CompletionItemKind, SymbolKind, TextDocumentPositionParams as At, Uri};
use lsp_server::{ErrorCode, Request, Response};
use rav::ide::{Analysis, Kind, Workspace};
use rav::{Fix, Span};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

pub fn capabilities() -> Value {
    json!({
        "textDocumentSync": { "openClose": true, "change": lsp::TextDocumentSyncKind::Incremental, "save": true },
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": [":", "."] },
        "signatureHelpProvider": { "triggerCharacters": ["(", ","] },
        "definitionProvider": true,
        "referencesProvider": true,
        "documentHighlightProvider": true,
        "renameProvider": { "prepareProvider": true },
        "documentSymbolProvider": true,
        "workspaceSymbolProvider": true,
        "documentFormattingProvider": true,
        "codeActionProvider": { "codeActionKinds": ["quickfix"] },
        "inlayHintProvider": true,
    })
}

fn markdown(value: String) -> lsp::MarkupContent {
    lsp::MarkupContent::new(lsp::MarkupKind::Markdown, value)
}

fn icons(kind: Kind) -> (SymbolKind, CompletionItemKind) {
    match kind {
        Kind::Constant => (SymbolKind::Constant, CompletionItemKind::Constant),
        Kind::Function | Kind::Network => (SymbolKind::Function, CompletionItemKind::Function),
        Kind::State | Kind::Input | Kind::Disturbance => (SymbolKind::Field, CompletionItemKind::Field),
        Kind::Local | Kind::Column => (SymbolKind::Variable, CompletionItemKind::Variable),
        Kind::Obstacle | Kind::Goal | Kind::Lyapunov | Kind::Stability => {
            (SymbolKind::Struct, CompletionItemKind::Struct)
        }
        Kind::Block | Kind::Module => (SymbolKind::Module, CompletionItemKind::Module),
        Kind::Keyword => (SymbolKind::Key, CompletionItemKind::Keyword),
    }
}

/// Runs a handler that may refuse, with a reason for the user.
fn attempt<P: DeserializeOwned, R: Serialize>(
    request: Request,
    handler: impl FnOnce(P) -> Result<R, String>,
) -> Response {
    match serde_json::from_value(request.params).map(handler) {
        Ok(Ok(result)) => Response::new_ok(request.id, result),
        Ok(Err(reason)) => Response::new_err(request.id, ErrorCode::RequestFailed as i32, reason),
        Err(error) => Response::new_err(request.id, ErrorCode::InvalidParams as i32, error.to_string()),
    }
}

fn run<P: DeserializeOwned, R: Serialize>(request: Request, handler: impl FnOnce(P) -> R) -> Response {
    attempt(request, |parameters| Ok(handler(parameters)))
}

impl Server {
    pub fn answer(&self, request: Request) -> Response {
        match request.method.as_str() {
            "textDocument/hover" => run(request, |at| self.hover(&at)),
            "textDocument/completion" => run(request, |at| self.completions(&at)),
            "textDocument/signatureHelp" => run(request, |at| self.signature(&at)),
            "textDocument/definition" => run(request, |at| self.definition(&at)),
            "textDocument/references" => run(request, |parameters| self.references(&parameters)),
            "textDocument/documentHighlight" => run(request, |at| self.highlights(&at)),
            "textDocument/prepareRename" => attempt(request, |at| self.prepare_rename(&at).transpose()),
            "textDocument/rename" => attempt(request, |parameters| self.rename(&parameters).transpose()),
            "textDocument/documentSymbol" => run(request, |parameters| self.outline(&parameters)),
            "workspace/symbol" => run(request, |parameters| self.symbols(&parameters)),
            "textDocument/formatting" => run(request, |parameters| self.format(&parameters)),
            "textDocument/codeAction" => run(request, |parameters| self.actions(&parameters)),
            "textDocument/inlayHint" => run(request, |parameters| self.hints(&parameters)),
            other => {
                Response::new_err(request.id, ErrorCode::MethodNotFound as i32, format!("unknown method `{other}`"))
            }
        }
    }

    fn span(&self, uri: &Uri, range: lsp::Range) -> Option<(&Analysis, Span)> {
        self.span_in(&self.workspace, uri, range)
    }

    fn span_in<'w>(&self, workspace: &'w Workspace, uri: &Uri, range: lsp::Range) -> Option<(&'w Analysis, Span)> {
        let (spec, file) = workspace.spec_of(&path_of(uri))?;
        let lines = self.documents.lines(&spec.checked.sources[file]);
        Some((spec, Span { file, start: lines.offset(range.start), end: lines.offset(range.end) }))
    }

    fn cursor(&self, at: &At) -> Option<(&Analysis, Span)> {
        self.span(&at.text_document.uri, lsp::Range::new(at.position, at.position))
    }

    /// Runs `query` at the cursor, with every spec of the project that may share the name there.
    fn across_specs<T>(&self, at: &At, query: impl FnOnce(&Workspace, &Analysis, Span) -> T) -> Option<T> {
        let project: Vec<_> =
            self.client.folders.iter().flat_map(|folder| rav::file::find(folder, "rav")).flatten().collect();
        let workspace = self.workspace.around(&path_of(&at.text_document.uri), &project).ok()?;
        let (spec, cursor) =
            self.span_in(&workspace, &at.text_document.uri, lsp::Range::new(at.position, at.position))?;
        Some(query(&workspace, spec, cursor))
    }

    fn hover(&self, at: &At) -> Option<lsp::Hover> {
        let (spec, cursor) = self.cursor(at)?;
        let (span, text) = spec.hover(cursor)?;
        Some(lsp::Hover::new(markdown(text).into(), Some(self.documents.range(spec.place(span)))))
    }

    fn completions(&self, at: &At) -> Option<Vec<lsp::CompletionItem>> {
        let (spec, cursor) = self.cursor(at)?;
        let items = spec.completions(cursor).into_iter().enumerate().map(|(rank, own)| lsp::CompletionItem {
            label: own.label,
            kind: Some(icons(own.kind).1),
            detail: Some(own.detail),
            documentation: Some(markdown(own.documentation).into()),
            sort_text: Some(format!("{rank:06}")),
            additional_text_edits: own
                .import
                .map(|(span, item)| vec![lsp::TextEdit::new(self.documents.range(spec.place(span)), item)]),
            ..Default::default()
        });
        Some(items.collect())
    }

    fn signature(&self, at: &At) -> Option<lsp::SignatureHelp> {
        let (spec, cursor) = self.cursor(at)?;
        let own = spec.signature(cursor)?;
        let width = |text: &str| text.encode_utf16().count() as u32;
        let parameters = own.parameters.iter().scan(width(&own.name) + width("("), |start, parameter| {
            let place = (*start, *start + width(parameter));
            *start = place.1 + width(", ");
            Some(lsp::ParameterInformation::new(place.into(), None))
        });
        let (label, parameters) = (format!("{}({})", own.name, own.parameters.join(", ")), Some(parameters.collect()));
        let signature =
            lsp::SignatureInformation::new(label, Some(markdown(own.documentation).into()), parameters, None);
        Some(lsp::SignatureHelp::new(vec![signature], Some(0), Some((own.active as u32).into())))
    }

    fn definition(&self, at: &At) -> Option<lsp::Location> {
        let (spec, cursor) = self.cursor(at)?;
        self.documents.location(spec.place(spec.definition(cursor)?))
    }

    fn references(&self, parameters: &lsp::ReferenceParams) -> Option<Vec<lsp::Location>> {
        self.across_specs(&parameters.text_document_position_params, |workspace, spec, cursor| {
            let places = workspace.references(spec, cursor, parameters.context.include_declaration);
            places.into_iter().filter_map(|place| self.documents.location(place)).collect()
        })
    }

    fn highlights(&self, at: &At) -> Option<Vec<lsp::DocumentHighlight>> {
        let (spec, cursor) = self.cursor(at)?;
        let lines = self.documents.lines(spec.place(cursor).source);
        let spans =
            spec.index().mentions_of(spec.index().mention_at(cursor)?.1).filter(|span| span.file == cursor.file);
        Some(spans.map(|span| lsp::DocumentHighlight::new(lines.range(span.range()), None)).collect())
    }

    fn prepare_rename(&self, at: &At) -> Option<Result<lsp::Range, String>> {
        let (spec, cursor) = self.cursor(at)?;
        Some(spec.renameable(cursor).map(|span| self.documents.range(spec.place(span))))
    }

    fn rename(&self, parameters: &lsp::RenameParams) -> Option<Result<lsp::WorkspaceEdit, String>> {
        let new = &*parameters.new_name;
        self.across_specs(&parameters.text_document_position_params, |workspace, spec, cursor| {
            Ok(self.documents.edit(workspace.rename(spec, cursor, new)?.into_iter().map(|place| (place, new))))
        })
    }

    fn outline(&self, parameters: &lsp::DocumentSymbolParams) -> Option<Vec<lsp::DocumentSymbol>> {
        let (spec, file) = self.workspace.spec_of(&path_of(&parameters.text_document.uri))?;
        let lines = self.documents.lines(&spec.checked.sources[file]);
        let symbols = spec.index().outline(file).map(|own| {
            let keyword =
                spec.text(own.span)[own.extent.start..own.span.start].split_whitespace().next().map(str::to_owned);
            let (extent, name) = (lines.range(own.extent.range()), lines.range(own.span.range()));
            lsp::DocumentSymbol::new(own.name.clone(), keyword, icons(own.kind).0, None, None, extent, name, None)
        });
        Some(symbols.collect())
    }

    fn symbols(&self, parameters: &lsp::WorkspaceSymbolParams) -> Vec<Value> {
        let (query, mut symbols) = (parameters.query.to_lowercase(), Vec::new());
        for spec in self.workspace.specs() {
            let items = spec.index().definitions.iter().filter(|own| own.scope.is_none());
            for own in items.filter(|own| own.name.to_lowercase().contains(&query)) {
                let location = self.documents.location(spec.place(own.span));
                let symbol = location.map(|at| json!({ "name": own.name, "kind": icons(own.kind).0, "location": at }));
                symbols.extend(symbol.filter(|symbol| !symbols.contains(symbol)));
            }
        }
        symbols
    }

    /// Text with syntax errors is left alone; they are on show already.
    fn format(&self, parameters: &lsp::DocumentFormattingParams) -> Option<Vec<lsp::TextEdit>> {
        let (spec, file) = self.workspace.spec_of(&path_of(&parameters.text_document.uri))?;
        let source = &spec.checked.sources[file];
        let formatted = Some(rav::syntax::format(&source.text).ok()?).filter(|formatted| **formatted != *source.text);
        let whole = self.documents.lines(source).range(0..source.text.len());
        Some(formatted.map(|text| lsp::TextEdit::new(whole, text)).into_iter().collect())
    }

    fn actions(&self, parameters: &lsp::CodeActionParams) -> Option<Vec<lsp::CodeAction>> {
        let (spec, selection) = self.span(&parameters.text_document.uri, parameters.range)?;
        let action = |fix: &Fix, diagnostic: Option<lsp::Diagnostic>| lsp::CodeAction {
            title: fix.title.clone(),
            kind: Some(lsp::CodeActionKind::QuickFix),
            is_preferred: Some(diagnostic.is_some()),
            diagnostics: diagnostic.map(|diagnostic| vec![diagnostic]),
            edit: Some(self.documents.edit(fix.edits.iter().map(|(span, text)| (spec.place(*span), text.as_str())))),
            ..Default::default()
        };
        let mut actions = Vec::new();
        for (span, own) in spec.diagnostics().filter(|(span, own)| span.touches(selection) && *span == own.span) {
            let diagnostic = self.diagnostic(spec, self.documents.range(spec.place(span)), own);
            actions.extend(own.fixes.iter().map(|fix| action(fix, Some(diagnostic.clone()))));
        }
        actions.extend(spec.paste_partitions(selection).map(|fix| action(&fix, None)));
        Some(actions)
    }

    fn hints(&self, parameters: &lsp::InlayHintParams) -> Option<Vec<lsp::InlayHint>> {
        let (spec, shown) = self.span(&parameters.text_document.uri, parameters.range)?;
        let lines = self.documents.lines(spec.place(shown).source);
        let mut hints = Vec::new();
        for (spec, file) in self.workspace.specs_of(&path_of(&parameters.text_document.uri)) {
            let notes = spec.results.iter().filter(|_| self.client.refreshes_hints).flat_map(|results| &results.notes);
            hints.extend(notes.filter(|note| note.span.touches(Span { file, ..shown })).map(|note| {
                let label = spec.attributed(file, &note.text).into();
                lsp::InlayHint::new(lines.end_of_line(note.span.end), label, None, None, None, Some(true), None, None)
            }));
        }
        Some(hints)
    }
}
