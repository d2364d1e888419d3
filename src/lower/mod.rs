//! Features of the language that are rewrites of one system, and its requirements, into another.

mod sensors;

pub use sensors::{Sensor, in_readings};
