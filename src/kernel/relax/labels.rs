//! Shows that a label has one value on a box, with whichever relaxation suits it.

use super::budgets::{LABEL_SLOPE_WEIGHT, STALE_WEIGHT};
use super::{Objectives, Piecewise, Relaxation, Relaxed, Restrictions, Row, WIDTH};
use crate::kernel::arithmetic::{Interval, LANES, each};
use crate::kernel::{Function, Label, ROUNDING};

pub enum Labeller {
    /// The scores.
    Kinked(Piecewise, usize),
    /// For each score, its excess over each earlier one.
    Scores(Relaxation, usize),
    Cases(Relaxation),
}

/// A [`Labeller`]'s results on the last boxes, and the memory that it works in.
pub struct LabelBounds<'l> {
    labeller: &'l Labeller,
    labels: Vec<Option<i64>>,
    branching_scores: Vec<f64>,
    looseness: Vec<f64>,
    axes: usize,
    relaxed: Option<Relaxed<'l>>,
    restrictions: Restrictions,
    objectives: Objectives,
    values: [Vec<f64>; 2],
    mix: Vec<(usize, Row)>,
}

impl Labeller {
    pub fn new(label: &Label, ranges: &[Interval]) -> Self {
        let scores = match label {
            Label::Cases(function) => return Self::Cases(Relaxation::new(function, ranges.len())),
            Label::Least(scores) => scores,
        };
        let count = scores.outputs.len();
        Piecewise::new(scores, ranges).map(|function| Self::Kinked(function, count)).unwrap_or_else(|| {
            let mut graph = scores.graph.clone();
            let pairs = (0..count).flat_map(|later| (0..later).map(move |earlier| (later, earlier)));
            let outputs =
                pairs.map(|(later, earlier)| graph.sub(scores.outputs[later], scores.outputs[earlier])).collect();
            Self::Scores(Relaxation::new(&Function { graph, outputs }, ranges.len()), count)
        })
    }

    pub fn start(&self) -> LabelBounds<'_> {
        let (relaxed, axes) = match self {
            Self::Kinked(function, _) => (None, function.inputs()),
            Self::Scores(relaxation, _) | Self::Cases(relaxation) => (Some(relaxation.batch()), relaxation.axes()),
        };
        LabelBounds {
            labeller: self,
            labels: Vec::new(),
            branching_scores: Vec::new(),
            looseness: Vec::new(),
            axes,
            relaxed,
            restrictions: Restrictions::default(),
            objectives: Objectives::default(),
            values: Default::default(),
            mix: Vec::new(),
        }
    }
}

