//! The command line: arguments in, text and an exit status out.

pub mod files;
mod fmt;
mod inspect;
mod new;
mod progress;
mod report;
mod terminal;
mod test;
mod verify;
mod vnnlib;
mod watch;

use std::io::IsTerminal;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::Arc;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, Parser, Subcommand};
use progress::Bar;
use rav::{Cache, Compiler, Error, Options, Pass};
use terminal::{note, print, show};

const MAX_THREADS: i64 = 1024;

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Exit {
    Proven = 0,
    Unproven = 1,
    BadInput = 2,
}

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
    Build(BuildArgs),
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

#[derive(Args)]
struct CacheArgs {
    /// Where results are kept between builds [default: rav in your cache folder]
    #[arg(long, value_name = "DIR", env = "RAV_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
}

impl CacheArgs {
    fn cache(&self) -> Option<Cache> {
        self.cache_dir.as_ref().map(Cache::at).or_else(Cache::for_user)
    }
}

#[derive(Args)]
struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    count: Option<u16>,
}

impl Threads {
    fn options(&self) -> Options {
        Options { threads: self.count.map_or(0, usize::from), ..Options::default() }
    }

    fn compiler(&self) -> Result<Compiler, Error> {
        Compiler::new(self.options())
    }
}

/// How a build works. None of this changes its result.
#[derive(Args)]
struct Tuning {
    #[command(flatten)]
    threads: Threads,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    cache: CacheArgs,
}

impl Tuning {
    fn compiler(&self) -> Result<(Compiler, Arc<Bar>), Error> {
        let (bar, cache) = (Arc::new(Bar::default()), self.cache.cache().filter(|_| !self.no_cache));
        let progress = std::io::stderr().is_terminal().then(|| bar.clone() as _);
        Ok((Compiler::new(Options { cache, progress, ..self.threads.options() })?, bar))
    }
}

#[derive(Args)]
struct BuildArgs {
    spec: PathBuf,
    /// The folder for the output
    #[arg(long, value_name = "DIR", default_value = "out")]
    out: PathBuf,
    /// Print the result as one JSON object
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    tuning: Tuning,
    /// Stop after this pass; before `compose`, no file is written
    #[arg(long, value_name = "PASS", value_parser = pass_parser(), default_value = "prove")]
    until: Pass,
    /// Print this pass's IR
    #[arg(long, value_name = "PASS", value_parser = pass_parser())]
    emit: Option<Pass>,
    /// Build again whenever a file of the spec changes
    #[arg(long)]
    watch: bool,
}

fn pass_parser() -> impl TypedValueParser<Value = Pass> {
    PossibleValuesParser::new(Pass::ALL.map(Pass::name))
        .try_map(|name| Pass::ALL.into_iter().find(|pass| pass.name() == name).ok_or("unknown pass"))
}

fn refuse(message: impl std::fmt::Display) -> Exit {
    note(&format!("error: {message}\n"));
    Exit::BadInput
}

fn refuse_or_show(error: Error) -> Exit {
    let Error::Spec(diagnostics) = error else { return refuse(error) };
    show(&diagnostics);
    Exit::BadInput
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
        Command::Build(args) => Builder::new(args).map_or_else(|exit| exit, Builder::run),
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

struct Builder {
    args: BuildArgs,
    compiler: Compiler,
    bar: Arc<Bar>,
}

impl Builder {
    fn new(args: BuildArgs) -> Result<Self, Exit> {
        if let Some(pass) = args.emit.filter(|&pass| pass > args.until) {
            return Err(refuse(format!("`--emit {pass}` needs a pass that `--until {}` leaves out", args.until)));
        }
        let (compiler, bar) = args.tuning.compiler().map_err(refuse)?;
        Ok(Self { args, compiler, bar })
    }

    fn run(mut self) -> Exit {
        let exit = if self.args.watch { watch::watch(&mut self) } else { self.build().unwrap_or(Exit::Unproven) };
        // The process is about to end, and freeing every table first would only delay that.
        std::mem::forget(self);
        exit
    }

    /// One build, reported. `None` if it was cancelled.
    fn build(&mut self) -> Option<Exit> {
        let result = self.compiler.build_until(&self.args.spec, self.args.until);
        self.bar.hide();
        let build = match result {
            Ok(build) => build,
            Err(Error::Cancelled) => return None,
            Err(other) => return Some(refuse_or_show(other)),
        };
        show(&build.diagnostics);
        let written = match build.write(&self.args.out) {
            Ok(written) => written,
            Err(error) => return Some(refuse(error)),
        };
        note(&report::losses(&written));
        let ir = self.args.emit.and_then(|pass| build.emit(pass));
        match ir {
            _ if self.args.json => print(&report::json(&build, &written, ir)),
            Some(ir) => print(&ir),
            None => print(&report::text(&build, &written)),
        }
        Some(if build.diagnostics.has_errors() { Exit::Unproven } else { Exit::Proven })
    }
}
