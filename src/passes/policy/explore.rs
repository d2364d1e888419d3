//! Follows pieces of cells under the policy, and records which pieces each may step into.

use std::ops::ControlFlow;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{LabelledGrid, Obstruction, Question};
use crate::kernel::arithmetic::{Interval, LANES};
use crate::kernel::{Coordinates, Feedback, Grid, Images, Splits, Var};
use crate::parallel::in_tasks;
use crate::passes::closed_loop;
use crate::search::Monitor;

const MAX_PIECES: usize = 1 << 23;
const MAX_EDGES: usize = 1 << 26;
/// The work of ranking a piece and of following an edge, beside that of bounding.
const PIECE_COST: usize = 100;
const EDGE_COST: usize = 10;
const PIECES_PER_WAVE: usize = 1 << 14;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    Everywhere,
    /// It stops at the first piece that `start` must not get to.
    Start,
}

pub enum Stop {
    Budget,
    Blocked(Obstruction, Vec<f64>),
}

/// The pieces outside the goal that were followed. A piece is its cell's number, then the bits of its path.
#[derive(Default)]
pub struct Steps {
    pub pieces: Vec<usize>,
    /// Those of `start` come first.
    pub in_start: usize,
    /// Whether `start` meets a cell with an obstacle.
    pub start_is_blocked: bool,
    /// For each piece, whether its step may collide.
    pub fails: Vec<bool>,
    /// For each piece, where its successors end in `successors`. Those in the goal are left out.
    pub ends: Vec<u32>,
    pub successors: Vec<u32>,
}

/// The first and the last piece of an image on each axis. Periodic ones are not wrapped.
type Image = SmallVec<[[i64; 2]; 4]>;

pub struct Level<'l> {
    pub question: &'l Question,
    feedback: &'l Feedback,
    pub labelled: &'l LabelledGrid,
    pub splits: &'l Splits,
    fine: Grid,
    /// For each axis and each of its fine indices, what it adds to a piece's number.
    numbers: Vec<Vec<usize>>,
}

impl<'l> Level<'l> {
    pub fn new(question: &'l Question, feedback: &'l Feedback, labelled: &'l LabelledGrid, splits: &'l Splits) -> Self {
        let numbers = |axis: usize| {
            let (paths, stride) = (splits.paths(axis), labelled.layout.strides[axis] << splits.0.len());
            (0..labelled.layout.sizes[axis])
                .flat_map(|cell| paths.iter().map(move |path| cell * stride + path))
                .collect()
        };
        let numbers = (0..labelled.grid.axes.len()).map(numbers).collect();
        Self { question, feedback, labelled, splits, fine: splits.refine(&labelled.grid), numbers }
    }

    fn place(&self, piece: usize) -> Coordinates {
        crate::passes::prove::fine_coordinates(&self.labelled.layout, self.splits, piece >> self.splits.0.len(), piece)
    }

    fn visit<T>(
        &self,
        image: &[[i64; 2]],
        number: usize,
        visit: &mut impl FnMut(usize) -> ControlFlow<T>,
    ) -> ControlFlow<T> {
        let Some(([first, last], rest)) = image.split_first() else { return visit(number) };
        let numbers = &self.numbers[self.numbers.len() - image.len()];
        (*first..=*last).try_for_each(|index| {
            self.visit(rest, number + numbers[index.rem_euclid(numbers.len() as i64) as usize], visit)
        })
    }

    /// The image of a lane, if it lies on the grid and clear of obstacles.
    fn checked(&self, sides: impl Iterator<Item = Option<[i64; 2]>>) -> Result<Image, Obstruction> {
        let side = |(side, axis): (Option<[i64; 2]>, &crate::kernel::Axis)| {
            let [first, last] = side.ok_or(Obstruction::Undefined)?;
            axis.wrap(first).and(axis.wrap(last)).ok_or(Obstruction::Edge)?;
            Ok([first, last.min(first + axis.cells() as i64 - 1)])
        };
        let image: Image = sides.zip(&self.fine.axes).map(side).collect::<Result<_, _>>()?;
        let LabelledGrid { layout, labelling, .. } = self.labelled;
        let cells = |(axis, side): (usize, &[i64; 2])| side.map(|index| index >> self.splits.halvings(axis));
        let cells: Image = image.iter().enumerate().map(cells).collect();
        let mut is_blocked = false;
        crate::kernel::for_each_in_box(
            &cells.iter().map(|[first, last]| (last - first + 1) as usize).collect::<Coordinates>(),
            |at| {
                let index =
                    |axis: usize| (cells[axis][0] + at[axis] as i64).rem_euclid(layout.sizes[axis] as i64) as usize;
                is_blocked |= labelling
                    .blocked
                    .contains(layout, (0..at.len()).map(|axis| index(axis) * layout.strides[axis]).sum());
            },
        );
        if is_blocked { Err(Obstruction::Obstacle) } else { Ok(image) }
    }

