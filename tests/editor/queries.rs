//! Completion, hover, signatures and renaming, at the `$` in a text.

use crate::common::{CART, corpus, open, specs_in};
use rav::Span;

fn labels(ending: &str) -> Vec<String> {
    let (workspace, cursor) = open(&format!("{CART}{ending}"));
    workspace.specs()[0].completions(cursor).into_iter().map(|completion| completion.label).collect()
}

#[test]
fn completion_fits_the_place() {
    for (ending, expected) in [
        ("use std::$", "mechanics shapes vehicles"),
        ("use std::shapes::d$", "disc rotated_box half_plane convex_polygon"),
        ("state a in [0, 1] p$", "periodic saturating"),
        ("sensor $", "x"),
        ("partition $", "state controller"),
        ("partition state { x: 2, $ }", "x"),
        ("partition controller {\n    $\n}", "offset gain frame"),
        ("partition controller { gain $", "u"),
        ("partition controller { gain u.$ }", "x"),
        ("dynamics {\n    let a = 1\n    $", "next let"),
        ("dynamics every 1 { $ }", "der let"),
        ("dynamics every 1 by $", "euler rk4"),
        ("dynamics { next (x, $", "x"),
        ("architecture { precision: $ }", "float32 float64"),
        ("policy { $ }", "u let"),
        ("lyapunov v {\n    hidden: [4, 4]\n    $\n}", "equilibrium hidden candidate policy seed"),
        ("stability s { $ }", "label min_width coverage budget"),
        ("goal g $", "within"),
        ("const na$", ""),
        ("const a = 1 // t$", ""),
        ("const a = 1.$", ""),
        ("use \"wa$", ""),
    ] {
        assert_eq!(labels(ending).join(" "), expected, "{ending}");
    }
    for (ending, first) in [
        ("$", "const fn use state"),
        ("obstacle a { x < (1\nconst b = 2\nob$", "const fn use state"),
        ("fn f(a, b) = a +\n    $", "b a top x u pi"),
        ("fn f(a, b) = min(a, $", "b a top x u pi"),
        ("obstacle o for (l, r) in [(1, 2)] {\n    let a = 1\n    x <= $\n    let b = 1\n}", "a r l top x u pi"),
        ("obstacle o {\n    let a = 1\n    x <= $", "a top x u pi"),
        ("network net = \"n.onnx\"\nlyapunov v {}\ngoal g { $ }", "top x u net v pi"),
    ] {
        assert!(labels(ending).join(" ").starts_with(first), "{ending}: {:?}", labels(ending));
    }
}

#[test]
fn completing_a_library_function_brings_it_in() {
    let text = format!("// A cart.\n{CART}obstacle o {{ disc$(x, 0, 5, 0, 1, 0) }}");
    let import = |text: &str| {
        let (workspace, cursor) = open(text);
        workspace.specs()[0].completions(cursor).into_iter().find(|own| own.label == "disc").unwrap().import
    };
    let (span, item) = import(&text).unwrap();
    let text = [&text[..span.start], &item, &text[span.end..]].concat();
    assert!(text.starts_with("// A cart.\nuse std::shapes::disc\n") && import(&text).is_none());
    assert_eq!(open(&text).0.specs()[0].checked.diagnostics, []);
}

#[test]
fn signatures_follow_the_innermost_call() {
    for (ending, expected) in [
        ("const a = clamp(1, min(2, 3), $", Some("clamp hi")),
        ("const a = clamp(1, (2, [3, $", Some("clamp lo")),
        ("const a = max(1, 2, 3, 4, $)", Some("max ...")),
        ("fn sin(p, q) = p\nconst a = sin(\n    1,\n    $\n)", Some("sin q")),
        ("lyapunov v { policy: lqr((1, 1), $) }", Some("lqr input_weights")),
        ("const a = sin(1) + $", None),
    ] {
        let (workspace, cursor) = open(&format!("{CART}{ending}"));
        let found =
            workspace.specs()[0].signature(cursor).map(|own| format!("{} {}", own.name, own.parameters[own.active]));
        assert_eq!(found.as_deref(), expected, "{ending}");
    }
}

#[test]
fn hover() {
    let endings = [
        "// One *turn*, [in](x) <i>radians</i>.\nconst turn = 360 * deg // exact\nconst a = tu$rn",
        "const r$oot = (sqrt(2), 1 / 3, top > 1)",
        "const a = ( // ```\n    1)\nconst b = a$",
        "obstacle o { x$ > 9 }",
        "state sp$eed in [top / 40, 30 * deg] saturating",
        "input m$ode in {2, 1, top}",
        "obstacle o { let g$ap = top - 2 * x, gap < -9 }",
        "obstacle o for l$ in [4, 6] { x in [l, l + 0.1] }",
        "use std::vehicles::bicy$cle",
        "const a = ata$n2(1, 2)",
        "lyapunov v { hid$den: [8] }",
        "sta$bility s {}",
        "network n$et = \"net.onnx\" // The pilot.",
    ];
    let page = endings.map(|ending| {
        let (workspace, cursor) = open(&format!("{CART}{ending}"));
        format!("### {ending}\n{}\n", workspace.specs()[0].hover(cursor).unwrap().1)
    });
    insta::assert_snapshot!(page.join("\n"));
}

