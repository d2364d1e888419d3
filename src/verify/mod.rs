//! Checks a build's output again, from the spec and the exported files.
//!
//! It trusts the reading of the spec, the arithmetic and the bounds in `model`, and the writers in `emit`.
//! It uses nothing of the passes, the analyses or the driver, and searches for nothing.

mod attraction;
mod c;
mod controller;
mod counterexample;
mod exact;
mod exported;
mod figures;
mod format_1;
mod law;
mod onnx;
mod ranks;
mod regions;
mod stability;
mod steps;

use std::fmt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::Diagnostic;
use crate::emit::Summary;
use crate::emit::certificate::Certificate;
use crate::import::proto::Model;
use crate::model::{Control, Spec};
use crate::semantics::{self, Files};
use figures::Figures;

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
    figures: Figures,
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
        if !(format_1::VERSION..=Certificate::VERSION).contains(&version) {
            return Err(Rejection::Unreadable(format!(
                "{} has format {version}, which needs a later rav",
                Certificate::FILE
            )));
        }
        let figures = Figures(parse("summary.json", &read(folder, "summary.json")?)?);
        Ok(Self { folder: folder.to_owned(), certificate: parsed?, figures, confirmed: Vec::new(), gap: None })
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

    fn compare_onnx(&self, name: &str, expected: &Model) -> Checked {
        onnx::compare(&read(&self.folder, name)?, expected).map_err(differs(name))
    }

    fn compare_text(&self, name: &str, compare: impl FnOnce(&str) -> Result<(), String>) -> Checked {
        compare(&encoding_rs::UTF_8.decode_with_bom_removal(&read(&self.folder, name)?).0).map_err(differs(name))
    }

    fn check(&mut self, spec: &Spec) -> Checked {
        let regions = (0..spec.attractions.len()).map(|index| self.attraction(spec, index).map(Arc::new));
        let spec = spec.with_regions(&regions.collect::<Checked<Vec<_>>>()?);
        spec.stabilities.iter().try_for_each(|claim| self.stability(&spec, claim))?;
        if spec.control == Control::Unclaimed {
            self.cell_figures(None).and_then(|()| self.figures.confirm(&["max_steps"], 0))?;
        } else {
            self.controller(&spec)?;
        }
        let verdict = self.figures.take(&["verdict"]);
        match (verdict.as_str(), &self.gap) {
            (Some("proven"), None) => {}
            (Some("proven"), Some(gap)) => {
                return Err(Rejection::Unconfirmed(format!("summary.json says proven, but {gap}")));
            }
            (Some("violated"), _) => self.counterexample(&spec)?,
            (Some("unproven"), _) => _ = self.gap.get_or_insert_with(|| "its verdict is unproven".to_owned()),
            _ => return Err(Rejection::Unconfirmed(format!("summary.json has the verdict {verdict}"))),
        }
        let version = self.certificate.version;
        self.figures.confirm(&["version"], version)?;
        self.figures.confirm(&["states"], spec.plant.state_names())?;
        self.figures.confirm(&["inputs"], spec.plant.input_names())?;
        self.figures.confirm(&["estimates"], (version != format_1::VERSION).then_some(Summary::ESTIMATES))?;
        self.figures.finish()?;
        self.gap.take().map_or(Ok(()), |gap| Err(Rejection::Incomplete(format!("the output is truthful, but {gap}"))))
    }
}

fn differs(file: &str) -> impl FnOnce(String) -> Rejection {
    move |place| Rejection::Unconfirmed(format!("{file} is not the function that was checked: {place}"))
}

fn faulty(what: &str) -> impl FnOnce(String) -> Rejection {
    move |fault| Rejection::Unconfirmed(format!("{what} has a fault of format 1: {fault}"))
}

/// Checks the output in `folder` on the current thread pool, and gives a line for each claim.
///
/// The spec is the certificate's copy, unless `spec` names a file.
pub fn verify(folder: &Path, spec: Option<&Path>) -> Result<Vec<String>, Rejection> {
    let mut output = Output::open(folder)?;
    output.check(&output.spec(spec)?)?;
    Ok(output.confirmed)
}
