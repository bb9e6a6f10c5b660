//! What the server says of scripts as they are written.

use super::client::Client;
use crate::support::{Folder, files};
use serde_json::{Value, json};

const S: &str = "größe 1.mx";
const NONE: [&str; 0] = [];

fn opened(text: &str) -> Client {
    let mut client = Client::new(Folder::new());
    client.open(S, text);
    client
}

/// The signature, with the current parameter in `«»`.
fn signature(client: &mut Client, around: &str) -> String {
    let help = client.ask("signatureHelp", S, around);
    let signature = &help["signatures"][0];
    let mut label = signature["label"].as_str().unwrap_or("").to_string();
    let active = &signature["parameters"][help["activeParameter"].as_u64().unwrap_or(0) as usize];
    if let Some(text) = active["label"].as_str() {
        return label.replacen(text, &format!("«{text}»"), 1);
    }
    assert!(active.is_null() || label.is_ascii(), "editors disagree on offsets in {label}");
    for (end, mark) in [(1, '»'), (0, '«')] {
        active["label"][end].as_u64().inspect(|&at| label.insert(at as usize, mark));
    }
    label
}

#[test]
fn a_script_is_written_mended_and_left() {
    let mut client =
        opened("X: [n, d] = load(arg(\"data\"))\r\nprint(\"🙂\"); 𝛽 = zeros(1, d)\r\n");
    assert_eq!(client.problems(S), NONE);

    client.edit(S, "d)\r\n", "d)\r\nprint(\"🙂\"); ŷ = sum(\r\nG = X' @ X\r\n");
    assert_eq!(client.problems(S), ["E0103 print(\"🙂\"); ŷ = sum«(»"]);
    assert_eq!(
        client.hinted(S),
        "X: [n, d] = load(arg(\"data\"))\r\nprint(\"🙂\"); 𝛽«: 1×d f64» = zeros(1, d)\r\n\
         print(\"🙂\"); ŷ = sum(\r\nG«: d×d f64» = X' @ X\r\n"
    );
    assert!(signature(&mut client, "sum(‸").starts_with("sum(«"));

    client.edit(S, "sum(", "sum(X @ 𝛽, ax");
    assert_eq!(client.hover(S, "@ ‸𝛽"), "𝛽: 1×d f64");
    let items = client.ask("completion", S, ", ax‸");
    client.apply(&client.uri(S), &items[0]["textEdit"]);
    client.edit(S, "axis=", "axis=1");
    assert_eq!(client.fix(S, "axis=1‸"), "Insert `)`");

    assert_eq!(client.problems(S), ["E0401 print(\"🙂\"); ŷ = sum(X «@» 𝛽, axis=1)"]);
    let error = client.diagnostics(S).remove(0);
    assert!(
        error["message"].as_str().unwrap().ends_with("help: a transpose makes it fit: `X @ 𝛽'`")
    );
    let related = error["relatedInformation"].as_array().unwrap();
    let place = &related.iter().find(|own| own["message"] == "1×d").unwrap()["location"];
    assert_eq!(
        client.marked(&place["uri"], &place["range"]),
        "print(\"🙂\"); ŷ = sum(X @ «𝛽», axis=1)"
    );

    assert_eq!(client.ask("codeAction", S, "‸G ="), json!([]));
    assert_eq!(client.fix(S, "‸ŷ"), "Replace `𝛽` with `𝛽'`");
    assert_eq!(client.problems(S), NONE);
    assert_eq!(client.hover(S, "ŷ‸"), "ŷ: n×1 f64");
    assert_eq!(client.definition(S, "@ 𝛽‸"), "print(\"🙂\"); «𝛽» = zeros(1, d)");

    assert_eq!(client.request("shutdown", Value::Null).get("result"), Some(&Value::Null));
    client.notify("exit", Value::Null);
    assert_eq!(client.finish(), (Some(0), String::new()));
}

/// The hints must be those that the text shows.
fn assert_hints(hinted: &str) {
    let plain: String = hinted.split(['«', '»']).step_by(2).collect();
    assert_eq!(opened(&plain).hinted(S), hinted);
}

