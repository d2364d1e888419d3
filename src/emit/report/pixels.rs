//! Pictures, packed for the page.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

/// Bytes, as base64 of runs: a value, then its count in groups of seven bits, the lowest first.
#[derive(Serialize)]
pub struct Runs(String);

impl Runs {
    pub fn new(bytes: &[u8]) -> Self {
        let mut packed = Vec::new();
        for run in bytes.chunk_by(|a, b| a == b) {
            packed.push(run[0]);
            prost::encoding::encode_varint(run.len() as u64, &mut packed);
        }
        Self(STANDARD.encode(packed))
    }
}

/// Pixels over two states, row by row from the bottom.
#[derive(Serialize)]
pub struct View {
    pub axes: [usize; 2],
    pub size: usize,
    pub layers: Vec<Runs>,
}
