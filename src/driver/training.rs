//! The queries from `train` to `prove`. Lessons go by tile, and networks by their own lesson.

use std::sync::Arc;

use rayon::prelude::*;

use super::database::{Database, Db};
use super::queries::{self, Failure, Keyed, Outcome, Problem};
use super::session::lock;
use crate::digest::Digest;
use crate::passes::Pass;
use crate::passes::assign::{self, Assignment, Chooser, Freedom, Plan};
use crate::passes::cells::CellSet;
use crate::passes::compose::{self, Composition, Curriculum};
use crate::passes::project::{LocalNetwork, Projector, Rounding};
use crate::passes::prove::{self, Claim, Proof};
use crate::passes::targets::stencil;
use crate::passes::tiles::Tiling;
use crate::passes::train::{self, Lesson, Residual, Teacher, TileLessons, Trainer, Widener};
use crate::search::Monitor;

#[salsa::tracked]
fn tiling(db: &dyn Db, problem: Problem) -> Outcome<Tiling> {
    Ok(Tiling::new(queries::reach(db, problem).as_ref()?))
}

#[salsa::tracked]
fn teacher(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Teacher>> {
    let (plant, guide, has_goal) = (problem.plant(db), problem.guide(db), queries::has_goal(db, problem));
    let cost_scale = (has_goal || guide.cost.is_some()).then(|| assign::cost_scale(plant, guide)).transpose()?;
    let looser =
        if cost_scale.is_none() && **guide == Default::default() { Vec::new() } else { train::loosened(plant) };
    let looser: Vec<_> = looser.into_iter().map(|plant| Keyed::by_content(Arc::new(plant))).collect();
    let mut degrees = vec![(&**plant, queries::reach(db, problem).as_ref()?.value.clone())];
    for plant in &looser {
        degrees.push((plant, queries::reach_of(db, plant, || ())?.value));
    }
    let teacher = Teacher::new(
        &plant.value,
        tiling(db, problem).as_ref()?,
        Widener::new(&plant.value, degrees),
        guide,
        cost_scale,
    );
    Ok(Keyed::new(Digest::of(&("teacher", plant.key, guide.key, has_goal)), teacher))
}

#[salsa::tracked]
fn tile_plans(db: &dyn Db, problem: Problem, tile: usize) -> Outcome<Keyed<Vec<Plan>>> {
    let plans = tiling(db, problem).as_ref()?.plans(tile, queries::assignment(db, problem).as_ref()?);
    Ok(Keyed::new(Digest::of_bytes(bytemuck::cast_slice(&plans)), plans))
}

#[salsa::tracked]
fn tile_lessons(db: &dyn Db, problem: Problem, tile: usize) -> Outcome<Keyed<TileLessons>> {
    let (tiling, teacher, own) =
        (tiling(db, problem).as_ref()?, teacher(db, problem).as_ref()?, tile_plans(db, problem, tile).as_ref()?);
    let looks_around = teacher.looks_around() && own.iter().any(|plan| plan.needs_network());
    let neighbours = if looks_around { tiling.neighbours(tile) } else { Vec::new() };
    let around = neighbours
        .into_iter()
        .map(|other| Ok((other, tile_plans(db, problem, other).as_ref()?)))
        .collect::<Outcome<Vec<_>>>()?;
    let key = Digest::of(&(teacher.key, tile, own.key, around.iter().map(|(_, plans)| plans.key).collect::<Vec<_>>()));
    let stored = lock(&db.session().lessons).topic(teacher.key).get(key);
    let value = stored.unwrap_or_else(|| {
        let window =
            || looks_around.then(|| tiling.window(tile, around.iter().map(|(other, plans)| (*other, &plans[..]))));
        let draft = lock(&db.session().draft).clone();
        let earlier = draft.as_ref().map(|draft| (&*draft.earlier.tiles[tile], &draft.affected));
        let (lessons, computed) = teacher.lessons(tiling, tile, own, window, earlier);
        let lessons = Arc::new(lessons);
        db.session().count(Pass::Compose, computed);
        lock(&db.session().lessons).topic(teacher.key).insert(key, lessons.clone());
        lessons
    });
    Ok(Keyed { key, value })
}

/// The lessons of every tile, and what they were made from.
pub(super) struct Taught {
    teacher: Digest,
    assignment: Arc<Assignment>,
    tiles: Vec<Arc<TileLessons>>,
}

/// The last lessons, and the cells where they may no longer hold.
pub(super) struct Draft {
    earlier: Arc<Taught>,
    affected: CellSet,
}

/// Brings every tile up to date on all threads. It is no query, since a query stays on one.
pub(super) fn prepare_lessons(db: &Database, problem: Problem) -> Outcome<()> {
    // These use the thread pool themselves, so they must be ready before a tile asks for them.
    let (tiling, session) = (tiling(db, problem).as_ref()?, db.session());
    let (teacher, assignment) =
        (teacher(db, problem).as_ref()?.key, queries::assignment(db, problem).as_ref()?.value.clone());
    let earlier = lock(&session.taught).clone().filter(|earlier| earlier.teacher == teacher);
    *lock(&session.draft) =
        earlier.map(|earlier| Arc::new(Draft { affected: tiling.affected(&earlier.assignment, &assignment), earlier }));
    session.expect(tiling.tiles());
    (0..tiling.tiles()).into_par_iter().for_each_with(db.clone(), |db, tile| _ = tile_plans(db, problem, tile));
    let lessons_of = |db: &mut Database, tile: usize| {
        session.advance(1);
        let lessons = tile_lessons(db, problem, tile).as_ref()?;
        // What salsa reuses is still in use.
        lock(&session.lessons).topic(teacher).get(lessons.key);
        Ok(lessons.value.clone())
    };
    let tiles =
        (0..tiling.tiles()).into_par_iter().with_max_len(2).map_with(db.clone(), lessons_of).collect::<Outcome<_>>()?;
    *lock(&session.taught) = Some(Arc::new(Taught { teacher, assignment, tiles }));
    *lock(&session.draft) = None;
    Ok(())
}

#[salsa::tracked]
pub(super) fn curriculum(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Curriculum>> {
    let tiling = tiling(db, problem).as_ref()?;
    let tiles =
        (0..tiling.tiles()).map(|tile| Ok(tile_lessons(db, problem, tile).as_ref()?)).collect::<Outcome<Vec<_>>>()?;
    let key = Digest::of(&tiles.iter().map(|tile| tile.key).collect::<Vec<_>>());
    Ok(Keyed::new(key, Curriculum::new(tiling, &tiles.into_iter().map(|tile| &**tile).collect::<Vec<_>>())))
}

/// What makes a network of a lesson. Its key and the lesson's are all that the network depends on.
pub(super) struct School {
    pub trainer: Trainer,
    rounding: Rounding,
    /// Whether a larger shape is left to try.
    pub can_grow: bool,
}

impl School {
    fn projector(&self) -> Projector<'_> {
        Projector { trainer: &self.trainer, rounding: &self.rounding }
    }

    pub fn train(&self, lessons: &[&Lesson], monitor: &dyn Monitor) -> Vec<Residual> {
        monitor.expect(lessons.len());
        let train = |batch: &[&Lesson]| {
            monitor.advance(batch.len());
            self.trainer.train(batch)
        };
        lessons.par_chunks(Trainer::BATCH).flat_map_iter(train).collect()
    }
}

#[salsa::tracked]
pub(super) fn school(db: &dyn Db, problem: Problem) -> Outcome<Keyed<School>> {
    let (plant, architecture, seed) = (problem.plant(db), problem.architecture(db), *problem.seed(db));
    let shapes = train::candidate_topologies(plant, architecture.hidden.as_deref());
    let mut trainers: Vec<_> = shapes.into_iter().map(|shape| Trainer::new(shape, stencil(plant), seed)).collect();
    let (last, growth) = (trainers.len() - 1, *problem.growth(db));
    let fitting =
        if last == 0 { 0 } else { train::smallest_fitting(&trainers, &curriculum(db, problem).as_ref()?.lessons) };
    let (trainer, rounding) = (
        trainers.swap_remove(last.min(fitting + growth)),
        Rounding::new(&plant.system, &plant.grid, &plant.read_states(), architecture.precision),
    );
    let key = Digest::of(&("networks", &trainer.topology, stencil(plant).len(), seed, &rounding));
    Ok(Keyed::new(key, School { trainer, rounding, can_grow: fitting + growth < last }))
}

/// For each lesson, its finished network if one is known; and a trained one for each of the others.
pub(super) struct Trained {
    known: Vec<Option<Arc<LocalNetwork>>>,
    fresh: Vec<Residual>,
}

impl Trained {
    fn missing<'c>(&self, curriculum: &'c Curriculum) -> (Vec<&'c Lesson>, usize) {
        let missing = || (0..self.known.len()).filter(|&index| self.known[index].is_none());
        (
            missing().map(|index| &*curriculum.lessons[index]).collect(),
            missing().map(|index| curriculum.cells[index]).sum(),
        )
    }
}

