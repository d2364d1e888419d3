//! `rav verify`.

use std::path::PathBuf;

use super::exit::{Exit, refuse};
use super::options::Threads;
use super::terminal::{note, print};
use rav::Rejection;

#[derive(clap::Args)]
pub struct Args {
    /// A build's output
    #[arg(value_name = "DIR")]
    folder: PathBuf,
    /// Check it against this spec, and not against the certificate's copy
    #[arg(long, value_name = "SPEC")]
    spec: Option<PathBuf>,
    #[command(flatten)]
    threads: Threads,
}

pub fn run(args: &Args) -> Exit {
    args.threads.compiler().map_or_else(refuse, |compiler| match compiler.verify(&args.folder, args.spec.as_deref()) {
        Ok(claims) => {
            print(&(claims.join("\n") + "\nsummary.json is true; its estimates are not checked\nverified\n"));
            Exit::Proven
        }
        Err(Rejection::Unreadable(reason)) => refuse(reason),
        Err(rejection) => {
            note(&format!("error: not verified: {rejection}\n"));
            Exit::Unproven
        }
    })
}
