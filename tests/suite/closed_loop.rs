//! Built controllers against plants that are written again here, in plain floats.

use std::f64::consts::TAU;

use crate::common::{between, build, edited, example, spec};
use rav::{Build, Status, Verdict};

type Path<'p> = &'p dyn Fn(&[f64], &[f64], f64) -> Vec<Vec<f64>>;

pub struct Model<'m> {
    pub ranges: Vec<(f64, f64)>,
    /// The states during one step, the next sample last, for a disturbance in [-1, 1].
    pub path: Path<'m>,
    pub collides: &'m dyn Fn(&[f64]) -> bool,
    pub arrived: &'m dyn Fn(&[f64]) -> bool,
}

#[derive(Default)]
pub struct Outcome {
    pub mean_steps: f64,
    pub mean_squared_control: f64,
}

/// Checks every promise along seeded trajectories. Readings err by up to `noise` on each state.
pub fn simulate(build: &Build, model: &Model<'_>, noise: &[f64], runs: usize) -> Outcome {
    let (controller, mut random) = (build.controller().unwrap(), fastrand::Rng::with_seed(6));
    let (mut sums, mut reaching, mut certified) = (Outcome::default(), 0.0, 0);
    for _ in 0..runs {
        let mut state: Vec<_> = model.ranges.iter().map(|&(lo, hi)| between(&mut random, lo, hi)).collect();
        let (mut disturbance, mut promised, mut effort) = (if random.bool() { 1.0 } else { -1.0 }, None, 0.0);
        for step in 0..=build.summary.max_steps.max(100) {
            let error = |index: usize, random: &mut fastrand::Rng| {
                noise.get(index).map_or(0.0, |noise| if random.bool() { *noise } else { -noise })
            };
            let reading: Vec<_> = state.iter().enumerate().map(|(index, x)| x + error(index, &mut random)).collect();
            let (control, status) = controller.evaluate(&reading).unwrap();
            let promised = *promised.get_or_insert(status);
            if promised == Status::Uncertified {
                break;
            }
            certified += usize::from(step == 0);
            assert!(status >= promised && !(model.collides)(&state), "{state:?} has {status:?} after {promised:?}");
            if status == Status::InGoal {
                assert!((model.arrived)(&state), "{state:?} is not in the goal");
                if promised == Status::Reaching {
                    (sums.mean_steps, sums.mean_squared_control, reaching) =
                        (sums.mean_steps + f64::from(step), sums.mean_squared_control + effort, reaching + 1.0);
                }
                break;
            }
            assert!(promised < Status::Reaching || step < build.summary.max_steps, "{state:?} is late");
            disturbance *= if random.u8(..8) == 0 { -1.0 } else { 1.0 };
            let mut path = (model.path)(&state, &control, disturbance);
            assert!(!path.iter().any(|point| (model.collides)(point)), "the step from {state:?} collides");
            (state, effort) = (path.pop().unwrap(), effort + control[0] * control[0]);
        }
    }
    assert!(certified * 20 > runs, "too few states are certified to test");
    Outcome { mean_steps: sums.mean_steps / reaching, mean_squared_control: sums.mean_squared_control / reaching }
}

pub fn inside(x: &[f64], [left, right, bottom, top]: [f64; 4]) -> bool {
    left < x[0] && x[0] < right && bottom < x[1] && x[1] < top
}

pub fn drive(x: &[f64], u: &[f64]) -> Vec<f64> {
    vec![x[0] + 0.3 * x[2].cos(), x[1] + 0.3 * x[2].sin(), x[2] + 0.1 * u[0]]
}

pub fn simulate_robot(build: &Build) -> Outcome {
    simulate_noisy_robot(build, &[])
}

pub fn simulate_noisy_robot(build: &Build, noise: &[f64]) -> Outcome {
    assert_eq!(build.summary.verdict, Verdict::Proven, "{}", build.diagnostics.render(false));
    let model = Model {
        ranges: vec![(0.0, 10.0), (0.0, 10.0), (0.0, TAU)],
        path: &|x, u, _| vec![drive(x, u)],
        collides: &|x| {
            !inside(x, [0.0, 10.0, 0.0, 10.0]) || inside(x, [3.0, 4.0, 0.0, 5.0]) || inside(x, [7.0, 10.0, 4.0, 5.0])
        },
        arrived: &|x| x[0] >= 8.0 && x[1] >= 8.0,
    };
    simulate(build, &model, noise, 4000)
}

#[test]
fn robot_reaches_the_dock_from_every_safe_cell() {
    let build = build(&example("robot"));
    assert_eq!((build.summary.cells.safe, build.summary.cells.reaching), (60_642, 60_642));
    simulate_robot(&build);
}

#[test]
fn coarse_robot_is_proven_on_the_mesh_with_any_architecture() {
    let text = example("robot_coarse");
    for architecture in ["hidden: [4]", "hidden: []", "hidden: [3, 3, 2]", "hidden: [4], precision: float32", ""] {
        let build = build(&edited(&text, "hidden: [4]", architecture));
        assert_eq!((build.summary.cells.safe, build.summary.cells.reaching), (502, 502), "{architecture}");
        simulate_robot(&build);
    }
}

#[test]
fn robot_on_uneven_cuts() {
    let cuts: Vec<_> = (0..16).map(|i| format!("{i} / 8")).chain((10..=50).map(|i| format!("{i} / 5"))).collect();
    let headings: Vec<_> = (0..=64).filter(|i| i % 2 == 0 || *i < 6).map(|i| format!("{i} * pi / 32")).collect();
    let axes = format!("x: cuts [{}], y: 50, heading: cuts [{}]", cuts.join(", "), headings.join(", "));
    simulate_robot(&build(&edited(&example("robot"), "x: 50, y: 50, heading: 32", &axes)));
}

