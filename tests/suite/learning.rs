//! What training adds: speed, the user's cost, imitation and demonstrations.

use crate::closed_loop::simulate_robot;
use crate::common::{between, build, compiler, example, exports};
use rav::{Build, Status};

const GLIDE: &str = "state x in [0, 10]
state y in [0, 10]
input u in [-2, 2]
input v in [-2, 2]
dynamics { next (x, y) = (x, y) + 0.5 * (u, v) }
partition state { x: 20, y: 20 }
partition controller { offset u: 10, offset v: 10, gain u.x: 2 in [-1, 1], gain v.y: 2 in [-1, 1] }
goal dock { x in [4, 6], y in [4, 6] }
start { x <= 1 }
";

fn glide_policy(x: f64, y: f64) -> [f64; 2] {
    [0.2 * (5.0 - x), 0.3 * (5.0 - y) + 0.1 * (x - 5.0).sin()]
}

/// The RMS distance from `glide_policy`, as a share of the input range.
fn glide_error(build: &Build) -> f64 {
    assert_eq!(build.summary.cells.reaching, 384);
    let mut random = fastrand::Rng::with_seed(11);
    let squares = (0..5000).filter_map(|_| {
        let (x, y) = (between(&mut random, 0.0, 10.0), between(&mut random, 0.0, 10.0));
        let ((control, status), wanted) = (build.controller()?.evaluate(&[x, y])?, glide_policy(x, y));
        (status == Status::Reaching)
            .then(|| (control[0] - wanted[0]).powi(2).midpoint((control[1] - wanted[1]).powi(2)))
    });
    let squares: Vec<_> = squares.collect();
    (squares.iter().sum::<f64>() / squares.len() as f64).sqrt() / 4.0
}

fn with_data(spec: &str, csv: &[u8]) -> Result<Build, rav::Error> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("log.csv"), csv).unwrap();
    std::fs::write(folder.path().join("spec.rav"), format!("{spec}training {{ data: \"log.csv\" }}")).unwrap();
    compiler(0).build(folder.path().join("spec.rav"))
}

fn glide_log(rows: usize) -> String {
    let mut random = fastrand::Rng::with_seed(12);
    let row = |_| {
        let (x, y) = (between(&mut random, 0.0, 10.0), between(&mut random, 0.0, 10.0));
        format!("{x:.4},{y:.4},{:.4},{:.4}\n", glide_policy(x, y)[0], glide_policy(x, y)[1])
    };
    "x,y,u,v\n".to_owned() + &(0..rows).map(row).collect::<String>()
}

#[test]
fn a_cost_lowers_the_total_cost_by_a_fifth() {
    let total = |text: &str| {
        let build = build(text);
        assert_eq!(build.summary.cells.reaching, 60_642);
        let outcome = simulate_robot(&build);
        outcome.mean_steps + outcome.mean_squared_control / 20.0
    };
    let (plain, guided) = (total(&example("robot")), total(&(example("robot") + "training { cost: 1 + turn^2 / 20 }")));
    println!("a total cost of {guided:.2} against {plain:.2}");
    assert!(guided <= 0.8 * plain);
}

#[test]
fn trained_networks_beat_the_centres_of_their_partitions() {
    for name in ["robot", "robot_coarse"] {
        let (trained, centres) = (simulate_robot(&build(&example(name))).mean_steps, central_steps(&example(name)));
        println!("{name}: {trained:.2} steps against {centres:.2}");
        assert!(trained < centres);
    }
}

/// The mean steps of the robot under the central law of each assigned partition.
fn central_steps(text: &str) -> f64 {
    let spec = crate::common::spec(text);
    let (reach, strategy) = crate::fixpoints::strategy(&spec);
    let (axes, laws, mut random) = (&spec.plant.grid.axes, spec.plant.laws.boxes(), fastrand::Rng::with_seed(6));
    let steps = (0..4000).map(|_| {
        let mut state: Vec<_> =
            axes.iter().map(|axis| between(&mut random, axis.range().lo, axis.range().hi)).collect();
        let step = |_: &usize| {
            let places: Vec<_> = axes.iter().zip(&state).map(|(axis, &x)| axis.locate(x).unwrap()).collect();
            let action = strategy[reach.layout.cell(&places.iter().map(|place| place.0).collect::<Vec<_>>())];
            let Some(law) = laws.get(action.partition as usize) else { return false };
            let turn =
                (0..3).fold(law[0].mid(), |turn, i| turn + law[1 + i].mid() * places[i].1 * axes[i].radius(0).lo);
            let range = spec.plant.system.inputs[0].range();
            state = crate::closed_loop::drive(&state, &[turn.clamp(range.lo, range.hi)]);
            action.needs_network()
        };
        (0..1000).take_while(step).count()
    });
    let steps: Vec<_> = steps.filter(|&steps| steps > 0).collect();
    steps.iter().sum::<usize>() as f64 / steps.len() as f64
}

