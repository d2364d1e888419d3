//! Given controllers: proven, refuted, or neither.

use crate::common::{between, build, compiler, edited, example_path, unwrapped, verified};
use rav::{Status, Verdict};

const SPRING: &str = "state x in [-2, 2]
state v in [-2, 2]
input u in [-3, 3]
disturbance w in [-0.1, 0.1]
dynamics { next (x, v) = (x + 0.2 * v, v + 0.2 * (u + w)) }
policy { u = -2 * tanh(x) - 2 * v }
obstacle post { x in [-2, -0.6], v <= -0.9 }
goal rest within 40 { x^2 + v^2 <= 0.09 }
start { x in [1, 1.5], v in [-0.2, 0.2] }
";

#[test]
fn certified_states_keep_their_promises_under_any_disturbance() {
    let (proven, mut random) = (verified(SPRING), fastrand::Rng::with_seed(3));
    let (controller, mut followed) = (proven.controller().unwrap(), 0);
    assert_eq!(proven.summary.verdict, Verdict::Proven);
    for _ in 0..5000 {
        let (mut x, mut v) = (between(&mut random, -2.0, 2.0), between(&mut random, -2.0, 2.0));
        let mut steps = 0;
        while let (control, Status::Reaching) = controller.evaluate(&[x, v]).unwrap() {
            assert!(
                (control[0] - (-2.0 * x.tanh() - 2.0 * v).clamp(-3.0, 3.0)).abs() < 1e-12 && !(x < -0.6 && v < -0.9)
            );
            (x, v, steps) = (x + 0.2 * v, v + 0.2 * (control[0] + [-0.1, 0.1][random.usize(..2)]), steps + 1);
        }
        assert!(steps == 0 || (x * x + v * v <= 0.09 && steps <= proven.summary.max_steps));
        followed += usize::from(steps > 0);
    }
    assert!(followed > 3500, "{followed}");
}

#[test]
fn each_kind_of_violation_has_a_true_trajectory() {
    for (old, new, outcome) in [
        ("x in [-2, -0.6], v <= -0.9", "x in [0.4, 0.7], v <= -0.2", "is inside obstacle `post`"),
        ("-2 * tanh(x) - 2 * v", "2 * tanh(x) - 2 * v", "is outside the range of `x`"),
        ("within 40", "within 6", "has not reached the goal"),
    ] {
        let refuted = build(&edited(SPRING, old, new));
        let (found, gain) = (refuted.summary.counterexample.unwrap(), if new.contains("tanh") { 2.0 } else { -2.0 });
        assert_eq!((refuted.summary.verdict, found.outcome.as_str()), (Verdict::Violated, outcome));
        let (mut x, mut v, disturbance) = (found.states[0][0], found.states[0][1], found.disturbances[0]);
        assert!((1.0..=1.5).contains(&x) && v.abs() <= 0.2 && disturbance.abs() <= 0.1);
        for state in &found.states[1..] {
            (x, v) = (x + 0.2 * v, v + 0.2 * ((gain * x.tanh() - 2.0 * v).clamp(-3.0, 3.0) + disturbance));
            assert!((x - state[0]).abs() + (v - state[1]).abs() < 1e-9 && x * x + v * v > 0.09);
        }
        assert!(((0.4..0.7).contains(&x) && v < -0.2) || x > 2.0 || found.states.len() == 7);
    }
}

#[test]
fn a_fault_that_sampling_misses_is_never_proven() {
    let glitch = edited(
        SPRING,
        "u = -2 * tanh(x) - 2 * v",
        "u = if abs(x - 1.2345) < 1e-9 then sqrt(x - 3) else -2 * tanh(x) - 2 * v",
    );
    assert!(unwrapped(&glitch).contains("where the policy or the dynamics may have no value"));
    let jump = "state x in [0, 10]\ninput u in [0, 9]\ndynamics every 1 { der x = u }\npolicy { u = 3 }
        obstacle wall { x in [2, 2.001] }\ngoal end { x >= 6 }\nstart { x <= 1 }";
    assert_eq!(build(jump).summary.verdict, Verdict::Unproven);
    assert_eq!(verified(&edited(jump, "every 1", "every 1 by euler(1)")).summary.verdict, Verdict::Proven);
}

#[test]
fn a_discrete_policy_with_a_sensor_stays_safe() {
    let thermostat = "state t in [15, 25]\nsensor t +- 0.1\ninput heater in {0, 1}
        dynamics { next t = t + (if heater == 1 then 0.5 else -0.3) }\npolicy { heater = 20.5 - t }\nstart { t in [17, 23] }";
    let proven = verified(thermostat);
    assert_eq!(proven.summary.verdict, Verdict::Proven);
    assert_eq!([19.9, 20.1].map(|t| proven.controller().unwrap().evaluate(&[t]).unwrap().0[0]), [1.0, 0.0]);
}

#[test]
fn the_imitating_network_is_refuted_and_its_copy_is_proven() {
    let [refuted, repaired] =
        ["imitation/refuted", "imitation/repaired"].map(|name| compiler(0).build(example_path(name)).unwrap());
    assert_eq!([refuted.summary.verdict, repaired.summary.verdict], [Verdict::Violated, Verdict::Proven]);
    assert_eq!(refuted.summary.counterexample.as_ref().unwrap().outcome, "is inside obstacle `shelf`");
    assert_eq!(repaired.summary.cells.reaching, 60_642);
    let (mut random, mut gaps) = (fastrand::Rng::with_seed(4), Vec::new());
    for _ in 0..5000 {
        let state = [10.0, 10.0, std::f64::consts::TAU].map(|end| between(&mut random, 0.0, end));
        let [(student, status), (copy, _)] =
            [&refuted, &repaired].map(|build| build.controller().unwrap().evaluate(&state).unwrap());
        gaps.extend(status.steers().then(|| (student[0] - copy[0]).abs()));
    }
    gaps.sort_by(f64::total_cmp);
    assert!(gaps.len() > 400 && gaps[gaps.len() / 2] < 0.2, "{} {}", gaps.len(), gaps[gaps.len() / 2]);
}
