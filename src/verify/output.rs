//! An output folder, and what has been found of it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::figures::Figures;
use super::onnx;
use super::rejection::{Checked, Rejection};
use crate::diagnostic::Diagnostic;
use crate::format::certificate::Certificate;
use crate::format::proto::Model;
use crate::semantics::{self, Files};
use crate::spec::Spec;

/// The largest output file that is read.
const MAX_OUTPUT_BYTES: u64 = 8 << 30;

pub struct Output {
    folder: PathBuf,
    pub certificate: Certificate,
    pub figures: Figures,
    /// A line for each claim that is confirmed.
    pub confirmed: Vec<String>,
    /// The first thing that the spec asks for and the output does not claim.
    pub gap: Option<String>,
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
    pub fn open(folder: &Path) -> Checked<Self> {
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
        if !(1..=Certificate::VERSION).contains(&version) {
            return Err(Rejection::Unreadable(format!(
                "{} has format {version}, which needs a later rav",
                Certificate::FILE
            )));
        }
        let figures = Figures(parse("summary.json", &read(folder, "summary.json")?)?);
        Ok(Self { folder: folder.to_owned(), certificate: parsed?, figures, confirmed: Vec::new(), gap: None })
    }

    pub fn spec(&self, path: Option<&Path>) -> Checked<Spec> {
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

    pub fn read(&self, name: &str) -> Checked<Vec<u8>> {
        read(&self.folder, name)
    }

    pub fn compare_onnx(&self, name: &str, expected: &Model) -> Checked {
        onnx::compare(&self.read(name)?, expected).map_err(differs(name))
    }

    pub fn compare_text(&self, name: &str, compare: impl FnOnce(&str) -> Result<(), String>) -> Checked {
        compare(&encoding_rs::UTF_8.decode_with_bom_removal(&self.read(name)?).0).map_err(differs(name))
    }
}

fn differs(file: &str) -> impl FnOnce(String) -> Rejection {
    move |place| Rejection::Unconfirmed(format!("{file} is not the function that was checked: {place}"))
}

pub fn faulty(what: &str) -> impl FnOnce(String) -> Rejection {
    move |fault| Rejection::Unconfirmed(format!("{what} has a fault of format 1: {fault}"))
}
