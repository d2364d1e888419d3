//! A build's output files.

use std::path::Path;

use rayon::join;

use super::folder::{self, Written};
use super::result::Build;
use super::results::Claims;
use crate::emit::boxes;
use crate::error::Error;
use crate::format::certificate::{Certificate, Contents};
use crate::kernel::check::controller::{Ranking, Ranks};
use crate::kernel::program::Controller;
use crate::passes::Pass;
use crate::passes::assign::Action;
use crate::passes::prove::{Claim, Proof};

type Files = Vec<(String, Vec<u8>)>;

impl Build {
    /// Each input by its path from the spec's folder. A spec's own name plays a part only where another file may use it.
    pub(super) fn named_inputs(&self) -> impl Iterator<Item = (String, &[u8])> {
        let folder = self.inputs.first().and_then(|spec| spec.0.parent()).unwrap_or(Path::new(""));
        self.inputs.iter().map(move |(path, bytes)| match self.inputs.len() {
            1 => ("spec.rav".to_owned(), &bytes[..]),
            _ => (Certificate::key(path.strip_prefix(folder).unwrap_or(path)), &bytes[..]),
        })
    }

    fn ranking(&self) -> Option<Ranking> {
        let map = self.cell_map()?;
        let (strategy, proof) = self.results.ranks()?;
        let no_proof = Proof::default();
        let proof = proof.unwrap_or(&no_proof);
        let horizon = self.spec.requirements.horizon.unwrap_or(Claim::UNBOUNDED);
        let rank = |rank: u32| match rank {
            Action::UNSAFE => Ranks::UNCERTIFIED,
            _ if rank > horizon => Ranks::SAFE,
            _ => rank as i32,
        };
        let flowing = (0..strategy.len()).filter(|_| map.plant.system.flow.is_some());
        Some(Ranking {
            parts: self.parts.clone(),
            strides: map.layout.strides.clone(),
            hidden: self.summary.networks.as_ref().map_or_else(Vec::new, |networks| networks.hidden.clone()),
            cells: strategy.iter().map(|action| rank(action.rank)).collect(),
            refined: proof.cells.clone(),
            splits: proof.splits.0.clone(),
            pieces: proof.ranks.iter().copied().map(rank).collect(),
            clear: flowing
                .map(|cell| if map.labelling.blocked.contains(map.layout, cell) { Ranks::UNCERTIFIED } else { 0 })
                .collect(),
        })
    }

    fn certificate(&self) -> Certificate {
        // However a spec's lines end, it gives the same bytes.
        let contents = |(index, (name, bytes)): (usize, (String, &[u8]))| match index == 0 || name.ends_with(".rav") {
            true => (name, Contents::Text(encoding_rs::UTF_8.decode(bytes).0.replace("\r\n", "\n"))),
            false => (name, Contents::new(bytes)),
        };
        let regions = self.claims.attractors.iter().map(|own| (own.name.clone(), own.result.attraction.clone()));
        Certificate {
            version: Certificate::VERSION,
            spec: self.named_inputs().next().map(|spec| spec.0).unwrap_or_default(),
            files: self.named_inputs().enumerate().map(contents).collect(),
            controller: self.ranking(),
            lyapunov: regions.collect(),
        }
    }

    fn claim_files(&self) -> Files {
        let system = &self.spec.plant.system;
        let Claims { attractors, stabilities, .. } = &self.claims;
        let regions =
            attractors.iter().map(|own| (format!("{}.onnx", own.name), own.export.program(system).to_onnx("region")));
        regions
            .chain(stabilities.iter().map(|(name, own)| (format!("{name}.csv"), boxes::csv(&system.states, own))))
            .collect()
    }

    fn exports(&self) -> (Files, Option<usize>) {
        if self.controller().is_none() && self.summary.until < Pass::Prove {
            return Default::default();
        }
        let exports =
            || join(|| self.controller().map(Controller::to_c), || self.controller().map(Controller::to_onnx));
        let certificate = || serde_json::to_vec(&self.certificate()).unwrap_or_default();
        let all = || join(exports, || join(certificate, || join(|| self.report(), || self.claim_files())));
        let ((c, onnx), (certificate, (report, claims))) =
            self.pool.as_ref().map_or_else(all, |pool| pool.install(all));
        let table_bytes = c.as_ref().map(|c| c.table_bytes);
        let controller = onnx.into_iter().zip(c).flat_map(|(onnx, c)| {
            [("controller.onnx", onnx), ("controller.c", c.source.into()), ("controller.h", c.header.into())]
        });
        let summary = format!("{:#}\n", serde_json::json!(self.summary)).into_bytes();
        let always =
            [("summary.json", summary), ("report.html", report.into_bytes()), (Certificate::FILE, certificate)];
        let named = |(name, contents): (&str, Vec<u8>)| (name.to_owned(), contents);
        (controller.map(named).chain(claims).chain(always.map(named)).collect(), table_bytes)
    }

    /// The name and the contents of each output file. There are none before `compose`.
    pub fn files(&self) -> Vec<(String, Vec<u8>)> {
        self.exports().0
    }

    /// Writes [`Self::files`] and their checksums into `folder`, in the place of an earlier output.
    ///
    /// It changes nothing if that would cost a file that rav did not write, or one that was edited or is write-protected.
    pub fn write(&self, folder: impl AsRef<Path>) -> Result<Written, Error> {
        let (files, table_bytes) = self.exports();
        let inputs: Vec<_> = self.inputs.iter().map(|input| &input.0).chain(&self.demonstrations).collect();
        let written = folder::replace(folder.as_ref(), &files, &inputs, self.pool.as_deref())?;
        Ok(Written { table_bytes, ..written })
    }
}
