//! Small specs at which a proof, or the agreement of a build with `rav verify`, once went wrong.

use std::path::Path;

use crate::common::{CART, build, compiler, edited, messages, unwrapped};
use rav::{Build, Rejection, Status, Verdict};

fn text(name: &str) -> String {
    std::fs::read_to_string(Path::new(env!("CARGO_MANIFEST_DIR")).join(format!("tests/suite/faults/proofs/{name}.rav")))
        .unwrap()
}

/// A build with this verdict, with which `rav verify` agrees.
fn agreed(text: &str, verdict: Verdict) -> Build {
    let (folder, build) = (tempfile::tempdir().unwrap(), build(text));
    assert_eq!(build.summary.verdict, verdict, "{text}");
    build.write(folder.path()).unwrap();
    match compiler(0).verify(folder.path(), None) {
        Ok(_) => assert_eq!(verdict, Verdict::Proven, "{text}"),
        Err(Rejection::Incomplete(_)) => assert_ne!(verdict, Verdict::Proven, "{text}"),
        Err(rejection) => panic!("{rejection}\n{text}"),
    }
    build
}

fn status(build: &Build, state: &[f64]) -> Status {
    build.controller().unwrap().evaluate(state).unwrap().1
}

#[test]
fn verify_confirms_what_builds_prove() {
    let flows = ["quadratic_drag", "dry_friction", "drag_with_policy", "checker_too_loose", "jump_near_seam"];
    for name in flows.into_iter().chain([
        "all_goal",
        "factor_near_one",
        "kink_on_face",
        "kink_and_sensor",
        "face_far_from_zero",
    ]) {
        agreed(&text(name), Verdict::Proven);
    }
    agreed(&text("sensor_in_sine"), Verdict::Unproven);
    agreed(&(text("all_goal") + "policy { u = 1 }\npartition state { x: 5 }"), Verdict::Proven);
    // States outside the goal are left, and none of them is certified.
    agreed(&edited(&text("all_goal"), "x <= 2 }", "x <= 1 }\npartition state { x: 5 }"), Verdict::Unproven);
}

#[test]
fn a_reading_just_past_an_end_that_holds_the_state_is_that_end() {
    let clamped = "state x in [0, 13.9]\ninput u in [-1, 1]\ndynamics { next x = clamp(x + u, 0, 13.9) }";
    let (saturating, clamped) = (agreed(&text("saturated_end"), Verdict::Proven), agreed(clamped, Verdict::Proven));
    assert_eq!(
        [13.9, 13.9_f64.next_up()].map(|v| status(&saturating, &[5.0, v])),
        [Status::Reaching, Status::Uncertified]
    );
    assert_eq!(status(&clamped, &[13.9]), Status::Safe);
}

#[test]
fn start_is_never_empty() {
    agreed(&text("start_on_seam"), Verdict::Unproven);
    assert!(messages(&text("start_empty")).contains("no state in the ranges meets"));
    let with = |start: &str| {
        messages(
            &(edited(CART, "x <= 1", start) + "state a in [-pi, pi] periodic")
                .replace("next x = x + u", "next (x, a) = (x + u, a)"),
        )
    };
    for empty in [
        "x > 10",
        "a >= pi",
        "x + a < 0.3, 2 * x + 2 * a >= 0.6",
        "abs(x - 1) < 0.1, not x < 1.1",
        "x < 0.3 or x > 10, x == 0.3",
    ] {
        assert!(with(empty).contains("no state in the ranges meets"), "{empty}");
    }
    for thin in ["x >= 10", "a == pi", "x == 0.3", "x in [0, 1], a in [3, 4]", "x in [-1, 1], x >= 0"] {
        assert_eq!(with(thin), "", "{thin}");
    }
    for past in ["x in [-1, 1]", "abs(x - 9) <= 2"] {
        assert!(with(past).contains("`start` reaches past the range of `x`"), "{past}");
    }
}

#[test]
fn a_region_ends_where_its_exported_law_goes_wrong() {
    let overflowing = agreed(&text("law_overflows"), Verdict::Proven);
    assert_eq!([0.5, 0.93].map(|x| status(&overflowing, &[x])), [Status::InGoal, Status::Reaching]);
    for name in ["rounding_under_products", "law_overflows_in_square"] {
        assert!(agreed(&text(name), Verdict::Unproven).summary.lyapunov["hold"].level == 0.0, "{name}");
    }
}

#[test]
fn the_proof_follows_the_export_at_a_tie() {
    let tied = agreed(&text("discrete_tie"), Verdict::Unproven);
    assert_eq!(tied.controller().unwrap().evaluate(&[2.5]).unwrap(), (vec![0.0], Status::Uncertified));
    assert!(unwrapped(&edited(&text("discrete_tie"), "{0, 1}", "{1, 1 + 1e-20}")).contains("cannot tell two of these"));
}

#[test]
fn status_3_puts_every_true_state_in_the_region() {
    let build = agreed(&text("region_with_sensor"), Verdict::Proven);
    let readings =
        (-1000..=1000).map(|step| f64::from(step) / 1000.0).filter(|&x| status(&build, &[x]) == Status::InGoal);
    let is_in_region = |x: f64| build.explain(&[x]).unwrap().lines.last().unwrap().1.starts_with("in the region");
    assert!(readings.inspect(|x| assert!(is_in_region(x - 0.05) && is_in_region(x + 0.05), "{x}")).count() > 800);
}

#[test]
fn a_start_inside_a_region_needs_no_cell() {
    agreed(&text("start_inside_region"), Verdict::Proven);
    agreed(&edited(&text("start_inside_region"), "0.001", "0.2"), Verdict::Unproven);
}

#[test]
fn a_sensor_does_not_put_the_seam_in_every_region() {
    let text = "state a in [-pi, pi] periodic\nsensor a +- 0.01\ninput u in [-1, 1]\ndynamics { next a = a + u }\npartition state { a: 40 }";
    assert_eq!(agreed(&format!("{text}\nobstacle o {{ a in [1, 1.05] }}"), Verdict::Proven).summary.cells.obstacle, 1);
}

#[test]
fn a_policy_is_its_own_fallback() {
    let policy = "state x in [0, 1]\ninput u in [-9, 9]\ninput w in [-9, 9]\ndynamics { next x = x + u + w }\npolicy { u = 2 * x, w = 3 }\nstart { x <= 0.1 }\n";
    let control = |text: &str| agreed(text, Verdict::Violated).controller().unwrap().evaluate(&[0.25]).unwrap();
    assert_eq!(control(policy), (vec![0.5, 3.0], Status::Uncertified));
    assert_eq!(control(&format!("{policy}fallback {{ w = -1 }}")).0, [0.5, -1.0]);
}

#[test]
fn outputs_of_format_1_that_hold_a_fault_are_rejected() {
    for (name, reason) in [
        ("discrete_tie", "a step may leave the cells along `x`"),
        ("factor_near_one", "onnxruntime's optimiser drops its factor 1.00000002"),
        ("law_overflows", "a step may leave the ranges at x = 0.9"),
        ("region_with_sensor", "a state that fits a reading of status 3 may lie outside the region"),
        ("rounding_under_products", "a step may leave the ranges"),
        ("saturated_end", "it gives status 0 where `v` is held at 13.9"),
        ("start_empty", "no state in the ranges meets"),
        ("start_on_seam", "says proven, but `start` is not certified"),
    ] {
        let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/stored/format_1_faults").join(name);
        let rejection = compiler(0).verify(folder, None).unwrap_err().to_string();
        assert!(rejection.contains(reason), "{name}: {rejection}");
    }
}
