//! The tables and the bit-parallel fixpoints against point simulation and naive loops, on random plants.

use std::sync::Arc;

use crate::common::{between, spec};
use rav::kernel::arithmetic::Interval;
use rav::kernel::{Tape, Var};
use rav::passes::assign::{Action, Arena, Freedom, assign};
use rav::passes::classify::Labelling;
use rav::passes::fixpoint::safe_fixpoint;
use rav::passes::reach::{Reach, Transitions, reach};
use rav::spec::Spec;

/// A plant of one to three states, with every kind of axis, boundary and coupling.
pub fn random_spec(random: &mut fastrand::Rng) -> String {
    let states = random.usize(1..=3);
    let mut text = "input u in [-1, 1]\ninput m in {0, 1}\ndisturbance w in [-0.01, 0.01]\n".to_owned();
    let (mut equations, mut axes, mut gains) = (String::new(), String::new(), String::new());
    for i in 0..states {
        let (other, sign) = (random.usize(..states), ["+", "-"][random.usize(..2)]);
        text += &format!("state x{i} in [-1, 1] {}\n", ["", "", "periodic", "saturating"][random.usize(..4)]);
        let drift = [
            "0".to_owned(),
            format!("0.1 * x{other}"),
            format!("0.15 * sin(3 * x{other})"),
            format!("0.1 * x{other} * x{i} + w"),
            format!("(if x{other} < 0.25 then 0.05 else -0.1)"),
            format!("0.2 * abs(x{i}) * m"),
        ];
        let own = ["", "", "0.5 *", "-"][random.usize(..4)];
        equations += &format!(
            "next x{i} = {own} x{i} {sign} {} + {}\n",
            drift[random.usize(..6)],
            ["0.5 * u", "0.25 * u", "0.4 * m - 0.2"][random.usize(..3)]
        );
        let cells = if i == 0 && random.u8(..3) == 0 { random.usize(60..140) } else { random.usize(1..12) };
        axes += &if random.u8(..4) == 0 {
            format!("x{i}: cuts [-1, -0.7, -0.5, -0.25, 0, 0.1, 0.25, 0.5, 0.8, 1]\n")
        } else {
            format!("x{i}: {cells}\n")
        };
        if random.u8(..3) == 0 {
            gains += &format!("gain u.x{i}: 2 in [-1, 0]\n");
        }
    }
    let (frame, wall) = (["cell", "world"][random.usize(..2)], random.i8(-9..3));
    text + &format!(
        "dynamics {{ {equations} }}\npartition state {{ {axes} }}\npartition controller {{ offset u: 8, frame: {frame}\n{gains} }}
         obstacle wall {{ x0 in [{wall} / 10, ({wall} + 1) / 10], x{} >= {} }}\ngoal end {{ x0 >= 0.4 }}\narchitecture {{ hidden: [4] }}\n",
        states - 1, if states == 1 { -1 } else { 0 }
    )
}

fn successors(reach: &Reach, cell: usize, partition: usize) -> Option<Vec<usize>> {
    let mut cells = Vec::new();
    reach.for_each_cell(&reach.next(&reach.layout.coordinates(cell), partition)?, |next| cells.push(next));
    Some(cells)
}

fn labelling(spec: &Spec, reach: &Reach) -> Labelling {
    let shapes = |regions: &[rav::kernel::Region]| {
        regions.iter().map(|region| region.condition.clone()).collect::<Vec<Arc<_>>>()
    };
    Labelling::new(
        &spec.plant.grid,
        &reach.layout,
        &shapes(&spec.requirements.obstacles),
        &shapes(&spec.requirements.goals),
    )
}

/// Runs the passes up to `assign`.
pub fn strategy(spec: &Spec) -> (Reach, Vec<Action>) {
    let reach = reach(&spec.plant, &()).unwrap();
    let (labelling, transitions) = (labelling(spec, &reach), Transitions::new(&reach).unwrap());
    let safe = safe_fixpoint(&transitions, &labelling, &());
    let arena = Arena {
        plant: &spec.plant,
        reach: &reach,
        transitions: &transitions,
        labelling: &labelling,
        safe: &safe,
        guide: &spec.training.guide,
    };
    let strategy = assign(arena, u32::MAX, Freedom::Ranked, None, &()).unwrap().0.strategy;
    (reach, strategy)
}

