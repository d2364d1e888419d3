//! Times whole commands.

use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Instant;

use wait4::Wait4;

/// A command runs up to this often, or until this many seconds have gone, and its best time counts.
pub const RUNS: usize = 7;
const PATIENCE: f64 = 4.0;

pub struct Measured {
    pub seconds: f64,
    pub mebibytes: f64,
    /// Its standard output, if that is JSON.
    pub json: serde_json::Value,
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
        let (mut output, mut text) = (tempfile::tempfile().unwrap(), String::new());
        command.stdout(output.try_clone().unwrap()).stderr(Stdio::null());
        let (seconds, usage) = timed(|| command.spawn().and_then(|child| child.wait4()).unwrap().rusage);
        output.rewind().and_then(|()| output.read_to_string(&mut text)).unwrap();
        runs.push(Measured {
            seconds,
            mebibytes: usage.maxrss as f64 / f64::from(1 << 20),
            json: serde_json::from_str(&text).unwrap_or_default(),
        });
    }
    runs.into_iter().min_by(|a, b| a.seconds.total_cmp(&b.seconds)).unwrap()
}

pub fn rav_build(spec: &Path, out: &Path) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rav"));
    command.arg("build").arg(spec).arg("--json").arg("--out").arg(out);
    command
}

pub fn build(spec: &Path, options: &[&str]) -> Measured {
    let scratch = tempfile::tempdir().unwrap();
    measure(rav_build(spec, &scratch.path().join("out")).args(options), || ())
}
