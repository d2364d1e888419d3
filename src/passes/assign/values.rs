//! Expected costs where successors may lead back, by policy iteration over the safe partitions.

use super::action::Action;
use super::budgets::{LEAST_GAIN, MAX_PAIRS, MAX_ROUNDS, SWEEPS_PER_ROUND};
use super::choose::{Choice, Chooser, quantised};
use super::spread::Spread;
use crate::passes::cells::CellSet;
use crate::passes::fixpoint::Predecessors;
use crate::search::Monitor;

/// The linear equation of one cell under its present partition.
struct Equation {
    cell: usize,
    constant: f32,
    terms: std::ops::Range<usize>,
}

/// Lowers the values of `cells`, and gives each of them its best safe partition.
pub(super) fn settle(chooser: &Chooser<'_>, cells: &CellSet, strategy: &mut [Action], monitor: &dyn Monitor) {
    let (layout, safe) = (&chooser.arena.reach.layout, chooser.arena.safe);
    let everything: Vec<_> = cells.occupied().collect();
    if chooser.discount < 1.0 {
        let ceiling = chooser.costs.largest() / (1.0 - chooser.discount);
        cells.cells(layout).for_each(|cell| strategy[cell].value = strategy[cell].value.min(ceiling));
    }
    let mut predecessors = Predecessors::new(chooser.arena.transitions);
    let (mut suspects, mut pairs) = (everything.clone(), 0);
    for _ in 0..if chooser.efforts.is_some() { 0 } else { MAX_ROUNDS } {
        monitor.advance(0);
        let mut changed = CellSet::empty(layout);
        let choices = chooser.best_of(&suspects, safe, strategy, None);
        pairs += choices.len() * chooser.arena.reach.partitions;
        let mut lower = |strategy: &mut [Action], cell: usize, value: f32| {
            let gains = value < strategy[cell].value * (1.0 - LEAST_GAIN);
            if gains {
                strategy[cell].value = value;
                changed.insert(layout, cell);
            }
            gains
        };
        let improved: Vec<_> = choices
            .into_iter()
            .filter(|&(cell, _, cost)| lower(strategy, cell, cost) || cost < Action::HOPELESS * 0.999)
            .collect();
        let (equations, terms) = equations(chooser, &improved);
        for sweep in 0..SWEEPS_PER_ROUND {
            let mut moved = false;
            for index in 0..equations.len() {
                let Equation { cell, constant, terms: own } =
                    &equations[if sweep % 2 == 0 { index } else { equations.len() - 1 - index }];
                let value = terms[own.clone()]
                    .iter()
                    .fold(*constant, |sum, &(next, weight)| sum + weight * strategy[next as usize].value);
                moved |= lower(strategy, *cell, value);
            }
            if !moved {
                break;
            }
        }
        suspects = cells.among(predecessors.of(&changed.occupied().collect::<Vec<_>>()));
        suspects.sort_unstable();
        if suspects.is_empty() || pairs > MAX_PAIRS {
            break;
        }
    }
    for (cell, partition, _) in chooser.best_of(&everything, safe, strategy, None) {
        strategy[cell] = Action { partition, value: quantised(strategy[cell].value), ..strategy[cell] };
    }
}

/// A cell's own share is solved for at once, or a slow exit from a wide cell would take many sweeps.
fn equations(chooser: &Chooser<'_>, choices: &[Choice]) -> (Vec<Equation>, Vec<(u32, f32)>) {
    let reach = chooser.arena.reach;
    let (mut terms, mut spread) = (Vec::new(), Spread::default());
    let equation = |&(cell, partition, _): &Choice| {
        let (at, first, mut leaving) = (reach.layout.coordinates(cell), terms.len(), 1.0);
        spread.set(reach, &at, &reach.bases(&at), partition as usize);
        spread.for_each(reach, at[reach.layout.word_axis], |next, weight| match next == cell {
            true => leaving -= chooser.discount * weight,
            false => terms.push((next as u32, chooser.discount * weight)),
        });
        let leaving = f32::max(leaving, 1e-9);
        terms[first..].iter_mut().for_each(|term| term.1 /= leaving);
        Equation { cell, constant: chooser.costs.at(&at)[partition as usize] / leaving, terms: first..terms.len() }
    };
    (choices.iter().map(equation).collect(), terms)
}