#[test]
fn fast_fixpoints_equal_naive_ones() {
    let (mut random, mut ranked_somewhere) = (fastrand::Rng::with_seed(4), 0);
    for _ in 0..150 {
        let text = random_spec(&mut random);
        let spec = spec(&text);
        let reach = reach(&spec.plant, &()).unwrap();
        let (layout, labelling) = (&reach.layout, labelling(&spec, &reach));
        let options: Vec<Vec<_>> = (0..layout.cells())
            .map(|cell| (0..reach.partitions).filter_map(|p| successors(&reach, cell, p)).collect())
            .collect();
        let enters = |cell: usize, set: &[bool]| options[cell].iter().any(|next| next.iter().all(|&next| set[next]));
        let goal: Vec<_> = (0..layout.cells()).map(|cell| labelling.goal.contains(layout, cell)).collect();

        let mut safe: Vec<_> = (0..layout.cells()).map(|cell| !labelling.blocked.contains(layout, cell)).collect();
        while let Some(lost) = (0..safe.len()).find(|&cell| safe[cell] && !goal[cell] && !enters(cell, &safe)) {
            safe[lost] = false;
        }
        let mut ranks: Vec<_> = (0..safe.len())
            .map(|cell| {
                if goal[cell] {
                    0
                } else if safe[cell] {
                    Action::UNRANKED
                } else {
                    Action::UNSAFE
                }
            })
            .collect();
        for rank in 1.. {
            let won: Vec<_> = ranks.iter().map(|&own| own < rank).collect();
            let layer: Vec<_> =
                (0..safe.len()).filter(|&cell| ranks[cell] == Action::UNRANKED && enters(cell, &won)).collect();
            layer.iter().for_each(|&cell| ranks[cell] = rank);
            if layer.is_empty() {
                ranked_somewhere += usize::from(rank > 2);
                break;
            }
        }

        let strategy = strategy(&spec).1;
        assert_eq!(strategy.iter().map(|action| action.rank).collect::<Vec<_>>(), ranks, "{text}");
        for (cell, action) in strategy.iter().enumerate().filter(|(_, action)| action.needs_network()) {
            let bound = if action.rank == Action::UNRANKED { Action::UNSAFE } else { action.rank };
            assert!(
                successors(&reach, cell, action.partition as usize)
                    .unwrap()
                    .iter()
                    .all(|&next| strategy[next].rank < bound),
                "{text}"
            );
        }
    }
    assert!(ranked_somewhere > 25, "the plants are too dull to test anything");
}

#[test]
fn successors_hold_every_simulated_step() {
    let mut random = fastrand::Rng::with_seed(5);
    for _ in 0..150 {
        let text = random_spec(&mut random);
        let plant = spec(&text).plant;
        let (reach, laws, tape) = (
            reach(&plant, &()).unwrap(),
            plant.laws.boxes(),
            Tape::new(&plant.system.next.graph, &plant.system.next.outputs),
        );
        for _ in 0..300 {
            let (cell, partition) = (random.usize(..reach.layout.cells()), random.usize(..reach.partitions));
            let Some(next) = successors(&reach, cell, partition) else { continue };
            // Extremes lie at corners, so most samples are just inside one.
            let mut sample = |range: Interval| {
                range.lo + range.width() * [1e-6, 1.0 - 1e-6, between(&mut random, 0.0, 1.0)][random.usize(..3)]
            };
            let cells: Vec<_> = plant
                .grid
                .axes
                .iter()
                .zip(reach.layout.coordinates(cell))
                .map(|(axis, index)| axis.cell(index))
                .collect();
            let (state, law): (Vec<_>, Vec<_>) = (
                cells.iter().map(|&side| sample(side)).collect(),
                laws[partition].iter().map(|&side| sample(side)).collect(),
            );
            let origin = |axis: usize| if text.contains("world") { 0.0 } else { cells[axis].mid() };
            let u = plant
                .laws
                .gains()
                .iter()
                .zip(&law[2..])
                .fold(law[0], |u, (&(_, axis), gain)| u + gain * (state[axis] - origin(axis)));
            let disturbance = sample(Interval::symmetric(0.01));
            let after = tape.enclose(|var| {
                Interval::point(match var {
                    Var::State(axis) => state[axis],
                    Var::Input(0) => u.clamp(-1.0, 1.0),
                    Var::Input(_) => law[1],
                    _ => disturbance,
                })
            });
            let at: Vec<_> = plant
                .grid
                .axes
                .iter()
                .zip(after)
                .map(|(axis, x)| axis.locate(x.mid()).unwrap_or_else(|| panic!("{text}")).0)
                .collect();
            assert!(next.contains(&reach.layout.cell(&at)), "{state:?} under {law:?} in\n{text}");
        }
    }
}

