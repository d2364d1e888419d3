//! The formatter, `rav new`, `rav test`, the language server and the editors' set-ups.

mod client;
mod commands;
mod common;
mod format;
mod half_written;
mod mistakes;
mod queries;
mod results;
mod session;
mod tree_sitter;