fn renamed(marked: &str, new: &str) -> Result<String, String> {
    let (workspace, cursor) = open(marked);
    let mut text = marked.replacen('$', "", 1);
    let places = workspace.rename(&workspace.specs()[0], cursor, new)?;
    places.into_iter().rev().for_each(|place| text.replace_range(place.range, new));
    Ok(text)
}

#[test]
fn renaming_follows_scopes_and_refuses_to_change_a_meaning() {
    let text = "const a = 1\nfn f(a) = a\nobstacle a { let a = ( // a\n+a), a > 0 }\nconst b = sin(a)";
    let first = text.replacen('a', "$a", 1);
    let expected = "const c = 1\nfn f(a) = a\nobstacle a { let a = ( // a\n+c), a > 0 }\nconst b = sin(c)";
    assert_eq!(renamed(&first, "c").unwrap(), expected);
    for (marked, new, reason) in [
        (&*first, "b", "already has a meaning"),
        (&first, "sin", "already has a meaning"),
        (&first, "if", "already has a meaning"),
        (&first, "2c", "is not a name"),
        (&first, " c", "is not a name"),
        ("const k = 1\nfn f($a) = a * k", "k", "already has a meaning"),
        ("fn f($a, b) = 1", "b", "already has a meaning"),
        ("goal $a { 1 < 2 }\ngoal b { 1 < 2 }", "b", "already has a meaning"),
        ("const $a = 1\nconst b = (a", "c", "syntax errors"),
        ("use std::shapes::$disc", "c", "standard library"),
        ("obstacle o for $l in csv(\"a.csv\") { l > 0 }", "c", "CSV"),
        ("const a = $pi", "c", "only a name that the spec defines"),
    ] {
        let result = renamed(marked, new);
        assert!(result.as_ref().is_err_and(|error| error.contains(reason)), "{marked} to {new}: {result:?}");
    }
}

/// The checker resolves names by itself, so it is the reference for the index.
#[test]
fn renaming_any_name_of_an_example_keeps_its_plant() {
    let mut count = 0;
    for (_, text) in specs_in(&["examples"]) {
        let workspace = open(&text).0;
        let meaning = |workspace: &rav::ide::Workspace| {
            let checked = &workspace.specs()[0].checked;
            let spec = checked.spec.as_ref().unwrap_or_else(|| panic!("{:?}", checked.diagnostics));
            let regions = [&spec.requirements.obstacles, &spec.requirements.goals, &spec.requirements.starts]
                .into_iter()
                .flatten();
            (
                spec.plant.system.next.clone(),
                spec.plant.grid.clone(),
                regions.map(|own| own.condition.clone()).collect::<Vec<_>>(),
            )
        };
        let spec = &workspace.specs()[0];
        for own in spec.index().definitions.iter().filter(|own| spec.renameable(own.span).is_ok()) {
            let marked = [&text[..own.span.start], "$", &text[own.span.start..]].concat();
            assert!(meaning(&open(&renamed(&marked, "νέο").unwrap()).0) == meaning(&workspace), "{}", own.name);
            count += 1;
        }
    }
    assert!(count > 100);
}

#[test]
fn every_word_has_a_hover_and_no_cursor_is_refused() {
    for (path, text) in corpus() {
        let workspace = open(&text).0;
        let (spec, is_valid) = (&workspace.specs()[0], !path.ends_with("corners.rav"));
        for token in rav::syntax::tokens::tokens(&text) {
            let cursor = Span { file: 0, start: token.start, end: token.start };
            let is_module = text[token.end()..].starts_with("::");
            if token.kind == rav::syntax::tokens::TokenKind::Word && is_valid && !is_module {
                assert!(spec.hover(cursor).is_some(), "{}: {}", path.display(), token.text);
            }
            drop((spec.completions(cursor), spec.signature(cursor), spec.definition(cursor)));
        }
    }
}

/// The checker lists a block's fields when it meets an unknown one.
#[test]
fn completion_offers_the_fields_that_the_checker_takes() {
    for block in ["architecture", "training", "lyapunov v", "stability s"] {
        let workspace = open(&format!("{CART}{block} {{ unknown: 1 }}")).0;
        let hint = &workspace.specs()[0].checked.diagnostics[0].hint;
        let mut taken: Vec<_> = hint.split('`').skip(3).step_by(2).filter(|word| !word.contains(':')).collect();
        let mut offered = labels(&format!("{block} {{ $ }}"));
        taken.sort();
        offered.sort();
        assert_eq!(offered, taken, "{hint}");
    }
}
