//! The optimised plan, written for people.

mod formula;
mod names;
mod ranks;

use super::hoist::{FIRST_TIME, HAS_A_TURN};
use crate::diagnostic::{Sources, counted};
use crate::ir::liveness::{BlockLiveness, Liveness};
use crate::ir::{Block, Function, Id, Instruction, Kernel, Op, Output, Program, Type, deeper};
use formula::Formulas;
use names::Names;

/// Deeper blocks are indented no further.
const MAX_INDENT: usize = 16;

/// Says where an operation runs, given the entries that it reads or writes if those are known.
pub type Place<'a> = &'a dyn Fn(&Op, Option<usize>) -> String;

/// Lists the work on matrices by source line, nested by function, loop and branch.
/// For a distributed run, `split` is the fewest entries of a matrix that is split.
/// `native` says whether hot loops will be compiled.
pub fn explain(
    program: &Program,
    sources: &Sources,
    split: Option<usize>,
    native: bool,
    runs: Place,
) -> String {
    let split = split.map(|entries| ranks::Split::find(program, entries));
    let names = Names::new(program, sources);
    let mut plan = Plan { program, sources, runs, names, split, native, text: String::new() };
    for (index, function) in program.functions.iter().enumerate() {
        plan.function(function, index == Program::MAIN.0);
    }
    if plan.text.is_empty() { "no work on matrices\n".into() } else { plan.text }
}

struct Plan<'a> {
    program: &'a Program,
    sources: &'a Sources,
    runs: Place<'a>,
    names: Names<'a>,
    split: Option<ranks::Split>,
    native: bool,
    text: String,
}

