//! Goes through a block from its end, and emits the code that moves adjoints towards its start.
//!
//! A value has one running total, which is handed into branches, loops and calls, so the adjoint
//! of reading one entry adds to one entry. A value with no total yet has an adjoint of 0, which is
//! only spelled out where a block must yield it.

use super::activity::has_slope;
use super::emitter::{Emitter, ids};
use super::rules::{self, Step};
use super::split::{Key, Splitter};
use super::tape;
use super::val::Val;
use crate::ir::{Block, Derivative, FunctionId, Id, Instruction, Op, Type, deeper};
use crate::ops::Axis;
use std::cell::Cell;
use std::collections::{HashMap, HashSet};
use std::iter::successors;

/// Forward values, each with an adjoint.
type Adjoints<'e> = [(Id, Val<'e>)];

pub struct Sweep<'a, 'e> {
    splitter: &'a mut Splitter<'e>,
    emitter: &'e Emitter,
    active: HashSet<Id>,
    totals: HashMap<Id, Val<'e>>,
    /// The instruction behind each list item and view that the current block makes.
    sources: HashMap<Id, Instruction>,
}

impl<'a, 'e> Sweep<'a, 'e> {
    pub fn new(splitter: &'a mut Splitter<'e>, active: HashSet<Id>) -> Self {
        let (totals, sources) = Default::default();
        Self { emitter: splitter.emitter, splitter, active, totals, sources }
    }

    /// The block that starts from `totals`, adds `seeds`, and yields the totals of `wanted`. It
    /// reads values of `forward`, which gains what the backward pass needs from it.
    pub fn reverse(
        &mut self,
        forward: &mut Block,
        params: &[Val],
        totals: &Adjoints<'e>,
        seeds: &Adjoints<'e>,
        wanted: &[Id],
    ) -> Block {
        let emitter = self.emitter;
        let (site, ahead) = (emitter.site.borrow().clone(), emitter.ahead.take());
        let is_part =
            |op: &Op| matches!(op, Op::Item | Op::Slice | Op::Transpose | Op::Reshape { .. });
        let parts = forward.instructions.iter().filter(|at| is_part(&at.op));
        let sources = parts.map(|at| (at.results[0], at.clone())).collect();
        let outer_sources = std::mem::replace(&mut self.sources, sources);
        let mut reversed = Vec::new();
        let backward = emitter.block(params, || {
            self.totals.extend(totals.iter().copied());
            seeds.iter().for_each(|&(id, seed)| self.add(id, seed));
            while let Some(mut instruction) = forward.instructions.pop() {
                emitter.site.replace(instruction.site.clone());
                self.instruction(&mut instruction);
                let reads_result =
                    |at: &Instruction| at.args.iter().any(|id| instruction.results.contains(id));
                let (after, before): (Vec<_>, Vec<_>) =
                    emitter.ahead.take().into_iter().partition(reads_result);
                reversed.extend(after.into_iter().rev());
                reversed.push(instruction);
                reversed.extend(before.into_iter().rev());
            }
            emitter.site.replace(site);
            wanted.iter().map(|&id| self.take(id)).collect()
        });
        self.sources = outer_sources;
        forward.instructions = emitter.ahead.replace(ahead);
        forward.instructions.extend(reversed.into_iter().rev());
        emitter.measure(forward);
        backward
    }

