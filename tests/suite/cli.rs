//! The real program.

use std::fs;
use std::io::{BufRead, BufReader};
use std::path::Path;
use std::process::{Command, Stdio};
use std::time::{Duration, Instant};

use crate::common::{CART, build, example};

pub fn rav(folder: &Path, arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_rav"));
    command
        .current_dir(folder)
        .env("RAV_CACHE_DIR", "cache")
        .args(arguments.split(' '))
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

/// The exit status, standard output and standard error.
pub fn run(folder: &Path, arguments: &str) -> (i32, String, String) {
    let output = rav(folder, arguments).output().unwrap();
    (
        output.status.code().unwrap(),
        String::from_utf8(output.stdout).unwrap(),
        String::from_utf8(output.stderr).unwrap(),
    )
}

pub fn folder_with(spec: &str) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("spec.rav"), spec).unwrap();
    folder
}

fn output(folder: &Path) -> Vec<(String, Vec<u8>)> {
    let names = build(CART).files().into_iter().map(|(name, _)| name);
    names.map(|name| (name.clone(), fs::read(folder.join(name)).unwrap())).collect()
}

#[test]
fn a_build_prints_one_object_and_writes_its_files() {
    let folder = folder_with(CART);
    let (status, json, errors) = run(folder.path(), "build spec.rav --json");
    let json: serde_json::Value = serde_json::from_str(&json).unwrap();
    assert_eq!((status, errors.as_str(), &json["verdict"]), (0, "", &"proven".into()));
    assert_eq!(json["cells"], serde_json::json!({ "total": 20, "obstacle": 0, "goal": 4, "safe": 16, "reaching": 16 }));
    assert_eq!(json["passes"][1]["name"], "safe-fixpoint");
    assert!(output(&folder.path().join("out")) == build(CART).files());
    assert!(
        run(folder.path(), "clean").1.starts_with("removed")
            && fs::read_dir(folder.path().join("cache")).unwrap().count() == 0
    );
}

#[test]
fn exit_statuses() {
    let folder = folder_with(&format!("{CART}obstacle wall {{ x in [3, 7] }}"));
    fs::write(folder.path().join("bad.rav"), CART.replace("x + u", "x + y")).unwrap();
    for (arguments, expected) in [
        ("check spec.rav", 0),
        ("build spec.rav --until safe-fixpoint", 0),
        ("build spec.rav --until assign", 1),
        ("check bad.rav", 2),
        ("build bad.rav", 2),
        ("build missing.rav", 2),
        ("build spec.rav --until nothing", 2),
        ("build spec.rav --threads 0", 2),
        ("build spec.rav --until reach --emit prove", 2),
        ("build spec.rav --out bad.rav", 2),
    ] {
        let (status, _, errors) = run(folder.path(), arguments);
        assert_eq!((status, errors.is_empty()), (expected, expected == 0), "{arguments}: {errors}");
    }
    assert!(!folder.path().join("out").exists());
    let (status, _, errors) = run(folder.path(), "build spec.rav");
    assert!(status == 1 && errors.contains("walled off"), "{errors}");
    assert!(fs::read_to_string(folder.path().join("out/summary.json")).unwrap().contains("\"unproven\""));
}

#[test]
fn other_files_in_the_output_folder_stay() {
    let folder = folder_with(CART);
    assert_eq!(
        run(folder.path(), "build spec.rav --out . --emit reach").1,
        build(CART).emit(rav::Pass::Reach).unwrap()
    );
    assert!(output(folder.path()) == build(CART).files() && folder.path().join("spec.rav").exists());
}

#[test]
fn a_killed_build_leaves_a_whole_output_and_a_usable_cache() {
    let texts = [example("robot_coarse"), example("robot_coarse").replace("hidden: [4]", "hidden: [3]")];
    let (folder, wanted) = (folder_with(&texts[0]), texts.clone().map(|text| build(&text).files()));
    let (start, mut random) = (Instant::now(), fastrand::Rng::with_seed(14));
    run(folder.path(), "build spec.rav");
    let whole_build = start.elapsed();
    for round in 0..30 {
        fs::write(folder.path().join("spec.rav"), &texts[round % 2]).unwrap();
        if round % 3 == 0 {
            run(folder.path(), "clean");
        }
        let mut child = rav(folder.path(), "build spec.rav").spawn().unwrap();
        std::thread::sleep(whole_build.mul_f64(random.f64().powi(2) * 1.2));
        child.kill().and_then(|()| child.wait()).unwrap();
        assert!(wanted.contains(&output(&folder.path().join("out"))));
        assert!(
            run(folder.path(), "build spec.rav --out next").0 == 0
                && output(&folder.path().join("next")) == wanted[round % 2]
        );
    }
}

