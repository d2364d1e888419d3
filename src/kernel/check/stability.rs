//! Checks the boxes of a `stability` block: each has its label throughout, and no two overlap.

use super::budgets::{MAX_LABEL_PARTS, MAX_LEVELS};
use crate::kernel::Piece;
use crate::kernel::arithmetic::{Exact, Interval};
use crate::kernel::cover::{Order, Outcome, cover};
use crate::kernel::relax::{LabelBounds, Labeller};
use crate::parallel::in_tasks;

/// A box and its label, from this line of a file.
pub struct Row {
    pub line: usize,
    pub piece: Piece,
    pub label: i64,
}

/// Lists the halvings that lead from `piece` to `rows`, each before its parts, with its level and its row.
fn descend<'r>(
    piece: Piece,
    level: usize,
    rows: &mut [&'r Row],
    visits: &mut Vec<(Piece, usize, Option<&'r Row>)>,
) -> Result<(), String> {
    let is_finer = |axis: &usize| rows.iter().all(|row| row.piece.halvings(*axis) > piece.halvings(*axis));
    let axis = match (&*rows, (0..piece.0.len()).filter(is_finer).min_by_key(|&axis| piece.halvings(axis))) {
        ([], _) => return Ok(()),
        ([only], _) => {
            visits.push((only.piece.clone(), level, Some(only)));
            return Ok(());
        }
        ([first, second, ..], None) => {
            return Err(format!("the boxes around lines {} and {} may overlap", first.line, second.line));
        }
        (_, Some(axis)) => axis,
    };
    let is_upper = |row: &&Row| row.piece.0[axis] >> (row.piece.halvings(axis) - piece.halvings(axis) - 1) & 1 == 1;
    rows.sort_by_key(is_upper);
    let ([lower, upper], (below, above)) =
        (piece.halves(axis), rows.split_at_mut(rows.partition_point(|row| !is_upper(row))));
    visits.push((piece.clone(), level, None));
    descend(lower, (level + 1) % MAX_LEVELS, below, visits)?;
    descend(upper, (level + 1) % MAX_LEVELS, above, visits)
}

/// Whether a row's label holds on its box, bounded in ever smaller parts.
fn holds_in_parts(label_bounds: &mut LabelBounds<'_>, row: &Row, ranges: &[Interval]) -> bool {
    let covered = cover([row.piece.clone()], Order::Newest(1), |batch, bounded| {
        let piece = &batch[0];
        // A restriction has tighter rounding errors than those that it was made with, so it is restricted again.
        for level in 0..3 {
            label_bounds.bound([(piece.sides(ranges), level)].into_iter());
            if label_bounds.label(0).is_some() || label_bounds.batch_size() > 1 {
                break;
            }
        }
        let outcome = match label_bounds.label(0) {
            Some(label) => (label == row.label).then_some(Outcome::Settled),
            None => piece.split(label_bounds.branching_scores(0)).map(Outcome::Halved),
        };
        outcome.filter(|_| bounded < MAX_LABEL_PARTS).map(|outcome| vec![outcome]).ok_or(())
    });
    covered.is_ok()
}

/// Whether a `share` of the range, added up in floats, meets `coverage`, or without one holds any box.
pub fn meets(share: f64, coverage: Option<&Exact>) -> bool {
    /// More than the faces' and the sum's rounding can add to a share.
    const SHARE_ERROR: f64 = 1e-12;
    share - SHARE_ERROR >= coverage.map_or(0.0, |wanted| wanted.enclosure().hi)
}

/// The error names a line.
pub fn check(rows: &[Row], labeller: &Labeller, ranges: &[Interval]) -> Result<(), String> {
    let mut visits = Vec::new();
    descend(Piece::whole(ranges.len()), 0, &mut rows.iter().collect::<Vec<_>>(), &mut visits)?;
    let batch_size = labeller.start().batch_size();
    visits.retain(|visit| batch_size == 1 || visit.2.is_some());
    // A visit at level 0 may come amid others, whose restrictions it must not replace.
    let mut families: Vec<Vec<_>> = Vec::new();
    let mut lineage: Vec<(&Piece, usize)> = Vec::new();
    for visit @ (piece, level, _) in &visits {
        lineage.truncate(lineage.iter().rposition(|(ancestor, _)| ancestor.holds(piece)).map_or(0, |last| last + 1));
        if batch_size > 1 && families.last().is_some_and(|last| last.len() < 8 * batch_size) {
            lineage = vec![(piece, families.len() - 1)];
        } else if *level == 0 || batch_size > 1 {
            lineage.push((piece, families.len()));
            families.push(Vec::new());
        }
        lineage.last().into_iter().for_each(|&(_, family)| families[family].push(visit));
    }
    let check = |[label_bounds, spare]: &mut [LabelBounds<'_>; 2], families: &[Vec<&(Piece, usize, Option<&Row>)>]| {
        for batch in families.iter().flat_map(|family| family.chunks(batch_size)) {
            label_bounds.bound(batch.iter().map(|(piece, level, _)| (piece.sides(ranges), *level)));
            for (lane, row) in batch.iter().enumerate().filter_map(|(lane, visit)| Some((lane, visit.2?))) {
                if label_bounds.label(lane) != Some(row.label) && !holds_in_parts(spare, row, ranges) {
                    return Err(format!(
                        "line {}: the label is not shown to be {} throughout the box",
                        row.line, row.label
                    ));
                }
            }
        }
        Ok(())
    };
    in_tasks(&families, 8, || [labeller.start(), labeller.start()], check).into_iter().collect()
}
