//! Checks that a program is well formed, so that later phases need not.

mod kernel;
mod operands;
mod routine;
mod rules;
#[cfg(test)]
mod tests;

use super::{Block, Id, Instruction, MAX_BLOCK_DEPTH, Op, Program, deeper};
use crate::diagnostic::{Code, Diagnostic};
use operands::Operands;

/// What is wrong with an instruction, worded to follow its opcode.
type Checked<T = ()> = Result<T, String>;

/// Gives the first mistake. Sizes that only a run can tell are left to the run.
pub fn verify(program: &Program) -> Result<(), Diagnostic> {
    if program.functions.is_empty() {
        return Err(Diagnostic::error(Code::IrInvalid, "the program has no function to run"));
    }
    let mut scope = Scope { states: vec![State::Undefined; program.types.len()] };
    // A call reads its callee's signature, so every value must exist before any type is checked.
    for function in &program.functions {
        let outside = |problem| {
            Diagnostic::error(Code::IrInvalid, format!("function `{}` {problem}", function.name))
        };
        scope.block(&function.body, 0, &outside)?;
    }
    let mut placeholders = vec![false; program.types.len()];
    program.functions.iter().try_for_each(|f| check_types(program, &f.body, &mut placeholders))
}

fn invalid(instruction: &Instruction, problem: String) -> Diagnostic {
    let span = instruction.site.span;
    Diagnostic::error(Code::IrInvalid, format!("`{}` {problem}", instruction.op.opcode()))
        .at(span)
        .label(span, "in this instruction")
}

fn check_types(
    program: &Program,
    block: &Block,
    placeholders: &mut [bool],
) -> Result<(), Diagnostic> {
    for instruction in &block.instructions {
        for inner in &instruction.blocks {
            deeper(|| check_types(program, inner, placeholders))?;
        }
        let operands = Operands { program, instruction, placeholders };
        operands.check().map_err(|problem| invalid(instruction, problem))?;
        if let Op::Placeholder = instruction.op {
            placeholders[instruction.results[0].index()] = true;
        }
    }
    Ok(())
}

#[derive(Clone, Copy, PartialEq)]
enum State {
    Undefined,
    Visible,
    Ended,
}

struct Scope {
    states: Vec<State>,
}

impl Scope {
    /// `blame` reports a mistake in the block's own parameters or results.
    fn block(
        &mut self,
        block: &Block,
        depth: usize,
        blame: &dyn Fn(String) -> Diagnostic,
    ) -> Result<(), Diagnostic> {
        if depth > MAX_BLOCK_DEPTH {
            return Err(blame(format!("nests blocks more than {MAX_BLOCK_DEPTH} deep")));
        }
        self.define(&block.params, "parameter").map_err(blame)?;
        for instruction in &block.instructions {
            let blame = |problem| invalid(instruction, problem);
            self.read(&instruction.args, "operand").map_err(blame)?;
            for inner in &instruction.blocks {
                deeper(|| self.block(inner, depth + 1, &blame))?;
            }
            self.define(&instruction.results, "result").map_err(blame)?;
        }
        self.read(&block.results, "block result").map_err(blame)?;
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        for id in block.params.iter().chain(results) {
            self.states[id.index()] = State::Ended;
        }
        Ok(())
    }

    fn define(&mut self, ids: &[Id], role: &str) -> Checked {
        for (id, position) in ids.iter().zip(1..) {
            match self.states.get_mut(id.index()) {
                Some(state @ State::Undefined) => *state = State::Visible,
                Some(_) => return Err(format!("defines {role} {position} a second time")),
                None => return Err(format!("has no type for {role} {position}")),
            }
        }
        Ok(())
    }

    fn read(&self, ids: &[Id], role: &str) -> Checked {
        match ids.iter().position(|id| self.states.get(id.index()) != Some(&State::Visible)) {
            Some(index) => Err(format!("reads {role} {} where it is not defined", index + 1)),
            None => Ok(()),
        }
    }
}
