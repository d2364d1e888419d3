//! The command line: arguments in, text and an exit status out.

mod build;
mod exit;
mod files;
mod fmt;
mod inspect;
mod new;
mod options;
mod progress;
mod report;
mod terminal;
mod test;
mod verify;
mod vnnlib;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::{Parser, Subcommand};
use exit::{Exit, refuse};
use options::CacheArgs;
use rav::{Compiler, Options};
use terminal::{note, print, show};

/// Compiles a .rav spec to a neural-network controller that is proven safe.
#[derive(Parser)]
#[command(
    name = "rav",
    version,
    after_help = "Exit status: 0 every claim is proven, 1 a claim is unproven or violated, 2 bad input."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Report a spec's errors and warnings, without building it
    Check { spec: PathBuf },
    /// Prove all that a spec claims, and write its controller
    Build(build::Args),
    /// Check a build's output again, without the compiler's passes
    Verify(verify::Args),
    /// Print a closed-loop trajectory as CSV
    Simulate(inspect::Simulate),
    /// Say why a state is or is not certified
    Explain(inspect::Explain),
    /// Decide a VNN-LIB property of a network
    Vnnlib(vnnlib::Args),
    /// Compare specs' diagnostics and IR with stored snapshots
    Test(test::Args),
    /// Format specs in place
    Fmt(fmt::Args),
    /// Write a starter spec
    New(new::Args),
    /// Serve an editor, over standard input and output
    Lsp {
        /// Some editors pass this
        #[arg(long, hide = true)]
        stdio: bool,
    },
    /// Empty the cache
    Clean(CacheArgs),
}

pub fn run() -> ExitCode {
    let exit = match Cli::try_parse() {
        Ok(cli) => execute(cli.command),
        Err(mistake) if mistake.use_stderr() => {
            note(&mistake.to_string());
            Exit::BadInput
        }
        Err(help) => {
            terminal::write_with(|| help.print());
            Exit::Proven
        }
    };
    let exit = terminal::failure().map_or(exit, |error| refuse(format!("cannot write to standard output: {error}")));
    ExitCode::from(exit as u8)
}

fn execute(command: Command) -> Exit {
    match command {
        Command::Check { spec } => {
            Compiler::new(Options { threads: 1, ..Options::default() }).map_or_else(refuse, |mut compiler| {
                let diagnostics = compiler.check(spec);
                show(&diagnostics);
                if diagnostics.has_errors() { Exit::BadInput } else { Exit::Proven }
            })
        }
        Command::Build(args) => build::run(args),
        Command::Verify(args) => verify::run(&args),
        Command::Simulate(args) => inspect::simulate(&args),
        Command::Explain(args) => inspect::explain(&args),
        Command::Vnnlib(args) => vnnlib::run(&args),
        Command::Test(args) => test::run(&args),
        Command::Fmt(args) => fmt::run(&args),
        Command::New(args) => new::run(&args),
        Command::Lsp { .. } => crate::lsp::serve().map_or_else(refuse, |()| Exit::Proven),
        Command::Clean(args) => args.cache().map_or(Exit::Proven, |cache| match cache.clear() {
            Ok(bytes) => {
                print(&format!("removed {} from {}\n", indicatif::HumanBytes(bytes), cache.folder().display()));
                Exit::Proven
            }
            Err(error) => refuse(format!("cannot empty {}: {error}", cache.folder().display())),
        }),
    }
}