#[test]
fn a_tight_horizon_is_met_by_refining_ranked_cells() {
    let build = build(&edited(&example("robot"), "within 120", "within 60"));
    assert!(build.summary.max_steps <= 60);
    simulate_robot(&build);
}

#[test]
fn workspace_in_both_frames() {
    let walls = [[0.0, 5.0, 0.0, 0.5], [0.0, 1.0, 2.0, 3.0], [2.5, 5.0, 2.0, 3.0], [1.0, 3.5, 4.5, 5.0]];
    let slide = |mut x: Vec<f64>| {
        x[..2].iter_mut().for_each(|x| *x = x.clamp(0.0, 5.0));
        vec![x]
    };
    let model = Model {
        ranges: vec![(0.0, 5.0), (0.0, 5.0), (0.0, TAU)],
        path: &|x, u, _| slide(drive(x, u)),
        collides: &|x| walls.iter().any(|&wall| inside(x, wall)),
        arrived: &|x| x[0] >= 4.0 && x[1] >= 4.5,
    };
    for (frame, safe) in [("cell", 400), ("world", 392)] {
        let build = build(&edited(&example("workspace"), "offset turn", &format!("frame: {frame}, offset turn")));
        assert_eq!((build.summary.cells.safe, build.summary.verdict), (safe, Verdict::Proven));
        assert!(frame == "world" || build.summary.reaching_share >= 0.95);
        simulate(&build, &model, &[], 2000);
    }
}

#[test]
fn what_remains_is_reported_with_its_cycle() {
    // Left of 4.9 the plant is drawn to 3 whatever the input, though a part of that cell escapes.
    let summary = build(
        "state x in [0, 10]\ninput u in [-0.1, 0.1]
        dynamics { next x = if x < 4.9 then 3 + 0.95 * (x - 3) else min(x + 1 + u, 10) }
        partition state { x: 4 }\npartition controller { offset u: 1 }\ngoal dock { x >= 7.5 }\nstart { x >= 6 }",
    )
    .summary;
    assert!(summary.verdict == Verdict::Proven && summary.reaching_share < 0.5);
    assert_eq!(summary.blocking_cycle, [[3.75]]);
}

#[test]
fn large_examples_keep_their_cells() {
    for (name, safe, reaching) in [("maze", 48_633, 48_633), ("integrators", 22_528, 22_528), ("converter", 593_195, 0)]
    {
        let summary = build(&example(name)).summary;
        assert!(
            summary.verdict == Verdict::Proven && summary.cells.safe >= safe && summary.cells.reaching >= reaching,
            "{summary:?}"
        );
    }
}

#[test]
fn random_plants_keep_every_promise() {
    use rav::kernel::arithmetic::Interval;
    use rav::kernel::{Tape, Var};
    let (mut random, mut tested) = (fastrand::Rng::with_seed(7), 0);
    while tested < 12 {
        let text = crate::fixpoints::random_spec(&mut random);
        let (build, spec) = (build(&text), spec(&text));
        if build.summary.cells.safe * 3 < build.summary.cells.total {
            continue;
        }
        let (plant, wall) = (&spec.plant, &spec.requirements.obstacles[0].condition);
        let (next, wall) =
            (Tape::new(&plant.system.next.graph, &plant.system.next.outputs), Tape::new(&wall.graph, &wall.outputs));
        let path = |x: &[f64], u: &[f64], disturbance: f64| {
            let after = next.enclose(|var| {
                Interval::point(match var {
                    Var::State(i) => x[i],
                    Var::Input(i) => u[i],
                    _ => 0.0099 * disturbance,
                })
            });
            let wrap = |(x, state): (&Interval, &rav::kernel::State)| {
                if state.periodic { (x.mid() + 1.0).rem_euclid(2.0) - 1.0 } else { x.mid() }
            };
            vec![after.iter().zip(&plant.system.states).map(wrap).collect()]
        };
        let collides = |x: &[f64]| {
            x.iter().any(|x| x.abs() > 1.0 + 1e-9)
                || wall.enclose(|var| Interval::point(x[var.state().unwrap()]) + Interval::symmetric(1e-9))[0].lo == 1.0
        };
        println!("{text}");
        simulate(
            &build,
            &Model {
                ranges: vec![(-1.0, 1.0); plant.system.states.len()],
                path: &path,
                collides: &collides,
                arrived: &|x| x[0] >= 0.4,
            },
            &[],
            300,
        );
        tested += 1;
    }
}

#[test]
fn states_without_a_guarantee_get_the_fallback() {
    let build = build(&format!("{}fallback {{ u = 10 - x }}", crate::common::CART));
    let at = |x: f64| build.controller().unwrap().evaluate(&[x]).unwrap();
    assert_eq!((at(9.5).1, at(10.0).1, at(10f64.next_up()).1), (Status::InGoal, Status::InGoal, Status::Uncertified));
    assert!((at(9.5).0[0] - 0.5).abs() < 1e-12);
    assert_eq!([at(-1.0), at(f64::NAN)], [(vec![2.0], Status::Uncertified), (vec![0.0], Status::Uncertified)]);
    assert_eq!((at(8f64.next_down()).1, at(8.0).1), (Status::Reaching, Status::InGoal));
}
