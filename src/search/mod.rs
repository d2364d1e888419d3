//! What the passes and the analyses search with. All of it only proposes; the kernel decides.

mod branch;
mod estimate;
mod monitor;
pub(crate) mod random;
pub mod ranks;
mod simulate;
mod stop;

pub use branch::{Queue, Search, branch_and_bound, dive};
pub use estimate::Estimates;
pub use monitor::Monitor;
pub use simulate::{Column, Simulator, Trajectories};
pub use stop::Stop;
