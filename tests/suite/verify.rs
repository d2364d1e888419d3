//! `rav verify` accepts what builds write, and rejects harmful changes to it.

use std::fs;
use std::path::Path;

use crate::common::{CART, build, compiler, edited, example, verified};
use crate::properties::{damaged, rounds};
use rav::Rejection;
use rav::format::certificate::{Certificate, Contents};
use rav::kernel::check::controller::Ranks;

struct Output(tempfile::TempDir, Vec<(String, Vec<u8>)>);

impl Output {
    fn of(text: &str) -> Self {
        let (folder, build) = (tempfile::tempdir().unwrap(), build(text));
        build.write(folder.path()).unwrap();
        Self(folder, build.files())
    }

    fn file(&self, name: &str) -> &[u8] {
        &self.1.iter().find(|file| file.0 == name).unwrap().1
    }

    /// The outcome with some files changed.
    fn with(&self, changes: &[(&str, Vec<u8>)]) -> Result<Vec<String>, Rejection> {
        changes.iter().for_each(|(name, bytes)| fs::write(self.0.path().join(name), bytes).unwrap());
        let outcome = rav::verify::verify(self.0.path(), None);
        changes.iter().for_each(|(name, _)| fs::write(self.0.path().join(name), self.file(name)).unwrap());
        outcome
    }

    fn certificate(&self, change: impl FnOnce(&mut Certificate)) -> (&'static str, Vec<u8>) {
        let mut certificate = serde_json::from_slice(self.file(Certificate::FILE)).unwrap();
        change(&mut certificate);
        (Certificate::FILE, serde_json::to_vec(&certificate).unwrap())
    }

    fn with_rank(&self, cell: usize, change: impl Fn(i32) -> i32) -> (&'static str, Vec<u8>) {
        self.certificate(|own| {
            let cells = &mut own.controller.as_mut().unwrap().cells;
            *cells =
                cells.iter().enumerate().map(|(index, rank)| if index == cell { change(rank) } else { rank }).collect();
        })
    }

    fn with_spec(&self, change: impl Fn(&str) -> String) -> (&'static str, Vec<u8>) {
        self.certificate(|own| {
            let Some(Contents::Text(text)) = own.files.get_mut("spec.rav") else { panic!() };
            *text = change(text);
        })
    }

    fn with_text(&self, name: &'static str, old: &str, new: &str) -> (&'static str, Vec<u8>) {
        let text = String::from_utf8(self.file(name).to_vec()).unwrap();
        assert!(text.contains(old));
        (name, text.replacen(old, new, 1).into_bytes())
    }

    /// controller.onnx, with a change to the data of one tensor.
    fn with_tensor(&self, name: &str, change: impl FnOnce(&mut [u8])) -> (&'static str, Vec<u8>) {
        let (mut bytes, key) = (self.file("controller.onnx").to_vec(), [name.as_bytes(), b"\x4a"].concat());
        let length = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
        let data = length + 1 + bytes[length..].iter().position(|byte| byte & 0x80 == 0).unwrap();
        change(&mut bytes[data..]);
        ("controller.onnx", bytes)
    }

    fn rejects(&self, changes: &[(&str, Vec<u8>)], reason: &str) {
        let outcome = self.with(changes);
        assert!(matches!(&outcome, Err(Rejection::Unconfirmed(own)) if own.contains(reason)), "{reason}: {outcome:?}");
    }
}

#[test]
fn examples_are_accepted() {
    for name in ["robot_coarse", "workspace", "maze", "integrators", "converter", "braking", "swing_up", "cruise"] {
        assert_eq!(verified(&example(name)).summary.verdict, rav::Verdict::Proven, "{name}");
    }
}

