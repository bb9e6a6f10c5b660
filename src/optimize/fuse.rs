//! Gathers elementwise work, and the aggregates and updates that end it, into kernels.
//!
//! A walk over each block keeps some groups open, each a future kernel. An instruction joins the
//! groups of its operands, waits for one, or closes those in its way and is tried again. Only pure
//! instructions are held back, so errors keep their order.

use super::kernel;
use super::role::{Role, is_view, touches_matrix};
use crate::ir::{Block, Effect, Id, Instruction, Op, Program};
use crate::ops::UpdateOp;
use smallvec::{SmallVec, smallvec};
use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap, HashMap, HashSet};

const MAX_MEMBERS: usize = 96;
const MAX_INPUTS: usize = 16;
/// These two bound the time that one instruction can take.
const MAX_WAITING: usize = 64;
const MAX_OPEN: usize = 32;
/// How many results of routines a group may hold in memory while another is made.
const MAX_HELD: usize = 2;

pub fn run(program: &mut Program) {
    let uses = program.use_counts();
    program
        .rewrite_bodies(|program, body| body.each_block_mut(|block| fuse(block, program, &uses)));
}

fn fuse(block: &mut Block, program: &Program, uses: &[u32]) {
    let steps = Planner::plan(&block.instructions, program);
    let mut source: Vec<_> = block.instructions.drain(..).map(Some).collect();
    for step in steps {
        let members: Vec<_> = step.iter().filter_map(|&index| source[index].take()).collect();
        if !Role::of(&members[0], program).runs_in_kernel() {
            block.instructions.extend(members);
            continue;
        }
        let uses_inside =
            |id| members.iter().flat_map(|at| &at.args).filter(|&&arg| arg == id).count();
        let is_stored = |id: Id| uses[id.index()] as usize > uses_inside(id);
        block.instructions.push(kernel::build(&members, program, is_stored));
    }
}

/// The positions of one instruction, or of a kernel's members.
type Step = SmallVec<[usize; 1]>;

#[derive(Default)]
struct Group {
    members: Vec<usize>,
    /// The matrices that it reads, which all have its shape.
    inputs: Vec<Id>,
    has_aggregate: bool,
    /// Pure instructions that need its aggregates, directly or not.
    waiting: Vec<usize>,
    delays_matrix_work: bool,
}

impl Group {
    fn absorb(&mut self, other: Group) {
        self.members.extend(other.members);
        other.inputs.into_iter().for_each(|input| self.read(input));
        self.has_aggregate |= other.has_aggregate;
        self.waiting.extend(other.waiting);
        self.delays_matrix_work |= other.delays_matrix_work;
    }

    fn read(&mut self, input: Id) {
        if !self.inputs.contains(&input) {
            self.inputs.push(input);
        }
    }
}

fn fit(groups: &[&Group]) -> bool {
    let inputs: HashSet<_> = groups.iter().flat_map(|group| &group.inputs).collect();
    inputs.len() <= MAX_INPUTS
        && groups.iter().map(|group| group.members.len()).sum::<usize>() <= MAX_MEMBERS
}

/// Names an open group: the position of its first member.
type Key = usize;

/// A value that is not yet computed.
#[derive(Clone, Copy)]
enum Pending {
    /// It can be read inside the group.
    Node(Key),
    /// It exists only after the group has run.
    After(Key),
}

/// A group that must run before an instruction can be placed.
struct Close {
    key: Key,
    /// Whether the groups that could share its pass have nothing more to wait for.
    all_siblings: bool,
}

fn close_first(key: Option<Key>) -> Result<(), Close> {
    key.map_or(Ok(()), |key| Err(Close { key, all_siblings: false }))
}

struct Planner<'a> {
    instructions: &'a [Instruction],
    program: &'a Program,
    /// Taking the earliest first means that whatever an instruction reads has been placed.
    queue: BinaryHeap<Reverse<usize>>,
    groups: BTreeMap<Key, Group>,
    pending: HashMap<Id, Pending>,
    routine_results: HashSet<Id>,
    products: HashSet<Id>,
    /// For each view made in this block, the matrix whose buffer it may share.
    bases: HashMap<Id, Id>,
    steps: Vec<Step>,
}

impl<'a> Planner<'a> {
    fn plan(instructions: &'a [Instruction], program: &'a Program) -> Vec<Step> {
        let mut planner = Planner {
            instructions,
            program,
            queue: (0..=instructions.len()).map(Reverse).collect(),
            groups: BTreeMap::new(),
            pending: HashMap::new(),
            routine_results: HashSet::new(),
            products: HashSet::new(),
            bases: HashMap::new(),
            steps: Vec::new(),
        };
        while let Some(Reverse(index)) = planner.queue.pop() {
            let is_end = index == instructions.len();
            let placed = if is_end { planner.none_open() } else { planner.place(index) };
            if let Err(Close { key, all_siblings }) = placed {
                planner.close(key, all_siblings);
                planner.queue.push(Reverse(index));
            }
        }
        planner.steps
    }

    fn place(&mut self, index: usize) -> Result<(), Close> {
        let instruction = &self.instructions[index];
        let role = Role::of(instruction, self.program);
        if role == Role::Barrier {
            self.none_open()?;
        }
        let (mut open, mut awaited) = (Vec::new(), None);
        for pending in instruction.args.iter().filter_map(|arg| self.pending.get(arg)) {
            match *pending {
                Pending::Node(key) if !open.contains(&key) => open.push(key),
                Pending::Node(_) => {}
                Pending::After(key) => awaited = awaited.or(Some(key)),
            }
        }
        if let Some(key) = awaited {
            let can_wait = open.is_empty() && instruction.effect(self.program) == Effect::Pure;
            return self.wait(index, key, can_wait);
        }
        if role.runs_in_kernel() {
            return self.join(index, role, &open);
        }
        close_first(open.first().copied())?;
        if let Op::Routine(routine) = instruction.op {
            self.products.extend(instruction.results.iter().filter(|_| routine.is_product()));
            close_first(self.find(|group| self.holds_memory(group)))?;
            self.routine_results.extend(&instruction.results);
        }
        if is_view(&instruction.op) {
            self.bases.insert(instruction.results[0], self.base(instruction.args[0]));
        }
        self.steps.push(smallvec![index]);
        Ok(())
    }

