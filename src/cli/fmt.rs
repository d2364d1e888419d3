//! `rav fmt`.

use std::path::{Path, PathBuf};

use super::exit::{Exit, refuse};
use super::files;
use super::terminal::{self, print, show};
use rav::{Diagnostics, Source};

#[derive(clap::Args)]
#[command(after_help = "Exit status: 0 done, 1 `--check` found a difference, 2 bad input.")]
pub struct Args {
    /// Specs, or folders of them; `-` formats standard input to standard output
    #[arg(required = true, value_name = "FILE")]
    paths: Vec<PathBuf>,
    /// Change nothing, and print what would change
    #[arg(long)]
    check: bool,
}

pub fn run(args: &Args) -> Exit {
    let exits = args.paths.iter().flat_map(|path| {
        let found = if path == "-" { Ok(vec![path.clone()]) } else { rav::file::find(path, "rav").collect() };
        found.map_or_else(
            |error| vec![refuse(error)],
            |found| found.iter().map(|file| format(file, args.check)).collect(),
        )
    });
    exits.max().unwrap_or(Exit::Proven)
}

fn format(path: &Path, check: bool) -> Exit {
    let is_piped = path == "-";
    let text = match if is_piped { std::io::read_to_string(std::io::stdin()) } else { std::fs::read_to_string(path) } {
        Ok(text) => text,
        Err(error) => return refuse(format!("cannot read {}: {error}", path.display())),
    };
    match rav::syntax::format(&text) {
        Err(list) => {
            let text = text.strip_prefix('\u{feff}').unwrap_or(&text).into();
            show(&Diagnostics { list, sources: vec![Source { name: path.display().to_string(), text }] });
            Exit::BadInput
        }
        Ok(formatted) if is_piped && !check => {
            terminal::print_file(&formatted);
            Exit::Proven
        }
        Ok(formatted) if formatted == text => Exit::Proven,
        Ok(formatted) if check => {
            print(&format!("{} is not formatted:\n{}", path.display(), files::diff(&text, &formatted)));
            Exit::Unproven
        }
        Ok(formatted) => files::replace(path, &formatted).map_or_else(refuse, |()| Exit::Proven),
    }
}