impl LabelBounds<'_> {
    /// The most boxes that [`Self::bound`] takes.
    pub fn batch_size(&self) -> usize {
        if self.relaxed.is_some() { LANES } else { 1 }
    }

    /// Makes `sides` the last box of level 0, without bounding it.
    pub fn enter(&mut self, sides: &[Interval]) {
        if let Labeller::Kinked(whole, _) = self.labeller {
            self.restrictions.restrict(whole, sides, 0, true);
        }
    }

    /// Each box comes with a level. In batches of one, a box above level 0 lies in the last one a level below.
    pub fn bound<S: AsRef<[Interval]>>(&mut self, boxes: impl Iterator<Item = (S, usize)>) {
        self.labels.clear();
        self.branching_scores.clear();
        self.branching_scores.resize(self.axes * self.batch_size(), 0.0);
        self.looseness.clear();
        self.looseness.resize(self.batch_size(), 1.0);
        if let Labeller::Kinked(function, count) = self.labeller {
            for (sides, level) in boxes {
                let label = self.least_of_kinked(function, *count, sides.as_ref(), level, level == 0);
                self.labels.push(label);
            }
            return;
        }
        let boxes: Vec<_> = boxes.collect();
        let Some(relaxed) = self.relaxed.as_mut().filter(|_| !boxes.is_empty()) else { return };
        relaxed.run_on(boxes.len(), ROUNDING, |lane, axis| boxes[lane].0.as_ref()[axis]);
        if let Labeller::Scores(_, count) = self.labeller {
            return self.least_of_smooth(*count);
        }
        let only_integer = |Interval { lo, hi }: Interval| (lo.ceil() == hi.floor()).then_some(hi.floor() as i64);
        self.labels.extend((0..LANES).map(|lane| only_integer(relaxed.range(0).get(lane))));
    }

    pub fn label(&self, lane: usize) -> Option<i64> {
        self.labels[lane]
    }

    /// For each axis, how much halving it may help a box without a label.
    pub fn branching_scores(&self, lane: usize) -> &[f64] {
        &self.branching_scores[lane * self.axes..][..self.axes]
    }

    /// For a box without a label: about how many times the bounds' slack exceeds the lead at its centre.
    pub fn looseness(&self, lane: usize) -> f64 {
        self.looseness[lane]
    }

    /// The box's restriction is made from the one a level below, or from `whole` if `is_fresh`.
    fn least_of_kinked(
        &mut self,
        whole: &Piecewise,
        count: usize,
        sides: &[Interval],
        level: usize,
        is_fresh: bool,
    ) -> Option<i64> {
        let function = self.restrictions.restrict(whole, sides, level, is_fresh);
        let [sources, scores] = &mut self.values;
        function.estimate(function.centre(), sources, scores);
        let least = (1..count).fold(0, |least, own| if scores[own] < scores[least] { own } else { least });
        // Few rivals leave room for a second choice of lines.
        let per_batch = if count <= 1 + WIDTH / 2 { WIDTH / 2 } else { WIDTH };
        for first in (0..count - 1).step_by(per_batch) {
            let rival = |lane: usize| Some(first + lane % per_batch).filter(|&own| own < count - 1).unwrap_or(first);
            let rivals: [usize; WIDTH] = each(|lane| rival(lane) + usize::from(rival(lane) >= least));
            self.mix.clear();
            self.mix.push((least, [-1.0; WIDTH]));
            let distinct = &rivals[..per_batch.min(count - 1 - first)];
            self.mix.extend(distinct.iter().map(|&own| (own, rivals.map(|rival| f64::from(rival == own)))));
            self.objectives.reset(function, each(|lane| f64::from(lane < per_batch)));
            let leads = self.objectives.bound(function, &self.mix);
            let lead = |lane: usize| leads[lane].max(leads[(lane + per_batch) % WIDTH]);
            if (0..per_batch).all(|lane| lead(lane) > 0.0) {
                continue;
            }
            let lane = (1..per_batch).fold(0, |worst, own| if lead(own) < lead(worst) { own } else { worst });
            if !is_fresh && -lead(lane) < STALE_WEIGHT * function.stale_error() {
                return self.least_of_kinked(whole, count, sides, level, true);
            }
            let loose = |lane: usize| 1.0 - lead(lane) / (scores[rivals[lane]] - scores[least]);
            self.looseness[0] = (0..per_batch).map(loose).fold(1.0, f64::max);
            self.objectives.branching_scores(function, &self.mix, lane, &mut self.branching_scores);
            for (axis, (score, side)) in self.branching_scores.iter_mut().zip(sides).enumerate() {
                *score += LABEL_SLOPE_WEIGHT * self.objectives.slope(lane, axis).abs() * side.radius();
            }
            return None;
        }
        Some(least as i64)
    }

    fn least_of_smooth(&mut self, count: usize) {
        let Some(relaxed) = &mut self.relaxed else { return };
        let pair = |later: usize, earlier: usize| later * (later - 1) / 2 + earlier;
        let least: [usize; LANES] = each(|lane| {
            (1..count)
                .fold(0, |least, own| if relaxed.range(pair(own, least)).get(lane).mid() < 0.0 { own } else { least })
        });
        self.labels.extend(least.map(|least| Some(least as i64)));
        for (later, earlier) in (0..count).flat_map(|later| (0..later).map(move |earlier| (later, earlier))) {
            let lanes = (0..LANES).filter(|&lane| [later, earlier].contains(&least[lane]));
            let is_clear =
                |lane: usize, excess: Interval| if least[lane] == earlier { excess.lo >= 0.0 } else { excess.hi < 0.0 };
            if lanes.clone().all(|lane| is_clear(lane, relaxed.range(pair(later, earlier)).get(lane))) {
                continue;
            }
            let excess = relaxed.affine(pair(later, earlier));
            for lane in lanes.filter(|&lane| !is_clear(lane, excess.range.get(lane))) {
                let range = excess.range.get(lane);
                self.labels[lane] = None;
                self.looseness[lane] = self.looseness[lane].max(range.radius() / range.mid().abs());
                for (axis, score) in self.branching_scores[lane * self.axes..][..self.axes].iter_mut().enumerate() {
                    *score += excess.branching_score(lane, axis, LABEL_SLOPE_WEIGHT);
                }
            }
        }
    }
}
