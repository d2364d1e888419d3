//! Each snapshot holds edits of a small spec, with the messages that they give.

use crate::common::{CART, edited, example, messages};

fn page(base: &str, edits: &[(&str, &str)]) -> String {
    let section = |&(old, new): &(&str, &str)| {
        let text = if old.is_empty() { format!("{base}{new}\n") } else { edited(base, old, new) };
        let messages = messages(&text);
        assert!(!messages.is_empty(), "no message for `{new}`");
        format!("### {}\n{messages}\n", if new.is_empty() { format!("without {old}") } else { new.to_owned() })
    };
    edits.iter().map(section).collect()
}

#[test]
fn syntax() {
    insta::assert_snapshot!(page(
        CART,
        &[
            ("x + u", "x ** u"),
            ("x + u", "np.sin(x)"),
            ("x + u", "(x + u"),
            ("x + u", "x + 2u"),
            ("x + u", "if x < 1 then u"),
            ("next x =", "x' ="),
            ("x >= 8 }", "x >= 8"),
            ("x >= 8", "x >= 8 && x <= 9"),
            ("state x in [0, 10]", "state x [0, 10]"),
            ("goal dock", "gaol dock"),
            ("", "# a comment"),
        ]
    ));
}

#[test]
fn names_and_types() {
    insta::assert_snapshot!(
        page(
            CART,
            &[
                ("x + u", "x + log(u)"),
                ("x + u", "x + (u, 1)"),
                ("x + u", "x + (u < 1)"),
                ("x + u", "clamp(x + u)"),
                ("x >= 8", "x + 8"),
                ("x >= 8", "u >= 0"),
                ("next x", "der x"),
                ("", "state speed in [0, 1]"),
                ("", "const x = 1"),
                ("", "const a = b + 1\nconst b = a"),
                ("", "const length = 2\nfn unused(a) = a * lenght"),
                ("", "architecture { hiden: [4] }"),
                ("", "use std::vehicles::bike"),
                ("", "use std::cars::bicycle"),
                ("", "use \"nowhere/walls.rav\""),
            ]
        )
        .replace("The system cannot find the path specified. (os error 3)", "No such file or directory (os error 2)")
    );
}

#[test]
fn values() {
    insta::assert_snapshot!(page(
        CART,
        &[
            ("[0, 10]", "[10, 0]"),
            ("[-2, 2]", "[2, 2]"),
            ("x + u", "x + u / (1 - 1)"),
            ("x + u", "x + u * ln(-1)"),
            ("x: 20", "x: 2.5"),
            ("x: 20", "x: cuts [0, 5, 4, 10]"),
            ("x: 20", "x: 20 in [0, 12]"),
            ("offset u: 8", "offset u: 8, gain u.x: 2"),
            ("x <= 1", "x <= -1"),
            ("", "obstacle line { x == 3 }"),
            ("", "obstacle far { x in [20, 30] }"),
            ("goal dock", "goal other within 5 { x >= 9 }\ngoal dock within 6"),
        ]
    ));
}

#[test]
fn every_error_is_shown_at_once() {
    insta::assert_snapshot!(messages(
        "const dt = 0.1 *\nstate x in [1, 0]\nstate speed in [0, 1]\ninput u in [-1, 1]
dynamics {\n    next x = x + dt * sped\n    next speed = speed ** 2\n}\nobstacle wall { x }\n"
    ));
}

#[test]
fn too_large_for_memory() {
    insta::assert_snapshot!(page(
        &example("robot"),
        &[("x: 50, y: 50, heading: 32", "x: 30000, y: 30000, heading: 32"), ("offset turn: 20", "offset turn: 30000"),]
    ));
}

#[test]
fn why_start_is_not_certified() {
    let cart = page(
        CART,
        &[
            ("", "obstacle post { x in [0.6, 0.7] }"),
            ("", "obstacle wall { x in [3, 7] }"),
            ("goal dock", "goal dock within 3"),
            ("x >= 8", "x in [8.1, 8.3]"),
            ("x + u", "x + u - 3"),
            ("x + u", "x + u + 0 * ln(x - 1)"),
            ("x + u", "x - abs(u) * x / 4"),
            ("x: 20", "x: 19 in [0.5, 10]"),
        ],
    );
    insta::assert_snapshot!(
        cart + &page(&example("robot"), &[("x in [1.3, 1.7], y in [2.1, 2.9]", "x in [2.7, 2.9], y in [2.1, 2.9]")])
    );
}
