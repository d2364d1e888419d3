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

/// Types one digit of an obstacle's edge again and again, and times `wait` after each.
fn row(title: &str, mut text: String, pause: Duration, wait: impl Fn(&mut Client)) {
    let folder = tempfile::tempdir().unwrap();
    let (mut client, path) = (Client::capable(folder.path()), folder.path().join("spec.rav"));
    client.open(&path, &text);
    assert_eq!(client.diagnostics(), [] as [serde_json::Value; 0]);
    client.results(&["proving"]);
    let mut edge = "y in [0, 5]".to_owned();
    let mut keystroke = |n: usize| {
        std::thread::sleep(pause);
        let old = std::mem::replace(&mut edge, format!("y in [0, {}.{}]", 3 + n % 3, n % 10));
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
    let pause = Duration::from_millis(40);
    row("diagnostics, on 1,000 lines, during a build", long_spec(&robot), pause, |client| drop(client.diagnostics()));
    row("the certified share of robot.rav", robot.clone(), pause, |client| drop(client.results(&["proving"])));
    row("the verdict on robot.rav", robot, pause, |client| drop(client.results(&["proven", "unproven"])));
}
