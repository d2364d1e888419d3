//! Messages about a spec, as plain values, and their rendering.

use std::fmt;
use std::sync::Arc;

use miette::{GraphicalReportHandler, GraphicalTheme, LabeledSpan, NamedSource};

use crate::span::Span;

/// A file that a spec consists of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Source {
    pub name: String,
    pub text: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Diagnostic {
    pub severity: Severity,
    pub message: String,
    pub span: Span,
    /// Other places that matter, each with a few words.
    pub related: Vec<(Span, String)>,
    /// What to do about it.
    pub hint: String,
    /// Changes that an editor can offer.
    pub fixes: Box<[Fix]>,
}

/// Each edit replaces a span by a text.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fix {
    pub title: String,
    pub edits: Vec<(Span, String)>,
}

impl Diagnostic {
    pub fn error(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Self {
        let (message, hint) = (message.into(), hint.into());
        Self { severity: Severity::Error, message, span, related: Vec::new(), hint, fixes: Box::default() }
    }

    pub fn warning(span: Span, message: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(span, message, hint) }
    }

    pub fn with(mut self, span: Span, label: impl Into<String>) -> Self {
        self.related.push((span, label.into()));
        self
    }

    pub fn with_fix(mut self, title: impl Into<String>, span: Span, text: impl Into<String>) -> Self {
        let fix = Fix { title: title.into(), edits: vec![(span, text.into())] };
        self.fixes = self.fixes.into_iter().chain([fix]).collect();
        self
    }

    /// Offers to write `text` in place of `span`.
    pub fn with_replacement(self, span: Span, text: &str) -> Self {
        self.with_fix(format!("Change to `{text}`"), span, text)
    }

    /// If a `similar` word is known, it takes the hint's place and is offered for `span`.
    pub fn suggesting(self, span: Span, similar: Option<&str>) -> Self {
        let Some(similar) = similar else { return self };
        Self { hint: format!("did you mean `{similar}`?"), ..self }.with_replacement(span, similar)
    }

    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// The message with an excerpt of the source, for a terminal or a snapshot.
    pub fn render(&self, sources: &[Source], color: bool) -> String {
        let theme = if color { GraphicalTheme::unicode() } else { GraphicalTheme::unicode_nocolor() };
        let handler = GraphicalReportHandler::new_themed(theme).with_width(100).with_break_words(false);
        let label = |span: Span, text| LabeledSpan::new(text, span.start, span.end - span.start);
        let (here, elsewhere): (Vec<_>, Vec<_>) =
            self.related.iter().partition(|(span, _)| span.file == self.span.file);
        let mut labels = vec![LabeledSpan::new_primary_with_span(None, self.span.start..self.span.end)];
        labels.extend(here.into_iter().map(|(span, text)| label(*span, Some(text.clone()))));
        let severity = if self.is_error() { miette::Severity::Error } else { miette::Severity::Warning };
        let main = (self.span, Excerpt::new(&self.message, &self.hint, severity, labels));
        let notes = elsewhere
            .into_iter()
            .map(|(span, text)| (*span, Excerpt::new(text, "", miette::Severity::Advice, vec![label(*span, None)])));
        let mut text = String::new();
        for (span, mut excerpt) in [main].into_iter().chain(notes) {
            excerpt.attach(sources.get(span.file), span);
            if handler.render_report(&mut text, &excerpt).is_err() {
                text.push_str(&self.message);
            }
        }
        text
    }
}

/// One message about one file, in the form that miette draws.
#[derive(Debug)]
struct Excerpt {
    inner: miette::MietteDiagnostic,
    source: Option<NamedSource<Arc<str>>>,
}

impl Excerpt {
    /// A longer line is named, not drawn.
    const MAX_LINE: usize = 1000;

    fn new(message: &str, hint: &str, severity: miette::Severity, labels: Vec<LabeledSpan>) -> Self {
        let mut inner = miette::MietteDiagnostic::new(message).with_severity(severity).with_labels(labels);
        inner.help = (!hint.is_empty()).then(|| hint.to_owned());
        Self { inner, source: None }
    }

    fn attach(&mut self, source: Option<&Source>, span: Span) {
        let Some(Source { name, text }) = source.filter(|source| !source.text.is_empty()) else { return };
        if text.lines().all(|line| line.len() <= Self::MAX_LINE) {
            self.source = Some(NamedSource::new(name, text.clone()));
        } else {
            let line = text.bytes().take(span.start).filter(|&byte| byte == b'\n').count() + 1;
            self.inner.message = format!("{name}:{line}: {}", self.inner.message);
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.inner.fmt(f)
    }
}

impl std::error::Error for Excerpt {}

impl miette::Diagnostic for Excerpt {
    fn severity(&self) -> Option<miette::Severity> {
        self.inner.severity
    }

    fn help(&self) -> Option<Box<dyn fmt::Display + '_>> {
        self.inner.help()
    }

    fn source_code(&self) -> Option<&dyn miette::SourceCode> {
        self.source.as_ref().map(|source| source as _)
    }

    fn labels(&self) -> Option<Box<dyn Iterator<Item = LabeledSpan> + '_>> {
        self.inner.labels()
    }
}

/// The candidate that `word` is most likely a misspelling of, if any is close.
pub(crate) fn closest<'c>(word: &str, candidates: impl IntoIterator<Item = &'c str>) -> Option<&'c str> {
    let word = word.to_lowercase();
    let allowed = (word.chars().count() / 3).min(3);
    let distances = candidates.into_iter().map(|name| (strsim::damerau_levenshtein(&word, &name.to_lowercase()), name));
    distances.filter(|&(distance, _)| distance <= allowed).min().map(|(_, name)| name)
}
