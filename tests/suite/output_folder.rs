//! Nothing of the user's is lost, whatever a command writes.
#![cfg(unix)]

use std::collections::BTreeMap;
use std::fs::{self, File, Permissions};
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use crate::cli::{folder_with, rav, run};
use crate::common::{CART, build};

const LABELS: &str = "state x in [0, 9]\nstability side { label: x > 3, min_width: 1 }";

/// Every file below a folder, by its path from there.
fn contents(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let entries = walkdir::WalkDir::new(folder).into_iter().map(|entry| entry.unwrap().into_path());
    let files = entries.filter(|path| path.is_file());
    files.map(|path| (path.strip_prefix(folder).unwrap().to_owned(), fs::read(path).unwrap())).collect()
}

fn set_mode(path: &Path, mode: u32) {
    fs::set_permissions(path, Permissions::from_mode(mode)).unwrap();
}

fn mode(path: &Path) -> u32 {
    path.metadata().unwrap().permissions().mode() & 0o777
}

#[track_caller]
fn assert_refused(folder: &Path, arguments: &str, reason: &str) {
    let before = contents(folder);
    let (status, _, errors) = run(folder, arguments);
    assert!(status == 2 && errors.contains(reason), "{errors}");
    assert!(contents(folder) == before);
}

fn with_crlf(name: &Path, bytes: Vec<u8>) -> Vec<u8> {
    let is_binary = name.extension().is_some_and(|ending| ending == "onnx");
    if is_binary { bytes } else { String::from_utf8(bytes).unwrap().replace('\n', "\r\n").into() }
}

#[test]
fn a_file_of_the_users_is_never_replaced() {
    let cart = build(CART).files().into_iter().map(|file| (CART, file.0));
    for (spec, name) in cart.chain([(LABELS, "side.csv".to_owned()), (CART, ".rav-checksums".to_owned())]) {
        let folder = folder_with(spec);
        fs::create_dir(folder.path().join("out")).unwrap();
        fs::write(folder.path().join("out").join(&name), "{\"version\": 1}").unwrap();
        assert_refused(folder.path(), "build spec.rav --no-cache", &format!("out/{name}: rav did not write it"));
    }
    let folder = folder_with(CART);
    symlink("spec.rav", folder.path().join("controller.h")).unwrap();
    assert_refused(folder.path(), "build spec.rav --no-cache --out .", "it is a link");
}

#[test]
fn an_edited_file_is_neither_replaced_nor_removed() {
    let folder = folder_with(CART);
    fs::write(folder.path().join("labels.rav"), LABELS).unwrap();
    run(folder.path(), "build spec.rav --no-cache");
    for (name, bytes) in build(CART).files() {
        let path = folder.path().join("out").join(&name);
        fs::write(&path, [&bytes[..], b" "].concat()).unwrap();
        for command in ["build spec.rav --no-cache", "build labels.rav --no-cache"] {
            assert_refused(folder.path(), command, &format!("out/{name}: it has changed since rav wrote it"));
        }
        fs::remove_file(path).unwrap();
    }
    assert_eq!(run(folder.path(), "build spec.rav --no-cache").0, 0);
}