#[salsa::tracked]
pub(super) fn trained(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Trained>> {
    let (curriculum, school, session) =
        (curriculum(db, problem).as_ref()?, school(db, problem).as_ref()?, db.session());
    let mut shelf = lock(&session.networks);
    let topic = shelf.topic(school.key);
    let mut trained =
        Trained { known: curriculum.lessons.iter().map(|lesson| topic.get(lesson.key)).collect(), fresh: Vec::new() };
    drop(shelf);
    let (missing, cells) = trained.missing(curriculum);
    trained.fresh = school.train(&missing, session);
    session.count(Pass::Train, cells);
    Ok(Keyed::new(Digest::of(&(curriculum.key, school.key)), trained))
}

/// The network of each lesson.
#[salsa::tracked]
pub(super) fn projected(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Vec<Arc<LocalNetwork>>>> {
    let (trained, school, session) = (trained(db, problem).as_ref()?, school(db, problem).as_ref()?, db.session());
    let (missing, cells) = trained.missing(curriculum(db, problem).as_ref()?);
    session.expect(missing.len());
    let project = |(lessons, residuals): (&[&Lesson], &[Residual])| {
        session.advance(lessons.len());
        school.projector().project(lessons, residuals).into_iter().map(|network| network.map(Arc::new))
    };
    let batches = missing.par_chunks(Trainer::BATCH).zip(trained.fresh.par_chunks(Trainer::BATCH)).with_max_len(4);
    let fresh: Vec<_> = batches.flat_map_iter(project).collect();
    let fresh = fresh.into_iter().collect::<Result<Vec<_>, _>>().map_err(Failure::TooNarrow)?;
    session.count(Pass::Project, cells);

    let mut shelf = lock(&session.networks);
    let topic = shelf.topic(school.key);
    missing.iter().zip(&fresh).for_each(|(lesson, network)| topic.insert(lesson.key, network.clone()));
    let mut fresh = fresh.into_iter();
    Ok(Keyed::new(
        trained.key,
        trained.known.iter().filter_map(|known| known.clone().or_else(|| fresh.next())).collect(),
    ))
}

#[salsa::tracked]
pub(super) fn composed(db: &dyn Db, problem: Problem) -> Outcome<Keyed<Composition>> {
    let (networks, school) = (projected(db, problem).as_ref()?, school(db, problem).as_ref()?);
    let of_cell = &curriculum(db, problem).as_ref()?.of_cell;
    Ok(Keyed::new(
        networks.key,
        compose::compose(&school.trainer.topology, school.rounding.precision, of_cell, networks),
    ))
}

#[salsa::tracked]
pub(super) fn proof(db: &dyn Db, problem: Problem) -> Outcome<Arc<Proof>> {
    let (plant, plans, session) = (problem.plant(db), &queries::assignment(db, problem).as_ref()?.plans, db.session());
    let (tiling, start, horizon) =
        (tiling(db, problem).as_ref()?, queries::start(db, problem).as_ref()?, *problem.horizon(db));
    let max_repairs =
        if let Freedom::Unranked { max_repairs } = *problem.freedom(db) { max_repairs } else { usize::MAX };
    let claim = Claim { plant, layout: &tiling.layout, plans, horizon, start, max_repairs };
    let open = if queries::has_goal(db, problem) { claim.open_cells() } else { Vec::new() };
    if open.is_empty() {
        return Ok(Arc::default());
    }
    let (teacher, school, composition) =
        (teacher(db, problem).as_ref()?, school(db, problem).as_ref()?, composed(db, problem).as_ref()?);
    let key =
        Digest::of(&("prove", queries::assignment(db, problem).as_ref()?.key, composition.key, start.key, horizon));
    let proof = session.cached(key, || {
        let chooser = Chooser::new(queries::arena(db, problem)?)?;
        let substitute = |cell: usize, tried: usize| {
            let lesson = teacher
                .central_lesson(&tiling.layout.coordinates(cell), *chooser.ranked_partitions(cell, plans).get(tried)?);
            school.projector().project(&[&lesson], &[school.trainer.idle()]).pop()?.ok().map(Arc::new)
        };
        session.count(Pass::Prove, open.len());
        Outcome::Ok(prove::prove(claim, &open, composition, &substitute, session))
    })?;
    Ok(Arc::new(proof))
}
