use crate::common::{compiler, example, rebuild};
use rav::{Pass, VectorPath};

#[test]
fn every_vector_path_and_thread_count_gives_the_same_bytes() {
    let claims = include_str!("stored/every_claim.rav").to_owned();
    let student = format!("network student = \"{}/examples/imitation/student.nnet\"\n", env!("CARGO_MANIFEST_DIR"));
    let given = example("imitation/robot")
        + &student
        + "policy { turn = student(x, y, cos(heading), sin(heading)) }
        stability left { label: argmax(student(x, y, heading / 7, 0), 0), min_width: 0.3 }";
    for text in [example("robot_coarse") + "training { cost: 1 + turn^2 / 20 }", example("maze"), claims, given] {
        let outputs =
            [(VectorPath::Baseline, 2), (VectorPath::Avx2, 5), (VectorPath::Widest, 1)].map(|(path, threads)| {
                path.apply();
                let build = rebuild(&mut compiler(threads), &text, Pass::Prove);
                (build.files(), Pass::ALL.map(|pass| build.emit(pass)))
            });
        assert!(outputs[0] == outputs[1] && outputs[1] == outputs[2]);
    }
}
