use super::{outline, parsed};
use crate::diagnostic::Span;
use crate::syntax::ast::*;
use crate::syntax::{KEYWORDS, is_incomplete};

fn assert_trees(cases: &[(&str, &str)]) {
    for (text, tree) in cases {
        assert_eq!(outline::block(&parsed(text)), *tree, "{text}");
        assert_eq!(outline::block(&parsed(&text.replace('\n', "\r\n"))), *tree, "CRLF: {text}");
    }
}

#[test]
fn operators_bind_as_the_table_says() {
    assert_trees(&[
        ("-2^2", "(Neg (2 Pow 2))"),
        ("2^-1", "(2 Pow (Neg 1))"),
        ("2^3^2", "(2 Pow (3 Pow 2))"),
        ("-a * +b", "((Neg a) Mul (Plus b))"),
        ("a * b / c // d % e @ f", "(a Mul b Div c FloorDiv d Mod e MatMul f)"),
        ("a - b * c + d", "(a Sub (b Mul c) Add d)"),
        ("(a - b) - c", "(paren((a Sub b)) Sub c)"),
        ("a or not b < c + 1 and d", "(a Or ((Not (b Lt (c Add 1))) And d))"),
        ("(a < b) == (c >= d)", "(paren((a Lt b)) Eq paren((c Ge d)))"),
        ("-p.W[0]'^2", "(Neg (p.W[0]' Pow 2))"),
        ("A'' @ B'", "(A'' MatMul B')"),
        ("x < -1; x<-1", "(x Lt (Neg 1)); (x Lt (Neg 1))"),
    ]);
}

