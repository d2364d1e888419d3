//! All that a proof rests on, from arithmetic to the checker. It searches for nothing and reads no text.

pub mod arithmetic;
pub mod check;
mod claims;
mod graph;
pub mod lyapunov;
pub mod program;
pub mod relax;
mod requirements;
mod sets;
mod system;

pub use claims::{Attraction, Candidate, Label, ROUNDING, Regulator, Stability};
pub use graph::*;
pub use program::Status;
pub use requirements::{Region, Requirements};
pub use sets::*;
pub use system::*;
