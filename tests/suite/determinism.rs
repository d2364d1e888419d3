use rav::{Pass, VectorPath};

use crate::common::{compiler, example, rebuild};

#[test]
fn every_vector_path_and_thread_count_gives_the_same_bytes() {
    for text in [example("robot_coarse") + "training { cost: 1 + turn^2 / 20 }", example("maze")] {
        let outputs =
            [(VectorPath::Baseline, 2), (VectorPath::Avx2, 5), (VectorPath::Widest, 1)].map(|(path, threads)| {
                path.apply();
                let build = rebuild(&mut compiler(threads), &text, Pass::Prove);
                (build.files(), Pass::ALL.map(|pass| build.emit(pass)))
            });
        assert!(outputs[0] == outputs[1] && outputs[1] == outputs[2]);
    }
}
