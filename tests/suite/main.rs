//! The tests, in one program so that they link once.

mod cache;
mod cli;
mod closed_loop;
mod common;
mod determinism;
mod diagnostics;
mod docs;
mod enclosures;
mod fixpoints;
mod incremental;
mod input_files;
mod ir;
mod labels;
mod language;
mod layers;
mod learning;
mod output_folder;
mod plants;
mod policies;
mod projection;
mod proofs;
mod properties;
mod regions;
mod relaxations;
mod verify;
