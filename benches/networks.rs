//! Imported networks: stable labels and VNN-LIB, on the public benchmarks in a data folder.

use std::path::{Path, PathBuf};

use tempfile::NamedTempFile;

use crate::measure::{Measured, build, once, rav, spec_file};

pub const ACAS_NETWORK: &str = "acasxu/onnx/ACASXU_run2a_1_1_batch_2000.onnx";

pub struct Instance {
    pub network: PathBuf,
    pub property: PathBuf,
    answer: String,
}

/// `list` has a row for each: the network, the property and the answer.
pub fn instances(folder: &Path, list: &str) -> Vec<Instance> {
    let instance = |row: &str| match row.split(',').collect::<Vec<_>>()[..] {
        [network, property, answer @ ("sat" | "unsat"), ..] => {
            Some(Instance { network: folder.join(network), property: folder.join(property), answer: answer.to_owned() })
        }
        _ => None,
    };
    std::fs::read_to_string(folder.join(list)).unwrap().lines().filter_map(instance).collect()
}

pub fn vnnlib(Instance { network, property, answer }: &Instance, threads: usize) -> Measured {
    let measured =
        once(rav("vnnlib").args([network, property]).arg(format!("--threads={threads}")).arg("--timeout=116"));
    assert_eq!(measured.output.lines().next(), Some(answer.as_str()), "{} {}", network.display(), property.display());
    measured
}

fn acas(data: &Path, states: &str, inputs: &str, end: &str) -> NamedTempFile {
    let network = data.join(ACAS_NETWORK).canonicalize().unwrap();
    let label = "argmin(acas((d - 19791.091) / 60261, a / 6.28318530718, b / 6.28318530718, (v - 650) / 1100, (w - 600) / 1200))";
    spec_file(&format!(
        "network acas = {network:?}\n{states}\n{inputs}\nstability advisory {{ label: {label}, {end} }}"
    ))
}

const ANGLES: &str = "state a in [-pi, pi]\nstate b in [-pi, pi]";

/// The intruder is 15,000 ft away, at any bearing and heading.
pub fn acas_slice(data: &Path, min_width: &str) -> NamedTempFile {
    acas(data, ANGLES, "const d = 15000\nconst v = 954.6\nconst w = 1050", &format!("min_width: {min_width}"))
}

pub fn networks(data: &Path) {
    println!("| ACAS Xu network 1_1 | Share proven | Boxes | Seconds | MiB |\n|{}", " --- |".repeat(5));
    let whole =
        |end: &str| acas(data, ANGLES, "state d in [0, 60760]\nstate v in [100, 1200]\nstate w in [0, 1200]", end);
    let jobs = [
        ("The slice, `min_width: 0.001`", acas_slice(data, "0.001")),
        ("All five inputs, `coverage: 0.5`", whole("coverage: 0.5")),
        ("All five inputs, `budget: 3e6`", whole("budget: 3e6")),
    ];
    for (job, spec) in jobs {
        let Measured { seconds, mebibytes, json, .. } = build(spec.path(), &["--no-cache"]);
        let (share, boxes) =
            (json["stability"]["advisory"]["share"].as_f64().unwrap(), &json["stability"]["advisory"]["boxes"]);
        println!("| {job} | {share:.5} | {boxes} | {seconds:.2} | {mebibytes:.0} |");
    }
    println!("\n| VNN-LIB suite | Answered as expected | Seconds in all | The slowest |\n|{}", " --- |".repeat(4));
    for suite in ["acasxu", "rl_benchmarks", "vnncomp_test"] {
        let times: Vec<_> =
            instances(&data.join(suite), "expected.csv").iter().map(|own| vnnlib(own, 2).seconds).collect();
        let (total, slowest) = (times.iter().sum::<f64>(), times.iter().copied().fold(0.0, f64::max));
        println!("| {suite} | {0} of {0} | {total:.2} | {slowest:.3} |", times.len());
    }
}
