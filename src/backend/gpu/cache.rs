//! Compiled kernels, kept on disk. Any failure here only means compiling again.

use sha2::{Digest, Sha256};
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

/// Entries are spread over 16 folders, so that trimming reads few of them.
const FOLDER_BYTES: u64 = 8 << 20;
const SUFFIX: &str = ".kernel";

pub struct Cache {
    root: PathBuf,
}

/// The place of one kernel. Its file holds the code, then a checksum of the key and the code.
pub struct Slot {
    key: [u8; 32],
    folder: PathBuf,
    file: PathBuf,
}

fn digest(parts: &[&[u8]]) -> sha2::digest::Output<Sha256> {
    let mut hash = Sha256::new();
    for part in parts {
        hash.update((part.len() as u64).to_le_bytes());
        hash.update(part);
    }
    hash.finalize()
}

impl Cache {
    /// Under `MX_CACHE_DIR`, or else the user's cache folder.
    pub fn of_user() -> Option<Self> {
        let chosen = std::env::var_os("MX_CACHE_DIR").filter(|path| !path.is_empty());
        let folder = chosen.map(PathBuf::from).or_else(|| Some(dirs::cache_dir()?.join("mx")))?;
        Some(Self { root: folder.join("kernels") })
    }

    /// `inputs` is everything that the code depends on.
    pub fn slot(&self, inputs: &[&[u8]]) -> Slot {
        let key = digest(inputs);
        let name = format!("{key:x}{SUFFIX}");
        let folder = self.root.join(&name[..1]);
        Slot { key: key.into(), file: folder.join(name), folder }
    }
}

impl Slot {
    /// `None` if it is missing or damaged.
    pub fn read(&self) -> Option<Vec<u8>> {
        let mut bytes = fs::read(&self.file).ok()?;
        let checksum = bytes.split_off(bytes.len().checked_sub(self.key.len())?);
        // Trimming spares what was used last.
        let _ = File::open(&self.file).and_then(|file| file.set_modified(SystemTime::now()));
        (checksum == digest(&[&self.key, &bytes])[..]).then_some(bytes)
    }

    /// Other processes see all of the entry or none of it.
    pub fn write(&self, code: &[u8]) -> io::Result<()> {
        fs::create_dir_all(&self.folder)?;
        let mut file = tempfile::Builder::new().suffix(SUFFIX).tempfile_in(&self.folder)?;
        file.write_all(code)?;
        file.write_all(&digest(&[&self.key, code]))?;
        file.persist(&self.file)?;
        trim(&self.folder)
    }
}

/// Removes the entries that were used longest ago, until the rest fit.
fn trim(folder: &Path) -> io::Result<()> {
    let entries = fs::read_dir(folder)?.flatten().filter_map(|entry| {
        let (about, ours) = (entry.metadata().ok()?, entry.file_name().to_str()?.ends_with(SUFFIX));
        ours.then_some((about.modified().ok()?, about.len(), entry.path()))
    });
    let mut entries: Vec<_> = entries.collect();
    entries.sort_unstable();
    let mut newer = 0;
    for (_, bytes, path) in entries.into_iter().rev() {
        newer += bytes;
        if newer > FOLDER_BYTES {
            // Another process may have removed it first.
            let _ = fs::remove_file(path);
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;
