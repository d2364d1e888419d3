use std::path::{Path, PathBuf};
use std::process::Command;

use rav::Span;
use rav::ide::Workspace;

pub const CART: &str = "const top = 10
state x in [0, top]
input u in [-2, 2]
dynamics {
    next x = x + u
}
partition state { x: 20 }
partition controller { offset u: 8 }
goal dock { x >= 8 }
start { x <= 1 }
";

pub fn root() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR"))
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(root().join(path)).unwrap()
}

/// The `.rav` files in these folders of the project, with their texts.
pub fn specs_in(folders: &[&str]) -> Vec<(PathBuf, String)> {
    let files =
        folders.iter().flat_map(|folder| root().join(folder).read_dir().unwrap()).map(|entry| entry.unwrap().path());
    let mut specs: Vec<_> = files
        .filter(|path| path.extension().is_some_and(|own| own == "rav"))
        .map(|path| (path.clone(), read(path)))
        .collect();
    specs.sort();
    assert!(specs.len() >= folders.len());
    specs
}

/// Every valid text at hand, and one with all the corners of the syntax.
pub fn corpus() -> Vec<(PathBuf, String)> {
    specs_in(&["examples", "stdlib", "src/cli", "tests/editor"])
}

/// The exit status of `rav` in `folder`, and all that it prints.
pub fn rav(folder: &Path, arguments: &[&str]) -> (i32, String) {
    let output = Command::new(env!("CARGO_BIN_EXE_rav")).current_dir(folder).args(arguments).output().unwrap();
    (output.status.code().unwrap(), String::from_utf8([output.stdout, output.stderr].concat()).unwrap())
}

/// A workspace with this one text open, and the place of the `$` that is taken out of it.
pub fn open(marked: &str) -> (Workspace, Span) {
    let (mut workspace, start) = (Workspace::new().unwrap(), marked.find('$').unwrap_or(0));
    workspace.set_text(&root().join("examples/unsaved.rav"), &marked.replacen('$', "", 1));
    workspace.check();
    (workspace, Span { file: 0, start, end: start })
}
