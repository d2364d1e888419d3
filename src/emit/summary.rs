//! The figures of a build. They depend on the spec alone: never on time, threads or the cache.

use std::collections::BTreeMap;

use serde::Serialize;

use crate::analyses::lyapunov::Attracted;
use crate::analyses::stability::Stable;
use crate::format::summary::Refutation;
use crate::kernel::arithmetic::{Interval, Precision};
use crate::kernel::check::Counterexample;
use crate::kernel::lyapunov::Flaw;
use crate::passes::Pass;
use crate::passes::cells::Layout;
use crate::passes::classify::Labelling;
use crate::passes::compose::Composition;
use crate::passes::prove::Coverage;
use crate::search::Stop;
use crate::spec::{Plant, Spec};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    /// Every claim of the spec is proven.
    Proven,
    Unproven,
    /// A trajectory refutes the spec's `policy`.
    Violated,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Cells {
    pub total: usize,
    pub obstacle: usize,
    pub goal: usize,
    /// Without the goal's, and with the reaching ones.
    pub safe: usize,
    /// Those that reach the goal as a whole.
    pub reaching: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Networks {
    /// How many distinct local networks the controller holds.
    pub count: usize,
    pub hidden: Vec<usize>,
    pub precision: Precision,
    /// How far projection moved a cell's network, as a share of its partition's reach.
    pub mean_projection: f64,
    pub max_projection: f64,
    /// The cells whose network `prove` replaced.
    pub repaired: usize,
    /// How far an export's control can be from that of exact arithmetic. The proof covers it.
    pub control_error: f64,
}

impl Networks {
    pub(crate) fn of(composition: &Composition, repaired: usize) -> Self {
        let distances: Vec<_> = composition.networks.iter().map(|network| f64::from(network.moved)).collect();
        let by_cell = composition.of_cell.iter().filter_map(|&network| distances.get(network as usize));
        let (cells, total) = by_cell.fold((0, 0.0), |(cells, total), moved| (cells + 1, total + moved));
        let rounded = |share: f64| (share * 1e4).round() / 1e4;
        Self {
            count: distances.len(),
            hidden: composition.topology.hidden.clone(),
            precision: composition.precision,
            mean_projection: rounded(total / f64::from(cells.max(1))),
            max_projection: rounded(distances.into_iter().fold(0.0, f64::max)),
            repaired,
            control_error: composition
                .networks
                .iter()
                .flat_map(|network| &network.errors)
                .fold(0.0, |most, &own| own.max(most)),
        }
    }
}

/// A `lyapunov` block's result. Shares are of the range, and are counted on evenly spread states.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Attractor {
    /// Zero if no region is proven.
    pub level: f64,
    /// With sensors: up to this level of a reading's v, the controller gives status 3.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub handover_level: Option<f64>,
    pub share: f64,
    pub quadratic_share: f64,
    /// Of the states that converge in simulation.
    pub simulated_share: f64,
    pub equilibrium: Vec<f64>,
    /// Empty for a quadratic.
    pub hidden: Vec<usize>,
    /// For `lqr`, a row for each input. The law is its value at the equilibrium less these times the offset.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gains: Option<Vec<Vec<f64>>>,
    /// What could not be shown just above the level, and where.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limited_by: Option<(Flaw, Vec<f64>)>,
    pub bounded: usize,
}

impl Attractor {
    pub(crate) fn of(
        &Attracted { ref attraction, share, quadratic_share, simulated_share, bounded, ref flaw, .. }: &Attracted,
    ) -> Self {
        Self {
            level: attraction.level,
            handover_level: attraction.handover_level,
            share,
            quadratic_share,
            simulated_share,
            equilibrium: attraction.lyapunov.centre.clone(),
            hidden: attraction.lyapunov.hidden(),
            gains: attraction.law.as_ref().map(|law| law.gains.clone()),
            limited_by: flaw.clone(),
            bounded,
        }
    }
}

