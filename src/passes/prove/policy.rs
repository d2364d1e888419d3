//! A given policy as a [`Law`]. Nothing is known of its steps, so each is checked against the obstacles and the edges.

use smallvec::SmallVec;

use super::law::{Law, Obstruction, side_on};
use super::mesh::{Mesh, Side};
use crate::kernel::arithmetic::{Interval, LANES, Lanes};
use crate::kernel::{AffinePost, Feedback, Grid, Post, Splits, System, Var};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::closed_loop;

pub struct Policy<'p> {
    system: &'p System,
    feedback: &'p Feedback,
    blocked: &'p CellSet,
    /// Its pieces are the whole cells.
    cells: Mesh<'p>,
}

/// For each lane, the first and the last piece on one axis, not yet wrapped.
type Stretches = [Option<[i64; 2]>; LANES];

impl<'p> Policy<'p> {
    pub fn new(
        system: &'p System,
        feedback: &'p Feedback,
        grid: &Grid,
        layout: &'p Layout,
        blocked: &'p CellSet,
    ) -> Self {
        Self { system, feedback, blocked, cells: Mesh::new(grid, layout, Splits::default()) }
    }

    /// Writes the box of a lane to `image`, and checks that it lies on the grid and clear of obstacles.
    fn check(&self, mesh: &Mesh<'_>, all: &[Stretches], lane: usize, image: &mut [Side]) -> Result<(), Obstruction> {
        let mut cells = SmallVec::<[Side; 8]>::new();
        for (axis, (side, stretches)) in image.iter_mut().zip(all).enumerate() {
            let stretch = stretches[lane].ok_or(Obstruction::Undefined)?;
            *side = side_on(&mesh.fine.axes[axis], stretch).ok_or(Obstruction::Edge)?;
            cells.push(side.map(|index| index >> mesh.splits.halvings(axis)));
        }
        let is_free = |cell| if self.blocked.contains(mesh.layout, cell) { Err(Obstruction::Obstacle) } else { Ok(()) };
        self.cells.try_for_each(&cells, is_free)
    }
}

impl Law for Policy<'_> {
    fn cost(&self) -> u64 {
        self.feedback.cost() as u64
    }

    fn bounder(&self, mesh: &Mesh<'_>) -> impl FnMut(&[usize], &mut [Side], &mut [Option<Obstruction>]) {
        let Feedback { limits, constant_steps, .. } = self.feedback;
        let axes = &mesh.fine.axes;
        let limits: Vec<_> = axes.iter().zip(limits).map(|(axis, limits)| axis.cells_of(limits)).collect();
        let shifts: Vec<_> = axes.iter().zip(constant_steps).map(|(axis, by)| axis.whole_cells(by.as_ref()?)).collect();
        let disturbances: Vec<_> = self.system.disturbances.iter().map(|disturbance| disturbance.range()).collect();
        let mut post = AffinePost::new(self.feedback);
        move |pieces, sides, obstructions| {
            let places = mesh.places(pieces);
            let images = post.post(|lane, var| match var {
                Var::State(axis) => axes[axis].cell(places[axis][lane]),
                Var::Disturbance(disturbance) => disturbances[disturbance],
                _ => Interval::UNDEFINED,
            });
            // With a `shift`, the step is that whole number of pieces, but for a flow's distance from it.
            let stretches = |axis: usize, values: &Lanes, change: &Lanes, shift: Option<i64>| -> Stretches {
                let own = &places[axis];
                let mut covers = axes[axis].covers_of(own, values);
                closed_loop::keep_direction(&mut covers, change);
                let [least, most] = limits[axis];
                std::array::from_fn(|lane| {
                    // The closed end of an axis moves to the start of the cell after.
                    let exact = shift
                        .filter(|_| images.slack[axis].get(lane) == Interval::ZERO)
                        .map(|cells| [cells, cells + i64::from(cells != 0 && axes[axis].is_closed(own[lane]))]);
                    Some(exact.or(covers.get(lane))?.map(|offset| (own[lane] as i64 + offset).max(least).min(most)))
                })
            };
            let next = |axis: usize| stretches(axis, &images.next[axis], &images.step[axis], shifts[axis]);
            let next: Vec<_> = (0..axes.len()).map(next).collect();
            let flowpipe = |axis: usize| stretches(axis, &images.flowpipe[axis], &images.sweep[axis], None);
            let flowpipe: Vec<_> = (0..images.flowpipe.len()).map(flowpipe).collect();
            for (lane, (image, obstruction)) in sides.chunks_exact_mut(axes.len()).zip(obstructions).enumerate() {
                // The box of the next states comes last, and so stays in `image`.
                let mut boxes = [&flowpipe, &next].into_iter().filter(|stretches| !stretches.is_empty());
                *obstruction = boxes.try_for_each(|stretches| self.check(mesh, stretches, lane, image)).err();
            }
        }
    }
}
