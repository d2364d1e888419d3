//! Gathers what `report.html` shows.

use super::result::{Build, CellMap};
use super::results::Attractor;
use crate::emit::report::{self, Cells, Labels, Report, Runs, View, kind};
use crate::kernel::{Interior, State, Status, find_interior, rounded};
use crate::spec::{Control, Spec};

const TRAJECTORIES: usize = 10;
const MAX_STEPS: usize = 400;

fn ranges(states: &[State]) -> Vec<[f64; 2]> {
    states.iter().map(|state| [state.lo.approximate(), state.hi.approximate()]).collect()
}

fn assumptions(spec: &Spec) -> Vec<String> {
    let plant = &spec.plant;
    let between = |lo: f64, hi: f64| format!("[{}, {}]", rounded(lo), rounded(hi));
    let states = plant
        .system
        .states
        .iter()
        .zip(ranges(&plant.system.states))
        .map(|(state, [lo, hi])| format!("{} in {}", state.name, between(lo, hi)));
    let mut list = vec![format!("The states' ranges are {}.", states.collect::<Vec<_>>().join(", "))];
    if spec.control != Control::Unclaimed || !spec.attractions.is_empty() {
        list.push(match &plant.system.flow {
            Some(flow) => format!("The plant follows the spec's differential equation, with its inputs held for {}. Safety holds between samples too.", rounded(flow.period().mid())),
            None => "The plant is exactly the spec's discrete-time map. Obstacles count at samples only.".to_owned(),
        });
        let disturbances = |is_sensor_error: bool| {
            plant.system.disturbances.iter().filter(move |disturbance| disturbance.is_sensor_error == is_sensor_error)
        };
        list.extend(disturbances(false).map(|disturbance| {
            format!("A disturbance takes any values in {}.", between(disturbance.range().lo, disturbance.range().hi))
        }));
        list.push(match disturbances(true).count() {
            0 => "The states are read exactly and without delay.".to_owned(),
            _ => "Readings are within the sensors' errors and have no delay. The maps are of readings.".to_owned(),
        });
        list.push("The exports run in IEEE arithmetic, whose rounding the proof covers. The fallback at status 0 is not proven.".to_owned());
    }
    if !spec.attractions.is_empty() {
        list.push("No disturbance takes a state out of a region of attraction. Convergence is proven for exact arithmetic, with each disturbance at the middle of its range.".to_owned());
    }
    if !spec.stabilities.is_empty() {
        list.push("A label is that of the stored weights in exact arithmetic, and that of an ONNX file as it runs in its own types, with sums in any order.".to_owned());
    }
    list
}

fn cells(CellMap { plant, layout, labelling, coverage }: CellMap<'_>) -> Cells {
    let of_pattern = |pieces: &[Status]| match pieces.iter().max() {
        Some(&best) if pieces.iter().all(|&status| status == best) => best as u8,
        Some(Status::Safe) => kind::PARTLY_SAFE,
        _ => kind::PARTLY_REACHING,
    };
    let patterns: Vec<_> = coverage.patterns.chunks(coverage.splits.pieces_per_root()).map(of_pattern).collect();
    let mut kinds: Vec<_> = coverage.of_cell.iter().map(|&pattern| patterns[pattern as usize]).collect();
    labelling.blocked.cells(layout).for_each(|cell| kinds[cell] = kind::OBSTACLE);
    let cuts = plant
        .grid
        .axes
        .iter()
        .map(|axis| (0..axis.cells()).map(|cell| axis.cell(cell).lo).chain([axis.range().hi]).collect());
    Cells { cuts: cuts.collect(), strides: layout.strides.clone(), kinds: Runs::new(&kinds) }
}

fn region(Attractor { name, result, .. }: &Attractor) -> report::Region {
    let view = |slice: &crate::analyses::lyapunov::Slice| View {
        axes: slice.axes,
        size: slice.size,
        layers: slice.layers.iter().map(|layer| Runs::new(layer)).collect(),
    };
    report::Region {
        name: name.clone(),
        ranges: result.ranges.iter().map(|range| [range.lo, range.hi]).collect(),
        views: result.slices.iter().map(view).collect(),
    }
}

impl Build {
    /// From `start`, and from cells spread over those with the best guarantee.
    fn trajectories(&self, map: CellMap<'_>) -> Vec<Vec<Vec<f32>>> {
        let ranges: Vec<_> = map.plant.system.states.iter().map(State::range).collect();
        let mut random = crate::search::random::Random(0);
        let inside = |start: &crate::kernel::Region| {
            if let Interior::Found(state) = find_interior(&start.condition, &ranges) { Some(state) } else { None }
        };
        let best = if map.labelling.has_goal { Status::Reaching } else { Status::Safe };
        let cells = (0..100 * TRAJECTORIES)
            .map(|_| random.below(map.layout.cells()))
            .filter(|&cell| map.coverage.least(cell) == best);
        let centres = cells.map(|cell| map.plant.grid.centre(&map.layout.coordinates(cell)));
        let simulation = self.simulation();
        let most = if map.labelling.has_goal { MAX_STEPS } else { MAX_STEPS / 4 };
        let trace = |from: Vec<f64>| {
            let steps = simulation.as_ref().ok()?.run(&from, None).ok()?.take(most);
            let states = steps.map(|step| step.state.into_iter().map(|x| x as f32).collect::<Vec<_>>());
            Some(states.filter(|state| state.iter().all(|x| x.is_finite())).collect())
        };
        let starts = self.spec.requirements.starts.iter().take(TRAJECTORIES).filter_map(inside);
        starts.chain(centres).take(TRAJECTORIES).filter_map(trace).collect()
    }

    pub(super) fn report(&self) -> String {
        let states = &self.spec.plant.system.states;
        let report = Report {
            summary: &self.summary,
            files: self.named_inputs().map(|input| input.0).collect(),
            messages: self.diagnostics.list.iter().map(|own| own.message.clone()).collect(),
            assumptions: assumptions(&self.spec),
            ranges: ranges(states),
            periodic: states.iter().map(|state| state.periodic).collect(),
            cells: self.cell_map().map(cells),
            trajectories: self.cell_map().map_or_else(Vec::new, |map| self.trajectories(map)),
            regions: self.claims.attractors.iter().map(region).collect(),
            labels: self.claims.stabilities.iter().map(|(name, own)| Labels::new(name, own, states.len())).collect(),
        };
        report.to_html()
    }
}
