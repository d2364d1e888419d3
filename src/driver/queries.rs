//! The queries from `reach` to `assign`. Each reads only the parts of the problem that it needs, and
//! one whose result is unchanged stops an edit from going further.

use std::sync::Arc;

use salsa::Setter;

use super::database::{Database, Db};
use crate::digest::Digest;
use crate::kernel::{Function, Region};
use crate::passes::assign::{self, Arena, Assignment, Freedom};
use crate::passes::candidate_grids::{self, Survey};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;
use crate::passes::project::TooNarrow;
use crate::passes::prove::{Claim, Start};
use crate::passes::reach::{Reach, TooLarge, Transitions};
use crate::passes::{Pass, fixpoint};
use crate::spec::{Architecture, Guide, Plant, Spec};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Failure {
    TooLarge(TooLarge),
    TooNarrow(TooNarrow),
    /// Even the coarsest partitions that the compiler would choose pass a limit.
    NoChoice,
}

impl From<TooLarge> for Failure {
    fn from(failure: TooLarge) -> Self {
        Self::TooLarge(failure)
    }
}

impl From<&Failure> for Failure {
    fn from(failure: &Failure) -> Self {
        failure.clone()
    }
}

pub(super) type Outcome<T> = Result<T, Failure>;

/// A value that is compared by a digest of itself, or of all that it was computed from.
#[derive(Debug)]
pub(super) struct Keyed<T> {
    pub key: Digest,
    pub value: Arc<T>,
}

impl<T> Keyed<T> {
    pub fn new(key: Digest, value: T) -> Self {
        Self { key, value: Arc::new(value) }
    }
}

impl<T: std::hash::Hash> Keyed<T> {
    pub fn by_content(value: Arc<T>) -> Self {
        Self { key: Digest::of(&value), value }
    }
}

impl<T> PartialEq for Keyed<T> {
    fn eq(&self, other: &Self) -> bool {
        self.key == other.key
    }
}

impl<T> std::ops::Deref for Keyed<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

/// The choices that differ between attempts at one spec.
#[derive(Clone, Copy, Debug, Default)]
pub(super) struct Variant {
    /// The steps up from the smallest network that fits, where the spec gives no shape.
    pub growth: usize,
    pub freedom: Freedom,
}

/// A spec without its names, places and order.
#[salsa::input]
pub(super) struct Problem {
    pub plant: Keyed<Plant>,
    obstacles: Vec<Arc<Function>>,
    goals: Vec<Arc<Function>>,
    starts: Vec<Arc<Function>>,
    pub horizon: u32,
    pub guide: Keyed<Guide>,
    pub architecture: Architecture,
    pub seed: u64,
    pub growth: usize,
    pub freedom: Freedom,
}

impl Problem {
    /// Makes `previous`, or a new problem, that of `spec`. Only the fields that differ are set.
    pub fn update(
        previous: Option<Self>,
        db: &mut Database,
        spec: &Spec,
        Variant { growth, freedom }: Variant,
    ) -> Self {
        let (plant, guide) = (Keyed::by_content(spec.plant.clone()), Keyed::by_content(spec.training.guide.clone()));
        let [obstacles, goals, starts] =
            [&spec.requirements.obstacles, &spec.requirements.goals, &spec.requirements.starts]
                .map(|own| Region::shapes(own));
        let (horizon, architecture, seed) =
            (spec.requirements.horizon.unwrap_or(Claim::UNBOUNDED), spec.architecture.clone(), spec.training.seed);
        let Some(problem) = previous else {
            return Self::new(db, plant, obstacles, goals, starts, horizon, guide, architecture, seed, growth, freedom);
        };
        macro_rules! set_if_changed {
            ($($field:ident: $setter:ident),*) => {$(
                if $field != *problem.$field(db) {
                    problem.$setter(db).to($field);
                }
            )*};
        }
        set_if_changed!(plant: set_plant, obstacles: set_obstacles, goals: set_goals, starts: set_starts);
        set_if_changed!(horizon: set_horizon, guide: set_guide, architecture: set_architecture, seed: set_seed);
        set_if_changed!(growth: set_growth, freedom: set_freedom);
        problem
    }
}

/// The successors of `plant`, from the cache if it holds them.
pub(super) fn reach_of(db: &dyn Db, plant: &Keyed<Plant>, on_computing: impl FnOnce()) -> Outcome<Keyed<Reach>> {
    let key = Digest::of(&("reach", plant.key));
    let value =
        db.session().cached(key, || crate::passes::reach::reach(plant, db.session()).inspect(|_| on_computing()))?;
    Ok(Keyed::new(key, value))
}

