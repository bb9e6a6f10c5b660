//! What value semantics and fusion cost, counted by `--profile`.

use crate::support::run;

const MB: f64 = 1e6;

struct Cost {
    allocated: f64,
    kernels: usize,
    peak: f64,
}

fn bytes(number: &str, unit: &str) -> f64 {
    let power = ["B", "kB", "MB", "GB"].iter().position(|own| *own == unit).unwrap();
    number.parse::<f64>().unwrap() * 1000f64.powi(power as i32)
}

fn cost(script: &str, flags: &[&str]) -> Cost {
    let outcome = run(script, &[flags, &["--profile"]].concat());
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    let words: Vec<_> = outcome.stderr.split_whitespace().collect();
    let [.., allocated, unit, kernels, "total", "peak", "matrix", "memory:", peak, peak_unit] =
        words[..]
    else {
        panic!("no profile in {}", outcome.stderr);
    };
    Cost {
        allocated: bytes(allocated, unit),
        kernels: kernels.parse().unwrap(),
        peak: bytes(peak, peak_unit),
    }
}

#[test]
fn updates_in_a_loop_never_copy_their_matrix() {
    for body in [
        "A[i, i] += 1",
        "if i % 2 == 0 { A[i, :] -= 2 * A[i + 1, :] } else { continue }",
        "row = A[i, :]; A[i, :] = A[i + 1, :]; A[i + 1, :] = row",
        "A[[0, 5], i] = 1",
        "A = mark(A, i)",
        "p = (W = A, k = 1); p.W[i, 0] = 1; A = p.W",
        "xs = list((W = A, k = 1)); xs[0].W[i, 0] = 1; A = xs[0].W",
    ] {
        let script = format!(
            "fn mark(A, i) {{ A[i, 0] = 1; A }}\nA = rand(500, 500)\nfor i in 0..100 {{ {body} }}\nsum(A)"
        );
        for flags in [&[][..], &["--no-opt"]] {
            assert!(cost(&script, flags).allocated < 3.0 * MB, "{body} {flags:?}");
        }
    }
}

#[test]
fn growing_a_matrix_takes_memory_in_proportion() {
    for join in ["[H; i, i]", "[H, i, i]", "[H, [i; i]]"] {
        let script = format!("H = []\nfor i in 0..20_000 {{ H = {join} }}\nsum(H)");
        assert!(cost(&script, &[]).allocated < 4.0 * MB, "{join}");
    }
}

#[test]
fn a_chain_of_statements_is_one_pass_in_place() {
    let script = "A = rand(500, 500); B = rand(500, 500)
        fn blend(a, b) { 0.5 * a + tanh(b) }
        for step in 0..10 { C = blend(A, B); A -= C * C; B = B / (1 + abs(C)) }
        sum(A * B)";
    let fused = cost(script, &[]);
    assert_eq!((fused.kernels, fused.peak), (11, 4.0 * MB));
    assert_eq!(cost(script, &["--no-opt"]).kernels, 82);
}

#[test]
fn an_aggregate_does_not_store_its_expression() {
    for aggregate in [
        "sum(D)",
        "var(D)",
        "norm(D)",
        "sum(max(D, axis=0))",
        "sum(logsumexp(D, axis=1))",
        "sum(argmin(D, axis=1))",
    ] {
        let script = format!("x = rand(1000, 1)\nD = exp(-(x - x')^2)\n{aggregate}");
        assert!(cost(&script, &[]).peak < 0.1 * MB, "{aggregate}");
    }
}

#[test]
fn a_list_item_that_replaces_itself_is_not_copied() {
    let script = "xs = list([], [])
        for i in 0..20_000 { xs[i % 2] = [xs[i % 2]; i, i]; xs[-1] = [xs[-1]; i, i] }
        assert(sum(xs[0]) + sum(xs[1]) == 4 * sum(range(20_000)))";
    assert!(cost(script, &[]).allocated < 8.0 * MB);
}
