use std::fs;

use crate::common::{CART, rav, read};

#[test]
fn the_starter_is_proven_and_overwrites_nothing() {
    let folder = tempfile::tempdir().unwrap();
    assert_eq!(rav(folder.path(), &["new", "specs/cart.v2"]).0, 0);
    let (status, output) = rav(folder.path(), &["build", "specs/cart.v2.rav", "--no-cache"]);
    assert!(status == 0 && !output.contains('⚠'), "{output}");
    fs::write(folder.path().join("mine.rav"), "mine").unwrap();
    for name in ["mine", "mine.rav"] {
        assert_eq!(
            rav(folder.path(), &["new", name]),
            (2, "error: mine.rav already exists; choose another name\n".into())
        );
    }
    assert_eq!(read(folder.path().join("mine.rav")), "mine");
    assert_eq!(rav(folder.path(), &["new", "specs/"]).0, 2);
}

#[test]
fn fmt_changes_only_the_files_that_it_understands() {
    let folder = tempfile::tempdir().unwrap();
    let files: [(_, &[u8]); 4] = [
        ("a.rav", b"const a=(1\n"),
        ("b.rav", b"const b=1 // \xe9\n"),
        ("c.rav", b"const c=1"),
        ("c.txt", b"const c=1"),
    ];
    files.iter().for_each(|(name, bytes)| fs::write(folder.path().join(name), bytes).unwrap());
    let (status, output) = rav(folder.path(), &["fmt", "--check", "c.rav"]);
    assert!(status == 1 && output.contains("-const c=1") && output.contains("+const c = 1"), "{output}");
    assert_eq!(read(folder.path().join("c.rav")), "const c=1");

    let (status, output) = rav(folder.path(), &["fmt", ".", "missing.rav"]);
    assert!(
        status == 2 && ["a.rav:1:11", "read b.rav", "read missing.rav"].iter().all(|part| output.contains(part)),
        "{output}"
    );
    for (name, bytes) in files {
        assert_eq!(fs::read(folder.path().join(name)).unwrap(), if name == "c.rav" { b"const c = 1\n" } else { bytes });
    }
    assert_eq!(rav(folder.path(), &["fmt", "--check", "c.rav"]), (0, String::new()));
}

#[cfg(unix)]
#[test]
fn fmt_keeps_links_and_permissions() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = tempfile::tempdir().unwrap();
    let (real, link) = (folder.path().join("real.rav"), folder.path().join("link.rav"));
    fs::write(&real, "const c=1").and_then(|()| fs::set_permissions(&real, PermissionsExt::from_mode(0o664))).unwrap();
    symlink(&real, &link).unwrap();
    assert_eq!(rav(folder.path(), &["fmt", "link.rav"]).0, 0);
    assert!(link.is_symlink() && real.metadata().unwrap().permissions().mode() & 0o777 == 0o664);
    assert_eq!(read(real), "const c = 1\n");
}

#[test]
fn test_stores_compares_and_accepts() {
    let folder = tempfile::tempdir().unwrap();
    let write = |name: &str, text: &str| fs::write(folder.path().join(name), text).unwrap();
    let test = |arguments: &[&str]| rav(folder.path(), &[&["test"], arguments].concat());
    assert_eq!(test(&[]).0, 2);
    write("cart.rav", &format!("{CART}use \"walls.rav\"\n"));
    write("walls.rav", "obstacle end { x >= 9.5 }\n");
    write("wrong.rav", &CART.replace("x + u", "x + v"));
    let mut transcript = String::new();
    let mut step = |arguments: &[&str]| {
        let (status, output) = test(arguments);
        transcript += &format!("$ rav test {}\n{output}exit status {status}\n\n", arguments.join(" "));
    };
    step(&[]);
    assert!(!folder.path().join("cart.rav.snapshot").exists());
    step(&["--accept"]);
    step(&[]);
    let stored = read(folder.path().join("cart.rav.snapshot"));
    assert!(rav::Pass::ALL.iter().all(|pass| stored.contains(&format!("== {pass} =="))));
    write("wrong.rav", &CART.replace("x + u", "x + w"));
    step(&["wrong.rav"]);
    fs::remove_file(folder.path().join("wrong.rav")).unwrap();
    step(&[]);
    step(&["--accept"]);
    assert!(!folder.path().join("wrong.rav.snapshot").exists());
    insta::assert_snapshot!(transcript);

    write("walls.rav", "obstacle end { x >= 9 }\n");
    let (status, output) = test(&[]);
    let lines = ["@@ == summary ==", "-    \"obstacle\": 1,", "+    \"obstacle\": 2,"];
    assert!(status == 1 && lines.iter().all(|line| output.contains(line)), "{output}");
    assert_eq!(read(folder.path().join("cart.rav.snapshot")), stored);
}

#[test]
fn snapshots_do_not_depend_on_the_place_or_the_line_endings() {
    let (here, there) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let files = [
        ("specs/cart.rav", format!("{CART}use \"../far.rav\"\n")),
        ("specs/lost.rav", "use \"gone.rav\"\nconst a = (\n1 +\n".to_owned()),
        ("far.rav", "obstacle far {\n    x in [20, 30]\n}\n".to_owned()),
    ];
    for folder in [&here, &there] {
        fs::create_dir(folder.path().join("specs")).unwrap();
    }
    files.iter().for_each(|(name, text)| fs::write(here.path().join(name), text).unwrap());
    assert_eq!(rav(&here.path().join("specs"), &["test", "--accept"]).0, 0);
    let stored = ["specs/cart.rav.snapshot", "specs/lost.rav.snapshot"];
    assert!(read(here.path().join(stored[0])).contains("[../far.rav:1:10]"));
    assert!(read(here.path().join(stored[1])).contains("cannot read gone.rav\n"));
    for name in files.iter().map(|file| file.0).chain(stored) {
        let windows = format!("\u{feff}{}", read(here.path().join(name)).replace('\n', "\r\n"));
        fs::write(there.path().join(name), windows).unwrap();
    }
    for (folder, path) in [(here.path(), there.path().to_str().unwrap()), (there.path(), "specs")] {
        let (status, output) = rav(folder, &["test", path]);
        assert!(status == 0 && output.ends_with("2 passed, 0 failed\n"), "{output}");
    }
}

#[test]
fn the_snapshot_of_a_large_grid_is_small_and_does_not_depend_on_the_threads() {
    let [one, three] = [1, 3].map(|threads| {
        let mut compiler = rav::Compiler::new(rav::Options { threads, ..Default::default() }).unwrap();
        rav::snapshot(&mut compiler, crate::common::root().join("examples/robot.rav")).unwrap()
    });
    assert!(one == three && one.contains("\"total\": 80000") && one.len() < 16_000, "{one}");
}
