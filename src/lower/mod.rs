//! Features of the language that are rewrites of one system, and its requirements, into another.

mod integrate;
mod sensors;

pub use integrate::Method;
pub use sensors::{Sensor, in_readings};
