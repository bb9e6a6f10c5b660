//! The control flow that runs hoisted work once, and only if the loop would have run it.

use crate::ir::{Block, Id, Instruction, Op, Program, Renaming, Site, Size, Type};
use crate::ops::BinaryOp;
use crate::value::Scalar;

/// The names of the conditions, by which `mx explain` knows them.
pub const HAS_A_TURN: &str = "it has a turn";
pub const FIRST_TIME: &str = "this is the first time";

/// A value that goes round the loop once it has been computed.
pub struct Kept {
    /// What gives it before that.
    initial: Op,
    /// The loop's parameter.
    param: Id,
    /// What the next turn should get.
    latest: Id,
}

pub fn like(value: Id, program: &mut Program) -> Id {
    let new = program.new_value(program.ty(value).clone());
    if let Some(name) = program.names.get(&value).cloned() {
        program.names.insert(new, name);
    }
    new
}

/// For a value that is a placeholder at first.
fn of_any_size(value: Id, program: &mut Program) -> Id {
    program.new_value(program.ty(value).map_sizes(&mut |_| Size::UNKNOWN))
}

fn branch(
    condition: Id,
    results: &[Id],
    yes: Block,
    otherwise: Vec<Id>,
    site: Site,
) -> Instruction {
    let blocks = vec![yes, Block { results: otherwise, ..Block::default() }];
    Instruction { blocks, ..Instruction::new(Op::If, &[condition], results, site) }
}

/// An `if` that does `work` the first time, and later gives the same results. Pruning drops those
/// that nothing reads.
pub fn first_time(
    mut work: Vec<Instruction>,
    kept: &mut Vec<Kept>,
    program: &mut Program,
) -> Instruction {
    let site = work[work.len() - 1].site.clone();
    let mut results: Vec<_> = work.iter().flat_map(|at| &at.results).copied().collect();
    let first = kept.len();
    for &latest in &results {
        kept.push(Kept { initial: Op::Placeholder, param: of_any_size(latest, program), latest });
    }
    let [is_first, latest] = [(); 2].map(|()| program.new_value(Type::Bool));
    program.names.insert(is_first, FIRST_TIME.into());
    kept.push(Kept { initial: Op::Scalar(Scalar::Bool(true)), param: is_first, latest });
    work.push(Instruction::new(Op::Scalar(Scalar::Bool(false)), &[], &[latest], site.clone()));
    results.push(latest);

    let block = Block { params: Vec::new(), instructions: work, results: results.clone() };
    let block = Renaming::default().clone_block(&block, program);
    branch(is_first, &results, block, kept[first..].iter().map(|at| at.param).collect(), site)
}

/// Passes a value that one side of an `if` keeps on to the code after the `if`.
pub fn pass_on(branch: &mut Instruction, side: usize, kept: Kept, program: &mut Program) -> Kept {
    branch.blocks[side].results.push(kept.latest);
    branch.blocks[1 - side].results.push(kept.param);
    let latest = of_any_size(kept.param, program);
    branch.results.push(latest);
    Kept { latest, ..kept }
}

pub fn carry(
    repeat: &mut Instruction,
    kept: &[Kept],
    before: &mut Vec<Instruction>,
    program: &mut Program,
) {
    for Kept { initial, param, latest } in kept {
        let [first, last] = [(); 2].map(|()| of_any_size(*param, program));
        before.push(Instruction::new(initial.clone(), &[], &[first], repeat.site.clone()));
        repeat.args.push(first);
        repeat.results.push(last);
        repeat.blocks[0].params.push(*param);
        repeat.blocks[0].results.push(*latest);
    }
}

/// Runs `work` and the loop only if the loop's range is not empty.
pub fn if_it_turns(
    mut work: Vec<Instruction>,
    mut repeat: Instruction,
    step: i64,
    kept: usize,
    output: &mut Vec<Instruction>,
    program: &mut Program,
) {
    let (site, turns) = (repeat.site.clone(), program.new_value(Type::Bool));
    program.names.insert(turns, HAS_A_TURN.into());
    let test = Op::Binary(if step > 0 { BinaryOp::Lt } else { BinaryOp::Gt });
    output.push(Instruction::new(test, &repeat.args[..2], &[turns], site.clone()));

    // What is kept starts inside `work`, and nothing reads it after the loop.
    let carried = repeat.results.len() - kept;
    let (initial, results) =
        (repeat.args[3..][..carried].to_vec(), repeat.results[..carried].to_vec());
    let inner: Vec<_> = results.iter().map(|&id| like(id, program)).collect();
    repeat.results[..carried].copy_from_slice(&inner);
    work.push(repeat);
    let block = Block { params: Vec::new(), instructions: work, results: inner };
    output.push(branch(turns, &results, block, initial, site));
}
