//! `cargo bench -- [SECTION...] [OPTION...]`: times rav, and prints Markdown tables.

mod calls;
mod editor;
mod edits;
mod measure;
mod networks;
mod peers;
mod regions;
mod scaling;

use std::path::PathBuf;

use clap::{Parser, ValueEnum};
use measure::{Measured, example, measure, rav, rav_build};

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Section {
    Examples,
    Scaling,
    Peers,
    Networks,
    Regions,
    Editor,
    // A child starts with this process's peak memory, so the sections that raise it come last.
    Edits,
    Calls,
}

#[derive(Parser)]
struct Args {
    /// All of them by default
    sections: Vec<Section>,
    /// A folder with VNN-COMP's `acasxu`, `rl_benchmarks` and `vnncomp_test`
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    #[command(flatten)]
    peers: peers::Peers,
    /// Cargo passes this
    #[arg(long, hide = true)]
    bench: bool,
}

fn examples() {
    let columns = "Cells | Safe | Reaching | Max steps | Networks | Build, s | MiB | Verify, s | Times the build";
    println!("| Example | {columns} |\n|{}", " --- |".repeat(10));
    let specs =
        walkdir::WalkDir::new(example("")).sort_by_file_name().into_iter().map(|entry| entry.unwrap().into_path());
    for spec in specs
        .filter(|path| path.extension().is_some_and(|ending| ending == "rav") && !path.ends_with("imitation/robot.rav"))
    {
        let scratch = tempfile::tempdir().unwrap();
        let Measured { seconds, mebibytes, json, .. } =
            measure(rav_build(&spec, scratch.path()).arg("--no-cache"), || ());
        let verified = measure(rav("verify").arg(scratch.path()), || ());
        assert_eq!(verified.output.ends_with("verified\n"), json["verdict"] == "proven", "{}", spec.display());
        let (name, cells) = (spec.file_stem().unwrap().display(), &json["cells"]);
        let counts =
            [&cells["total"], &cells["safe"], &cells["reaching"], &json["max_steps"], &json["networks"]["count"]];
        let counts = counts
            .map(|count| count.as_u64().filter(|&count| count > 0).map_or(String::new(), |count| count.to_string()));
        let check = format!("{:.3} | {:.1}", verified.seconds, verified.seconds / seconds);
        println!("| {name} | {} | {seconds:.3} | {mebibytes:.0} | {check} |", counts.join(" | "));
    }
}

fn main() {
    let args = Args::parse();
    for &section in
        Section::value_variants().iter().filter(|section| args.sections.is_empty() || args.sections.contains(section))
    {
        match (section, args.data.as_deref()) {
            (Section::Examples, _) => examples(),
            (Section::Scaling, _) => scaling::sweep(),
            (Section::Editor, _) => editor::latencies(),
            (Section::Edits, _) => edits::edits(),
            (Section::Calls, _) => calls::calls(),
            (Section::Regions, _) => regions::regions(),
            (Section::Peers, data) => args.peers.compare(data),
            (Section::Networks, Some(data)) => networks::networks(data),
            (Section::Networks, None) => println!("Give `--data DIR` to time imported networks."),
        }
        println!();
    }
}