#[test]
fn harmful_changes_to_a_controller_are_rejected_with_their_place() {
    let (robot, mut random) = (Output::of(&example("robot")), fastrand::Rng::with_seed(7));
    let certificate: Certificate = serde_json::from_slice(robot.file(Certificate::FILE)).unwrap();
    let ranks: Vec<_> = certificate.controller.unwrap().cells.iter().collect();
    let mut cell = |wanted: &dyn Fn(i32) -> bool| {
        std::iter::repeat_with(|| random.usize(..ranks.len())).find(|&cell| wanted(ranks[cell])).unwrap()
    };
    assert!(robot.with(&[]).is_ok());
    for round in 0..5 {
        let moved = |biases: &mut [u8]| {
            let bias = &mut biases.as_chunks_mut().0[37 * round];
            *bias = (f64::from_le_bytes(*bias) + 9.0 * -f64::from_le_bytes(*bias).signum()).to_le_bytes();
        };
        robot.rejects(&[robot.with_tensor("biases_1", moved)], ", heading = ");
        robot.rejects(
            &[robot.with_rank(cell(&|rank| rank > 8), |rank| rank / 2)],
            "which is not certified with a rank below",
        );
        let (lost, far) = (cell(&|rank| rank == Ranks::UNCERTIFIED), cell(&|rank| rank > 8));
        let marked = |cell: usize, status: u8| robot.with_tensor("pattern_of_cell", |statuses| statuses[cell] = status);
        robot.rejects(&[marked(lost, 1)], "gives the cell at x = ");
        robot.rejects(&[marked(lost, 1), robot.with_rank(lost, |_| Ranks::SAFE)], " x = ");
        robot
            .rejects(&[marked(far, 3), robot.with_rank(far, |_| 0)], "has status 3, but is not shown to lie in a goal");
    }
    let with = |old: &str, new: &str| [robot.with_spec(|text| edited(text, old, new))];
    robot.rejects(
        &with("goal", "obstacle pin { (x - 5.5)^2 + (y - 7.1)^2 < 1e-6 }\ngoal"),
        "the cell at x = 5.5, y = 7.1",
    );
    robot.rejects(&with("speed = 3", "speed = 4.2"), "a step may");
    robot.rejects(&with("within 120", "within 60"), "more than the horizon");
    robot.rejects(
        &with("x in [1.3, 1.7]", "x in [1.3, 2.9]"),
        "summary.json says proven, but `start` is not certified at x = 2.",
    );
    robot.rejects(&[robot.with_text("summary.json", "\"max_steps\": 8", "\"max_steps\": 7")], "`max_steps`");
    robot.rejects(
        &[robot.with_text("controller.c", "sum > 0 || !rectifies ? sum : 0", "sum")],
        "controller.c is not the function that was checked: it differs at line",
    );
}

#[test]
fn a_thin_wall_added_to_a_true_flow_is_rejected() {
    let text = edited(CART, "dynamics { next x = x + u }", "dynamics every 1 { der x = u }");
    let (cart, walled) = (Output::of(&text), Output::of(&format!("{text}obstacle wall {{ x in [4.1, 4.2] }}")));
    cart.rejects(
        &[cart.with_spec(|text| format!("{text}obstacle wall {{ x in [4.1, 4.2] }}"))],
        "may meet obstacle `wall`",
    );
    assert!(matches!(walled.with(&[]), Err(Rejection::Incomplete(_))));
    // A map may jump the wall, and the same controller on a flow may not.
    let jumping = Output::of(&format!("{CART}obstacle wall {{ x in [4.1, 4.2] }}"));
    let as_flow = jumping.certificate(|own| {
        own.files.insert("spec.rav".into(), Contents::Text(format!("{text}obstacle wall {{ x in [4.1, 4.2] }}")));
        own.controller.as_mut().unwrap().clear = Ranks(vec![(0, 8), (Ranks::UNCERTIFIED, 1), (0, 11)]);
    });
    jumping.rejects(&[as_flow], "the flow may meet an obstacle at x = 4.25");
}

#[test]
fn harmful_changes_to_claims_are_rejected_with_their_place() {
    let text = edited(&example("van_der_pol"), "(0, 0)", "(0, 0), candidate: quadratic")
        + "stability side { label: argmin(p, relu(q)), min_width: 0.1 }";
    let output = Output::of(&text);
    let attraction = |change: fn(&mut rav::kernel::lyapunov::RegionOfAttraction)| {
        [output.certificate(|own| change(own.lyapunov.get_mut("origin").unwrap()))]
    };
    assert_eq!(output.with(&[]).unwrap().len(), 2);
    output.rejects(
        &attraction(|attraction| attraction.level = f64::from(attraction.level as f32 * 1.02)),
        "v is not shown to fall at p = ",
    );
    output.rejects(&attraction(|attraction| attraction.lyapunov.frame[0][1] *= -1.0), "v is not shown to fall at p = ");
    output.rejects(
        &attraction(|attraction| attraction.lyapunov.centre[0] = 0.01),
        "no equilibrium is shown to lie at p = 0.01",
    );
    output.rejects(&attraction(|attraction| attraction.level /= 2.0), "summary.json gives `lyapunov.origin.level` as");
    output.rejects(
        &[output.with_spec(|text| format!("{text}\nobstacle pin {{ (p - 0.5)^2 + q^2 < 1e-9 }}"))],
        "may meet an obstacle at p = 0.",
    );
    let row = String::from_utf8(output.file("side.csv").to_vec()).unwrap().lines().nth(1).unwrap().to_owned();
    output.rejects(&[output.with_text("side.csv", ",0\n", ",1\n")], "the label is not shown to be 1");
    output.rejects(&[output.with_text("side.csv", &row, &format!("{row}\n{row}"))], "lines 2 and 3 may overlap");
    output.rejects(&[output.with_text("side.csv", &format!("{row}\n"), "")], "`stability.side.share`");
    output.rejects(&[output.with_text("side.csv", &row, "0,1,0,1,0")], "line 2 is not a box of the mesh");
}

