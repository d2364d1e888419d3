//! The limits of the store, and of the search over the choices that a spec leaves open.

/// A result that nothing holds stays in memory for this many builds, so that undoing an edit finds it.
pub const MAX_IDLE_BUILDS: u8 = 2;
/// With this many packs of a family on disk, one replaces them: each costs a new process a read.
pub const MAX_PACKS: usize = 12;
/// Every build lists the cache's folder, so it holds no more files than this.
pub const MAX_CACHE_FILES: usize = 1000;

/// The most cells times partitions of a candidate grid while `start` is not certified. Without it the build fails.
pub const NEEDED_PAIRS: usize = 200_000_000;
/// The same once it is, when a finer grid only adds to the certified set.
pub const OPTIONAL_PAIRS: usize = 5_000_000;
/// A build on more cells takes over ten seconds and most of a gigabyte.
pub const MAX_CELLS: usize = 8_000_000;
/// A plant with little structure needs large tables. A candidate with more entries than this is not refined.
pub const MAX_ENTRIES: usize = 3_000_000;
/// Enough for one axis to double from one cell to [`MAX_CELLS`].
pub const MAX_ROUNDS: usize = 24;
/// A refinement must certify this much more of the range to be taken.
pub const LEAST_GAIN: f64 = 0.01;
/// A free assignment is dropped if repair overrules more than one in this many of the cells that it frees.
pub const MAX_OVERRULED: usize = 10;
