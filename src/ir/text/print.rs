//! Writes a program as text.

use super::literal::{quote, write_entry};
use super::{MAGIC, VERSION};
use crate::diagnostic::{Diagnostic, SourceId, Sources, Span};
use crate::ir::{Block, Id, Instruction, Op, Program, Size, Type, deeper};
use crate::value::Matrix;
use std::collections::HashMap;

/// Deeper blocks are indented no further, or the text would grow with the square of the depth.
const MAX_INDENT: usize = 32;

/// The program must verify. What holds `Forward`, `Backward` or `Kernel` does not read back.
pub fn print(program: &Program, sources: &Sources) -> String {
    let main = &program.function(Program::MAIN).body;
    let mut printer = Printer {
        program,
        sources,
        functions: function_names(program),
        home: main.instructions.last().map(|instruction| instruction.site.span.source),
        numbers: HashMap::new(),
        line: None,
        out: format!("{MAGIC} {VERSION}\n"),
    };
    for (index, function) in program.functions.iter().enumerate() {
        (printer.numbers, printer.line) = (HashMap::new(), None);
        printer.number_definitions(&function.body);
        let params = printer.definitions(&function.body.params);
        printer.out += &format!("\nfn {}({params})", printer.functions[index]);
        printer.block(&function.body, 1);
        printer.out.push('\n');
    }
    printer.out
}

/// A name that is taken gets `~2`, `~3`, …, which reading removes.
fn function_names(program: &Program) -> Vec<String> {
    let mut counts = HashMap::new();
    let plain = |c: char| c.is_ascii_alphanumeric() || "_.~".contains(c);
    let names = program.functions.iter().map(|function| {
        let name = &*function.name;
        let count = counts.entry(name).and_modify(|count| *count += 1).or_insert(1);
        let bare = *count == 1 && !name.is_empty() && !name.contains('~');
        let name = if bare { name.to_string() } else { format!("{name}~{count}") };
        format!("@{}", if name.chars().all(plain) { name } else { quote(&name) })
    });
    names.collect()
}

struct Printer<'a> {
    program: &'a Program,
    sources: &'a Sources,
    functions: Vec<String>,
    /// The source whose lines need no file name.
    home: Option<SourceId>,
    /// Each function numbers its values from 0.
    numbers: HashMap<Id, Id>,
    line: Option<(SourceId, usize)>,
    out: String,
}

