//! The rank solver on explicit graphs. A node's rank is one more than the highest among its successors, so it bounds
//! the steps to a node of rank 0. Whole grids of cells have a solver on bitsets, in the `safe-fixpoint` pass.

use petgraph::algo::kosaraju_scc;
use petgraph::graph::{DiGraph, NodeIndex};

/// The rank of a node that has none yet.
pub const UNRANKED: u32 = u32::MAX - 1;
/// The rank of a node from which a step may fail, at once or later.
pub const UNSAFE: u32 = u32::MAX;

/// What keeps a node from a rank.
pub enum Blocker {
    /// A successor that has none yet.
    Node(usize),
    /// Something that no rank will change.
    Lasting,
}

/// The rank of a successor, or else that successor as a blocker.
#[inline]
pub fn rank_of(ranks: &[u32], node: usize) -> Result<u32, Blocker> {
    if ranks[node] < UNRANKED { Ok(ranks[node]) } else { Err(Blocker::Node(node)) }
}

/// Ranks as many of the `open` nodes as can be. `highest` gives the highest rank among the successors of the node at a
/// position in `open`. A node watches one blocker at a time, so the graph needs neither stored edges nor predecessors.
pub fn solve(ranks: &mut [u32], open: &[usize], highest: impl Fn(usize, &[u32]) -> Result<u32, Blocker>) {
    const END: u32 = u32::MAX;
    // For each node, a linked list of the positions that watch it.
    let mut first_watcher = vec![END; ranks.len()];
    let mut next_watcher = vec![END; open.len()];
    let mut ready: Vec<_> = (0..open.len() as u32).collect();
    while let Some(position) = ready.pop() {
        let node = open[position as usize];
        match highest(position as usize, ranks) {
            Ok(rank) => {
                ranks[node] = rank + 1;
                let mut watcher = first_watcher[node];
                while watcher != END {
                    ready.push(watcher);
                    watcher = next_watcher[watcher as usize];
                }
            }
            Err(Blocker::Node(blocker)) => {
                next_watcher[position as usize] = std::mem::replace(&mut first_watcher[blocker], position);
            }
            Err(Blocker::Lasting) => {}
        }
    }
}

/// The cycles of a graph in which each node leads to one other at most. Each is in order, from its least node.
pub fn cycles(leads_to: impl Iterator<Item = Option<usize>>) -> Vec<Vec<usize>> {
    let edges = leads_to.enumerate().filter_map(|(node, next)| Some((node as u32, next? as u32)));
    let graph = DiGraph::<(), ()>::from_edges(edges);
    let in_order = |group: Vec<NodeIndex>| {
        let walk = std::iter::successors(group.iter().min().copied(), |&node| graph.neighbors(node).next());
        walk.take(group.len()).map(NodeIndex::index).collect()
    };
    let is_cycle = |group: &Vec<NodeIndex>| group.len() > 1 || graph.contains_edge(group[0], group[0]);
    kosaraju_scc(&graph).into_iter().filter(is_cycle).map(in_order).collect()
}

/// A graph with its edges stored, node after node. Edges to nodes of rank 0 are left out.
#[derive(Default)]
pub struct Edges {
    /// For each node, where its successors end in `targets`.
    pub ends: Vec<u32>,
    pub targets: Vec<u32>,
}

impl Edges {
    #[inline]
    fn successors(&self, node: usize) -> impl Iterator<Item = usize> {
        let first = node.checked_sub(1).map_or(0, |before| self.ends[before]);
        self.targets[first as usize..self.ends[node] as usize].iter().map(|&target| target as usize)
    }

    fn reversed(&self) -> Self {
        // Each node's count of predecessors, then where they begin, and once they are filled in, where they end.
        let mut ends = vec![0; self.ends.len()];
        self.targets.iter().for_each(|&target| ends[target as usize] += 1);
        ends.iter_mut().fold(0, |begin, count| begin + std::mem::replace(count, begin));
        let mut targets = vec![0; self.targets.len()];
        for node in 0..self.ends.len() {
            for successor in self.successors(node) {
                targets[ends[successor] as usize] = node as u32;
                ends[successor] += 1;
            }
        }
        Self { ends, targets }
    }

    /// [`UNSAFE`] for the nodes that may lead to a `failing` one, and [`UNRANKED`] for the others.
    pub fn safety(&self, mut failing: Vec<usize>) -> Vec<u32> {
        let mut ranks = vec![UNRANKED; self.ends.len()];
        let reversed = if failing.is_empty() { Self::default() } else { self.reversed() };
        failing.iter().for_each(|&node| ranks[node] = UNSAFE);
        while let Some(node) = failing.pop() {
            let is_newly_lost = |&earlier: &usize| std::mem::replace(&mut ranks[earlier], UNSAFE) != UNSAFE;
            failing.extend(reversed.successors(node).filter(is_newly_lost));
        }
        ranks
    }

    /// Ranks as many of the [`UNRANKED`] nodes as can be.
    pub fn rank(&self, ranks: &mut [u32]) {
        let open: Vec<_> = (0..ranks.len()).filter(|&node| ranks[node] == UNRANKED).collect();
        solve(ranks, &open, |position, ranks| {
            self.successors(open[position]).try_fold(0, |most, node| Ok(most.max(rank_of(ranks, node)?)))
        });
    }
}
