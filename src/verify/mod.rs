//! Checks a build's output again, from the spec and the exported files.
//!
//! It trusts the reading of the spec, the arithmetic and the bounds in `model`, and the writers in `emit`.
//! It uses nothing of the passes, the analyses or the driver, and searches for nothing.

mod attraction;
mod controller;
mod exact;
mod exported;
mod law;
mod ranks;
mod regions;
mod stability;
mod steps;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde_json::Value;

use crate::diagnostic::Diagnostic;
use crate::emit::certificate::Certificate;
use crate::model::{Control, Spec};
use crate::semantics::{self, Files};

/// The largest output file that is read.
const MAX_OUTPUT_BYTES: u64 = 8 << 30;

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Rejection {
    /// A file is missing or damaged, or is of a later format.
    Unreadable(String),
    /// The output claims something that the check cannot confirm.
    Unconfirmed(String),
    /// The output is truthful, but does not cover all that the spec asks for.
    Incomplete(String),
}

impl fmt::Display for Rejection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (Self::Unreadable(reason) | Self::Unconfirmed(reason) | Self::Incomplete(reason)) = self;
        f.write_str(reason)
    }
}

impl std::error::Error for Rejection {}

type Checked<T = ()> = Result<T, Rejection>;

/// A build's output, and what has been found of it.
struct Output {
    folder: PathBuf,
    certificate: Certificate,
    summary: Value,
    /// A line for each claim that is confirmed.
    confirmed: Vec<String>,
    /// The first thing that the spec asks for and the output does not claim.
    gap: Option<String>,
}

fn read(folder: &Path, name: &str) -> Checked<Vec<u8>> {
    let path = folder.join(name);
    crate::file::read(&path, MAX_OUTPUT_BYTES)
        .map_err(|reason| Rejection::Unreadable(format!("cannot read {}: {reason}", path.display())))
}

fn parse<T: serde::de::DeserializeOwned>(name: &str, bytes: &[u8]) -> Checked<T> {
    serde_json::from_slice(bytes).map_err(|error| Rejection::Unreadable(format!("{name} is damaged: {error}")))
}

impl Files for Certificate {
    fn read(&self, path: &Path, _: u64) -> Result<Arc<[u8]>, String> {
        let inside_folder =
            || self.files.iter().find(|(name, _)| path.is_absolute() && path.ends_with(name)).map(|file| file.1);
        let found = self.files.get(&Self::key(path)).or_else(inside_folder).and_then(|contents| contents.bytes());
        found.map(Arc::from).ok_or_else(|| "the certificate does not hold it".to_owned())
    }

    fn has_demonstrations(&self) -> bool {
        false
    }
}

struct Disk;

impl Files for Disk {
    fn read(&self, path: &Path, max_bytes: u64) -> Result<Arc<[u8]>, String> {
        crate::file::read(path, max_bytes).map(Arc::from)
    }
}

impl Output {
    fn open(folder: &Path) -> Checked<Self> {
        #[derive(serde::Deserialize)]
        struct Versioned {
            version: u32,
        }
        let bytes = read(folder, Certificate::FILE)?;
        let parsed: Checked<Certificate> = parse(Certificate::FILE, &bytes);
        let version = parsed
            .as_ref()
            .map(|own| own.version)
            .or_else(|_| parse(Certificate::FILE, &bytes).map(|own: Versioned| own.version))?;
        if version != Certificate::VERSION {
            return Err(Rejection::Unreadable(format!(
                "{} has format {version}, which needs a later rav",
                Certificate::FILE
            )));
        }
        let summary = parse("summary.json", &read(folder, "summary.json")?)?;
        Ok(Self { folder: folder.to_owned(), certificate: parsed?, summary, confirmed: Vec::new(), gap: None })
    }

    fn spec(&self, path: Option<&Path>) -> Checked<Spec> {
        let checked = match path {
            Some(path) => semantics::check(path, &Disk),
            None => semantics::check(Path::new(&self.certificate.spec), &self.certificate),
        };
        let errors = checked
            .diagnostics
            .iter()
            .filter(|own| own.is_error())
            .map(|own: &Diagnostic| own.render(&checked.sources, false));
        let errors: String = errors.collect();
        checked.spec.ok_or_else(|| Rejection::Unreadable(format!("the spec has errors\n{errors}")))
    }

    /// Checks that a file is what the writer makes of what has been checked.
    fn compare(&self, name: &str, expected: &[u8]) -> Checked {
        let found = read(&self.folder, name)?;
        let differs = found
            .iter()
            .zip(expected)
            .position(|(a, b)| a != b)
            .or((found.len() != expected.len()).then(|| found.len().min(expected.len())));
        let Some(offset) = differs else { return Ok(()) };
        let line = 1 + found[..offset].iter().filter(|&&byte| byte == b'\n').count();
        let place = if name.ends_with(".onnx") { format!("byte {offset}") } else { format!("line {line}") };
        Err(Rejection::Unconfirmed(format!("{name} is not the function that was checked: it differs at {place}")))
    }

    fn check(&mut self, spec: &Spec) -> Checked {
        let regions = spec.attractions.iter().map(|claim| self.attraction(spec, claim)).collect::<Checked<Vec<_>>>()?;
        spec.stabilities.iter().try_for_each(|claim| self.stability(spec, claim))?;
        if spec.control != Control::Unclaimed {
            self.controller(spec, &regions.iter().collect::<Vec<_>>())?;
        }
        match self.gap.take() {
            Some(gap) if self.summary["verdict"] == "proven" => {
                Err(Rejection::Unconfirmed(format!("summary.json says proven, but {gap}")))
            }
            gap => gap.map_or(Ok(()), |gap| Err(Rejection::Incomplete(format!("the output is truthful, but {gap}")))),
        }
    }
}

/// Checks the output in `folder` on the current thread pool, and gives a line for each claim.
///
/// The spec is the certificate's copy, unless `spec` names a file.
pub fn verify(folder: &Path, spec: Option<&Path>) -> Result<Vec<String>, Rejection> {
    let mut output = Output::open(folder)?;
    output.check(&output.spec(spec)?)?;
    Ok(output.confirmed)
}
