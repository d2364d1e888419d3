//! A build after an edit against a cold one, in one process and across two.

use crate::measure::{RUNS, example, measure, rav_build, timed};
use rav::{Cache, Compiler, Options, Pass};

const EDITS: [(&str, &str); 2] = [
    ("a crate", "obstacle crate { x in [1, 1.4], y in [8, 8.4] }"),
    ("a wall that closes the corridor", "obstacle gate { x in [4, 7], y in [4, 5] }"),
];

fn best(mut run: impl FnMut() -> f64) -> f64 {
    (0..RUNS).map(|_| run()).fold(f64::INFINITY, f64::min)
}

/// The seconds for `after`, files included, in a compiler that has built `before`.
fn in_process(before: Option<&str>, after: &str, last: Pass) -> f64 {
    let scratch = tempfile::tempdir().unwrap();
    best(|| {
        let mut compiler = Compiler::new(Options::default()).unwrap();
        let mut build = |text: &str, last| {
            compiler.set_text("edited.rav", text);
            compiler.build_until("edited.rav", last).unwrap().write(scratch.path().join("out")).unwrap();
        };
        before.into_iter().for_each(|before| build(before, Pass::Prove));
        timed(|| build(after, last)).0
    })
}

fn across_processes(before: Option<&str>, after: &str) -> (f64, serde_json::Value) {
    let scratch = tempfile::tempdir().unwrap();
    let (spec, cache) = (scratch.path().join("edited.rav"), scratch.path().join("cache"));
    let command = || {
        let mut command = rav_build(&spec, &scratch.path().join("out"));
        command.arg("--cache-dir").arg(&cache);
        command
    };
    let measured = measure(&mut command(), || {
        Cache::at(&cache).clear().unwrap();
        if let Some(before) = before {
            std::fs::write(&spec, before).and_then(|()| command().output()).unwrap();
        }
        std::fs::write(&spec, after).unwrap();
    });
    (measured.seconds, measured.json)
}

pub fn edits() {
    let robot = std::fs::read_to_string(example("robot.rav")).unwrap();
    let doubled = robot.replace("x: 50, y: 50, heading: 32", "x: 100, y: 100, heading: 64");
    println!(
        "| Spec | Edit | Sets known | One process: cold, edit | Two processes: cold, edit | Cells trained |\n|{}",
        " --- |".repeat(6)
    );
    for (name, spec) in [("robot", &robot), ("robot, twice the cells on each axis", &doubled)] {
        let (cold, cold_process) = (in_process(None, spec, Pass::Prove), across_processes(None, spec).0);
        for (edit, line) in EDITS {
            let edited = format!("{spec}{line}\n");
            let [sets, warm] = [Pass::Assign, Pass::Prove].map(|last| in_process(Some(spec), &edited, last));
            let (warm_process, json) = across_processes(Some(spec), &edited);
            let pair =
                |cold: f64, warm: f64| format!("{:.0} ms, {:.0} ms ({:.1} times)", 1e3 * cold, 1e3 * warm, cold / warm);
            let trained = 100.0 * json["passes"][Pass::Train as usize]["computed"].as_f64().unwrap()
                / json["cells"]["safe"].as_f64().unwrap();
            println!(
                "| {name} | {edit} | {:.0} ms | {} | {} | {trained:.1}% |",
                1e3 * sets,
                pair(cold, warm),
                pair(cold_process, warm_process)
            );
        }
    }
}