#[test]
fn only_ravs_own_files_are_removed_and_each_is_named() {
    let folder = folder_with(CART);
    let out = folder.path().join("out");
    run(folder.path(), "build spec.rav");
    for (name, bytes) in contents(&out) {
        fs::write(out.join(&name), with_crlf(&name, bytes)).unwrap();
    }
    fs::copy(out.join("controller.onnx"), out.join("released.onnx")).unwrap();
    fs::write(folder.path().join("spec.rav"), LABELS).unwrap();
    let (status, json, notes) = run(folder.path(), "build spec.rav --json");
    let removed = ["out/controller.c", "out/controller.h", "out/controller.onnx"];
    assert!(status == 0 && json.contains(&format!("\"removed\":{}", serde_json::json!(removed))), "{json}{notes}");
    assert!(
        removed.iter().all(|path| notes.contains(&format!("removed {path}")) && !folder.path().join(path).exists())
    );
    assert!(out.join("released.onnx").exists() && !out.join(".rav-previous").exists());

    fs::remove_file(out.join(".rav-checksums")).unwrap();
    let summary = fs::read_to_string(out.join("summary.json")).unwrap();
    fs::write(out.join("summary.json"), summary.replace("\"side\"", "\"../far\": {}, \"measured\"")).unwrap();
    let measurements = [out.join("measured.csv"), folder.path().join("far.csv")];
    measurements.iter().for_each(|path| fs::write(path, "x\n1\n").unwrap());
    assert_eq!(run(folder.path(), "build spec.rav").0, 0);
    assert!(measurements.iter().all(|path| path.exists()));
}

