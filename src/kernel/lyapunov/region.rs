//! A region of attraction, as a certificate holds it.

use serde::{Deserialize, Serialize};

use super::{LinearLaw, LyapunovFunction};
use crate::kernel::arithmetic::Interval;

/// All that is needed to check a region again, and to export it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct RegionOfAttraction {
    /// Present if the spec asks for `lqr`.
    pub law: Option<LinearLaw>,
    #[serde(rename = "potential")]
    pub lyapunov: LyapunovFunction,
    /// The equilibrium lies in this box.
    #[serde(rename = "rest")]
    pub equilibrium: Vec<Interval>,
    pub level: f64,
    /// With sensors, the lower level of a reading's v up to which a controller hands over to the law.
    #[serde(default)]
    pub handover_level: Option<f64>,
}

impl RegionOfAttraction {
    pub fn handover_level(&self) -> f64 {
        self.handover_level.unwrap_or(self.level)
    }
}
