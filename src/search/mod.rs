//! What the passes and the analyses search with. All of it only proposes; the kernel decides.

mod estimate;
mod monitor;
pub(crate) mod random;
pub mod ranks;
mod simulate;
mod stop;

pub use estimate::Estimates;
pub use monitor::Monitor;
pub use simulate::{Column, Simulator, Trajectories};
pub use stop::Stop;
