//! The options that several commands share.

use std::io::IsTerminal;
use std::path::PathBuf;
use std::sync::Arc;

use clap::Args;
use rav::{Cache, Compiler, Error, Options};

use super::progress::Bar;

const MAX_THREADS: i64 = 1024;

#[derive(Args)]
pub struct CacheArgs {
    /// Where results are kept between builds [default: rav in your cache folder]
    #[arg(long, value_name = "DIR", env = "RAV_CACHE_DIR")]
    cache_dir: Option<PathBuf>,
}

impl CacheArgs {
    pub fn cache(&self) -> Option<Cache> {
        self.cache_dir.as_ref().map(Cache::at).or_else(Cache::for_user)
    }
}

#[derive(Args)]
pub struct Threads {
    /// How many threads to use [default: one for each core]
    #[arg(long = "threads", value_name = "N", value_parser = clap::value_parser!(u16).range(1..=MAX_THREADS))]
    count: Option<u16>,
}

impl Threads {
    pub fn options(&self) -> Options {
        Options { threads: self.count.map_or(0, usize::from), ..Options::default() }
    }

    pub fn compiler(&self) -> Result<Compiler, Error> {
        Compiler::new(self.options())
    }
}

/// How a build works. None of this changes its result.
#[derive(Args)]
pub struct Tuning {
    #[command(flatten)]
    threads: Threads,
    /// Neither read nor write the cache
    #[arg(long)]
    no_cache: bool,
    #[command(flatten)]
    cache: CacheArgs,
}

impl Tuning {
    pub fn compiler(&self) -> Result<(Compiler, Arc<Bar>), Error> {
        let bar = Arc::new(Bar::default());
        let cache = self.cache.cache().filter(|_| !self.no_cache);
        let progress = std::io::stderr().is_terminal().then(|| bar.clone() as _);
        Ok((Compiler::new(Options { cache, progress, ..self.threads.options() })?, bar))
    }
}