/// A `stability` block's result. Shares are of the range.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct StableLabels {
    pub share: f64,
    pub boxes: usize,
    pub labels: BTreeMap<i64, f64>,
    pub bounded: usize,
    /// The field of the block that ended the search.
    pub stopped_by: &'static str,
}

impl StableLabels {
    pub(crate) fn of(stable: &Stable) -> Self {
        let (share, boxes, labels) = (stable.share(), stable.labels.len(), stable.shares.clone());
        let stopped_by = match stable.stop {
            Stop::Settled | Stop::Stalled => "min_width",
            Stop::Found => "coverage",
            Stop::OutOfWork | Stop::OutOfMemory => "budget",
        };
        Self { share, boxes, labels, bounded: stable.bounded, stopped_by }
    }
}

impl Refutation {
    pub(crate) fn new(spec: &Spec, own: &Counterexample) -> Self {
        let disturbances = spec
            .plant
            .system
            .disturbances
            .iter()
            .zip(&own.disturbances)
            .filter(|(disturbance, _)| !disturbance.is_sensor_error);
        let middles =
            |rows: &Vec<Vec<Interval>>| rows.iter().map(|row| row.iter().map(|side| side.mid()).collect()).collect();
        let [states, controls] = [&own.states, &own.controls].map(middles);
        Self {
            outcome: own.violation.describe(&spec.plant.system, &spec.requirements.obstacles),
            states,
            controls,
            disturbances: disturbances.map(|(_, value)| *value).collect(),
        }
    }
}

/// The contents of `summary.json`.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Summary {
    /// The version of this format.
    pub version: u32,
    pub verdict: Verdict,
    /// The last pass that ran.
    pub until: Pass,
    pub states: Vec<String>,
    pub inputs: Vec<String>,
    pub cells: Cells,
    /// How many controller partitions there are.
    pub partitions: usize,
    /// The axes that the compiler chose, as text for the spec.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub chosen_partitions: Option<String>,
    /// The share of the safe cells' volume with status 2, parts of cells included.
    pub reaching_share: f64,
    /// The most steps from a state of status 2 to one of status 3.
    pub max_steps: u32,
    /// If safe states remain that are not shown to reach the goal: the centres of the first cells of a cycle among them.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub blocking_cycle: Vec<Vec<f64>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub networks: Option<Networks>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub counterexample: Option<Refutation>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub lyapunov: BTreeMap<String, Attractor>,
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub stability: BTreeMap<String, StableLabels>,
    /// [`Self::ESTIMATES`].
    pub estimates: &'static [&'static str],
}

impl Summary {
    pub const VERSION: u32 = 2;
    /// The figures that `rav verify` does not check. A `*` stands for each claim's name.
    pub const ESTIMATES: &[&str] = &crate::format::summary::ESTIMATES;
    pub(crate) const MAX_CYCLE: usize = 16;

    pub(crate) fn new(plant: &Plant, verdict: Verdict, until: Pass) -> Self {
        Self {
            version: Self::VERSION,
            verdict,
            until,
            states: plant.system.state_names(),
            inputs: plant.system.input_names(),
            cells: Cells::default(),
            partitions: 0,
            chosen_partitions: None,
            reaching_share: 0.0,
            max_steps: 0,
            blocking_cycle: Vec::new(),
            networks: None,
            counterexample: None,
            lyapunov: BTreeMap::new(),
            stability: BTreeMap::new(),
            estimates: Self::ESTIMATES,
        }
    }

    /// All but the safe ones.
    pub(crate) fn count_cells(
        &mut self,
        plant: &Plant,
        layout: &Layout,
        labelling: &Labelling,
        coverage: Option<&Coverage>,
    ) {
        (self.cells.total, self.cells.obstacle, self.cells.goal) =
            (layout.cells(), labelling.blocked.count(), labelling.goal.count());
        if let Some(coverage) = coverage {
            (self.cells.reaching, self.reaching_share) = coverage.reaching(&plant.grid, layout);
            self.max_steps = coverage.max_steps;
        }
    }
}
