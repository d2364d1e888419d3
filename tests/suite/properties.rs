//! VNN-LIB properties and .nnet files: what they mean, and that no damage to them causes a panic.

use std::path::Path;

use rav::Answer;
use rav::analyses::vnnlib::{Property, solve};
use rav::import::Network;

/// |a - b|, for a and b held in [-1, 1].
const DISTANCE: &str =
    "// a comment\n2,2,1,2,\n2,2,1,\n0,\n-1,-1,\n1,1,\n1,1,3,\n2,2,2,\n1,-1,\n-1,1,\n0,\n0,\n1,1,\n-1.5,\n";
const VERSION_1: &str = "(declare-const X_0 Real) (declare-const X_1 Real) (declare-const Y_0 Real) ; a comment (
(assert (and (>= X_0 -2) (<= X_0 2.0))) (assert (<= (- 2) X_1 (/ 1 2)))\n";
const VERSION_2: &str =
    "(vnnlib-version <2.0>) (declare-network f (declare-input X real [1, 2]) (declare-output Y Real []))
(assert (<= 0 X[0,0] 1)) (assert (or (== X[0, 1] 0.1) (and (> X[0,1] 0.5) (not (> X[0,1] 0.7)))))\n";

fn decide(network: &[u8], name: &str, property: &str) -> Result<Answer, String> {
    let network = Network::read(Path::new(name), network).map_err(|refusal| refusal.reason)?;
    let rounds = std::sync::atomic::AtomicUsize::new(0);
    let is_late = || rounds.fetch_add(1, std::sync::atomic::Ordering::Relaxed) > 40;
    Property::parse(property).and_then(|property| solve(&network, &property, &is_late)).map_err(|error| error.message)
}

#[test]
fn answers_and_witnesses() {
    for (header, condition, is_satisfiable) in [
        (VERSION_1, "(>= Y_0 1.99)", true),
        (VERSION_1, "(>= Y_0 2)", true),
        (VERSION_1, "(>= Y_0 2.001)", false),
        (VERSION_1, "(and (>= Y_0 0.5) (<= (- X_0 X_1) 0.49) (<= (+ X_1 (* -1 X_0)) 0.49))", false),
        (VERSION_1, "(or (< Y_0 -0.1) (and (>= Y_0 1) (>= X_1 0.4)))", true),
        (VERSION_1, "(> X_0 3)", false),
        (VERSION_2, "(>= Y 0.89)", true),
        (VERSION_2, "(>= Y 0.901)", false),
    ] {
        let text = format!("{header}(assert {condition})").replace('\n', "\r\n");
        let answer = decide(DISTANCE.as_bytes(), "f.NNET", &text).unwrap();
        let Answer::Sat(witness) = &answer else {
            assert!(answer == Answer::Unsat && !is_satisfiable, "{condition}: {answer}");
            continue;
        };
        let [a, b, y] =
            [&witness.inputs[0], &witness.inputs[1], &witness.outputs[0]].map(|own| own.1.parse::<f64>().unwrap());
        assert!(is_satisfiable && ((a.clamp(-1.0, 1.0) - b.clamp(-1.0, 1.0)).abs() - y).abs() < 1e-12 && y >= 0.89);
        assert!(
            header == VERSION_1 || answer.to_string() == format!("sat\nX real [1,2]\n{a:?}\n0.1\nY Real []\n{y:?}")
        );
    }
}

pub fn fault(name: &str) -> std::path::PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/faults/vnnlib").join(name)
}

/// The answer for a network among the faults, to its own property after `edit`.
fn answer(name: &str, edit: impl Fn(String) -> String) -> Result<String, String> {
    let network = std::fs::read(fault(&format!("{name}.onnx"))).unwrap();
    let property = edit(std::fs::read_to_string(fault(&format!("{name}.vnnlib"))).unwrap());
    let network = Network::read(Path::new("f.onnx"), &network).unwrap();
    let answer = Property::parse(&property).and_then(|property| solve(&network, &property, &|| false));
    answer.map(|answer| answer.to_string()).map_err(|error| error.message)
}

#[test]
fn integers_divide_as_integers_and_a_backward_slice_keeps_its_first_position() {
    for (name, factor) in [("integer_division", 3.0), ("negative_slice", 1.0)] {
        let text = answer(name, |text| text).unwrap();
        let numbers: Vec<f64> = text.split([' ', ')']).filter_map(|word| word.parse().ok()).collect();
        assert!(text.starts_with("sat\n((X_0 ") && numbers.last() == Some(&(factor * numbers[0])), "{text}");
    }
}

/// The network is `x + 1e8 - 1e8`, and floats near 1e8 are 8 apart.
#[test]
fn a_declared_type_is_the_arithmetic_of_the_claim() {
    let edited = |edits: &[(&str, &str)]| {
        answer("declared_float32", |text| edits.iter().fold(text, |text, (old, new)| text.replace(old, new)))
    };
    let text = edited(&[]).unwrap();
    let x: f32 = text.lines().nth(2).unwrap().parse().unwrap();
    assert!((1.0..=2.0).contains(&x) && x + 1e8 - 1e8 == 0.0);
    assert_eq!(text, format!("sat\nX float32 [1]\n{:?}\nY float32 [1]\n0.0", f64::from(x)));
    assert_eq!(edited(&[("float32", "real")]).unwrap(), "unsat");
    assert_eq!(edited(&[("0.5", "-100")]).unwrap(), "unsat");
    // Only exact arithmetic gives an output of one or more.
    assert_eq!(edited(&[("(<= Y[0] 0.5)", "(>= Y[0] 1)")]).unwrap(), "unknown");
    // The numbers of the property are floats too, and its sums round.
    assert!(edited(&[("1.0)", "0.1)"), ("2.0)", "0.1)")]).unwrap().contains("\n0.10000000149011612\n"));
    assert_ne!(edited(&[("(<= Y[0] 0.5)", "(<= (- (+ X[0] 1e8) 1e8) 0.5)")]).unwrap(), "unsat");
    // The first sum overflows nowhere, but this one does.
    assert_ne!(edited(&[("2.0)", "3e38)"), ("(<= Y[0] 0.5)", "(>= (* 0.25 (* 2 X[0])) 3e38)")]).unwrap(), "unsat");
    assert!(edited(&[("float32", "float64")]).unwrap_err().contains("do not have the type"));
    assert!(edited(&[("Y float32", "Y real")]).unwrap_err().contains("differs from the earlier"));
}

