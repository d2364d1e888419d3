//! True flows, disturbances, sensors, automatic partitions and the standard library.

use std::f64::consts::TAU;

use crate::closed_loop::{Model, simulate};
use crate::common::{between, build, compiler, computed, edited, example, example_path, messages, rebuild, spec};
use rav::kernel::Var;
use rav::kernel::arithmetic::Interval;
use rav::passes::reach::reach;
use rav::{Pass, Status, Verdict};

type Rate<'r> = &'r dyn Fn(&[f64], f64, f64) -> Vec<f64>;

/// The states after each of 200 Runge-Kutta substeps. `disturbance` gives the disturbance in each.
fn integrate(
    rate: Rate<'_>,
    start: &[f64],
    u: f64,
    period: f64,
    mut disturbance: impl FnMut() -> f64,
) -> Vec<Vec<f64>> {
    let h = period / 200.0;
    let moved =
        |x: &[f64], by: &[f64], scale: f64| x.iter().zip(by).map(|(x, by)| x + scale * h * by).collect::<Vec<_>>();
    let step = |x: &Vec<f64>| {
        let w = disturbance();
        let first = rate(x, u, w);
        let second = rate(&moved(x, &first, 0.5), u, w);
        let third = rate(&moved(x, &second, 0.5), u, w);
        let fourth = rate(&moved(x, &third, 1.0), u, w);
        Some(
            [(first, 6.0), (second, 3.0), (third, 3.0), (fourth, 6.0)]
                .iter()
                .fold(x.clone(), |x, (by, share)| moved(&x, by, 1.0 / share)),
        )
    };
    std::iter::successors(Some(start.to_vec()), step).skip(1).take(200).collect()
}

