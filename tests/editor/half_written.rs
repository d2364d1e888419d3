//! Text as it is between two keystrokes.

use std::path::Path;

use crate::common::{corpus, specs_in};
use rav::syntax::Tree;
use rav::{Compiler, Diagnostics, Options};

fn checker() -> impl FnMut(&Path, &str) -> Diagnostics {
    let mut compiler = Compiler::new(Options { threads: 1, ..Options::default() }).unwrap();
    move |path, text| {
        compiler.set_text(path, text);
        let (diagnostics, has_spec) = (compiler.check(path), compiler.load(path).spec.is_some());
        assert_eq!(diagnostics.has_errors(), !has_spec, "{text}");
        for diagnostic in &diagnostics.list {
            let edits = diagnostic.fixes.iter().flat_map(|fix| &fix.edits);
            let mut spans = diagnostic.related.iter().chain(edits).map(|(span, _)| *span).chain([diagnostic.span]);
            assert!(spans.all(|span| diagnostics.sources[span.file].text.get(span.range()).is_some()), "{text}");
            assert!(!diagnostic.hint.is_empty(), "{diagnostic:?}");
        }
        diagnostics
    }
}

/// Each text with more than one error, with its messages.
fn cascades<'a>(texts: impl Iterator<Item = (&'a Path, String)>) -> Vec<String> {
    let mut check = checker();
    let cascades = texts.filter_map(|(path, text)| {
        let diagnostics = check(path, &text);
        (diagnostics.list.iter().filter(|own| own.is_error()).count() > 1).then(|| diagnostics.render(false))
    });
    cascades.collect()
}

#[test]
fn every_prefix_of_an_example_gives_at_most_one_error() {
    let specs = specs_in(&["examples"]);
    let prefixes =
        specs.iter().flat_map(|(path, text)| text.char_indices().map(|(end, _)| (&**path, text[..end].to_owned())));
    let cascades = cascades(prefixes);
    assert!(
        cascades.is_empty(),
        "{} cascades, such as\n{}",
        cascades.len(),
        cascades[..cascades.len().min(5)].join("\n")
    );
}

#[test]
fn every_deleted_line_of_an_example_gives_at_most_one_error() {
    let specs = specs_in(&["examples"]);
    let deletions = specs.iter().flat_map(|(path, text)| {
        let lines: Vec<_> = text.split_inclusive('\n').collect();
        (0..lines.len()).map(move |gone| (&**path, [&lines[..gone], &lines[gone + 1..]].concat().concat()))
    });
    let cascades = cascades(deletions);
    assert!(
        cascades.is_empty(),
        "{} cascades, such as\n{}",
        cascades.len(),
        cascades[..cascades.len().min(5)].join("\n")
    );
}

/// Replaces a few bytes by a scrap of the syntax, or of the text itself.
fn scramble(text: &mut String, random: &mut fastrand::Rng) {
    const SCRAPS: &str = "|\n|\r\n| |(|)|[|]|{|}|,|\"|//|#|'|;|=|-|1|é|if |\nconst |\nstart | in |periodic|**|np.";
    let mut range = |longest: usize| {
        let start = text.floor_char_boundary(random.usize(..=text.len()));
        start..text.floor_char_boundary(start + random.usize(..=longest))
    };
    let (gone, copied) = (range(3), range(60));
    let scrap = random.choice(SCRAPS.split('|').chain([&text[copied]]).collect::<Vec<_>>()).unwrap().to_owned();
    text.replace_range(gone, &scrap);
}

#[test]
fn a_tree_after_any_edits_is_that_of_a_fresh_parse() {
    let mut random = fastrand::Rng::with_seed(3);
    for (_, original) in corpus() {
        let (mut text, mut tree) = (original.clone(), Tree::default());
        for _ in 0..400 {
            if random.u8(..3) == 0 {
                text.clone_from(&original);
            } else {
                scramble(&mut text, &mut random);
            }
            tree = tree.edited(&text, 0);
            assert!(tree == Tree::new(&text, 0), "{text}");
        }
    }
}

#[test]
fn a_check_after_any_edits_is_that_of_a_fresh_compiler() {
    let (mut random, mut check) = (fastrand::Rng::with_seed(4), checker());
    for (path, original) in corpus() {
        for _ in 0..40 {
            let mut text = original.clone();
            scramble(&mut text, &mut random);
            assert_eq!(check(&path, &text).list, checker()(&path, &text).list, "{text}");
        }
    }
}

/// Each edit changes what some obstacle means, and none touches an obstacle's text.
#[test]
fn an_obstacle_follows_every_edit_of_what_it_reads() {
    const SPEC: &str = "state x in [0, 9]\nstate y in [0, 8]\ninput u in [-1, 1]
dynamics { next x = x + u, next y = y }
const side = 1\nconst corner = (2 * side, 3)
use std::shapes::disc
fn near(a, b) = abs(a - b) <= side
obstacle box { near(x, corner.0), near(y, corner.1) }
obstacle round { disc(x, y, 7, 6, side, 0) }
obstacle wave { y <= sin(90 * x) }
";
    const EDITS: [(&str, &str); 11] = [
        ("side = 1", "side = 0.5"),
        ("side = 1", "side = 0"),
        ("side = 1", "side ="),
        (", 3)", ", 30)"),
        ("near(a, b) = abs(a - b)", "near(a, side) = abs(a - 1)"),
        ("use std::shapes::disc", "fn disc(a, b, c, d, e, f) = a >= c"),
        ("const side", "fn abs(a) = a\nconst side"),
        ("const side", "fn sin(a) = a / 900\nconst side"),
        ("state x in [0, 9]\nstate y in [0, 8]", "state y in [0, 8]\nstate x in [0, 9]"),
        ("[0, 9]", "[0, 4]"),
        ("state y in [0, 8]", "disturbance y in [0, 8]"),
    ];
    let compiler = || Compiler::new(Options { threads: 1, ..Options::default() }).unwrap();
    let load = |compiler: &mut Compiler, text: &str| {
        compiler.set_text("spec.rav", text);
        compiler.load(Path::new("spec.rav"))
    };
    let (mut kept, original) = (compiler(), load(&mut compiler(), SPEC));
    assert!(original.spec.is_some(), "{:?}", original.diagnostics);
    for text in EDITS.map(|(old, new)| SPEC.replacen(old, new, 1)) {
        assert!(load(&mut kept, SPEC) == original);
        assert!(text != SPEC && load(&mut kept, &text) == load(&mut compiler(), &text), "{text}");
    }
}
