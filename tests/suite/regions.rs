//! Regions of attraction, against simulations written here.

use crate::common::{between, build, compiler, edited, example, messages, rebuild, verified};
use rav::{Build, Cache, Compiler, Options, Pass, Status, Verdict};

fn is_inside(build: &Build, state: &[f64]) -> bool {
    build.explain(state).unwrap().is_certified
}

fn rk4(rates: impl Fn([f64; 2]) -> [f64; 2], x: [f64; 2], step: f64) -> [f64; 2] {
    let along = |by: [f64; 2], share: f64| [0, 1].map(|axis| x[axis] + share * step * by[axis]);
    let a = rates(x);
    let b = rates(along(a, 0.5));
    let c = rates(along(b, 0.5));
    let d = rates(along(c, 1.0));
    along([0, 1].map(|axis| a[axis] + 2.0 * b[axis] + 2.0 * c[axis] + d[axis]), 1.0 / 6.0)
}

#[test]
fn an_asymmetric_region_away_from_the_origin_is_nearly_whole() {
    let (generator, mut random) = (verified(&example("generator")), fastrand::Rng::with_seed(5));
    let (result, rest) = (&generator.summary.lyapunov["in_step"], 0.6_f64.asin());
    assert!((result.equilibrium[0] - rest).abs() < 1e-12 && result.share > 3.0 * result.quadratic_share);
    let (mut converging, mut proven) = (0, 0);
    for _ in 0..600 {
        let first = [between(&mut random, -2.0, 3.0), between(&mut random, -2.5, 2.5)];
        let path = std::iter::successors(Some(first), |&x| Some(rk4(|[a, w]| [w, 0.6 - a.sin() - 0.4 * w], x, 0.02)));
        let last = path.take_while(|[a, w]| (-2.0..=3.0).contains(a) && w.abs() <= 2.5).nth(4000);
        let (converges, is_proven) =
            (last.is_some_and(|[a, w]| (a - rest).abs() + w.abs() < 1e-4), is_inside(&generator, &first));
        assert!(converges || !is_proven, "{first:?}");
        (converging, proven) = (converging + usize::from(converges), proven + usize::from(is_proven));
    }
    assert!(proven * 100 >= converging * 95 && (converging as f64 / 600.0 - result.simulated_share).abs() < 0.06);
}

#[test]
fn hidden_equilibria_and_cycles_stay_outside() {
    // Each disturbs the plant only within about 1e-4 of (0.7, -0.4), where no sample falls.
    let plant = |bump: &str| {
        format!(
            "state x in [-1, 1]\nstate y in [-1, 1]
            dynamics every 0.05 by euler(1) {{
                let (a, b) = (x - 0.7, y + 0.4)
                let near = relu(1 - relu(1e8 * (a^2 + b^2) - 1))
                der (x, y) = (1 - near) * (-x, -y) + near * {bump}
            }}
            lyapunov origin {{ equilibrium: (0, 0), hidden: [8] }}"
        )
    };
    for bump in ["(-a, -b)", "((1 - 4e8 * (a^2 + b^2)) * a - 5 * b, (1 - 4e8 * (a^2 + b^2)) * b + 5 * a)"] {
        let trapped = verified(&plant(bump));
        assert!(trapped.summary.lyapunov["origin"].simulated_share > 0.999 && is_inside(&trapped, &[0.4, -0.3]));
        assert!(!is_inside(&trapped, &[0.7, -0.4]) && !is_inside(&trapped, &[0.70005, -0.4]));
    }
}

#[test]
fn the_quadratic_baselines_have_their_known_sizes() {
    for (name, claim, expected) in [("pendulum", "upright", 0.70), ("van_der_pol", "origin", 0.45)] {
        let quadratic = verified(&edited(&example(name), "equilibrium:", "candidate: quadratic, equilibrium:"));
        let result = &quadratic.summary.lyapunov[claim];
        assert!(result.hidden.is_empty() && (result.share / result.simulated_share - expected).abs() < 0.02);
    }
}

const SCALAR: &str = "state x in [-4, 4]\ninput u in [-1, 1]\ndynamics { next x = 2 * x + u }
lyapunov held { equilibrium: 0.25, policy: lqr(1, 1), candidate: quadratic }";