#[test]
fn the_certificate_holds_the_obstacles_and_not_the_demonstrations() {
    let (folder, mut compiler) = (tempfile::tempdir().unwrap(), compiler(1));
    compiler.set_text("log.csv", "x,u\n0.5,1.75");
    compiler.set_text("walls.csv", "at\n9.8");
    let items = "training { data: \"log.csv\" }\nobstacle wall for at in csv(\"walls.csv\") { x >= at }";
    compiler.set_text("cart.rav", &format!("{CART}{items}"));
    compiler.build("cart.rav").unwrap().write(&folder).unwrap();
    let certificate: Certificate =
        serde_json::from_slice(&fs::read(folder.path().join(Certificate::FILE)).unwrap()).unwrap();
    assert_eq!(certificate.files.keys().collect::<Vec<_>>(), ["cart.rav", "walls.csv"]);
    assert!(compiler.verify(&folder, None).is_ok());
}

const EVERY_CLAIM: &str = include_str!("stored/every_claim.rav");

#[test]
fn damaged_outputs_never_cause_a_panic() {
    let (output, mut random, mut rejected) = (Output::of(EVERY_CLAIM), fastrand::Rng::with_seed(8), 0);
    for round in 0..rounds(600) {
        let name = ["certificate.json", "controller.onnx", "certificate.json", "side.csv"][round % 4];
        rejected += usize::from(output.with(&[(name, damaged(&mut random, output.file(name)))]).is_err());
    }
    assert!(rejected > rounds(540), "{rejected}");
}

/// A copy of a stored output. The stored files are never written again: every later release must accept them.
fn stored(name: &str) -> Output {
    let (copy, folder) =
        (tempfile::tempdir().unwrap(), Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/stored"));
    let file = |entry: std::io::Result<fs::DirEntry>| {
        let (name, bytes) =
            entry.map(|own| (own.file_name().into_string().unwrap(), fs::read(own.path()).unwrap())).unwrap();
        fs::write(copy.path().join(&name), &bytes).unwrap();
        (name, bytes)
    };
    let files = fs::read_dir(folder.join(name)).unwrap().map(file).collect();
    Output(copy, files)
}

const STORED: [&str; 4] = ["format_1", "format_1_policy", "format_2", "format_2_policy"];

#[test]
fn stored_outputs_of_every_format_are_accepted_whatever_their_line_ends() {
    for name in STORED {
        let output = stored(name);
        assert_eq!(output.with(&[]).unwrap().len(), if name.ends_with("policy") { 1 } else { 3 }, "{name}");
        let texts = output.1.iter().filter(|file| !file.0.ends_with(".onnx"));
        let converted =
            |(name, bytes): &'_ (String, Vec<u8>)| (name.clone(), String::from_utf8_lossy(bytes).replace('\n', "\r\n"));
        let converted: Vec<_> = texts.map(converted).collect();
        output
            .with(&converted.iter().map(|(name, text)| (&name[..], text.clone().into_bytes())).collect::<Vec<_>>())
            .unwrap();
    }
    let spec = Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/stored/every_claim.rav");
    assert!(compiler(0).verify(stored("format_1").0.path(), Some(&spec)).is_ok());
}

#[test]
fn a_changed_digit_or_operator_of_an_export_is_rejected_in_every_format() {
    let mut random = fastrand::Rng::with_seed(9);
    for name in STORED {
        let output = stored(name);
        let source = String::from_utf8(output.file("controller.c").to_vec()).unwrap();
        let (code, body) = (source.find("#include").unwrap(), source.rfind("\n};\n").unwrap());
        let (mut rejected, rounds) = (0, if name.ends_with("policy") { 60 } else { 12 });
        for round in 0..rounds {
            let swaps =
                [(" < ", " > "), (" + ", " - "), (" >= ", " > "), ("0x1.", "-0x1."), (" * ", " / "), (",1,", ",2,")];
            let from = random.usize(if round % 3 == 0 { code } else { body }..source.len() - 400);
            let found = swaps.iter().filter_map(|(old, new)| Some((from + source[from..].find(old)?, old, new))).min();
            let Some((at, old, new)) = found else { continue };
            let changed = [&source[..at], new, &source[at + old.len()..]].concat();
            output.rejects(
                &[("controller.c", changed.into_bytes())],
                "controller.c is not the function that was checked",
            );
            rejected += 1;
        }
        assert!(rejected > rounds / 2);
        for (old, new) in [
            (&b"\x22\x03Add"[..], &b"\x22\x03Sub"[..]),
            (b"\x22\x03Max", b"\x22\x03Min"),
            (b"\x22\x03Mul", b"\x22\x03Div"),
        ] {
            let mut bytes = output.file("controller.onnx").to_vec();
            let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at..].starts_with(old)).collect();
            bytes[places[random.usize(..places.len())]..][..new.len()].copy_from_slice(new);
            output.rejects(&[("controller.onnx", bytes)], "controller.onnx is not the function that was checked");
        }
    }
}