impl Printer<'_> {
    fn number(&mut self, id: Id) -> Id {
        let next = Id(self.numbers.len() as u32);
        *self.numbers.entry(id).or_insert(next)
    }

    fn number_definitions(&mut self, block: &Block) {
        block.params.iter().for_each(|&id| _ = self.number(id));
        for instruction in &block.instructions {
            instruction.results.iter().for_each(|&id| _ = self.number(id));
            for inner in &instruction.blocks {
                deeper(|| self.number_definitions(inner));
            }
        }
    }

    fn values(&mut self, ids: &[Id]) -> Vec<String> {
        ids.iter().map(|&id| value_name(self.number(id))).collect()
    }

    fn size(&mut self, size: &Size) -> String {
        size.symbols().into_iter().for_each(|id| _ = self.number(id));
        size.substitute(&|id| self.numbers[&id].into()).show(&value_name)
    }

    fn definition(&mut self, id: Id, ty: &Type) -> String {
        format!("{}: {}", value_name(self.number(id)), ty.show(&mut |size| self.size(size)))
    }

    fn definitions(&mut self, ids: &[Id]) -> String {
        let each = ids.iter().map(|&id| self.definition(id, self.program.ty(id)));
        each.collect::<Vec<_>>().join(", ")
    }

    fn start_line(&mut self, depth: usize) {
        self.out.push('\n');
        self.out.extend(std::iter::repeat_n("  ", depth.min(MAX_INDENT)));
    }

    fn block(&mut self, block: &Block, depth: usize) {
        self.out += " {";
        for instruction in &block.instructions {
            self.mark_line(instruction.site.span, depth);
            self.start_line(depth);
            self.instruction(instruction, depth);
        }
        if !block.results.is_empty() {
            self.start_line(depth);
            let values = self.values(&block.results).join(", ");
            self.out += &format!("{} {values}", if depth == 1 { "return" } else { "yield" });
        }
        self.start_line(depth - 1);
        self.out.push('}');
    }

    fn mark_line(&mut self, span: Span, depth: usize) {
        let (line, _) = self.sources.position(span);
        if self.line.replace((span.source, line)) != Some((span.source, line)) {
            self.start_line(depth);
            self.out += &format!("# line {line}");
            if self.home != Some(span.source) {
                self.out += &format!(" of {}", quote(self.sources.name(span.source)));
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, depth: usize) {
        let results = match (&instruction.op, &instruction.results[..]) {
            // `[]` takes its shape from its type.
            (Op::Matrix(matrix), &[id]) if matrix.numel() == 0 => {
                let sizes = matrix.shape().map(|size| Size::from(size as i64));
                self.definition(id, &Type::Matrix(matrix.dtype(), sizes))
            }
            (_, ids) => self.definitions(ids),
        };
        if !results.is_empty() {
            self.out += &format!("{results} = ");
        }
        self.out += &instruction.op.opcode();
        for (index, operand) in self.operands(instruction).iter().enumerate() {
            self.out.extend([if index == 0 { " " } else { ", " }, operand]);
        }
        for (index, block) in instruction.blocks.iter().enumerate() {
            if index > 0 {
                self.out += " else";
            }
            if !block.params.is_empty() {
                let params = self.definitions(&block.params);
                self.out += &format!(" ({params})");
            }
            deeper(|| self.block(block, depth + 1));
        }
    }

    fn operands(&mut self, instruction: &Instruction) -> Vec<String> {
        let mut operands = self.values(&instruction.args);
        match &instruction.op {
            Op::Scalar(value) => {
                let mut text = String::new();
                write_entry(&mut text, *value, value.dtype());
                operands.push(text);
            }
            Op::Str(text) => operands.push(quote(text)),
            Op::Matrix(matrix) => operands.push(matrix_literal(matrix)),
            Op::Format(Some(format)) => operands.push(attribute("spec", &format.to_string())),
            Op::Load(options) | Op::Save(options) | Op::Levels(options) => {
                for (operand, option) in operands.iter_mut().rev().zip(options.iter().rev()) {
                    *operand = format!("{}={operand}", option.name());
                }
            }
            Op::LoadLeaves(layout) | Op::SaveLeaves(layout) => {
                operands.push(attribute("layout", &layout.to_string()));
            }
            Op::Require(failure) => operands.extend(self.message(failure)),
            Op::Call(function) => operands.insert(0, self.functions[function.0].clone()),
            _ => {}
        }
        operands
    }

    fn message(&self, failure: &Diagnostic) -> Vec<String> {
        let mut parts =
            vec![attribute("code", failure.code.number()), attribute("message", &failure.message)];
        for label in failure.labels.iter().filter(|label| !label.text.is_empty()) {
            let note = format!("`{}`: {}", self.sources.snippet(label.span), label.text);
            parts.push(attribute("note", &note));
        }
        parts.extend(failure.notes.iter().map(|note| attribute("note", note)));
        parts.extend(failure.help.iter().map(|help| attribute("help", help)));
        parts
    }
}

fn value_name(id: Id) -> String {
    format!("%{}", id.0)
}

fn attribute(name: &str, text: &str) -> String {
    format!("{name}={}", quote(text))
}

fn matrix_literal(matrix: &Matrix) -> String {
    let mut text = String::from('[');
    for (index, entry) in matrix.scalars().enumerate() {
        if index > 0 {
            text += if index % matrix.cols() == 0 { "; " } else { ", " };
        }
        write_entry(&mut text, entry, matrix.dtype());
    }
    text + "]"
}
