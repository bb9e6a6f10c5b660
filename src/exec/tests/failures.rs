//! Errors and warnings, and where they point.

use super::*;
use crate::diagnostic::Code;
use crate::value::Memory;

#[test]
fn wrong_sizes_and_values_are_located_errors() {
    let params = "%a: f64[_, _], %b: f64[_, _], %minus: int, %huge: int";
    for (body, code, expected) in [
        ("%r: float = get %a, %2, %0", Code::OutOfRange, "has 2 rows"),
        ("%r: f64[_, _] = set %a, %0, %minus, %half", Code::OutOfRange, "index -1"),
        ("%r: f64[_, _] = slice %a, %0, %3, %1, %0, %1, %1", Code::OutOfRange, "0:3"),
        ("%r: f64[_, _] = reshape.by_column %a, %huge, %3", Code::Reshape, "a 2×3 matrix"),
        ("%r: f64[_, _] = broadcast.rows %a, %2, %3", Code::IrInvalid, "shape"),
        ("%r: f64[_, _] = broadcast.both %b, %huge, %huge", Code::Memory, "matrix needs"),
        ("%r: f64[_, _] = fill %half, %minus, %3", Code::BadValue, "negative"),
        ("%r: f64[_, _] = fill %half, %huge, %1", Code::Memory, "matrix needs"),
        ("%r: f64[_, _] = accumulate %a, %b", Code::IrInvalid, "differ in shape"),
        ("%r: f64[_, _] = binary.add %a, %b", Code::IrInvalid, "malformed"),
        ("%l: list(int) = list.new %1\n%r: int = list.item %l, %1", Code::OutOfRange, "1 item"),
        (
            "%l: list(int) = list.new\n%r: list(int), %x: int = list.pop %l",
            Code::IrInvalid,
            "empty",
        ),
        ("%p: pack = placeholder\n%r: int = unpack %p", Code::IrInvalid, "number of values"),
        ("%p: pack = pack %a\n%r: f32[_, _] = unpack %p", Code::IrInvalid, "type"),
        (
            "%l: list(int) = list.new %1\n%p: pack = pack %l\n%m: list(f64[_, _]) = unpack %p
            %r: f64[_, _] = list.item %m, %0",
            Code::IrInvalid,
            "type",
        ),
        (
            "%p: pack = pack %a\n%q: pack = pack %half\n%r: pack = accumulate %p, %q",
            Code::IrInvalid,
            "structure",
        ),
    ] {
        let mut bench = Bench::new(params, body);
        let args = vec![counting(2, 3), counting(1, 1), Value::from(-1), i64::MAX.into()];
        let error = bench.run(args).unwrap_err();
        assert!(error.message.contains(expected), "{body}: {}", error.message);
        assert_eq!((error.code, bench.line(&error)), (code, 8 + body.lines().count()), "{body}");
    }
}

#[test]
fn arguments_of_the_wrong_type_are_refused() {
    let mut bench = Bench::new("%a: f32[_, _]", "");
    for args in [vec![], vec![counting(1, 1)]] {
        assert_eq!(bench.run(args).unwrap_err().code, Code::IrInvalid);
    }
}

#[test]
fn the_chain_of_calls_is_the_same_when_they_are_inlined() {
    let mut bench = Bench::new(
        "%n: int",
        "%r: int = call @outer, %n
        return %r
        }
        fn @outer(%n: int) {
        %r: int = call @inner, %n
        return %r
        }
        fn @inner(%n: int) {
        %r: int = binary.mod %n, %n
        return %r",
    );
    let error = bench.run(vec![0.into()]).unwrap_err();
    assert_eq!((error.code, bench.line(&error)), (Code::DivideByZero, 17));
    assert_eq!(error.notes, ["in `inner`, called at t:13:19\nin `outer`, called at t:9:11"]);
    crate::optimize::run(&mut bench.program, true, crate::optimize::Target::Cpu);
    assert_eq!(bench.program.functions.len(), 1);
    assert_eq!(bench.run(vec![0.into()]).unwrap_err(), error);
}

#[test]
fn a_requirement_quotes_its_values_once() {
    let body = r#"%s: string = const "⟦1⟧"
        %no: bool = unary.not %yes
        require %yes, %s
        require %no, %s, %3, code="E0401", message="⟦0⟧ and ⟦1⟧, not ⟦2⟧ or ⟦", help="⟦1⟧""#;
    let mut bench = Bench::new("", body);
    let error = bench.run(vec![]).unwrap_err();
    assert_eq!((error.code, bench.line(&error)), (Code::Product, 12));
    assert_eq!((&*error.message, &*error.help[0]), ("⟦1⟧ and 3, not ⟦2⟧ or ⟦", "3"));
}

#[test]
fn endless_growth_and_endless_loops_can_be_stopped() {
    for (ty, first, next) in [
        ("string", "const \"x\"", "binary.add %x, %x"),
        ("list(int)", "list.new", "list.append %x, %i"),
        ("pack", "pack %half", "call @doubled, %x"),
    ] {
        let body = format!(
            "%first: {ty} = {first}
            %r: {ty} = loop %0, %end, %1, %first (%i: int, %x: {ty}) {{
                %next: {ty} = {next}
                yield %yes, %next
            }}
            }}
            fn @doubled(%x: pack) {{
            %both: pack = pack %x, %x
            %r: pack = zeros_like %both
            return %r"
        );
        let mut bench = Bench::new("%end: int", &body);
        bench.context.memory = Memory::with_limit(1 << 20);
        assert_eq!(bench.run(vec![i64::MAX.into()]).unwrap_err().code, Code::Memory);
        bench.context.interrupt.raise();
        assert_eq!(bench.run(vec![i64::MAX.into()]).unwrap_err().code, Code::Interrupted);
    }
}

#[test]
fn a_site_warns_once() {
    let mut bench = Bench::new(
        "",
        "%a: f64[2, 2] = const [1, 1; 1, 1.0000000000000004]
        loop %0, %3, %1 (%i: int) {
            %x: f64[2, 2] = inv %a
            %y: f64[2, 2] = inv %a
            yield %yes
        }",
    );
    bench.run(vec![]).unwrap();
    let warned: Vec<_> = bench.warnings.iter().map(|w| (w.code, bench.line(w))).collect();
    assert_eq!(warned, [(Code::NearlySingular, 11), (Code::NearlySingular, 12)]);
}

#[test]
fn a_broken_pipe_is_flagged() {
    let (reader, mut writer) = std::io::pipe().unwrap();
    drop(reader);
    for body in ["print %s", "save %s, %a"] {
        let mut bench = Bench::new("%s: string, %a: f64[_, _]", body);
        let args = vec![Value::Str("-".into()), counting(2, 2)];
        assert_eq!(bench.run_into(args, &mut writer).unwrap_err().code, Code::File);
        assert!(bench.broken_pipe, "{body}");
    }
}
