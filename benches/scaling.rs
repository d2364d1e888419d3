//! How time and memory grow with cells, partitions and dimension.

use crate::measure::{Measured, build, example};

/// A chain of `states` integrators, each fed a little by the next, with `cells` cells on each axis.
fn chain(states: usize, cells: usize) -> String {
    let each = |line: &dyn Fn(usize) -> String| (0..states).map(line).collect::<Vec<_>>().join("\n");
    let next = |i: usize| match i {
        0 | 1 => format!("next x{i} = x{i} + u{i} + 0.1 * x{}", states - 1),
        _ => format!("next x{i} = 0.5 * x{i} + 0.1 * sin(x{})", i - 1),
    };
    format!(
        "{}\ninput u0 in [-1, 1]\ninput u1 in [-1, 1]\ndynamics {{\n{}\n}}\npartition state {{\n{}\n}}
         partition controller {{ offset u0: 5, offset u1: 5 }}\ngoal corner {{ x0 >= 0.5, x1 >= 0.5 }}",
        each(&|i| format!("state x{i} in [-1, 1]")),
        each(&next),
        each(&|i| format!("x{i}: {}", if i < 2 { 16 } else { cells })),
    )
}

pub fn sweep() {
    let robot = std::fs::read_to_string(example("robot.rav")).unwrap();
    let grid = |x: usize, heading: usize| {
        robot.replace("x: 50, y: 50, heading: 32", &format!("x: {x}, y: {x}, heading: {heading}"))
    };
    let offsets = |count: usize| robot.replace("offset turn: 20", &format!("offset turn: {count}"));
    let sweeps = [
        ("robot, more cells", vec![grid(50, 32), grid(108, 69), grid(232, 149)]),
        ("robot, more partitions", vec![offsets(20), offsets(200), offsets(2000)]),
        ("coupled chain of 3, 5 and 7 states", [3, 5, 7].map(|states| chain(states, 3)).to_vec()),
    ];
    println!("| Sweep | Cells | Partitions | Seconds | MiB | Times the row before |\n|{}", " --- |".repeat(6));
    let scratch = tempfile::tempdir().unwrap();
    let path = scratch.path().join("sweep.rav");
    for (name, specs) in sweeps {
        let mut before: Option<(f64, f64)> = None;
        for spec in specs {
            std::fs::write(&path, spec).unwrap();
            let Measured { seconds, mebibytes, json, .. } = build(&path, &["--no-cache"]);
            let growth = before
                .replace((seconds, mebibytes))
                .map(|(time, memory)| format!("{:.1} in time, {:.1} in memory", seconds / time, mebibytes / memory));
            println!(
                "| {name} | {} | {} | {seconds:.3} | {mebibytes:.0} | {} |",
                json["cells"]["total"],
                json["partitions"],
                growth.unwrap_or_default()
            );
        }
    }
}
