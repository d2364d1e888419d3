use crate::common::corpus;
use rav::syntax::format;

#[test]
fn the_examples_and_the_library_are_formatted() {
    for (path, text) in corpus() {
        assert_eq!(format(&text).unwrap(), text, "{}", path.display());
    }
}

#[test]
fn spaces_and_indentation_are_set() {
    let messy =
        "\n\nconst  a=- 2 ^ - 1+f (1 ,2).0//why \t\n\n\n\nconst b=1 const c=( 1 )\ninput m in { 1,2 }\nsensor x+-1
dynamics\n{ next x=x+-\nu,\n\n\n\t\t// last\n\n   }\ngoal g{x in[0,1]\nx>0}//end";
    let tidy = "const a = -2^-1 + f(1, 2).0 //why\n\nconst b = 1\nconst c = (1)\ninput m in {1, 2}\nsensor x +- 1
dynamics {\n    next x = x + -\n        u,\n\n    // last\n}\ngoal g {\n    x in [0, 1]\n    x > 0\n} //end\n";
    assert_eq!(format(messy).unwrap(), tidy);
    let windows = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    assert_eq!(format(&windows(messy)).unwrap(), windows(tidy));
    assert_eq!(format(" \n\n").unwrap(), "");
}

/// The tree without its places.
fn tree(text: &str) -> Option<String> {
    let (items, errors) = rav::syntax::parse(text, 0);
    errors.is_empty().then(|| {
        let printed = format!("{items:?}");
        printed.split("Span {").map(|part| part.split_once('}').map_or(part, |(_, rest)| rest)).collect()
    })
}

#[test]
fn any_layout_keeps_its_tree_and_its_comments_and_settles_at_once() {
    const FILLERS: [&str; 8] = ["", "  ", "\t", "\u{a0}", "\n", "\n\n\n ", " // é {\n", "\r\n// (\r\n"];
    let (mut random, mut valid) = (fastrand::Rng::with_seed(6), 0);
    let visible = |text: &str| text.split_whitespace().collect::<String>();
    for (_, original) in corpus() {
        let mut text = original;
        for _ in 0..150 {
            let gaps: Vec<_> = text.match_indices([' ', '\n', '(', ')', ']', ',', '}', '^']).collect();
            let (at, gap) = gaps[random.usize(..gaps.len())];
            let end = if gap.trim().is_empty() { at + 1 } else { at };
            let changed = [&text[..at], FILLERS[random.usize(..FILLERS.len())], &text[end..]].concat();
            let Some(expected) = tree(&changed) else {
                assert!(format(&changed).is_err());
                continue;
            };
            let formatted = format(&changed).unwrap_or_else(|errors| panic!("{changed}\n{errors:?}"));
            assert_eq!(tree(&formatted), Some(expected), "{changed}");
            assert_eq!(visible(&formatted), visible(&changed));
            assert_eq!(format(&formatted).unwrap(), formatted, "{changed}");
            (text, valid) = (changed, valid + 1);
        }
    }
    assert!(valid > 1000, "only {valid} layouts were valid");
}

#[test]
fn a_file_past_the_limit_is_refused() {
    assert!(rav::syntax::format(&"\0".repeat(3 << 20)).unwrap_err()[0].message.contains("more than 2097152 bytes"));
}
