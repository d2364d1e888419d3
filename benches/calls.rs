//! One call of a finished controller, in Rust and in the exported C.

use std::process::Command;

use crate::measure::{example, measure, timed};

const CALLS: usize = 1_000_000;

fn in_c(build: &rav::Build, states: &[Vec<f64>]) -> (f64, usize) {
    let folder = tempfile::tempdir().unwrap();
    let table_bytes = build.write(folder.path()).unwrap().table_bytes.unwrap();
    let bytes: Vec<_> = states.iter().flatten().flat_map(|x| x.to_ne_bytes()).collect();
    std::fs::write(folder.path().join("states"), bytes).unwrap();
    std::fs::write(folder.path().join("main.c"), include_str!("calls.c")).unwrap();
    assert!(
        Command::new("cc")
            .args(["-O2", "main.c", "controller.c", "-lm"])
            .current_dir(&folder)
            .status()
            .unwrap()
            .success()
    );
    let nanoseconds =
        measure(Command::new(folder.path().join("a.out")).current_dir(&folder), || ()).json.as_f64().unwrap();
    (nanoseconds, table_bytes)
}

pub fn calls() {
    println!("| Example | `rav_control` | `Controller::evaluate` | C tables |\n|{}", " --- |".repeat(4));
    for name in ["robot", "robot_coarse", "maze", "converter", "swing_and_hold"] {
        let build =
            rav::Compiler::new(rav::Options::default()).unwrap().build(example(&format!("{name}.rav"))).unwrap();
        let (controller, mut random) = (build.controller().unwrap(), fastrand::Rng::with_seed(0));
        let ranges: Vec<_> = build.cell_map().unwrap().plant.system.states.iter().map(|state| state.range()).collect();
        let state = |_| ranges.iter().map(|range| range.lo + range.width() * random.f64()).collect();
        let states: Vec<Vec<f64>> = (0..CALLS).map(state).collect();
        let seconds =
            timed(|| states.iter().for_each(|state| drop(std::hint::black_box(controller.evaluate(state))))).0;
        let (nanoseconds, bytes) = in_c(&build, &states);
        println!(
            "| {name} | {nanoseconds:.0} ns | {:.0} ns | {:.0} kB |",
            1e9 * seconds / CALLS as f64,
            bytes as f64 / 1e3
        );
    }
}
