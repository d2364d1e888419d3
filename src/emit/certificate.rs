//! `certificate.json`: the spec, and all that a check needs beside the other output files.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::model::basin::Basin;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    Text(String),
    Base64(String),
}

impl Contents {
    pub fn new(bytes: &[u8]) -> Self {
        std::str::from_utf8(bytes)
            .map_or_else(|_| Self::Base64(STANDARD.encode(bytes)), |text| Self::Text(text.to_owned()))
    }

    pub fn bytes(&self) -> Option<Vec<u8>> {
        match self {
            Self::Text(text) => Some(text.as_bytes().to_vec()),
            Self::Base64(text) => STANDARD.decode(text).ok(),
        }
    }
}

/// Ranks, as pairs of a rank and how often it repeats.
///
/// A rank is the most steps to the goal, and so 0 inside it, or one of the two marks.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ranks(pub Vec<(i32, u32)>);

impl Ranks {
    pub const UNCERTIFIED: i32 = -1;
    /// Safe, with no bound on the steps.
    pub const SAFE: i32 = -2;

    pub fn count(&self) -> u64 {
        self.0.iter().map(|run| u64::from(run.1)).sum()
    }

    pub fn iter(&self) -> impl Iterator<Item = i32> {
        self.0.iter().flat_map(|&(rank, count)| std::iter::repeat_n(rank, count as usize))
    }
}

impl FromIterator<i32> for Ranks {
    fn from_iter<I: IntoIterator<Item = i32>>(ranks: I) -> Self {
        let mut runs: Vec<(i32, u32)> = Vec::new();
        for rank in ranks {
            match runs.last_mut() {
                Some((last, count)) if *last == rank => *count += 1,
                _ => runs.push((rank, 1)),
            }
        }
        Self(runs)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Ranking {
    /// For each state, into how many equal parts each of the spec's cells is cut. An axis that it leaves out has one.
    pub parts: Vec<usize>,
    /// For each state, what a step to the next cell adds to a cell's number.
    pub strides: Vec<usize>,
    /// The local networks' hidden layers.
    pub hidden: Vec<usize>,
    pub cells: Ranks,
    /// The cells, rising, whose pieces have ranks of their own.
    pub refined: Vec<usize>,
    /// The axes on which those are halved, in order. A piece's number has a bit for each, the first highest.
    pub splits: Vec<usize>,
    pub pieces: Ranks,
    /// For a true flow, 0 for each cell that it may pass through between samples, and else the mark for uncertified.
    pub clear: Ranks,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    pub version: u32,
    /// The spec's name among `files`.
    pub spec: String,
    /// The spec and the files that it names, by their paths from its folder.
    pub files: BTreeMap<String, Contents>,
    pub controller: Option<Ranking>,
    pub lyapunov: BTreeMap<String, Basin>,
}

impl Certificate {
    pub const VERSION: u32 = 2;
    pub const FILE: &str = "certificate.json";

    /// The same name for a path on every system.
    pub fn key(path: &Path) -> String {
        let parts = path.components().filter(|part| *part != Component::CurDir);
        let parts: Vec<_> = parts
            .map(|part| if part == Component::RootDir { "".into() } else { part.as_os_str().to_string_lossy() })
            .collect();
        parts.join("/")
    }
}
