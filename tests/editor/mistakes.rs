//! What a newcomer from Python or MATLAB writes. Each mistake gives one message, and any fix that it offers works.

use rav::{Compiler, Diagnostics, Options};

const SPEC: &str = "const dt = 0.1
const speed = 3
state x in [0, 10]
state y in [0, 10]
state heading in [0, 2 * pi] periodic
input turn in [-10, 10]
dynamics {
    next x = x + dt * speed * cos(heading)
    next y = y + dt * speed * sin(heading)
    next heading = heading + dt * turn
}
obstacle shelf { x in [3, 4], y <= 5 }
goal dock { (x - 9)^2 + (y - 9)^2 <= 1 }
";

/// The snapshot's name, the right text, the wrong one, and whether there is a quick fix.
#[rustfmt::skip]
const MISTAKES: &[(&str, &str, &str, bool)] = &[
    ("double_star", "(x - 9)^2", "(x - 9)**2", true),
    ("hash_comment", "const speed = 3", "# metres a second\nconst speed = 3", true),
    ("hash_comment_in_a_block", "dt * turn", "dt * turn  # steer, then go", true),
    ("percent_comment", "const speed = 3", "const speed = 3 % metres a second", true),
    ("docstring", "const dt", "\"\"\"A robot.\"\"\"\nconst dt", false),
    ("prime", "next x =", "x' =", true),
    ("leibniz", "next x =", "dx/dt =", false),
    ("time_index", "next x =", "x(k+1) =", true),
    ("missing_next", "next x =", "x =", true),
    ("next_in_the_name", "next x =", "x_next =", true),
    ("der_in_a_map", "next x =", "der x =", false),
    ("rate_in_a_map", "next x =", "x_dot =", false),
    ("missing_let", "    next x = x + dt * speed", "    step = dt * speed\n    next x = x + step", true),
    ("plus_equals", "next heading = heading +", "next heading +=", false),
    ("missing_equation", "    next y = y + dt * speed * sin(heading)\n", "", true),
    ("numpy_prefix", "sin(heading)", "np.sin(heading)", true),
    ("math_prefix", "2 * pi", "2 * math.pi", true),
    ("numpy_name", "dt * turn", "dt * clip(turn, -5, 5)", true),
    ("natural_logarithm", "dt * turn", "dt * turn * log(2)", true),
    ("pow", "(x - 9)^2", "pow(x - 9, 2)", false),
    ("import", "const dt", "import numpy as np\nconst dt", false),
    ("def", "goal", "def square(a):\n    return a * a\ngoal", false),
    ("lambda", "goal", "square = lambda a: a * a\ngoal", false),
    ("missing_const", "const dt", "dt", true),
    ("range_by_equals", "state y in", "state y =", true),
    ("reversed_range", "turn in [-10, 10]", "turn in [10, -10]", true),
    ("range_in_round_brackets", "y in [0, 10]", "y in (0, 10)", false),
    ("range_with_a_colon", "y in [0, 10]", "y in [0:10]", false),
    ("list_without_commas", "y in [0, 10]", "y in [0 10]", true),
    ("matrix_with_semicolons", "goal", "const a = [1, 0.1; 0, 1]\ngoal", false),
    ("matrix_product", "goal", "const a = [[1, 0.1], [0, 1]] @ (1, 2)\ngoal", true),
    ("square_index", "goal", "const a = (1, 2)\nconst b = a[0]\ngoal", false),
    ("semicolon", "const dt = 0.1", "const dt = 0.1;", true),
    ("elementwise_product", "dt * turn", "dt .* turn", true),
    ("implied_product", "2 * pi", "2pi", true),
    ("continuation", "+ dt * turn", "+ ...\n        dt * turn", true),
    ("double_ampersand", "[3, 4], y", "[3, 4] && y", true),
    ("not_equal", "y <= 5", "y != 5", false),
    ("single_equals", "y <= 5", "y = 5", false),
    ("python_conditional", "dt * turn", "(dt * turn if x < 5 else 0)", false),
    ("python_block", "shelf { x in [3, 4], y <= 5 }", "shelf:\n    x in [3, 4]", false),
    ("single_quotes", "goal", "use 'walls.rav'\ngoal", false),
    ("misspelt_name", "speed * cos", "sped * cos", true),
    ("misspelt_keyword", "obstacle", "obstacel", true),
    ("missing_use", "x in [3, 4], y <= 5", "disc(x, y, 3, 4, 1, 0)", true),
    ("degrees_in_a_call", "cos(heading)", "cos(30)", true),
    ("degrees_in_a_range", "[0, 2 * pi]", "[0, 360]", true),
    ("degrees_in_an_arc", "y <= 5", "heading in [-30, 30]", true),
    ("degree_sign", "y <= 5", "heading <= 30°", true),
];

#[test]
fn each_mistake_gives_one_message_that_says_how_to_fix_it() {
    let mut compiler = Compiler::new(Options { threads: 1, ..Options::default() }).unwrap();
    let mut check = |text: &str| -> Diagnostics {
        compiler.set_text("spec.rav", text);
        compiler.check("spec.rav")
    };
    assert_eq!(check(SPEC).list, []);
    for &(name, right, wrong, has_fix) in MISTAKES {
        let mut text = SPEC.replacen(right, wrong, 1);
        let diagnostics = check(&text);
        let mut page = diagnostics.render(false);
        let [only] = &diagnostics.list[..] else { panic!("{name}:\n{page}") };
        assert_eq!(only.fixes.len(), usize::from(has_fix), "{name}:\n{page}");
        for fix in &only.fixes {
            let before = text.clone();
            fix.edits.iter().rev().for_each(|(span, new)| text.replace_range(span.range(), new));
            assert_eq!(check(&text).list, [], "{name}:\n{text}");
            page += &format!("\nquick fix: {}\n", fix.title);
            page.extend(
                text.lines().filter(|line| !before.lines().any(|old| old == *line)).map(|line| format!("{line}\n")),
            );
        }
        insta::assert_snapshot!(name, page);
    }
}

#[test]
fn a_mistake_that_repeats_gives_one_error_and_one_fix() {
    for (right, wrong) in [("* speed *", "* sped *"), ("next ", ""), ("(heading)", "((haeding))")] {
        let mut text = SPEC.replace(right, wrong);
        let workspace = crate::common::open(&text).0;
        let [only] = &workspace.specs()[0].checked.diagnostics[..] else { panic!("{text}") };
        only.fixes[0].edits.iter().rev().for_each(|(span, new)| text.replace_range(span.range(), new));
        assert_eq!(text.replace("((heading))", "(heading)"), SPEC);
    }
}
