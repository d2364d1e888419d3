//! `cargo run --release --example imitation` fits a plain network to the robot's controller, as student.nnet.

use std::fmt::Write;

use rav::{Compiler, Options, Status};

const SIZES: [usize; 4] = [4, 16, 16, 1];
const MEANS: [f64; 4] = [5.0, 5.0, 0.0, 0.0];
const RANGES: [f64; 4] = [5.0, 5.0, 1.0, 1.0];
const MAX_TURN: f64 = 10.0;
const STEPS: usize = 4_000_000;

/// For each layer and each of its units, the weights and then the bias.
type Weights = Vec<Vec<Vec<f64>>>;

/// One step of gradient descent on the squared error at one sample.
fn learn(weights: &mut Weights, input: Vec<f64>, wanted: f64, rate: f64) {
    let mut values = vec![input];
    for (depth, layer) in weights.iter().enumerate() {
        values[depth].push(1.0);
        let sums = layer.iter().map(|unit| unit.iter().zip(&values[depth]).map(|(w, x)| w * x).sum::<f64>());
        values.push(sums.map(|sum| if depth + 1 < weights.len() { sum.max(0.0) } else { sum }).collect());
    }
    let mut errors = vec![values[weights.len()][0] - wanted];
    for (layer, inputs) in weights.iter_mut().zip(&values[..SIZES.len() - 1]).rev() {
        let blame = |input: usize| layer.iter().zip(&errors).map(|(unit, error)| unit[input] * error).sum();
        let earlier = (0..inputs.len() - 1).map(|input| if inputs[input] > 0.0 { blame(input) } else { 0.0 }).collect();
        for (unit, error) in layer.iter_mut().zip(&errors) {
            unit.iter_mut().zip(inputs).for_each(|(weight, input)| *weight -= rate * error * input);
        }
        errors = earlier;
    }
}

fn nnet(weights: &Weights) -> String {
    let row = |values: &[f64]| values.iter().map(|value| format!("{:?},", *value as f32)).collect::<String>();
    let mut text = "// Written by train.rs. Inputs: x, y, cos(heading), sin(heading). Output: turn.\n".to_owned();
    writeln!(text, "3,4,1,16,\n4,16,16,1,\n0,\n0,0,-1,-1,\n10,10,1,1,\n{}0,\n{}{MAX_TURN},", row(&MEANS), row(&RANGES))
        .ok();
    for layer in weights {
        let (rows, biases): (Vec<_>, Vec<_>) = layer.iter().map(|unit| unit.split_at(unit.len() - 1)).unzip();
        rows.into_iter().chain(biases).for_each(|values| text += &(row(values) + "\n"));
    }
    text
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let folder = std::path::Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/imitation");
    let build = Compiler::new(Options::default())?.build(folder.join("robot.rav"))?;
    let (expert, mut random) = (build.controller().ok_or("no controller")?, fastrand::Rng::with_seed(1));
    let mut unit =
        |inputs: usize| (0..=inputs).map(|_| (2.0 * random.f64() - 1.0) * (3.0 / inputs as f64).sqrt()).collect();
    let mut weights: Weights = SIZES.windows(2).map(|pair| (0..pair[1]).map(|_| unit(pair[0])).collect()).collect();
    for step in 0..STEPS {
        let [x, y, heading] = [10.0, 10.0, std::f64::consts::TAU].map(|end| end * random.f64());
        if let Some((turn, Status::Reaching)) = expert.evaluate(&[x, y, heading]) {
            let input =
                [x, y, heading.cos(), heading.sin()].into_iter().enumerate().map(|(i, x)| (x - MEANS[i]) / RANGES[i]);
            learn(&mut weights, input.collect(), turn[0] / MAX_TURN, 0.01 * (1.0 - step as f64 / STEPS as f64));
        }
    }
    Ok(std::fs::write(folder.join("student.nnet"), nnet(&weights))?)
}