    fn images(&self, images: &mut Images<'_>, pieces: &[usize]) -> Vec<Result<Image, Obstruction>> {
        let places: Vec<_> = pieces.iter().map(|&piece| self.place(piece)).collect();
        let disturbances: Vec<_> =
            self.question.plant.system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        images.bound(|lane, var| match var {
            Var::State(axis) => self.fine.axes[axis].cell(places[lane % places.len()][axis]),
            Var::Disturbance(disturbance) => disturbances[disturbance],
            _ => Interval::UNDEFINED,
        });
        let sides = |axis: usize, is_sweep: bool| -> Vec<Option<[i64; 2]>> {
            let (cuts, own) = (&self.fine.axes[axis], std::array::from_fn(|lane| places[lane % places.len()][axis]));
            let (values, change) = if is_sweep {
                (&images.flowpipe[axis], &images.sweep[axis])
            } else {
                (&images.next[axis], &images.step[axis])
            };
            let (mut covers, [least, most]) =
                (cuts.covers_of(&own, values), cuts.cells_of(&self.feedback.limits[axis]));
            closed_loop::keep_direction(&mut covers, change);
            let shift = self.feedback.constant_steps[axis]
                .as_ref()
                .and_then(|step| cuts.whole_cells(step))
                .filter(|_| !is_sweep);
            // The closed end of an axis moves to the start of the cell after.
            let exact = |lane: usize| {
                shift
                    .filter(|_| images.slack[axis].get(lane) == Interval::ZERO)
                    .map(|cells| [cells, cells + i64::from(cells != 0 && cuts.is_closed(own[lane]))])
            };
            let side = |lane: usize| {
                Some(exact(lane).or(covers.get(lane))?.map(|offset| (own[lane] as i64 + offset).max(least).min(most)))
            };
            (0..places.len()).map(side).collect()
        };
        let next: Vec<_> = (0..images.next.len()).map(|axis| sides(axis, false)).collect();
        let flowpipe: Vec<_> = (0..images.flowpipe.len()).map(|axis| sides(axis, true)).collect();
        let image = |lane: usize| {
            if !flowpipe.is_empty() {
                self.checked(flowpipe.iter().map(|sides| sides[lane]))?;
            }
            self.checked(next.iter().map(|sides| sides[lane]))
        };
        (0..places.len()).map(image).collect()
    }

    /// The pieces that may hold a state of `start`, and a piece of a blocked cell that does.
    fn start_pieces(&self) -> Result<(Vec<usize>, Option<usize>), Stop> {
        let (LabelledGrid { layout, labelling, start, .. }, depth) = (self.labelled, self.splits.0.len());
        let cells: Vec<_> = start.cells.cells(layout).filter(|&cell| !labelling.goal.contains(layout, cell)).collect();
        if cells.len() << depth > 4 * MAX_PIECES {
            return Err(Stop::Budget);
        }
        let tests = start.tests();
        let touched = |(): &mut (), cells: &[usize]| {
            let pieces: Vec<_> = cells.iter().flat_map(|cell| cell << depth..(cell + 1) << depth).collect();
            let places: Vec<_> = pieces.iter().map(|&piece| self.place(piece)).collect();
            let touches = tests.touch(&self.fine, &places);
            pieces.into_iter().zip(touches).filter_map(|(piece, touches)| touches.then_some(piece)).collect::<Vec<_>>()
        };
        let mut pieces = in_tasks(&cells, (1024 >> depth).max(1), || (), touched).concat();
        let blocked = pieces.extract_if(.., |piece| labelling.blocked.contains(layout, *piece >> depth)).last();
        Ok((pieces, blocked))
    }

    pub fn explore(&self, seeds: Seeds, budget: usize, monitor: &dyn Monitor) -> Result<Steps, Stop> {
        let (LabelledGrid { layout, labelling, .. }, depth) = (self.labelled, self.splits.0.len());
        let is_affordable = |pieces: usize, edges: usize| {
            pieces <= MAX_PIECES
                && edges <= MAX_EDGES
                && pieces * (self.feedback.cost() + PIECE_COST) + edges * EDGE_COST <= budget
        };
        let (others, stop) = (labelling.free.without(&labelling.goal), |cause, piece| {
            Stop::Blocked(cause, self.fine.centre(&self.place(piece)))
        });
        if seeds == Seeds::Everywhere && !is_affordable(others.count() << depth, 0) {
            return Err(Stop::Budget);
        }
        let (pieces, blocked) = self.start_pieces()?;
        if let Some(piece) = blocked.filter(|_| seeds == Seeds::Start) {
            return Err(stop(Obstruction::Obstacle, piece));
        }
        let mut indices: FxHashMap<usize, u32> = pieces.iter().copied().zip(0..).collect();
        let mut steps =
            Steps { in_start: pieces.len(), pieces, start_is_blocked: blocked.is_some(), ..Steps::default() };
        let mut index_of = |piece: usize, pieces: &mut Vec<usize>| {
            *indices.entry(piece).or_insert_with(|| {
                pieces.push(piece);
                pieces.len() as u32 - 1
            })
        };
        for cell in others.cells(layout).filter(|_| seeds == Seeds::Everywhere) {
            (cell << depth..(cell + 1) << depth).for_each(|piece| _ = index_of(piece, &mut steps.pieces));
        }
        monitor.expect(steps.pieces.len());
        while steps.ends.len() < steps.pieces.len() {
            let wave = steps.pieces[steps.ends.len()..].chunks(PIECES_PER_WAVE).next().unwrap_or_default().to_vec();
            monitor.advance(wave.len());
            let images =
                in_tasks(&wave, LANES, || self.feedback.images(), |images, pieces| self.images(images, pieces));
            for (piece, image) in wave.into_iter().zip(images.into_iter().flatten()) {
                steps.fails.push(image.is_err());
                let mut follow = |next: usize| {
                    if !labelling.goal.contains(layout, next >> depth) {
                        steps.successors.push(index_of(next, &mut steps.pieces));
                    }
                    if is_affordable(steps.pieces.len(), steps.successors.len()) {
                        ControlFlow::Continue(())
                    } else {
                        ControlFlow::Break(())
                    }
                };
                match image {
                    Ok(image) if self.visit(&image, 0, &mut follow).is_break() => return Err(Stop::Budget),
                    Err(cause) if seeds == Seeds::Start => return Err(stop(cause, piece)),
                    _ => steps.ends.push(steps.successors.len() as u32),
                }
            }
        }
        Ok(steps)
    }
}
