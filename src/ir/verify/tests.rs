use super::verify;
use crate::diagnostic::{Code, Sources};
use crate::ir::{
    Block, Id, Instruction, Kernel, MAX_BLOCK_DEPTH, Node, NodeOp, Op, Output, Program, text,
};
use crate::ops::UnaryOp;
use crate::value::DType;
use std::sync::Arc;

const HEAD: &str = "mxir 1
fn @main(%b: bool, %i: int, %f: float, %s: string, %a: f64[2, 3], %x: i64[_, 1], %l: list(f64[2, 3])) {";
const TAIL: &str = "}\nfn @first(%m: f64[2, _], %k: int) {\nreturn %m\n}";

fn program(body: &str) -> (Program, Sources) {
    let mut sources = Sources::default();
    let source = sources.add("test.mxir", &format!("{HEAD}\n{body}\n{TAIL}"));
    (text::parse(source, sources.text(source)).unwrap(), sources)
}

fn problem(program: &Program) -> String {
    verify(program).unwrap_err().message
}

#[test]
fn accepts_well_typed_instructions() {
    for body in [
        "%r: f64[2, 3] = binary.add %a, %i",
        "%r: bool[_, %i] = binary.lt %f, %a",
        "%r: bool = binary.lt %s, %s",
        "%r: f64[2, 3] = select %b, %a, %i",
        "%r: i64[2, 1] = aggregate.argmin.rows %a",
        "%r: f64[2, 3] = update.add %a, %f, %i, %i, %i, %i, %i, %i",
        "%r: u8[1, 2] = literal %i, %i, %f, %b",
        "%ok: bool, %r: f64[_, _] = try_solve %a, %a",
        "%m: f64[9, 9] = list.item %l, %i\n%r: list(f64[_, _]) = list.append %l, %m",
        "%p: f64[0, 0] = placeholder\n%r: f64[2, 3] = if %b {\nyield %a\n} else {\nyield %p\n}",
        "%r: f64[2, 3] = call @first, %a, %i",
        "%r: f32[_, _] = load %s, column=%i, skip=%i",
    ] {
        assert_eq!(verify(&program(body).0), Ok(()), "{body}");
    }
}

#[test]
fn names_the_opcode_and_what_it_expected() {
    for (body, expected) in [
        ("%r: int = binary.add %i", "`binary.add` needs 2 operands, and has 1"),
        ("binary.add %i, %i", "needs 1 result, and has 0"),
        ("%r: int = binary.add %i, %f", "expects operand 2 to be int, and it is float"),
        ("%r: int = binary.div %i, %i", "`binary.div` is not defined on int"),
        ("%r: f64[_, _] = binary.mul %a, %x", "operand 2 to be f64[_, _], and it is i64[_, 1]"),
        ("%r: f64[3, 2] = unary.exp %a", "result 1 to be of shape [2, 3], and it is f64[3, 2]"),
        ("%r: f64[_, _] = matmul %a, %a", "operand 2 to be of shape [3, _]"),
        ("%r: f64[4, 2] = reshape.by_row %a, %i, %i", "as many entries"),
        ("%r: f64[_, _] = broadcast.rows %a, %i, %i", "operand 1 to be of shape [1, _]"),
        ("%r: i64[_, _] = inv %x", "to be a float matrix"),
        ("%r: f64[_, _] = join_rows", "at least 1 operand"),
        ("%r: i64[_, _] = update.div %x, %i", "not defined on i64"),
        ("%r: f64[2, 3] = update.add %a, %a, %i", "2 or 8 operands"),
        ("%r: int = get %a, %i, %i", "result 1 to be float"),
        ("%r: int = list.item %l, %i", "result 1 to be f64[_, _]"),
        ("%r: string = format %f, spec=\"d\"", "is for ints"),
        ("%r: f64[_, _] = load %s, coded=%s", "before its `labels`"),
        ("require %b, %a", "a scalar or string"),
        ("if %b {\n}", "needs 2 blocks, and has 1"),
        ("%r: int = if %b {\nyield %i\n} else {\n}", "needs 1 yielded value, and has 0"),
        ("loop %i, %i, %i (%k: int) {\nyield %k\n}", "yielded value 1 to be bool"),
        ("%r: f64[_, _] = call @first, %a", "needs 2 operands"),
        ("%r: f64[3, _] = call @first, %a, %i", "of shape [2, _]"),
    ] {
        let (program, sources) = program(body);
        let error = verify(&program).unwrap_err();
        assert!(error.message.contains(expected), "{body}: {}", error.message);
        assert_eq!((error.code, sources.position(error.span.unwrap()).0), (Code::IrInvalid, 3));
    }
}

#[test]
fn definitions_are_unique_and_come_first() {
    let (good, _) = program("%p: int = unary.neg %i\n%q: int = unary.neg %p");
    let changed = |change: fn(&mut Vec<Instruction>)| {
        let mut program = good.clone();
        change(&mut program.functions[0].body.instructions);
        problem(&program)
    };
    assert!(changed(|body| body.reverse()).contains("operand 1 where it is not defined"));
    assert!(changed(|body| body.push(body[0].clone())).contains("a second time"));
    assert!(changed(|body| body[1].results[0] = Id(999)).contains("has no type"));
    assert!(problem(&Program::default()).contains("no function"));
}

#[test]
fn blocks_nest_up_to_the_limit() {
    let (mut program, _) = program("if %b {\n} else {\n}");
    let level = program.functions[0].body.instructions[0].clone();
    let nest = |program: &mut Program| {
        let (body, mut outer) = (&mut program.functions[0].body, level.clone());
        outer.blocks[0] =
            Block { instructions: body.instructions.split_off(0), ..Block::default() };
        body.instructions.push(outer);
    };
    (1..MAX_BLOCK_DEPTH).for_each(|_| nest(&mut program));
    assert_eq!(verify(&program), Ok(()));
    nest(&mut program);
    assert!(problem(&program).contains("more than 2000 deep"));
}

#[test]
fn a_kernel_must_fit_its_operands() {
    let with = |nodes: &[NodeOp], output| {
        let (mut program, _) = program("%r: f64[2, 3] = binary.add %a, %i");
        let nodes = nodes.iter().map(|&op| Node { dtype: DType::F64, op }).collect();
        let kernel = Kernel { nodes, outputs: vec![output], ..Kernel::default() };
        program.functions[0].body.instructions[0].op = Op::Kernel(Arc::new(kernel));
        verify(&program).is_ok()
    };
    let (matrix, store) = (NodeOp::Input(0), Output::Store { node: 1 });
    assert!(with(&[matrix, NodeOp::Unary(UnaryOp::Exp, 0)], store));
    assert!(!with(&[matrix, NodeOp::Unary(UnaryOp::Exp, 1)], store));
    assert!(!with(&[matrix, NodeOp::Unary(UnaryOp::IsNan, 0)], store));
    assert!(!with(&[matrix, NodeOp::Target], store));
    assert!(!with(&[NodeOp::Input(1), NodeOp::Cast(0)], store));
    assert!(!with(&[matrix], store));
    assert!(!with(&[matrix], Output::Update { node: 0, target: 0 }));
}