#[test]
fn processes_share_a_cache() {
    let folder = folder_with(&example("robot_coarse"));
    let children: Vec<_> =
        (0..4).map(|index| rav(folder.path(), &format!("build spec.rav --out out{index}")).spawn().unwrap()).collect();
    let expected = build(&example("robot_coarse")).files();
    for (index, mut child) in children.into_iter().enumerate() {
        assert!(child.wait().unwrap().success() && output(&folder.path().join(format!("out{index}"))) == expected);
    }
}

#[test]
fn watch_follows_imports_and_survives_errors() {
    struct Stop(std::process::Child);
    impl Drop for Stop {
        fn drop(&mut self) {
            self.0.kill().and_then(|()| self.0.wait()).ok();
        }
    }
    let folder = folder_with(&format!("use \"parts/walls.rav\"\n{CART}"));
    let save = |text: &str| {
        fs::create_dir_all(folder.path().join("parts")).unwrap();
        fs::write(folder.path().join("draft"), text)
            .and_then(|()| fs::rename(folder.path().join("draft"), folder.path().join("parts/walls.rav")))
            .unwrap();
    };
    save("");
    let mut child = Stop(rav(folder.path(), "build spec.rav --watch --json").spawn().unwrap());
    let ((sender, results), lines) =
        (std::sync::mpsc::channel(), BufReader::new(child.0.stdout.take().unwrap()).lines());
    std::thread::spawn(move || {
        lines
            .map_while(Result::ok)
            .try_for_each(|line| sender.send(serde_json::from_str::<serde_json::Value>(&line).unwrap()))
    });
    let wait_for = |obstacles: usize| {
        while results.recv_timeout(Duration::from_secs(60)).unwrap()["cells"]["obstacle"] != obstacles {}
    };
    wait_for(0);
    save("obstacle post { x in [4, 4.5] }");
    wait_for(1);
    save("obstacle post { x in [4, ");
    save("obstacle post { x in [4, 5] }");
    wait_for(2);
}

#[test]
fn simulate_explain_and_verify() {
    let folder = folder_with(&format!("{CART}obstacle pit {{ x in [1.6, 1.9] }}"));
    let commands = [
        "simulate spec.rav --from 0.25",
        "simulate spec.rav --from 0.25 --steps 1",
        "simulate spec.rav --from 1.75",
        "simulate spec.rav --from -1",
        "simulate spec.rav --from 1,2",
        "simulate spec.rav --from 1 --disturbance 1",
        "explain spec.rav --at 0.25",
        "explain spec.rav --at 1.55",
        "explain spec.rav --at 9",
        "explain spec.rav --at -3",
        "verify out --spec spec.rav",
    ];
    assert_eq!(run(folder.path(), "verify out").0, 2);
    run(folder.path(), "build spec.rav");
    let transcript = commands.map(|command| {
        let (status, output, errors) = run(folder.path(), command);
        format!("$ rav {command}\n{output}{errors}status {status}\n")
    });
    insta::assert_snapshot!(transcript.join("\n"));
}

#[test]
fn an_output_holds_nothing_stale_and_replaces_no_input() {
    let folder = folder_with(CART);
    let names = || {
        fs::read_dir(folder.path().join("out"))
            .unwrap()
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect::<std::collections::BTreeSet<_>>()
    };
    run(folder.path(), "build spec.rav");
    fs::write(folder.path().join("out/walls.csv"), "left\n1").unwrap();
    let claim = "state x in [0, 9]\nobstacle o for (left) in csv(\"out/walls.csv\") { x in [left, 2] }\nstability side { label: x > 3, min_width: 1 }";
    fs::write(folder.path().join("spec.rav"), claim).unwrap();
    assert_eq!((run(folder.path(), "build spec.rav").0, run(folder.path(), "verify out").0), (0, 0));
    assert!(names().iter().eq([
        ".rav-checksums",
        "certificate.json",
        "report.html",
        "side.csv",
        "summary.json",
        "walls.csv"
    ]));
    fs::write(folder.path().join("spec.rav"), claim.replace("side", "walls")).unwrap();
    let (status, _, errors) = run(folder.path(), "build spec.rav");
    assert!(
        status == 2
            && errors.contains("the spec reads this file")
            && fs::read(folder.path().join("out/walls.csv")).unwrap() == b"left\n1"
    );
}
