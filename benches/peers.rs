//! rav beside the programs that do the same jobs. Each peer is built elsewhere, and given by its path.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::measure::{Measured, build, example, measure, once};
use crate::networks::{ACAS_NETWORK, acas_slice, instances, vnnlib};

#[derive(clap::Args)]
pub struct Peers {
    /// SCOTS's `examples` folder, with `vehicle/vehicle` and the others built in it
    #[arg(long, value_name = "DIR")]
    scots: Option<PathBuf>,
    /// Takes the ACAS Xu network, meshes the slice with auto_LiRPA, and prints the loop's `seconds` and `share` as JSON
    #[arg(long, value_name = "PROGRAM", requires = "data")]
    lirpa: Option<PathBuf>,
    /// Takes a network, a property and a timeout, and runs nnenum on one thread
    #[arg(long, value_name = "PROGRAM", requires = "data")]
    nnenum: Option<PathBuf>,
}

fn row(job: &str, peer: &str, ours: &Measured, theirs: &Measured) {
    let (times, memory) = (theirs.seconds / ours.seconds, [ours.mebibytes, theirs.mebibytes]);
    println!(
        "| {job} | {peer} | {:.3} s | {:.2} s | {times:.1} | {:.0} MiB | {:.0} MiB |",
        ours.seconds, theirs.seconds, memory[0], memory[1]
    );
}

fn beside_scots(scots: &Path) {
    let table: &[&str] = &["--no-cache", "--until", "assign", "--threads", "1"];
    for (name, peer) in [("maze", "vehicle"), ("converter", "dcdc"), ("aircraft", "aircraft")] {
        let (program, scratch) = (scots.join(peer).join(peer).canonicalize().unwrap(), tempfile::tempdir().unwrap());
        let theirs = measure(Command::new(program).current_dir(scratch.path()), || ());
        for (job, options) in
            [("the certified set", table), ("the whole build, two threads", &["--no-cache", "--threads", "2"])]
        {
            row(&format!("{name}: {job}"), "SCOTS", &build(&example(&format!("{name}.rav")), options), &theirs);
        }
    }
}

fn beside_lirpa(program: &Path, data: &Path) {
    let ours = build(acas_slice(data, "0.01").path(), &["--no-cache", "--threads", "1"]);
    let theirs = measure(Command::new(program).arg(data.join(ACAS_NETWORK)), || ());
    let shares =
        [&ours.json["stability"]["advisory"]["share"], &theirs.json["share"]].map(|share| share.as_f64().unwrap());
    let theirs = Measured { seconds: theirs.json["seconds"].as_f64().unwrap(), ..theirs };
    row(
        &format!("ACAS Xu slice: {:.5} proven stable, against {:.5}", shares[0], shares[1]),
        "auto_LiRPA",
        &ours,
        &theirs,
    );
}

fn beside_nnenum(program: &Path, data: &Path) {
    const TIMEOUT: f64 = 60.0;
    let (mut totals, mut late) = ([Measured::default(), Measured::default()], 0);
    for instance in instances(&data.join("acasxu"), "nnenum.csv") {
        let theirs = once(Command::new(program).args([&instance.network, &instance.property]).arg(TIMEOUT.to_string()));
        // An instance that nnenum does not solve counts for neither.
        if theirs.seconds >= TIMEOUT {
            late += 1;
            continue;
        }
        for (total, own) in totals.iter_mut().zip([vnnlib(&instance, 1), theirs]) {
            (total.seconds, total.mebibytes) = (total.seconds + own.seconds, total.mebibytes.max(own.mebibytes));
        }
    }
    row(
        &format!("25 ACAS Xu properties, less the {late} that nnenum does not solve in {TIMEOUT} s"),
        "nnenum",
        &totals[0],
        &totals[1],
    );
}

impl Peers {
    pub fn compare(&self, data: Option<&Path>) {
        println!("| Job | Peer | rav | The peer | Times faster | rav's memory | The peer's |\n|{}", " --- |".repeat(7));
        self.scots.iter().for_each(|scots| beside_scots(scots));
        self.lirpa.iter().zip(data).for_each(|(program, data)| beside_lirpa(program, data));
        self.nnenum.iter().zip(data).for_each(|(program, data)| beside_nnenum(program, data));
    }
}