#[test]
fn flow_enclosures_hold_fine_integration_under_switching_disturbances() {
    let held = |x: f64, rate: f64| if x.abs() >= 2.0 && rate * x > 0.0 { 0.0 } else { rate };
    // The rates, how the second state ends, and the most cells that an image may take on average.
    let plants: [(&str, &str, Rate<'_>, f64); 7] = [
        ("(y, u + w)", "", &|x, u, w| vec![x[1], u + w], 9.0),
        ("(-8 * y + w, 8 * x + u)", "", &|x, u, w| vec![-8.0 * x[1] + w, 8.0 * x[0] + u], 14.0),
        ("(-25 * x + y + w, u - x)", "", &|x, u, w| vec![-25.0 * x[0] + x[1] + w, u - x[0]], 5.0),
        (
            "(y, (1 - x^2) * y - x + u * (1 + w))",
            "",
            &|x, u, w| vec![x[1], (1.0 - x[0] * x[0]) * x[1] - x[0] + u * (1.0 + w)],
            10.0,
        ),
        (
            "(y, 5 * sin(x + w) - abs(y) * y + u)",
            "",
            &|x, u, w| vec![x[1], 5.0 * (x[0] + w).sin() - x[1].abs() * x[1] + u],
            16.0,
        ),
        ("(y, u + w - 0.5 * sign(y))", "", &|x, u, w| vec![x[1], u + w - 0.5 * x[1].signum()], 10.0),
        ("(y, 3 * u + w)", "saturating", &|x, u, w| vec![x[1].clamp(-2.0, 2.0), held(x[1], 3.0 * u + w)], 10.0),
    ];
    let mut random = fastrand::Rng::with_seed(16);
    for (rates, ends, rate, most_cells) in plants {
        let plant = spec(&format!(
            "state x in [-2, 2]\nstate y in [-2, 2] {ends}\ninput u in [-1, 1]\ndisturbance w in [-0.1, 0.1]
             dynamics every 0.2 {{ der (x, y) = {rates} }}\npartition state {{ x: 80, y: 80 }}
             partition controller {{ offset u: at [-0.8, 0.1, 0.9] +- 0.02 }}"
        ))
        .plant;
        let (reach, laws, mut sizes) = (reach(&plant, &()).unwrap(), plant.laws.boxes(), Vec::new());
        for _ in 0..1500 {
            let (at, partition) = ([random.usize(..80), random.usize(..80)], random.usize(..3));
            let Some(sides) = reach.next(&at, partition) else { continue };
            let mut corner = |range: Interval| range.lo + range.width() * if random.bool() { 1e-6 } else { 1.0 - 1e-6 };
            let (start, u) =
                ([0, 1].map(|axis| corner(plant.grid.axes[axis].cell(at[axis]))), corner(laws[partition][0]));
            let (mut disturbance, switches) = (corner(Interval::symmetric(0.1)), [0.0, 0.01, 0.2][random.usize(..3)]);
            let path = integrate(rate, &start, u, 0.2, || {
                disturbance *= if random.f64() < switches { -1.0 } else { 1.0 };
                disturbance
            });
            let is_in = |point: &[f64], first: usize| {
                let index = |axis: usize| {
                    plant.grid.axes[axis].locate(if ends.is_empty() {
                        point[axis]
                    } else {
                        point[axis].clamp(-2.0, 2.0)
                    })
                };
                (0..2).all(|axis| {
                    index(axis).is_some_and(|(index, _)| {
                        (sides[first + axis].first..=sides[first + axis].last).contains(&(index as i64))
                    })
                })
            };
            assert!(
                is_in(&path[199], 0) && path.iter().all(|point| is_in(point, 2)),
                "{rates} from {start:?} under {u}"
            );
            sizes.push(sides[0].count() * sides[1].count());
        }
        let mean = sizes.iter().sum::<usize>() as f64 / sizes.len() as f64;
        assert!(sizes.len() > 600 && mean < most_cells, "{rates}: {} enclosures of {mean} cells", sizes.len());
    }
}

#[test]
fn a_wall_thinner_than_a_step_cannot_be_jumped() {
    let verdict = |method: &str| {
        let text = format!(
            "state x in [0, 10]\ninput u in [-2, 2]\ndynamics every 1 {method} {{ der x = u }}\npartition state {{ x: 50 }}
             obstacle wall {{ x in [5.05, 5.0501] }}\ngoal dock {{ x >= 8 }}\nstart {{ x in [1, 2] }}"
        );
        build(&text).summary.verdict
    };
    assert_eq!([verdict("by euler(1)"), verdict("")], [Verdict::Proven, Verdict::Unproven]);
}

#[test]
fn a_flow_that_blows_up_is_uncertified_and_named() {
    // From x = 10 on, x' = x² leaves all bounds within the step.
    let text = "state x in [-1, 20]\ninput u in [-1, 1]\ndynamics every 0.1 { der x = x^2 + u }\npartition state { x: 420 }\nstart { x in [-0.5, 0.5] }";
    let build = build(text);
    assert_eq!(
        [0.0, 12.0].map(|x| build.controller().unwrap().evaluate(&[x]).unwrap().1),
        [Status::Safe, Status::Uncertified]
    );
    assert!(build.summary.verdict == Verdict::Proven && messages(text).contains("the flow may blow up"));
}

fn cart_model(check: impl FnOnce(&Model<'_>)) {
    let path = |x: &[f64], u: &[f64], disturbance: f64| {
        let push = u[0] + 0.1 * disturbance;
        (1..=5)
            .map(|i| 0.02 * f64::from(i))
            .map(|t| vec![x[0] + t * x[1] + t * t / 2.0 * push, x[1] + t * push])
            .collect()
    };
    let collides = |x: &[f64]| x[0].abs() > 5.0 || x[1].abs() > 3.0;
    check(&Model {
        ranges: vec![(-5.0, 5.0), (-3.0, 3.0)],
        path: &path,
        collides: &collides,
        arrived: &|x| x[0] >= 3.0 && x[1].abs() <= 1.0,
    });
}

#[test]
fn braking_nears_its_physical_limit_and_its_choice_can_be_pasted() {
    let mut compiler = compiler(0);
    let chosen = rebuild(&mut compiler, &example("braking"), Pass::Prove);
    let (cells, text) = (chosen.summary.cells, chosen.summary.chosen_partitions.clone().unwrap());
    assert!(
        chosen.summary.verdict == Verdict::Proven && (0.75..0.8334).contains(&(cells.safe as f64 / cells.total as f64))
    );
    cart_model(|model| _ = simulate(&chosen, model, &[], 2000));

    let pasted = build(&(example("braking") + &text));
    assert!(pasted.summary.chosen_partitions.is_none() && pasted.files()[0] == chosen.files()[0]);
    let edit = rebuild(&mut compiler, &(example("braking") + "obstacle post { position >= 4.9 }"), Pass::Prove);
    assert_eq!((computed(&edit, Pass::Reach), edit.summary.chosen_partitions), (0, Some(text)));
}

#[test]
fn worst_case_sensor_errors_keep_every_promise() {
    let sensors = "sensor position +- 0.01\nsensor velocity +- 0.005\n";
    for goal in ["", "goal dock { position >= 3, abs(velocity) <= 1 }"] {
        let build = build(&format!("{}{sensors}{goal}", edited(&example("braking"), "[-2.3, 2.3]", "[-1, 1]")));
        assert_eq!(build.summary.verdict, Verdict::Proven);
        cart_model(|model| _ = simulate(&build, model, &[0.01, 0.005], 2000));
    }
    let tank = build("state level in [0, 1] saturating\nsensor level +- 0.02\ninput flow in [-1, 1]\ndisturbance leak in [-0.2, 0.2]
        dynamics every 0.2 { der level = flow + leak }\npartition state { level: 50 }\nobstacle dry { level <= 0.3 }\nstart { level >= 0.5 }");
    assert_eq!(
        [1.019, 1.021].map(|reading| tank.controller().unwrap().evaluate(&[reading]).unwrap().1),
        [Status::Safe, Status::Uncertified]
    );
    let path = |x: &[f64], u: &[f64], disturbance: f64| vec![vec![(x[0] + 0.2 * (u[0] + 0.2 * disturbance)).min(1.0)]];
    simulate(
        &tank,
        &Model { ranges: vec![(0.0, 1.0)], path: &path, collides: &|x| x[0] < 0.3, arrived: &|_| false },
        &[0.0199],
        500,
    );
    let robot = build(&(example("robot") + "sensor x +- 0.002\nsensor y +- 0.002\nsensor heading +- 0.01"));
    crate::closed_loop::simulate_noisy_robot(&robot, &[0.002, 0.002, 0.01]);
}

#[test]
fn the_maze_is_proven_on_chosen_partitions_as_a_map_and_as_a_flow() {
    let maze = example("maze");
    let open = [&maze[..maze.find("partition state").unwrap()], &maze[maze.find("fn wall").unwrap()..]].concat();
    for text in [edited(&open, " by rk4(10)", ""), open] {
        assert_eq!(build(&text).summary.verdict, Verdict::Proven);
    }
}

fn check_example(name: &str, model: &Model<'_>) {
    let build = compiler(0).build(example_path(name)).unwrap();
    assert_eq!(build.summary.verdict, Verdict::Proven, "{}", build.diagnostics.render(false));
    simulate(&build, model, &[], 150);
}

#[test]
fn the_pendulum_swings_up() {
    let rate = |x: &[f64], u: f64, _| vec![x[1], 9.81 * x[0].sin() + u - 0.05 * x[1]];
    check_example(
        "swing_up",
        &Model {
            ranges: vec![(0.0, TAU), (-8.0, 8.0)],
            path: &|x, u, _| integrate(&rate, x, u[0], 0.1, || 0.0),
            collides: &|x| x[1].abs() > 8.0,
            arrived: &|x| x[0].cos() >= 15f64.to_radians().cos() && x[1].abs() <= 1.0,
        },
    );
}

#[test]
fn the_cruising_car_keeps_its_distance() {
    let ranges = [(0.0, 120.0), (0.0, 30.0), (5.0, 30.0)];
    let held = |x: Vec<f64>| x.iter().zip(ranges).map(|(x, (lo, hi))| x.clamp(lo, hi)).collect::<Vec<_>>();
    let rate = |x: &[f64], u: f64, w: f64| {
        let x = held(x.to_vec());
        vec![x[2] - x[1], u - 0.0003 * x[1] * x[1], 3.0 * w - 1.0]
    };
    check_example(
        "cruise",
        &Model {
            ranges: ranges.to_vec(),
            path: &|x, u, disturbance| integrate(&rate, x, u[0], 0.25, || disturbance).into_iter().map(held).collect(),
            collides: &|x| x[0] < 5.0,
            arrived: &|_| false,
        },
    );
}

#[test]
fn the_car_parks() {
    let path = |x: &[f64], u: &[f64], _| {
        let rate =
            |x: &[f64], _, _| vec![x[3] * x[2].cos(), x[3] * x[2].sin(), x[3] * u[1].tan() / 1.2, u[0] - 0.05 * x[3]];
        integrate(&rate, x, 0.0, 0.4, || 0.0)
    };
    let hits_pillar = |x: &[f64]| (x[0] - 6.0).hypot(x[1] - 4.0) < 0.8 || (x[0] - 3.0).hypot(x[1] - 6.5) < 0.6;
    check_example(
        "parking",
        &Model {
            ranges: vec![(0.0, 12.0), (0.0, 8.0), (0.0, TAU), (-1.5, 2.0)],
            path: &path,
            collides: &|x| {
                hits_pillar(x) || !crate::closed_loop::inside(x, [0.0, 12.0, 0.0, 8.0]) || !(-1.5..=2.0).contains(&x[3])
            },
            arrived: &|x| crate::closed_loop::inside(x, [9.0, 11.0, 4.5, 7.0]) && x[3].abs() <= 1.0,
        },
    );
}

#[test]
fn every_library_function_has_its_documented_value() {
    // `sin` is the spec's own here, and must not leak into the library.
    let value = |path: &str, expression: &str, x: f64, y: f64| {
        let spec = spec(&format!(
            "use std::{path}\nfn sin(a) = 0\nstate x in [-9, 9]\nstate y in [-9, 9]\ninput u in [-1, 1]
             dynamics {{ next (x, y) = (x, y) }}\nfallback {{ u = {expression} }}"
        ));
        spec.fallback[0]
            .as_ref()
            .unwrap()
            .tape()
            .enclose(|var| Interval::point(if var == Var::State(0) { x } else { y }))[0]
            .mid()
    };
    let mut random = fastrand::Rng::with_seed(17);
    for _ in 0..20 {
        let (x, y) = (between(&mut random, -2.0, 2.0), between(&mut random, -2.0, 2.0));
        let shapes = [
            ("disc(x, y, 0.5, 0, 1, 0.25)", (x - 0.5).hypot(y) <= 1.25),
            (
                "rotated_box(x, y, 0, 0, 3, 1, 45 * deg, 0.1)",
                (x + y).abs() <= 1.6 * 2f64.sqrt() && (y - x).abs() <= 0.6 * 2f64.sqrt(),
            ),
            ("half_plane(x, y, 0, 0, 2, 0, 0.5)", y >= -0.5),
            (
                "convex_polygon(x, y, [[-1, 0], [0, -1], [0.6, 0.8]], [1, 1, 0.5], 0.25)",
                x >= -1.25 && y >= -1.25 && 0.6 * x + 0.8 * y <= 0.75,
            ),
        ];
        for (call, expected) in shapes {
            let path = format!("shapes::{}", &call[..call.find('(').unwrap()]);
            assert_eq!(value(&path, &format!("if {call} then 1 else 0"), x, y) == 1.0, expected, "{call} at {x}, {y}");
        }
        // The cart-pole's accelerations solve its two equations of motion, here by Cramer's rule.
        let (coupling, sides) = (0.1 * x.cos(), [3.0 + 0.1 * y * y * x.sin(), 0.1 * 9.81 * x.sin()]);
        let determinant = 1.2 * 0.05 - coupling * coupling;
        let cart_pole = [
            (0.05 * sides[0] - coupling * sides[1]) / determinant,
            (1.2 * sides[1] - coupling * sides[0]) / determinant,
        ];
        let plants: [(&str, &str, &[f64]); 8] = [
            ("mechanics", "double_integrator(x, y)", &[x, y]),
            ("mechanics", "triple_integrator(x, y, 3)", &[x, y, 3.0]),
            ("mechanics", "pendulum(x, y, 1, 2, 0.5, 0.1)", &[y, 19.62 * x.sin() + 2.0 - 0.2 * y]),
            ("mechanics", "cart_pole(7, x, y, 3, 1, 0.2, 0.5)", &[7.0, cart_pole[0], y, cart_pole[1]]),
            ("vehicles", "unicycle(x, y, 3)", &[y * x.cos(), y * x.sin(), 3.0]),
            ("vehicles", "bicycle(x, y, pi / 4, 2)", &[y * x.cos(), y * x.sin(), y / 2.0]),
            (
                "vehicles",
                "planar_quadrotor(x, 1, 2, y, 3, 5, 2, 0.1, 0.25)",
                &[1.0, 2.0, y, -4.0 * x.sin(), 4.0 * x.cos() - 9.81, 5.0],
            ),
            ("vehicles", "adaptive_cruise(x, y, 1, -2, 0.5)", &[y - x, 1.0 - 0.5 * x * x, -2.0]),
        ];
        for (module, call, rates) in plants {
            let path = format!("{module}::{}", &call[..call.find('(').unwrap()]);
            for (index, expected) in rates.iter().enumerate() {
                assert!((value(&path, &format!("{call}.{index}"), x, y) - expected).abs() < 1e-9, "{call}.{index}");
            }
        }
    }
}
