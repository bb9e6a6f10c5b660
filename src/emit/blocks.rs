//! The function under construction: its open blocks, and the points to which checks may move.

use super::{Builder, Checked, Report, Requirement, SymbolKind, Test, Ty, Val};
use crate::ir::{Block, Id, Instruction, Op, Size};
use std::collections::{HashMap, HashSet};

/// Errors kept for one function; more would only bury the first.
const MAX_REPORTS: usize = 50;

/// When a block runs, given that the code before it has.
#[derive(Clone, Debug)]
pub enum Entry {
    Conditional,
    /// If the condition of a `while` holds.
    While,
    /// At least once, if this size is positive.
    IfPositive(Size),
}

#[derive(Debug)]
pub(super) struct OpenBlock {
    pub block: Block,
    pub entry: Entry,
    /// What has been required in it so far.
    pub established: HashSet<Test>,
    /// How many entries each mask chooses, so that two selections by one mask agree.
    pub mask_counts: HashMap<Id, Size>,
}

/// A point at which sizes have just become known.
#[derive(Debug)]
pub(super) struct Checkpoint {
    pub depth: usize,
    /// `None` is the head of a function or loop: what moves there is left to the code around it.
    pub position: Option<usize>,
    /// Every symbol in scope that is smaller than this is known there.
    pub known_before: Id,
}

#[derive(Debug)]
pub struct Frame {
    pub(super) blocks: Vec<OpenBlock>,
    pub(super) checkpoints: Vec<Checkpoint>,
    /// Whether any sizes have become known since the function started.
    has_checkpoint: bool,
    /// Each with the index of its checkpoint.
    pub(super) hoisted: Vec<(usize, Requirement)>,
    pub reports: Vec<Report>,
    /// The last point at which the script may have chosen to stop. No check moves above it.
    pub barrier: Option<Id>,
    /// The scalars that conditions have depended on. Named sizes among them may be equal.
    pub tested: HashSet<Id>,
    /// Whether a condition of unknown origin may have tested any size.
    pub tested_all: bool,
    /// Counts the instructions that are run for their effect.
    pub effects: usize,
    /// Whether the path being built has ended in an error or a call that never returns.
    pub stopped: bool,
    /// Whether the function has made a sparse matrix from its entries so far.
    pub(super) makes_sparse: bool,
}

/// What to go back to when a loop's body is checked again.
pub struct Snapshot {
    hoisted: usize,
    reports: usize,
    barrier: Option<Id>,
}

impl Default for Frame {
    fn default() -> Self {
        let mut frame = Self {
            blocks: Vec::new(),
            checkpoints: Vec::new(),
            has_checkpoint: false,
            hoisted: Vec::new(),
            reports: Vec::new(),
            barrier: None,
            tested: HashSet::new(),
            tested_all: false,
            effects: 0,
            stopped: false,
            makes_sparse: false,
        };
        frame.open(Block::default(), Entry::Conditional);
        frame
    }
}

impl Frame {
    pub(super) fn innermost(&mut self) -> &mut OpenBlock {
        self.blocks.last_mut().expect("a function's body is always open")
    }

    pub fn current(&mut self) -> &mut Block {
        &mut self.innermost().block
    }

    /// The first value of the innermost loop. Those made before it are the same on every turn.
    pub(super) fn loop_start(&self) -> Option<Id> {
        self.blocks[1..].iter().rev().find_map(|open| open.block.params.first().copied())
    }

    pub fn depth(&self) -> usize {
        self.blocks.len()
    }

    /// Makes `block` the one that instructions are added to.
    pub fn open(&mut self, block: Block, entry: Entry) {
        self.blocks.push(OpenBlock {
            block,
            entry,
            established: HashSet::new(),
            mask_counts: HashMap::new(),
        });
    }

    pub fn report(&mut self, report: Report) {
        let errors =
            self.reports.iter().filter(|known| known.is_error() == report.is_error()).count();
        if errors < MAX_REPORTS && !self.reports.iter().any(|known| known.repeats(&report)) {
            self.reports.push(report);
        }
    }

    pub fn snapshot(&self) -> Snapshot {
        Snapshot { hoisted: self.hoisted.len(), reports: self.reports.len(), barrier: self.barrier }
    }

    pub fn restore(&mut self, snapshot: &Snapshot) {
        self.hoisted.truncate(snapshot.hoisted);
        self.reports.truncate(snapshot.reports);
        self.barrier = snapshot.barrier;
    }
}

