//! Tells which files of an output folder rav wrote, and whether they have changed since.

use std::collections::BTreeSet;
use std::path::Path;

use prost::Message;
use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::{Map, Value};

use crate::digest::Digest;
use crate::format::certificate::Certificate;

const SUMMARY: &str = "summary.json";
const MAX_LIST_BYTES: u64 = 64 << 20;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Origin {
    /// It holds nothing but what rav wrote.
    Unchanged,
    /// It bears rav's mark, but has no checksum to tell whether it was edited.
    Marked,
    Edited,
    Foreign,
}

/// The names and digests of the files that rav wrote. While a file is being replaced, it has two.
#[derive(Default)]
pub(super) struct Checksums(BTreeSet<(String, String)>);

impl FromIterator<(String, Digest)> for Checksums {
    fn from_iter<I: IntoIterator<Item = (String, Digest)>>(files: I) -> Self {
        Self(files.into_iter().map(|(name, digest)| (name, digest.to_string())).collect())
    }
}

impl Checksums {
    pub const FILE: &str = ".rav-checksums";
    const HEADER: &str = "# The files that rav wrote here. It replaces them only while they are unchanged.";

    pub fn read(folder: &Path) -> Self {
        let bytes = crate::file::read(&folder.join(Self::FILE), MAX_LIST_BYTES).unwrap_or_default();
        let text = String::from_utf8_lossy(&bytes);
        let entries = text.lines().filter_map(|line| line.split_once("  "));
        Self(entries.map(|(digest, name)| (name.to_owned(), digest.to_owned())).collect())
    }

    pub fn text(&self) -> String {
        let lines: String = self.0.iter().map(|(name, digest)| format!("{digest}  {name}\n")).collect();
        format!("{}\n{lines}", Self::HEADER)
    }

    /// With a second digest for each of these files that `next` lists too.
    pub fn with_successors(&self, next: &Self) -> Self {
        Self(self.0.iter().chain(next.0.iter().filter(|(name, _)| self.lists(name))).cloned().collect())
    }

    pub fn lists(&self, name: &str) -> bool {
        self.0.iter().any(|entry| entry.0 == name)
    }

    /// Where the file `name` with these `bytes` comes from. `new` is what is about to replace it.
    pub fn origin(&self, name: &str, bytes: &[u8], new: Option<&[u8]>) -> Origin {
        let is_known = |bytes: &[u8]| {
            new == Some(bytes) || self.0.contains(&(name.to_owned(), Digest::of_bytes(bytes).to_string()))
        };
        // Git may have converted the line endings.
        let is_converted = || str::from_utf8(bytes).is_ok_and(|text| is_known(text.replace("\r\n", "\n").as_bytes()));
        let is_own_list = name == Self::FILE && bytes.starts_with(Self::HEADER.as_bytes());
        if is_own_list || is_known(bytes) || is_converted() {
            Origin::Unchanged
        } else if self.lists(name) {
            Origin::Edited
        } else if is_marked(name, bytes) {
            Origin::Marked
        } else {
            Origin::Foreign
        }
    }
}

fn has_fields(json: &[u8], fields: &[&str]) -> bool {
    serde_json::from_slice::<std::collections::BTreeMap<String, IgnoredAny>>(json)
        .is_ok_and(|object| fields.iter().all(|field| object.contains_key(*field)))
}

/// Whether a file has what rav puts into each of its kind, in every format.
fn is_marked(name: &str, bytes: &[u8]) -> bool {
    #[derive(Message)]
    struct OnnxModel {
        #[prost(string, tag = "2")]
        producer_name: String,
    }
    let mut lines = bytes.split(|&byte| byte == b'\n').map(<[u8]>::trim_ascii_end);
    match name.rsplit('.').next() {
        _ if name == SUMMARY => has_fields(bytes, &["version", "verdict", "until", "cells"]),
        _ if name == Certificate::FILE => has_fields(bytes, &["version", "spec", "files"]),
        Some("c" | "h") => bytes.starts_with(b"/* Written by rav, format "),
        Some("onnx") => OnnxModel::decode(bytes).is_ok_and(|model| model.producer_name == "rav"),
        Some("html") => lines.any(|line| line.starts_with(br#"<meta name="generator" content="rav, format "#)),
        Some("csv") => lines.next().is_some_and(|header| header.ends_with(b"_high,label")),
        _ => false,
    }
}

/// The files that the build of the folder's summary may have written, beside those that every build writes.
pub(super) fn summarised_names(folder: &Path) -> Vec<String> {
    #[derive(Default, Deserialize)]
    #[serde(default)]
    struct Summary {
        cells: Value,
        lyapunov: Map<String, Value>,
        stability: Map<String, Value>,
    }
    let bytes = crate::file::read(&folder.join(SUMMARY), MAX_LIST_BYTES).unwrap_or_default();
    let summary: Summary = serde_json::from_slice(&bytes).unwrap_or_default();
    let has_controller = summary.cells["total"].as_u64().is_some_and(|cells| cells > 0);
    let controller = ["onnx", "c", "h"].iter().filter(|_| has_controller).map(|ending| format!("controller.{ending}"));
    let regions = summary.lyapunov.keys().map(|name| format!("{name}.onnx"));
    let labels = summary.stability.keys().map(|name| format!("{name}.csv"));
    controller.chain(regions).chain(labels).collect()
}
