//! The linear regions of a network's hidden layers that meet the cell [-1, 1]ⁿ.
//!
//! The list may hold regions that are empty, but every point of the cell is in one of them.

use super::budgets::{FEW_UNITS, MAX_REGIONS};
use super::separation::{self, range};
use crate::kernel::arithmetic::Interval;
use crate::passes::train::Trainer;
use crate::search::random::Random;

const PROBES: usize = u128::BITS as usize;

/// In each region, each input of the output layer is an affine map of z: its slopes, then its constant.
pub struct Regions {
    /// The length of one map.
    pub width: usize,
    pub features: usize,
    maps: Vec<Interval>,
    count: usize,
}

struct Search<'a> {
    trainer: &'a Trainer,
    weights: &'a [f64],
    prunes: bool,
    /// The maps of the read states and of each unit so far.
    maps: Vec<Interval>,
    /// Maps that are not negative in the region at hand.
    walls: Vec<Interval>,
    /// Points of the cell, and a bit for each that is in the region at hand. One is enough to keep it.
    probes: Vec<f32>,
    inside: u128,
    found: Regions,
}

impl Regions {
    pub fn of(trainer: &Trainer, weights: &[f64]) -> Self {
        let (topology, width) = (&trainer.topology, trainer.topology.reads.len() + 1);
        let identity = (0..(width - 1) * width)
            .map(|index| if index / width == index % width { Interval::ONE } else { Interval::ZERO });
        let switching: usize = topology.hidden.iter().map(|units| units - topology.carried.len()).sum();
        let found = Self { width, features: trainer.layers[topology.hidden.len()].inputs, maps: Vec::new(), count: 0 };
        let prunes = switching > FEW_UNITS;
        let probes = if prunes { probes(width - 1) } else { Vec::new() };
        let mut search = Search {
            trainer,
            weights,
            prunes,
            probes,
            inside: u128::MAX,
            maps: identity.collect(),
            walls: Vec::new(),
            found,
        };
        search.visit(0, 0);
        search.found
    }

    pub fn iter(&self) -> impl Iterator<Item = &[Interval]> {
        let size = self.width * self.features;
        (0..self.count).map(move |region| &self.maps[region * size..][..size])
    }
}

/// For each axis, a coordinate of each probe. They crowd the faces, where most small regions lie.
fn probes(axes: usize) -> Vec<f32> {
    let mut random = Random(0);
    (0..axes * PROBES).map(|_| (1.6 * random.signed()).clamp(-1.0, 1.0)).collect()
}

impl Search<'_> {
    fn visit(&mut self, depth: usize, unit: usize) {
        let (width, layer, start) = (self.found.width, self.trainer.layers[depth], self.maps.len());
        let inputs = start - (layer.inputs + unit) * width;
        if depth + 1 == self.trainer.layers.len() {
            self.found.maps.extend_from_slice(&self.maps[inputs..]);
            self.found.count += 1;
            return;
        } else if unit == layer.units {
            return self.visit(depth + 1, 0);
        }
        let row = &self.weights[layer.unit(unit)];
        for index in 0..width {
            let constant = Interval::point(if index + 1 == width { row[layer.inputs] } else { 0.0 });
            let entry = match depth {
                0 => Interval::point(row[index]),
                _ => (0..layer.inputs).fold(constant, |sum, input| {
                    sum + Interval::point(row[input]) * self.maps[inputs + input * width + index]
                }),
            };
            self.maps.push(entry);
        }
        let values = range(&self.maps[start..]);
        if values.hi <= 0.0 {
            self.maps[start..].fill(Interval::ZERO);
            self.visit(depth, unit + 1);
        } else if values.lo >= 0.0 {
            self.visit(depth, unit + 1);
        } else if self.found.count >= MAX_REGIONS {
            self.maps[start..].iter_mut().for_each(|entry| *entry = entry.hull(Interval::ZERO));
            self.visit(depth, unit + 1);
        } else {
            let wall = self.walls.len();
            self.walls.extend_from_slice(&self.maps[start..]);
            self.visit_unless_empty(depth, unit + 1);
            self.walls[wall..].iter_mut().for_each(|entry| *entry = -*entry);
            self.maps[start..].fill(Interval::ZERO);
            self.visit_unless_empty(depth, unit + 1);
            self.walls.truncate(wall);
        }
        self.maps.truncate(start);
    }

    fn visit_unless_empty(&mut self, depth: usize, unit: usize) {
        let (width, outer) = (self.found.width, self.inside);
        if self.prunes {
            let wall = &self.walls[self.walls.len() - width..];
            let mut values = [wall[width - 1].lo as f32; PROBES];
            for (slope, coordinates) in wall.iter().zip(self.probes.chunks_exact(PROBES)) {
                values.iter_mut().zip(coordinates).for_each(|(value, z)| *value += slope.lo as f32 * z);
            }
            self.inside &= values.iter().fold(0, |bits, &value| bits << 1 | u128::from(value >= 0.0));
        }
        if self.inside != 0 || !separation::is_empty(&self.walls, width) {
            self.visit(depth, unit);
        }
        self.inside = outer;
    }
}
