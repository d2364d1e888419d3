//! The float formats of the exports.

use serde::Serialize;

use super::Exact;

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Precision {
    Float32,
    #[default]
    Float64,
}

impl Precision {
    /// The largest relative error of one rounding.
    pub fn unit_roundoff(self) -> f64 {
        match self {
            Self::Float32 => f64::from(f32::EPSILON) / 2.0,
            Self::Float64 => f64::EPSILON / 2.0,
        }
    }

    pub fn round(self, x: f64) -> f64 {
        match self {
            Self::Float32 => f64::from(x as f32),
            Self::Float64 => x,
        }
    }

    /// The float of this format just below `x`, which is one.
    pub fn before(self, x: f64) -> f64 {
        match self {
            Self::Float32 => f64::from((x as f32).next_down()),
            Self::Float64 => x.next_down(),
        }
    }

    /// The greatest float of this format that is not above `x`.
    pub fn floor(self, x: &Exact) -> f64 {
        let wide = x.enclosure().lo;
        let near = self.round(wide);
        (if near > wide { self.before(near) } else { near }) + 0.0
    }

    /// The least float of this format that is not below `x`.
    pub fn ceil(self, x: &Exact) -> f64 {
        0.0 - self.floor(&-x)
    }
}
