//! Random well-typed scripts: the checker accepts each and knows its shapes, and every way of
//! running it prints the same.
//!
//! `MX_RANDOM_FIRST` and `MX_RANDOM_COUNT` choose the seeds. To cover more of the language, add a
//! function to a table in `productions`; to cover another way of running, add a row to `MODES`.

mod generator;
mod productions;
mod types;
mod verify;

use crate::support::Folder;
pub use verify::Mode;

const COUNT: u64 = 200;

const MODES: &[Mode] = &[
    Mode { launcher: &[], args: &["run", "test.mx", "--threads", "1"], rounds: false },
    Mode { launcher: &[], args: &["run", "test.mx", "--threads", "2", "--no-opt"], rounds: true },
    Mode { launcher: &[], args: &["run", "test.mxir", "--threads", "2"], rounds: false },
];

fn setting(name: &str, default: u64) -> u64 {
    let Ok(text) = std::env::var(name) else { return default };
    text.parse().unwrap_or_else(|_| panic!("{name} must be a whole number, not {text:?}"))
}

/// `portable` scripts are for a device, whose transcendental functions are not the CPU's.
pub fn run_alike(count: u64, portable: bool, folder: impl Fn() -> Folder, modes: &[Mode]) {
    let first = setting("MX_RANDOM_FIRST", 0);
    let mut failed = Vec::new();
    for seed in first..first + setting("MX_RANDOM_COUNT", count) {
        let script = generator::generate(seed, portable);
        if let Err(fault) = verify::verify(&script, folder(), modes) {
            println!("=== seed {seed}: {fault}\n--- script\n{}", script.text);
            failed.push(seed);
        }
    }
    assert!(failed.is_empty(), "seeds {failed:?}; MX_RANDOM_FIRST=seed MX_RANDOM_COUNT=1 runs one");
}

#[test]
fn random_scripts_are_accepted_and_run_alike() {
    run_alike(COUNT, false, Folder::new, MODES);
}

#[test]
fn random_scripts_give_the_optimiser_work() {
    let mut missing = vec![
        ", in `",
        "fused into one pass",
        "in place of",
        "the first time only",
        "if the loop has a turn",
        "holds only a block of",
    ];
    for seed in 0..COUNT {
        let folder = Folder::new().with("test.mx", generator::generate(seed, false).text);
        let plan = folder.mx(&["explain", "test.mx"]).stdout;
        missing.retain(|words| !plan.contains(words));
        if missing.is_empty() {
            return;
        }
    }
    panic!("no plan says {missing:?}");
}
