//! When an output lies in its box of laws: the proof, and the same constraints in floats for the solver.
//!
//! In a region the output is `k · z + β`. With κ the allowed gains nearest to `k`, that is the law
//! `κ · (z + origin) + b` for `b = β - k · origin + (k - κ) · (z + origin)`. So it is enough that this
//! `b` stays among the offsets, which also gives a gain of no width some room.

use super::budgets::CLEARANCE;
use super::regions::Regions;
use crate::kernel::arithmetic::Interval;
use crate::passes::train::Limits;

/// Whether `row`, evaluated with an error of at most `error`, is a law of the box at every point.
pub fn holds(regions: &Regions, row: &[f64], limits: &Limits, input: usize, error: f64) -> bool {
    let (reads, bias) = (regions.width - 1, Interval::point(row[regions.features]));
    let allows_zero = |read| limits.gain(input, read).contains(Interval::ZERO);
    if error == 0.0 && row[..regions.features].iter().all(|&weight| weight == 0.0) && (0..reads).all(allows_zero) {
        return limits.offset(input).contains(bias);
    }
    regions.iter().all(|maps| {
        let entry = |index: usize| {
            maps.chunks_exact(regions.width)
                .zip(row)
                .fold(Interval::ZERO, |sum, (map, &weight)| sum + Interval::point(weight) * map[index])
        };
        let offset = (0..reads).fold(bias + entry(reads) + Interval::symmetric(error), |offset, read| {
            let (slope, gain, origin) = (entry(read), limits.gain(input, read), limits.origin(input, read));
            let excess = (Interval::point(gain.lo) - slope).max(slope - Interval::point(gain.hi)).max(Interval::ZERO);
            offset - slope * origin + Interval::symmetric(excess.hi) * (Interval::symmetric(1.0) + origin)
        });
        limits.offset(input).contains(offset)
    })
}

/// The constraint `normal · row <= bound` that `row` breaks most, with offsets kept `margin` inside.
pub fn worst_violation(
    regions: &Regions,
    row: &[f64],
    limits: &Limits,
    input: usize,
    margin: f64,
) -> Option<(Vec<f64>, f64)> {
    let (width, reads) = (regions.width, regions.width - 1);
    let (offsets, reach) = (limits.offset(input), limits.reach(input));
    let margin = margin + CLEARANCE * offsets.width();
    // A constraint mixes the entries of a region's map: its slopes, then its constant.
    let mut worst = (0.1 * CLEARANCE * offsets.width(), None);
    let (mut map, mut mix) = (vec![0.0; width], vec![0.0; width]);
    for maps in regions.iter() {
        for (index, entry) in map.iter_mut().enumerate() {
            let bias = if index == reads { row[regions.features] } else { 0.0 };
            *entry = maps.chunks_exact(width).zip(row).fold(bias, |sum, (map, weight)| sum + weight * map[index].mid());
        }
        let mut consider = |mix: &[f64], bound: f64| {
            let excess = mix.iter().zip(&map).fold(-bound, |sum, (a, b)| sum + a * b);
            if excess > worst.0 {
                worst = (excess, Some((maps, mix.to_vec(), bound)));
            }
        };
        for (sign, end) in [(1.0, offsets.hi), (-1.0, offsets.lo)] {
            let mut bound = sign * end - margin;
            mix[reads] = sign;
            for read in 0..reads {
                let (gain, origin) = (limits.gain(input, read), limits.origin(input, read).mid());
                let borrowed = if gain.width() > CLEARANCE * reach {
                    0.0
                } else {
                    (1.0 + origin.abs()).copysign(map[read] - gain.mid())
                };
                mix[read] = borrowed - sign * origin;
                bound += borrowed * gain.mid();
            }
            consider(&mix, bound);
            for read in (0..reads).filter(|&read| limits.gain(input, read).width() > CLEARANCE * reach) {
                mix.fill(0.0);
                mix[read] = sign;
                consider(
                    &mix,
                    sign * if sign > 0.0 { limits.gain(input, read).hi } else { limits.gain(input, read).lo },
                );
            }
        }
    }
    worst.1.map(|(maps, mix, bound)| {
        let along = |map: &[Interval]| map.iter().zip(&mix).map(|(entry, share)| entry.mid() * share).sum();
        (maps.chunks_exact(width).map(along).chain([mix[reads]]).collect(), bound)
    })
}
