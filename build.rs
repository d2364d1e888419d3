//! Digests the compiler's sources, so that no cache entry outlives a change to them.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::Path;
use std::{fs, io};

fn digest(path: &Path, hasher: &mut DefaultHasher) -> io::Result<()> {
    if path.is_dir() {
        let mut children = fs::read_dir(path)?.map(|entry| Ok(entry?.path())).collect::<io::Result<Vec<_>>>()?;
        children.sort();
        return children.iter().try_for_each(|child| digest(child, hasher));
    }
    (path, fs::read(path)?).hash(hasher);
    Ok(())
}

fn main() -> io::Result<()> {
    let mut hasher = DefaultHasher::new();
    std::env::var("TARGET").ok().hash(&mut hasher);
    for path in ["src", "grammar", "stdlib", "Cargo.lock"].map(Path::new).into_iter().filter(|path| path.exists()) {
        println!("cargo::rerun-if-changed={}", path.display());
        digest(path, &mut hasher)?;
    }
    println!("cargo::rustc-env=RAV_SOURCE_DIGEST={:016x}", hasher.finish());
    Ok(())
}