impl Plan<'_> {
    fn function(&mut self, function: &Function, is_main: bool) {
        let liveness = BlockLiveness::of(function, self.program);
        let params = self.list(&function.body.params);
        if is_main {
            self.block(&function.body, &liveness, 0);
        } else {
            self.section(&format!("fn {}({params})", function.name), &function.body, &liveness, 0);
        }
    }

    fn line(&mut self, depth: usize, line: &str) {
        self.text += &"  ".repeat(depth.min(MAX_INDENT));
        self.text += line;
        self.text.push('\n');
    }

    /// A heading and a block under it, or nothing when the block has nothing to show.
    fn section(&mut self, heading: &str, block: &Block, liveness: &BlockLiveness, depth: usize) {
        let start = self.text.len();
        self.line(depth, heading);
        let after_heading = self.text.len();
        deeper(|| self.block(block, liveness, depth + 1));
        if self.text.len() == after_heading {
            self.text.truncate(start);
        }
    }

    fn block(&mut self, block: &Block, liveness: &BlockLiveness, depth: usize) {
        // The positions of the latest sweep's members, and the results that it does not store.
        let (mut members, mut transient) = (0..0, Vec::new());
        let instructions = block.instructions.iter().zip(&liveness.instructions);
        for (at, (instruction, liveness)) in instructions.enumerate() {
            self.names.define(instruction);
            let depth = depth + usize::from(members.contains(&at));
            if let Op::Sweep(sweep) = &instruction.op {
                members = at + 1..at + 1 + sweep.stages.len();
                let slots = sweep.stages.iter().filter(|stage| !stage.is_view());
                let results = block.instructions[members.clone()].iter().flat_map(|at| &at.results);
                let results: Vec<Id> = results.copied().collect();
                transient = (slots.flat_map(|stage| stage.results.clone()))
                    .filter(|&slot| sweep.parts[slot].is_tall() && !sweep.kept[slot])
                    .map(|slot| results[slot - sweep.inputs])
                    .collect();
                let place = self.place(instruction);
                self.line(depth, &format!("{place}: a block of rows at a time, if there are many"));
            }
            self.instruction(instruction, liveness, depth);
            if let Some(note) = self
                .split
                .as_ref()
                .and_then(|split| split.note(instruction, self.program, &mut self.names))
            {
                let is_listed = matches!(instruction.op, Op::Kernel(_) | Op::Routine(_) | Op::Set);
                let place = if is_listed { String::new() } else { self.place(instruction) + ": " };
                self.line(depth + usize::from(is_listed), &(place + &note));
            }
            if at + 1 == members.end && !transient.is_empty() {
                let names = self.list(&transient);
                self.line(depth, &format!("holds only a block of {names}"));
            }
        }
    }

    fn instruction(&mut self, instruction: &Instruction, liveness: &Liveness, depth: usize) {
        let name = match &instruction.op {
            Op::Kernel(kernel) => return self.kernel(kernel, instruction, liveness, depth),
            Op::Loop if self.native && self.is_scalar_work(&instruction.blocks[0]) => {
                let place = self.place(instruction);
                self.line(depth, &format!("{place}: loop, native code once it is hot"));
                return deeper(|| {
                    self.block(&instruction.blocks[0], &liveness.blocks[0], depth + 1)
                });
            }
            Op::Loop | Op::If => {
                let condition = self.program.names.get(&instruction.args[0]);
                let condition = condition.map(|name| &**name);
                let headings = match (&instruction.op, condition) {
                    (Op::Loop, _) => &["loop"][..],
                    (_, Some(HAS_A_TURN)) => &["if the loop has a turn"],
                    (_, Some(FIRST_TIME)) => &["the first time only"],
                    _ => &["if", "else of the if"],
                };
                for (at, heading) in headings.iter().enumerate() {
                    let heading = format!("{}: {heading}", self.place(instruction));
                    self.section(&heading, &instruction.blocks[at], &liveness.blocks[at], depth);
                }
                if matches!(condition, Some(HAS_A_TURN | FIRST_TIME)) {
                    self.names.share(&instruction.blocks[0].results, &instruction.results);
                }
                return;
            }
            Op::Routine(routine) => routine.name(),
            Op::Call(callee) => &self.program.function(*callee).name,
            Op::Set => "set",
            _ => return,
        };
        let mut line = format!("{}: ", self.place(instruction));
        if !instruction.results.is_empty() {
            line += &format!("{} = ", self.list(&instruction.results));
        }
        line += &format!("{name}({})", self.list(&instruction.args));
        if let Some(shape) = instruction.results.last().and_then(|&id| self.names.shape(id)) {
            line += &format!(", {shape}");
        }
        if let Some(target) = instruction.written_operand() {
            line += &format!(", {}", self.write(target, liveness.last_args[0]));
        }
        if let Op::Routine(_) = instruction.op {
            let values = instruction.args.iter().chain(&instruction.results);
            line += &format!(", {}", (self.runs)(&instruction.op, self.most_entries(values)));
        }
        self.line(depth, &line);
    }

    /// Whether it has only work on scalars and single entries, which is what native code can do.
    fn is_scalar_work(&self, block: &Block) -> bool {
        use Op::*;
        let mut is_scalar = true;
        block.walk(&mut |Instruction { op, results, .. }| {
            is_scalar &= match op {
                Scalar(_) | Str(_) | Matrix(_) | Placeholder | StopGrad | Require(_) => true,
                If | Loop | Get | Set | Dim(_) | Len => true,
                Unary(_) | Binary(_) | Cast | Select => {
                    matches!(self.program.ty(results[0]), Type::Bool | Type::Int | Type::Float)
                }
                _ => false,
            };
        });
        is_scalar
    }

    /// Of the largest matrix among these values.
    fn most_entries<'i>(&self, values: impl IntoIterator<Item = &'i Id>) -> Option<usize> {
        let entries = values.into_iter().filter_map(|&id| match self.program.ty(id) {
            Type::Matrix(_, sizes) => Some(sizes.iter().try_fold(1usize, |entries, size| {
                Some(entries.saturating_mul(size.constant()?.try_into().ok()?))
            })),
            _ => None,
        });
        entries.collect::<Option<Vec<_>>>()?.into_iter().max()
    }

    fn kernel(
        &mut self,
        kernel: &Kernel,
        instruction: &Instruction,
        liveness: &Liveness,
        depth: usize,
    ) {
        let Instruction { args, results, .. } = instruction;
        let target = kernel.target().map(|(_, target)| target);
        let inputs = 0..target.unwrap_or(args.len());
        let inputs: Vec<_> = inputs.filter(|&at| self.program.ty(args[at]).is_matrix()).collect();
        let read: Vec<_> = inputs.iter().map(|&at| args[at]).collect();
        let names_read = self.list(&read);
        let formulas = Formulas::new(kernel, instruction, &mut self.names);

        let kind = match formulas.operations {
            0 | 1 => "one pass".into(),
            count => format!("{} fused into one pass", counted(count, "operation")),
        };
        let shape = read.first().and_then(|&id| self.names.shape(id)).unwrap_or("a region".into());
        let runs = (self.runs)(&instruction.op, self.most_entries(&read));
        self.line(depth, &format!("{}: {kind} over {shape}, {runs}", self.place(instruction)));
        if !read.is_empty() {
            self.line(depth + 1, &format!("reads {names_read}"));
        }
        formulas.shared.iter().for_each(|line| self.line(depth + 1, &format!("with {line}")));
        let mut spare: Vec<_> =
            inputs.iter().filter(|&&at| liveness.last_args[at]).map(|&at| args[at]).collect();
        spare.retain(|&id| self.names.owns_buffer(id));
        for ((output, formula), &result) in kernel.outputs.iter().zip(formulas.outputs).zip(results)
        {
            let line = match *output {
                Output::Aggregate { .. } => format!("aggregates {formula}"),
                Output::Update { target, .. } => {
                    format!(
                        "updates {formula}, {}",
                        self.write(args[target], liveness.last_args[target])
                    )
                }
                Output::Store { .. } => match self.take_buffer(&mut spare, result) {
                    Some(input) => {
                        format!("stores {formula}, in place of {}", self.names.get(input))
                    }
                    None => format!("stores {formula}"),
                },
            };
            self.line(depth + 1, &line);
        }
    }

    /// An input that is not needed again and could hold `result`, its namesake if there is one.
    fn take_buffer(&mut self, spare: &mut Vec<Id>, result: Id) -> Option<Id> {
        let (name, ty) = (self.names.get(result), self.program.ty(result));
        let fitting = (0..spare.len()).filter(|&at| self.program.ty(spare[at]).same_kind(ty));
        let best = fitting.min_by_key(|&at| self.names.get(spare[at]) != name)?;
        Some(spare.remove(best))
    }

    fn write(&mut self, target: Id, is_last_use: bool) -> String {
        match is_last_use {
            true => "in place".into(),
            false => format!("in a copy, since {} is needed later", self.names.get(target)),
        }
    }

    fn list(&mut self, values: &[Id]) -> String {
        const SHOWN: usize = 16;
        let names = values.iter().take(SHOWN).map(|&id| self.names.get(id));
        names.chain((values.len() > SHOWN).then(|| "…".into())).collect::<Vec<_>>().join(", ")
    }

    /// Where the user wrote it, or the call that it was inlined at.
    fn place(&self, instruction: &Instruction) -> String {
        let site = &instruction.site;
        let span = site.inlined.as_ref().map_or(site.span, |call| call.span);
        let first = self.sources.position(span).0;
        let more = self.sources.snippet(span).lines().count().saturating_sub(1);
        let mut place = format!("{}:{first}", self.sources.name(span.source));
        if more > 0 && instruction.blocks.is_empty() {
            place += &format!("-{}", first + more);
        }
        match &site.inlined {
            Some(call) => format!("{place}, in `{}`", call.function),
            None => place,
        }
    }
}
