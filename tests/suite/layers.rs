//! The order of the modules, and who may touch the terminal.

use crate::support::repository;
use std::path::{Path, PathBuf};

/// Each uses only those before it.
const LAYERS: [&str; 18] = [
    "diagnostic",
    "files",
    "value",
    "ops",
    "syntax",
    "ir",
    "emit",
    "builtins",
    "check",
    "grad",
    "optimize",
    "backend",
    "formats",
    "plot",
    "exec",
    "session",
    "api",
    "cli",
];

/// The source files under `folder`, tests aside.
fn sources(folder: &Path) -> Vec<PathBuf> {
    let entries = std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let kept = entries
        .filter(|path| path.file_stem().is_some_and(|stem| stem != "tests" && stem != "snapshots"));
    kept.flat_map(|path| if path.is_dir() { sources(&path) } else { vec![path] }).collect()
}

#[test]
fn a_module_uses_only_those_before_it() {
    let root = PathBuf::from(repository("src"));
    for path in sources(&root) {
        let top = Path::new(path.strip_prefix(&root).unwrap().iter().next().unwrap());
        let module = top.file_stem().unwrap();
        if ["lib", "main", "fuzz"].iter().any(|outside| module == *outside) {
            continue;
        }
        let layer = LAYERS.iter().position(|layer| module == *layer).unwrap();
        let text = std::fs::read_to_string(&path).unwrap();
        let grouped = text
            .split("use crate::{")
            .skip(1)
            .flat_map(|rest| rest.split(';').next().unwrap().split(','));
        for used in text.split("crate::").skip(1).chain(grouped) {
            let name = used.trim_start().split(|c: char| !c.is_alphabetic()).next().unwrap();
            assert!(!LAYERS[layer + 1..].contains(&name), "{} uses {name}", path.display());
        }
        for call in ["println!", "print!(", "io::stdout", "io::stderr", "io::stdin"] {
            assert!(module == "cli" || !text.contains(call), "{} has {call}", path.display());
        }
    }
}
