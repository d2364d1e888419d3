//! Checks a build's output again: it reads the spec and the exported files, and has the kernel confirm their claims.
//!
//! It uses nothing of the searches, the passes, the analyses, the writer of C or the driver.

mod attraction;
mod c;
mod controller;
mod counterexample;
mod exported;
mod figures;
mod format_1;
mod onnx;
mod output;
mod rejection;
mod stability;

use std::path::Path;

pub use rejection::Rejection;

use crate::format::summary::ESTIMATES;
use crate::spec::Spec;
use output::Output;
use rejection::Checked;

/// Each kind of claim, after those that it builds on.
const CLAIMS: [fn(&mut Output, &mut Spec) -> Checked; 5] =
    [attraction::check, stability::check, controller::check, counterexample::check, verdict];

/// The verdict, and what else is left of `summary.json`.
fn verdict(output: &mut Output, spec: &mut Spec) -> Checked {
    let verdict = output.figures.take(&["verdict"]);
    match (verdict.as_str(), &output.gap) {
        (Some("proven"), None) => {}
        (Some("proven"), Some(gap)) => {
            return Err(Rejection::Unconfirmed(format!("summary.json says proven, but {gap}")));
        }
        (Some("unproven" | "violated"), _) => {
            _ = output.gap.get_or_insert_with(|| "its verdict is unproven".to_owned())
        }
        _ => return Err(Rejection::Unconfirmed(format!("summary.json has the verdict {verdict}"))),
    }
    let version = output.certificate.version;
    output.figures.confirm(&["version"], version)?;
    output.figures.confirm(&["states"], spec.plant.system.state_names())?;
    output.figures.confirm(&["inputs"], spec.plant.system.input_names())?;
    output.figures.confirm(&["estimates"], (version != format_1::VERSION).then_some(ESTIMATES))?;
    output.figures.finish()?;
    output.gap.take().map_or(Ok(()), |gap| Err(Rejection::Incomplete(format!("the output is truthful, but {gap}"))))
}

/// Checks the output in `folder` on the current thread pool, and gives a line for each claim.
///
/// The spec is the certificate's copy, unless `spec` names a file.
pub fn verify(folder: &Path, spec: Option<&Path>) -> Result<Vec<String>, Rejection> {
    let mut output = Output::open(folder)?;
    let mut spec = output.spec(spec)?;
    CLAIMS.iter().try_for_each(|check| check(&mut output, &mut spec))?;
    Ok(output.confirmed)
}
