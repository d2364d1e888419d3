//! Sound arithmetic. Every proof rests on this folder, so it stays small.

mod elementary;
mod exact;
mod exact_interval;
mod interval;
mod lanes;
mod noise;
mod ops;
mod precision;

pub use elementary::{sine, tanh};
pub use exact::Exact;
pub use exact_interval::{End, ExactInterval};
pub use interval::Interval;
pub use lanes::{LANES, Lanes, VectorPath, each, instructions, vectorized};
pub use noise::{Noise, UNDERFLOW};
pub use ops::{Binary, Truth, Unary};
pub use precision::Precision;
