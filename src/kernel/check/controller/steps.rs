//! Checks that each step from a certified piece is safe, and that it lowers the rank.

use std::sync::OnceLock;

use super::exact::{Exactly, Memo, Motions};
use super::networks::{Law, Networks};
use super::ranks::{Block, Map, Part, Rank, SAFE, UNCERTIFIED};
use super::regions::Obstacles;
use crate::kernel::arithmetic::{Interval, LANES, Lanes, Precision};
use crate::kernel::check::budgets::{CELLS_PER_TASK, HALVINGS_PER_PIECE, MAX_HALVINGS, NOISE, SPARE_HALVINGS};
use crate::kernel::cover::{Order, Outcome, cover};
use crate::kernel::{
    AffinePost, Coordinates, Feedback, Floats, Images, MeanValuePost, Piece, Post, Sides, System, Tape, Var,
};
use crate::parallel::in_tasks;

pub enum Fault {
    /// A discrete input's network gives something other than one of its values.
    Input(usize),
    Undefined,
    Edge(usize),
    /// During the period.
    Obstacle(Coordinates),
    /// A piece whose rank is too high.
    Successor(Coordinates),
}

pub struct Failure {
    pub place: Vec<f64>,
    pub rank: Rank,
    pub fault: Fault,
}

pub struct Steps<'s> {
    system: &'s System,
    map: &'s Map,
    obstacles: &'s Obstacles,
    /// Absent under a given policy.
    networks: Option<Networks<'s>>,
    feedback: Feedback,
    /// The plain forms, and those that are tried once these have failed.
    motions: Motions,
    thorough_motions: OnceLock<(Motions, Tape)>,
    /// For each state, the fine indices between which its next value is held.
    limits: Vec<[i64; 2]>,
    disturbances: Vec<Interval>,
    /// For each input, the floats that the export passes on as they are.
    unsaturated: Vec<Interval>,
}

struct Worker<P> {
    post: P,
    laws: Vec<Law>,
    memo: Memo,
}

/// `side` within `firm`, but never empty.
fn without_grazed([lo, hi]: [i64; 2], firm: [i64; 2]) -> [i64; 2] {
    let lo = firm[0].clamp(lo, hi.max(lo));
    [lo, firm[1].min(hi).max(lo)]
}

impl<P: Post> Worker<P> {
    fn new(post: P) -> Self {
        Self { post, laws: (0..LANES).map(|_| Law::default()).collect(), memo: Memo::default() }
    }
}

impl<'s> Steps<'s> {
    pub fn new(
        system: &'s System,
        map: &'s Map,
        obstacles: &'s Obstacles,
        networks: Option<Networks<'s>>,
        feedback: Feedback,
        precision: Precision,
    ) -> Self {
        let limits = map.fine.axes.iter().zip(&feedback.limits).map(|(axis, limits)| axis.cells_of(limits)).collect();
        let disturbances = system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        let unsaturated = system.inputs.iter().map(|input| input.limits(precision)).collect();
        Self {
            unsaturated,
            system,
            map,
            obstacles,
            networks,
            feedback,
            motions: Motions::new(system),
            thorough_motions: OnceLock::new(),
            limits,
            disturbances,
        }
    }

    /// Cuts a cell along the mesh until each part has one rank.
    fn parts(&self, whole: Part, ranks: &[Rank], parts: &mut Vec<Part>) {
        if ranks.iter().any(|&rank| rank != ranks[0]) {
            let halves = whole.piece.halves(self.map.splits.0[whole.piece.depth()]);
            for (piece, ranks) in halves.into_iter().zip(ranks.chunks(ranks.len() / 2)) {
                self.parts(Part { piece, ..whole.clone() }, ranks, parts);
            }
        } else if ranks[0] != 0 && ranks[0] != UNCERTIFIED {
            parts.push(Part { rank: ranks[0], ..whole });
        }
    }

    /// The first and the last fine index that a part meets on an axis, and floats around its side.
    fn side(&self, part: &Part, axis: usize) -> ([usize; 2], Interval) {
        let (code, own, fine) =
            (part.piece.0[axis] as usize, part.piece.halvings(axis) as usize, self.map.halvings[axis]);
        let (index, cuts) = ((part.at[axis] << own) + code - (1 << own), &self.map.fine.axes[axis]);
        if own <= fine {
            let [first, last] = [index << (fine - own), ((index + 1) << (fine - own)) - 1];
            return ([first, last], Interval { lo: cuts.cell(first).lo, hi: cuts.cell(last).hi });
        }
        let (piece, parts) = (index >> (own - fine), 1 << (own - fine));
        let share = |index: usize| Interval::point(2.0 * index as f64 / parts as f64 - 1.0);
        let inside = cuts.centre(piece) + cuts.radius(piece) * share(index % parts).hull(share(index % parts + 1));
        ([piece; 2], cuts.cell(piece).meet(inside))
    }

