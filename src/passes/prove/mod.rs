//! The `prove` pass: follows pieces of cells under a fixed law, and ranks the graph of their successors.
//!
//! A [`Law`] encloses the steps from the pieces of a [`Mesh`]. Under the composed networks every cell is known to be
//! safe, so [`prove`] keeps the ranks that it has, halves only the pieces without one, and gives other networks to the
//! cells that block it. Under a given policy nothing is known, so [`explore`] finds the safe pieces too.
//! Budgets count work, so results never depend on time.

mod budgets;
mod claim;
mod coverage;
mod explore;
mod law;
mod mesh;
mod networks;
mod policy;
mod ranking;
mod refine;
mod repair;
mod rollouts;
mod start;

pub use crate::kernel::Status;
pub(crate) use budgets::{MAX_FINE_CELLS, NEEDED_WORK};
pub use claim::{Claim, Proof};
pub use coverage::Coverage;
pub use explore::{Explored, LabelledGrid, Seeds, Unfinished, explore};
pub use law::{Images, Law, Obstruction};
pub use mesh::Mesh;
pub use policy::Policy;
pub use repair::prove;
pub use start::Start;
