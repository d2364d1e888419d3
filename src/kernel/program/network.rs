//! The shape of the local ReLU networks, and where each weight lies in a flat list.

/// A local network reads some states, each scaled so that its cell is [-1, 1].
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Topology {
    /// The states that it reads.
    pub reads: Vec<usize>,
    /// Positions in `reads`. The first units of each hidden layer pass these through, always active.
    pub carried: Vec<usize>,
    pub hidden: Vec<usize>,
    pub outputs: usize,
}

/// A dense layer. Each unit has `inputs` weights and then its bias.
#[derive(Clone, Copy, Debug)]
pub struct Layer {
    pub start: usize,
    pub inputs: usize,
    pub units: usize,
}

impl Layer {
    #[inline(always)]
    pub fn unit(&self, unit: usize) -> std::ops::Range<usize> {
        let first = self.start + unit * (self.inputs + 1);
        first..first + self.inputs + 1
    }

    pub fn end(&self) -> usize {
        self.start + self.units * (self.inputs + 1)
    }
}

impl Topology {
    /// The hidden layers, then the output layer.
    pub fn layers(&self) -> Vec<Layer> {
        let mut previous = Layer { start: 0, inputs: 0, units: 0 };
        let mut inputs = self.reads.len();
        let next = |&units: &usize| {
            previous = Layer { start: previous.end(), inputs: std::mem::replace(&mut inputs, units), units };
            previous
        };
        self.hidden.iter().chain([&self.outputs]).map(next).collect()
    }

    pub fn weights(&self) -> usize {
        self.layers().last().map_or(0, Layer::end)
    }
}

/// Replaces `values` by the result of `layers`, in floats. All but the output layer rectify.
pub fn forward(layers: &[Layer], rectify_last: bool, weights: &[f64], values: &mut Vec<f64>) {
    for (depth, layer) in layers.iter().enumerate() {
        for unit in 0..layer.units {
            let row = &weights[layer.unit(unit)];
            let sum = row.iter().zip(&values[..layer.inputs]).fold(row[layer.inputs], |sum, (w, x)| sum + w * x);
            values.push(if rectify_last || depth + 1 < layers.len() { sum.max(0.0) } else { sum });
        }
        values.drain(..layer.inputs);
    }
}
