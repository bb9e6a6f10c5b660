//! The built-in functions: their examples, their values against NumPy and SciPy, and their messages.

use crate::support::{Folder, output, run};

const PAGE: &str = include_str!("../../docs/builtins.md");
/// Written by `builtin_values.py`, which describes the format.
const VALUES: &str = include_str!("../reference/builtin_values.txt");
const FLOWERS: &str = "petal,species\n1.4,setosa\n6.0,virginica\n";
const MODES: [&[&str]; 2] = [&[], &["--no-opt"]];

/// `zero` is an int that the checker does not know, and `hide` makes it forget every size but 1.
const HIDING: &str = "
zero = int(sum(zeros(1, 1)))
fn unknown(n) { if n == 1 { n } else { n + int(sum(zeros(1, 1))) } }
fn hide(A) { A[:unknown(rows(A)), :unknown(cols(A))] }
";

#[test]
fn every_example_runs_and_shows_something() {
    let examples: Vec<_> = PAGE.split("```mx\n").skip(1).collect();
    assert_eq!(examples.len(), PAGE.matches("\n### ").count());
    for example in examples.iter().filter_map(|text| text.split("```").next()) {
        let outcome = Folder::new().with("iris.csv", FLOWERS).mx(&["-e", example]);
        assert_eq!((outcome.status, &*outcome.stderr), (Some(0), ""), "{example}");
        assert!(!outcome.stdout.is_empty() || example.starts_with("assert"), "{example}");
    }
}

/// A statement that prints a result in the words of `expected`, and ends with `|`.
fn show(call: &str, expected: &str) -> String {
    let shown = if expected.contains('[') {
        "print(dtype(r), rows(r), cols(r)); save(\"-\", r); print(\"|\")"
    } else {
        "print(dtype(r), r, \"|\")"
    };
    format!("r = {call}; {shown}\n")
}

fn agrees(found: &str, expected: &str) -> bool {
    let words = |text: &str| -> Vec<String> {
        let text = text.replace("true", "1").replace("false", "0");
        text.replace(['[', ']', ','], " ").split_whitespace().map(Into::into).collect()
    };
    let (found, mut wanted) = (words(found), words(expected));
    let tolerance = if wanted[0] == "f32" { 1e-5 } else { 1e-11 };
    if !expected.contains('[') {
        wanted[0] = wanted[0].replace("f32", "f64").replace("i32", "i64").replace("u8", "i64");
    }
    let close = |(a, b): (&String, &String)| match (a.parse::<f64>(), b.parse::<f64>()) {
        (Ok(a), Ok(b)) if b.is_finite() => (a - b).abs() <= tolerance * b.abs().max(1e-3),
        _ => a == b,
    };
    found.len() == wanted.len() && found.iter().zip(&wanted).all(close)
}

