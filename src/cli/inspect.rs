//! `rav simulate` and `rav explain`.

use std::path::PathBuf;

use super::exit::{Exit, refuse_or_show};
use super::options::Tuning;
use super::terminal::{self, note, print};
use rav::{Build, Ending, Error, Sample};

/// A trajectory is printed in parts of about this size.
const PART_BYTES: usize = 8 << 10;

#[derive(clap::Args)]
pub struct Simulate {
    spec: PathBuf,
    /// The first state, in the order of the spec
    #[arg(long, value_name = "X,Y,...", value_delimiter = ',', allow_hyphen_values = true, required = true, value_parser = number)]
    from: Vec<f64>,
    /// The most steps
    #[arg(long, value_name = "N", default_value_t = 1000)]
    steps: usize,
    /// A constant for each disturbance [default: the middle of its range]
    #[arg(long, value_name = "W,...", value_delimiter = ',', allow_hyphen_values = true, value_parser = number)]
    disturbance: Option<Vec<f64>>,
    #[command(flatten)]
    tuning: Tuning,
}

#[derive(clap::Args)]
pub struct Explain {
    spec: PathBuf,
    /// The state, in the order of the spec
    #[arg(long, value_name = "X,Y,...", value_delimiter = ',', allow_hyphen_values = true, required = true, value_parser = number)]
    at: Vec<f64>,
    #[command(flatten)]
    tuning: Tuning,
}

fn number(text: &str) -> Result<f64, String> {
    text.trim()
        .parse()
        .ok()
        .filter(|x: &f64| x.is_finite())
        .ok_or("expected finite numbers, with commas between them".to_owned())
}

fn build(spec: &PathBuf, tuning: &Tuning) -> Result<Build, Error> {
    let (mut compiler, bar) = tuning.compiler()?;
    let build = compiler.build(spec);
    bar.hide();
    build
}

pub fn simulate(args: &Simulate) -> Exit {
    let run = || {
        let build = build(&args.spec, &args.tuning)?;
        let simulation = build.simulation()?;
        let samples = simulation.run(&args.from, args.disturbance.as_deref())?.take(args.steps.saturating_add(1));
        let mut rows =
            format!("step,{},status\n", [&build.summary.states[..], &build.summary.inputs].concat().join(","));
        let mut last = None;
        for (step, Sample { state, control, status, ending }) in samples.enumerate().take_while(|_| terminal::is_open())
        {
            let values: String = state.iter().chain(&control).map(|value| format!("{value:?},")).collect();
            last = ending.map(|ending| (step, ending));
            rows += &format!("{step},{values}{}\n", status as u8);
            if rows.len() >= PART_BYTES {
                print(&std::mem::take(&mut rows));
            }
        }
        print(&rows);
        last.iter().for_each(|(step, ending)| note(&format!("after {step} steps {ending}\n")));
        Ok(if last.is_none_or(|last| last.1 == Ending::Goal) { Exit::Proven } else { Exit::Unproven })
    };
    run().unwrap_or_else(refuse_or_show)
}

pub fn explain(args: &Explain) -> Exit {
    build(&args.spec, &args.tuning).and_then(|build| build.explain(&args.at)).map_or_else(
        refuse_or_show,
        |explanation| {
            print(&explanation.lines.iter().map(|(topic, text)| format!("{topic:<9} {text}\n")).collect::<String>());
            if explanation.is_certified { Exit::Proven } else { Exit::Unproven }
        },
    )
}
