//! How long the real server takes to answer a keystroke, as its client sees it.

#[path = "../tests/editor/client.rs"]
mod client;

use std::fmt::Write;
use std::time::Duration;

use client::Client;

use crate::measure::{example, timed};

const KEYSTROKES: usize = 200;
const LINES: usize = 1000;

/// The robot on finer cells, with constants, functions and obstacles in equal parts. One line in four is a comment.
fn long_spec(robot: &str) -> String {
    let mut text = robot.replace("x: 50, y: 50, heading: 32", "x: 200, y: 200, heading: 64");
    for n in 0..(LINES - text.lines().count()).div_ceil(4) {
        writeln!(text, "// Post {n} stands along the east wall.\nconst reach{n} = 0.01 + {n} / 10000").unwrap();
        writeln!(text, "fn near{n}(cx, cy) = (x - cx)^2 + (y - cy)^2 <= reach{n}^2").unwrap();
        writeln!(text, "obstacle post{n} {{ near{n}(9.5, 0.015 * {n}), x <= 10 }}").unwrap();
    }
    text
}

/// An obstacle's edge, and the end of a state's range, which every obstacle is checked against.
const EDGE: (&str, usize) = ("y in [0, ", 5);
const RANGE: (&str, usize) = ("state y in [0, ", 10);
const PAUSE: Duration = Duration::from_millis(40);

/// Types the number after `before` again and again, and times `wait` after each.
fn row(title: &str, mut text: String, (before, number): (&str, usize), wait: impl Fn(&mut Client)) {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    client.open(&path, &text);
    assert_eq!(client.diagnostics(), [] as [serde_json::Value; 0]);
    client.results(&["proving"]);
    let mut edge = format!("{before}{number}]");
    let mut keystroke = |n: usize| {
        std::thread::sleep(PAUSE);
        let old = std::mem::replace(&mut edge, format!("{before}{}.{}]", number - 2 + n % 3, n % 10));
        let typed = timed(|| {
            client.edit(&path, &mut text, &old, &edge);
            wait(&mut client);
        });
        1e3 * typed.0
    };
    let mut times: Vec<_> = (0..KEYSTROKES).map(&mut keystroke).collect();
    times.sort_by(f64::total_cmp);
    let [median, high, most] = [50, 95, 100].map(|percent| times[KEYSTROKES * percent / 100 - 1]);
    println!("| {title} | {median:.1} ms | {high:.1} ms | {most:.1} ms |");
    client.stop();
}

pub fn latencies() {
    let robot = std::fs::read_to_string(example("robot.rav")).unwrap();
    println!("| From a keystroke to | Median | 95th percentile | Most |\n|{}", " --- |".repeat(4));
    // A build of the long spec takes seconds, so one is running at every keystroke.
    for (place, typed) in [("an obstacle", EDGE), ("a state's range", RANGE)] {
        let title = format!("diagnostics, on 1,000 lines, during a build: {place}");
        row(&title, long_spec(&robot), typed, |client| drop(client.diagnostics()));
    }
    row("the certified share of robot.rav", robot.clone(), EDGE, |client| drop(client.results(&["proving"])));
    row("the verdict on robot.rav", robot, EDGE, |client| drop(client.results(&["proven", "unproven"])));
}
