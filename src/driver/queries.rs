//! The queries from `reach` to `assign`. Each reads only the parts of the problem that it needs, and
//! one whose result is unchanged stops an edit from going further.

use std::sync::{Arc, OnceLock};

use salsa::Setter;

use super::database::{Database, Db};
use super::keyed::Keyed;
use crate::kernel::{Function, Region};
use crate::output::Outcome;
use crate::passes::assign::{self, Arena, Assignment, Freedom};
use crate::passes::candidate_grids::{self, Survey};
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;
use crate::passes::prove::{Claim, Start};
use crate::passes::reach::{self, Reach, TooLarge, Transitions};
use crate::passes::{Pass, fixpoint};
use crate::spec::{Architecture, Guide, Plant, Spec};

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
        let plant = Keyed::by_content(spec.plant.clone());
        let guide = Keyed::by_content(spec.training.guide.clone());
        let [obstacles, goals, starts] =
            [&spec.requirements.obstacles, &spec.requirements.goals, &spec.requirements.starts]
                .map(|own| Region::shapes(own));
        let horizon = spec.requirements.horizon.unwrap_or(Claim::UNBOUNDED);
        let architecture = spec.architecture.clone();
        let seed = spec.training.seed;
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

/// The result of `reach`, and its form for the fixpoints, which is made only if one of them has to run.
pub(super) struct Successors {
    pub reach: Arc<Reach>,
    transitions: OnceLock<Result<Transitions, TooLarge>>,
}

impl Successors {
    fn transitions(&self) -> Outcome<&Transitions> {
        Ok(self.transitions.get_or_init(|| Transitions::new(&self.reach)).as_ref().map_err(TooLarge::clone)?)
    }
}

#[salsa::tracked]
pub(super) fn successors(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Successors>> {
    let reach = db.store().stored(problem.plant(db), |plant, session| {
        reach::reach(plant, session).inspect(|_| session.count_all(Pass::Reach))
    })?;
    Ok(Keyed::derived(reach, |reach| Successors { reach: reach.value, transitions: OnceLock::new() }))
}

fn layout(db: &dyn Db, problem: Problem) -> Outcome<&Layout> {
    Ok(&successors(db, problem).as_ref()?.reach.layout)
}

#[salsa::tracked]
pub(super) fn labelling(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Labelling>> {
    let grid = &problem.plant(db).grid;
    Ok(Keyed::by_content(Labelling::new(grid, layout(db, problem)?, problem.obstacles(db), problem.goals(db))))
}

#[salsa::tracked(returns(copy))]
pub(super) fn has_goal(db: &dyn Db, problem: Problem) -> bool {
    !problem.goals(db).is_empty()
}

#[salsa::tracked]
pub(super) fn start(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Start>> {
    Ok(Keyed::by_content(Start::new(&problem.plant(db).grid, layout(db, problem)?, problem.starts(db))))
}

#[salsa::tracked]
pub(super) fn safe(db: &dyn Db, problem: Problem) -> Outcome<Keyed<CellSet>> {
    let input = (successors(db, problem).as_ref()?, labelling(db, problem).as_ref()?);
    db.store().stored(input, |(successors, labelling), session| {
        session.count_all(Pass::SafeFixpoint);
        Ok(fixpoint::safe_fixpoint(successors.transitions()?, labelling, session))
    })
}

#[salsa::tracked]
pub(super) fn survey(db: &dyn Db, problem: Problem) -> Outcome<Survey> {
    let regions = (labelling(db, problem).as_ref()?, start(db, problem).as_ref()?);
    let input = (successors(db, problem).as_ref()?, regions, *problem.horizon(db));
    let survey = db.store().stored(input, |(successors, (labelling, start), horizon), session| {
        // Most candidates are dropped, so their transitions are not kept.
        let transitions = Transitions::new(&successors.reach)?;
        let safe = fixpoint::safe_fixpoint(&transitions, labelling, session);
        let cells = start.is_given().then_some(&start.cells);
        Outcome::Ok(candidate_grids::survey(
            (&successors.reach, &transitions),
            labelling,
            &safe,
            cells,
            horizon,
            session,
        ))
    })?;
    Ok(*survey)
}

/// An [`Arena`] as the input of a stored result.
#[derive(Hash)]
pub(super) struct KeyedArena<'db> {
    pub plant: &'db Keyed<Plant>,
    successors: &'db Keyed<Successors>,
    labelling: &'db Keyed<Labelling>,
    safe: &'db Keyed<CellSet>,
    guide: &'db Keyed<Guide>,
}

impl<'db> KeyedArena<'db> {
    pub fn new(db: &'db dyn Db, problem: Problem) -> Outcome<Self> {
        Ok(Self {
            plant: problem.plant(db),
            successors: successors(db, problem).as_ref()?,
            labelling: labelling(db, problem).as_ref()?,
            safe: safe(db, problem).as_ref()?,
            guide: problem.guide(db),
        })
    }

    pub fn arena(&self) -> Outcome<Arena<'db>> {
        let &Self { plant, successors, labelling, safe, guide } = self;
        Ok(Arena {
            plant: &plant.value,
            reach: &successors.reach,
            transitions: successors.transitions()?,
            labelling,
            safe,
            guide,
        })
    }
}

#[salsa::tracked]
pub(super) fn assignment(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Assignment>> {
    let arena = KeyedArena::new(db, problem)?;
    // Only a guide can trade steps for something else, so without one the horizon plays no part.
    let horizon = if **arena.guide == Guide::default() { Claim::UNBOUNDED } else { *problem.horizon(db) };
    let lineage = (arena.plant, arena.guide);
    db.store().stored_after_latest(lineage, (arena, horizon, *problem.freedom(db)), |input, earlier, session| {
        let (arena, horizon, freedom) = input;
        let (assignment, computed) = assign::assign(arena.arena()?, horizon, freedom, earlier, session)?;
        session.count(Pass::Assign, computed);
        Ok(assignment)
    })
}
