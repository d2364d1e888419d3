//! A `stability` block's proven boxes, as CSV.

use std::fmt::Write;

use rayon::prelude::*;
use rustc_hash::FxHashMap;

use crate::analyses::stability::Stable;
use crate::kernel::{Piece, State};

const ROWS_PER_TASK: usize = 1 << 14;

/// Each end is written with the fewest digits that give its float back.
pub fn csv(states: &[State], stable: &Stable) -> Vec<u8> {
    let ranges: Vec<_> = states.iter().map(State::range).collect();
    let rows = |(pieces, labels): (&[u32], &[i64])| {
        let (mut text, mut sides) = (String::new(), FxHashMap::default());
        for (piece, label) in pieces.chunks(ranges.len()).zip(labels) {
            for (axis, &code) in piece.iter().enumerate() {
                let side = Piece::side(code, ranges[axis]);
                text += sides.entry((axis, code)).or_insert_with(|| format!("{:?},{:?},", side.lo, side.hi));
            }
            writeln!(text, "{label}").ok();
        }
        text
    };
    let chunks = stable.pieces.par_chunks(ROWS_PER_TASK * ranges.len()).zip(stable.labels.par_chunks(ROWS_PER_TASK));
    let parts: Vec<_> = rayon::iter::once(crate::format::boxes_header(states) + "\n").chain(chunks.map(rows)).collect();
    parts.concat().into_bytes()
}
