//! `report.html`: one page that needs no other file. Its script draws what is listed here.

mod labels;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::Serialize;

pub use labels::Labels;

use super::Summary;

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

/// A cell's kind is its status, or one of these.
pub mod kind {
    pub const OBSTACLE: u8 = 4;
    pub const PARTLY_SAFE: u8 = 5;
    pub const PARTLY_REACHING: u8 = 6;
}

#[derive(Serialize)]
pub struct Cells {
    pub cuts: Vec<Vec<f64>>,
    pub strides: Vec<usize>,
    pub kinds: Runs,
}

/// Pixels over two states, row by row from the bottom.
#[derive(Serialize)]
pub struct View {
    pub axes: [usize; 2],
    pub size: usize,
    pub layers: Vec<Runs>,
}

#[derive(Serialize)]
pub struct Region {
    pub name: String,
    pub ranges: Vec<[f64; 2]>,
    /// v in hundredths of the level, the same for the quadratic, and whether a simulation converges.
    pub views: Vec<View>,
}

#[derive(Serialize)]
pub struct Report<'r> {
    pub summary: &'r Summary,
    pub files: Vec<String>,
    pub messages: Vec<String>,
    pub assumptions: Vec<String>,
    pub ranges: Vec<[f64; 2]>,
    pub periodic: Vec<bool>,
    pub cells: Option<Cells>,
    pub trajectories: Vec<Vec<Vec<f32>>>,
    pub regions: Vec<Region>,
    pub labels: Vec<Labels>,
}

impl Report<'_> {
    pub fn to_html(&self) -> String {
        // Without a `<`, no text can end the element that holds it.
        let data = serde_json::to_string(self).unwrap_or_default().replace('<', "\\u003c");
        format!(
            include_str!("page.html"),
            style = include_str!("page.css"),
            data = data,
            script = include_str!("page.js")
        )
    }
}
