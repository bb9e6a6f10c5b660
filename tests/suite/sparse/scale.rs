//! What should stay sparse does: these matrices would take terabytes if they were dense.

use super::MODES;
use crate::support::{Folder, Outcome, run};

/// `S` has 2 at the top right, -3 at the start of row 5, and 4 at the bottom right.
const THREE_ENTRIES: &str = "
S = sparse([0; 5; n - 1], [n - 1; 0; n - 1], [2; -3; 4], n, n)
";

/// Each result is sparse, and these are its count of entries and its sum.
const MATRICES: &str = "\
S' => 3 3
-S => 3 -3
2 * S => 3 6
S / 2 => 3 1.5
S ^ 2 => 3 29
S + S' => 5 6
S - S => 0 0
S * S' => 1 16
abs(S) => 3 9
sqrt(abs(S * S)) => 3 9
sign(S) => 3 1
relu(S) => 2 6
round(tanh(S)) => 3 1
max(S, S') => 3 8
clip(S, -1, 1) => 3 1
S > 0 => 2 2
S != 0 and S' != 0 => 1 1
isnan(S) => 0 0
where(S > 0, S, 0) => 2 6
i32(S) // 2 => 3 1
f32(S) => 3 3
zeros_like(S) + S => 3 3
S @ S => 3 18
S' @ S => 2 29
S @ S' @ S => 3 93
reshape(S, n // 2, 2 * n) => 3 3
reshape(S, -1, 1) => 3 3
reshape(S, 1, n * n, byrow=false) => 3 3
S[1:, :] => 2 1
S[:, 1:] => 2 6
S[1:n:2, :] => 2 1
S[5, :] => 1 -3
S[:, -1] => 2 6
S[[0, 5, 0], :] => 3 1
S[:, [0, 0]] => 2 -6
[S, S] => 6 6
[S; -S'] => 6 0
tile(S, 2, 1) => 6 6
triu(S) => 2 6
diff(S, axis=0) => 4 2
S[:, 0] @ S[0, :] => 1 -6
X = S; X[1, 1] = 7 => 4 10
X = S; X[S > 0] = 5 => 3 7
zeros_like(S) => 0 0
zeros_like(S > 0) => 0 0
X = S; X[:, 0] = 0 => 2 6
X = S; X[at([1; 1], [2; 2])] += 1 => 4 5
X = S; X += S; X *= 2 => 3 12";

const NUMBERS: &str = "\
S[5, 0], S[1, 1], S[-1, -1] => -3 0 4
sum(S[at([0; 1], [0; 1])]), sum(S[at([5; 5], [0; 0])]) => 0 -6
sum(S), prod(S), min(S), max(S), mean(S) * n * n => 3 0 -3 4 3
argmin(S) == 5 * n, argmax(S) == n * n - 1 => true true
round(norm(S) ^ 2), round(var(S) * n * n) => 29 29
any(S > 3), all(S > 0) => true false
nnz(S), sum(entries(S)[2]), numel(S) == n * n => 3 3 true
sum(S[S > 0]) => 6
trace(S) => 4";

/// These involve vectors of `n` entries. `T` is tridiagonal, and its inner rows add up to 1.
const WITH_VECTORS: &str = "\
sum(S @ x), sum(x' @ S), sum(S' @ x) => 3 3 3
sum(S, axis=0)[n - 1], sum(S, axis=1)[5] => 6 -3
sum(max(S, axis=1)), sum(min(S, axis=0)), sum(mean(S, axis=1)) * n => 6 -3 3
sum(argmax(S, axis=0)) == n - 1, sum(any(S != 0, axis=1)), sum(norm(S, axis=1)) => true 3 9
sum(S * x), sum(x' * S), sum(S / (2 * x)) => 3 3 1.5
sum(diagonal(S)), nnz(S + speye(n)) - n => 4 2
nnz(T @ T') == 5 * n - 6, sum(T) - n => true 2
round(solve(T, x)[n // 2] * 1e9) => 1000000000
round(norm(solve(T + S / 8, (T + S / 8) @ x) - x) * 1e9) => 0
sum(grad(fn(w) { sum((S @ w) ^ 2) })(x)) => 58
sum(grad(fn(v) { sum(sparse([0; 5], [1; 2], v, n, n) @ x) })([2; 3])) => 2
round(grad(fn(w) { sum(solve(T, w)) })(x)[n // 2] * 1e9) => 1000000000";

const VECTORS: &str = "
x = ones(n, 1)
above = sparse(range(n - 1), range(1, n), x[1:], n, n)
T = 3 * speye(n) - above - above'
";

fn limited(n: usize, code: &str, flags: &[&str]) -> Outcome {
    let script = format!("n = {n}{THREE_ENTRIES}{code}");
    run(&script, &[flags, &["--memory-limit", "32M"]].concat())
}

/// Each line is some code, ` => ` and what `script` of that code prints.
fn check(n: usize, lines: &str, script: impl Fn(&str) -> String) {
    let mut wrong = Vec::new();
    for (code, wanted) in lines.lines().map(|line| line.split_once(" => ").unwrap()) {
        for flags in MODES {
            let Outcome { stdout, stderr, .. } = limited(n, &script(code), flags);
            let numbers = |text: &str| -> Vec<_> {
                let word = |word: &str| word.parse::<f64>().map_err(|_| word.to_owned());
                text.split_whitespace().map(word).collect()
            };
            if numbers(&stdout) != numbers(wanted) || !stderr.is_empty() {
                wrong.push(format!("{code} {flags:?} gives {stdout}{stderr}and not {wanted}"));
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn results_that_keep_zeros_stay_sparse() {
    check(1 << 26, MATRICES, |code| {
        let assignment = if code.starts_with("X =") { "" } else { "X = " };
        format!("{assignment}{code}\nassert(issparse(X))\nprint(nnz(X), sum(X))")
    });
}

#[test]
fn aggregates_and_entries_take_no_room() {
    check(1 << 26, NUMBERS, |code| format!("print({code})"));
}

#[test]
fn products_solves_and_their_gradients_take_the_room_of_vectors() {
    check(1 << 13, WITH_VECTORS, |code| format!("{VECTORS}print({code})"));
}

#[test]
fn a_step_that_must_go_dense_says_what_it_would_cost() {
    for code in ["dense(S)", "S + 1", "exp(S)", "S == 0", "inv(S)", "sort(S, axis=0)"] {
        for flags in MODES {
            let Outcome { status, stderr, .. } = limited(1_000_000, code, flags);
            assert_eq!(status, Some(1), "{code}: {stderr}");
            for phrase in ["E0803", "1000000×1000000", "dense", "TB"] {
                assert!(stderr.contains(phrase), "{code} lacks {phrase}: {stderr}");
            }
        }
    }
}

#[test]
fn a_dense_script_is_refused_zeros_that_do_not_fit() {
    let script = "print(zeros_like(rand(2, 2)))\nprint(zeros(1_000_000, 1_000_000))";
    for flags in MODES {
        let Outcome { stderr, .. } = run(script, flags);
        assert!(stderr.contains("E0803"), "{flags:?}: {stderr}");
    }
}

#[test]
fn a_dense_script_does_not_branch_on_storage() {
    let script = "A = rand(3, 3)\nprint(sum(kron(A, A) + tile(A, 3, 3)), sum(zeros_like(A) + A))";
    let Outcome { stdout, .. } = Folder::new().with("test.mx", script).mx(&["explain", "test.mx"]);
    assert!(stdout.contains("fused") && !stdout.contains("sparse"), "{stdout}");
}
