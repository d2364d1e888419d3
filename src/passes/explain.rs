//! Judges a build's result, and says why a claim is unproven.

use std::collections::VecDeque;

use super::assign::Action;
use super::cells::CellSet;
use super::classify::{Conditions, Labelling, Membership};
use super::prove::{Coverage, Proof, Start, Status};
use super::reach::{Entry, Reach, Table};
use crate::diagnostic::Diagnostic;
use crate::kernel::arithmetic::{Interval, Truth};
use crate::kernel::{Coordinates, Interior, Region, find_interior};
use crate::span::Span;
use crate::spec::Spec;

/// How many failing cells are tried for a state that is clearly inside `start`.
const WITNESS_TRIES: usize = 64;
/// How many cells the search for a cause visits.
const MAX_VISITS: usize = 20_000;
const MAX_NAMED: usize = 3;
const FINER: &str = "if the real plant can avoid that, use finer cells or narrower controller partitions";

pub struct Evidence<'a> {
    pub spec: &'a Spec,
    pub reach: &'a Reach,
    pub labelling: &'a Labelling,
    pub start: &'a Start,
    pub strategy: &'a [Action],
    pub coverage: &'a Coverage,
    /// Absent if the build stopped before `prove`.
    pub proof: Option<&'a Proof>,
}

/// What blocks a state, what to try, and the places in the spec that take part.
pub struct Cause {
    pub reason: String,
    pub hint: String,
    places: Vec<(Span, String)>,
}

impl Cause {
    fn new(reason: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { reason: reason.into(), hint: hint.into(), places: Vec::new() }
    }

    fn at(mut self, span: Span, label: &str) -> Self {
        self.places.push((span, label.to_owned()));
        self
    }

    fn at_obstacles(self, obstacles: &[&Region]) -> Self {
        obstacles.iter().fold(self, |cause, obstacle| cause.at(obstacle.span, "this obstacle"))
    }
}

fn listed(obstacles: &[&Region]) -> String {
    let names: Vec<_> = obstacles.iter().map(|obstacle| format!("`{}`", obstacle.name)).collect();
    format!("obstacle{} {}", if names.len() == 1 { "" } else { "s" }, names.join(", "))
}

