//! Reads a network and a VNN-LIB property from their files, and decides it.

use std::path::Path;
use std::time::Instant;

use crate::analyses::vnnlib::{self, Answer, Property};
use crate::diagnostic::Source;
use crate::error::{Diagnostics, Error};
use crate::import::{Network, Refusal};
use crate::semantics::MAX_FILE_BYTES;

const MAX_PROPERTY_BYTES: u64 = 16 << 20;

pub(super) fn decide(network: &Path, property: &Path, deadline: Option<Instant>) -> Result<Answer, Error> {
    let read = |path: &Path, most| {
        crate::file::read(path, most)
            .map_err(|reason| Error::Request(format!("cannot read {}: {reason}", path.display())))
    };
    let weights = read(network, MAX_FILE_BYTES)?;
    let bytes = read(property, MAX_PROPERTY_BYTES)?;
    let text = encoding_rs::UTF_8.decode(&bytes).0;
    let (imported, parsed) = rayon::join(|| Network::read(network, &weights), || Property::parse(&text));
    let imported = imported.map_err(|Refusal { reason, hint }| {
        Error::Request(format!("cannot use {}: {reason}; {hint}", network.display()))
    })?;
    let is_late = || deadline.is_some_and(|deadline| Instant::now() > deadline);
    parsed.and_then(|parsed| vnnlib::solve(&imported, &parsed, &is_late)).map_err(|error| {
        let source = Source { name: property.display().to_string(), text: text.as_ref().into() };
        Error::Spec(Diagnostics { list: vec![error], sources: vec![source] })
    })
}