#[salsa::tracked]
pub(super) fn reach(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Reach>> {
    let plant = problem.plant(db);
    reach_of(db, plant, || db.session().count(Pass::Reach, plant.grid.cells()))
}

#[salsa::tracked(no_eq)]
pub(super) fn transitions(db: &dyn Db, problem: Problem) -> Outcome<Transitions> {
    Ok(Transitions::new(reach(db, problem).as_ref()?)?)
}

fn layout(db: &dyn Db, problem: Problem) -> Outcome<&Layout> {
    Ok(&reach(db, problem).as_ref()?.layout)
}

#[salsa::tracked]
pub(super) fn labelling(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Labelling>> {
    let labelling =
        Labelling::new(&problem.plant(db).grid, layout(db, problem)?, problem.obstacles(db), problem.goals(db));
    Ok(Keyed::by_content(Arc::new(labelling)))
}

#[salsa::tracked(returns(copy))]
pub(super) fn has_goal(db: &dyn Db, problem: Problem) -> bool {
    !problem.goals(db).is_empty()
}

#[salsa::tracked]
pub(super) fn start(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Start>> {
    Ok(Keyed::by_content(Arc::new(Start::new(&problem.plant(db).grid, layout(db, problem)?, problem.starts(db)))))
}

#[salsa::tracked]
pub(super) fn safe(db: &dyn Db, problem: Problem) -> Outcome<Keyed<CellSet>> {
    let (reach, labelling, session) = (reach(db, problem).as_ref()?, labelling(db, problem).as_ref()?, db.session());
    let safe = session.cached(Digest::of(&("safe", reach.key, labelling.key)), || {
        session.count(Pass::SafeFixpoint, reach.layout.cells());
        Outcome::Ok(fixpoint::safe_fixpoint(transitions(db, problem).as_ref()?, labelling, session))
    })?;
    Ok(Keyed::by_content(Arc::new(safe)))
}

#[salsa::tracked]
pub(super) fn survey(db: &dyn Db, problem: Problem) -> Outcome<Survey> {
    let (reach, labelling, start) =
        (reach(db, problem).as_ref()?, labelling(db, problem).as_ref()?, start(db, problem).as_ref()?);
    let (horizon, cells) = (*problem.horizon(db), start.is_given().then_some(&start.cells));
    db.session().cached(Digest::of(&("survey", reach.key, labelling.key, start.key, horizon)), || {
        // Most trials are dropped, so their moves are not kept.
        let transitions = Transitions::new(reach)?;
        let safe = fixpoint::safe_fixpoint(&transitions, labelling, db.session());
        Ok(candidate_grids::survey((reach, &transitions), labelling, &safe, cells, horizon, db.session()))
    })
}

pub(super) fn arena(db: &dyn Db, problem: Problem) -> Outcome<Arena<'_>> {
    Ok(Arena {
        plant: &problem.plant(db).value,
        reach: reach(db, problem).as_ref()?,
        transitions: transitions(db, problem).as_ref()?,
        labelling: labelling(db, problem).as_ref()?,
        safe: safe(db, problem).as_ref()?,
        guide: problem.guide(db),
    })
}

#[salsa::tracked]
pub(super) fn assignment(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Assignment>> {
    let (labelling, guide, session) = (labelling(db, problem).as_ref()?, problem.guide(db), db.session());
    // Only a guide can trade steps for something else, so without one the horizon plays no part.
    let horizon = if **guide == Guide::default() { Claim::UNBOUNDED } else { *problem.horizon(db) };
    let key = Digest::of(&("assign", problem.plant(db).key, labelling.key, guide.key, horizon, problem.freedom(db)));
    let lineage = Digest::of(&("last assignment", problem.plant(db).key, guide.key));
    let assignment = Keyed::new(
        key,
        session.cached(key, || {
            let earlier = session.last_assignment(lineage);
            let (assignment, computed) =
                assign::assign(arena(db, problem)?, horizon, *problem.freedom(db), earlier.as_deref(), session)?;
            session.count(Pass::Assign, computed);
            Outcome::Ok(assignment)
        })?,
    );
    session.remember_assignment(lineage, key, &assignment.value);
    Ok(assignment)
}
