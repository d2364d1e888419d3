//! Projection must be able to fail: these networks break their partitions until it has run.

use crate::common::{between, example, spec};
use rav::kernel::arithmetic::Precision;
use rav::kernel::program::forward;
use rav::passes::project::{Projector, Rounding};
use rav::passes::reach::reach;
use rav::passes::targets::stencil;
use rav::passes::train::{Limits, Trainer, TrainingSet, Widener, candidate_topologies};

/// Whether, by differences, the network's law near sampled points has its gains and offset in `limits`.
fn sampled_laws_fit(trainer: &Trainer, weights: &[f64], limits: &Limits) -> bool {
    let mut random = fastrand::Rng::with_seed(8);
    let at = |place: &[f64]| {
        let mut values = place.to_vec();
        forward(&trainer.layers, false, weights, &mut values);
        values[0]
    };
    (0..1500).all(|_| {
        let place: Vec<_> = (0..3).map(|_| between(&mut random, -1.0, 1.0)).collect();
        let slope = |read: usize| {
            (at(&(0..3).map(|i| place[i] + if i == read { 1e-7 } else { 0.0 }).collect::<Vec<_>>()) - at(&place)) / 1e-7
        };
        let offset = (0..3).fold(at(&place), |offset, read| offset - slope(read) * place[read]);
        let near =
            |value: f64, range: rav::kernel::arithmetic::Interval| range.lo - 1e-4 <= value && value <= range.hi + 1e-4;
        near(offset, limits.offset(0)) && (0..3).all(|read| near(slope(read), limits.gain(0, read)))
    })
}

#[test]
fn adversarial_labels_break_the_partition_before_projection_and_not_after() {
    let plant = spec(&example("robot_coarse")).plant;
    let widener = Widener::new(&plant, [(&*plant, reach(&plant, &()).unwrap().into())]);
    let mut random = fastrand::Rng::with_seed(9);
    for (hidden, precision) in
        [(&[4][..], Precision::Float64), (&[7], Precision::Float32), (&[4, 4], Precision::Float64)]
    {
        let trainer = Trainer::new(candidate_topologies(&plant, Some(hidden)).remove(0), stencil(&plant), 1);
        let projector = Projector {
            trainer: &trainer,
            rounding: &Rounding::new(&plant.system, &plant.grid, &plant.read_states(), precision),
        };
        let training_set = |_| {
            let (mut limits, axis) = (Limits::default(), random.usize(..2));
            widener.limits(&widener.narrow(random.usize(..160)), &[1, 2, 3], &mut limits);
            // A cliff across an axis whose gain must stay near zero.
            let labels: Vec<_> = stencil(&plant)
                .iter()
                .map(|place| if place[axis] > 0.1 || random.u8(..6) == 0 { 127 } else { -127 })
                .collect();
            TrainingSet::new(limits, &[], &labels)
        };
        let training_sets: Vec<_> = (0..Trainer::BATCH).map(training_set).collect();
        let training_sets: Vec<_> = training_sets.iter().collect();
        let trained = trainer.train(&training_sets);
        for ((training_set, residual), projected) in
            training_sets.iter().zip(&trained).zip(projector.project(&training_sets, &trained))
        {
            assert!(
                trainer.squared_error(training_set, &residual.weights)
                    < trainer.squared_error(training_set, &trainer.idle().weights) / 1.5
            );
            assert!(!projector.is_inside(training_set, residual));
            assert!(!sampled_laws_fit(
                &trainer,
                &projector.realised(&training_set.limits, &residual.weights),
                &training_set.limits
            ));
            let projected = projected.unwrap();
            assert!(projected.moved > 0.1 && sampled_laws_fit(&trainer, &projected.weights, &training_set.limits));
        }
    }
}

#[test]
fn the_quadratic_program_finds_the_nearest_point() {
    use minilp::{ComparisonOp, OptimizationDirection, Problem};
    let mut random = fastrand::Rng::with_seed(10);
    let dot = |a: &[f64], b: &[f64]| a.iter().zip(b).map(|(a, b)| a * b).sum::<f64>();
    for _ in 0..100 {
        let mut vector = |scale: f64| (0..4).map(|_| between(&mut random, -scale, scale)).collect::<Vec<_>>();
        let (walls, start): (Vec<_>, _) = ((0..12).map(|_| vector(1.0)).collect(), vector(5.0));
        let weights: Vec<_> = vector(1.0).iter().map(|weight| 1.5 + weight).collect();
        let broken = |x: &[f64]| walls.iter().find(|wall| dot(wall, x) > 1.0 + 1e-9).map(|wall| (wall.clone(), 1.0));
        let metric = nalgebra::DMatrix::from_diagonal(&nalgebra::DVector::from_vec(weights.clone()));
        let point = rav::passes::project::nearest(metric, &start, broken).unwrap();
        assert!(broken(&point).is_none());

        // It is optimal exactly if no feasible point lies downhill of it.
        let gradient: Vec<_> = (0..4).map(|i| weights[i] * (point[i] - start[i])).collect();
        let mut problem = Problem::new(OptimizationDirection::Minimize);
        let vars: Vec<_> = gradient.iter().map(|&slope| problem.add_var(slope, (-100.0, 100.0))).collect();
        walls.iter().for_each(|wall| {
            problem.add_constraint(vars.iter().copied().zip(wall.iter().copied()), ComparisonOp::Le, 1.0)
        });
        assert!(problem.solve().unwrap().objective() > dot(&gradient, &point) - 1e-5);
    }
}
