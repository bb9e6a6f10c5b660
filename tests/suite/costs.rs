//! What value semantics and fusion cost, counted by `--profile`.

use crate::support::{Folder, output, run};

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

/// The operands of each product in the plan, in order.
fn products(script: &str) -> String {
    let outcome = Folder::new().mx(&["explain", "-e", script]);
    assert_eq!(outcome.status, Some(0), "{}", outcome.stderr);
    let operands = |line: &str| {
        let names = line.split_once("matmul(")?.1.split_once(')')?.0.split(", ");
        Some(names.map(|name| if name.starts_with('_') { "_" } else { name }).collect::<String>())
    };
    outcome.stdout.lines().filter_map(operands).collect::<Vec<_>>().join(" ")
}

#[test]
fn a_chain_of_products_takes_the_cheapest_order() {
    let known = "A = rand(40, 2); B = rand(2, 40); C = rand(40, 3); Q = rand(40, 40); F = f32(C)";
    let loaded = r#"A = load("a.npy"); B = load("b.npy"); C = load("c.npy"); v = rand(cols(B), 1)"#;
    for (start, chain, expected) in [
        (known, "A @ B @ C", "BC A_"),
        (known, "(A @ B) @ C", "AB _C"),
        (known, "A @ B @ F", "AB __"),
        (known, "Q @ Q' @ Q", "QQ' _Q"),
        (known, "Q @ A @ B @ Q", "BQ QA __"),
        (known, "A @ B @ C / 2 @ C'", "BC A_ _C'"),
        (loaded, "A @ B @ v", "Bv A_"),
        (loaded, "v' @ B' @ C", "v'B' _C"),
        (loaded, "A @ B @ A'", "AB _A'"),
        (loaded, "A @ B @ C", "AB _C BC A_"),
        (known, "for i in 0..9 { w = C' @ C @ w }; w", "C'C _w"),
        (known, "C' @ C @ w", "Cw C'_"),
    ] {
        assert_eq!(products(&format!("{start}; w = rand(3, 1)\n{chain}")), expected, "{chain}");
    }
}

#[test]
fn sizes_and_storage_choose_the_order_as_the_script_runs() {
    let n = "n = 1000 + int(rand(1, 1) > 2); k = n // 500";
    for chain in [
        "rand(n, k) @ rand(k, n) @ rand(n, k)",
        "rand(k, n) @ rand(n, k) @ rand(k, n)",
        "speye(n) @ speye(n) @ rand(n, 1)",
        "speye(n) @ speye(n) @ speye(n)",
    ] {
        assert!(cost(&format!("{n}\nsum({chain})"), &[]).allocated < MB, "{chain}");
    }
    // The sizes alone would start on the right, with a tall dense result.
    let picked = "S = speye(5000)[:200, :]; A = rand(5000, 100); B = rand(100, 90)";
    let [free, written] = ["S @ A @ B[:, :50]", "(S @ A) @ B[:, :50]"]
        .map(|chain| cost(&format!("{picked}\nsum({chain})"), &[]).allocated);
    assert_eq!(free, written);
}