    fn base(&self, matrix: Id) -> Id {
        self.bases.get(&matrix).copied().unwrap_or(matrix)
    }

    fn find(&self, test: impl Fn(&Group) -> bool) -> Option<Key> {
        self.groups.iter().find(|(_, group)| test(group)).map(|(key, _)| *key)
    }

    fn none_open(&self) -> Result<(), Close> {
        close_first(self.find(|group| group.delays_matrix_work))?;
        self.find(|_| true).map_or(Ok(()), |key| Err(Close { key, all_siblings: true }))
    }

    /// Whether running a group now would free the results of routines that it reads.
    fn holds_memory(&self, group: &Group) -> bool {
        let held = group.inputs.iter().filter(|id| self.routine_results.contains(id)).count();
        held > if group.has_aggregate { 0 } else { MAX_HELD }
    }

    fn wait(&mut self, index: usize, key: Key, can_wait: bool) -> Result<(), Close> {
        let instruction = &self.instructions[index];
        match self.groups.get_mut(&key) {
            Some(group) if can_wait && group.waiting.len() < MAX_WAITING => {
                group.waiting.push(index);
                group.delays_matrix_work |= touches_matrix(instruction, self.program);
                self.pending
                    .extend(instruction.results.iter().map(|&id| (id, Pending::After(key))));
                Ok(())
            }
            _ => close_first(Some(key)),
        }
    }

    fn join(&mut self, index: usize, role: Role, open: &[Key]) -> Result<(), Close> {
        let mut operands = &self.instructions[index].args[..];
        if role == Role::RegionUpdate {
            if let Some(Pending::Node(key)) = self.pending.get(&operands[0]) {
                return close_first(Some(*key));
            }
            operands = &operands[1..];
        }
        let writes = matches!(role, Role::WholeUpdate | Role::RegionUpdate);
        if writes {
            close_first(self.find(|group| group.delays_matrix_work))?;
        }
        let has_aggregate = role == Role::Aggregate;
        let mut own = Group { members: vec![index], has_aggregate, ..Group::default() };
        let is_input =
            |id: &&Id| self.program.ty(**id).is_matrix() && !self.pending.contains_key(id);
        operands.iter().filter(is_input).for_each(|&input| own.read(input));
        let parts: Vec<_> = open.iter().map(|key| &self.groups[key]).chain([&own]).collect();
        if !fit(&parts) {
            close_first(open.iter().copied().max_by_key(|key| self.groups[key].members.len()))?;
        }
        if open.is_empty() && self.groups.len() >= MAX_OPEN {
            close_first(self.find(|_| true))?;
        }
        open.iter().filter_map(|key| self.groups.remove(key)).for_each(|group| own.absorb(group));
        // On its own, `C += A @ B` can be one product.
        let adds_product = open.is_empty()
            && matches!(self.instructions[index].op, Op::Update(UpdateOp::Add | UpdateOp::Sub))
            && self.products.contains(&self.instructions[index].args[1]);
        if role == Role::WholeUpdate && !adds_product {
            self.absorb_siblings(&mut own, true);
        }
        if writes {
            // A read that sank past the write would make it copy.
            let target = self.base(self.instructions[index].args[0]);
            while let Some(key) =
                self.find(|at| at.inputs.iter().any(|&id| self.base(id) == target))
            {
                self.close(key, true);
            }
        }
        if role == Role::RegionUpdate || adds_product {
            self.emit(own);
        } else {
            self.keep_open(own);
        }
        Ok(())
    }

    fn keep_open(&mut self, group: Group) {
        let key = group.members.iter().copied().min().unwrap_or_default();
        for (position, &index) in group.members.iter().chain(&group.waiting).enumerate() {
            let instruction = &self.instructions[index];
            let is_node =
                position < group.members.len() && !matches!(instruction.op, Op::Aggregate(..));
            let pending = if is_node { Pending::Node(key) } else { Pending::After(key) };
            self.pending.extend(instruction.results.iter().map(|&id| (id, pending)));
        }
        self.groups.insert(key, group);
    }

    /// Takes in the groups that read one of the same matrices. Unless `all`, those without an
    /// aggregate stay open: their values may yet be consumed without being stored.
    fn absorb_siblings(&mut self, group: &mut Group, all: bool) {
        while let Some(key) = self.find(|other| {
            (all || other.has_aggregate)
                && other.inputs.iter().any(|input| group.inputs.contains(input))
                && fit(&[group, other])
        }) {
            self.groups.remove(&key).into_iter().for_each(|other| group.absorb(other));
        }
    }

    fn close(&mut self, key: Key, all_siblings: bool) {
        if let Some(mut group) = self.groups.remove(&key) {
            self.absorb_siblings(&mut group, all_siblings);
            self.emit(group);
        }
    }

    fn emit(&mut self, mut group: Group) {
        for &index in group.members.iter().chain(&group.waiting) {
            self.instructions[index].results.iter().for_each(|id| _ = self.pending.remove(id));
        }
        self.queue.extend(group.waiting.into_iter().map(Reverse));
        group.members.sort_unstable();
        self.steps.push(group.members.into());
    }
}