impl Builder<'_> {
    /// Marks that sizes have just become known, so later checks of them are made here.
    pub fn checkpoint(&mut self) {
        self.frame.has_checkpoint = true;
        let position = Some(self.frame.current().instructions.len());
        let checkpoint =
            Checkpoint { depth: self.frame.depth(), position, known_before: self.next_id() };
        self.frame.checkpoints.push(checkpoint);
    }

    /// Marks the head of a function or of a loop's body, once its parameters exist.
    pub fn head_checkpoint(&mut self) {
        let checkpoint =
            Checkpoint { depth: self.frame.depth(), position: None, known_before: self.next_id() };
        self.frame.checkpoints.push(checkpoint);
    }

    /// Marks that the script may have stopped on purpose by now. Checks move up only this far.
    pub fn barrier(&mut self) {
        // A value of its own tells the checkpoints before the barrier from those after it.
        self.frame.barrier = Some(self.program.new_value(crate::ir::Type::Bool));
        if self.frame.has_checkpoint {
            self.checkpoint();
        }
    }

    /// Ends the innermost block, and places the checks that moved to its checkpoints.
    pub fn close(&mut self) -> Block {
        let depth = self.frame.depth();
        while let Some(&Checkpoint { position: Some(position), depth: own, .. }) =
            self.frame.checkpoints.last()
            && own == depth
        {
            let index = self.frame.checkpoints.len() - 1;
            let known_before = self.frame.checkpoints[index].known_before;
            self.frame.checkpoints.pop();
            let moved: Vec<_> = self.frame.hoisted.extract_if(.., |(at, _)| *at == index).collect();
            if !moved.is_empty() {
                let later = self.frame.current().instructions.split_off(position);
                moved
                    .iter()
                    .for_each(|(_, requirement)| self.emit_early(requirement, known_before));
                self.frame.current().instructions.extend(later);
            }
        }
        self.frame.blocks.pop().expect("each block is closed once").block
    }

    /// What has moved up to the head of the function or loop that has just been closed.
    pub fn take_head_requirements(&mut self) -> Vec<Requirement> {
        self.frame.checkpoints.pop();
        let head = self.frame.checkpoints.len();
        self.frame
            .hoisted
            .extract_if(.., |(at, _)| *at == head)
            .map(|(_, requirement)| requirement)
            .collect()
    }

    /// Adds to the end of a closed block.
    pub fn extend<T>(&mut self, block: &mut Block, add: impl FnOnce(&mut Self) -> T) -> T {
        self.frame.open(std::mem::take(block), Entry::Conditional);
        let result = add(self);
        *block = self.close();
        result
    }

    /// Emits an `if` or a loop, whose results are the leaves of `types`.
    pub fn emit_nested(
        &mut self,
        op: Op,
        args: &[Id],
        blocks: Vec<Block>,
        types: &[Ty],
    ) -> Vec<Val> {
        let results: Vec<_> = types.iter().map(|ty| self.new_values(ty.leaves())).collect();
        let all: Vec<_> = results.iter().flatten().copied().collect();
        self.push(Instruction { blocks, ..Instruction::new(op, args, &all, self.span.into()) });
        types
            .iter()
            .zip(&results)
            .map(|(ty, ids)| self.instantiate(ty, ids, SymbolKind::Merged))
            .collect()
    }

    /// A choice made as the script runs, between two values whose types can meet.
    pub fn choose(
        &mut self,
        condition: &Val,
        mut branch: impl FnMut(&mut Self, bool) -> Checked<Val>,
    ) -> Checked<Val> {
        if let Ty::Bool(Some(taken)) = condition.ty {
            return branch(self, taken);
        }
        let first = self.next_id();
        let [mut yes, mut no] = [Block::default(), Block::default()];
        let a = self.extend(&mut yes, |b| branch(b, true))?;
        let b = self.extend(&mut no, |b| branch(b, false))?;
        let Some(ty) = a.ty.forget_from(first).meet(&b.ty.forget_from(first)) else {
            return self.mistyped(&b, &self.describe(&a.ty));
        };
        for (block, val) in [(&mut yes, a), (&mut no, b)] {
            block.results = self.extend(block, |b| b.coerce(&val, &ty)).to_vec();
        }
        Ok(self.emit_nested(Op::If, &[condition.id()], vec![yes, no], &[ty]).remove(0))
    }
}
