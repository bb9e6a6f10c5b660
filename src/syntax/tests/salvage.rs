use super::{outline, parsed};
use crate::diagnostic::SourceId;

fn salvaged(text: &str) -> String {
    outline::block(&crate::syntax::salvage(SourceId::default(), text))
}

#[test]
fn what_is_right_in_a_half_typed_text_is_kept() {
    // `HOLE` is what stands for the part that is missing.
    for (typed, kept) in [
        ("a = 1\nb = sum(a,\nc = 2", "a = 1; b = HOLE; c = 2"),
        ("a = 1 +\nb = 2", "a = HOLE; b = 2"),
        ("a, b = f(\np.\n)\nc = \"é\nd = f\"{c\ne = 3", "a, b = HOLE; c = HOLE; d = HOLE; e = 3"),
        ("A = [1, 2\n     3, 4 +]\nb = 2", "A = HOLE; b = 2"),
        ("a = f(1 +,\n      rate=2)\nb = 2", "a = HOLE; b = 2"),
        ("fn f(x) {\n    y = x\n\nz = f(1)", "fn f(x) { y = x }; z = f(1)"),
        ("fn f(x) {\r\n  y = (x\r\n  return y\r\n}\r\nz", "fn f(x) { y = HOLE; return y }; z"),
        ("fn f(x) { sum(x. }\nz = 1", "fn f(x) { }; z = 1"),
        ("fn f(x, y: {\n    return x\n}\nz = 1", "fn() { return x }; z = 1"),
        ("for i in 0.. {\n    break\n}\nz", "while HOLE { break }; z"),
        ("fn f() {\n  for i in 0..\n    a = 1\n  }\n  b = 2\n}", "fn f() { a = 1; b = 2 }"),
        ("if a {\n  b = .\n} else {\n  b = 2\n}", "if a { b = HOLE } else { b = 2 }"),
        ("ys = map(fn(x) {\n    x.\n}, xs)\nz", "ys = map(fn(x) { }); z"),
        ("break\nreturn 1\n}\nelse { 1 }\nz # end", "if HOLE { 1 }; z"),
    ] {
        assert_eq!(salvaged(typed), outline::block(&parsed(kept)).replace("HOLE", ""), "{typed}");
    }
}

#[test]
fn a_text_without_mistakes_is_kept_whole() {
    for (_, text) in crate::check::standard_modules() {
        assert_eq!(salvaged(text), outline::block(&parsed(text)));
    }
}
