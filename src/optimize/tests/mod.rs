mod fusion;
mod passes;
mod prune;
mod random;
mod resident;

use crate::diagnostic::Sources;
use crate::ir::{self, Block, Op, Output, Program};

/// Reads the text form, in which `M` stands for a matrix of `f64`.
fn read_with_sources(text: &str) -> (Program, Sources) {
    let text = format!("mxir 1\n{}\n", text.replace(": M", ": f64[_, _]"));
    let mut sources = Sources::default();
    let program = ir::text::parse(sources.add("test", &text), &text).unwrap();
    ir::verify(&program).unwrap();
    (program, sources)
}

fn read(text: &str) -> Program {
    read_with_sources(text).0
}

/// By the passes that every target shares, so the kernels are not yet gathered into sweeps.
fn optimised(text: &str) -> Program {
    let mut program = read(text);
    for (name, pass) in super::OPTIMISED {
        pass(&mut program);
        assert_eq!(super::first_mistake(&mut program), None, "after the pass `{name}`");
    }
    program
}

/// The opcodes of each function, without constants. A kernel shows as its outputs in brackets.
fn outline(program: &Program) -> String {
    let functions = program.functions.iter().map(|function| outline_block(&function.body));
    functions.collect::<Vec<_>>().join(" | ")
}

fn outline_block(block: &Block) -> String {
    let mut words = Vec::new();
    for instruction in &block.instructions {
        match &instruction.op {
            Op::Scalar(_) | Op::Str(_) => {}
            Op::Kernel(kernel) => {
                let outputs = kernel.outputs.iter().map(|output| match output {
                    Output::Store { .. } => "store",
                    Output::Aggregate { op, .. } => op.name(),
                    Output::Update { .. } => "update",
                });
                words.push(format!("[{}]", outputs.collect::<Vec<_>>().join(" ")));
            }
            op => words.push(op.opcode().replace("binary.", "").replace("unary.", "")),
        }
        words
            .extend(instruction.blocks.iter().map(|inner| format!("{{{}}}", outline_block(inner))));
    }
    words.join(" ")
}

/// Checks the outline of an entry point that takes matrices `a` and `b`, floats `x` and `y`, ints
/// `i` and `n`, and a bool `c`, and may use the ints `zero`, `one` and `ten`.
#[track_caller]
fn check(body: &str, expected: &str) {
    assert_eq!(outline(&optimised(&in_main(body))), expected);
}

fn in_main(body: &str) -> String {
    format!(
        "fn @main(%a: M, %b: M, %x: float, %y: float, %i: int, %n: int, %c: bool) {{
        %zero: int = const 0
        %one: int = const 1
        %ten: int = const 10
        {body}
        }}"
    )
}