#[test]
fn hints_follow_calls_loops_and_annotations() {
    assert_hints(
        "\u{feff}fn twice(x«: 3×1 f64 | 1×2 f32») { 2 * x }
fn unused(A: [n, d], k) { G«: d×d f64» = A' @ A; G * k }
a«: 3×1 f64», b«: 1×2 f32» = (twice(ones(3, 1)), twice(f32([1, 2])))
for item«: 3×1 f64 | 1×2 f32» in (a, b) { print(item) }
for i«: int» in 0..3 { a += i; c«: 1×3 f64» = a' }
g = grad(twice)
",
    );
}

#[test]
fn a_size_may_have_any_name() {
    assert_hints("fn f(X: [functions, 2]) { y«: functions×2 f64» = X + 1; y }");
}

#[test]
fn hints_go_on_after_mistakes() {
    assert_hints("A«: 2×3 f64» = ones(2, 3)\nB = A @ A\nC«: 3×2 f64» = A'\nD = B'");
    assert_hints("A«: 2×3 f64» = ones(2, 3)\nA = (A +\nB = A\nn«: int» = 1");
    assert_hints(
        "fn f(x«: 2×1 f64») {\n    y = [x,\n    z«: 1×2 f64» = x'\n    z\n\nw«: 1×2 f64» = f([1; 2])",
    );
}

#[test]
fn hover_gives_shapes_and_help() {
    let mut client = opened(
        "import stats
## Halves it.
fn half(v: [n, 1]) { v / 2 }
p = (W = ones(2, 3), b = 1)
sum = sum(p.W)
p = half([1; 2])  # not p
stats.cov(p) + sum + pi",
    );
    for (around, start) in [
        ("ha‸lf([", "half(v: [n, 1])\n\nHalves it."),
        ("‸v / 2", "v: 2×1 f64"),
        ("[‸n, 1]", "n: int"),
        ("(‸p.W", "p: (W = 2×3 f64, b = int)"),
        ("p.‸W", "W: 2×3 f64"),
        ("cov(‸p", "p: 2×1 f64"),
        ("= su‸m(", "sum("),
        ("+ su‸m", "sum: float"),
        ("stats.‸cov", "stats.cov("),
        ("‸stats.", "The module `stats` has `"),
        ("p‸i", "pi: float"),
    ] {
        let shown = client.hover(S, around);
        assert!(shown.starts_with(start), "{around}: {shown}");
    }
    assert!(client.hover(S, "stats.‸cov").contains("The covariance"));
    assert_eq!([client.hover(S, "not ‸p"), client.hover(S, "[1; ‸2")], ["", ""]);
}

#[test]
fn completion_knows_what_is_in_scope() {
    let mut client = Client::new(Folder::new().with("lib/util.mx", "").with("lib/u.csv", ""));
    client.open(
        S,
        "import linalg
import st
import \"lib/u
qq_model = (layer = (weights = ones(2, 2)), rate = 0.1)
fn other(qq_hidden) { 1 }
fn loss(qq_weights, qq_bias=0) { mean(qq + }
qq_model.layer.
loss(1, qq_
linalg.c
print(\"qq\") # qq",
    );
    assert_eq!(client.completions(S, "import st‸"), ["stats"]);
    assert_eq!(client.completions(S, "lib/u‸"), ["util.mx"]);
    assert_eq!(client.completions(S, "mean(qq‸"), ["qq_bias", "qq_model", "qq_weights"]);
    assert_eq!(client.completions(S, "\nqq_model.‸"), ["layer", "rate"]);
    assert_eq!(client.completions(S, "layer.‸"), ["weights"]);
    assert_eq!(client.completions(S, "1, qq_‸"), ["qq_model", "qq_weights=", "qq_bias="]);
    assert!(client.completions(S, "linalg.c‸").contains(&"conjugate_gradients".into()));
    assert!(client.completions(S, "\n‸linalg.c").contains(&"zeros".into()));
    assert_eq!([client.completions(S, "\"qq‸"), client.completions(S, "# qq‸")], [NONE, NONE]);
    let item = &client.ask("completion", S, "\nlos‸")[0];
    assert_eq!(
        (&item["kind"], &item["detail"]),
        (&json!(3), &json!("loss(qq_weights, qq_bias=0)"))
    );
}

#[test]
fn nothing_is_completed_in_a_comment() {
    let mut client = opened("# one\nx = 1 # two\n## three\nfn f() {\n    # four\n    x\n}\n");
    for around in ["#‸ one", "# o‸ne", "two‸", "## ‸three", "four‸"] {
        assert_eq!(client.completions(S, around), NONE, "{around}");
    }
    assert!(client.completions(S, "four\n    ‸x").contains(&"zeros".into()));
}

#[test]
fn signatures_mark_the_current_parameter() {
    let mut client = opened(
        "fn fit(𝑋: [n, d], y, *, rate=0.1) { 1 }
if true {
    a = max(
    b = fit([1, 2], abs(3),
            rate=4)
    c = 5
} else if fit(6, 7, 8) { print(9, 10) }",
    );
    for (around, shown) in [
        ("[1, ‸2]", "fit(«𝑋: [n, d]», y, *, rate=0.1)"),
        ("abs(3)‸", "fit(𝑋: [n, d], «y», *, rate=0.1)"),
        ("abs(‸3", "abs(«x»)"),
        ("rate=4‸", "fit(𝑋: [n, d], y, *, «rate=0.1»)"),
        ("7, 8‸", "fit(𝑋: [n, d], y, *, rate=0.1)"),
        ("9, ‸10", "print(«values...»)"),
        ("c = 5‸", ""),
        ("fn fit(‸", ""),
    ] {
        assert_eq!(signature(&mut client, around), shown, "{around}");
    }
}

#[test]
fn a_call_goes_on_where_a_bracket_of_several_lines_closes() {
    let mut client = opened(
        "fn fit(X, y=0, rate=1) { 1 }
a = fit([
    1, 2
], rate=3)
b = fit(grad(fn(x) {
    x
})(1.0), 4)
c = fit(
    5,
    6
)
d = fit([
    7
],
    rate=8)
e = 9",
    );
    for (around, shown) in [
        ("rate=‸3", "fit(X, y=0, «rate=1»)"),
        ("(1.0), ‸4", "fit(X, «y=0», rate=1)"),
        ("6\n‸)", "fit(X, «y=0», rate=1)"),
        ("6\n)‸", ""),
        ("rate=‸8", "fit(X, y=0, «rate=1»)"),
        ("e = 9‸", ""),
    ] {
        assert_eq!(signature(&mut client, around), shown, "{around}");
    }
    assert!(client.hover(S, "‸rate=3").starts_with("fit("));
}

#[test]
fn definitions_follow_the_scopes() {
    let mut client = opened(
        "x = 1
x = x + 1
fn scale(x, A: [n, d], rate=2) {
    fn inner() { x * n * late }
    if false { return inner() }
    for k in 0..3 { A[k, 0] += rate }
    A
}
late = 3; rate = 4; scale = 5
scale(x, eye(3), rate=rate)",
    );
    let header = "fn scale(x, A: [n, d], rate=2) {";
    for (around, found) in [
        ("= ‸x + 1", "«x» = 1".into()),
        ("\nscale(‸x", "«x» = x + 1".into()),
        ("{ ‸x *", header.replace("(x", "(«x»")),
        ("* ‸n", header.replace("[n", "[«n»")),
        ("* ‸late", "«late» = 3; rate = 4; scale = 5".into()),
        ("return ‸inner", "fn «inner»() { x * n * late }".into()),
        ("A[‸k", "for «k» in 0..3 { A[k, 0] += rate }".into()),
        ("    ‸A\n", header.replace('A', "«A»")),
        ("\n‸scale(", header.replace("scale", "«scale»")),
        ("‸rate=rate", header.replace("rate", "«rate»")),
        ("rate=‸rate", "late = 3; «rate» = 4; scale = 5".into()),
        ("‸eye", String::new()),
    ] {
        assert_eq!(client.definition(S, around), found, "{around}");
    }
}

#[test]
fn an_argument_is_named_below_a_comment() {
    let mut client = opened("fn f(a, rate=1) { a * rate }\nrate = 2\nf(1, # c\n    rate=3)");
    assert_eq!(client.definition(S, "‸rate=3"), "fn f(a, «rate»=1) { a * rate }");
    assert!(client.hover(S, "‸rate=3").starts_with("f(a"));
}

#[test]
fn imports_are_read_from_the_editor_before_the_disk() {
    const UTIL: &str = "ü 100%/util.mx";
    let saved = "k = ones(2, 3)\n## Squares it.\nfn square(A) { A * A }";
    let mut client = Client::new(Folder::new().with(UTIL, saved));
    client.open(S, "import \"ü 100%/util.mx\" as u\nB = u.square(u.k)");
    assert!(client.hinted(S).contains("B«: 2×3 f64»"));
    assert_eq!(client.hover(S, "u.‸square"), "u.square(A)\n\nSquares it.");
    assert_eq!(client.completions(S, "(u.‸"), ["k", "square"]);
    assert_eq!(client.ask("definition", S, "100‸%")["uri"], client.uri(UTIL));

    client.open(UTIL, saved);
    assert_eq!(client.definition(S, "u.‸square"), "fn «square»(A) { A * A }");
    assert_eq!(client.definition(S, "u.‸k"), "«k» = ones(2, 3)");
    assert_eq!(client.definition(S, "(‸u.k"), "import \"ü 100%/util.mx\" as «u»");
    client.told.clear();
    client.edit(UTIL, "A * A", "A @ A");
    assert_eq!(client.problems(S), ["E0401 B = «u.square(u.k)»"]);
    assert!(client.told.iter().any(|told| told["method"] == "workspace/inlayHint/refresh"));
    assert!(client.fix(S, "‸B =").ends_with("util.mx"));
    assert!(client.text(UTIL).contains('\'') && client.problems(S).is_empty());

    client.edit(UTIL, "k =", "k = =");
    assert_eq!(client.problems(S), ["E0102 import «\"ü 100%/util.mx\"» as u"]);
    client.close(UTIL);
    assert_eq!([client.problems(S), client.problems(UTIL)], [NONE, NONE]);

    client.edit(S, "util", "new");
    assert_eq!(client.problems(S), ["E0206 import «\"ü 100%/new.mx\"» as u"]);
    client.open("ü 100%/new.mx", saved);
    assert_eq!(client.problems(S), NONE);
}

#[test]
fn each_way_out_is_a_fix_of_its_own() {
    let mut client = opened("A = ones(2, 3)\nA @ A\nmax(A, 0)");
    for (around, expected) in [
        ("‸A @", ["Replace the first `A` with `A'`", "Replace the second `A` with `A'`"]),
        ("‸max", ["Replace `0` with `axis=0`", "Replace `A, 0` with `0, A`"]),
    ] {
        let actions = client.ask("codeAction", S, around);
        let titles: Vec<_> = actions.as_array().unwrap().iter().map(|own| &own["title"]).collect();
        assert_eq!(titles, expected);
    }
}

#[test]
fn a_missing_import_is_added_below_the_opening_comments() {
    let mut client = opened("#!/usr/bin/env mx\n## Help.\nfn f(X) { stats.cov(X) }\nf(eye(2))");
    assert_eq!(client.fix(S, "‸stats"), "Insert `import stats`");
    assert!(client.text(S).starts_with("#!/usr/bin/env mx\nimport stats\n## Help."));
    assert_eq!(client.problems(S), NONE);
}

#[test]
fn nothing_is_run_and_no_argument_is_needed() {
    let mut client = opened(
        "save(\"out.csv\", eye(2))
mode = arg(\"mode\")
if mode == \"one\" { x = 1 } else { x = \"many\" }
print(x, len(mode), load(\"-\"))
while true { }",
    );
    assert_eq!(client.problems(S), NONE);
    assert_eq!(client.hover(S, "‸mode"), "mode: string");
    assert_eq!(client.folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn warnings_and_derivatives_are_reported_as_by_the_command() {
    let script = "U, s, Vt = svd(eye(2))\ngrad(fn(A) { sum(eigvals(A)[0]) })(eye(2))";
    let said = Folder::new().with("s.mx", script).mx(&["check", "s.mx"]).stderr;
    let title = |found: &Value| {
        let kind = if found["severity"] == 1 { "error" } else { "warning" };
        let first = found["message"].as_str().unwrap().lines().next().unwrap();
        format!("{kind}[{}]: {first}", found["code"].as_str().unwrap())
    };
    let titles: Vec<_> = opened(script).diagnostics(S).iter().map(title).collect();
    assert_eq!(titles, said.lines().filter(|line| !line.starts_with(' ')).collect::<Vec<_>>());
    assert!(matches!(&titles[..], [a, b] if a.contains("W0003") && b.contains("E0601")), "{said}");
}

#[test]
fn examples_with_a_part_cut_out_are_answered_everywhere() {
    let (mut client, mut random) = (Client::new(Folder::new()), fastrand::Rng::with_seed(0));
    for path in files("examples", "mx") {
        let whole = std::fs::read_to_string(&path).unwrap();
        client.open(S, &whole);
        assert_eq!(client.problems(S), NONE, "{}", path.display());
        for _ in 0..20 {
            let start = whole.floor_char_boundary(random.usize(..whole.len()));
            let end = whole.floor_char_boundary(start + random.usize(1..40));
            client.open(S, &[&whole[..start], &whole[end..]].concat());
            for what in ["hover", "completion", "signatureHelp", "definition", "codeAction"] {
                client.ask_at(what, S, start);
            }
            let problems = client.problems(S);
            assert!(problems.iter().all(|own| !own.starts_with("E09")), "{}", client.text(S));
        }
    }
}
