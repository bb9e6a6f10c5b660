//! Work by blocks of rows: in cache, from disk and between ranks. Each must give what whole
//! instructions give in memory.

#[cfg(all(target_os = "linux", feature = "mpi"))]
mod ranks;
#[cfg(unix)]
mod streaming;

use crate::support::{Folder, output, run};

const STEPS: &str = include_str!("steps.mx");

/// What `steps.mx` prints for this many rows, one instruction at a time.
fn expected_steps(rows: usize) -> String {
    output(STEPS, &[&format!("n={rows}"), "--no-opt", "--threads", "1"])
}

#[track_caller]
fn assert_same_lines(found: &str, expected: &str, how: &str) {
    for (found, expected) in found.lines().zip(expected.lines()) {
        assert_eq!(found, expected, "{how}");
    }
    assert_eq!(found.lines().count(), expected.lines().count(), "{how}");
}

#[test]
fn blocks_in_memory_give_what_whole_instructions_give() {
    assert_same_lines(&output(STEPS, &["n=30001"]), &expected_steps(30_001), "by blocks");
}

#[test]
fn totals_have_the_same_bits_on_any_number_of_threads() {
    let script = "X = randn(50_000, 7); r = tanh(X @ randn(7, 2))
        save(\"-\", [X' @ r; var(r, axis=0)])";
    let alone = output(script, &["--threads", "1"]);
    assert_eq!(output(script, &["--threads", "2"]), alone);
    assert_eq!(output(script, &["--threads", "5"]), alone);
}

#[test]
fn a_failure_in_a_block_is_the_one_that_whole_instructions_meet_first() {
    for (changes, message) in [
        ("y[90_001] = 2.5", "2.5, at [90001, 0], is not a whole number"),
        ("y[90_001] = 7; y[95_000] = 8", "the label 7 is outside 0..3"),
        ("y[5] = 7; y[90_001] = 2.5", "2.5, at [90001, 0], is not a whole number"),
        ("j[70_000] = 4", "index 4 is out of range: this 100000×3 matrix has 3 columns"),
    ] {
        let script = format!(
            "X = rand(100_000, 3); y = floor(2 * rand(100_000, 1)); j = i64(y); {changes}
            H = one_hot(y, 3)
            print(sum(pick(H * X, j)), H' @ X)"
        );
        let (blocked, whole) = (run(&script, &[]), run(&script, &["--no-opt"]));
        assert!(blocked.stderr.contains(message), "{}", blocked.stderr);
        assert_eq!(blocked, whole);
    }
}

#[test]
fn explain_shows_what_is_split_and_what_is_sent() {
    let script = "X: [n, d] = load(\"X.npy\"); y: [n, 1] = load(\"y.npy\")
w = zeros(d, 1)
for step in 0..9 { w -= X' @ (sigmoid(X @ w) - y) / n }
save(\"ranked.npy\", sort(X @ w))";
    let plan = Folder::new().with("fit.mx", script).mx(&["explain", "--distributed", "fit.mx"]);
    insta::assert_snapshot!(plan.stdout + &plan.stderr);
}