#[test]
fn names_layout_and_the_order_of_terms_are_free() {
    let output = Output::of(&format!(
        "{}policy {{ u = 1 + 0.0625 * x + 0.125 * sin(x) }}",
        edited(CART, "partition controller { offset u: 8 }", "")
    ));
    let source = String::from_utf8(output.file("controller.c").to_vec()).unwrap();
    let sum = source.lines().find(|line| line.contains("= 1.0 + ")).unwrap();
    let terms: Vec<_> = sum.trim_end_matches(';').split(" + ").collect();
    let reordered = format!("{} + {} /* swapped */\n\t+ {}; // done", terms[0], terms[2], terms[1]);
    let changed = source.replace(sum, &reordered).replace("reading_", "input_number_").replace("    ", "");
    output.with(&[("controller.c", changed.into_bytes())]).unwrap();
    for hidden in ["/* *\\\n/ return 2; /* */", "// ??/", "const real state[] = {1.0};"] {
        let changed = source.replace("double *control) {\n", &format!("double *control) {{\n{hidden}\n"));
        output.rejects(&[("controller.c", changed.into_bytes())], "controller.c is not the function");
    }
}

#[test]
fn every_figure_is_checked_or_listed_as_an_estimate() {
    fn leaves(value: &serde_json::Value, path: String, found: &mut Vec<String>) {
        match value {
            serde_json::Value::Object(fields) => {
                fields.iter().for_each(|(name, own)| leaves(own, format!("{path}/{name}"), found))
            }
            serde_json::Value::Array(entries) => {
                entries.last().into_iter().for_each(|own| leaves(own, format!("{path}/{}", entries.len() - 1), found))
            }
            _ => found.push(path),
        }
    }
    let refuted = format!(
        "{}policy {{ u = -1 }}\ndisturbance w in [0, 0]",
        edited(CART, "partition controller { offset u: 8 }", "")
    );
    for output in [stored("format_2"), Output::of(&refuted)] {
        let (summary, mut paths): (serde_json::Value, _) =
            (serde_json::from_slice(output.file("summary.json")).unwrap(), Vec::new());
        leaves(&summary, String::new(), &mut paths);
        for path in paths {
            let mut changed = summary.clone();
            let figure = changed.pointer_mut(&path).unwrap();
            *figure = figure
                .as_u64()
                .map(|whole| (whole + 1).into())
                .or(figure.as_f64().map(|x| (1.01 * x + 0.03).into()))
                .unwrap_or("other".into());
            let is_listed = |estimate: &&str| {
                estimate.split('.').zip(path[1..].split('/')).all(|(own, part)| own == "*" || own == part)
            };
            let outcome = output.with(&[("summary.json", changed.to_string().into_bytes())]);
            let is_rejected = matches!(outcome, Err(Rejection::Unconfirmed(_)));
            assert_eq!(is_rejected, !rav::Summary::ESTIMATES.iter().any(is_listed), "{path}: {outcome:?}");
        }
    }
}
