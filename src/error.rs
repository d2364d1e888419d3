//! Why a check or a build gives no result.

use std::fmt;
use std::path::PathBuf;

use crate::diagnostic::{Diagnostic, Source};

/// Messages about a spec, with the files that they point into.
#[derive(Clone, Debug, Default)]
pub struct Diagnostics {
    pub list: Vec<Diagnostic>,
    pub sources: Vec<Source>,
}

impl Diagnostics {
    pub fn has_errors(&self) -> bool {
        self.list.iter().any(Diagnostic::is_error)
    }

    /// All messages, each with an excerpt of the source.
    pub fn render(&self, color: bool) -> String {
        self.list.iter().map(|diagnostic| diagnostic.render(&self.sources, color)).collect::<Vec<_>>().join("\n")
    }
}

/// An unproven claim is not an error: see [`Build::summary`](crate::Build::summary).
#[derive(Debug)]
#[non_exhaustive]
pub enum Error {
    /// The spec has errors, or is past a limit.
    Spec(Diagnostics),
    /// A [`Canceller`](crate::Canceller) stopped the build.
    Cancelled,
    Io {
        path: PathBuf,
        source: std::io::Error,
    },
    Threads(String),
    /// What was asked does not fit the spec, or names a file that cannot be used.
    Request(String),
}

impl Error {
    pub(crate) fn io(path: impl Into<PathBuf>) -> impl FnOnce(std::io::Error) -> Self {
        move |source| Self::Io { path: path.into(), source }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Spec(diagnostics) => f.write_str(&diagnostics.render(false)),
            Self::Request(reason) => f.write_str(reason),
            Self::Cancelled => f.write_str("the build was cancelled"),
            Self::Io { path, source } => write!(f, "cannot write {}: {source}", path.display()),
            Self::Threads(reason) => write!(f, "cannot start the worker threads: {reason}"),
        }
    }
}

impl std::error::Error for Error {}