#[test]
fn an_output_without_checksums_is_replaced_and_a_copy_is_kept() {
    let stored = contents(&Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/suite/stored/format_1"));
    let converted = stored.clone().into_iter().map(|(name, bytes)| (name.clone(), with_crlf(&name, bytes))).collect();
    let other = build(&CART.replace("[0, 10]", "[0, 10.5]").replace("x: 20", "x: 21")).files();
    let current = other.into_iter().filter(|file| file.0 != "controller.h").map(|(name, bytes)| (name.into(), bytes));
    let folder = folder_with(CART);
    let out = folder.path().join("out");
    let copies = [".rav-previous", ".rav-previous-2", ".rav-previous-3"];
    fs::create_dir(&out).unwrap();
    for (earlier, copies) in [stored, converted, current.collect()].into_iter().zip(copies) {
        fs::remove_file(out.join(".rav-checksums")).ok();
        earlier.iter().for_each(|(name, bytes)| fs::write(out.join(name), bytes).unwrap());
        let (status, _, notes) = run(folder.path(), "build spec.rav");
        assert!(status == 0 && notes.contains(&format!("a copy is in out/{copies}\n")), "{notes}");
        let now = contents(&out);
        assert!(earlier.iter().all(|(name, bytes)| {
            let same = now.get(name).filter(|now| with_crlf(name, now.to_vec()) == *bytes || *now == bytes);
            same.is_some() || now[&Path::new(copies).join(name)] == *bytes
        }));
        assert!(!out.join("held.onnx").exists() && !out.join("side.csv").exists());
        assert_eq!(run(folder.path(), "verify out").0, 0);
    }
}

#[test]
fn write_protection_holds_and_modes_are_kept() {
    for has_other_file in [false, true] {
        let folder = folder_with(CART);
        let out = folder.path().join("out");
        run(folder.path(), "build spec.rav");
        if has_other_file {
            fs::write(out.join("notes.txt"), "mine").unwrap();
        }
        fs::write(folder.path().join("spec.rav"), CART.replace("x: 20", "x: 40")).unwrap();
        for (path, protected, open) in [(out.clone(), 0o555, 0o750), (out.join("controller.c"), 0o444, 0o600)] {
            set_mode(&path, protected);
            assert_refused(folder.path(), "build spec.rav --no-cache", "write-protected");
            set_mode(&path, open);
        }
        assert_eq!(run(folder.path(), "build spec.rav").0, 0);
        assert_eq!((mode(&out), mode(&out.join("controller.c"))), (0o750, 0o600));
        assert_eq!(run(folder.path(), "verify out --spec spec.rav").0, 0);
    }
}

#[test]
fn builds_into_one_folder_never_mix() {
    let builds = [CART, LABELS, &CART.replace("x: 20", "x: 40")].map(build);
    for has_other_file in [false, true] {
        let folder = tempfile::tempdir().unwrap();
        let out = folder.path().join("out");
        let notes = [(PathBuf::from("notes.txt"), b"mine".to_vec())].into_iter().filter(|_| has_other_file);
        fs::create_dir(&out).unwrap();
        notes.clone().for_each(|(name, bytes)| fs::write(out.join(name), bytes).unwrap());
        let whole: Vec<BTreeMap<_, _>> = (builds.iter())
            .map(|own| own.files().into_iter().map(|(name, bytes)| (name.into(), bytes)).chain(notes.clone()).collect())
            .collect();
        for _ in 0..25 {
            std::thread::scope(|scope| builds.iter().for_each(|own| _ = scope.spawn(|| own.write(&out).unwrap())));
            let mut found = contents(&out);
            assert!(found.remove(Path::new(".rav-checksums")).is_some() && whole.contains(&found));
            assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
        }
    }
}

#[test]
fn staging_folders_are_swept_unless_a_build_holds_them() {
    let folder = folder_with(CART);
    let staging =
        [".rav-staging-dead", "out/.rav-staging-dead", ".rav-staging-live"].map(|name| folder.path().join(name));
    for path in &staging {
        fs::create_dir_all(path).and_then(|()| fs::write(path.join("controller.c"), "half")).unwrap();
    }
    let live = File::open(&staging[2]).unwrap();
    live.lock().unwrap();
    assert_eq!(run(folder.path(), "build spec.rav").0, 0);
    assert_eq!(staging.map(|path| path.exists()), [false, false, true]);
}

#[test]
fn fmt_test_and_clean_lose_nothing() {
    let folder = folder_with(&CART.replace(" = ", "="));
    let snapshot = folder.path().join("spec.rav.snapshot");
    fs::write(&snapshot, "my own").unwrap();
    assert_refused(folder.path(), "test --accept", "rav did not write it");
    fs::remove_file(&snapshot).unwrap();
    set_mode(folder.path(), 0o555);
    assert_refused(folder.path(), "fmt spec.rav", "its folder is write-protected");
    assert_refused(folder.path(), "test --accept", "its folder is write-protected");
    set_mode(folder.path(), 0o755);
    run(folder.path(), "test --accept");
    fs::copy(&snapshot, folder.path().join("gone.rav.snapshot")).unwrap();
    set_mode(&folder.path().join("gone.rav.snapshot"), 0o444);
    assert_refused(folder.path(), "test --accept", "cannot remove gone.rav.snapshot: it is write-protected");
    let before = contents(folder.path());
    assert!(run(folder.path(), "clean --cache-dir .").0 == 0 && contents(folder.path()) == before);
}

#[cfg(target_os = "linux")]
#[test]
fn a_failed_write_to_standard_output_is_a_failure() {
    let folder = folder_with(&CART.replace(" = ", "="));
    for name in ["student.nnet", "steers_left.vnnlib"] {
        let example = Path::new(env!("CARGO_MANIFEST_DIR")).join("examples/imitation").join(name);
        fs::copy(example, folder.path().join(name)).unwrap();
    }
    for command in [
        "build spec.rav",
        "build spec.rav --json",
        "build spec.rav --watch",
        "verify out",
        "simulate spec.rav --from 1",
        "explain spec.rav --at 1",
        "vnnlib student.nnet steers_left.vnnlib --timeout 0",
        "test --accept",
        "fmt --check spec.rav",
        "fmt -",
        "new other",
        "clean",
        "--version",
        "--help",
    ] {
        let spec = File::open(folder.path().join("spec.rav")).unwrap();
        let full = File::options().write(true).open("/dev/full").unwrap();
        let output = rav(folder.path(), command).stdin(spec).stdout(full).output().unwrap();
        let errors = String::from_utf8(output.stderr).unwrap();
        assert!(
            output.status.code() == Some(2) && errors.contains("cannot write to standard output"),
            "{command}: {errors}"
        );
    }
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    assert!(rav(folder.path(), "simulate spec.rav --from 1").stdout(writer).status().unwrap().success());
}
