//! A tanh network in float32, with its gradient. Every sum has a fixed order, so results are the same everywhere.

use pulp::{Simd, WithSimd};

use crate::kernel::arithmetic::{each, instructions, vectorized};
use crate::kernel::lyapunov::Dense;
use crate::search::random::Random;

/// Rows are padded to whole vectors.
const VECTOR: usize = 16;
/// A batch has a multiple of this many points.
pub const BLOCK: usize = 8;

type Vector = [f32; VECTOR];

#[derive(Clone, Copy)]
struct Layer {
    inputs: usize,
    units: usize,
    /// Where its parameters start: a row of vectors for each input, then one of biases.
    first: usize,
}

impl Layer {
    fn vectors(self) -> usize {
        self.units.div_ceil(VECTOR)
    }

    fn rows(self) -> usize {
        self.inputs.next_multiple_of(BLOCK)
    }

    fn end(self) -> usize {
        self.first + (self.rows() + 1) * self.vectors()
    }
}

#[derive(Clone)]
pub struct Network {
    layers: Vec<Layer>,
    pub parameters: Vec<Vector>,
    /// Each layer's weights, transposed.
    mirrored: Vec<Vec<Vector>>,
}

/// The values of a batch in each layer, and the gradient that it gives.
#[derive(Default)]
pub struct Pass {
    values: Vec<Vec<Vector>>,
    errors: [Vec<Vector>; 2],
    pub gradient: Vec<Vector>,
}

#[inline(always)]
fn tanh(x: f32) -> f32 {
    const SHIFT: f32 = 12_582_912.0;
    let twice = 2.0 * if x.abs() < 9.0 { x.abs() } else { 9.0 };
    let shifted = twice * std::f32::consts::LOG2_E + (SHIFT + 127.0);
    let (r, power) =
        (twice - (shifted - (SHIFT + 127.0)) * std::f32::consts::LN_2, f32::from_bits(shifted.to_bits() << 23));
    let series = r * (1.0 + r * (0.5 + r * (1.0 / 6.0 + r * (1.0 / 24.0 + r * (1.0 / 120.0 + r * (1.0 / 720.0))))));
    let growth = power * series + (power - 1.0);
    (growth / (growth + 2.0)).copysign(x)
}

/// `out = left * right`, or `leftᵀ * right`. `left` has rows of `stride` floats, and `right` has `depth` rows.
struct Product<'p, const TRANSPOSED: bool> {
    out: &'p mut [Vector],
    left: &'p [f32],
    stride: usize,
    right: &'p [Vector],
    depth: usize,
}

impl<const TRANSPOSED: bool> WithSimd for Product<'_, TRANSPOSED> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let Self { left, stride, depth, .. } = self;
        let (out, right) =
            (S::as_mut_simd_f32s(self.out.as_flattened_mut()).0, S::as_simd_f32s(self.right.as_flattened()).0);
        let (width, columns) = (right.len() / depth, left.as_chunks::<BLOCK>().0);
        for (block, out) in out.chunks_exact_mut(BLOCK * width).enumerate() {
            let rows: [&[f32]; BLOCK] =
                each(|row| if TRANSPOSED { &[][..] } else { &left[(block * BLOCK + row) * stride..][..depth] });
            for column in 0..width {
                let mut sums = [simd.splat_f32s(0.0); BLOCK];
                for inner in 0..depth {
                    let vector = right[inner * width + column];
                    for (row, sum) in sums.iter_mut().enumerate() {
                        let factor =
                            if TRANSPOSED { columns[inner * (stride / BLOCK) + block][row] } else { rows[row][inner] };
                        *sum = simd.add_f32s(*sum, simd.mul_f32s(simd.splat_f32s(factor), vector));
                    }
                }
                for (row, sum) in sums.into_iter().enumerate() {
                    out[row * width + column] = sum;
                }
            }
        }
    }
}

fn multiply<const TRANSPOSED: bool>(
    out: &mut [Vector],
    (left, stride): (&[f32], usize),
    right: &[Vector],
    depth: usize,
) {
    instructions().dispatch(Product::<TRANSPOSED> { out, left, stride, right, depth });
}

