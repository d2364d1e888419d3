//! A `lyapunov` block, with the parts of the spec that it depends on.

use std::sync::Arc;

use super::{Chart, Flaw, Law, LinearLaw, Obligations, RegionOfAttraction};
use crate::kernel::arithmetic::{Exact, Interval, Precision};
use crate::kernel::program::Program;
use crate::kernel::{Attraction, Function, Regulator, State, System};

#[derive(Clone, Debug, Hash)]
pub struct Setting {
    /// In true states.
    pub system: Arc<System>,
    pub obstacles: Vec<Arc<Function>>,
    /// For each state, the most that the law's reading of it is off. Empty without sensors.
    pub errors: Vec<Exact>,
    /// The same block in readings, if there are sensors and a controller hands over to the region.
    pub in_readings: Option<Box<Self>>,
    pub attraction: Arc<Attraction>,
    pub precision: Precision,
}

impl Setting {
    pub fn sensor_errors(&self) -> Vec<f64> {
        self.errors.iter().map(|error| error.enclosure().hi).collect()
    }

    /// The equilibrium as it is written, within the ranges of the periodic states.
    pub fn given(&self) -> Vec<f64> {
        let reduced = |(x, state): (f64, &State)| match state.range() {
            range if state.periodic && !(range.lo..range.hi).contains(&x) => {
                range.lo + (x - range.lo).rem_euclid(range.width())
            }
            _ => x,
        };
        self.attraction.equilibrium.constants().into_iter().zip(&self.system.states).map(reduced).collect()
    }

    /// Whether `point` is near enough to the equilibrium as it is written to stand for it.
    pub fn is_near(&self, point: &[f64]) -> bool {
        /// As a share of each range.
        const MAX_SHIFT: f64 = 0.05;
        let is_near = |(state, (given, found)): (&State, (f64, &f64))| {
            (given - found).abs() <= MAX_SHIFT * state.range().width()
                && (state.periodic || state.surrounds(Interval::point(*found)))
        };
        self.system.states.iter().zip(self.given().into_iter().zip(point)).all(is_near)
    }

    pub fn chart(&self) -> Chart {
        Chart::new(&self.system, &self.obstacles, &self.given(), self.precision)
    }

    /// What must hold of the readings at which a controller hands over to `attraction`. `chart` is that of `in_readings`.
    pub fn handover_obligations(
        &self,
        in_readings: &Self,
        chart: &Chart,
        attraction: &RegionOfAttraction,
    ) -> Result<Obligations, Flaw> {
        let law = in_readings.law(chart, attraction.law.as_ref());
        let obligations = Obligations::new(chart, &law, &attraction.lyapunov, Some(&attraction.equilibrium))?;
        Ok(obligations.with_true_states_below(attraction.level, &self.sensor_errors()))
    }

    /// A formula is one of the spec's states, and `lqr` one of the chart's.
    pub fn written_law(&self, lqr: Option<&LinearLaw>) -> Function {
        match &self.attraction.regulator {
            Regulator::Formula(law) => law.clone(),
            Regulator::Lqr { .. } => lqr.map(LinearLaw::function).unwrap_or_default(),
        }
    }

    pub fn law(&self, chart: &Chart, lqr: Option<&LinearLaw>) -> Law {
        let (written, states) = (self.written_law(lqr), self.system.states.len());
        let program = Program::of(&written, self.precision, states);
        let mut read_errors = self.sensor_errors();
        read_errors.resize(states, 0.0);
        if lqr.is_none() {
            let exported = chart.unrolled_like(&program.bounds(&chart.periods()), &written);
            return Law { exact: chart.unrolled(&written), exported, read_errors };
        }
        // The sum rounds by far less than the room in the second term.
        read_errors.iter_mut().enumerate().for_each(|(state, error)| *error += chart.shift_error(state));
        Law { exact: written, exported: program.bounds(&[]), read_errors }
    }
}
