//! `cargo bench -- [SECTION...] [--scots DIR]`: times rav, and prints Markdown tables.

mod editor;
mod edits;
mod measure;
mod scaling;

use std::path::{Path, PathBuf};

use clap::{Parser, ValueEnum};
use measure::{Measured, build, example, measure};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    Examples,
    Scaling,
    Peers,
    Editor,
    // A child starts with this process's peak memory, so the sections that raise it come last.
    Edits,
    Library,
}

#[derive(Parser)]
struct Args {
    /// All of them by default
    sections: Vec<Section>,
    /// SCOTS's `examples` folder, with `vehicle/vehicle` and the others built in it
    #[arg(long, value_name = "DIR")]
    scots: Option<PathBuf>,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn examples() {
    println!("| Example | Cells | Safe | Reaching | Max steps | Networks | Seconds | MiB |\n|{}", " --- |".repeat(8));
    let mut specs: Vec<_> = std::fs::read_dir(example("")).unwrap().map(|entry| entry.unwrap().path()).collect();
    specs.sort();
    for spec in specs.iter().filter(|path| path.extension().is_some_and(|ending| ending == "rav")) {
        let Measured { seconds, mebibytes, json } = build(spec, &["--no-cache"]);
        let (name, cells) = (spec.file_stem().unwrap().display(), &json["cells"]);
        let counts =
            [&cells["total"], &cells["safe"], &cells["reaching"], &json["max_steps"], &json["networks"]["count"]];
        println!("| {name} | {} | {seconds:.3} | {mebibytes:.0} |", counts.map(ToString::to_string).join(" | "));
    }
}

fn peers(scots: &Path) {
    println!(
        "| Example | rav's options | rav | SCOTS | Times faster | rav's memory | SCOTS's |\n|{}",
        " --- |".repeat(7)
    );
    let table: &[&str] = &["--no-cache", "--until", "assign", "--threads", "1"];
    for (name, peer) in [("maze", "vehicle"), ("converter", "dcdc"), ("aircraft", "aircraft")] {
        let (program, scratch) = (scots.join(peer).join(peer), tempfile::tempdir().unwrap());
        let Some(program) = program.canonicalize().ok() else {
            println!("| {name} | {} is missing | | | | | |", program.display());
            continue;
        };
        let theirs = measure(std::process::Command::new(program).current_dir(scratch.path()), || ());
        for options in [table, &["--no-cache", "--threads", "2"]] {
            let ours = build(&example(&format!("{name}.rav")), options);
            let times =
                format!("{:.3} s | {:.2} s | {:.1}", ours.seconds, theirs.seconds, theirs.seconds / ours.seconds);
            println!(
                "| {name} | `{}` | {times} | {:.0} MiB | {:.0} MiB |",
                options[1..].join(" "),
                ours.mebibytes,
                theirs.mebibytes
            );
        }
    }
}

fn library() {
    let build = rav::Compiler::new(rav::Options::default()).unwrap().build(example("robot.rav")).unwrap();
    let (controller, mut random) = (build.controller().unwrap(), fastrand::Rng::with_seed(0));
    let states: Vec<_> =
        (0..1_000_000).map(|_| [10.0 * random.f64(), 10.0 * random.f64(), 6.0 * random.f64()]).collect();
    let seconds =
        measure::timed(|| states.iter().for_each(|state| drop(std::hint::black_box(controller.evaluate(state))))).0;
    println!("`Controller::evaluate` on robot.rav: {:.0} ns a call", 1e9 * seconds / states.len() as f64);
}

fn main() {
    let args = Args::parse();
    for &section in
        Section::value_variants().iter().filter(|section| args.sections.is_empty() || args.sections.contains(section))
    {
        match (section, &args.scots) {
            (Section::Examples, _) => examples(),
            (Section::Scaling, _) => scaling::sweep(),
            (Section::Editor, _) => editor::latencies(),
            (Section::Edits, _) => edits::edits(),
            (Section::Library, _) => library(),
            (Section::Peers, Some(scots)) => peers(scots),
            (Section::Peers, None) => println!("Give `--scots DIR` to compare with SCOTS."),
        }
        println!();
    }
}
