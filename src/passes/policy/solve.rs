//! Which of the followed pieces stay safe, and in how many steps they reach the goal.

use super::explore::{Level, Steps};
use super::{LabelledGrid, MAX_LISTED_PIECES, Verification};
use crate::passes::assign::Action;
use crate::passes::prove::Proof;

pub struct Outcome {
    pub verification: Verification,
    /// About the share of the grid, outside the goal, with the status that the spec asks for.
    pub share: f64,
}

/// For each piece a rank, or [`Plan::UNRANKED`] or [`Plan::UNSAFE`].
fn ranks(Steps { fails, ends, successors, .. }: &Steps, has_goal: bool) -> Vec<u32> {
    let of = |piece: usize| {
        &successors[piece.checked_sub(1).map_or(0, |before| ends[before]) as usize..ends[piece] as usize]
    };
    let mut starts = vec![0; ends.len() + 1];
    successors.iter().for_each(|&next| starts[next as usize] += 1);
    (1..starts.len()).for_each(|piece| starts[piece] += starts[piece - 1]);
    let mut predecessors = vec![0; successors.len()];
    for (piece, &next) in (0..ends.len()).flat_map(|piece| of(piece).iter().map(move |next| (piece, next))) {
        starts[next as usize] -= 1;
        predecessors[starts[next as usize]] = piece as u32;
    }
    let before = |piece: usize| predecessors[starts[piece]..starts[piece + 1]].iter().map(|&earlier| earlier as usize);

    let mut ranks: Vec<_> = fails.iter().map(|&fails| if fails { Action::UNSAFE } else { Action::UNRANKED }).collect();
    let mut lost: Vec<_> = (0..ranks.len()).filter(|&piece| fails[piece]).collect();
    while let Some(piece) = lost.pop() {
        lost.extend(
            before(piece).filter(|&earlier| std::mem::replace(&mut ranks[earlier], Action::UNSAFE) != Action::UNSAFE),
        );
    }
    let mut waiting: Vec<_> = (0..ranks.len()).map(|piece| of(piece).len()).collect();
    let mut layer: Vec<_> =
        (0..ranks.len()).filter(|&piece| has_goal && waiting[piece] == 0 && !fails[piece]).collect();
    for rank in 1.. {
        if layer.is_empty() {
            break;
        }
        layer.iter().for_each(|&piece| ranks[piece] = rank);
        let is_ready = |&earlier: &usize| {
            waiting[earlier] -= 1;
            waiting[earlier] == 0
        };
        layer = layer.into_iter().flat_map(before).filter(is_ready).collect();
    }
    ranks
}

/// None if the exports could not list so many pieces.
pub fn solve(level: &Level<'_>, steps: &Steps) -> Option<Outcome> {
    let (LabelledGrid { layout, labelling, .. }, depth, horizon) =
        (level.labelled, level.splits.0.len(), level.question.horizon);
    let ranks = ranks(steps, labelling.has_goal);
    let safe = || steps.pieces.iter().zip(&ranks).filter(|(_, rank)| **rank != Action::UNSAFE);
    let mut strategy = Action::unranked(layout, labelling, &labelling.goal);
    safe().for_each(|(piece, &rank)| strategy[piece >> depth].rank = if depth == 0 { rank } else { Action::UNRANKED });
    let cells: Vec<_> =
        (0..strategy.len()).filter(|&cell| depth > 0 && strategy[cell].rank == Action::UNRANKED).collect();
    if cells.len() << depth > MAX_LISTED_PIECES {
        return None;
    }
    let mut listed = vec![Action::UNSAFE; cells.len() << depth];
    for (piece, &rank) in safe().filter(|_| depth > 0) {
        listed[cells.partition_point(|&cell| cell < piece >> depth) << depth | piece & ((1 << depth) - 1)] = rank;
    }
    let is_enough = |rank: &&u32| **rank <= if labelling.has_goal { horizon } else { Action::UNRANKED };
    let max_steps = ranks.iter().copied().filter(|&rank| rank <= horizon).max().unwrap_or(0);
    let (proof, certified) = (
        Proof { cells, splits: level.splits.clone(), ranks: listed, max_steps, ..Proof::default() },
        ranks.iter().filter(is_enough).count(),
    );
    let covers_start = match level.question.starts.is_empty() {
        true => certified > 0,
        false => !steps.start_is_blocked && ranks[..steps.in_start].iter().all(|rank| is_enough(&rank)),
    };
    let verification = Verification { strategy, proof, covers_start, ..Verification::default() };
    Some(Outcome { verification, share: certified as f64 / (layout.cells() << depth) as f64 })
}