#[test]
fn literals() {
    assert_trees(&[
        ("(42, 1_000, 1.5, .5, 1e-3, 2E+2)", "tuple(42, 1000, 1.5, 0.5, 0.001, 200.0)"),
        ("-9223372036854775808", "-9223372036854775808"),
        ("-9223372036854775807", "(Neg 9223372036854775807)"),
        (r##""a\n\t\"\\\u00e9 {x} #""##, "<a\n\t\"\\é {x} #>"),
        ("(true, false, none)", "tuple(true, false, none)"),
        (
            "(a,); (a); (a = 1); (a = 1, b = 2,)",
            "tuple(a); paren(a); record(a=1); record(a=1, b=2)",
        ),
        ("größe = θ_1 + 変数 + iné + fé", "größe assign (θ_1 Add 変数 Add iné Add fé)"),
        ("[]; [1,]; [1, 2; 3, 4;]", "[]; [1]; [1, 2; 3, 4]"),
        ("[1 - 2, 1-2, 1, -2]", "[(1 Sub 2), (1 Sub 2), 1, (Neg 2)]"),
        ("[f(1 -2), A[1 -2]]", "[f((1 Sub 2)), A[(1 Sub 2)]]"),
    ]);
}

#[test]
fn f_strings() {
    assert_trees(&[
        (r#"f"""#, "text()"),
        (r#"f"loss {x:.4f}{y}{z:}""#, "text(<loss >, x:.4f, y, z)"),
        (r#"f"{{{x}}} \"é\" #\\""#, "text(<{>, x, <} \"é\" #\\>)"),
        (r#"f"{A[1:, 0]:>8}""#, "text(A[1::, 0]:>8)"),
        (r#"f"{g("}:")} {f"{x:d}"}""#, "text(g(<}:>), < >, text(x:d))"),
        (r#"f"{if a != b { 1 } else { 2 }}""#, "text(if (a Ne b) {1} else {2})"),
    ]);
}

#[test]
fn newlines_count_only_where_they_should() {
    assert_trees(&[
        ("", ""),
        ("\u{feff}#!/usr/bin/env mx\n\n;a;; b # c\n", "a; b"),
        ("x =\n 1 + # why\n\n 2", "x assign (1 Add 2)"),
        ("a,\n b = t", "a, b unpack t"),
        ("(1\n + 2)", "paren((1 Add 2))"),
        ("a\n-b\n[c]\n(d)", "a; (Neg b); [c]; paren(d)"),
        ("- 2", "(Neg 2)"),
        ("A[1\n, 2\n]", "A[1, 2]"),
        ("[\n1, 2\n\n3,\n4;\n5 *\n6\n;-7\n]", "[1, 2; 3, 4; (5 Mul 6); (Neg 7)]"),
        ("f(fn() {\na\nb\n}\n, 2)", "f(fn() {a; b}, 2)"),
        ("if a { 1 }\n# no\nelse if b { 2 }\nelse { 3 }", "if a {1} | b {2} else {3}"),
        ("fn f() {\nif a { return\n}\nelse { b }\n}", "fn f() {if a {return} else {b}}"),
    ]);
}

#[test]
fn statements() {
    assert_trees(&[
        ("p.W[i, :] += 1; x -= 1; x *= 2; x /= 2", "p.W[i, ::] add 1; x sub 1; x mul 2; x div 2"),
        ("A[::2, 1:-1:k] = A[:n, a:]", "A[::2, 1:(Neg 1):k] assign A[:n:, a::]"),
        ("q, _, p.r = f(A, k=1,)", "q, _, p.r unpack f(A, k=1)"),
        ("(q, r) = t; (q,) = t", "q, r unpack t; q unpack t"),
        ("X: f32[n, d + 1] = Y", "X: f32[n, (d Add 1)] assign Y"),
        ("t: (int, bool[_, 1], string) = u", "t: tuple(Int, bool[_, 1], Str) assign u"),
        ("for i in 0..n - 1 by -2 { continue }", "for i in 0..(n Sub 1) by (Neg 2) {continue}"),
        ("for a, b in pairs { }", "for a, b in pairs {}"),
        ("while c { if d { break } }", "while c {if d {break}}"),
        (
            "fn f(X: [n, d], k = 1, *, b: bool = true,) -> float { return 1 }",
            "fn f(X: [n, d], k=1, *b: Bool=true) -> Float {return 1}",
        ),
        ("y = 2 * if c { 1 } else { 2 }", "y assign (2 Mul if c {1} else {2})"),
        ("fn(x) { x }(1)", "fn(x) {x}(1)"),
        ("import ml; import ml as m", r#"Standard("ml") as ml; Standard("ml") as m"#),
        (r#"import "lib/util.mx""#, r#"File("lib/util.mx") as util"#),
    ]);
}

#[test]
fn other_languages_keywords_are_names() {
    for word in ["end", "def", "function", "lambda", "elif", "let", "from", "is", "int", "f", "f32"]
    {
        let text = format!("{word} = 5; {word}({word}) % {word}");
        let tree = format!("{word} assign 5; ({word}({word}) Mod {word})");
        assert_trees(&[(&text, &tree)]);
    }
    for keyword in KEYWORDS {
        assert!(!super::errors(&format!("{keyword} = 5")).is_empty(), "{keyword}");
    }
}

#[test]
fn help_text_is_the_marked_lines_directly_above() {
    let text =
        "## no\n\n## One.\r\n##   Two.\r\nfn f() {}\n# no\nfn g() {}\n## Three.\nh = fn() {}";
    let help = |statement: &Statement| match &statement.kind {
        StatementKind::Function(function)
        | StatementKind::Assign {
            value: Expr { kind: ExprKind::Function(function), .. }, ..
        } => function.help.clone(),
        other => panic!("{other:?}"),
    };
    let found: Vec<_> = parsed(text).statements.iter().map(help).collect();
    assert_eq!(found, ["One.\n  Two.", "", "Three."]);
}

#[test]
fn spans_cover_their_text() {
    let text = "é.W[1:, ::] += f\"é {(a + b)':>5}\" # c\n";
    let source = |span: Span| &text[span.range()];
    let statement = parsed(text).statements.remove(0);
    assert_eq!(source(statement.span), "é.W[1:, ::] += f\"é {(a + b)':>5}\"");
    let StatementKind::Assign { target, op_span, value, .. } = statement.kind else { panic!() };
    let [(_, field), (Access::Index(indices), whole)] = &target.path[..] else { panic!() };
    let [Index::Slice { span: rows, .. }, Index::Slice { span: cols, .. }] = indices[..] else {
        panic!()
    };
    let ExprKind::Text(parts) = &value.kind else { panic!() };
    let TextPart::Value(inner, Some((_, format))) = &parts[1] else { panic!() };
    assert_eq!(
        [*field, *whole, rows, cols, op_span, inner.span, *format].map(source),
        ["é.W", "é.W[1:, ::]", "1:", "::", "+=", "(a + b)'", ">5"]
    );
}

#[test]
fn incomplete_input() {
    for text in ["f(1,", "[1, 2\n", "x =", "x = 1 + # c\n", "a,", "fn f() {\n x", "if a {} else {"]
    {
        assert!(is_incomplete(text), "{text}");
    }
    for text in ["", "x\n", "f(1))", "\"(", "f\"{x", "f(1 2", "# (", "x++", "if a", "% a (", "A'"] {
        assert!(!is_incomplete(text), "{text}");
    }
}
