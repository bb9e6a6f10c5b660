//! A mistake gets the same message whatever the storage.

use super::MODES;
use crate::support::run;

/// The checker knows none of the sizes, nor `k`, which is 3.
const OPERANDS: &str = r#"
k = int(sum(rand(3, 1) < 2))
fn stored(X) { if arg("sparse", false) { sparse(X) } else { X } }
A = stored([1, 0, 2; 0, 0, 0; 0, 3, 0][:k, :k])
Z = stored(i32(A))
v = stored([0; 5; 1][:k])
"#;

const MISTAKES: &str = "\
A[k, 0]
A[0, k - 4]
A[:k + 1, :]
A[k:k - 1, :]
A[i64(v), :]
A[:, i64(v)]
A[at(i64(v), i64(v))]
A[v[1:] > 0, :]
pick(A, v)
one_hot(v, k)
A[k, 0] = 1; A
A[i64(v), :] = 0; A
A[1:, :] = A; A
A + A[1:, :]
A @ A[1:, :]
[A, A[1:, :]]
reshape(A, k - 1, -1)
Z // Z
1 % Z
Z // (k - 3)
u8(A) * (k * 100)
min(A[k:, :])
argmax(A[k:, :], axis=0)
solve(A, v)
solve(A * 0, v)
solve(A' @ A, v)
solve(stored([1, 2; 2, 4]), v[1:])
solve(A[1:, :], v[1:])
solve_triangular(triu(A), v, lower=false)
inv(A)
cholesky(A + A')
quantize(A / 0)
assert(A[1:k - 1, :1] > 0)";

#[test]
fn mistakes_are_reported_as_for_dense_matrices() {
    for mistake in MISTAKES.lines() {
        let script = format!("{OPERANDS}{mistake}");
        let dense = run(&script, &[]);
        assert_eq!(dense.status, Some(1), "{mistake}");
        for flags in MODES {
            assert_eq!(run(&script, &[flags, &["sparse=true"]].concat()), dense, "{mistake}");
        }
    }
}

#[test]
fn a_singular_matrix_gives_none_or_a_warning_as_a_dense_one_does() {
    let script = format!(
        "{OPERANDS}print(try_solve(A, v) == none)
        x = solve(stored([1, 1; 1, 1 + eps]), v[1:])
        print(rows(x))"
    );
    let dense = run(&script, &[]);
    assert_eq!(dense.stdout, "true\n2\n");
    let sparse = run(&script, &["sparse=true"]);
    assert_eq!(sparse.stdout, dense.stdout);
    assert!([dense, sparse].iter().all(|outcome| outcome.stderr.contains("nearly singular")));
}
