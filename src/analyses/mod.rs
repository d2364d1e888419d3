//! Claims beside the controller: regions of attraction, stable labels and VNN-LIB properties.

pub mod explain;
pub mod lyapunov;
pub mod policy;
pub mod simulation;
pub mod stability;
pub mod vnnlib;
