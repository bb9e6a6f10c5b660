//! Turns the parsed text into a program: finds its opcodes, functions and values.

use super::literal::{read_entry, unquote};
use super::names::opcodes;
use super::tree::{self, Definition, Mistake, Operand, Range, Symbols};
use crate::diagnostic::{Code, Diagnostic, SourceId, Span};
use crate::ir::{
    Block, FileOption, Function, FunctionId, Id, Ids, Instruction, Layout, Op, Program, Type,
    deeper,
};
use crate::value::{DType, Format, Matrix, Scalar};
use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

type Built<T> = Result<T, Mistake>;

pub fn program(source: SourceId, symbols: &Symbols, parsed: Vec<tree::Function>) -> Built<Program> {
    let count = symbols.count as usize;
    let mut builder = Builder {
        source,
        symbols,
        opcodes: opcodes().into_iter().map(|op| (op.opcode(), op)).collect(),
        functions: HashMap::new(),
        // A symbol that is never defined stands for an int.
        types: vec![Type::Int; count],
        visible: vec![None; count],
    };
    for (index, function) in parsed.iter().enumerate() {
        let name = builder.text(&function.name);
        if builder.functions.insert(name, FunctionId(index)).is_some() {
            return Err(Mistake::new(function.name.clone(), format!("`{name}` is defined twice")));
        }
    }
    let mut functions = Vec::new();
    for tree::Function { name, body } in parsed {
        let name = name.start + 1..name.end;
        let quoted = builder.text(&name).starts_with('"');
        let name = if quoted { builder.string(&name)? } else { builder.text(&name).into() };
        let name = name.rsplit_once('~').map_or(&*name, |(name, _)| name).into();
        functions.push(Function { name, body: builder.block(body, "return")? });
    }
    Ok(Program { functions, types: builder.types, ..Program::default() })
}

struct Builder<'a> {
    source: SourceId,
    symbols: &'a Symbols<'a>,
    opcodes: BTreeMap<String, Op>,
    functions: HashMap<&'a str, FunctionId>,
    types: Vec<Type>,
    /// By `Id`: `None` before its definition, and false after its block.
    visible: Vec<Option<bool>>,
}

