//! `stability` blocks whose true shares are known.

use crate::common::{build, edited, unwrapped, verified};
use rav::Verdict;

const SQUARE: &str = "state x in [-1, 1]\nstate y in [-1, 1]\n";

#[test]
fn shares_approach_the_true_ones_from_below() {
    let quarter_disc = std::f64::consts::PI / 16.0;
    for (label, truth) in [
        ("x^2 + y^2 < 0.25", vec![1.0 - quarter_disc, quarter_disc]),
        ("argmin(x^2 + y^2, 0.25)", vec![quarter_disc, 1.0 - quarter_disc]),
        ("argmax(0, x, y, -5, -6, -7, -8, -9, -10, abs(x) - 0.5)", vec![0.125, 0.375, 0.34375, 0.15625]),
        ("(if x > 0.1 then 2 else 0) + sign(y - 0.2)", vec![0.33, 0.49, 0.18]),
    ] {
        let stable = verified(&format!("{SQUARE}stability s {{ label: {label}, min_width: 0.004 }}"));
        let shares: Vec<_> = stable.summary.stability["s"].labels.values().copied().collect();
        assert!(
            shares.len() == truth.len()
                && shares.iter().zip(truth).all(|(own, truth)| (truth - 0.01..=truth).contains(own)),
            "{label}: {shares:?}"
        );
    }
}

#[test]
fn coverage_stops_the_mesh_or_fails_the_build() {
    let text = format!("{SQUARE}stability s {{ label: x^2 + y^2 < 0.25, coverage: 0.9 }}");
    let early = verified(&text);
    assert!(early.summary.verdict == Verdict::Proven && early.summary.stability["s"].bounded < 20_000);
    assert!(unwrapped(&edited(&text, "0.9", "0.999, min_width: 0.1")).contains("no box is left to halve"));
    let limited = build(&edited(&text, "0.9", "0.999999, budget: 5000"));
    assert!(
        limited.summary.verdict == Verdict::Unproven && (5000..5200).contains(&limited.summary.stability["s"].bounded)
    );
    assert!(unwrapped(&edited(&text, "< 0.25", "- 0.25")).contains("a label must be a whole number"));
}

/// The scores tie on the left half, where no halving can prove a box.
#[test]
fn a_budget_goes_where_boxes_can_be_proven() {
    let label = "argmin(sin(x) * sin(y) + max(0, x) * sin(40 * y), (cos(x - y) - cos(x + y)) / 2)";
    let build = verified(&format!("{SQUARE}stability s {{ label: {label}, budget: 1e5 }}"));
    let share = build.summary.stability["s"].share;
    assert!((0.49..0.5).contains(&share), "{share}");
}

/// The network is `x + 1e8 - 1e8` in float32, which is a multiple of 8.
#[test]
fn a_label_holds_as_its_network_runs() {
    let path = crate::properties::fault("declared_float32.onnx");
    for label in ["f(x) > 3", "argmax(3, f(x))", "argmax(tanh(0.03), tanh(f(x) / 100))"] {
        let share = |range: &str| {
            let text =
                format!("network f = {path:?}\nstate x in {range}\nstability s {{ label: {label}, budget: 2000 }}");
            build(&text).summary.stability["s"].share
        };
        assert_eq!([share("[3.1, 3.9]"), share("[100, 200]")], [0.0, 1.0], "{label}");
    }
    let text =
        format!("network f = {path:?}\nstate x in [10, 110]\nstability s {{ label: f(exp(x)) > 0, budget: 2000 }}");
    let share = build(&text).summary.stability["s"].share;
    assert!(0.3 < share && share < 0.787, "float32 overflows from x = 88.73, yet {share} is proven");
}
