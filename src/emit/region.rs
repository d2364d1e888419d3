//! A proven region of attraction, as functions of the spec's states.

use super::domain::Domain;
use crate::enclose::{Exact, Unary};
use crate::model::basin::{Basin, Blur, Setting};
use crate::model::{Function, Graph, Id, Regulator, State};

pub struct RegionOfAttraction {
    pub(super) states: Vec<String>,
    pub(crate) domain: Domain,
    /// v, then whether it is at most the level.
    pub(crate) value: Function,
    /// That condition, then each input under the region's law.
    pub(crate) handover: Function,
    /// Where an export is sure to find that the condition holds.
    pub(crate) condition: Function,
}

fn at_most(graph: &mut Graph, value: Id, level: f64) -> Id {
    let level = Exact::from_float(level).filter(|_| level > 0.0).map(|level| graph.number(level));
    // Fenced, so that an export rounds v as the proof assumes and only then compares it.
    let value = graph.unary(Unary::Fence(0), value);
    level.map(|level| graph.at_most(value, level)).unwrap_or_else(|| graph.number(0))
}

impl RegionOfAttraction {
    pub(crate) fn new(states: &[State], setting: &Setting, basin: &Basin) -> Self {
        let (chart, regulator, precision) = (&setting.chart(), &setting.attraction.regulator, setting.precision);
        let (features, graph) = (basin.potential.features(&basin.rest), &mut Graph::default());
        let value = graph.call(&chart.rolled(&features.sum_of_squares()), |_, _| None)[0];
        let holds = at_most(graph, value, basin.level);
        let is_sure = at_most(graph, value, Blur::new(&features, chart, precision).inner(basin.level));
        let law = match (regulator, &basin.law) {
            (Regulator::Formula(law), _) => graph.call(law, |_, _| None),
            (_, lqr) => lqr.iter().flat_map(|lqr| graph.call(&chart.rolled(&lqr.function()), |_, _| None)).collect(),
        };
        Self {
            states: states.iter().map(|state| state.name.clone()).collect(),
            domain: Domain::whole(states, precision),
            value: graph.extract(&[value, holds]),
            handover: graph.extract(&[&[holds][..], &law].concat()),
            condition: graph.extract(&[is_sure]),
        }
    }
}
