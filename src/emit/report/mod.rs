//! `report.html`: one page that needs no other file. Its script draws what is listed here.

mod labels;
mod pixels;

use serde::Serialize;

pub use labels::Labels;
pub use pixels::{Runs, View};

use super::Summary;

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
