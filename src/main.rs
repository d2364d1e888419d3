//! The `rav` command.

mod cli;
mod lsp;
mod watch;

fn main() -> std::process::ExitCode {
    cli::run()
}
