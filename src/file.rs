//! Reads a file, unless it is too large.

use std::io::Read;
use std::path::Path;

/// The contents, or why there are none.
pub fn read(path: &Path, max_bytes: u64) -> Result<Vec<u8>, String> {
    let mut bytes = Vec::new();
    let too_large = || format!("it is larger than {max_bytes} bytes");
    let file = std::fs::File::open(path).map_err(|error| error.to_string())?;
    if file.metadata().is_ok_and(|metadata| metadata.len() > max_bytes) {
        return Err(too_large());
    }
    let length = file.take(max_bytes + 1).read_to_end(&mut bytes).map_err(|error| error.to_string())?;
    if length as u64 > max_bytes { Err(too_large()) } else { Ok(bytes) }
}
