//! A spec language and incremental compiler for neural-network controllers that are proven safe.
//!
//! A [`Compiler`] checks and builds `.rav` files. It remembers its work, so building again after an
//! edit recomputes only what the edit affects.
//!
//! ```
//! use rav::{Compiler, Options, Status, Verdict};
//!
//! let mut compiler = Compiler::new(Options::default())?;
//! compiler.set_text(
//!     "cart.rav",
//!     "state x in [0, 10]
//!      input u in [-2, 2]
//!      dynamics { next x = x + u }
//!      partition state { x: 20 }
//!      partition controller { offset u: 8 }
//!      goal dock { x >= 8 }
//!      start { x <= 1 }",
//! );
//! let build = compiler.build("cart.rav")?;
//! assert_eq!(build.summary.verdict, Verdict::Proven);
//!
//! let controller = build.controller().expect("a whole build has a controller");
//! let (control, status) = controller.evaluate(&[0.5]).expect("one value for each state");
//! assert!(status == Status::Reaching && control[0] > 0.0);
//! # Ok::<(), rav::Error>(())
//! ```
//!
//! The items at the top level are the stable interface. The modules show the compiler's inner types,
//! for tests and experiments, and may change in any release.

#![cfg_attr(
    not(test),
    deny(clippy::unwrap_used, clippy::expect_used, clippy::panic, clippy::print_stdout, clippy::print_stderr)
)]

pub mod analyses;
pub mod diagnostic;
pub mod digest;
pub mod driver;
pub mod emit;
mod error;
pub mod file;
pub mod format;
pub mod ide;
pub mod import;
pub mod kernel;
mod lower;
pub mod output;
mod parallel;
pub mod passes;
pub mod search;
pub mod semantics;
mod snapshot;
mod span;
pub mod spec;
pub mod syntax;
pub mod verify;

pub use analyses::simulation::{Ending, Sample, Simulation};
pub use analyses::vnnlib::Answer;
pub use diagnostic::{Diagnostic, Fix, Severity, Source};
pub use driver::{Cache, Canceller, Compiler, Options, Progress};
pub use emit::{CSource, Cells, Summary, Verdict};
pub use error::{Diagnostics, Error};
pub use kernel::Status;
pub use kernel::arithmetic::VectorPath;
pub use kernel::program::Controller;
pub use output::{Build, Change, ClaimReport, Explanation, PassReport, Written};
pub use passes::Pass;
pub use search::Stop;
pub use snapshot::snapshot;
pub use span::Span;
pub use verify::Rejection;