fn one_step(dynamics: &str, offsets: &str, cell: usize) -> Option<Vec<usize>> {
    let text = format!(
        "state x in [0, 1]\ninput u in [-1, 1]\ndynamics {{ next x = {dynamics} }}\npartition state {{ x: 10 }}\npartition controller {{ offset u: {offsets} }}"
    );
    successors(&reach(&spec(&text).plant, &()).unwrap(), cell, 0)
}

#[test]
fn images_that_end_on_a_face_take_no_extra_cell() {
    assert_eq!(one_step("x + u", "1 in [0.1, 0.2]", 3), Some(vec![4, 5]));
    assert_eq!(one_step("x / 3 + 0 * u", "1", 2), Some(vec![0]));
    assert_eq!(one_step("x", "1", 9), Some(vec![9]));
    assert_eq!(one_step("1 - x", "1", 0), Some(vec![9]));
    assert_eq!(one_step("min(x + 0.5, 0.7)", "1", 8), Some(vec![7]));
    assert_eq!(one_step("x + 0.1", "1", 9), None);
}

#[test]
fn the_closed_last_cell_keeps_its_end() {
    assert_eq!(one_step("x - 0.1", "1", 8), Some(vec![7]));
    assert_eq!(one_step("x - 0.1", "1", 9), Some(vec![8, 9]));
}

#[test]
fn explicit_ranks_match_value_iteration() {
    use rav::search::ranks::{Edges, UNRANKED, UNSAFE};
    let mut random = fastrand::Rng::with_seed(9);
    let mut seen = std::collections::BTreeSet::new();
    for _ in 0..300 {
        let nodes = random.usize(1..40);
        // Most edges lead to an earlier node, so that long chains of ranks arise beside the cycles.
        let successors = |node: usize| -> Vec<_> {
            let end = if random.usize(..8) == 0 { nodes } else { node };
            (0..random.usize(..4).min(end)).map(|_| random.usize(..end)).collect()
        };
        let graph: Vec<_> = (0..nodes).map(successors).collect();
        let failing: Vec<_> = (0..nodes).filter(|_| random.usize(..30) == 0).collect();

        let mut expected: Vec<_> =
            (0..nodes).map(|node| if failing.contains(&node) { UNSAFE } else { UNRANKED }).collect();
        for node in (0..nodes).cycle().take(2 * nodes * nodes).filter(|node| !failing.contains(node)) {
            let highest = graph[node].iter().map(|&next| expected[next]).fold(0, u32::max);
            expected[node] = if highest < UNRANKED { highest + 1 } else { highest };
        }

        let mut edges = Edges::default();
        for successors in &graph {
            edges.targets.extend(successors.iter().map(|&next| next as u32));
            edges.ends.push(edges.targets.len() as u32);
        }
        let mut ranks = edges.safety(failing);
        edges.rank(&mut ranks);
        assert_eq!(ranks, expected, "{graph:?}");
        seen.extend(ranks);
    }
    assert!([1, 5, UNRANKED, UNSAFE].iter().all(|rank| seen.contains(rank)));
}
