use std::fs;
use std::path::{Path, PathBuf};

use crate::common::{CART, build, computed, example, rebuild};
use crate::incremental::cached;
use rav::{Cache, Compiler, Options, Pass};

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

#[test]
fn a_damaged_entry_is_a_miss() {
    let (folder, text) = (tempfile::tempdir().unwrap(), example("robot_coarse"));
    let expected = rebuild(&mut cached(folder.path(), 0), &text, Pass::Prove).files();
    type Damage = fn(&mut Vec<u8>, &[u8]);
    let damages: [Damage; 4] = [
        |bytes, _| bytes.truncate(bytes.len() / 2),
        |bytes, _| bytes.clear(),
        |bytes, _| bytes.iter_mut().rev().take(1).for_each(|byte| *byte ^= 1),
        |bytes, other| *bytes = other.to_vec(),
    ];
    for damage in damages {
        let paths = entries(folder.path());
        let contents: Vec<_> = paths.iter().map(|path| fs::read(path).unwrap()).collect();
        for (index, (path, mut bytes)) in paths.iter().zip(contents.clone()).enumerate() {
            damage(&mut bytes, &contents[(index + 1) % contents.len()]);
            fs::write(path, bytes).unwrap();
        }
        let again = rebuild(&mut cached(folder.path(), 0), &text, Pass::Prove);
        assert!(again.files() == expected && again.passes.iter().all(|pass| pass.reused == 0));
    }
}

#[test]
fn the_cache_stays_within_its_limit_and_clears_only_itself() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("notes.txt"), "mine").unwrap();
    let cache = Cache::at(folder.path()).with_limit(20_000);
    for cells in 20..60 {
        let mut compiler = Compiler::new(Options { cache: Some(cache.clone()), ..Options::default() }).unwrap();
        rebuild(&mut compiler, &CART.replace("x: 20", &format!("x: {cells}")), Pass::Prove);
    }
    assert!((10_000..=20_000).contains(&cache.clear().unwrap()));
    assert_eq!(entries(folder.path()), [folder.path().join("notes.txt")]);
}

#[test]
fn a_cache_that_cannot_be_written_only_costs_time() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let again = [0, 1].map(|_| rebuild(&mut cached(file.path(), 1), CART, Pass::Prove));
    assert!(again[1].files() == build(CART).files() && computed(&again[1], Pass::Reach) == 20);
}
