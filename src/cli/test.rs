//! `rav test`: compares what specs compile to with the snapshots stored beside them.

use std::collections::HashSet;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use super::exit::{Exit, refuse};
use super::files;
use super::terminal::print;
use rav::{Compiler, Options};

const ENDING: &str = "snapshot";
const HEADER: &str = "rav snapshot, format 1. `rav test --accept` rewrites this file.\n\n";

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 all match, 1 a snapshot differs, is missing or is left over, 2 bad input.")]
pub struct Args {
    /// A spec, or a folder of them
    #[arg(default_value = ".")]
    path: PathBuf,
    /// Store the new snapshots
    #[arg(long)]
    accept: bool,
}

pub fn run(args: &Args) -> Exit {
    test(args).unwrap_or_else(refuse)
}

fn test(args: &Args) -> Result<Exit, String> {
    let mut compiler = Compiler::new(Options::default()).map_err(|error| error.to_string())?;
    let specs = without_parts(&mut compiler, rav::file::find(&args.path, "rav").collect::<Result<_, _>>()?);
    if specs.is_empty() {
        return Err(format!("there is no spec in {}", args.path.display()));
    }
    let mut differing = 0;
    for spec in &specs {
        let new = rav::snapshot(&mut compiler, spec).map_err(|error| error.to_string())?;
        differing += usize::from(!compare(spec, &format!("{HEADER}{new}"), args.accept)?);
    }
    let passed = specs.len() - differing;
    if args.path.is_dir() {
        differing += leftovers(args, &specs)?;
    }
    if args.accept {
        print(&format!("\n{passed} unchanged, {differing} accepted\n"));
        return Ok(Exit::Proven);
    }
    let advice = if differing > 0 { "\nIf these changes are right, run again with `--accept`.\n" } else { "\n" };
    print(&format!("{advice}{passed} passed, {differing} failed\n"));
    Ok(if differing > 0 { Exit::Unproven } else { Exit::Proven })
}

/// Leaves out the files that others `use`, since they are not specs by themselves.
fn without_parts(compiler: &mut Compiler, files: Vec<PathBuf>) -> Vec<PathBuf> {
    let mut parts = HashSet::new();
    for file in &files {
        // Of files that use each other, the first counts as the spec.
        if file.canonicalize().is_ok_and(|real| !parts.contains(&real)) {
            let used = compiler.check(file).sources.into_iter().skip(1);
            parts.extend(used.filter_map(|source| Path::new(&source.name).canonicalize().ok()));
        }
    }
    files.into_iter().filter(|file| !file.canonicalize().is_ok_and(|real| parts.contains(&real))).collect()
}

/// A stored snapshot as it was written, whatever a checkout or an editor did to its line endings.
fn read(path: &Path) -> Result<Option<String>, String> {
    match std::fs::read(path) {
        Ok(bytes) => Ok(Some(encoding_rs::UTF_8.decode(&bytes).0.replace("\r\n", "\n"))),
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        Err(error) => Err(format!("cannot read {}: {error}", path.display())),
    }
}

/// Whether the stored snapshot is `new`.
fn compare(spec: &Path, new: &str, accept: bool) -> Result<bool, String> {
    let path = spec.with_added_extension(ENDING);
    let stored = read(&path)?;
    if accept && stored.as_ref().is_some_and(|text| !text.is_empty() && !text.contains(HEADER.trim_end())) {
        return Err(format!("cannot write {}: rav did not write it; move or delete it", path.display()));
    }
    let (word, details) = match &stored {
        Some(stored) if stored == new => ("ok", String::new()),
        Some(stored) => ("changed", files::diff(stored, new)),
        None => ("new", String::new()),
    };
    let has_errors = if new.contains("\n== summary ==\n") { "" } else { " (has errors)" };
    print(&format!("{word:<8} {}{has_errors}\n{details}", spec.display()));
    let matches = stored.as_deref() == Some(new);
    if accept && !matches {
        files::replace(&path, new)?;
    }
    Ok(matches)
}

/// Counts the snapshots whose spec is gone, so that deleting one does not pass unseen.
fn leftovers(args: &Args, specs: &[PathBuf]) -> Result<usize, String> {
    let mut count = 0;
    for path in rav::file::find(&args.path, ENDING).collect::<Result<Vec<_>, _>>()? {
        if !specs.contains(&path.with_extension("")) && read(&path)?.is_some_and(|text| text.starts_with(HEADER)) {
            if args.accept {
                files::remove(&path)?;
            }
            print(&format!("{:<8} {}\n", if args.accept { "removed" } else { "no spec" }, path.display()));
            count += 1;
        }
    }
    Ok(count)
}
