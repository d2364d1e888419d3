//! All that the commands print. No control character gets through, and no failed write goes unnoticed.

use std::borrow::Cow;
use std::io::{self, IsTerminal, Write};
use std::sync::OnceLock;

use rav::Diagnostics;
use rav::syntax::characters::{is_line_break, reorders_text};

/// The first failed write to standard output.
static FAILURE: OnceLock<io::Error> = OnceLock::new();

/// `text` with an escape for each character that a terminal would obey. JSON stays valid, and keeps its value.
fn escaped(text: &str) -> Cow<'_, str> {
    let is_obeyed = |c: char| !matches!(c, '\n' | '\t') && (c.is_control() || is_line_break(c) || reorders_text(c));
    let mut shown = String::new();
    let mut copied = 0;
    for (at, c) in text.char_indices().filter(|&(at, c)| is_obeyed(c) && !text[at..].starts_with("\r\n")) {
        shown += &text[copied..at];
        shown += &format!("\\u{:04x}", u32::from(c));
        copied = at + c.len_utf8();
    }
    if copied == 0 { text.into() } else { (shown + &text[copied..]).into() }
}

/// Runs `write`, which writes to standard output, unless an earlier write has failed.
pub fn write_with(write: impl FnOnce() -> io::Result<()>) {
    if is_open()
        && let Err(error) = write().and_then(|()| io::stdout().flush())
    {
        FAILURE.set(error).ok();
    }
}

pub fn print(text: &str) {
    write_with(|| io::stdout().write_all(escaped(text).as_bytes()));
}

/// Prints the text of a file, which a pipe or another file must get as it is.
pub fn print_file(text: &str) {
    if io::stdout().is_terminal() { print(text) } else { write_with(|| io::stdout().write_all(text.as_bytes())) }
}

/// Whether standard output has taken everything so far.
pub fn is_open() -> bool {
    FAILURE.get().is_none()
}

/// Why some output was lost. A closed pipe is the reader's choice, as in `rav simulate ... | head`.
pub fn failure() -> Option<&'static io::Error> {
    FAILURE.get().filter(|error| error.kind() != io::ErrorKind::BrokenPipe)
}

pub fn note(text: &str) {
    io::stderr().write_all(escaped(text).as_bytes()).ok();
}

pub fn show(diagnostics: &Diagnostics) {
    let plain = diagnostics.render(false);
    // Colours are control characters too, so they go only with text that has none of its own.
    if io::stderr().is_terminal() && std::env::var_os("NO_COLOR").is_none() && escaped(&plain) == plain {
        io::stderr().write_all(diagnostics.render(true).as_bytes()).ok();
    } else {
        note(&plain);
    }
}
