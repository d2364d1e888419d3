//! What a region of attraction is, and what must hold on each box of it.
//!
//! The region is where a function v is at most some level. It is one of attraction if v strictly falls along
//! each step, except at the equilibrium, and no step leaves the ranges or meets an obstacle.

mod chart;
mod core;
mod exported;
mod function;
mod jacobian;
mod law;
mod matrix;
mod obligations;
mod region;
mod setting;
mod terms;

pub use chart::Chart;
pub use exported::ExportedRegion;
pub use function::{Dense, LyapunovFunction, RoundingBound};
pub use jacobian::Jacobian;
pub use law::{Law, LinearLaw};
pub use obligations::{Checks, Finding, Flaw, Obligations};
pub use region::RegionOfAttraction;
pub use setting::Setting;
