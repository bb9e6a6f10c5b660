use crate::diagnostic::{Code, Diagnostic, SourceId, Sources, Span};

fn find(sources: &Sources, source: SourceId, part: &str) -> Span {
    let start = sources.text(source).find(part).unwrap();
    Span::new(source, start, start + part.len())
}

fn error() -> Diagnostic {
    Diagnostic::error(Code::Product, "cannot multiply 3×4 by 3×4")
}

fn with_everything() -> (Diagnostic, Sources) {
    let mut sources = Sources::default();
    let library = sources.add("util.mx", "W = ones(3, 4)\n");
    let text = format!("X = load(path)\r\n{}\tgröße = f(X) @ util.W\r\n", "\r\n".repeat(8));
    let main = sources.add("main.mx", &text);
    let diagnostic = error()
        .at(find(&sources, main, "@"))
        .label(find(&sources, library, "3, 4"), "3×4 comes from here")
        .label(find(&sources, main, "f(X)"), "3×4")
        .label(find(&sources, main, "util.W"), "3×4")
        .label(find(&sources, main, "load(path)"), "read here")
        .note("in `f`, called at main.mx:1:1\nin `g`, called at main.mx:2:1")
        .help("transpose the right side");
    (diagnostic, sources)
}

#[test]
fn labels_on_several_lines_and_in_several_sources() {
    let (diagnostic, sources) = with_everything();
    insta::assert_snapshot!(diagnostic.render(&sources, false));
}

#[test]
fn colour_adds_only_escape_codes() {
    let (diagnostic, sources) = with_everything();
    let coloured = diagnostic.render(&sources, true);
    let stripped = coloured.split('\x1b').skip(1).map(|part| part.split_once('m').unwrap().1);
    let trimmed =
        |text: &str| text.lines().map(|line| line.trim_end().into()).collect::<Vec<String>>();
    assert_eq!(
        trimmed(&stripped.collect::<String>()),
        trimmed(&diagnostic.render(&sources, false))
    );
}

#[test]
fn awkward_spans() {
    let mut sources = Sources::default();
    let source = sources.add("t.mx", "y = 変数 + g(x)\nA = [1,\n  2] # \x1b[31m\n");
    let empty = sources.add("empty.mx", "");
    let end = sources.text(source).len();
    let span = |part| find(&sources, source, part);
    let diagnostics = [
        error().at(span("g(x)")).label(span("g(x)"), "outer").label(span("g"), "inner"),
        error().at(span("[1,\n  2]")).label(span("2"), "with \x1b[0m\nin it"),
        error().at(Span::new(source, end, end)),
        error().at(Span::new(empty, 0, 0)),
        error().label(span("変数"), "only a label"),
        Diagnostic::warning(Code::NearlySingular, "no span").note("one\ntwo").help("three"),
    ];
    let drawn = diagnostics.map(|diagnostic| diagnostic.render(&sources, false)).join("\n");
    assert!(!drawn.contains('\x1b'));
    insta::assert_snapshot!(drawn);
}

#[test]
fn a_span_without_its_source_leaves_the_message() {
    let drawn = error().at(Span::default()).render(&Sources::default(), false);
    assert_eq!(drawn, "error[E0401]: cannot multiply 3×4 by 3×4\n");
}

#[test]
fn a_huge_line_is_cropped() {
    let mut sources = Sources::default();
    let entries = "1.5, ".repeat(500_000);
    let source = sources.add("t.mx", &format!("A = [{entries}oops, {entries}2]\n"));
    let literal = find(&sources, source, "[").to(find(&sources, source, "]"));
    let diagnostic = error().at(find(&sources, source, "oops")).label(literal, "1×1000002");
    insta::assert_snapshot!(diagnostic.render(&sources, false));
    assert!(diagnostic.help(entries).render(&sources, false).len() < 3000);
}
