//! All that a spec compiles to, as text that is the same on every machine.

use std::path::{Path, PathBuf};

use crate::{Compiler, Diagnostics, Error, Pass};

/// Builds a spec, and gives its diagnostics, its summary and each pass's IR. A spec with errors gives only those.
///
/// ```
/// let mut compiler = rav::Compiler::new(rav::Options::default())?;
/// let snapshot = rav::snapshot(&mut compiler, "examples/braking.rav")?;
/// assert!(snapshot.contains("== safe-fixpoint =="));
/// # Ok::<(), rav::Error>(())
/// ```
pub fn snapshot(compiler: &mut Compiler, spec: impl AsRef<Path>) -> Result<String, Error> {
    let (diagnostics, mut sections) = match compiler.build(&spec) {
        Ok(build) => {
            let summary = ("summary", format!("{:#}", serde_json::json!(build.summary)));
            let passes = Pass::ALL.into_iter().filter_map(|pass| Some((pass.name(), build.emit(pass)?)));
            let sections = [summary].into_iter().chain(passes).collect();
            (build.diagnostics, sections)
        }
        Err(Error::Spec(diagnostics)) => (diagnostics, Vec::new()),
        Err(other) => return Err(other),
    };
    let messages = portable(diagnostics, spec.as_ref(), compiler.files_read()).render(false);
    sections.insert(0, ("diagnostics", if messages.is_empty() { "none".to_owned() } else { messages }));
    let section = |(title, body): &(&str, String)| {
        let lines: String = body.trim_end().lines().map(|line| format!("{}\n", line.trim_end())).collect();
        format!("== {title} ==\n{lines}")
    };
    Ok(sections.iter().map(section).collect::<Vec<_>>().join("\n"))
}

/// `path` as seen from `folder`, with forward slashes.
fn relative(path: &Path, folder: &Path) -> String {
    let mut within = folder.ancestors().enumerate().filter_map(|(up, base)| Some((up, path.strip_prefix(base).ok()?)));
    let (up, rest) = within.next().unwrap_or((0, path));
    "../".repeat(up) + &rest.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}

/// Drops what depends on the machine: where the spec lies, and the system's words for a file that it cannot read.
fn portable(mut diagnostics: Diagnostics, spec: &Path, files_read: &[PathBuf]) -> Diagnostics {
    let folder = diagnostics.sources.first().and_then(|own| Some(Path::new(&own.name).parent()?.to_owned()));
    for source in
        diagnostics.sources.iter_mut().filter(|source| crate::syntax::library::module_of(&source.name).is_none())
    {
        source.name = relative(Path::new(&source.name), folder.as_deref().unwrap_or(Path::new("")));
    }
    for message in diagnostics.list.iter_mut().map(|diagnostic| &mut diagnostic.message) {
        let named = files_read.iter().filter(|path| message.contains(&*path.to_string_lossy()));
        if let Some(path) = named.max_by_key(|path| path.as_os_str().len()) {
            *message = message.replace(&*path.to_string_lossy(), &relative(path, spec.parent().unwrap_or(spec)));
        }
        if let Some(end) = message.rfind(": ").filter(|&end| message[end..].contains("(os error ")) {
            message.truncate(end);
        }
    }
    diagnostics
}