    fn take(&mut self, id: Id) -> Val<'e> {
        self.totals.remove(&id).unwrap_or_else(|| self.emitter.val(id).zeros())
    }

    /// A scalar that stood for every entry of a matrix gets the sum of their adjoints.
    fn add(&mut self, id: Id, mut adjoint: Val<'e>) {
        if !self.active.contains(&id) {
            return;
        }
        let ty = self.emitter.val(id).ty();
        if ty == Type::Float && adjoint.is_matrix() {
            adjoint = adjoint.sum(Axis::Whole);
        }
        let total = self.totals.get(&id).map_or(adjoint, |&total| rules::plus(total, adjoint));
        self.totals.insert(id, total);
    }

    fn instruction(&mut self, instruction: &mut Instruction) {
        let seeds: Vec<_> = instruction.results.iter().map(|id| self.totals.remove(id)).collect();
        if seeds.iter().all(Option::is_none) {
            return;
        }
        match instruction.op {
            Op::If => deeper(|| self.branch(instruction, &seeds)),
            Op::Loop => deeper(|| self.repeat(instruction, &seeds)),
            Op::Call(callee) => self.call(instruction, callee, &seeds),
            Op::Get | Op::Slice | Op::Item => self.read(instruction.clone(), seeds),
            _ => self.plain(instruction, &seeds),
        }
    }

    /// Treats a read of a view as one of what it views, so that the view needs no total of its own.
    fn read(&mut self, mut read: Instruction, mut seeds: Vec<Option<Val<'e>>>) {
        while let Some(view) = self.sources.get(&read.args[0]) {
            let vals = |ids: &[Id]| ids.iter().map(|&id| self.emitter.val(id)).collect::<Vec<_>>();
            let mut place = vals(&read.args[1..]);
            match (&read.op, &view.op) {
                (_, Op::Item) => break,
                (Op::Get, op) => {
                    place = rules::viewed_entry(op, &vals(&view.args), place[0], place[1]).into()
                }
                (_, Op::Transpose) => {
                    place.rotate_left(3);
                    seeds[0] = seeds[0].map(Val::t);
                }
                _ => break,
            }
            read.args = [&view.args[..1], &ids(&place)].concat().into();
        }
        self.with_total(read.args[0], &mut |sweep| sweep.plain(&read, &seeds));
    }

    /// Lends a list's item its part of the list's total while `read` adds to it, so that the
    /// adjoint of `xs[k][i]` does not cost the size of `xs[k]`.
    fn with_total(&mut self, item: Id, read: &mut dyn FnMut(&mut Self)) {
        let source = |id: &Id| self.sources.get(id).filter(|at| matches!(at.op, Op::Item));
        let mut holders = successors(Some(item), |id| Some(source(id)?.args[0]));
        if holders.find(|id| self.totals.contains_key(id)).is_none_or(|holder| holder == item) {
            return read(self);
        }
        let [list, index] = [0, 1].map(|k| self.emitter.val(self.sources[&item].args[k]));
        self.with_total(list.id, &mut |sweep| {
            let gap = sweep.emitter.val(item).placeholder();
            let [rest, part] = rules::swap(sweep.take(list.id), index, gap);
            sweep.totals.insert(item, part);
            read(sweep);
            let [whole, _] = rules::swap(rest, index, sweep.take(item));
            sweep.totals.insert(list.id, whole);
        });
    }

    fn plain(&mut self, instruction: &Instruction, seeds: &[Option<Val<'e>>]) {
        let Instruction { op, args, results, .. } = instruction;
        let vals = |ids: &[Id]| ids.iter().map(|&id| self.emitter.val(id)).collect::<Vec<_>>();
        let is_active = |k| has_slope(instruction, k) && self.active.contains(&args[k]);
        let step = Step {
            args: &vals(args),
            results: &vals(results),
            seeds,
            active: &(0..args.len()).map(is_active).collect::<Vec<_>>(),
            total: Cell::new(self.totals.remove(&args[0])),
        };
        let adjoints = rules::adjoints(op, &step);
        self.totals.extend(step.total.get().map(|total| (args[0], total)));
        let Some(adjoints) = adjoints else {
            // Carrying on finds the other instructions that have no rule.
            args.iter().for_each(|&arg| self.add(arg, self.emitter.val(arg)));
            return self.splitter.refuse(instruction);
        };
        for (k, adjoint) in adjoints.into_iter().enumerate().filter(|(k, _)| step.active[*k]) {
            self.add(args[k], adjoint);
        }
    }

    /// The values from outside an instruction's blocks whose totals change inside them.
    fn inputs(&self, instruction: &Instruction) -> Vec<Id> {
        let (mut inputs, program) = (Vec::new(), self.emitter.program.borrow());
        for block in &instruction.blocks {
            let flows = self.splitter.dependence.flows_in(block, &program);
            let inside = flows.into_iter().filter(|(_, to)| self.active.contains(to));
            let sources: HashSet<_> =
                inside.map(|(from, _)| from).chain(block.results.iter().copied()).collect();
            let changes = |id: &Id| self.active.contains(id) && sources.contains(id);
            inputs.extend(block.free_values().into_iter().filter(changes));
        }
        inputs.sort_unstable();
        inputs.dedup();
        inputs
    }

    fn branch(&mut self, branch: &mut Instruction, seeds: &[Option<Val<'e>>]) {
        let (emitter, inputs) = (self.emitter, self.inputs(branch));
        let totals: Vec<_> = inputs.iter().filter_map(|id| self.totals.remove_entry(id)).collect();
        let sides = [0, 1].map(|side| {
            let forward = &mut branch.blocks[side];
            let yielded = forward.results.iter().zip(seeds);
            let seeds: Vec<_> = yielded.filter_map(|(&id, &seed)| Some((id, seed?))).collect();
            let mut backward = self.reverse(forward, &[], &totals, &seeds, &inputs);
            tape::export(emitter, branch, side, &mut backward);
            backward
        });
        let results: Vec<_> = inputs.iter().map(|&id| emitter.val(id).fresh()).collect();
        emitter.push(Op::If, &branch.args, &ids(&results), sides.into());
        self.totals.extend(inputs.into_iter().zip(results));
    }

    fn repeat(&mut self, repeat: &mut Instruction, seeds: &[Option<Val<'e>>]) {
        let (emitter, inputs) = (self.emitter, self.inputs(repeat));
        let body = &mut repeat.blocks[0];
        let slots: Vec<_> = (0..seeds.len())
            .filter(|&k| seeds[k].is_some() || self.active.contains(&body.params[1 + k]))
            .collect();
        let seed = |&k: &usize| seeds[k].unwrap_or_else(|| emitter.val(repeat.results[k]).zeros());
        let initial: Vec<_> =
            slots.iter().map(seed).chain(inputs.iter().map(|&id| self.take(id))).collect();

        let params: Vec<_> = initial.iter().map(|value| value.fresh()).collect();
        let carried = slots.iter().map(|&k| body.results[1 + k]).chain(inputs.iter().copied());
        let carried: Vec<_> = carried.zip(params.iter().copied()).collect();
        let (seeds, totals) = carried.split_at(slots.len());
        let wanted: Vec<_> =
            slots.iter().map(|&k| body.params[1 + k]).chain(inputs.iter().copied()).collect();
        let backward = self.reverse(body, &params, totals, seeds, &wanted);

        let results = tape::replay(emitter, repeat, backward, &initial);
        self.totals.extend(inputs.into_iter().zip(results[slots.len()..].iter().copied()));
        slots.iter().zip(results).for_each(|(&k, adjoint)| self.add(repeat.args[3 + k], adjoint));
    }

    fn call(&mut self, call: &mut Instruction, function: FunctionId, seeds: &[Option<Val<'e>>]) {
        let seeded: Vec<_> = (0..seeds.len()).filter(|&k| seeds[k].is_some()).collect();
        let dependence = &self.splitter.dependence;
        let is_useful =
            |k| seeded.iter().any(|&result| dependence.varies_with(function, result, k));
        let params: Vec<_> = (0..call.args.len())
            .filter(|&k| self.active.contains(&call.args[k]) && is_useful(k))
            .collect();
        let args: Vec<_> = params.iter().map(|&k| self.emitter.val(call.args[k])).collect();
        let totals: Vec<_> = args.iter().map(|arg| self.totals.remove(&arg.id)).collect();
        let key = Key {
            derivative: Derivative {
                function,
                active_params: params.into(),
                seeded_results: seeded.into(),
            },
            has_total: totals.iter().map(Option::is_some).collect(),
        };
        let (backward, mut operands) = self.splitter.redirect(call, key);
        operands.extend(seeds.iter().chain(&totals).flatten().map(|adjoint| adjoint.id));
        let results: Vec<_> = args.iter().map(|arg| arg.fresh()).collect();
        self.emitter.push(Op::Call(backward), &operands, &ids(&results), Vec::new());
        args.iter().zip(results).for_each(|(arg, adjoint)| self.add(arg.id, adjoint));
    }
}
