//! What an edit recomputes, and that reuse never shows in the output.

use crate::common::{CART, build, compiler, computed, edited, example, exports, rebuild};
use rav::{Cache, Change, Compiler, Options, Pass};

const CRATE: &str = "obstacle crate { x in [1, 1.4], y in [8, 8.4] }\n";

pub fn cached(folder: &std::path::Path, threads: usize) -> Compiler {
    Compiler::new(Options { threads, cache: Some(Cache::at(folder)), progress: None }).unwrap()
}

#[test]
fn edits_recompute_only_what_they_affect() {
    let (folder, robot) = (tempfile::tempdir().unwrap(), example("robot"));
    let mut resident = compiler(0);
    let in_one_process: &mut dyn FnMut(&str) -> rav::Build = &mut |text| rebuild(&mut resident, text, Pass::Prove);
    let across_processes: &mut dyn FnMut(&str) -> rav::Build =
        &mut |text| rebuild(&mut cached(folder.path(), 0), text, Pass::Prove);
    for build in [in_one_process, across_processes] {
        let cold = build(&robot);
        assert!(cold.passes.iter().all(|pass| pass.reused == 0 && pass.computed > 0) && cold.change.is_none());

        let with_crate = build(&format!("{robot}{CRATE}"));
        let safe = with_crate.summary.cells.safe;
        assert_eq!(computed(&with_crate, Pass::Reach), 0);
        assert!(
            [Pass::Train, Pass::Project].iter().all(|&pass| (1..=safe / 20).contains(&computed(&with_crate, pass)))
        );
        assert!(computed(&with_crate, Pass::Assign) < safe / 10);
        assert_eq!(with_crate.change, Some(Change { gained: 0, lost: 60_642 - safe }));

        let moved = format!("{robot}obstacle crate {{ x in [1.05, 1.35], y in [8.1, 8.4] }}\n");
        let reordered = format!("// a comment\n{}{robot}", CRATE.replace("crate", "box"));
        for text in [moved, reordered] {
            let same = build(&text);
            assert!(
                same.passes.iter().all(|pass| pass.computed == 0) && exports(&same) == exports(&with_crate),
                "{:?}",
                same.passes
            );
        }

        let wider = build(&edited(&format!("{robot}{CRATE}"), "hidden: [4]", "hidden: [3], precision: float32"));
        assert_eq!(wider.passes.iter().map(|pass| pass.computed).collect::<Vec<_>>()[..4], [0, 0, 0, safe]);

        let removed = build(&robot);
        assert!(removed.files() == cold.files() && removed.change == Some(Change { gained: 60_642 - safe, lost: 0 }));
    }
}

#[test]
fn a_proof_on_the_mesh_is_reused() {
    let (folder, text) = (tempfile::tempdir().unwrap(), example("robot_coarse"));
    let counts = [0, 1].map(|_| computed(&rebuild(&mut cached(folder.path(), 0), &text, Pass::Prove), Pass::Prove));
    assert_eq!(counts, [502, 0]);
}

#[test]
fn undoing_an_edit_recomputes_nothing_however_long_the_spec_stood() {
    let mut resident = compiler(1);
    for comments in 0..6 {
        rebuild(&mut resident, &format!("{CART}{}", "// a comment\n".repeat(comments)), Pass::Prove);
    }
    let finer = rebuild(&mut resident, &edited(CART, "x: 20", "x: 40"), Pass::Prove);
    assert!(finer.passes.iter().all(|pass| pass.computed > 0));
    let undone = rebuild(&mut resident, CART, Pass::Prove);
    assert!(undone.passes.iter().all(|pass| pass.computed == 0) && undone.files() == build(CART).files());
}

#[test]
fn a_given_policy_is_verified_again_only_if_its_claim_changes() {
    let text = edited(CART, "partition controller { offset u: 8 }", "policy { u = 1 }");
    let mut resident = compiler(1);
    let texts = [text.clone(), text.replace("dock", "port"), edited(&text, "u = 1", "u = 1.5")];
    assert_eq!(texts.map(|text| rebuild(&mut resident, &text, Pass::Prove).passes[0].computed), [20, 0, 20]);
}

#[test]
fn the_search_for_partitions_says_why_it_ended() {
    assert_eq!(build(CART).partition_search, None);
    let open = build(&edited(CART, "partition state { x: 20 }", ""));
    assert_eq!(open.partition_search, Some(rav::search::Stop::Stalled));
}

