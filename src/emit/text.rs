//! Each pass's IR as stable text: counts, a digest of the whole, and a sample or a coarse map.

use std::collections::BTreeMap;
use std::fmt::Display;
use std::sync::Arc;

use crate::analyses::lyapunov::Attracted;
use crate::analyses::stability::Stable;
use crate::digest::Digest;
use crate::kernel::Coordinates;
use crate::kernel::lyapunov::LyapunovFunction;
use crate::kernel::program::Topology;
use crate::passes::assign::Action;
use crate::passes::cells::{CellSet, Layout};
use crate::passes::classify::Labelling;
use crate::passes::compose::{Composition, Dataset};
use crate::passes::project::LocalNetwork;
use crate::passes::prove::{Coverage, Proof, Status};
use crate::passes::reach::Reach;
use crate::passes::train::Residual;
use crate::spec::Plant;

const MAP_SIZE: [usize; 2] = [64, 32];
/// How many entries of a long list are shown.
const SHOWN: usize = 8;

fn digest<T: bytemuck::Pod>(values: impl IntoIterator<Item = T>) -> String {
    format!("digest {}", Digest::of_bytes(bytemuck::cast_slice(&values.into_iter().collect::<Vec<_>>())))
}

fn joined<T: Display>(parts: impl IntoIterator<Item = T>, separator: &str) -> String {
    parts.into_iter().map(|part| part.to_string()).collect::<Vec<_>>().join(separator)
}

fn numbers<T: Copy + Into<f64>>(values: &[T]) -> String {
    joined(values.iter().map(|&value| format!("{:.4}", value.into())), " ")
}

/// The commonest values, each with its count.
fn census<T: Ord>(values: impl Iterator<Item = T>, name: impl Fn(&T) -> String) -> Vec<String> {
    let mut counts = BTreeMap::new();
    values.for_each(|value| *counts.entry(value).or_insert(0usize) += 1);
    let mut counts: Vec<_> = counts.into_iter().collect();
    counts.sort_by_key(|(_, count)| std::cmp::Reverse(*count));
    let others = (counts.len() > SHOWN).then(|| format!("  and {} others", counts.len() - SHOWN));
    counts.iter().take(SHOWN).map(|(value, count)| format!("  {count:>8} x {}", name(value))).chain(others).collect()
}

/// The first two axes, the second upward. A place shows its cells' common mark, or `~` if they differ.
fn map(plant: &Plant, layout: &Layout, legend: &str, mark: impl Fn(usize) -> char) -> Vec<String> {
    let size = |axis: usize| layout.sizes.get(axis).map_or(1, |&cells| cells.min(MAP_SIZE[axis]));
    let mut rows = vec![vec![None; size(0)]; size(1)];
    for cell in 0..layout.cells() {
        let at: Coordinates = layout.coordinates(cell);
        let place = |axis: usize| at.get(axis).map_or(0, |index| index * size(axis) / layout.sizes[axis]);
        let shown = &mut rows[place(1)][place(0)];
        *shown = Some(if shown.is_none_or(|shown| shown == mark(cell)) { mark(cell) } else { '~' });
    }
    let title = format!(
        "map of {} ({legend}, ~ mixed)",
        joined(plant.system.states.iter().take(2).map(|state| &state.name), " by ")
    );
    [title]
        .into_iter()
        .chain(rows.iter().rev().map(|row| format!("  {}", row.iter().flatten().collect::<String>())))
        .collect()
}

fn page(parts: impl IntoIterator<Item = Vec<String>>) -> String {
    parts.into_iter().flatten().map(|line| line + "\n").collect()
}

fn law_name(plant: &Plant, axis: usize) -> String {
    let (axis, inputs) = (&plant.laws.axes[axis], &plant.system.inputs);
    axis.state.map_or_else(
        || inputs[axis.input].name.clone(),
        |state| format!("{}.{}", inputs[axis.input].name, plant.system.states[state].name),
    )
}

