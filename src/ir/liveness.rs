//! Where each matrix, string, list and pack is last needed. Scalars own nothing and are left out.

use super::{Block, Function, Id, Ids, Instruction, Op, Program, deeper};
use smallvec::SmallVec;
use std::collections::{HashMap, HashSet};

/// For each position in a list of values, whether that use is the value's last on its path.
/// Of repeats, only the final one is.
pub type LastUses = SmallVec<[bool; 8]>;

/// Mirrors a `Block`. On every path, each value has exactly one last use or one place where it dies.
#[derive(Debug, Default)]
pub struct BlockLiveness {
    /// Parameters that are never read, and values that only the other branch needs.
    pub dead_on_entry: Vec<Id>,
    pub instructions: Vec<Liveness>,
    pub last_results: LastUses,
}

/// Mirrors an `Instruction`.
#[derive(Debug)]
pub struct Liveness {
    pub last_args: LastUses,
    /// Results that are never read, and outer values that a loop's body was the last to need.
    pub dead_after: Ids,
    pub blocks: Vec<BlockLiveness>,
}

impl BlockLiveness {
    /// The program must verify.
    pub fn of(function: &Function, program: &Program) -> Self {
        let mut walk =
            Walk { program, depths: HashMap::new(), live: HashSet::new(), held: Vec::new() };
        walk.record_depths(&function.body, 0);
        walk.block(&function.body).0
    }
}

/// Goes backwards, so the first use that it meets is the last to run.
struct Walk<'a> {
    program: &'a Program,
    /// How many loops are around the definition of each value that is tracked.
    depths: HashMap<Id, usize>,
    live: HashSet<Id>,
    /// For each loop around the walk, the values from just outside it that must outlast it.
    held: Vec<Ids>,
}

impl Walk<'_> {
    fn record_depths(&mut self, block: &Block, depth: usize) {
        let results = block.instructions.iter().flat_map(|instruction| &instruction.results);
        let tracked = block.params.iter().chain(results);
        let tracked = tracked.filter(|&&id| !self.program.ty(id).is_scalar());
        self.depths.extend(tracked.map(|&id| (id, depth)));
        for instruction in &block.instructions {
            let depth = depth + usize::from(matches!(instruction.op, Op::Loop));
            for inner in &instruction.blocks {
                deeper(|| self.record_depths(inner, depth));
            }
        }
    }

    /// Also gives the outer values whose last use is inside the block, which it leaves dead.
    fn block(&mut self, block: &Block) -> (BlockLiveness, Vec<Id>) {
        let mut ended = Vec::new();
        let last_results = self.uses(&block.results, &mut ended);
        let backwards = block.instructions.iter().rev();
        let mut instructions: Vec<_> =
            backwards.map(|instruction| self.instruction(instruction, &mut ended)).collect();
        instructions.reverse();
        let dead_on_entry = self.definitions(&block.params).into_vec();
        ended.retain(|id| self.live.remove(id));
        (BlockLiveness { dead_on_entry, instructions, last_results }, ended)
    }

    fn instruction(&mut self, instruction: &Instruction, ended: &mut Vec<Id>) -> Liveness {
        let mut dead_after = self.definitions(&instruction.results);
        let blocks = match &instruction.blocks[..] {
            [body] => {
                self.held.push(Ids::new());
                let (body, _) = deeper(|| self.block(body));
                let held = self.held.pop().unwrap_or_default();
                ended.extend(&held);
                dead_after.extend(held);
                vec![body]
            }
            [then, otherwise] => {
                let (mut then, in_then) = deeper(|| self.block(then));
                let (mut otherwise, in_otherwise) = deeper(|| self.block(otherwise));
                let shared: HashSet<_> = in_otherwise.iter().collect();
                otherwise.dead_on_entry.extend(in_then.iter().filter(|id| !shared.contains(id)));
                self.live.extend(&in_then);
                then.dead_on_entry.extend(in_otherwise.iter().filter(|&&id| self.live.insert(id)));
                ended.extend(in_then.iter().chain(&then.dead_on_entry));
                vec![then, otherwise]
            }
            _ => Vec::new(),
        };
        Liveness { last_args: self.uses(&instruction.args, ended), dead_after, blocks }
    }

    /// Gives those that nothing reads.
    fn definitions(&mut self, ids: &[Id]) -> Ids {
        let unread = |id: &Id| self.depths.contains_key(id) && !self.live.remove(id);
        ids.iter().copied().filter(unread).collect()
    }

    fn uses(&mut self, ids: &[Id], ended: &mut Vec<Id>) -> LastUses {
        let mut last = LastUses::from_elem(false, ids.len());
        for (position, &id) in ids.iter().enumerate().rev() {
            let Some(&depth) = self.depths.get(&id) else { continue };
            if self.live.insert(id) {
                match self.held.get_mut(depth) {
                    Some(held) => held.push(id),
                    None => {
                        last[position] = true;
                        ended.push(id);
                    }
                }
            }
        }
        last
    }
}