#[inline(always)]
fn add_vectors(sums: &mut [Vector], terms: &[Vector]) {
    for (sum, term) in sums.iter_mut().zip(terms) {
        // Keeps the compiler from vectorising across rows, with gathers.
        *std::hint::black_box(&mut *sum) = each(|lane| sum[lane] + term[lane]);
    }
}

impl Network {
    /// `sizes` are those of the input, the hidden layers and the output.
    pub fn new(sizes: &[usize], random: &mut Random) -> Self {
        let (mut layers, mut parameters) = (Vec::new(), Vec::new());
        for (depth, pair) in sizes.windows(2).enumerate() {
            let layer = Layer { inputs: pair[0], units: pair[1], first: parameters.len() };
            parameters.resize(layer.end(), [0.0; VECTOR]);
            let is_last = depth + 2 == sizes.len();
            let reach = (if is_last { 1.0 / layer.units as f64 } else { 3.0 } / layer.inputs as f64).sqrt();
            for (row, unit) in
                (0..layer.inputs).chain([layer.rows()]).flat_map(|row| (0..layer.units).map(move |unit| (row, unit)))
            {
                let reach = if row < layer.rows() { reach } else { f64::from(depth == 0) };
                parameters[layer.first + row * layer.vectors() + unit / VECTOR][unit % VECTOR] =
                    random.between(-reach, reach) as f32;
            }
            layers.push(layer);
        }
        let mut network = Self { mirrored: vec![Vec::new(); layers.len()], layers, parameters };
        network.refresh();
        network
    }

    fn weight(&self, layer: Layer, row: usize, unit: usize) -> f32 {
        self.parameters[layer.first + row * layer.vectors() + unit / VECTOR][unit % VECTOR]
    }

    /// How many products one point takes.
    pub fn cost(&self) -> usize {
        self.parameters.len() * VECTOR
    }

    /// Follows a change of the parameters.
    pub fn refresh(&mut self) {
        for (layer, mirrored) in self.layers.iter().zip(&mut self.mirrored).skip(1) {
            let stride = layer.inputs.next_multiple_of(VECTOR);
            mirrored.resize(layer.units * stride / VECTOR, [0.0; VECTOR]);
            let rows = self.parameters[layer.first..].as_flattened().chunks_exact(layer.vectors() * VECTOR);
            for (input, row) in rows.take(layer.inputs).enumerate() {
                mirrored.as_flattened_mut()[input..]
                    .iter_mut()
                    .step_by(stride)
                    .zip(row)
                    .for_each(|(own, weight)| *own = *weight);
            }
        }
    }

    pub fn export(&self) -> Vec<Dense> {
        let dense = |&layer: &Layer| Dense {
            weights: (0..layer.units)
                .map(|unit| (0..layer.inputs).map(|row| self.weight(layer, row, unit).into()).collect())
                .collect(),
            biases: (0..layer.units).map(|unit| self.weight(layer, layer.rows(), unit).into()).collect(),
        };
        self.layers.iter().map(dense).collect()
    }

