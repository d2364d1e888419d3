//! What a build says about the lines of its spec.

use indicatif::HumanCount;
use serde::Serialize;

use super::Picture;
use crate::diagnostic::Diagnostic;
use crate::emit::text::percent;
use crate::output::CellMap;
use crate::passes::classify::{Membership, classify};
use crate::span::Span;
use crate::spec::Spec;
use crate::{Build, Pass, Status, Summary, Verdict};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Stage {
    /// The text has errors, or is past a limit.
    Invalid,
    /// Nothing is known of this text yet.
    Building,
    /// The sets are known for any network. The proof for the trained ones may add to them.
    Proving,
    #[serde(untagged)]
    Done(Verdict),
}

/// A remark on the item whose name or keyword is at `span`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Note {
    pub span: Span,
    pub text: String,
}

#[derive(Clone, Debug)]
pub struct Results {
    pub stage: Stage,
    /// The certified share, in words.
    pub headline: String,
    pub notes: Vec<Note>,
    /// Those of the check and of the whole build. Absent before that ends, since `prove` may yet certify `start`.
    pub diagnostics: Option<Vec<Diagnostic>>,
    pub chosen_partitions: Option<String>,
    pub picture: Option<Picture>,
}

impl Results {
    pub(super) fn invalid(diagnostics: Vec<Diagnostic>) -> Self {
        let (headline, notes, diagnostics) = (String::new(), Vec::new(), Some(diagnostics));
        Self { stage: Stage::Invalid, headline, notes, diagnostics, chosen_partitions: None, picture: None }
    }

    /// Absent if `is_wanted` turns false on the way.
    pub(super) fn new(build: &Build, spec: &Spec, axes: [usize; 2], is_wanted: impl Fn() -> bool) -> Option<Self> {
        let is_done = build.summary.until == Pass::Prove;
        let mut results = Self {
            stage: if is_done { Stage::Done(build.summary.verdict) } else { Stage::Proving },
            diagnostics: is_done.then(|| build.diagnostics.list.clone()),
            chosen_partitions: build.summary.chosen_partitions.clone(),
            ..Self::invalid(Vec::new())
        };
        if let Some(map) = build.cell_map() {
            results.note_share(build, spec, Picture::new(map, axes));
            results.note_obstacles(map, spec, is_wanted)?;
        }
        if is_done {
            results.note_claims(&build.summary, spec);
        }
        Some(results)
    }

    fn note_share(&mut self, build: &Build, spec: &Spec, picture: Picture) {
        let bound = if self.stage == Stage::Proving { "at least " } else { "" };
        let (safe, reaching) = (percent(picture.share(Status::Safe), 1), percent(picture.share(Status::Reaching), 1));
        let mut places: Vec<_> = spec.requirements.goals.iter().map(|goal| goal.span).collect();
        if places.is_empty() {
            self.headline = format!("{safe} of all states stay safe");
            places.push(spec.requirements.starts.first().map_or(spec.places.dynamics, |start| start.span));
        } else {
            let goal = if places.len() == 1 { "the goal" } else { "a goal" };
            self.headline = format!("{bound}{reaching} of all states reach {goal}");
            if bound.is_empty() && build.summary.max_steps > 0 {
                self.headline += &format!(", within {} steps", build.summary.max_steps);
            }
        }
        self.notes.extend(places.into_iter().map(|span| Note { span, text: self.headline.clone() }));
        self.picture = Some(picture);
    }

    fn note_obstacles(&mut self, map: CellMap, spec: &Spec, is_wanted: impl Fn() -> bool) -> Option<()> {
        // The rows of one item follow each other.
        for rows in spec.requirements.obstacles[..spec.requirements.obstacles.len() - spec.requirements.margins]
            .chunk_by(|a, b| a.span == b.span)
        {
            is_wanted().then_some(())?;
            let conditions: Vec<_> = rows.iter().map(|row| row.condition.clone()).collect();
            let blocked = classify(&map.plant.grid, map.layout, &conditions, Membership::Overlaps).count();
            let [blocked, total] = [blocked, map.layout.cells()].map(|cells| HumanCount(cells as u64));
            self.notes.push(Note { span: rows[0].span, text: format!("blocks {blocked} of {total} cells") });
        }
        Some(())
    }

    fn note_claims(&mut self, summary: &Summary, spec: &Spec) {
        // A region is proven, but its share is counted on samples.
        let regions = spec.attractions.iter().filter_map(|own| {
            let share = percent(summary.lyapunov.get(&own.name)?.share, 1);
            Some(Note { span: own.span, text: format!("about {share} of all states are proven to be attracted") })
        });
        let labels = spec.stabilities.iter().filter_map(|own| {
            let share = percent(summary.stability.get(&own.name)?.share, 1);
            Some(Note { span: own.span, text: format!("{share} of all states have a proven label") })
        });
        self.notes.extend(regions.chain(labels));
        self.headline = self.notes.first().map_or(String::new(), |note| note.text.clone());
    }
}