#[test]
fn random_edits_give_the_bytes_of_a_clean_build() {
    let mut random = fastrand::Rng::with_seed(13);
    let obstacle = |random: &mut fastrand::Rng| {
        let (x, y) = (random.u8(..55), random.u8(..55));
        format!("x in [{x} / 10, {} / 10], y in [{y} / 10, {} / 10]", x + random.u8(1..9), y + random.u8(1..9))
    };
    let (mut obstacles, mut imported) = (vec![obstacle(&mut random)], obstacle(&mut random));
    let (mut goal, mut speed, mut cells, mut offsets, mut training) = (4, 3.0, 30, 10, "");
    let folder = tempfile::tempdir().unwrap();
    let mut residents = [compiler(1), cached(&folder.path().join("resident"), 2)];
    for edit in 0..45 {
        match random.u8(..12) {
            0..=2 => obstacles.push(obstacle(&mut random)),
            3..=4 if !obstacles.is_empty() => *obstacles.last_mut().unwrap() = obstacle(&mut random),
            5..=6 if !obstacles.is_empty() => drop(obstacles.remove(0)),
            7 => goal = random.u8(2..5),
            8 => speed = [3.0, 3.2][random.usize(..2)],
            9 => (cells, offsets) = [(30, 10), (70, 10), (30, 14)][random.usize(..3)],
            10 => training = ["", "", "cost: 1 + turn^2 / 50"][random.usize(..3)],
            _ => imported = obstacle(&mut random),
        }
        let listed: String =
            obstacles.iter().enumerate().map(|(i, shape)| format!("obstacle o{i} {{ {shape} }}\n")).collect();
        let text = format!(
            "use \"walls.rav\"\nstate x in [0, 6]\nstate y in [0, 6]\nstate heading in [0, 2 * pi] periodic\ninput turn in [-12, 12]
             dynamics {{ next (x, y, heading) = (x, y, heading) + 0.1 * ({speed} * cos(heading), {speed} * sin(heading), turn) }}
             partition state {{ x: {cells}, y: 30, heading: 16 }}
             partition controller {{ offset turn: {offsets}, gain turn.heading: 1 in [-11, -9] }}
             goal dock {{ x in [{goal}, {goal} + 1.6], y >= 4 }}\ntraining {{ {training} }}\n{listed}"
        );
        let path = folder.path().join("spec.rav");
        std::fs::write(&path, &text).unwrap();
        std::fs::write(folder.path().join("walls.rav"), format!("obstacle imported {{ {imported} }}")).unwrap();
        let clean = compiler(0).build(&path).unwrap();
        assert!(clean.summary.cells.reaching > 0);
        for reusing in residents.iter_mut().chain([&mut cached(&folder.path().join("visiting"), 1 + edit % 2)]) {
            assert!(reusing.build(&path).unwrap().files() == clean.files(), "edit {edit}:\n{text}");
        }
    }
}

#[test]
fn edits_around_a_true_flow_give_the_bytes_of_a_clean_build() {
    let plane = "state x in [0, 8]\nstate y in [0, 4]\ninput u in [-1, 1]\ninput v in [-1, 1]
        dynamics every 0.5 { der (x, y) = (u + 0.05 * y, v) }\npartition state { x: 80, y: 40 }\ngoal dock { x >= 7 }\n";
    let (mut resident, mut random) = (compiler(2), fastrand::Rng::with_seed(18));
    for _ in 0..12 {
        let (x, y) = (random.u8(5..70), random.u8(..30));
        let text = format!("{plane}obstacle o {{ x in [{x} / 10, {x}.1 / 10], y in [{y} / 10, {y} / 10 + 1] }}");
        assert!(rebuild(&mut resident, &text, Pass::Prove).files() == build(&text).files(), "{text}");
    }
}

#[test]
fn a_cancelled_build_leaves_the_compiler_usable() {
    struct CancelAt(std::sync::atomic::AtomicIsize, std::sync::OnceLock<rav::Canceller>);
    impl rav::Progress for CancelAt {
        fn start_pass(&self, _: Pass) {}
        fn expect(&self, _: usize) {}
        fn advance(&self, _: usize) {
            if self.0.fetch_sub(1, std::sync::atomic::Ordering::Relaxed) == 0 {
                self.1.get().unwrap().cancel();
            }
        }
    }
    let (text, expected) = (example("robot"), build(&example("robot")).files());
    for calls in [0, 30, 120, 260, 400] {
        let progress = std::sync::Arc::new(CancelAt(calls.into(), Default::default()));
        let mut compiler =
            Compiler::new(Options { threads: 2, cache: None, progress: Some(progress.clone()) }).unwrap();
        progress.1.set(compiler.canceller()).unwrap();
        compiler.set_text("spec.rav", &text);
        assert!(matches!(compiler.build("spec.rav"), Err(rav::Error::Cancelled)), "after {calls} calls");
        assert!(compiler.build("spec.rav").unwrap().files() == expected);
    }
}