    /// The outputs at `points`, a vector for each. The network has at most a vector of them.
    pub fn forward<'p, 'i>(&self, points: impl Iterator<Item = &'i [f32]>, pass: &'p mut Pass) -> &'p [Vector] {
        let vectors = self.layers[0].inputs.div_ceil(VECTOR);
        pass.values.resize_with(self.layers.len() + 1, Vec::new);
        pass.values[0].clear();
        for point in points {
            let first = pass.values[0].len();
            pass.values[0].resize(first + vectors, [0.0; VECTOR]);
            pass.values[0][first..].as_flattened_mut()[..point.len()].copy_from_slice(point);
        }
        let count = (pass.values[0].len() / vectors).next_multiple_of(BLOCK);
        pass.values[0].resize(count * vectors, [0.0; VECTOR]);
        vectorized(
            #[inline(always)]
            || {
                for (depth, &layer) in self.layers.iter().enumerate() {
                    let ([.., input], [output, ..]) = pass.values.split_at_mut(depth + 1) else { return };
                    output.resize(count * layer.vectors(), [0.0; VECTOR]);
                    let (weights, biases) =
                        self.parameters[layer.first..layer.end()].split_at(layer.rows() * layer.vectors());
                    let input = (input.as_flattened(), layer.inputs.next_multiple_of(VECTOR));
                    multiply::<false>(output, input, &weights[..layer.inputs * layer.vectors()], layer.inputs);
                    if depth + 1 < self.layers.len() {
                        for row in output.chunks_exact_mut(layer.vectors()) {
                            add_vectors(row, biases);
                        }
                        for sum in output.as_flattened_mut() {
                            *sum = tanh(*sum);
                        }
                    }
                }
            },
        );
        &pass.values[self.layers.len()]
    }

    /// Sets the pass's gradient, from the loss's slope at each output of the last [`Self::forward`].
    pub fn backward(&self, slopes: &[Vector], pass: &mut Pass) {
        let Pass { values, errors: [errors, earlier], gradient } = pass;
        gradient.resize(self.parameters.len(), [0.0; VECTOR]);
        slopes.clone_into(errors);
        vectorized(
            #[inline(always)]
            || {
                for (depth, &layer) in self.layers.iter().enumerate().rev() {
                    let (weights, biases) =
                        gradient[layer.first..layer.end()].split_at_mut(layer.rows() * layer.vectors());
                    let input = (values[depth].as_flattened(), layer.inputs.next_multiple_of(VECTOR));
                    multiply::<true>(weights, input, errors, slopes.len());
                    // The output's biases cancel in v.
                    if depth + 1 < self.layers.len() {
                        biases.fill([0.0; VECTOR]);
                        for row in errors.chunks_exact(layer.vectors()) {
                            add_vectors(biases, row);
                        }
                    }
                    if depth > 0 {
                        earlier.resize(values[depth].len(), [0.0; VECTOR]);
                        multiply::<false>(
                            earlier,
                            (errors.as_flattened(), layer.vectors() * VECTOR),
                            &self.mirrored[depth],
                            layer.units,
                        );
                        for (error, value) in earlier.as_flattened_mut().iter_mut().zip(input.0) {
                            *error *= 1.0 - value * value;
                        }
                        std::mem::swap(errors, earlier);
                    }
                }
            },
        );
    }
}

/// Adam.
pub struct Optimiser {
    mean: Vec<f32>,
    square: Vec<f32>,
    /// The powers of the two decay rates.
    fading: [f32; 2],
}

impl Optimiser {
    const DECAY: [f32; 2] = [0.9, 0.995];
    /// Keeps moments from becoming subnormal, which is slow.
    const FLOOR: f32 = 1e-16;

    pub fn new(network: &Network) -> Self {
        Self { mean: vec![0.0; network.cost()], square: vec![0.0; network.cost()], fading: [1.0; 2] }
    }

    pub fn step(&mut self, network: &mut Network, passes: &mut [Pass], rate: f32, decay: f32) {
        let [first, others @ ..] = passes else { return };
        self.fading = each(|moment| (self.fading[moment] * Self::DECAY[moment]).max(Self::FLOOR));
        let shrink = rate * decay;
        let rate = rate * (1.0 - self.fading[1]).sqrt() / (1.0 - self.fading[0]);
        vectorized(
            #[inline(always)]
            || {
                for other in others {
                    add_vectors(&mut first.gradient, &other.gradient);
                }
                let count = self.mean.len();
                let (parameters, gradient) =
                    (&mut network.parameters.as_flattened_mut()[..count], &first.gradient.as_flattened()[..count]);
                let (mean, square) = (&mut self.mean[..count], &mut self.square[..count]);
                for index in 0..count {
                    let blended = Self::DECAY[0] * mean[index] + (1.0 - Self::DECAY[0]) * gradient[index];
                    mean[index] = if blended.abs() > Self::FLOOR { blended } else { 0.0 };
                    square[index] = Self::DECAY[1] * square[index]
                        + (1.0 - Self::DECAY[1]) * gradient[index] * gradient[index]
                        + Self::FLOOR;
                    parameters[index] -= rate * mean[index] / square[index].sqrt() + shrink * parameters[index];
                }
            },
        );
        network.refresh();
    }
}
