use super::{errors, parsed};
use crate::diagnostic::{Code, Sources};
use crate::syntax::ast::{ExprKind, StatementKind};
use crate::syntax::{MAX_ERRORS, MAX_NESTING, MAX_SCRIPT_BYTES, is_incomplete, parse};

fn codes(text: &str) -> Vec<Code> {
    errors(text).iter().map(|error| error.code).collect()
}

#[test]
fn nesting_is_accepted_to_the_limit_and_refused_past_it() {
    let wrappers = [
        ("(", ")"),
        ("[", "]"),
        ("f(", ")"),
        ("-", ""),
        ("not ", ""),
        ("2^", ""),
        ("", "'"),
        ("", ".a"),
        ("", "[0]"),
        ("if c { ", " }"),
        ("if ", " {}"),
        ("while c { ", " }"),
        ("fn f() { ", " }"),
        ("fn() { ", " }"),
    ];
    for (before, after) in wrappers {
        let nested = |depth| format!("{}x{}", before.repeat(depth), after.repeat(depth));
        parsed(&nested(MAX_NESTING));
        for depth in [MAX_NESTING + 1, 30_000] {
            assert_eq!(codes(&nested(depth)), [Code::Limit], "{before}x{after}, {depth} deep");
        }
    }
    let loops_around_signs = "while c { ".repeat(150) + &"-".repeat(150) + "x" + &"}".repeat(150);
    assert_eq!(codes(&loops_around_signs), [Code::Limit]);
}

#[test]
fn long_chains_and_literals_are_flat() {
    let only = |text: String| match parsed(&text).statements.remove(0).kind {
        StatementKind::Expr(value) if value.depth == 1 => value.kind,
        _ => panic!("not one flat expression"),
    };
    let sum = only("1".to_string() + &" + x".repeat(10_000));
    assert!(matches!(sum, ExprKind::Chain(_, links) if links.len() == 10_000));
    let branches = only("if c { 1 } else ".repeat(10_000) + "{ 2 }");
    assert!(matches!(branches, ExprKind::If(arms, _) if arms.len() == 10_000));
    let literal = only(format!("[{}]", "1.5, ".repeat(1_000_000)));
    assert!(matches!(literal, ExprKind::Matrix(rows) if rows[0].len() == 1_000_000));
}

#[test]
fn script_size_and_the_number_of_errors_are_bounded() {
    assert_eq!(codes(&" ".repeat(MAX_SCRIPT_BYTES + 1)), [Code::Limit]);
    assert_eq!(codes(&"x = 1 2\n".repeat(10_000)).len(), MAX_ERRORS);
    assert_eq!(codes(&"break\n".repeat(10_000)).len(), MAX_ERRORS);
}

#[test]
fn any_text_gives_a_tree_or_messages_that_can_be_drawn() {
    let pieces = "( ) [ ] { } , ; : = += . .. ' \" f\" f' \\ + - * / % // @ ^ < == ! & -> # x x x f é 1 2. \
        .5 1e 9223372036854775808 \"s\" “ ” − if else for in by while fn return break import as not \
        and none def let mut print from elif end lambda is \n \n \r\n \r \t \u{a0} \u{feff}";
    let pieces: Vec<_> = pieces.split(' ').collect();
    let starts =
        ["", "", "for i in ", "for i = 1", "if x ", "x = [1 ", "fn f() {\n", "f\"{", "f(a"];
    let mut random = fastrand::Rng::with_seed(1);
    for _ in 0..20_000 {
        let mut text = starts[random.usize(..starts.len())].to_string();
        for _ in 0..random.usize(..9) {
            text.extend([
                pieces[random.usize(..pieces.len())],
                if random.bool() { " " } else { "" },
            ]);
        }
        let mut sources = Sources::default();
        let source = sources.add("t.mx", &text);
        let text = sources.text(source);
        let errors = parse(source, text).1;
        assert!(!(errors.is_empty() && is_incomplete(text)), "{text:?}");
        for error in errors {
            let location = sources.location(error.span.unwrap());
            assert!(error.render(&sources, false).contains(&location), "{text:?}");
            let spans = error.fixes.iter().map(|fix| fix.span).chain(error.span);
            assert!(spans.into_iter().all(|span| text.get(span.range()).is_some()), "{text:?}");
        }
    }
}
