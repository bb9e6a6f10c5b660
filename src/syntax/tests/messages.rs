use super::errors;
use crate::diagnostic::Sources;
use crate::syntax::parse;

/// Each script with its messages, and with the script that their fixes give, which must parse.
fn assert_transcript(name: &str, scripts: &[&str]) {
    let mut out = String::new();
    for script in scripts {
        let mut sources = Sources::default();
        let found = parse(sources.add("t.mx", script), script).1;
        assert!(!found.is_empty(), "{script}");
        out.extend(found.iter().map(|error| error.render(&sources, false)));
        if found.iter().all(|error| !error.fixes.is_empty()) {
            let mut fixed = script.to_string();
            for fix in found.iter().rev().flat_map(|error| error.fixes.first()) {
                fixed.replace_range(fix.span.range(), &fix.replacement);
            }
            assert_eq!(errors(&fixed), [], "{script} became {fixed}");
            out += &format!("fixed: {}\n", fixed.replace('\n', "⏎"));
        }
        out.push('\n');
    }
    insta::assert_snapshot!(name, out);
}

#[test]
fn foreign_symbols() {
    assert_transcript(
        "foreign_symbols",
        &[
            "A .* B",
            "2.*A",
            "A./B",
            "A.^2",
            "A.'",
            "2 ** 3",
            "a&&b",
            "a || b",
            "(a > 0) & b",
            "a | b",
            "if !done { 1 }",
            "~mask",
            "a ~= b",
            "x = A\\b",
            "x++\nprint(x)",
            "x <- 5",
            "x := 5",
            "x ^= 2",
            "c ? a : b",
            "y = x − 1",
            "x\u{a0}= 1",
            "x = 1 + ...\n 2",
        ],
    );
}

#[test]
fn foreign_strings_and_comments() {
    assert_transcript(
        "foreign_strings_and_comments",
        &[
            "load('data.csv')",
            "print(“done”)",
            "print(f'loss {x}')",
            "\"\"\"Help.\"\"\"",
            "% the model's size\nx = 1",
            "// a comment",
            "x = 1; % set x",
            "x = 1 % the size",
            "/* note */",
        ],
    );
}

#[test]
fn foreign_words() {
    assert_transcript(
        "foreign_words",
        &[
            "def f(x):\n    y = x\n    return y\nf(1)",
            "def f(x) { x }",
            "function y = f(x)\n  y = x;\nend",
            "g = lambda x: x + 1",
            "g = lambda: 1",
            "g = @(x) x + 1",
            "if a { 1 } elif b { 2 }",
            "if a { 1 }\nelseif (b) { 2 }",
            "for i in 1:n { }",
            "for i = 1:n\n  x = i;\nend",
            "for i = 1:2:n { }",
            "for x = v { }",
            "for (i in v) { }",
            "for i in range(n):\n    break",
            "if c:\n    x = 1\nelse:\n    x = 2",
            "while c\n  x = 1\nend",
            "A[a..b]",
            "x = 0..5",
            "x = 1:5",
            "A(:, 1)",
            "let x = 1",
            "from ml import kmeans",
            "print \"a\", x",
            "x is not none",
            "a if c else b",
            "[x for x in v]",
            "p = {a: 1}",
            "t.0",
            "if x in v { }",
            "fn f(*args) { }",
        ],
    );
}

#[test]
fn brackets_and_commas() {
    assert_transcript(
        "brackets_and_commas",
        &[
            "x = f(1, g(2)\ny = 3",
            "x = (1 + 2",
            "A = [1, 2\nB = 3",
            "fn f() {\n  if a { 1 }\n\nf()\n",
            "fn f() {\n  g(1\n}",
            "f([1, 2)",
            "f(1))",
            "if (a > 1 { b }",
            "print(\"done)\nx = 1",
            "f\"a {x}\ny = 1",
            "f\"a {x\"",
            "f\"a }\"",
            "A = [1 2; 3 4]",
            "A = [1 -2]",
            "f(a b)",
            "[1, , 2]",
            "[1;; 2]",
        ],
    );
}

#[test]
fn tokens() {
    assert_transcript(
        "tokens",
        &[
            "x = 2.",
            "x = 1.e3",
            "x = 2pi",
            "x = 0x1F",
            "x = 1__0",
            "x = 1e999",
            "9223372036854775808",
            "-99999999999999999999",
            "\"C:\\data\"",
            "x = §",
            "x = \u{200b}1",
            "f\"{x:.2q}\"",
            "f\"{x:{w}}\"",
            "f\"{x:.9999f}\"",
            "f\"{}\"",
            "f\"{x=}\"",
        ],
    );
}

#[test]
fn grammar() {
    assert_transcript(
        "grammar",
        &[
            "x = ",
            "x = 1 2",
            "x = 1 +\nwhile c { }",
            "if { }",
            "if x break",
            "if x\n{\n  y = 1\n}",
            "if a { } else 1",
            "else { }",
            "for i 0..3 { }",
            "fn f { }",
            "fn f(1) { }",
            "import",
            "A[]",
            "p.",
            "()",
            "x: int",
            "a < b < c",
            "x = 1\n  + 2",
            "x = 1\n  * 2",
            "if x = 1 { }",
            "while (x = 1) { }",
            "A[x = 1]",
            "a = b = 1",
            "if a and\n  x = 1 { }",
            "w =\ny = 2",
            "w = x +\nY[0] += 2",
            "a, b = b, a",
            "fn f() { return a, b }",
            "fn f() { a, b }",
            "by = 2",
            "f(in=1)",
            "a == not b",
        ],
    );
}

#[test]
fn rules_beyond_the_grammar() {
    assert_transcript(
        "rules_beyond_the_grammar",
        &[
            "break",
            "while c { f = fn() { continue } }",
            "if c { return 1 }",
            "fn f() { import ml }",
            "import \"my-util.mx\"",
            "fn f(a, b, a) { }",
            "fn f(a, *) { }",
            "(a = 1, a = 2)",
            "(a = 1, 2)",
            "f(k=1, k=2)",
            "f(k=1, 2)",
            "A(1, 2) = 0",
            "[q, r] = qr(A)",
            "a + b = c",
            "true = 1",
            "p.W: [n, d] = X",
            "x: str = y",
            "x: [n] = y",
        ],
    );
}

#[test]
fn several_mistakes_give_one_message_each() {
    let script = "a = 1 2\nfn f(x) {\n  b = x ** 2\n  for i in v { break; c = [1 2] }\n  return b\n}\nbreak\n";
    let lines = |error: &crate::diagnostic::Diagnostic| {
        script[..error.span.unwrap().start as usize].matches('\n').count() + 1
    };
    assert_eq!(errors(script).iter().map(lines).collect::<Vec<_>>(), [1, 3, 4, 7]);
}
