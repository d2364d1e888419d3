//! `certificate.json`: the spec, and all that a check needs beside the other output files.

use std::collections::BTreeMap;
use std::path::{Component, Path};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};

use crate::kernel::check::controller::Ranking;
use crate::kernel::lyapunov::RegionOfAttraction;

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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Certificate {
    pub version: u32,
    /// The spec's name among `files`.
    pub spec: String,
    /// The spec and the files that it names, by their paths from its folder.
    pub files: BTreeMap<String, Contents>,
    pub controller: Option<Ranking>,
    pub lyapunov: BTreeMap<String, RegionOfAttraction>,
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
