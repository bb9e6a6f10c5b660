//! Devices without a GPU: OpenCL on PoCL, and the CUDA code over `tests/devices/standin`.
//!
//! They need what `.ci/run` installs, so they are ignored unless asked for; a missing tool then
//! fails them. `cargo test --test suite devices:: -- --ignored` runs them.

/// Declares tests that `cargo test` leaves out.
macro_rules! device_tests {
    ($($test:item)*) => {$(
        #[test]
        #[ignore = "needs g++, PoCL, oclgrind and NVRTC, as .ci/run installs them"]
        $test
    )*};
}

mod agreement;
mod cuda;
mod failures;

use crate::support::{Folder, Outcome, repository};
use std::process::Command;
use std::sync::Once;

/// Where the stand-in's libraries are, once they are built.
pub fn libraries() -> String {
    static BUILT: Once = Once::new();
    BUILT.call_once(|| {
        let status = Command::new(repository("tests/devices/standin/build")).status();
        assert!(status.unwrap().success(), "the stand-in does not build");
    });
    repository("target/standin")
}

/// Where `cuda` is the stand-in, with a log and a kernel cache that start empty.
fn standin() -> Folder {
    let folder = Folder::new();
    let cache = folder.path().join("cache");
    folder
        .setting("LD_LIBRARY_PATH", libraries())
        .setting("STANDIN_LOG", "log")
        .setting("MX_CACHE_DIR", cache)
}

/// The lines that the stand-in has logged since this was last asked.
fn take_log(folder: &Folder) -> Vec<String> {
    let path = folder.path().join("log");
    let text = std::fs::read_to_string(&path).unwrap_or_default();
    std::fs::write(path, "").unwrap();
    text.lines().map(String::from).collect()
}

/// What follows the word in each line that starts with it.
fn logged<'a>(log: &'a [String], word: &str) -> Vec<&'a str> {
    log.iter().filter_map(|line| line.strip_prefix(word)?.strip_prefix(' ')).collect()
}

/// Runs a script with all its work on the device.
fn run_on(device: &str, folder: &Folder, script: &str, flags: &[&str]) -> Outcome {
    std::fs::write(folder.path().join("test.mx"), script).unwrap();
    folder.mx(&[&["run", "test.mx", "--device", device, "--offload", "0"], flags].concat())
}

/// What was printed. The stand-in and oclgrind report on standard error, so that must be empty.
#[track_caller]
fn succeeded(Outcome { status, stdout, stderr }: Outcome) -> String {
    assert!(status == Some(0) && stderr.is_empty(), "{status:?}\n{stdout}{stderr}");
    stdout
}
