//! What the background builds show in the editor.

use std::path::Path;

use crate::client::{Client, uri};
use crate::common::{CART, read};
use crate::session::{column, fixed};
use rav::ide::Picture;
use rav::{Compiler, Options, Status};
use serde_json::{Value, json};

const DONE: &[&str] = &["proven", "unproven", "violated"];

/// Each hint's line and text.
fn hints(client: &mut Client, path: &Path) -> Vec<(u64, String)> {
    let all = json!({ "start": { "line": 0, "character": 0 }, "end": { "line": 999, "character": 0 } });
    let hints = client.request("textDocument/inlayHint", json!({ "textDocument": { "uri": uri(path) }, "range": all }));
    let hint = |hint: &Value| (hint["position"]["line"].as_u64().unwrap(), hint["label"].as_str().unwrap().to_owned());
    hints.unwrap().as_array().unwrap().iter().map(hint).collect()
}

#[test]
fn results_follow_edits_and_never_outlive_their_text() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("cart.rav"));
    let mut text = format!("{CART}obstacle wall {{ x in [9.5, 10] }}\n");
    client.open(&path, &text);
    assert_eq!(client.results(&["proving"])["headline"], "at least 95.0% of all states reach the goal");
    assert_eq!(client.results(DONE)["stage"], "proven");
    client.wait_for("workspace/inlayHint/refresh", |_| true);
    let shown = hints(&mut client, &path);
    assert!(shown[0].0 == 8 && shown[0].1.starts_with("95.0% of all states reach the goal, within"), "{shown:?}");
    assert_eq!(shown[1..], [(10, "blocks 1 of 20 cells".to_owned())]);

    client.edit(&path, &mut text, "[9.5, 10]", "[3, 7");
    assert_eq!(client.results(&["invalid"])["picture"], Value::Null);
    assert_eq!(hints(&mut client, &path), []);

    client.edit(&path, &mut text, "[3, 7", "[3, 7]");
    assert!(client.diagnostics().is_empty());
    let errors = client.diagnostics();
    assert_eq!(
        errors[0]["range"],
        json!({ "start": { "line": 9, "character": 0 }, "end": { "line": 9, "character": 5 } })
    );
    assert!(errors[0]["message"].as_str().unwrap().contains("walled off by obstacle `wall`"));
    let results = client.results(DONE);
    assert!(results["stage"] == "unproven" && results["headline"].as_str().unwrap().starts_with("30.0%"));
    let kinds =
        results["picture"]["pixels"].as_array().unwrap().iter().map(|pixel| {
            b".srG#"[pixel.as_array().unwrap().iter().position(|percent| percent == 100).unwrap()] as char
        });
    assert_eq!(kinds.collect::<String>(), "ssssss########rrGGGG");
    client.stop();
}

#[test]
fn a_keystroke_cancels_the_build() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    // Eight million cells take far longer than the edit that follows.
    let mut text = read("examples/aircraft.rav");
    client.open(&path, &text);
    client.results(&["building"]);
    let whole = text.clone();
    client.edit(&path, &mut text, &whole, CART);
    let first = client.wait_for("rav/results", |own| own["stage"] != "building");
    assert_eq!((&first["version"], &first["picture"]["states"]), (&json!(2), &json!(["x"])));
    assert_eq!(client.results(DONE)["stage"], "proven");
}

#[test]
fn a_start_that_only_the_mesh_certifies_is_never_underlined() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::start(folder.path(), json!({}), json!({})), folder.path().join("spec.rav"));
    client.open(&path, &read("examples/robot_coarse.rav"));
    assert!(client.diagnostics().is_empty());
    // This client cannot refresh its hints, so it gets them as diagnostics.
    for start in ["at least 4.0% of", "66.7% of"] {
        let remarks = json!(client.diagnostics());
        assert_eq!(column(&remarks, "severity"), [4, 4, 4]);
        assert!(remarks[0]["message"].as_str().unwrap().starts_with(start), "{remarks}");
    }
}

