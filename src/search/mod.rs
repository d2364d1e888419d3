//! What the passes and the analyses search with. All of it only proposes; the kernel decides.

mod monitor;
pub(crate) mod random;
mod stop;

pub use monitor::Monitor;
pub use stop::Stop;