#[test]
fn no_assertion_is_misread() {
    let decide = |rest: &str| decide(DISTANCE.as_bytes(), "f.nnet", &format!("{VERSION_1}{rest}"));
    for end in ['\u{b}', '\u{c}', '\u{85}', '\u{2028}', '\u{2029}'] {
        assert_eq!(decide(&format!("; a comment{end}(assert (> X_0 3))")), Ok(Answer::Unsat));
    }
    assert!(decide("(check-sat) (assert (> X_0 3))").unwrap_err().contains("follows `check-sat`"));
    assert!(decide("(assert (!= X_0 X_1 X_0))").unwrap_err().contains("compares two terms"));
}

#[test]
fn bad_files_are_named() {
    let property = |text: &str| decide(DISTANCE.as_bytes(), "f.nnet", text).unwrap_err();
    let network = |text: String| decide(text.as_bytes(), "f.nnet", VERSION_1).unwrap_err();
    let alternatives = "(assert (or (<= Y_0 1) (<= Y_0 2)))".repeat(40);
    insta::assert_snapshot!(
        [
            property(""),
            property(&VERSION_1[..VERSION_1.len() - 3]),
            property(&format!("{VERSION_1}(assert (<= (* X_0 X_1) 1))")),
            property(&format!("{VERSION_1}(assert (<= Y_1 nan))")),
            property(&format!("{VERSION_1}(declare-const Y_1 Real)")),
            property(&format!("{VERSION_1}{alternatives}")),
            property(&format!("{VERSION_1}{}", "(".repeat(100_000))),
            property(&VERSION_1.replace("(<= X_0 2.0)", "")),
            property(&format!("{VERSION_2}(declare-network g)")),
            network(DISTANCE.replace("-1.5", "nan")),
            network(DISTANCE.replace("\n-1.5,\n", "")),
            network(DISTANCE.replace("1,-1,", "1,")),
            network(DISTANCE.replace("2,2,1,\n", "2,900000,1,\n")),
            decide(b"\x08\x08\x3a\x7f", "f.onnx", VERSION_1).unwrap_err(),
        ]
        .join("\n")
    );
}

/// `bytes` with a few cuts, copies and changed bytes.
pub fn damaged(random: &mut fastrand::Rng, bytes: &[u8]) -> Vec<u8> {
    let mut bytes = bytes.to_vec();
    for _ in 0..random.usize(1..4) {
        let at = random.usize(..bytes.len());
        let end = (at + random.usize(1..12)).min(bytes.len());
        match random.u8(..6) {
            0 => drop(bytes.drain(at..end.max(at + 1) - 1)),
            1 => drop(bytes.splice(
                at..at,
                bytes[random.usize(..bytes.len())..].iter().copied().take(end - at).collect::<Vec<_>>(),
            )),
            2 => bytes[at] = random.u8(..),
            3 => bytes[at] = b"0123456789-e.,()[] "[random.usize(..19)],
            4 => bytes[at] = bytes[at].wrapping_add(1),
            _ => bytes[at] = random.u8(..4),
        }
    }
    bytes
}

/// RAV_FUZZ multiplies the rounds of the tests that damage files.
pub fn rounds(usual: usize) -> usize {
    usual * std::env::var("RAV_FUZZ").map_or(1, |factor| factor.parse().unwrap())
}

#[test]
fn damaged_files_never_cause_a_panic() {
    let (mut random, mut answered) = (fastrand::Rng::with_seed(6), 0);
    for round in 0..rounds(3000) {
        let property = [VERSION_1, VERSION_2][round % 2].to_owned()
            + ["(assert (>= (* 2 Y_0) 4.1))", "(assert (< Y 0.2))"][round % 2];
        answered += usize::from(
            decide(DISTANCE.as_bytes(), "f.nnet", &String::from_utf8_lossy(&damaged(&mut random, property.as_bytes())))
                .is_ok(),
        );
        answered += usize::from(decide(&damaged(&mut random, DISTANCE.as_bytes()), "f.nnet", &property).is_ok());
    }
    let networks = std::fs::read_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/networks")).unwrap();
    let mut networks: Vec<_> = networks.map(|file| std::fs::read(file.unwrap().path()).unwrap()).collect();
    networks.sort();
    for whole in &networks {
        let read = |bytes: &[u8]| Network::read(Path::new("f.onnx"), bytes).is_ok();
        assert!(read(whole) && (0..whole.len()).all(|length| !read(&whole[..length])));
        answered += (0..rounds(1500)).filter(|_| read(&damaged(&mut random, whole))).count();
    }
    assert!(answered > 300, "{answered}");
}