#[test]
fn a_loop_keeps_the_product_of_dense_factors_only() {
    let allocated = |x: &str, turns| {
        let script = format!(
            "D = zeros(3000, 400); D[0, :] = 1; X = {x}; w = rand(400, 1)
            for i in 0..{turns} {{ w = X' @ X @ w / 400 }}
            print(sum(w), sum(D))"
        );
        cost(&script, &[]).allocated
    };
    // One full row makes all of the 400×400 product full.
    for (x, is_kept) in [
        ("D", true),
        ("dense(sparse(D))", true),
        ("sparse(D)", false),
        ("sparse(zeros(400, 1), range(400), 1.0, 3000, 400)", false),
    ] {
        assert_eq!(allocated(x, 2) - allocated(x, 0) > MB, is_kept, "{x}");
    }
}

#[test]
fn invariant_work_costs_the_same_however_many_turns_there_are() {
    for (head, check) in [
        ("for i in 0..n", ""),
        ("for i in n..0 by -1", "assert(i > 0)"),
        ("for i in 0..n by 1 + n // 100", ""),
        ("while t < n", "t += 1"),
    ] {
        for work in [
            "sum(A^2)",
            "inv(A + eye(99))[0, 0]",
            "det(cholesky(A' @ A + eye(99)))",
            "sin(A)[t, t]",
        ] {
            let [few, many] = [2, 9].map(|turns| {
                let start =
                    format!("A = rand(99, 99); n = {turns} + int(A[0, 0] > 2); s = 0.0; t = 0");
                let cost = cost(&format!("{start}\n{head} {{\n{check}\ns += {work} }}\ns"), &[]);
                (cost.kernels, cost.allocated)
            });
            assert_eq!(few, many, "{head} {work}");
        }
    }
}

#[test]
fn a_long_invariant_chain_is_not_repeated_for_each_reader() {
    for step in ["B = B * 0.5 + 1; s += B[i, i]", "B = B * 0.5 + 1; s += sum(B)"] {
        let script = |steps| {
            let body = format!("{step}; assert(s > i)\n").repeat(steps);
            format!("A = rand(3, 3); s = 9.0\nfor i in 0..3 {{ B = A\n{body} }}\nround(s)")
        };
        let [short, long] = [60, 240]
            .map(|steps| Folder::new().mx(&["explain", "-e", &script(steps)]).stdout.len());
        assert!(0 < short && long < 5 * short, "{step}: {short} and {long}");
        assert_eq!(output(&script(60), &[]), output(&script(60), &["--no-opt"]), "{step}");
    }
}

#[test]
fn cheap_or_unstored_invariants_stay_fused() {
    for work in ["D = A - 1; s += sum(D^2) + sum(D * s)", "s += sum(s * exp(x - x'))"] {
        let script = format!(
            "A = rand(500, 500); x = rand(500, 1); s = 0.0\nfor i in 0..3 {{ {work} }}\ns + A[0, 0]"
        );
        assert!(cost(&script, &[]).peak < 2.5 * MB, "{work}");
    }
}

#[test]
fn storage_is_not_tested_when_every_file_is_dense() {
    for (path, is_tested) in [("a.npy", false), ("a.csv", false), ("a.mtx", true), ("a.npz", true)]
    {
        let script = format!("A = load(f\"{{rand(1, 1)[0]}}/{path}\")\nsum(tile(A, 2, 2) + 1)");
        let plan = Folder::new().mx(&["explain", "-e", &script]).stdout;
        assert!(plan.contains("sum(") && plan.contains("is_sparse") == is_tested, "{plan}");
    }
}

#[test]
fn the_plan_says_what_runs_only_once() {
    let script = "X = rand(9, 3); w = rand(3, 1)\nwhile norm(w) < 9 { w = X' @ X @ w }\nw";
    let plan = Folder::new().mx(&["explain", "-e", script]).stdout;
    let once = plan.split_once("the first time only").unwrap().1;
    assert!(once.contains("_2 = matmul(X', X)") && once.contains("matmul(_2, w)"), "{plan}");
}

#[test]
fn row_wise_steps_are_one_pass_that_stores_nothing_tall() {
    for step in [
        "w -= X' @ (sigmoid(X @ w) - y) / rows(X)",
        "w -= grad(fn(w) { mean((X @ w - y)^2) })(w)",
        "H = one_hot(argmin(X @ C', axis=1), 4); C = H' @ X / (1 + sum(H, axis=0)')",
        "C -= grad(fn(C) { -mean(pick(log_softmax(X @ C', axis=1), j)) })(C)",
        "E = exp(X - max(X, axis=1)); X = X + E / sum(E, axis=1)",
    ] {
        let script = |steps| {
            format!(
                "X = rand(100_000, 10); y = rand(100_000, 1); j = randint(100_000, 1, 0, 4)
                w = rand(10, 1); C = rand(4, 10)
                for step in 0..{steps} {{ {step} }}
                print(sum(X), sum(y), sum(j), sum(w), sum(C))"
            )
        };
        let (short, long) = (cost(&script(2), &[]), cost(&script(12), &[]));
        // The sweep, and at most two kernels on its totals.
        assert!(long.kernels - short.kernels <= 30, "{step}");
        // The data, and an iota for `pick`.
        assert!(long.peak < 10.5 * MB, "{step}");
    }
}

#[test]
fn a_product_is_added_in_place() {
    for update in ["C += A @ B", "C -= A' @ B", "C += B @ A'"] {
        let script = format!(
            "A = floor(3 * rand(1100, 1100, dtype=f32)); B = A % 2; C = A - B
            {update}
            print(sum(C), C[7, 9], sum(A), sum(B))"
        );
        assert!(cost(&script, &[]).peak < 15.0 * MB, "{update}");
        assert_eq!(run(&script, &[]), run(&script, &["--no-opt"]), "{update}");
    }
}