#[test]
fn values_agree_with_numpy_and_scipy() {
    let mut groups = VALUES.split("\n# ");
    let known = groups.next().unwrap();
    let hide = |(name, literal)| format!("{name} = hide({literal})\n");
    let hidden: String =
        known.lines().filter_map(|line| line.split_once(" = ")).map(hide).collect();
    let mut wrong = Vec::new();
    for group in groups {
        let cases: Vec<_> = group.lines().filter_map(|line| line.split_once(" => ")).collect();
        let calls: String = cases.iter().map(|(call, expected)| show(call, expected)).collect();
        for (sizes, inputs) in [("known", known), ("hidden", &hidden)] {
            for flags in MODES {
                let outcome = run(&format!("{HIDING}{inputs}\n{calls}"), flags);
                let results: Vec<_> = outcome.stdout.split_terminator("|\n").collect();
                if outcome.status != Some(0) || results.len() != cases.len() {
                    wrong.push(format!("{sizes} sizes {flags:?}: {}", outcome.stderr));
                }
                for ((call, expected), found) in cases.iter().zip(results) {
                    if !agrees(found, expected) {
                        wrong.push(format!(
                            "{call}, {sizes} sizes {flags:?}: {found:?}, not {expected}"
                        ));
                    }
                }
            }
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
fn derivatives_of_composed_functions_match_differences() {
    let calls = [
        "softmax(x, axis=1)",
        "log_softmax(x, axis=0)",
        "var(x, axis=0)",
        "std(x)",
        "std([x, [nan; 1]], axis=1, skipnan=true)",
        "mean([x, [nan; 1]], axis=0, skipnan=true)",
        "max([x, [nan; 1]], axis=1, skipnan=true)",
        "norm(x, 3, axis=1)",
        "norm(x, 1, axis=0)",
        "norm(x, inf, axis=0)",
        "norm((x, list(x, x')))",
        "dot(x[0, :], x[1, :]')",
        "dot((x, 2.0), (x, x[0, 0]))",
        "trace(x @ x')",
        "diff(x, axis=1)",
        "tile(x, 2, 3)",
        "kron(x, x')",
        "pick(x, [2, 0])",
        "clip(x, 0, 1)",
        "add_scaled(x, x[0, :], 2, x[1, 1])",
        "linspace(x[0, 0], x[1, 1], 4)",
        "flatten(unflatten(flatten(x), (1.0, list(zeros(2, 2), zeros(1, 1)))))",
    ];
    let check = |call| {
        format!(
            "print(check_grad(fn(x) {{ y = flatten({call}); sum(sin(y + range(rows(y)))) }}, X) < 1e-6)\n"
        )
    };
    let script = format!("X = [0.3, -1.2, 2.5; 1.7, 0.6, -0.4]\n{}", calls.map(check).concat());
    for flags in MODES {
        let printed = output(&script, flags);
        assert_eq!(printed.lines().count(), calls.len());
        calls
            .iter()
            .zip(printed.lines())
            .for_each(|(call, line)| assert_eq!(line, "true", "{call}"));
    }
}

#[test]
fn result_sizes_follow_from_named_sizes() {
    let script = "
        fn count(X: [n, d]) -> [n, 1] { range(n) }
        fn steps(X: [n, d]) -> [n - 1, d] { diff(X, axis=0) }
        fn tiled(X: [n, d]) -> [2 * n, 3 * d] { tile(X, 2, 3) }
        fn blocks(X: [n, d]) -> [n * d, n * d] { kron(X, X') }
        fn turned(X: [n, d]) -> [d, n] { reshape(X, -1, n) }
        fn flat(X: [n, d]) -> [n * d + n + 1, 1] { flatten((X, X[:, 0], 1.0)) }
        fn fitted(X: [n, d], Y: [n, k]) -> [d, k] { lstsq(X, Y) }
        fn coded(y: [n, 1], X: [m, k]) -> [n, k] { one_hot(y, k) }
    ";
    for function in script.lines().filter(|line| line.contains("->")) {
        assert_eq!(output(function, &[]), "");
        let off_by_one = function.replace("-> [", "-> [1 + ");
        assert_eq!(run(&off_by_one, &[]).status, Some(1), "{off_by_one}");
    }
}

const SETUP: &str = "print(\"started\")\nA = [1, 2, 3; 4, 5, 7]; v = [1; 0; 2]; xs = list(1, 2)\n";

/// The message with which a line is refused before anything runs.
fn refusal(line: &str) -> String {
    let outcome = run(&format!("{SETUP}{line}"), &[]);
    assert_eq!((outcome.status, &*outcome.stdout), (Some(1), ""), "{line}\n{}", outcome.stderr);
    outcome.stderr
}

#[test]
fn a_mistake_is_offered_a_spelling_that_runs() {
    for (mistake, offer) in [
        ("zeros(3)", "zeros(3, 1)"),
        ("zeros((3, 4), dtype=f32)", "zeros(3, 4, dtype=f32)"),
        ("ones(shape(A))", "ones(rows(A), cols(A))"),
        ("rand(5)", "rand(5, 5)"),
        ("rand()", "rand(1, 1)[0]"),
        ("eye(2, 3)", "f64(range(2) == range(3)')"),
        ("reshape(A, (3, 2))", "reshape(A, 3, 2)"),
        ("reshape(A, [3, 2])", "reshape(A, 3, 2)"),
        ("reshape(A, -1)", "reshape(A, -1, 1)"),
        ("reshape(A, [], 2)", "reshape(A, -1, 2)"),
        ("shape(A, 0)", "rows(A)"),
        ("max(A, A, A)", "max(max(A, A), A)"),
        ("max(A, [], 2)", "max(A, axis=0)"),
        ("sum(A, 0)", "sum(A, axis=0)"),
        ("sum(A, 2)", "sum(A, axis=1)"),
        ("sum(xs)", "flatten(xs)"),
        ("sort(v, \"descend\")", "sort(v, descending=true)"),
        ("cumsum(A)", "cumsum(A, axis=0)"),
        ("diag(A)", "diagonal(A)"),
        ("trace(A)", "sum(diagonal(A))"),
        ("where(v > 0)", "find(v > 0)"),
        ("find(A > 2)", "find(reshape(A > 2, -1, 1))"),
        ("round(A, 2)", "round(A * 10^2) / 10^2"),
        ("round(A + 1, 2)", "round((A + 1) * 10^2) / 10^2"),
        ("log(A, 2)", "log(A) / log(2)"),
        ("norm(A, 1)", "norm(flatten(A), 1)"),
        ("norm(A, 2)", "svd(A)[1][0]"),
        ("norm(A, \"fro\")", "norm(A)"),
        ("solve(A', v)", "lstsq(A', v)"),
        ("inv(A)", "pinv(A)"),
        ("int(A)", "i64(A)"),
        ("len(A)", "numel(A)"),
        ("append(v, 3)", "[v; 3]"),
        ("save(A, \"a.csv\")", "save(\"a.csv\", A)"),
        ("size(A)", "shape(A)"),
    ] {
        let message = refusal(mistake);
        assert!(message.contains(&format!("`{offer}`")), "{message}");
        output(&format!("{SETUP}{offer}"), &[]);
    }
}

#[test]
fn a_bad_argument_is_refused_before_the_run() {
    for (mistake, words) in [
        ("zeros(2, -1)", "cannot be negative"),
        ("zeros(2, 3, 4)", "two dimensions"),
        ("rand(2, 2, dtype=i32)", "randint"),
        ("randint(1, 1, 3, 3)", "nothing to draw"),
        ("range(0, 5, 0)", "other than 0"),
        ("range(0, 1, 0.1) + ones(11, 1)", "10×1"),
        ("reshape(A, 4, 2)", "6 entries into 8"),
        ("reshape(A, -1, 4)", "4 columns"),
        ("reshape(A, -1, -1)", "give both"),
        ("broadcast(v, 2, 3)", "3×1"),
        ("sum(A, axis=2)", "`axis=1`"),
        ("sum(A, axis=-1)", "`axis=1`"),
        ("sum(A, axis=argmin(v))", "constant"),
        ("sum(A, axis=0, keepdims=true)", "leave it out"),
        ("sum(A, dim=0)", "`axis=`"),
        ("max(A, A, axis=0)", "elementwise"),
        ("min(zeros(0, 3), axis=0, skipnan=true)", "empty"),
        ("quantile(A, 95)", "divide by 100"),
        ("norm(v, 0)", "above 0"),
        ("clip(A, v, 1)", "`clip` cannot combine"),
        ("clip(A, 0, none)", "max(low, x)"),
        ("allclose(v, A[0, :])", "`allclose` of a column"),
        ("dot(A, A')", "`A @ B`"),
        ("dot(v, [1, 2])", "one length"),
        ("pick(A, v)", "2 rows"),
        ("solve(eye(3), v')", "`solve(eye(3), v)`"),
        ("unflatten(v, (A, 1.0))", "length 7"),
        ("at(v, v)", "only inside"),
        ("int(\"3\")", "strings"),
        ("list(1, \"a\")", "one type"),
        ("load(\"a.csv\", columns=(0, 1)) @ v", "2 columns"),
        ("load(\"a.csv\", columns=[0, 1])", "tuple"),
        ("arg(\"data\")", "`data=…`"),
    ] {
        let message = refusal(mistake);
        assert!(message.contains(words), "{message}");
    }
}

#[test]
fn a_bad_value_stops_the_script_where_it_stands() {
    for (mistake, words) in [
        ("assert(rows(A) == 3, f\"has {rows(A)} rows\")", "assertion failed: has 2 rows"),
        ("assert(sum(A) < 0)", "assertion failed"),
        ("error(\"no luck\")", "no luck"),
        ("range(0, 5, argmin(v) - 1)", "other than 0"),
        ("quantile(A, sum(v))", "this is 3"),
        ("one_hot(v / 2, 3)", "not a whole number"),
        ("pick(A', v)", "out of range"),
        ("solve_triangular(A @ A', A)", "lower=true"),
        ("unflatten(v / 2, (1, 2, 3))", "not a whole number"),
        ("unflatten(v, xs)", "length 2"),
        ("int(nan)", "nan"),
    ] {
        for flags in MODES {
            let outcome = run(&format!("{SETUP}{mistake}"), flags);
            assert_eq!((outcome.status, &*outcome.stdout), (Some(1), "started\n"), "{mistake}");
            assert!(outcome.stderr.contains(words), "{}", outcome.stderr);
        }
    }
}

#[test]
fn arguments_are_read_as_their_defaults_types() {
    let script = r#"print(arg("k", 3) + 1, arg("rate", 0.5), arg("fast", false), arg("name", none))
                    print(dtype(zeros(1, 1, dtype=arg("type", f64))))"#;
    assert_eq!(output(script, &[]), "4 0.5 false none\nf64\n");
    let given = ["k=1e3", "rate=-2.5", "fast=true", "name=a=b", "type=u8"];
    assert_eq!(output(script, &given), "1001 -2.5 true a=b\nu8\n");
    for wrong in ["k=2.5", "k=9007199254740993.0", "rate=fast", "fast=1", "type=f16"] {
        let outcome = run(script, &[wrong]);
        assert!(outcome.status == Some(1) && outcome.stderr.contains("E0208"), "{outcome:?}");
    }
}

#[test]
fn file_options_reach_the_reader() {
    let script = r#"
        kinds = levels("t.csv", "kind", skip=1)
        save("-", load("t.csv", skip=1, sep=";", decimal=",", na=(-999, "x"), text="codes"))
        save("-", load("t.csv", i32, skip=1, columns=list("kind"), text=(kind = append(kinds, "z"))))
        save("-", load("t.csv", skip=1, columns=(1, 1), text=(kind = ("b", "a"))), header=("p", "q"), sep=";")
    "#;
    let table = "made today\nsize;kind\n1,5;b\n-999;a\nx;b\n";
    let outcome = Folder::new().with("t.csv", table).mx(&["-e", script]);
    let expected = "1.5,1\nnan,0\nnan,1\n1\n0\n1\np;q\n0;0\n1;1\n0;0\n";
    assert_eq!(outcome.stdout.replace(".0", ""), expected, "{}", outcome.stderr);
}