impl Evidence<'_> {
    fn centre(&self, cell: usize) -> String {
        self.spec.plant.system.describe(&self.spec.plant.grid.centre(&self.reach.layout.coordinates(cell)))
    }

    /// An error if `start`, or without one every state, falls short of `wanted`.
    pub fn failure(&self, wanted: Status) -> Option<Diagnostic> {
        let (layout, starts) = (&self.reach.layout, &self.spec.requirements.starts);
        let report = |span, message: String, cause: Cause| {
            let error = Diagnostic::error(span, format!("{message}: {}", cause.reason), cause.hint);
            Some(cause.places.into_iter().fold(error, |error, (span, label)| error.with(span, label)))
        };
        if starts.is_empty() {
            let counts = |status: Status| status >= wanted && status != Status::InGoal;
            let in_pieces =
                self.coverage.patterns[Status::ALL.len() * self.coverage.splits.pieces_per_root()..].iter().copied();
            if (0..layout.cells()).map(|cell| self.coverage.least(cell)).chain(in_pieces).any(counts) {
                return None;
            }
            let mut free = (0..layout.cells())
                .filter(|&cell| self.strategy[cell].rank != 0 && !self.labelling.blocked.contains(layout, cell));
            let Some(cell) =
                free.clone().find(|&cell| self.strategy[cell].needs_network()).or(free.nth(free.clone().count() / 2))
            else {
                let cause = match self.labelling.goal.count() {
                    0 => Cause::new("every cell meets an obstacle", "use finer cells, or smaller obstacles"),
                    _ if self.spec.requirements.is_all_goal(&self.spec.plant.system) => return None,
                    _ => Cause::new("every other cell meets an obstacle", "use finer cells, or give a `start`"),
                };
                return report(self.spec.places.partition, "no state outside the goal is certified".to_owned(), cause);
            };
            return report(
                self.spec.places.partition,
                format!("no state outside the goal is certified. At {}", self.centre(cell)),
                self.cause(cell),
            );
        }
        if let error @ Some(_) = self.spec.start_beyond_grid() {
            return error;
        }
        let fine = self.coverage.splits.refine(&self.spec.plant.grid);
        let misses: Vec<_> = self.coverage.misses(self.start, &fine, layout, wanted).take(WITNESS_TRIES).collect();
        let sides = |at: &[usize]| fine.axes.iter().zip(at).map(|(axis, &index)| axis.cell(index)).collect::<Vec<_>>();
        let inner = misses.iter().find_map(|(cell, at)| {
            starts.iter().find_map(|start| match find_interior(&start.condition, &sides(at)) {
                Interior::Found(point) => Some((*cell, start, point)),
                _ => None,
            })
        });
        let (cell, start, point) = inner.or_else(|| {
            let (cell, at) = misses.first()?;
            let touches = |start: &&Region| {
                Conditions::new(&start.condition.graph, &start.condition.outputs).members(
                    &fine,
                    std::slice::from_ref(at),
                    Membership::Touches,
                )[0]
            };
            let start = starts.iter().find(touches).unwrap_or(&starts[0]);
            Some((*cell, start, thin_witness(start, sides(at))))
        })?;
        report(
            start.span,
            format!("`start` is not certified at {}", self.spec.plant.system.describe(&point)),
            self.cause(cell),
        )
    }

    /// The obstacles that block most of `cells`.
    fn obstacles_in(&self, cells: &[usize]) -> Vec<&Region> {
        let places: Vec<_> = cells.iter().take(MAX_VISITS).map(|&cell| self.reach.layout.coordinates(cell)).collect();
        let hits = |obstacle: &Region| {
            let conditions = Conditions::new(&obstacle.condition.graph, &obstacle.condition.outputs);
            conditions
                .members(&self.spec.plant.grid, &places, Membership::Overlaps)
                .into_iter()
                .filter(|&is| is)
                .count()
        };
        let mut counted: Vec<_> = self
            .spec
            .requirements
            .obstacles
            .iter()
            .map(|obstacle| (hits(obstacle), obstacle))
            .filter(|hit| hit.0 > 0)
            .collect();
        counted.sort_by_key(|&(hits, obstacle)| (std::cmp::Reverse(hits), &obstacle.name));
        counted.into_iter().take(MAX_NAMED).map(|(_, obstacle)| obstacle).collect()
    }

    pub fn cause(&self, cell: usize) -> Cause {
        let (layout, places, action) = (&self.reach.layout, &self.spec.places, self.strategy[cell]);
        if self.labelling.blocked.contains(layout, cell) {
            let obstacles = self.obstacles_in(&[cell]);
            let hint = "move `start` away from it; if they do not overlap, put a cut between them";
            return Cause::new(format!("its cell meets {}", listed(&obstacles)), hint).at_obstacles(&obstacles);
        }
        if let Some(goal) = self.spec.requirements.goals.first().filter(|_| self.labelling.goal.count() == 0) {
            let hint = "widen the goal, or use finer cells so that one fits inside it";
            return Cause::new("no cell lies wholly in the goal and clear of obstacles", hint)
                .at(goal.span, "this goal");
        }
        if let Some(walls) = self.walls_around_goal(cell) {
            let hint = "open a passage at least a few cells wide, or use finer cells if there is one";
            return Cause::new(format!("the goal is walled off by {}", listed(&walls)), hint).at_obstacles(&walls);
        }
        if action.rank == Action::UNSAFE {
            return self.collision(cell);
        }
        let late =
            self.proof.and_then(|proof| proof.late).or(Some(action.rank).filter(|&rank| rank != Action::UNRANKED));
        if let Some((steps, horizon)) = late.zip(self.spec.requirements.horizon) {
            let reason = format!("the horizon is {horizon} steps, and the proof needs {steps}");
            return Cause::new(reason, "raise `within`; finer cells may also lower the bound")
                .at(places.horizon, "the horizon");
        }
        let Some(proof) = self.proof.filter(|_| action.value < Action::HOPELESS) else {
            return match action.value < Action::HOPELESS {
                true => Cause::new(
                    "it is safe, but no partition is sure to bring it nearer to the goal",
                    "run the `prove` pass",
                ),
                false => Cause::new(
                    "it stays safe, but no safe partition leads towards the goal",
                    "a passage may be too narrow for these cells; use finer ones, or give the inputs more range",
                )
                .at(places.partition, "the cells"),
            };
        };
        let cycle: Vec<_> =
            proof.cycle.iter().take(MAX_NAMED).map(|&cell| format!("({})", self.centre(cell))).collect();
        let more = if proof.cycle.len() > MAX_NAMED {
            format!(" and {} more", proof.cycle.len() - MAX_NAMED)
        } else {
            String::new()
        };
        let through = if cycle.is_empty() {
            String::new()
        } else {
            format!("; it may cycle through the cells at {}{more}", cycle.join(", "))
        };
        let reason = format!("it stays safe, but the cells are too coarse to show that it reaches the goal{through}");
        Cause::new(reason, "use finer cells, or a larger goal").at(places.partition, "the cells")
    }

    /// The obstacles around the free cells that join the goal, if `cell` is not among those.
    fn walls_around_goal(&self, cell: usize) -> Option<Vec<&Region>> {
        let (layout, axes) = (&self.reach.layout, &self.spec.plant.grid.axes);
        let mut queue: VecDeque<_> = self.labelling.goal.cells(layout).collect();
        let (mut seen, mut walls) = (self.labelling.goal.clone(), Vec::new());
        while let Some(here) = queue.pop_front().filter(|_| !seen.contains(layout, cell)) {
            for (axis, own) in layout.coordinates(here).into_iter().enumerate() {
                for index in [-1, 1].into_iter().filter_map(|step| axes[axis].wrap(own as i64 + step)) {
                    let next = here - own * layout.strides[axis] + index * layout.strides[axis];
                    if !seen.contains(layout, next) {
                        seen.insert(layout, next);
                        if self.labelling.blocked.contains(layout, next) {
                            walls.push(next)
                        } else {
                            queue.push_back(next)
                        }
                    }
                }
            }
        }
        (!walls.is_empty() && !seen.contains(layout, cell)).then(|| self.obstacles_in(&walls))
    }

    /// Follows the unsafe successors of an unsafe cell to the nearest thing that forbids them.
    fn collision(&self, cell: usize) -> Cause {
        let (layout, places) = (&self.reach.layout, &self.spec.places);
        let (mut seen, mut queue) = (CellSet::empty(layout), VecDeque::from([cell]));
        let coarse = self.strategy.iter().all(|action| !action.needs_network());
        let hint = if coarse {
            "no cell at all is safe: the inputs are too weak, or the cells too coarse (a step should cross about one)"
        } else {
            FINER
        };
        for _ in 0..MAX_VISITS {
            let Some(here) = queue.pop_front() else { break };
            let at: Coordinates = layout.coordinates(here);
            if self.labelling.blocked.contains(layout, here) {
                let obstacles = self.obstacles_in(&[here]);
                return Cause::new(format!("no partition is sure to keep it out of {}", listed(&obstacles)), hint)
                    .at_obstacles(&obstacles);
            }
            let nexts: Vec<_> =
                (0..self.reach.partitions).filter_map(|partition| self.reach.next(&at, partition)).collect();
            if nexts.is_empty() && self.reach.is_undefined(&at) {
                let reason = format!("it may get to {}, where the dynamics may have no value", self.centre(here));
                return Cause {
                    places: places.partial_operations.clone(),
                    ..Cause::new(reason, "narrow the ranges, or guard the operation with `max` or `if`")
                };
            } else if nexts.is_empty() {
                let leaves = |axis: usize, partition| {
                    self.reach.tables[axis]
                        .side(at[axis], self.reach.tables[axis].entry(self.reach.bases(&at)[axis], partition))
                        .is_none()
                };
                let axis = (0..at.len())
                    .max_by_key(|&axis| (0..self.reach.partitions).filter(|&partition| leaves(axis, partition)).count())
                    .unwrap_or(0);
                return Cause::new(
                    format!(
                        "no partition is sure to keep it from the edge of the range of `{}`",
                        self.spec.plant.system.states[axis].name
                    ),
                    hint,
                );
            }
            for (is_sweep, sides) in
                nexts.iter().flat_map(|sides| [false, true].into_iter().zip(sides.chunks(at.len())))
            {
                self.reach.for_each_cell(sides, |next| {
                    if self.strategy[next].rank == Action::UNSAFE
                        && (!is_sweep || self.strategy[next] == Action::BLOCKED)
                        && !seen.contains(layout, next)
                    {
                        seen.insert(layout, next);
                        queue.push_back(next);
                    }
                });
            }
        }
        Cause::new("no partition is sure to keep it inside the ranges and clear of obstacles", hint)
            .at(places.partition, "the cells")
    }

    /// Warnings about the spec that only its cells reveal.
    pub fn warnings(&self) -> Vec<Diagnostic> {
        let (layout, places) = (&self.reach.layout, &self.spec.places);
        let mut warnings = Vec::new();
        if self.reach.has_undefined() {
            let mut cells = (0..layout.cells()).filter(|&cell| self.reach.is_undefined(&layout.coordinates(cell)));
            let first = cells.next().map_or_else(String::new, |cell| self.centre(cell));
            let problem = if self.reach.sweeps.is_empty() {
                "the dynamics may have no finite value"
            } else {
                "the flow may blow up, or have no value, within a step"
            };
            let message = format!("{problem} in {} cells, such as the one at {first}", 1 + cells.count());
            let hint = "the partitions concerned are not used there, and a cell with no other is uncertified";
            let warning = Diagnostic::warning(places.dynamics, message, hint);
            warnings.push(
                places.partial_operations.iter().fold(warning, |warning, (span, risk)| warning.with(*span, risk)),
            );
        }
        if self.spec.open.states.is_empty() {
            warnings.extend(self.too_coarse().map(|reason| {
                Diagnostic::warning(
                    places.partition,
                    format!("this grid cannot work: {reason}"),
                    "use finer cells, or leave out `partition state` and let the compiler choose",
                )
            }));
        }
        warnings
    }

    fn too_coarse(&self) -> Option<String> {
        if self.labelling.has_goal && self.labelling.goal.count() == 0 {
            return Some("no cell fits in the goal".to_owned());
        }
        // If every step may move on to the next cell, even the last cell may, and none can stay safe.
        let always_spills = |(axis, table): (usize, &Table)| {
            let spills = |entry: &Entry| i32::from(entry.first) + i32::from(entry.count) > 1;
            let all = |test: &dyn Fn(&Entry) -> bool| table.entries.iter().all(test);
            (!table.periodic
                && !table.is_limited()
                && all(&|entry| entry.count > 1)
                && (all(&spills) || all(&|entry| entry.first < 0)))
            .then_some(axis)
        };
        let axis = self.reach.tables.iter().enumerate().filter(|_| !self.labelling.has_goal).find_map(always_spills)?;
        Some(format!(
            "under every partition, a step may take `{}` a cell further towards one end",
            self.spec.plant.system.states[axis].name
        ))
    }
}

/// A state of a box that `start` meets without volume: each side narrowed towards where it may hold.
fn thin_witness(start: &Region, mut sides: Vec<Interval>) -> Vec<f64> {
    let tape = start.condition.tape();
    for axis in (0..40).flat_map(|_| tape.vars()).filter_map(|var| var.state()) {
        let side = sides[axis];
        sides[axis].hi = side.mid();
        if tape.truth_on(&sides) == Truth::Never {
            sides[axis] = Interval::new(side.mid(), side.hi);
        }
    }
    sides.iter().map(|side| side.mid()).collect()
}