#[test]
fn imitating_a_policy_that_circles_still_reaches_the_goal() {
    for (name, cells) in [("robot", 60_642), ("robot_coarse", 502)] {
        let build = build(&(example(name) + "training { imitate: 10 }"));
        assert_eq!(build.summary.cells.reaching, cells);
        simulate_robot(&build);
    }
}

#[test]
fn demonstrations_that_drive_into_a_wall_stay_harmless() {
    let rows = (0..3000).map(|i| format!("{},{},0.05,0\n", 0.5 + f64::from(i % 50) / 20.0, f64::from(i / 50) / 12.0));
    let log = "x,y,heading,turn\n".to_owned() + &rows.collect::<String>();
    simulate_robot(&with_data(&example("robot"), log.as_bytes()).unwrap());
}

#[test]
fn a_safe_policy_is_reproduced_even_where_it_is_too_slow_for_a_rank() {
    let imitated = build(&format!("{GLIDE}training {{ imitate: (0.2 * (5 - x), 0.3 * (5 - y) + 0.1 * sin(x - 5)) }}"));
    let errors = [glide_error(&imitated), glide_error(&with_data(GLIDE, glide_log(8000).as_bytes()).unwrap())];
    println!("RMS errors of {errors:?}");
    assert!(errors.iter().all(|&error| error < 0.02) && glide_error(&build(GLIDE)) > 0.1);
}

#[test]
fn the_seed_changes_the_weights_and_nothing_that_is_proven() {
    let [one, two] =
        [1, 2].map(|seed| build(&format!("{GLIDE}architecture {{ hidden: [4] }}\ntraining {{ seed: {seed} }}")));
    assert!(one.files()[0] != two.files()[0] && one.summary.cells == two.summary.cells);
}

#[test]
fn spreadsheets_give_the_same_network_as_clean_files() {
    let clean = glide_log(200);
    let rows = |change: &dyn Fn(Vec<&str>) -> String| {
        clean.lines().map(|line| change(line.split(',').collect()) + "\n").collect::<String>()
    };
    let utf16 = |text: String| [0xfeff].into_iter().chain(text.encode_utf16()).flat_map(u16::to_le_bytes).collect();
    let variants: [Vec<u8>; 7] = [
        format!("\u{feff}{}", clean.replace('\n', "\r\n")).into(),
        clean.replace(',', ";").replace('.', ",").into(),
        utf16(clean.replace(',', "\t")),
        format!("Run 7, by the harbour\n\n{},,,\n\n", clean.to_uppercase()).into(),
        rows(&|cells| format!("{},note,{},{},{}", cells[3], cells[0], cells[2], cells[1])).into(),
        rows(&|cells| format!("\"{}\"", cells.join("\",\""))).into(),
        rows(&|cells| cells.join(" , ")).into(),
    ];
    let expected = exports(&with_data(GLIDE, clean.as_bytes()).unwrap());
    assert_ne!(expected, exports(&build(GLIDE)));
    for (index, variant) in variants.iter().enumerate() {
        assert!(exports(&with_data(GLIDE, variant).unwrap()) == expected, "variant {index}");
    }
}

#[test]
fn bad_demonstrations_are_named_with_their_row() {
    for (csv, expected) in [
        ("title\n\nx,y,u\n1,2,3\n", "row 3 has no column `v`"),
        ("x,y,u,v\n1,2,0,0\n\n1,2,fast,0\n", "row 4, column `u`: expected a number, found `fast`"),
        ("x,y,u,v\r\n1,2,0,0\r\n1,2,0\r\n", "row 3, column `v`: expected a number, found an empty cell"),
        ("x,y,u,v\n1,2,NaN,0\n", "row 2, column `u`: expected a number"),
        ("x,y,u,v\n1,5,2,5,0,0\n", "row 2 has more cells than the header"),
        ("x,y,u,v\n\"1,234\",2,0,0\n", "row 2, column `x`: `1,234` may have a decimal comma"),
        ("x,y,u,v,x\n1,2,0,0,3\n", "names the column `x` twice"),
        ("", "the file is empty"),
    ] {
        let Err(rav::Error::Spec(diagnostics)) = with_data(GLIDE, csv.as_bytes()) else { panic!("{csv} was accepted") };
        assert!(diagnostics.list[0].message.contains(expected), "{}", diagnostics.list[0].message);
    }
}
