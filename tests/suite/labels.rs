//! `stability` blocks whose true shares are known.

use crate::common::{build, edited, unwrapped, verified};
use std::path::Path;
use std::sync::Arc;

use rav::Verdict;
use rav::kernel::arithmetic::Interval;
use rav::kernel::{Label, ROUNDING};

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

/// A spec's text, and the disk for any other file.
struct WithNetworks<'t>(&'t str);

impl rav::semantics::Files for WithNetworks<'_> {
    fn read(&self, path: &Path, _: u64) -> Result<Arc<[u8]>, String> {
        Ok(if path.ends_with("spec.rav") { self.0.as_bytes().into() } else { std::fs::read(path).unwrap().into() })
    }
}

/// The network is a weighted sum of twelve ReLUs. The reference adds them in float32, in many orders.
#[test]
fn a_layer_is_bounded_in_any_order_and_its_zeros_cost_nothing() {
    let path = crate::properties::fault("rectified_sum.onnx");
    let weight = |term: usize| if term < 8 { 1.0 } else { -0.7_f32 };
    let states: String = (0..12).map(|axis| format!("state x{axis} in [-2, 2]\n")).collect();
    let arguments = (0..12).map(|axis| format!("x{axis}")).collect::<Vec<_>>().join(", ");
    let label = format!("argmin(f({arguments}), 0)");
    let text = format!("network f = {path:?}\n{states}stability s {{ label: {label}, budget: 1 }}");
    let spec = rav::semantics::check(Path::new("spec.rav"), &WithNetworks(&text)).spec.unwrap();
    let Label::Least(scores) = &spec.stabilities[0].problem.label else { panic!("a label of scores") };
    let tape = scores.tape();
    let enclose =
        |x: &[f32]| tape.enclose(|var| var.state().map_or(ROUNDING, |axis| Interval::point(x[axis].into())))[0];
    let roundoff = f32::EPSILON / 2.0;
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..2000 {
        // Beside a 1, each of the small terms is lost whole.
        let any = |_| [-1.0, roundoff, roundoff, 0.99 * roundoff, 2.0 * random.f32()][random.usize(..5)];
        let x: Vec<_> = [1.0].into_iter().chain((1..12).map(any)).collect();
        let mut order: Vec<_> = (0..12).collect();
        for _ in 0..4 {
            let plain = order.iter().fold(0.0, |sum, &term| sum + weight(term) * x[term].max(0.0));
            let fused = order.iter().fold(0.0, |sum, &term| weight(term).mul_add(x[term].max(0.0), sum));
            assert!(enclose(&x).contains(Interval::point(plain.into()).hull(Interval::point(fused.into()))), "{x:?}");
            random.shuffle(&mut order);
        }
    }
    let roundings = |others: f32| enclose(&[&[1.0], &[others; 11][..]].concat()).radius() / f64::from(roundoff);
    assert!(roundings(-1.0) < 5.5 && (11.0..17.0).contains(&roundings(roundoff)), "{}", roundings(-1.0));
}
