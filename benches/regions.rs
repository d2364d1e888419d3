//! Regions of attraction, over several seeds.

use crate::measure::{example, once, rav_build, spec_file};

const SEEDS: usize = 5;

fn span(values: impl Iterator<Item = f64> + Clone, digits: usize) -> String {
    format!("{:.digits$} to {:.digits$}", values.clone().fold(f64::MAX, f64::min), values.fold(0.0, f64::max))
}

pub fn regions() {
    println!(
        "| Example | Simulated share of the range | Of that, proven | By the quadratic | Seconds |\n|{}",
        " --- |".repeat(5)
    );
    for name in ["pendulum", "van_der_pol", "generator", "cart_pole"] {
        let (text, scratch) =
            (std::fs::read_to_string(example(&format!("{name}.rav"))).unwrap(), tempfile::tempdir().unwrap());
        let run = |seed: usize| {
            let spec = spec_file(&text.replace("equilibrium:", &format!("seed: {seed}, equilibrium:")));
            let measured = once(rav_build(spec.path(), scratch.path()).arg("--no-cache"));
            let region = measured.json["lyapunov"].as_object().unwrap().values().next().unwrap();
            (["simulated_share", "share", "quadratic_share"].map(|key| region[key].as_f64().unwrap()), measured.seconds)
        };
        let runs: Vec<_> = (0..SEEDS).map(run).collect();
        let [simulated, _, quadratic] = runs[0].0;
        let (shares, seconds) =
            (span(runs.iter().map(|run| run.0[1] / simulated), 3), span(runs.iter().map(|run| run.1), 1));
        println!("| {name} | {simulated:.3} | {shares} | {:.3} | {seconds} |", quadratic / simulated);
    }
}