#[test]
fn pasting_the_chosen_partitions_keeps_the_result() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    let braking = read("examples/braking.rav");
    let endings = [
        "",
        "partition state { velocity: 60 }",
        "partition state { // cells\n    velocity: 60\n}\npartition controller {}\n",
    ];
    for ending in endings {
        let mut text = format!("{braking}{ending}").replace('\n', "\r\n");
        client.open(&path, &text);
        let before = client.results(DONE);
        let (old, new) = (text.clone(), fixed(&mut client, &path, &text, "dynamics"));
        assert!(
            new.contains("position: ") && new.contains("offset thrust: at") && !new.replace("\r\n", "").contains('\n')
        );
        client.edit(&path, &mut text, &old, &new);
        let after = client.results(&["invalid", "proven", "unproven"]);
        assert!(["stage", "headline", "picture"].iter().all(|key| before[key] == after[key]), "{new}");
    }
}

#[test]
fn the_picture_takes_any_two_states() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    client.open(&path, &read("examples/robot.rav"));
    assert_eq!(client.results(DONE)["picture"]["axes"], json!([0, 1]));
    for (asked, shown, pixels) in [([2, 0], [2, 0], 32 * 50), ([7, 0], [0, 1], 50 * 50)] {
        client.notify("rav/selectAxes", json!({ "uri": uri(&path), "axes": asked }));
        let picture = &client.results(DONE)["picture"];
        assert_eq!((&picture["axes"], picture["pixels"].as_array().unwrap().len()), (&json!(shown), pixels));
    }
}

#[test]
fn the_picture_and_the_share_agree_with_the_controller() {
    let spec = read("examples/robot_coarse.rav")
        .replace("within 300", "within 40")
        .replace("x: 10,", "x: cuts [0, 1, 2, 2.5, 3, 4, 5, 6, 7, 8, 9, 9.5],");
    let mut compiler = Compiler::new(Options::default()).unwrap();
    compiler.set_text("spec.rav", &spec);
    let build = compiler.build("spec.rav").unwrap();
    let (picture, mut random) = (Picture::new(build.cell_map().unwrap(), [1, 0]), fastrand::Rng::with_seed(1));
    let mut reaching = |x: &[f64], y: &[f64], samples: u32| {
        let mut draw = |ends: &[f64]| ends[0] + (ends[1] - ends[0]) * random.f64();
        let states = (0..samples).map(|_| [draw(x), draw(y), draw(&[0.0, std::f64::consts::TAU])]);
        let hits = states.filter(|state| build.controller().unwrap().evaluate(state).unwrap().1 >= Status::Reaching);
        hits.count() as f64 / f64::from(samples)
    };
    let share = picture.share(Status::Reaching);
    assert!(share > 0.1 && (share - reaching(&[0.0, 10.0], &[0.0, 10.0], 100_000)).abs() < 0.01);
    let boxes = picture.edges[1].windows(2).flat_map(|x| picture.edges[0].windows(2).map(move |y| (x, y)));
    for ((x, y), pixel) in boxes.zip(&picture.pixels) {
        assert!((f64::from(pixel[2] + pixel[3]) - 100.0 * reaching(x, y, 2000)).abs() < 5.0, "{x:?} {y:?} {pixel:?}");
    }
}

#[test]
fn claims_and_given_policies_have_results_too() {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    let claims = "state x in [-1, 1]
dynamics { next x = x / 2 }
lyapunov origin { equilibrium: 0, candidate: quadratic }
stability side { label: argmin(x, 2), min_width: 0.1 }";
    client.open(&path, claims);
    let results = client.results(&["invalid", "proven", "unproven"]);
    assert_eq!((&results["stage"], &results["picture"]), (&json!("proven"), &Value::Null));
    let shown = hints(&mut client, &path);
    assert!(
        shown[0].0 == 2 && shown[0].1.ends_with("are proven to be attracted") && results["headline"] == *shown[0].1
    );
    assert_eq!(shown[1..], [(3, "100.0% of all states have a proven label".to_owned())]);

    let mut text = CART.replace("partition controller { offset u: 8 }", "policy { u = 1 }");
    client.open(&path, &text);
    let results = client.results(DONE);
    assert!(results["stage"] == "proven" && results["headline"].as_str().unwrap().starts_with("100.0%"), "{results}");
    client.edit(&path, &mut text, "u = 1", "u = -1");
    assert_eq!(client.results(DONE)["stage"], "violated");
}

