//! In a program of its own, so that no other test's memory counts.
#![cfg(target_os = "linux")]

fn resident_pages() -> usize {
    std::fs::read_to_string("/proc/self/statm").unwrap().split(' ').nth(1).unwrap().parse().unwrap()
}

#[test]
fn two_thousand_edits_grow_memory_by_under_a_tenth() {
    let plane = "state x in [0, 10]\nstate y in [0, 10]\ninput u in [-1, 1]\ninput v in [-1, 1]
        dynamics { next (x, y) = (x, y) + 0.5 * (u, v) }\npartition state { x: 40, y: 40 }
        partition controller { offset u: 8, offset v: 8 }\ngoal dock { x >= 8, y >= 8 }\narchitecture { hidden: [2] }";
    let (mut compiler, mut random) =
        (rav::Compiler::new(rav::Options { threads: 2, ..Default::default() }).unwrap(), fastrand::Rng::with_seed(15));
    let mut edit = |count: usize| {
        for _ in 0..count {
            let (x, y, name) = (7.0 * random.f64(), 7.0 * random.f64(), random.u32(..));
            compiler.set_text(
                "spec.rav",
                &format!("{plane}\nobstacle o{name} {{ x in [{x}, {x} + 0.5], y in [{y}, {y} + 0.5] }}"),
            );
            assert!(compiler.build("spec.rav").unwrap().summary.cells.reaching > 1000);
        }
        resident_pages()
    };
    let (before, after) = (edit(100), edit(2000));
    println!("{before} pages, then {after}");
    assert!(10 * after < 11 * before);
}
