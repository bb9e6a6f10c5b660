use super::names::opcodes;
use super::{parse, print};
use crate::diagnostic::{Code, Diagnostic, Sources, Span};
use crate::ir::{MAX_BLOCK_DEPTH, Op, Program, verify};
use crate::value::Matrix;
use std::collections::HashSet;
use std::sync::Arc;

const MANUAL: &str = include_str!("../../../docs/instructions.md");

fn read(text: &str) -> (Result<Program, Diagnostic>, Sources) {
    let mut sources = Sources::default();
    let source = sources.add("test.mxir", text);
    (parse(source, text), sources)
}

fn in_main(body: &str) -> String {
    format!("mxir 1\nfn @main(%b: bool) {{\n{body}\n}}\n")
}

fn without_comments(text: &str) -> String {
    let lines = text.lines().filter(|line| !line.trim_start().starts_with('#'));
    lines.flat_map(|line| [line, "\n"]).collect()
}

const SAMPLE: &str = r#"mxir 1

fn @main(%0: int, %1: f32[%0, 2*(%0 // 2) - 1], %2: list(u8[_, min(3, %0)])) {
  %3: float = const -0.0
  %4: float = const nan
  %5: int = const -9223372036854775808
  %6: string = const "a \"b\" # c\\\n\u{1b}é"
  %7: f32[2, 2] = const [0.1, -inf; 1e-40, 3.0]
  %8: bool[0, 3] = const []
  %9: bool = const true
  %10: string = format %3, spec=">8.3f"
  %11: f64[%17, _] = load %6, column=%0, sep=%10
  require %9, %0, code="E0401", message="⟦0⟧ rows", note="one", note="two", help="three"
  %12: float = loop %0, %0, %0, %3 (%13: int, %14: float) {
    %15: float = if %9 {
      %16: float = call @f~2, %14
      yield %16
    } else {
      yield %4
    }
    yield %9, %15
  }
}

fn @f() {
}

fn @f~2(%0: float) {
  return %0
}

fn @"the gradient of f"() {
}
"#;

#[test]
fn printing_undoes_parsing() {
    let (program, sources) = read(SAMPLE);
    let program = program.unwrap();
    assert_eq!(verify(&program), Ok(()));
    assert_eq!(&*program.functions[2].name, "f");
    let printed = print(&program, &sources);
    assert_eq!(without_comments(&printed), SAMPLE);
    assert!(printed.contains("  # line 4\n  %3: float"));
    assert!(read(&printed.replace('\n', "\r\n")).0.is_ok());
}

#[test]
fn a_million_floats_keep_their_bits() {
    let mut rng = fastrand::Rng::with_seed(1);
    let floats = std::iter::repeat_with(|| f64::from_bits(rng.u64(..))).filter(|x| !x.is_nan());
    let entries: Vec<_> = floats.take(1_000_000).collect();
    let (program, sources) = read(&in_main("%m: f64[_, _] = const []"));
    let mut program = program.unwrap();
    program.functions[0].body.instructions[0].op =
        Op::Matrix(Matrix::from_vec(1000, 1000, entries.clone()));
    let program = read(&print(&program, &sources)).0.unwrap();
    let Op::Matrix(matrix) = &program.functions[0].body.instructions[0].op else { panic!() };
    assert_eq!(matrix.shape(), [1000, 1000]);
    assert!(matrix.buffer::<f64>().iter().zip(entries).all(|(a, b)| a.to_bits() == b.to_bits()));
}

#[test]
fn labels_become_notes_and_spans_point_into_the_text() {
    let (program, mut sources) = read(&in_main("require %b"));
    let mut program = program.unwrap();
    let span = Span::new(sources.add("a.mx", "A @ B"), 4, 5);
    let failure = Diagnostic::error(Code::Product, "no").at(span).label(span, "3×4");
    program.functions[0].body.instructions[0].op = Op::Require(Arc::new(failure));
    let (program, sources) = read(&print(&program, &sources));
    let Op::Require(failure) = &program.unwrap().functions[0].body.instructions[0].op.clone()
    else {
        panic!()
    };
    assert_eq!((failure.code, &failure.notes[..]), (Code::Product, &["`B`: 3×4".into()][..]));
    assert!(sources.snippet(failure.span.unwrap()).starts_with("require %0"));
}

#[test]
fn mistakes_are_located_and_named() {
    let deep_type = format!("%x: {}int = placeholder", "list(".repeat(100_000));
    for (text, at, expected) in [
        ("".into(), "", "the first line must be `mxir 1`"),
        ("mxir 2\n".into(), "mxir 2", "unknown version `2`"),
        ("mxir 1".into(), "", "expected `fn` before the end"),
        (in_main("%x: bool = binary.adn %b, %b"), "binary.adn", "did you mean `binary.add`?"),
        (in_main("%x: bool = not %b"), "not", "did you mean `unary.not`?"),
        (in_main("%x: integer = const 1"), "integer", "unknown type"),
        (in_main("%x: f16[1, 1] = placeholder"), "f16", "unknown element type"),
        (in_main("%x: int const 1"), "const", "expected "),
        (in_main("%x: u8[1, 1] = const [256]"), "256", "u8 cannot hold `256`"),
        (in_main("%x: f64[_, _] = const [1; 2, 3]"), "[1; 2, 3]", "differ in length"),
        (in_main("%x: int = const \"1\""), "\"1\"", "not a literal of type int"),
        (in_main("%x: string = const \"\\q\""), "\"\\q\"", "unknown escape"),
        (in_main("%x: string = const \"a"), "\"", "never closed"),
        (in_main("print $"), "$", "unexpected character"),
        (in_main("print 1"), "1", "expected a value"),
        (in_main("print %x"), "%x", "not defined before"),
        (in_main("%b: int = const 1"), "%b", "defined twice"),
        (in_main("if %b {\n%x: int = const 1\n} else {\nyield %x\n}"), "%x", "has ended"),
        (in_main("return\nprint %b"), "return", "last line"),
        (in_main("call @mian"), "@mian", "did you mean `@main`?"),
        (in_main("kernel %b"), "kernel", "unknown opcode"),
        (in_main(&"if %b {\n".repeat(100_000)), "{", "blocks nest more than 2000 deep"),
        (in_main(&deep_type), "(", "brackets nest"),
    ] {
        let (result, sources) = read(&text);
        let error = result.unwrap_err();
        let said = format!("{} {}", error.message, error.help.concat());
        assert!(said.contains(expected), "{said}");
        assert_eq!((error.code, sources.snippet(error.span.unwrap())), (Code::IrText, at));
    }
}

#[test]
fn the_deepest_blocks_read_back() {
    let body = "if %b {\n".repeat(MAX_BLOCK_DEPTH) + &"} else {\n}\n".repeat(MAX_BLOCK_DEPTH);
    let (program, sources) = read(&in_main(&body));
    let printed = print(&program.unwrap(), &sources);
    assert_eq!(verify(&read(&printed).0.unwrap()), Ok(()));
}

#[test]
fn the_manual_has_every_opcode_and_its_example_verifies() {
    let words: HashSet<_> = MANUAL.split(['`', ' ']).collect();
    let names: Vec<_> = opcodes().iter().map(Op::opcode).collect();
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), names.len());
    for name in &names {
        let by_family = || name.split('.').skip(1).all(|part| words.contains(part));
        assert!(words.contains(&**name) || name.contains('.') && by_family(), "{name}");
    }
    let example = MANUAL.split("```\n").nth(1).unwrap();
    assert_eq!(verify(&read(example).0.unwrap()), Ok(()));
}