pub fn reach(plant: &Plant, reach: &Reach) -> String {
    let axes =
        plant.system.states.iter().zip(&reach.layout.sizes).map(|(state, cells)| format!("{} {cells}", state.name));
    let laws =
        plant.laws.sizes().into_iter().enumerate().map(|(axis, slices)| format!("{} {slices}", law_name(plant, axis)));
    let head = vec![
        format!("cells {} ({})", reach.layout.cells(), joined(axes, ", ")),
        format!("partitions {} ({})", reach.partitions, joined(laws, ", ")),
    ];
    let tables = reach.all_tables().enumerate().map(|(index, (axis, table))| {
        let (state, kind) = (&plant.system.states[axis], if index == axis { "next" } else { "sweep" });
        let (sizes, by_partition) = (plant.laws.sizes(), &table.indexer.by_partition);
        let laws = (0..sizes.len())
            .filter(|&axis| sizes[axis] > 1 && by_partition[sizes[axis + 1..].iter().product::<usize>()] > 0);
        let cells = table.indexer.by_cell.iter().map(|(axis, _)| plant.system.states[*axis].name.clone());
        let by = joined(cells.chain(laws.map(|axis| law_name(plant, axis))), ", ");
        let title = format!(
            "{kind} {}: {} entries by ({by}), {}",
            state.name,
            table.entries.len(),
            digest(table.entries.iter().copied())
        );
        let name = |&(first, count): &(i16, u16)| match count {
            0 => "no value".to_owned(),
            _ => format!("cells {first:+} to {:+}", i32::from(first) + i32::from(count) - 1),
        };
        [vec![title], census(table.entries.iter().map(|entry| (entry.first, entry.count)), name)].concat()
    });
    page([head].into_iter().chain(tables))
}

pub fn safe_fixpoint(plant: &Plant, layout: &Layout, labelling: &Labelling, safe: &CellSet) -> String {
    let (obstacle, goal) = (labelling.blocked.count(), labelling.goal.count());
    let head = format!(
        "obstacle {obstacle}, goal {goal}, safe {}, {}",
        safe.count() - goal,
        digest(safe.words.iter().copied())
    );
    let marks = [(&labelling.blocked, '#'), (&labelling.goal, 'G'), (safe, 's')];
    let mark = |cell| marks.iter().find(|(set, _)| set.contains(layout, cell)).map_or('.', |(_, mark)| *mark);
    page([vec![head], map(plant, layout, "# obstacle, G goal, s safe, . unsafe", mark)])
}

pub fn assign(plant: &Plant, layout: &Layout, strategy: &[Action]) -> String {
    let steered = || strategy.iter().filter(|action| action.needs_network());
    let ranks = || steered().map(|action| action.rank).filter(|&rank| rank != Action::UNRANKED);
    let head = format!(
        "assigned {}, ranked {}, highest rank {}, {}",
        steered().count(),
        ranks().count(),
        ranks().max().unwrap_or(0),
        digest(strategy.iter().copied())
    );
    let name = |partition: &u32| {
        let slices = plant.laws.slices_of(*partition as usize).into_iter().enumerate();
        joined(
            slices
                .map(|(axis, slice)| (law_name(plant, axis), &plant.laws.axes[axis].slices[slice]))
                .map(|(name, (lo, hi))| format!("{name} in [{lo}, {hi}]")),
            ", ",
        )
    };
    let mark = |cell: usize| match strategy[cell].rank {
        0 => 'G',
        Action::UNSAFE => '.',
        Action::UNRANKED => 's',
        _ => 'r',
    };
    page([
        vec![head],
        census(steered().map(|action| action.partition), name),
        map(plant, layout, "G goal, r ranked, s safe, . unsafe", mark),
    ])
}

fn shape(plant: &Plant, topology: &Topology) -> String {
    let reads = joined(topology.reads.iter().map(|&state| &plant.system.states[state].name), ", ");
    format!("reads ({reads}), hidden {:?}, {} weights", topology.hidden, topology.weights())
}

pub fn train(plant: &Plant, topology: &Topology, dataset: &Dataset, trained: &[Residual]) -> String {
    let weights = digest(trained.iter().flat_map(|network| network.weights.iter().copied()));
    let head = vec![
        shape(plant, topology),
        format!("lessons {} for {} cells, {weights}", trained.len(), dataset.cells.iter().sum::<usize>()),
    ];
    let training_sets =
        dataset.training_sets.iter().zip(trained).take(SHOWN).enumerate().map(|(index, (training_set, network))| {
            let offsets = (0..topology.outputs)
                .map(|input| training_set.limits.offset(input))
                .map(|offset| format!("[{:.4}, {:.4}]", offset.lo, offset.hi));
            vec![
                format!("lesson {index}: {} cells, offsets {}", dataset.cells[index], joined(offsets, " ")),
                format!("  labels {}", joined(&training_set.labels, " ")),
                format!("  weights {}", numbers(&network.weights)),
            ]
        });
    page([head].into_iter().chain(training_sets))
}

