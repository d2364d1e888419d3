//! What the text of a spec means.

use crate::common::{CART, build, check, edited, example, spec};
use rav::kernel::arithmetic::Exact;

/// The exact value that a constant expression folds to.
fn value(definitions: &str, expression: &str) -> Option<Exact> {
    let fallback = spec(&format!("{definitions}\n{CART}fallback {{ u = {expression} }}")).fallback[0].clone().unwrap();
    fallback.graph.exact(fallback.outputs[0]).cloned()
}

#[test]
fn expressions_have_their_documented_values() {
    for (expression, numerator, denominator) in [
        ("0.1 + 0.2", 3, 10),
        ("-2^2", -4, 1),
        ("2^3^2", 512, 1),
        ("2^-1 * 3", 3, 2),
        ("1e-3 - .5 +- 1", -1499, 1000),
        ("8 / 4 / 2 - 1 - 1", -1, 1),
        ("180 * deg / pi + sin(pi) + cos(60 * deg) + sqrt(0.25)", 2, 1),
        ("if 0 < 1 <= 1 and not 2 in [3, 4] or 1 == 2 then 1 else 2", 1, 1),
        ("1 + if 1 > 2 then 1 / 0 else 2 * 3", 7, 1),
        ("([[1, 0.1], [0, 1]] * (2, 10) - (1, 1) * 2).0", 1, 1),
        ("((1, 2), (3, 4)).1.0", 3, 1),
        ("sign(0) + relu(-1) + abs(-2) + clamp(5, 0, 1) + min(3, 4, 5) + max((1, 2))", 8, 1),
        ("argmin(2, 1, 1) + 10 * argmax((7, 7, 3))", 1, 1),
    ] {
        assert_eq!(value("", expression), Some(Exact::from(numerator).scaled(1, denominator)), "{expression}");
    }
}

#[test]
fn names_come_in_any_order_and_shadow_keywords_and_built_ins() {
    assert_eq!(value("const a = twice(θ)\nfn twice(x) = 2 * x\nconst θ = 4", "a"), Some(8.into()));
    assert_eq!(value("const pi = 3\nconst state = 2\nfn sin(start) = start * state", "sin(pi)"), Some(6.into()));
}

#[test]
fn a_line_break_separates_only_after_a_complete_expression() {
    assert_eq!(
        value("const a = 1 +\n 2\n * 3 // more\n - 4", "if a == 3\n then (max\n(1, 2)) * 0\n else 9"),
        Some(0.into())
    );
    let two_conditions =
        spec(&format!("const a = 2\n{CART}obstacle o {{ x > a\n(x + 1) < 4, }}")).requirements.obstacles;
    assert_eq!(
        two_conditions[0].condition,
        spec(&format!("{CART}obstacle o {{ x > 2 and x < 3 }}")).requirements.obstacles[0].condition
    );
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = example("robot_coarse");
    assert_eq!(spec(&format!("\u{feff}{}", text.replace('\n', "\r\n"))).plant, spec(&text).plant);
}

#[test]
fn regions_take_exactly_the_cells_that_they_should() {
    let cells = |regions: &str| {
        let plane =
            "state x in [0, 1]\nstate a in [0, 2 * pi] periodic\ninput u in [-1, 1]\ndynamics { next (x, a) = (x, a) }
            partition state { x: 10, a: 8 }\npartition controller { offset u: 1 }\n";
        let cells = build(&format!("{plane}{regions}")).summary.cells;
        (cells.obstacle, cells.goal)
    };
    assert_eq!(cells("obstacle o { x in [0.3, 0.7] }"), (32, 0));
    assert_eq!(cells("obstacle o { abs(x - 0.5) <= 0.2000001 }"), (48, 0));
    assert_eq!(cells("obstacle o { a in [-0.1, 0.1] }\ngoal g { a in [-pi / 2, pi / 4] }"), (20, 10));
    assert_eq!(cells("goal g { x > 0.8 }\ngoal h { x <= 0.15 }"), (0, 24));
    assert_eq!(cells("obstacle o { x^2 + (a - pi)^2 <= 0.3^2 }"), (6, 0));
    assert_eq!(cells("obstacle o for (l, r) in [(0.1, 0.2), (0.5, 0.5000001)] { x in [l, r] }"), (16, 0));
}

#[test]
fn start_is_closed() {
    let verdict =
        |start: &str| build(&edited(&format!("{CART}obstacle o {{ x in [2, 2.5] }}"), "x <= 1", start)).summary.verdict;
    assert_eq!(
        [verdict("x < 2"), verdict("x <= 2"), verdict("x in [2.5, 3]")].map(|verdict| verdict == rav::Verdict::Proven),
        [true, false, true]
    );
}

#[test]
fn integrators_fold_linear_rates_exactly() {
    let next = |dynamics: &str| spec(&edited(CART, "{ next x = x + u }", dynamics)).plant.system.next.clone();
    assert_eq!(next("every 1 by euler(2) { der x = u - x }"), next("{ next x = x / 4 + 0.75 * u }"));
    assert_eq!(next("every 1 by rk4(1) { der x = x }"), next("{ next x = (1 + 1 + 1 / 2 + 1 / 6 + 1 / 24) * x }"));
}

#[test]
fn no_prefix_and_no_missing_line_of_an_example_panics() {
    for text in [example("robot"), example("converter")] {
        let prefixes = text.char_indices().map(|(end, _)| text[..end].to_owned());
        let lines: Vec<_> = text.lines().collect();
        for broken in prefixes
            .step_by(3)
            .chain((0..lines.len()).map(|gone| [&lines[..gone], &lines[gone + 1..]].concat().join("\n")))
        {
            let checked = check(&broken);
            assert_eq!(checked.spec.is_none(), checked.diagnostics.iter().any(rav::Diagnostic::is_error), "{broken}");
            assert!(
                checked.diagnostics.iter().all(|error| error.render(&checked.sources, false).contains("help:")),
                "{broken}"
            );
        }
    }
}

#[test]
fn input_past_a_limit_is_refused() {
    let doubling: String = (0..60).map(|i| format!("fn f{}(a) = f{i}(a) + f{i}(sin(a))\n", i + 1)).collect();
    for (extra, expected) in [
        (format!("const a = {}1{}", "(".repeat(5000), ")".repeat(5000)), "nests more than"),
        (format!("const a = {}1", "- ".repeat(5000)), "nests more than"),
        (format!("const a = {}1", "if 1 < 2 then 1 else ".repeat(5000)), "nests more than"),
        (format!("const a = {}2", "2^".repeat(5000)), "nests more than"),
        (format!("fn f0(a) = a\n{doubling}obstacle o {{ f60(x) < 1 }}"), "too many operations"),
        ("// long\n".repeat(300_000), "past 2097152 bytes"),
        ((0..20_000).map(|i| format!("state s{i} in [0, 1]\n")).collect(), "too many variables"),
        ("const a = 1e999999999".to_owned(), "out of range"),
        ("const a = 9^4000^4000".to_owned(), "no finite value"),
    ] {
        let diagnostics = check(&format!("{CART}{extra}")).diagnostics;
        assert!(diagnostics.len() == 1 && diagnostics[0].message.contains(expected), "{diagnostics:?}");
    }
}
