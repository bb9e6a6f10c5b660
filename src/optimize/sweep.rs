//! Brings together the instructions that can go through a tall matrix a block of rows at a time,
//! and puts a `Sweep` before them. Whether that pays is decided at each launch.
//!
//! As in `fuse`, groups stay open while the walk goes on. An instruction joins those whose rows it
//! reads, waits for one whose totals it reads, or closes those in its way and is tried again.

use super::role::{Role, is_view, touches_matrix};
use crate::ir::{Block, Effect, Effects, Id, Ids, Instruction, Op, Part, Parts, Program};
use crate::ir::{Routine, Sweep, Type};
use crate::value::DType;
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

/// These bound the time that one instruction can take.
const MAX_MEMBERS: usize = 64;
const MAX_WAITING: usize = 64;
const MAX_OPEN: usize = 8;
/// Work that is known to have fewer rows is never cut into blocks.
const FEWEST_ROWS: i64 = 32;

pub fn run(program: &mut Program) {
    let (mut transposes, mut terms) = (HashMap::new(), HashSet::new());
    for function in &program.functions {
        function.body.walk(&mut |instruction| match instruction.op {
            Op::Transpose => _ = transposes.insert(instruction.results[0], instruction.args[0]),
            Op::Kernel(ref kernel) => {
                let args = instruction.args.iter().enumerate();
                terms.extend(args.filter(|(at, _)| kernel.adds(*at).is_some()).map(|(_, &id)| id));
            }
            _ => {}
        });
    }
    let (uses, effects) = (program.use_counts(), Effects::new(program));
    let facts = Facts { uses, effects, transposes, terms };
    program.rewrite_bodies(|program, body| {
        body.each_block_mut(|block| Planner::rearrange(block, program, &facts));
    });
}

struct Facts {
    uses: Vec<u32>,
    effects: Effects,
    /// What each transpose was made from.
    transposes: HashMap<Id, Id>,
    /// What a kernel does nothing with but add to another matrix.
    terms: HashSet<Id>,
}

#[derive(Default)]
struct Group {
    /// The position of each, and what it needs of its operands.
    members: Vec<(usize, Parts)>,
    /// The matrices from outside whose rows it reads.
    sources: Vec<Id>,
    /// Pure instructions that need the whole of a result, directly or not.
    waiting: Vec<usize>,
    may_fail: bool,
}

/// Names an open group: the position of its last member.
type Key = usize;

struct Planner<'a> {
    program: &'a Program,
    facts: &'a Facts,
    instructions: Vec<Option<Instruction>>,
    /// Taking the earliest first means that whatever an instruction reads has been placed.
    queue: BinaryHeap<Reverse<usize>>,
    groups: BTreeMap<Key, Group>,
    /// The values that are not computed yet, with the part of each that its group has.
    pending: HashMap<Id, (Key, Part)>,
    placed: Vec<Instruction>,
}

impl<'a> Planner<'a> {
    fn rearrange(block: &mut Block, program: &'a Program, facts: &'a Facts) {
        let instructions: Vec<_> = block.instructions.drain(..).map(Some).collect();
        let queue = (0..=instructions.len()).map(Reverse).collect();
        let (groups, pending, placed) = Default::default();
        let mut planner = Self { program, facts, instructions, queue, groups, pending, placed };
        while let Some(Reverse(index)) = planner.queue.pop() {
            if let Err(key) = planner.place(index) {
                planner.close(key);
                planner.queue.push(Reverse(index));
            }
        }
        block.instructions = planner.placed;
    }

    /// Fails with a group that must run first.
    fn place(&mut self, index: usize) -> Result<(), Key> {
        let Some(Some(instruction)) = self.instructions.get(index) else {
            return self.close_any(|_, _| true);
        };
        let parts = self.parts(instruction);
        if parts.is_none() && self.is_barrier(instruction) {
            self.close_any(|_, _| true)?;
        }
        let is_pure = instruction.effect(self.program) == Effect::Pure;
        let (mut joined, mut awaited) = (Vec::new(), Vec::new());
        for (at, id) in reads(instruction).iter().enumerate() {
            let Some(&(key, part)) = self.pending.get(id) else { continue };
            let fits = part.is_tall() && parts.as_ref().is_some_and(|parts| parts[at] == part);
            if fits { &mut joined } else { &mut awaited }.push(key);
        }
        if let Some(&key) = awaited.first() {
            let group = self.groups.get_mut(&key).expect("a pending value's group is open");
            let is_alone = joined.is_empty() && awaited.iter().all(|&other| other == key);
            if !(is_pure && is_alone && group.waiting.len() < MAX_WAITING) {
                return Err(key);
            }
            group.waiting.push(index);
            self.pending.extend(instruction.results.iter().map(|&id| (id, (key, Part::All))));
            return Ok(());
        }
        match parts.filter(|_| !(is_view(&instruction.op) && joined.is_empty())) {
            Some(parts) => self.join(index, parts, joined),
            None => {
                self.close_any(|_, group| group.may_fail && !is_pure)?;
                self.placed.extend(self.instructions[index].take());
                Ok(())
            }
        }
    }

