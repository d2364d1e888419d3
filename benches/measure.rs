//! Times whole commands.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// A command runs up to this often, or until this many seconds have gone, and its best time counts.
pub const RUNS: usize = 7;
const PATIENCE: f64 = 4.0;

#[derive(Default)]
pub struct Measured {
    pub seconds: f64,
    pub mebibytes: f64,
    pub output: String,
    /// The output, if that is JSON.
    pub json: serde_json::Value,
}

pub fn spec_file(text: &str) -> tempfile::NamedTempFile {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    file
}

pub fn once(command: &mut Command) -> Measured {
    let (mut file, mut output) = (tempfile::tempfile().unwrap(), String::new());
    command.stdout(file.try_clone().unwrap()).stderr(Stdio::null());
    let (seconds, usage) = timed(|| command.spawn().and_then(|child| child.wait4()).unwrap().rusage);
    // Later children would inherit the peak memory that reading a talkative peer takes.
    file.rewind().and_then(|()| file.take(1 << 20).read_to_string(&mut output)).unwrap();
    let (mebibytes, json) =
        (usage.maxrss as f64 / f64::from(1 << 20), serde_json::from_str(&output).unwrap_or_default());
    Measured { seconds, mebibytes, output, json }
}

pub fn example(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("examples").join(name)
}

pub fn timed<T>(work: impl FnOnce() -> T) -> (f64, T) {
    let (start, result) = (Instant::now(), work());
    (start.elapsed().as_secs_f64(), result)
}

/// `prepare` runs, untimed, before each run.
pub fn measure(command: &mut Command, mut prepare: impl FnMut()) -> Measured {
    let (mut runs, start) = (Vec::new(), Instant::now());
    while runs.len() < RUNS && (runs.is_empty() || start.elapsed().as_secs_f64() < PATIENCE) {
        prepare();
        runs.push(once(command));
    }
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

pub fn rav(subcommand: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rav"));
    command.arg(subcommand);
    command
}

pub fn rav_build(spec: &Path, out: &Path) -> Command {
    let mut command = rav("build");
    command.arg(spec).arg("--json").arg("--out").arg(out);
    command
}

pub fn build(spec: &Path, options: &[&str]) -> Measured {
    let scratch = tempfile::tempdir().unwrap();
    measure(rav_build(spec, &scratch.path().join("out")).args(options), || ())
}
