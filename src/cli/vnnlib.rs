//! `rav vnnlib`.

use std::path::PathBuf;
use std::time::{Duration, Instant};

use super::exit::{Exit, refuse_or_show};
use super::options::Threads;
use super::terminal::print;
use rav::analyses::vnnlib::Answer;

#[derive(clap::Args)]
pub struct Args {
    /// An ONNX or .nnet file
    network: PathBuf,
    /// VNN-LIB 1.0, or 2.0 with one network
    property: PathBuf,
    /// Give up after this many seconds [default: never]
    #[arg(long, value_name = "S", value_parser = seconds)]
    timeout: Option<Duration>,
    #[command(flatten)]
    threads: Threads,
}

fn seconds(text: &str) -> Result<Duration, String> {
    text.parse()
        .ok()
        .and_then(|seconds| Duration::try_from_secs_f64(seconds).ok())
        .ok_or("expected a number of seconds".to_owned())
}

pub fn run(args: &Args) -> Exit {
    let deadline = args.timeout.and_then(|timeout| Instant::now().checked_add(timeout));
    let answer = args.threads.compiler().and_then(|compiler| compiler.vnnlib(&args.network, &args.property, deadline));
    answer.map_or_else(refuse_or_show, |answer| {
        print(&format!("{answer}\n"));
        if matches!(answer, Answer::Sat(_) | Answer::Unsat) { Exit::Proven } else { Exit::Unproven }
    })
}