fn weights_digest(networks: &[Arc<LocalNetwork>]) -> String {
    digest(networks.iter().flat_map(|network| network.weights.iter().copied()))
}

pub fn project(networks: &[Arc<LocalNetwork>]) -> String {
    let distances = || networks.iter().map(|network| network.moved);
    let head = format!(
        "networks {}, moved {}, {}",
        networks.len(),
        distances().filter(|&moved| moved > 0.0).count(),
        weights_digest(networks)
    );
    let name = |&tenths: &i32| {
        if tenths == 0 {
            "not moved".to_owned()
        } else {
            format!("moved by up to {:.1} of the reach", f64::from(tenths) / 10.0)
        }
    };
    let samples = networks.iter().take(SHOWN).enumerate();
    let samples = samples.map(|(index, network)| {
        format!("network {index}: moved {:.4}, weights {}", network.moved, numbers(&network.weights))
    });
    page([vec![head], census(distances().map(|moved| (10.0 * moved).ceil() as i32), name), samples.collect()])
}

pub fn compose(plant: &Plant, composition: &Composition) -> String {
    let used =
        || composition.of_cell.iter().copied().filter(|&network| (network as usize) < composition.networks.len());
    let head = vec![
        shape(plant, &composition.topology),
        format!(
            "networks {} in {:?}, {}",
            composition.networks.len(),
            composition.precision,
            weights_digest(&composition.networks)
        ),
        format!("gated cells {}, {}", used().count(), digest(composition.of_cell.iter().copied())),
    ];
    page([head, census(used(), |network| format!("network {network}"))])
}

pub fn prove(plant: &Plant, layout: &Layout, proof: &Proof, coverage: &Coverage) -> String {
    let halvings = plant
        .system
        .states
        .iter()
        .enumerate()
        .map(|(axis, state)| format!("{} {}", state.name, 1 << proof.splits.halvings(axis)));
    let reaches = || proof.ranks.iter().map(|&rank| u8::from(rank <= proof.max_steps));
    let reaching = reaches().filter(|&reaches| reaches == 1).count();
    let head = vec![
        format!(
            "refined {} cells into ({}), repaired {}",
            proof.cells.len(),
            joined(halvings, ", "),
            proof.repairs.len()
        ),
        format!("pieces {}, reaching {reaching}, {}", proof.ranks.len(), digest(reaches())),
        format!("max steps {}", coverage.max_steps),
    ];
    let mark = |cell: usize| {
        Status::ALL.get(coverage.of_cell[cell] as usize).map_or('~', |&status| char::from(b'0' + status as u8))
    };
    page([head, map(plant, layout, "status 0 to 3", mark)])
}

pub fn attraction(name: &str, Attracted { attraction, bounded, .. }: &Attracted) -> String {
    let LyapunovFunction { centre, frame, layers, .. } = &attraction.lyapunov;
    let weights = layers.iter().flat_map(|layer| layer.weights.iter().chain([&layer.biases])).chain(frame).flatten();
    let widths = joined(layers.iter().map(|layer| layer.biases.len()), ", ");
    let weights = digest(weights.flat_map(|weight| weight.to_le_bytes()));
    format!(
        "lyapunov {name}: equilibrium {centre:?}, layers [{widths}], level {}, {bounded} boxes bounded, {weights}\n",
        attraction.level
    )
}

pub fn stability(name: &str, stable: &Stable) -> String {
    let boxes = stable
        .pieces
        .iter()
        .flat_map(|code| code.to_le_bytes())
        .chain(stable.labels.iter().flat_map(|label| label.to_le_bytes()));
    format!("stability {name}: {} boxes proven, {} bounded, {}\n", stable.labels.len(), stable.bounded, digest(boxes))
}

/// Rounded down, so that it never claims too much. The slack covers the rounding of a sum of volumes.
pub fn percent(share: f64, decimals: usize) -> String {
    let scale = 10_f64.powi(decimals as i32);
    format!("{:.decimals$}%", (100.0 * scale * share + 1e-6).floor() / scale)
}
