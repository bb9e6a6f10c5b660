//! Large scripts work, and those past a stated limit are refused.

use crate::support::{Folder, output, run};

fn lines(count: usize, line: impl Fn(usize) -> String) -> String {
    (1..=count).map(|k| line(k) + "\n").collect()
}

#[test]
fn a_sum_of_ten_thousand_terms() {
    let script = format!("x = full(2, 2, 0.5)\nsum({})", ["x"; 10_000].join(" + "));
    assert_eq!(output(&script, &[]), "20000\n");
}

#[test]
fn a_literal_of_a_million_entries() {
    let row = ["1", "-2", "3.5", "0"].repeat(250).join(", ");
    assert_eq!(output(&format!("sum([{}])", lines(1000, |_| row.clone())), &[]), "625000\n");
}

#[test]
fn hundreds_of_early_exits() {
    let body = lines(900, |k| format!("if k == {k} {{ return {} }}", 2 * k));
    assert_eq!(
        output(&format!("fn f(k) {{\n{body}-1 }}\nfor k in 899..902 {{ print(f(k)) }}"), &[]),
        "1798\n1800\n-1\n"
    );
}

#[test]
fn a_call_tree_with_a_trillion_paths_is_checked() {
    let levels = lines(40, |k| {
        format!("fn f{k}(x) {{ f{0}([x; x]) + f{0}([x, ones(rows(x), 1)]) }}", k - 1)
    });
    let script = format!("fn f0(x) {{ sum(x @ x') }}\n{levels}f40(load(\"absent.csv\"))");
    assert_eq!(Folder::new().with("s.mx", script).mx(&["check", "s.mx"]).status, Some(0));
}

#[test]
fn what_passes_a_limit_is_refused() {
    let scripts = [
        format!("{}1{}", "(".repeat(100_000), ")".repeat(100_000)),
        format!("k = int(rand(1, 1))\nif k == 0 {{}}{}", lines(5000, |k| format!("else if k == {k} {{}}"))),
        format!("t = (1, 2)\n{}", "t = (t, t)\n".repeat(50)),
        format!("fn f0(x) {{ x }}\n{}f1500(1)", lines(1500, |k| format!("fn f{k}(x) {{ f{}(x) }}", k - 1))),
        "fn f(x, n) { if n == 0 { 0 } else { f((x, 1), n - 1) + f((1, x), n - 1) } }\nf(1, int(rand(1, 1)))".into(),
    ];
    for script in scripts {
        let outcome = run(&script, &[]);
        assert!(
            outcome.status == Some(1) && outcome.stderr.starts_with("error[E0801]"),
            "{}",
            outcome.stderr
        );
    }
}

#[test]
fn what_doubles_without_end_runs_out_of_memory() {
    for script in
        ["s = \"ab\"\nwhile true { s = s + s }", "A = ones(2, 2)\nwhile true { A = [A; A] }"]
    {
        let outcome = run(script, &["--memory-limit", "20M"]);
        assert!(outcome.stderr.starts_with("error[E0803]"), "{}", outcome.stderr);
    }
}
