//! The claims of each `stability` block's `NAME.csv`.

use std::collections::BTreeMap;

use super::output::Output;
use super::rejection::Checked;
use super::{Rejection, format_1};
use crate::kernel::arithmetic::Interval;
use crate::kernel::check::stability::{self, Row};
use crate::kernel::relax::Labeller;
use crate::kernel::{Piece, Stability};
use crate::parallel::in_tasks;
use crate::spec::{Named, Spec};

/// The piece of `range` with exactly these ends.
fn code(lo: f64, hi: f64, range: Interval) -> Option<u32> {
    let parts = (range.width() / (hi - lo)).round();
    let code = parts + ((lo - range.lo) / range.width() * parts).round();
    let code = Some(code as u32).filter(|&own| own > 0 && f64::from(own) == code)?;
    (Piece::side(code, range) == Interval { lo, hi }).then_some(code)
}

fn row((text, line): (&str, usize), ranges: &[Interval]) -> Result<Row, String> {
    let mut cells = text.split(',');
    let mut side = |range: &Interval| code(cells.next()?.parse().ok()?, cells.next()?.parse().ok()?, *range);
    let piece = ranges.iter().map(&mut side).collect::<Option<_>>().map(Piece);
    let (piece, label) = piece
        .zip(cells.next().and_then(|label| label.parse().ok()).filter(|_| cells.next().is_none()))
        .ok_or(format!("line {line} is not a box of the mesh"))?;
    Ok(Row { line, piece, label })
}

pub fn check(output: &mut Output, spec: &mut Spec) -> Checked {
    spec.stabilities.iter().try_for_each(|claim| boxes(output, spec, claim))
}

/// Format 1 claims labels in exact arithmetic, and later ones as their networks run.
fn boxes(output: &mut Output, spec: &Spec, claim: &Named<Stability>) -> Checked {
    let (name, file, states) = (&claim.name, format!("{}.csv", claim.name), &spec.plant.system.states);
    let (bytes, reject) = (output.read(&file)?, |reason: String| Rejection::Unconfirmed(format!("{file}: {reason}")));
    let (text, ranges): (_, Vec<_>) =
        (encoding_rs::UTF_8.decode(&bytes).0, states.iter().map(|state| state.range()).collect());
    let lines: Vec<_> = text.lines().zip(1..).collect();
    if lines.first().map(|header| header.0) != Some(&crate::format::boxes_header(states)) {
        return Err(reject("its header does not name the spec's states".to_owned()));
    }
    let rows = in_tasks(
        &lines[1..],
        4096,
        || (),
        |(), lines| lines.iter().map(|&line| row(line, &ranges)).collect::<Vec<_>>(),
    );
    let rows = rows.into_iter().flatten().collect::<Result<Vec<_>, _>>().map_err(reject)?;
    let exact = (output.certificate.version == format_1::VERSION).then(|| claim.problem.label.exact());
    let labeller = Labeller::new(exact.as_ref().unwrap_or(&claim.problem.label), &ranges);
    stability::check(&rows, &labeller, &ranges).map_err(reject)?;

    let mut shares = BTreeMap::<i64, f64>::new();
    for row in &rows {
        *shares.entry(row.label).or_default() += 0.5_f64.powi(row.piece.depth() as i32);
    }
    let share = shares.values().fold(0.0, |sum, share| sum + share);
    output.figures.confirm(&["stability", name, "share"], share)?;
    output.figures.confirm(&["stability", name, "boxes"], rows.len())?;
    output.figures.confirm(&["stability", name, "labels"], shares)?;
    if share < 1.0 && !stability::meets(share, claim.problem.coverage.as_ref()) {
        output.gap.get_or_insert(format!("`{name}` is stable on only {share} of the range"));
    }
    output.confirmed.push(format!(
        "`{name}` keeps its label on {} boxes, {:.5} of the range",
        rows.len(),
        (share * 1e5).floor() / 1e5
    ));
    Ok(())
}
