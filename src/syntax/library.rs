//! The standard library. Its functions use only their parameters and the built-in names.

/// Each module's name and text.
pub const MODULES: [(&str, &str); 3] = [
    ("mechanics", include_str!("../../stdlib/mechanics.rav")),
    ("shapes", include_str!("../../stdlib/shapes.rav")),
    ("vehicles", include_str!("../../stdlib/vehicles.rav")),
];

/// The module that a source of this name holds, as `shapes` for `std::shapes`.
pub fn module_of(source_name: &str) -> Option<&str> {
    source_name.strip_prefix("std::")
}

/// The module that has a function of this name.
pub fn module_with(function: &str) -> Option<&'static str> {
    MODULES.iter().find(|(_, text)| text.contains(&format!("\nfn {function}("))).map(|(module, _)| *module)
}

/// The line that brings a function into `text`, and where it goes: below the comment that heads the file.
pub fn import(text: &str, module: &str, function: &str) -> (usize, String) {
    let heading = text.split_inclusive('\n').take_while(|line| line.starts_with("//") && line.ends_with('\n'));
    (heading.map(str::len).sum(), format!("use std::{module}::{function}{}", crate::syntax::tokens::line_ending(text)))
}