    /// What is wrong with an image, which is a sweep if it is not `next`.
    fn judge(&self, rank: Rank, image: &mut [[i64; 2]], is_next: bool) -> Result<(), Fault> {
        for (index, (side, axis)) in image.iter_mut().zip(&self.map.fine.axes).enumerate() {
            *side = side.map(|end| end.max(self.limits[index][0]).min(self.limits[index][1]));
            axis.wrap(side[0]).and(axis.wrap(side[1])).ok_or(Fault::Edge(index))?;
            side[1] = side[1].min(side[0] + axis.cells() as i64 - 1);
        }
        match is_next {
            true => {
                self.map.find(image, [if rank == SAFE { UNCERTIFIED } else { rank }, UNCERTIFIED]).map(Fault::Successor)
            }
            false => self.obstacles.find(self.map, image).map(Fault::Obstacle),
        }
        .map_or(Ok(()), Err)
    }

    /// The images of up to [`LANES`] parts, and the outcome for each.
    fn check<'w>(
        &self,
        parts: &[Part],
        forms: &Motions,
        post: &'w mut impl Post,
        laws: &mut [Law],
        memo: &mut Memo,
    ) -> (&'w Images, Vec<Result<(), Fault>>) {
        let axes = self.system.states.len();
        let (spans, sides): (Vec<Block>, Vec<Sides>) = parts
            .iter()
            .map(|part| {
                (0..axes)
                    .map(|axis| self.side(part, axis))
                    .map(|(span, side)| (span.map(|index| index as i64), side))
                    .unzip()
            })
            .unzip();
        for (networks, ((part, sides), law)) in
            self.networks.iter().cycle().zip(parts.iter().zip(&sides).zip(laws.iter_mut()))
        {
            networks.enclose((part.cell, &part.at), sides, law);
        }
        let last = parts.len() - 1;
        let images = post.post(|lane, var| match var {
            Var::State(axis) => sides[lane.min(last)][axis],
            Var::Disturbance(disturbance) => self.disturbances[disturbance],
            Var::Law(index) => laws[lane.min(last)].values[index],
            _ => Interval::UNDEFINED,
        });
        // The next states, then the sweeps.
        let motions = images.next.iter().zip(&images.step).chain(images.flowpipe.iter().zip(&images.sweep));
        let covers = motions.enumerate().map(|(motion, (reached, change))| {
            let (axis, own) = (
                &self.map.fine.axes[motion % axes],
                std::array::from_fn(|lane| spans[lane.min(last)][motion % axes][0] as usize),
            );
            (axis.covers_of(&own, reached), change)
        });
        let covers: Vec<_> = covers.collect();
        let outcome = |(lane, part): (usize, &Part)| {
            let input = |(index, control): (usize, &Lanes)| {
                let networks = self.networks.as_ref();
                let choice = networks
                    .filter(|_| self.system.inputs[index].is_discrete())
                    .map(|own| own.choice(part.cell, index).ok_or(Fault::Input(index)));
                let constant = networks
                    .and_then(|own| own.constant(part.cell, index))
                    .filter(|&x| self.unsaturated[index].contains(Interval::point(x)));
                Ok((constant.map_or(control.get(lane), Interval::point), choice.transpose()?))
            };
            let inputs =
                images.controls.iter().enumerate().map(input).collect::<Result<smallvec::SmallVec<[_; 4]>, _>>()?;
            for (first, covers) in (0..).step_by(axes).zip(covers.chunks(axes)) {
                // A state that cannot fall does not leave its piece downward, however near to the face it is.
                let side = |((cover, change), [own, end]): (&(crate::kernel::Covers, &Lanes), &[i64; 2])| {
                    let [lo, hi] = cover.get(lane).ok_or(Fault::Undefined)?.map(|offset| own + offset);
                    Ok([
                        if change.lo[lane] >= 0.0 { lo.max(*own) } else { lo },
                        if change.hi[lane] <= 0.0 { hi.min(*end) } else { hi },
                    ])
                };
                let image = covers.iter().zip(&spans[lane]).map(side).collect::<Result<Block, _>>()?;
                let judge = |image: &Block| self.judge(part.rank, &mut image.clone(), first == 0);
                let Err(fault) = judge(&image) else { continue };
                if images.is_widened[lane] {
                    return Err(fault);
                }
                // Exact arithmetic is slow, so it is used only on the axes where it can decide the matter.
                let mut hoped: Block = (0..axes)
                    .map(|axis| {
                        let own = spans[lane][axis][0];
                        let width = 2.0 * self.map.fine.axes[axis].radius(own as usize).lo;
                        let noise = (NOISE * sides[lane][axis].magnitude() / width).min(0.25);
                        without_grazed(image[axis], covers[axis].0.firm(lane, noise).map(|offset| own + offset))
                    })
                    .collect();
                judge(&hoped).map_err(|_| fault)?;
                for axis in 0..axes {
                    if std::mem::replace(&mut hoped[axis], image[axis]) != image[axis] && judge(&hoped).is_err() {
                        let exactly =
                            Exactly { system: self.system, map: self.map, motions: forms, part, inputs: &inputs };
                        exactly.trim(first + axis, &mut hoped[axis], memo);
                        judge(&hoped)?;
                    }
                }
            }
            Ok(())
        };
        (images, parts.iter().enumerate().map(outcome).collect())
    }

    /// Along the mesh first. Then by turns for the network's slack, and for the plant's.
    fn axis_to_split(&self, part: &Part, law: &[f64], images: &Images, lane: usize) -> Option<usize> {
        let depth = part.piece.depth();
        let of_plant: Floats = images.branching_scores.iter().map(|scores| scores[lane]).collect();
        let branching_scores =
            if depth.is_multiple_of(2) && law.iter().any(|&own| own > 0.0) { law } else { &of_plant };
        self.map.splits.0.get(depth).copied().or_else(|| part.piece.axis_to_split(|_| MAX_HALVINGS, branching_scores))
    }

    /// How many boxes it bounded.
    fn check_cells(
        &self,
        cells: std::ops::Range<usize>,
        forms: &Motions,
        Worker { post, laws, memo }: &mut Worker<impl Post>,
    ) -> Result<usize, Failure> {
        let whole = Piece::whole(self.system.states.len());
        let mut open = Vec::new();
        for cell in cells.rev().filter(|&cell| !matches!(self.map.of_cell(cell), [0 | UNCERTIFIED])) {
            self.parts(
                Part { cell, at: self.map.coordinates(cell), piece: whole.clone(), rank: 0 },
                self.map.of_cell(cell),
                &mut open,
            );
        }
        let mut spare = SPARE_HALVINGS + HALVINGS_PER_PIECE * open.len();
        cover(open, Order::Newest(LANES), |parts, _| {
            let (images, verdicts) = self.check(parts, forms, post, laws, memo);
            let outcome = |(lane, (part, verdict)): (usize, (&Part, Result<(), Fault>))| {
                let Err(fault) = verdict else { return Ok(Outcome::Settled) };
                spare -= usize::from(spare > 0 && part.piece.depth() >= self.map.splits.0.len());
                let may_halve = spare > 0 && !matches!(fault, Fault::Input(_));
                let Some(axis) =
                    self.axis_to_split(part, &laws[lane].branching_scores, images, lane).filter(|_| may_halve)
                else {
                    let place = (0..part.at.len()).map(|axis| self.side(part, axis).1.mid()).collect();
                    return Err(Failure { place, rank: part.rank, fault });
                };
                Ok(Outcome::Halved(part.piece.halves(axis).map(|piece| Part { piece, ..part.clone() })))
            };
            parts.iter().zip(verdicts).enumerate().map(outcome).collect()
        })
    }

    /// How many boxes it bounded, or else the first failure.
    pub fn check_all(&self) -> Result<usize, Failure> {
        let per_task = (CELLS_PER_TASK >> (self.map.splits.0.len() / 2)).max(1);
        let firsts: Vec<_> = (0..self.map.cells()).step_by(per_task).collect();
        let worker = || Worker::new(AffinePost::new(&self.feedback));
        let check = |worker: &mut Worker<_>, first: &[usize]| {
            let cells = first[0]..(first[0] + per_task).min(self.map.cells());
            self.check_cells(cells.clone(), &self.motions, worker).or_else(|_| {
                let (forms, tape) = self.thorough_motions.get_or_init(|| Motions::thorough(self.system));
                let post = MeanValuePost { affine: AffinePost::new(&self.feedback), motions: tape.batch() };
                self.check_cells(cells, forms, &mut Worker::new(post))
            })
        };
        firsts.chunks(64).try_fold(0, |total, firsts| {
            Ok(total + in_tasks(firsts, 1, worker, check).into_iter().sum::<Result<usize, _>>()?)
        })
    }
}
