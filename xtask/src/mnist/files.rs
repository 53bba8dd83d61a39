//! MNIST's four files and their checksums.

use anyhow::{Context, Result, ensure};
use flate2::read::GzDecoder;
use sha2::{Digest, Sha256};
use std::io::Read;
use std::path::{Path, PathBuf};

pub const NAMES: [&str; 4] = [
    "train-images-idx3-ubyte",
    "train-labels-idx1-ubyte",
    "t10k-images-idx3-ubyte",
    "t10k-labels-idx1-ubyte",
];

/// SHA-256 of each file once decompressed, because copies differ in their compression.
pub type Checksums<'a> = [&'a str; 4];

pub const WHOLE: Checksums = [
    "ba891046e6505d7aadcbbe25680a0738ad16aec93bde7f9b65e87a2fc25776db",
    "65a50cbbf4e906d70832878ad85ccda5333a97f0f4c3dd2ef09a8a9eef7101c5",
    "0fa7898d509279e482958e8ce81c8e77db3f2f8254e26661ceb7762c4d494ce7",
    "ff7bcfd416de33731a308c3f266cc351222c34898ecbeaf847f06e48f7ec33f2",
];

pub const BUNDLED: Checksums = [
    "05fadf5efc7c684328759b3a67e2cb3291be5bb51856094576fba6766d725233",
    "2bac82a75774c5ef10c7829bb2a4aba03f727a7ef2e7a057fa1aa66cf7e351f4",
    "759674dae3c56bc9fdb27d3ee2d48b47330854b9b4cdb875c4ddf27f6c80f316",
    "d376c46e67c62aa5a710fd1a48af18896b9a98efac0f3294087b0638dca79f14",
];

/// The largest file has 47 MB. Reading stops here, whatever a mirror sends.
pub const MOST_BYTES: u64 = 50_000_000;

/// The plain file if there is one, and otherwise the gzipped one.
pub fn locate(folder: &Path, name: &str) -> PathBuf {
    let plain = folder.join(name);
    if plain.is_file() {
        plain
    } else {
        plain.with_extension("gz")
    }
}

/// The decompressed bytes of a file, once they match `checksum`.
pub fn read(folder: &Path, name: &str, checksum: &str) -> Result<Vec<u8>> {
    let path = locate(folder, name);
    let read = || {
        let file = std::fs::File::open(&path)?;
        match path.extension() {
            Some(_) => verified(GzDecoder::new(file), checksum),
            None => verified(file, checksum),
        }
    };
    read().with_context(|| format!("cannot use {}", path.display()))
}

pub fn verified(reader: impl Read, checksum: &str) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    reader.take(MOST_BYTES).read_to_end(&mut bytes)?;
    let found = format!("{:x}", Sha256::digest(&bytes));
    ensure!(found == checksum, "its SHA-256 is {found}, not {checksum}");
    Ok(bytes)
}
