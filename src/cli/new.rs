//! `rav new`.

use std::io::{ErrorKind, Write};
use std::path::PathBuf;

use super::exit::{Exit, refuse};
use super::terminal::print;

const STARTER: &str = include_str!("starter.rav");

#[derive(clap::Args)]
pub struct Args {
    /// The spec's path; `.rav` is added if it is missing
    name: PathBuf,
}

pub fn run(Args { name }: &Args) -> Exit {
    if name.file_name().is_none() || name.to_string_lossy().ends_with(std::path::is_separator) {
        return refuse(format!("{} names a folder; give a name for the spec, as in `rav new cart`", name.display()));
    }
    let path = if name.extension().is_some_and(|ending| ending == "rav") {
        name.clone()
    } else {
        name.with_added_extension("rav")
    };
    let created = std::fs::create_dir_all(path.with_file_name("")).and_then(|()| std::fs::File::create_new(&path));
    // Half a starter would block the name.
    let fill =
        |mut file: std::fs::File| file.write_all(STARTER.as_bytes()).inspect_err(|_| _ = std::fs::remove_file(&path));
    match created.and_then(fill) {
        Ok(()) => {
            print(&format!("wrote {}; `rav build` proves it\n", path.display()));
            Exit::Proven
        }
        Err(error) if error.kind() == ErrorKind::AlreadyExists && path.is_file() => {
            refuse(format!("{} already exists; choose another name", path.display()))
        }
        Err(error) => refuse(format!("cannot write {}: {error}", path.display())),
    }
}