impl<'a> Builder<'a> {
    fn text(&self, at: &Range) -> &'a str {
        &self.symbols.text[at.clone()]
    }

    fn string(&self, at: &Range) -> Built<String> {
        unquote(self.text(at)).ok_or_else(|| {
            Mistake::new(at.clone(), "this string has an unknown escape")
                .help(r#"the escapes are \n, \r, \t, \", \\ and \u{…}"#)
        })
    }

    fn define(&mut self, definitions: Vec<Definition>) -> Built<Ids> {
        let define = |Definition { id, name, ty }| {
            if self.visible[id.index()].replace(true).is_some() {
                let message = format!("`{}` is defined twice", self.text(&name));
                return Err(Mistake::new(name, message));
            }
            self.types[id.index()] = ty;
            Ok(id)
        };
        definitions.into_iter().map(define).collect()
    }

    fn read(&self, id: Id, at: &Range) -> Built<Id> {
        let name = self.text(at).rsplit(['=', ' ']).next().unwrap_or_default();
        let problem = match self.visible[id.index()] {
            Some(true) => return Ok(id),
            Some(false) => "was defined in a block that has ended",
            None => "is not defined before this line",
        };
        Err(Mistake::new(at.clone(), format!("`{name}` {problem}")))
    }

    fn values(&self, operands: &[(Operand, Range)]) -> Built<Ids> {
        let value = |(operand, at): &(Operand, Range)| match operand {
            Operand::Value(id) => self.read(*id, at),
            _ => Err(Mistake::new(at.clone(), "expected a value, like `%3`")),
        };
        operands.iter().map(value).collect()
    }

    /// `ending` is the word that gives the block's results.
    fn block(&mut self, parsed: tree::Block, ending: &str) -> Built<Block> {
        let mut block =
            Block { params: self.define(parsed.params)?.into_vec(), ..Block::default() };
        let mut lines = parsed.instructions.into_iter().peekable();
        while let Some(line) = lines.next() {
            let word = self.text(&line.opcode);
            if !matches!(word, "yield" | "return") {
                block.instructions.push(self.instruction(line)?);
            } else if word != ending {
                return Err(Mistake::new(line.opcode, format!("this block ends with `{ending}`")));
            } else if lines.peek().is_some() || !line.results.is_empty() || !line.blocks.is_empty()
            {
                let message = format!("`{word}` and its values must be the last line of a block");
                return Err(Mistake::new(line.opcode, message));
            } else {
                block.results = self.values(&line.operands)?.into_vec();
            }
        }
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        block.params.iter().chain(results).for_each(|id| self.visible[id.index()] = Some(false));
        Ok(block)
    }

    fn instruction(&mut self, line: tree::Instruction) -> Built<Instruction> {
        let end = line.operands.last().map_or(line.opcode.end, |(_, at)| at.end);
        let span = Span::new(self.source, line.opcode.start, end);
        let (op, args) = self.operation(&line, span)?;
        let blocks = line.blocks.into_iter().map(|block| deeper(|| self.block(block, "yield")));
        let blocks = blocks.collect::<Built<_>>()?;
        Ok(Instruction { op, args, results: self.define(line.results)?, blocks, site: span.into() })
    }

    fn operation(&self, line: &tree::Instruction, span: Span) -> Built<(Op, Ids)> {
        let Some(op) = self.opcodes.get(self.text(&line.opcode)) else {
            let known = self.opcodes.keys().map(String::as_str);
            return Err(self.symbols.unknown(line.opcode.clone(), "opcode", known));
        };
        let operands = &line.operands[..];
        let plain = operands.iter().take_while(|(operand, _)| matches!(operand, Operand::Value(_)));
        let (plain, named) = operands.split_at(plain.count());
        let mut args = self.values(plain)?;
        let op = match op {
            Op::Scalar(_) => self.constant(line, span)?,
            Op::Call(_) => {
                let [(Operand::Function, name), values @ ..] = operands else {
                    return Err(Mistake::new(
                        span.range(),
                        "`call` needs a function first, like `@f`",
                    ));
                };
                args = self.values(values)?;
                Op::Call(*self.functions.get(self.text(name)).ok_or_else(|| {
                    let mut known: Vec<_> = self.functions.keys().copied().collect();
                    known.sort_unstable();
                    self.symbols.unknown(name.clone(), "function", known)
                })?)
            }
            Op::Format(_) => Op::Format(self.format(named)?),
            Op::Load(_) => Op::Load(self.options(named, &mut args)?),
            Op::Save(_) => Op::Save(self.options(named, &mut args)?),
            Op::LoadLeaves(_) => Op::LoadLeaves(self.layout(named, span)?),
            Op::SaveLeaves(_) => Op::SaveLeaves(self.layout(named, span)?),
            Op::Levels(_) => Op::Levels(self.options(named, &mut args)?),
            Op::Require(blank) => Op::Require(Arc::new(self.failure(blank, named)?.at(span))),
            _ => self.values(named).map(|_| op.clone())?,
        };
        Ok((op, args))
    }

    fn constant(&self, line: &tree::Instruction, span: Span) -> Built<Op> {
        let ([Definition { ty, .. }], [(operand, at)]) = (&line.results[..], &line.operands[..])
        else {
            return Err(Mistake::new(span.range(), "`const` needs 1 result and 1 literal"));
        };
        let wrong = |message: String| Err(Mistake::new(at.clone(), message));
        match (operand, ty, ty.dtype()) {
            (Operand::Str, Type::Str, _) => Ok(Op::Str(self.string(at)?.into())),
            (Operand::Literal, _, Some(dtype)) if ty.is_scalar() => {
                Ok(Op::Scalar(self.entry(at, dtype)?))
            }
            (Operand::Matrix(rows), Type::Matrix(dtype, sizes), _) => {
                let declared = sizes.each_ref().map(|size| size.constant()?.try_into().ok());
                let shape = match (rows.first(), declared) {
                    (Some(first), _) => [rows.len(), first.len()],
                    (None, [Some(0), Some(cols)]) => [0, cols],
                    (None, [Some(rows), Some(0)]) => [rows, 0],
                    (None, _) => [0, 0],
                };
                if rows.iter().any(|row| row.len() != shape[1]) {
                    return wrong("the rows of this matrix differ in length".into());
                }
                let entries = rows.iter().flatten().map(|at| self.entry(at, *dtype));
                let entries = entries.collect::<Built<Vec<_>>>()?;
                Ok(Op::Matrix(Matrix::from_scalars(*dtype, shape[0], shape[1], &entries)))
            }
            _ => wrong(format!("this is not a literal of type {}", ty.kind())),
        }
    }

    fn entry(&self, at: &Range, dtype: DType) -> Built<Scalar> {
        let text = self.text(at);
        read_entry(text, dtype)
            .ok_or_else(|| Mistake::new(at.clone(), format!("{dtype} cannot hold `{text}`")))
    }

    /// The name, which is one of `known`, and the text of `name="text"`.
    fn attribute(&self, (operand, at): &(Operand, Range), known: &[&str]) -> Built<(&str, String)> {
        let Operand::Attribute(name, text) = operand else {
            return Err(Mistake::new(
                at.clone(),
                format!("expected text, like `{}=\"…\"`", known[0]),
            ));
        };
        self.symbols.one_of(name.clone(), "attribute", known)?;
        Ok((self.text(name), self.string(text)?))
    }

    fn format(&self, named: &[(Operand, Range)]) -> Built<Option<Format>> {
        match named {
            [] => Ok(None),
            [operand @ (_, at)] => {
                Format::parse(&self.attribute(operand, &["spec"])?.1).map(Some).map_err(|problem| {
                    Mistake::new(at.clone(), problem.to_string()).help(problem.help())
                })
            }
            [_, (_, at), ..] => Err(Mistake::new(at.clone(), "`format` takes one `spec`")),
        }
    }

    fn layout(&self, named: &[(Operand, Range)], span: Span) -> Built<Arc<Layout>> {
        let [operand @ (_, at)] = named else {
            return Err(Mistake::new(span.range(), "this needs one `layout=\"…\"`, at its end"));
        };
        let layout = Layout::parse(&self.attribute(operand, &["layout"])?.1);
        layout.map(Arc::new).ok_or_else(|| {
            Mistake::new(at.clone(), "this is not a layout")
                .help("one looks like `record(W = f32[_, 1], names = list(string))`")
        })
    }

    fn options(&self, named: &[(Operand, Range)], args: &mut Ids) -> Built<Arc<[FileOption]>> {
        let known: Vec<_> = FileOption::ALL.iter().map(|option| option.name()).collect();
        let option = |(operand, at): &(Operand, Range)| {
            let Operand::Option(name, id) = operand else {
                return Err(Mistake::new(at.clone(), "expected an option, like `skip=%3`"));
            };
            args.push(self.read(*id, at)?);
            Ok(FileOption::ALL[self.symbols.one_of(name.clone(), "option", &known)?])
        };
        named.iter().map(option).collect()
    }

    fn failure(&self, blank: &Diagnostic, named: &[(Operand, Range)]) -> Built<Diagnostic> {
        let mut failure = blank.clone();
        for operand @ (_, at) in named {
            match self.attribute(operand, &["message", "code", "note", "help"])? {
                ("message", text) => failure.message = text,
                ("note", text) => failure.notes.push(text),
                ("help", text) => failure.help.push(text),
                (_, number) => {
                    failure.code = Code::from_number(&number).ok_or_else(|| {
                        Mistake::new(at.clone(), format!("unknown code `{number}`"))
                    })?;
                    failure.severity = if number.starts_with('W') {
                        crate::diagnostic::Severity::Warning
                    } else {
                        failure.severity
                    };
                }
            }
        }
        Ok(failure)
    }
}
