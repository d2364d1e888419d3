//! Follows pieces from some seeds, and finds which stay safe and in how many steps they reach the goal.

use rustc_hash::FxHashMap;

use super::budgets::{
    EDGE_COST, MAX_EDGES, MAX_LISTED_PIECES, MAX_PIECES, MAX_TESTED_PIECES, PIECE_COST, PIECES_PER_WAVE,
};
use super::claim::Proof;
use super::law::{Images, Law, Obstruction};
use super::mesh::Mesh;
use super::start::Start;
use crate::kernel::Grid;
use crate::parallel::in_tasks;
use crate::passes::assign::Action;
use crate::passes::cells::Layout;
use crate::passes::classify::Labelling;
use crate::search::ranks::Edges;
use crate::search::{Monitor, Stop};

/// A grid, and what the spec's regions make of its cells.
pub struct LabelledGrid {
    pub grid: Grid,
    pub layout: Layout,
    pub labelling: Labelling,
    pub start: Start,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Seeds {
    Everywhere,
    /// It ends at the first piece that `start` must not get to.
    Start,
}

pub enum Unfinished {
    Stopped(Stop),
    /// With the centre of the piece.
    Blocked(Obstruction, Vec<f64>),
}

pub struct Explored {
    pub strategy: Vec<Action>,
    pub proof: Proof,
    /// Without a `start`, whether any state outside the goal is certified.
    pub covers_start: bool,
    /// About the share of the grid, outside the goal, with the status that the spec asks for.
    pub share: f64,
}

/// The pieces outside the goal that were met, numbered in that order.
#[derive(Default)]
struct Nodes {
    pieces: Vec<usize>,
    of_piece: FxHashMap<usize, u32>,
}

impl Nodes {
    #[inline]
    fn add(&mut self, piece: usize) -> u32 {
        *self.of_piece.entry(piece).or_insert_with(|| {
            self.pieces.push(piece);
            self.pieces.len() as u32 - 1
        })
    }
}

/// The pieces outside the goal that may hold a state of `start`.
fn start_pieces(mesh: &Mesh<'_>, labelled: &LabelledGrid) -> Result<Vec<usize>, Unfinished> {
    let LabelledGrid { layout, labelling, start, .. } = labelled;
    let cells: Vec<_> = start.cells.cells(layout).filter(|&cell| !labelling.goal.contains(layout, cell)).collect();
    if cells.len() << mesh.depth() > MAX_TESTED_PIECES {
        return Err(Unfinished::Stopped(Stop::OutOfMemory));
    }
    let tests = start.tests();
    let touched = |(): &mut (), cells: &[usize]| -> Vec<_> {
        let pieces = cells.iter().flat_map(|&cell| mesh.pieces(cell));
        let places: Vec<_> = pieces.clone().map(|piece| mesh.place(piece)).collect();
        pieces.zip(tests.touch(&mesh.fine, &places)).filter_map(|(piece, touches)| touches.then_some(piece)).collect()
    };
    Ok(in_tasks(&cells, (1024 >> mesh.depth()).max(1), || (), touched).concat())
}

/// The rank of each cell, and those of the pieces of the cells with any guarantee.
fn listed(
    mesh: &Mesh<'_>,
    labelling: &Labelling,
    ranks: impl Iterator<Item = (usize, u32)> + Clone,
) -> Result<(Vec<Action>, Proof), Unfinished> {
    let safe = ranks.filter(|&(_, rank)| rank != Action::UNSAFE);
    let mut strategy = Action::unranked(mesh.layout, labelling, &labelling.goal);
    if mesh.depth() == 0 {
        safe.for_each(|(cell, rank)| strategy[cell].rank = rank);
        return Ok((strategy, Proof::default()));
    }
    safe.clone().for_each(|(piece, _)| strategy[mesh.cell(piece)].rank = Action::UNRANKED);
    let cells: Vec<_> = (0..strategy.len()).filter(|&cell| strategy[cell].rank == Action::UNRANKED).collect();
    if cells.len() << mesh.depth() > MAX_LISTED_PIECES {
        return Err(Unfinished::Stopped(Stop::OutOfMemory));
    }
    let mut ranks = vec![Action::UNSAFE; cells.len() << mesh.depth()];
    for (piece, rank) in safe {
        ranks[mesh.moved(piece, cells.partition_point(|&cell| cell < mesh.cell(piece)))] = rank;
    }
    Ok((strategy, Proof { cells, splits: mesh.splits.clone(), ranks, ..Proof::default() }))
}

/// `mesh` refines the grid of `labelled`. `horizon` is the most steps that status 2 allows.
pub fn explore(
    law: &impl Law,
    mesh: &Mesh<'_>,
    labelled: &LabelledGrid,
    horizon: u32,
    seeds: Seeds,
    budget: u64,
    monitor: &dyn Monitor,
) -> Result<Explored, Unfinished> {
    let LabelledGrid { layout, labelling, start, .. } = labelled;
    let piece_cost = law.cost() + PIECE_COST;
    let afford = |pieces: usize, edges: usize| match () {
        () if pieces > MAX_PIECES || edges > MAX_EDGES => Err(Stop::OutOfMemory),
        () if pieces as u64 * piece_cost + edges as u64 * EDGE_COST > budget => Err(Stop::OutOfWork),
        () => Ok(()),
    };
    let blocked = |cause, piece| Unfinished::Blocked(cause, mesh.fine.centre(&mesh.place(piece)));

    let others = labelling.free.without(&labelling.goal);
    if seeds == Seeds::Everywhere {
        afford(others.count() << mesh.depth(), 0).map_err(Unfinished::Stopped)?;
    }
    let mut in_start = start_pieces(mesh, labelled)?;
    let in_obstacle = in_start.extract_if(.., |piece| labelling.blocked.contains(layout, mesh.cell(*piece))).last();
    let mut nodes = Nodes::default();
    in_start.iter().for_each(|&piece| _ = nodes.add(piece));
    match (seeds, in_obstacle) {
        (Seeds::Start, Some(piece)) => return Err(blocked(Obstruction::Obstacle, piece)),
        (Seeds::Start, None) => {}
        (Seeds::Everywhere, _) => {
            others.cells(layout).flat_map(|cell| mesh.pieces(cell)).for_each(|piece| _ = nodes.add(piece));
        }
    }

    monitor.expect(nodes.pieces.len());
    let mut edges = Edges::default();
    let mut failing = Vec::new();
    while edges.ends.len() < nodes.pieces.len() {
        let wave = edges.ends.len()..nodes.pieces.len().min(edges.ends.len() + PIECES_PER_WAVE);
        let images = Images::of(law, mesh, &nodes.pieces[wave.clone()], monitor);
        for (index, node) in wave.enumerate() {
            match images.get(index) {
                Ok(image) => {
                    let follow = |next: usize| {
                        if !labelling.goal.contains(layout, mesh.cell(next)) {
                            edges.targets.push(nodes.add(next));
                        }
                        afford(nodes.pieces.len(), edges.targets.len())
                    };
                    mesh.try_for_each(image, follow).map_err(Unfinished::Stopped)?;
                }
                Err(cause) if seeds == Seeds::Start => return Err(blocked(cause, nodes.pieces[node])),
                Err(_) => failing.push(node),
            }
            edges.ends.push(edges.targets.len() as u32);
        }
    }
    drop(nodes.of_piece);

    let mut ranks = edges.safety(failing);
    if labelling.has_goal {
        edges.rank(&mut ranks);
    }
    let (strategy, proof) = listed(mesh, labelling, nodes.pieces.iter().copied().zip(ranks.iter().copied()))?;
    let is_enough = |rank: &u32| *rank <= if labelling.has_goal { horizon } else { Action::UNRANKED };
    let certified = ranks.iter().copied().filter(is_enough).count();
    let covers_start = match start.is_given() {
        true => in_obstacle.is_none() && ranks[..in_start.len()].iter().all(is_enough),
        false => certified > 0,
    };
    let proof = Proof { max_steps: Proof::most_steps(&ranks, horizon), ..proof };
    Ok(Explored { strategy, proof, covers_start, share: certified as f64 / (layout.cells() << mesh.depth()) as f64 })
}
