//! Finds the greatest level below which a candidate's obligations hold, by taking the lowest boxes first.

use std::collections::BTreeMap;

use crate::kernel::Piece;
use crate::kernel::arithmetic::{Exact, Interval, LANES, Precision};
use crate::kernel::lyapunov::{Checks, Flaw, Obligations};
use crate::parallel::in_tasks;
use crate::search::Monitor;

const MAX_ROUND: usize = 128 * LANES;
/// After this many boxes, a proof stops if half as many again raise the level by less than that share.
const PATIENCE: usize = 100_000;
const LEAST_GAIN: f64 = 0.01;
const MAX_CLOSE_CALLS: usize = 64;
/// A box is given up once v varies by less than this share on it.
const RESOLUTION: f64 = 1e-3;
/// How far below the expected level a disturbed state must stay, so that a slightly lower level will do.
const HEADROOM: f64 = 0.95;
const MAX_ATTEMPTS: usize = 5;
/// The last boxes of a proof cost the most, and gain the least. It stops this far below the expected level.
const SHORTFALL: f64 = 0.997;

#[derive(Clone, Debug, Default)]
pub struct Level {
    /// Zero if none is proven.
    pub level: f64,
    pub bounded: usize,
    /// The equilibrium lies in it. Empty if that is not shown.
    pub equilibrium: Vec<Interval>,
    /// What stopped it, unless the budget or the expected level did, and where.
    pub flaws: Vec<(Flaw, Vec<f64>)>,
    pub is_out_of_work: bool,
    /// The centres of some of the lowest boxes that were left open.
    pub close_calls: Vec<Vec<f64>>,
}

/// Boxes by a lower bound on v, in buckets of about equal bounds.
#[derive(Default)]
struct Queue(BTreeMap<u64, Vec<Piece>>);

impl Queue {
    /// Floats that are not negative are ordered as their bits are. Dropping the lowest bits rounds them down.
    const BUCKET: u64 = !0 << 42;

    fn push(&mut self, least: f64, piece: Piece) {
        self.0.entry(least.to_bits() & Self::BUCKET).or_default().push(piece);
    }

    fn lowest(&self) -> f64 {
        self.0.first_key_value().map_or(f64::MAX, |(&bits, _)| f64::from_bits(bits))
    }

    /// A round of the lowest boxes, none above `level`.
    fn take(&mut self, level: f64) -> Vec<(f64, Piece)> {
        let mut round = Vec::new();
        while let Some(mut bucket) =
            self.0.first_entry().filter(|bucket| round.len() < MAX_ROUND && f64::from_bits(*bucket.key()) <= level)
        {
            let (least, kept) =
                (f64::from_bits(*bucket.key()), bucket.get().len().saturating_sub(MAX_ROUND - round.len()));
            round.extend(bucket.get_mut().drain(kept..).map(|piece| (least, piece)));
            if kept == 0 {
                bucket.remove();
            }
        }
        round
    }
}

pub struct Prover<'p> {
    pub obligations: &'p Obligations,
    pub ranges: &'p [Interval],
    /// The most boxes for one attempt.
    pub budget: usize,
    pub monitor: &'p dyn Monitor,
}

impl Prover<'_> {
    /// Also gives the least level at which the boxes that a disturbance may push upward are in order.
    fn attempt(&self, expected: f64) -> (Level, f64) {
        let (mut queue, mut needs) = (Queue::default(), Vec::new());
        let mut result =
            Level { level: expected, equilibrium: self.obligations.equilibrium.clone(), ..Level::default() };
        let place = |piece: &Piece| piece.centre(self.ranges);
        let mut milestone = (PATIENCE, 0.0);
        queue.push(0.0, Piece::whole(self.ranges.len()));
        self.monitor.expect(self.budget);
        while result.bounded < self.budget && queue.lowest() <= result.level {
            if result.bounded >= milestone.0 {
                if queue.lowest() < milestone.1 * (1.0 + LEAST_GAIN) {
                    break;
                }
                milestone = (result.bounded * 3 / 2, queue.lowest());
            }
            let round = queue.take(result.level);
            result.bounded += round.len();
            self.monitor.advance(round.len());
            let check = |checks: &mut Checks<'_>, boxes: &[(f64, Piece)]| {
                let sides: Vec<_> = boxes.iter().map(|(_, piece)| piece.sides(self.ranges)).collect();
                sides.chunks(LANES).flat_map(|sides| checks.check(sides, HEADROOM * expected)).collect::<Vec<_>>()
            };
            let findings = in_tasks(&round, MAX_ROUND / 4, || self.obligations.checks(), check);
            for ((inherited, piece), finding) in round.into_iter().zip(findings.into_iter().flatten()) {
                let [least, most] = [finding.value[0].max(inherited), finding.value[1]];
                let Some(flaw) = finding.flaw.filter(|_| least <= result.level) else {
                    needs.extend((finding.needs > 0.0).then_some((least, finding.needs)));
                    continue;
                };
                if finding.rises {
                    result.level = result.level.min(SHORTFALL * most);
                    result.flaws.push((flaw, place(&piece)));
                }
                let has_room =
                    |axis: &usize| piece.halvings(*axis) < Piece::MAX_HALVINGS && most - least > RESOLUTION * least;
                match piece.axis_to_split(has_room, &finding.branching_scores) {
                    Some(axis) => piece.halves(axis).into_iter().for_each(|half| queue.push(least, half)),
                    None => {
                        result.level = result.level.min(least.next_down());
                        result.flaws.push((flaw, place(&piece)));
                    }
                }
            }
        }
        // Exports of either precision hold the level exactly.
        let level = Exact::from_float(result.level.min(queue.lowest().next_down()).min(f32::MAX.into()));
        result.level = Precision::Float32.floor(&level.unwrap_or_default()).max(0.0);
        result.is_out_of_work = result.bounded >= self.budget;
        let left = queue.take(expected);
        result.close_calls =
            left.iter().step_by(left.len() / MAX_CLOSE_CALLS + 1).map(|(_, piece)| place(piece)).collect();
        let needed = needs.into_iter().filter(|need| need.0 <= result.level).fold(0.0, |most, need| need.1.max(most));
        (result, needed)
    }

    /// `expected` is the least value of v at which sampling found a fault.
    pub fn prove(&self, expected: f64) -> Level {
        let (mut expected, mut failure) = (SHORTFALL * expected, Level::default());
        for _ in 0..MAX_ATTEMPTS {
            let (mut result, needed) = self.attempt(expected);
            failure.bounded += result.bounded;
            failure.flaws.append(&mut result.flaws);
            if needed <= result.level {
                return Level { bounded: failure.bounded, flaws: failure.flaws, ..result };
            }
            expected = result.level;
        }
        failure.flaws.extend(
            failure
                .flaws
                .is_empty()
                .then(|| (Flaw::Invariance, self.obligations.equilibrium.iter().map(|x| x.mid()).collect())),
        );
        failure
    }
}
