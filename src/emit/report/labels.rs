//! A `stability` block's boxes, as pixels.

use serde::Serialize;

use super::{Runs, View};
use crate::analyses::stability::Stable;
use crate::kernel::views;
use crate::parallel::in_tasks;

/// Labels past the commonest this many share a colour.
const MAX_LABELS: usize = 9;

#[derive(Serialize)]
pub struct Labels {
    pub name: String,
    /// The commonest labels, rising.
    pub labels: Vec<i64>,
    /// The position in `labels` of the one that takes most of a pixel, the percentage of it that is proven, and
    /// eight times the binary logarithm of the boxes that the whole view would hold at that pixel's density.
    pub views: Vec<View>,
}

/// Sums of values over rectangles of pixels, each added in constant time.
#[derive(Clone)]
struct Sums(Vec<f64>, usize);

impl Sums {
    fn add(&mut self, [[left, right], [bottom, top]]: [[usize; 2]; 2], value: f64) {
        for (column, row, sign) in [(left, bottom, 1.0), (right, bottom, -1.0), (left, top, -1.0), (right, top, 1.0)] {
            self.0[row * (self.1 + 1) + column] += sign * value;
        }
    }

    fn pixels(self) -> Vec<f64> {
        let (mut pixels, size) = (vec![0.0; self.1 * self.1], self.1);
        for (row, differences) in self.0.chunks(size + 1).take(size).enumerate() {
            let mut sum = 0.0;
            for column in 0..size {
                sum += differences[column];
                pixels[row * size + column] = sum + if row > 0 { pixels[(row - 1) * size + column] } else { 0.0 };
            }
        }
        pixels
    }
}

fn view(stable: &Stable, labels: &[i64], axes: [usize; 2], bits: u32) -> View {
    let (size, empty) = (1 << bits, Sums(vec![0.0; ((1 << bits) + 1) * ((1 << bits) + 1)], 1 << bits));
    let (mut shares, mut boxes) = (vec![empty.clone(); labels.len() + 1], empty);
    for (piece, label) in stable.boxes() {
        let span = |side: usize| {
            let code = if side == 1 && axes[0] == axes[1] { 1 } else { u64::from(piece[axes[side]]) };
            let first = (((code - (1 << code.ilog2())) << bits) >> code.ilog2()) as usize;
            [first, first + (size >> code.ilog2().min(bits))]
        };
        let spans = [span(0), span(1)];
        let per_pixel = (size * size) as f64 / spans.iter().map(|[first, end]| (end - first) as f64).product::<f64>();
        let volume = 0.5_f64.powi(piece.iter().map(|code| code.ilog2() as i32).sum());
        shares[labels.binary_search(&label).unwrap_or(labels.len())].add(spans, volume * per_pixel);
        boxes.add(spans, per_pixel);
    }
    let shares: Vec<_> = shares.into_iter().map(Sums::pixels).collect();
    let commonest = |pixel: usize| {
        (0..shares.len()).max_by(|&a, &b| shares[a][pixel].total_cmp(&shares[b][pixel])).unwrap_or(0) as u8
    };
    let proven = |pixel: usize| (100.0 * shares.iter().map(|own| own[pixel]).sum::<f64>() + 1e-6) as u8;
    // The bits of a float are about its logarithm, on every machine.
    let density = |count: f64| ((count.max(1.0).to_bits() >> 49) - (1023 << 3)).min(255) as u8;
    let layers: [Vec<u8>; 3] = [
        (0..size * size).map(commonest).collect(),
        (0..size * size).map(proven).collect(),
        boxes.pixels().into_iter().map(density).collect(),
    ];
    View { axes, size, layers: layers.iter().map(|layer| Runs::new(layer)).collect() }
}

impl Labels {
    pub fn new(name: &str, stable: &Stable, states: usize) -> Self {
        let mut labels: Vec<_> = stable.shares.keys().copied().collect();
        labels.sort_by(|a, b| stable.shares[b].total_cmp(&stable.shares[a]));
        labels.truncate(MAX_LABELS);
        labels.sort_unstable();
        let bits = if states <= 2 { 8 } else { 7 };
        let views = in_tasks(&views(states), 1, || (), |(), axes| view(stable, &labels, axes[0], bits));
        Self { name: name.to_owned(), labels, views }
    }
}