/// A network with one input, whose output is a constant.
fn constant_network(output: i32) -> String {
    format!("1,1,1,1,\n1,1,\n0,\n-100,\n100,\n0,0,\n1,1,\n0,\n{output},\n")
}

#[cfg(unix)]
#[test]
fn results_follow_every_file_that_the_spec_has_read() {
    use std::fs;
    let folder = tempfile::tempdir().unwrap();
    let elsewhere = tempfile::tempdir().unwrap();
    let at = |name: &str| elsewhere.path().join(name);
    let write_map = |version: &str, left: f64| {
        fs::create_dir_all(at(version)).unwrap();
        fs::write(at(version).join("map.csv"), format!("left\n{left}")).unwrap();
    };
    let point_to = |version: &str| {
        std::os::unix::fs::symlink(version, at("next")).and_then(|()| fs::rename(at("next"), at("current"))).unwrap();
    };
    let write_network = |output| fs::write(folder.path().join("net.nnet"), constant_network(output)).unwrap();
    write_network(1);
    write_map("maps/1", 9.5);
    point_to("maps/1");
    let text =
        CART.replace("partition controller { offset u: 8 }", "network net = \"net.nnet\"\npolicy { u = net(x) }");
    let wall = format!("obstacle wall for left in csv({:?}) {{ x in [left, left + 2] }}", at("current/map.csv"));
    // This client watches no file.
    let mut client = Client::capable(folder.path());
    client.open(&folder.path().join("spec.rav"), &(text + &wall));
    assert_eq!(client.results(&["invalid", "proven", "unproven", "violated"])["stage"], "proven");

    write_network(-1);
    client.results(&["violated"]);
    write_network(1);
    client.results(&["proven"]);
    write_map("maps/1", 3.0);
    client.results(&["violated"]);
    write_map("maps/2", 9.5);
    point_to("maps/2");
    client.results(&["proven"]);
    fs::remove_dir_all(at("maps/2")).unwrap();
    client.results(&["invalid"]);
    write_map("maps/2", 9.5);
    client.results(&["proven"]);
    write_map("maps/2", 3.0);
    client.results(&["violated"]);
}

#[test]
fn results_in_a_shared_file_name_their_specs_and_go_with_them() {
    let folder = tempfile::tempdir().unwrap();
    let [cart, good, bad] = ["cart.rav", "good.rav", "bad.rav"].map(|name| folder.path().join(name));
    let shared = CART.replace("partition controller { offset u: 8 }", "");
    let mut client = Client::capable(folder.path());
    client.open(&cart, &shared);
    client.results(&["proven"]);
    client.open(&bad, "use \"cart.rav\"\npolicy { u = -1 }");
    client.wait_for("rav/withdrawResults", |own| own["uri"] == uri(&cart));
    client.results(&["violated"]);
    client.open(&good, "use \"cart.rav\"\npolicy { u = 1 }");
    client.results(&["proven"]);
    let shown = hints(&mut client, &cart);
    assert!(shown.len() == 2 && shown[0].1.starts_with("bad.rav: 20.0%"), "{shown:?}");
    assert!(shown[1].1.starts_with("good.rav: 100.0%"), "{shown:?}");
    client.notify("textDocument/didClose", json!({ "textDocument": { "uri": uri(&cart) } }));
    client.results(&["invalid"]);
}
