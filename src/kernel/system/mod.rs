//! The plant: its variables, its step, and for a differential equation the enclosure of its flow.

mod dynamics;
mod flow;
mod rates;
mod variables;

pub use dynamics::{System, rounded};
pub use flow::{Equation, Flow};
pub use rates::Rates;
pub use variables::{Disturbance, Input, Limits, State};