    fn close_any(&self, test: impl Fn(Key, &Group) -> bool) -> Result<(), Key> {
        self.groups.iter().find(|(key, group)| test(**key, group)).map_or(Ok(()), |at| Err(*at.0))
    }

    /// A branch that only checks sizes is none.
    fn is_barrier(&self, instruction: &Instruction) -> bool {
        let is_check = |inner: &Instruction| {
            !touches_matrix(inner, self.program) && inner.effect(self.program) < Effect::Effectful
        };
        match instruction.op {
            Op::If => !instruction.blocks.iter().flat_map(|at| &at.instructions).all(is_check),
            Op::Kernel(_) => instruction.updates_region(),
            _ => Role::of(instruction, self.program) == Role::Barrier,
        }
    }

    /// What it needs of its operands, if it may be a member.
    fn parts(&self, instruction: &Instruction) -> Option<Parts> {
        let Instruction { op, args, results, .. } = instruction;
        let pending = |at: usize| Some(self.pending.get(args.get(at)?)?.1);
        let size = |id: Id, axis: usize| match self.program.ty(id) {
            Type::Matrix(_, sizes) => Some(&sizes[axis]),
            _ => None,
        };
        let is_few = |id, axis| size(id, axis)?.constant().filter(|&rows| rows < FEWEST_ROWS);
        let turned = match (op, pending(0), pending(1)) {
            // These would repeat their preparation in every block, or append in place.
            (Op::Routine(Routine::IsIn | Routine::SearchSorted), ..)
            | (Op::Routine(Routine::Lstsq | Routine::JoinCols), ..) => return None,
            // Each block's share of this would be as large as the operand.
            (Op::Routine(Routine::MatMul), Some(Part::Columns), _)
                if size(args[0], 0).zip(size(args[0], 1)).is_some_and(|(a, b)| a.same(b)) =>
            {
                false
            }
            (_, Some(first @ (Part::Rows | Part::Columns)), _) => first == Part::Columns,
            // A product that is only added to a matrix goes with the rows of that.
            (Op::Routine(Routine::MatMul), _, None)
                if self.facts.terms.contains(&results[0]) && is_few(results[0], 0).is_none() =>
            {
                false
            }
            _ => self.facts.transposes.contains_key(args.first()?),
        };
        let matrices: Vec<_> = args.iter().map(|&id| self.program.ty(id).is_matrix()).collect();
        let parts = Part::of_operands(op, &matrices, turned)?;
        let holds = args.iter().zip(&parts).all(|(&id, part)| match *part {
            Part::Rows => is_few(id, 0).is_none(),
            Part::Columns => is_few(id, 1).is_none(),
            Part::Count if matches!(op, Op::Slice) => {
                size(args[0], 0).zip(size(results[0], 0)).is_some_and(|(all, own)| all.same(own))
            }
            part => self.facts.effects.suits(id, part),
        });
        holds.then_some(parts)
    }

