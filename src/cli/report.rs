//! A build's result, for people and for programs.

use indicatif::{HumanBytes, HumanCount};
use rav::emit::text::percent;
use rav::{Build, ClaimReport, Pass, Summary, Verdict, Written};

/// One line: the summary, what each pass did, and what changed.
pub fn json(build: &Build, written: &Written, ir: Option<String>) -> String {
    let mut object = serde_json::json!(build.summary);
    object["passes"] = serde_json::json!(build.passes);
    if !build.claim_reports.is_empty() {
        object["claims"] = serde_json::json!(build.claim_reports);
    }
    if let Some(change) = build.change {
        object["change"] = serde_json::json!(change);
    }
    if let Some(bytes) = written.table_bytes {
        object["table_bytes"] = bytes.into();
    }
    if !written.removed.is_empty() {
        object["removed"] = written.removed.iter().map(|path| path.to_string_lossy()).collect();
    }
    if let Some(ir) = ir {
        object["ir"] = ir.into();
    }
    format!("{object}\n")
}

/// What became of the earlier output, beside being replaced.
pub fn losses(written: &Written) -> String {
    let removed =
        written.removed.iter().map(|path| format!("removed {}, which an earlier build wrote\n", path.display()));
    let kept = written.previous.iter().map(|copies| {
        format!("the earlier output had no checksums to show edits, so a copy is in {}\n", copies.display())
    });
    removed.chain(kept).collect()
}

pub fn text(build: &Build, written: &Written) -> String {
    let Summary { verdict, until, cells, reaching_share, max_steps, networks, .. } = &build.summary;
    let count = |cells: usize| HumanCount(cells as u64).to_string();
    let mut lines = vec![format!("{:<13} {:>8} {:>11} {:>11}", "pass", "seconds", "computed", "reused")];
    lines.extend(build.passes.iter().map(|pass| {
        format!("{:<13} {:>8.3} {:>11} {:>11}", pass.name, pass.seconds, count(pass.computed), count(pass.reused))
    }));
    lines.extend(build.claim_reports.iter().map(|ClaimReport { name, seconds, reused }| {
        format!("{name:<13} {seconds:>8.3} {:>width$}", "all", width = if *reused { 23 } else { 11 })
    }));
    lines.push(String::new());
    let mut add = |label: &str, text: String| lines.push(format!("{label:<9} {text}"));
    let safe = if *until >= Pass::SafeFixpoint { format!(", {} safe", count(cells.safe)) } else { String::new() };
    if cells.total > 0 {
        add(
            "cells",
            format!(
                "{} in all: {} obstacle, {} goal{safe}",
                count(cells.total),
                count(cells.obstacle),
                count(cells.goal)
            ),
        );
    }
    if cells.goal > 0 && *until >= Pass::Assign {
        let percent = percent(*reaching_share, 1);
        add(
            "reaching",
            format!("{} cells, {percent} of the safe volume, within {max_steps} steps", count(cells.reaching)),
        );
    }
    if let Some(centre) = build.summary.blocking_cycle.first() {
        let state: Vec<_> =
            build.summary.states.iter().zip(centre).map(|(name, x)| format!("{name} = {x:.3}")).collect();
        add("blocked", format!("the rest may cycle, as through the cell at {}", state.join(", ")));
    }
    if let Some(change) = build.change {
        add("change", format!("{} cells gained a guarantee and {} lost one", count(change.gained), count(change.lost)));
    }
    if let Some(networks) = networks {
        add(
            "networks",
            format!(
                "{} with hidden layers {:?}; {} cells repaired",
                count(networks.count),
                networks.hidden,
                count(networks.repaired)
            ),
        );
        let (mean, most) = (100.0 * networks.mean_projection, 100.0 * networks.max_projection);
        add("projected", format!("by {mean:.1}% of a partition's reach on average, and {most:.1}% at most"));
    }
    for (name, own) in &build.summary.lyapunov {
        let [share, quadratic, simulated] =
            [own.share, own.quadratic_share, own.simulated_share].map(|share| percent(share, 2));
        add(
            "region",
            format!(
                "`{name}` is an estimated {share} of the range; the quadratic's is {quadratic}, and {simulated} converges in simulation"
            ),
        );
    }
    for (name, own) in &build.summary.stability {
        add("stable", format!("`{name}` on {} of the range, in {} boxes", percent(own.share, 3), count(own.boxes)));
        let labels: Vec<_> =
            own.labels.iter().map(|(label, &share)| format!("{label}: {}", percent(share, 2))).collect();
        add("labels", labels.join(", "));
    }
    for (index, (path, bytes)) in written.files.iter().enumerate() {
        add(if index == 0 { "wrote" } else { "" }, format!("{} ({})", path.display(), HumanBytes(*bytes as u64)));
    }
    if let Some(bytes) = written.table_bytes {
        add("tables", format!("{} in the compiled controller.c", HumanBytes(bytes as u64)));
    }
    let verdict = match verdict {
        Verdict::Proven => "proven".to_owned(),
        Verdict::Violated => "violated".to_owned(),
        Verdict::Unproven if build.diagnostics.has_errors() => "unproven".to_owned(),
        Verdict::Unproven => format!("nothing failed up to {until}"),
    };
    add("verdict", verdict);
    lines.extend(build.summary.chosen_partitions.iter().map(|text| {
        format!("\n// The compiler chose these axes. Put them in the spec to keep them.\n{}", text.trim_end())
    }));
    lines.join("\n") + "\n"
}
