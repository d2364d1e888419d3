use std::path::{Path, PathBuf};
use std::sync::Arc;

use rav::spec::Spec;
use rav::{Build, Compiler, Options, Pass};

pub const CART: &str = "state x in [0, 10]
input u in [-2, 2]
dynamics { next x = x + u }
partition state { x: 20 }
partition controller { offset u: 8 }
goal dock { x >= 8 }
start { x <= 1 }
";

pub fn example_path(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("examples/{name}.rav"))
}

pub fn example(name: &str) -> String {
    std::fs::read_to_string(example_path(name)).unwrap()
}

/// `text` with `old`, which must be in it, replaced.
pub fn edited(text: &str, old: &str, new: &str) -> String {
    assert!(text.contains(old), "`{old}` is not in the spec");
    text.replace(old, new)
}

pub fn compiler(threads: usize) -> Compiler {
    Compiler::new(Options { threads, ..Options::default() }).unwrap()
}

pub fn rebuild(compiler: &mut Compiler, text: &str, last: Pass) -> Build {
    compiler.set_text("spec.rav", text);
    compiler.build_until("spec.rav", last).unwrap_or_else(|error| panic!("{error}"))
}

pub fn build(text: &str) -> Build {
    rebuild(&mut compiler(0), text, Pass::Prove)
}

/// The messages of a check, or if that finds no error, of a build.
pub fn messages(text: &str) -> String {
    let mut compiler = compiler(1);
    compiler.set_text("spec.rav", text);
    compiler.build("spec.rav").map_or_else(|error| error.to_string(), |build| build.diagnostics.render(false))
}

/// [`messages`], with each on one line.
pub fn unwrapped(text: &str) -> String {
    messages(text).replace("\n  │ ", " ")
}

struct OneFile<'t>(&'t str);

impl rav::semantics::Files for OneFile<'_> {
    fn read(&self, _: &Path, _: u64) -> Result<Arc<[u8]>, String> {
        Ok(self.0.as_bytes().into())
    }
}

pub fn check(text: &str) -> rav::semantics::Checked {
    rav::semantics::check(Path::new("spec.rav"), &OneFile(text))
}

pub fn spec(text: &str) -> Spec {
    let checked = check(text);
    checked.spec.unwrap_or_else(|| panic!("{text}\n{:#?}", checked.diagnostics))
}

pub fn between(random: &mut fastrand::Rng, lo: f64, hi: f64) -> f64 {
    lo + (hi - lo) * random.f64()
}

pub fn computed(build: &Build, pass: Pass) -> usize {
    build.passes[pass as usize].computed
}

/// A build whose output `rav verify` accepts.
pub fn verified(text: &str) -> Build {
    let (folder, build) = (tempfile::tempdir().unwrap(), build(text));
    build.write(folder.path()).unwrap();
    rav::verify::verify(folder.path(), None).unwrap_or_else(|rejection| panic!("{rejection}\n{text}"));
    build
}

/// The files that hold the controller, and not the spec's text.
pub fn exports(build: &Build) -> Vec<(String, Vec<u8>)> {
    build
        .files()
        .into_iter()
        .filter(|(name, _)| !["certificate.json", "report.html"].contains(&name.as_str()))
        .collect()
}