    fn join(&mut self, index: usize, parts: Parts, mut keys: Vec<Key>) -> Result<(), Key> {
        let instruction = self.instruction(index);
        let outside = instruction.args.iter().zip(&parts);
        let outside = outside.filter(|(id, _)| !self.pending.contains_key(id));
        let sources: Vec<Id> = outside
            .filter_map(|(id, part)| match part {
                Part::Rows => Some(*id),
                Part::Columns => self.facts.transposes.get(id).copied(),
                _ => None,
            })
            .collect();
        let shares = |group: &Group| group.sources.iter().any(|id| sources.contains(id));
        keys.extend(self.groups.iter().filter(|(_, group)| shares(group)).map(|(key, _)| key));
        keys.sort_unstable();
        keys.dedup();

        let may_fail = instruction.effect(self.program) != Effect::Pure;
        let members: usize = keys.iter().map(|key| self.groups[key].members.len()).sum();
        self.close_any(|key, group| match keys.contains(&key) {
            true => members >= MAX_MEMBERS,
            false => may_fail && group.may_fail || keys.is_empty() && self.groups.len() >= MAX_OPEN,
        })?;
        let members = vec![(index, parts)];
        let mut group = Group { members, sources, waiting: Vec::new(), may_fail };
        for other in keys.iter().filter_map(|key| self.groups.remove(key)) {
            group.members.extend(other.members);
            group.sources.extend(other.sources);
            group.waiting.extend(other.waiting);
            group.may_fail |= other.may_fail;
        }
        group.members.sort_by_key(|member| member.0);
        let pending: Vec<_> = self.results(&group).collect();
        self.pending.extend(pending.into_iter().map(|(id, part)| (id, (index, part))));
        self.groups.insert(index, group);
        Ok(())
    }

    fn instruction(&self, index: usize) -> &Instruction {
        self.instructions[index].as_ref().expect("it is not placed yet")
    }

    fn results(&self, group: &Group) -> impl Iterator<Item = (Id, Part)> {
        let own = group.members.iter().flat_map(|(index, parts)| {
            let Instruction { op, results, .. } = self.instruction(*index);
            results.iter().copied().zip(Part::of_results(op, parts[0]))
        });
        let later = group.waiting.iter().flat_map(|&index| &self.instruction(index).results);
        own.chain(later.map(|&id| (id, Part::All)))
    }

    fn close(&mut self, key: Key) {
        let Some(group) = self.groups.remove(&key) else { return };
        for (id, _) in Vec::from_iter(self.results(&group)) {
            self.pending.remove(&id);
        }
        self.queue.extend(group.waiting.into_iter().map(Reverse));
        let take = |(index, parts): (usize, _)| Some((self.instructions[index].take()?, parts));
        let members: Vec<(Instruction, Parts)> =
            group.members.into_iter().filter_map(take).collect();
        // On its own, an instruction is swept at its launch if need be, but no iota is known there.
        if members.iter().filter(|(member, _)| !is_view(&member.op)).count() > 1
            || members.iter().any(|(_, parts)| parts.contains(&Part::Positions))
        {
            self.placed.push(self.describe(&members));
        }
        self.placed.extend(members.into_iter().map(|(member, _)| member));
    }

    fn describe(&self, members: &[(Instruction, Parts)]) -> Instruction {
        let results: Vec<Id> = members.iter().flat_map(|(at, _)| at.results.clone()).collect();
        let operands = |(member, parts): &(Instruction, Parts)| {
            Vec::from_iter(member.args.iter().copied().zip(parts.iter().copied()))
        };
        let all: Vec<(Id, Part)> = members.iter().flat_map(operands).collect();
        let mut seen = HashSet::new();
        let is_new_input =
            |operand: &(Id, Part)| !results.contains(&operand.0) && seen.insert(*operand);
        let inputs: Vec<(Id, Part)> = all.iter().copied().filter(is_new_input).collect();
        let slot = |operand: (Id, Part)| {
            let result = results.iter().position(|&id| id == operand.0);
            (result.map(|at| inputs.len() + at)).or(inputs.iter().position(|&own| own == operand))
        };

        let (args, parts): (Ids, Parts) = inputs.iter().copied().unzip();
        let mut sweep = Sweep::new(&parts);
        for member in members {
            let dtype = member.0.results.last().and_then(|&id| self.program.ty(id).dtype());
            let slots = operands(member).into_iter().filter_map(slot).collect();
            sweep.push(member.0.op.clone(), slots, dtype.unwrap_or(DType::F64));
        }
        let escapes = |id: Id| {
            self.facts.uses[id.index()] as usize > all.iter().filter(|own| own.0 == id).count()
        };
        let outputs = (0..results.len()).filter(|&at| escapes(results[at]));
        let sweep = sweep.giving(outputs.map(|at| inputs.len() + at).collect());
        Instruction::new(Op::Sweep(sweep.into()), &args, &[], members[0].0.site.clone())
    }
}

/// Its operands, and then what its blocks read from around it.
fn reads(instruction: &Instruction) -> Vec<Id> {
    let inner = instruction.blocks.iter().filter(|_| matches!(instruction.op, Op::If));
    let inner = inner
        .flat_map(|block| block.instructions.iter().flat_map(|at| &at.args).chain(&block.results));
    instruction.args.iter().chain(inner).copied().collect()
}
