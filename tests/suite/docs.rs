//! Runs what the docs show.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use crate::common::compiler;

fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

fn pages() -> Vec<(PathBuf, String)> {
    let docs = fs::read_dir(root().join("docs")).unwrap().map(|entry| entry.unwrap().path());
    let paths = docs.chain(["README.md", "examples/README.md"].map(|name| root().join(name)));
    paths.filter_map(|path| Some((path.clone(), fs::read_to_string(path).ok()?))).collect()
}

fn blocks<'p>(page: &'p str, language: &str) -> Vec<&'p str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

fn rav(folder: &Path, arguments: &str) -> std::process::Output {
    let place = |word: &str| if word.starts_with("examples/") { root().join(word) } else { word.into() };
    let mut command = Command::new(env!("CARGO_BIN_EXE_rav"));
    command.args(arguments.split_whitespace().map(place)).env("RAV_CACHE_DIR", folder.join(".cache"));
    command.current_dir(folder).output().unwrap()
}

#[test]
fn every_spec_is_proven() {
    let (pages, path) = (pages(), root().join("examples/documented.rav"));
    let specs: Vec<_> = pages.iter().flat_map(|(_, page)| blocks(page, "rav")).collect();
    assert!(specs.len() >= 4);
    for spec in specs {
        let mut compiler = compiler(0);
        compiler.set_text(&path, spec);
        assert_eq!(compiler.build(&path).unwrap().summary.verdict, rav::Verdict::Proven, "{spec}");
    }
}

/// Each page starts in a folder with the starter spec, unless it writes that itself.
#[test]
fn every_command_ends_as_its_comment_says() {
    let mut count = 0;
    for (_, page) in pages() {
        let (folder, lines) = (tempfile::tempdir().unwrap(), blocks(&page, "sh").concat());
        let starter = Some("rav new cart").filter(|starter| !lines.contains(starter));
        for line in starter.into_iter().chain(lines.lines()).filter_map(|line| line.strip_prefix("rav ")) {
            let (arguments, comment) = line.split_once('#').unwrap_or((line, ""));
            let (output, expected) = (rav(folder.path(), arguments), i32::from(comment.contains("exit status 1")));
            assert_eq!(output.status.code(), Some(expected), "{line}: {}", String::from_utf8_lossy(&output.stderr));
            count += 1;
        }
    }
    assert!(count >= 20);
}

#[test]
fn the_c_program_runs() {
    let folder = tempfile::tempdir().unwrap();
    assert!(rav(folder.path(), "build examples/robot_coarse.rav --out .").status.success());
    fs::write(folder.path().join("main.c"), blocks(include_str!("../../docs/output.md"), "c")[0]).unwrap();
    let compiled = Command::new("cc").args(["-O2", "main.c", "controller.c", "-lm"]).current_dir(&folder).status();
    assert!(compiled.unwrap().success() && Command::new(folder.path().join("a.out")).status().unwrap().success());
}

#[test]
fn every_link_leads_somewhere() {
    let anchor = |heading: &str| heading.trim().to_lowercase().replace(' ', "-").replace(['`', '.', ','], "");
    for (path, page) in pages() {
        let links = page.split("](").skip(1).filter_map(|rest| rest.split(')').next());
        for link in links.filter(|link| !link.contains("://")) {
            let (file, wanted) = link.split_once('#').unwrap_or((link, ""));
            let target = if file.is_empty() { path.clone() } else { path.with_file_name(file) };
            let text = fs::read_to_string(&target).unwrap_or_default();
            let mut headings = text.lines().filter_map(|line| line.strip_prefix('#'));
            let is_there = wanted.is_empty() || headings.any(|own| anchor(own.trim_start_matches('#')) == wanted);
            assert!(target.exists() && is_there, "{}: {link}", path.display());
        }
    }
}