#[test]
fn lqr_holds_an_offset_with_the_gain_of_the_riccati_equation() {
    let held = verified(SCALAR);
    let result = &held.summary.lyapunov["held"];
    // P = 1 + 4 P / (1 + P) gives the golden ratio. With u saturated, x stays bounded for |x| < 1.
    assert!((result.gains.as_ref().unwrap()[0][0] - (1.0 + 5.0_f64.sqrt()) / 2.0).abs() < 1e-9);
    assert!((result.equilibrium[0] - 0.25).abs() < 1e-6 && is_inside(&held, &[0.98]) && !is_inside(&held, &[1.0]));
}

#[test]
fn obstacles_and_disturbances_bound_the_region() {
    let walled = verified(&format!("{SCALAR}\nobstacle wall {{ x in [0.6, 0.600001] }}"));
    assert!(is_inside(&walled, &[0.59]) && !is_inside(&walled, &[0.6000005]));
    // From 0.9 on, a deviation of 0.1 outruns the input.
    let disturbed =
        |size: &str| edited(SCALAR, "x + u }", &format!("x + u + w }}\ndisturbance w in [-{size}, {size}]"));
    let robust = verified(&disturbed("0.1"));
    assert!(is_inside(&robust, &[0.8]) && !is_inside(&robust, &[0.901]));
    assert!(messages(&disturbed("0.7")).contains("no region of attraction is proven for `held`"));
}

#[test]
fn false_and_unstable_equilibria_are_located_errors() {
    let van_der_pol = example("van_der_pol");
    insta::assert_snapshot!(
        [
            edited(&van_der_pol, "(0, 0)", "(1, 1)"),
            edited(&van_der_pol, "p - (1", "p + (1"),
            edited(&van_der_pol, "(0, 0)", "(3, 0)"),
            edited(&van_der_pol, "der p = -q", "der p = -q - sign(p)"),
            edited(SCALAR, "0.25", "3"),
            edited(SCALAR, "x + u", "x + 0 * u").replace("0.25", "0"),
            edited(SCALAR, "lqr(1, 1)", "lqr(1, 0)"),
            edited(SCALAR, "held", "Controller"),
            edited(SCALAR, "policy: lqr(1, 1), ", ""),
            format!("{SCALAR}\ngoal both {{ held, x > 0 }}"),
            format!("{SCALAR}\nobstacle outside {{ not held }}"),
        ]
        .map(|text| messages(&text))
        .join("\n")
    );
}

#[test]
fn a_region_takes_over_from_the_network_for_ever() {
    let text = "state x in [-4, 4]\ninput u in [-1, 1]\ndynamics { next x = x + u + 0.05 * x^2 }
        lyapunov held { equilibrium: 0, policy: -0.1 * x, candidate: quadratic }\ngoal settle { held }\nstart { x in [3, 3.5] }";
    let both = verified(text);
    let samples: Vec<_> = both.simulation().unwrap().run(&[3.4], None).unwrap().take(600).collect();
    let (steering, holding) = samples.split_at(samples.partition_point(|sample| sample.status == Status::Reaching));
    assert!(both.summary.verdict == Verdict::Proven && (1..=both.summary.max_steps as usize).contains(&steering.len()));
    assert!(
        holding.iter().all(|own| own.status == Status::InGoal && (own.control[0] + 0.1 * own.state[0]).abs() < 1e-15)
    );
    assert!(samples[599].state[0].abs() < 1e-9);
}

#[test]
fn claims_are_reused_until_what_they_depend_on_changes() {
    let text = format!("{SCALAR}\nstability side {{ label: x > 0.3, min_width: 0.01 }}\n");
    let reused = |compiler: &mut Compiler, text: &str| {
        let build = rebuild(compiler, text, Pass::Prove);
        assert!(build.files() == self::build(text).files());
        build.claim_reports.iter().map(|report| report.reused).collect::<Vec<_>>()
    };
    let mut resident = compiler(0);
    assert_eq!(reused(&mut resident, &text), [false, false]);
    assert_eq!(
        reused(&mut resident, &(text.replace("held", "kept") + "partition state { x: 40 }\ngoal settle { kept }")),
        [true, true]
    );
    assert_eq!(reused(&mut resident, &edited(&text, "0.3", "0.4")), [true, false]);
    assert_eq!(reused(&mut resident, &edited(&text, "2 * x", "3 * x")), [false, true]);
    let folder = tempfile::tempdir().unwrap();
    let cached = || Compiler::new(Options { cache: Some(Cache::at(folder.path())), ..Options::default() }).unwrap();
    assert_eq!([reused(&mut cached(), &text), reused(&mut cached(), &text)], [[false; 2], [true; 2]]);
}
