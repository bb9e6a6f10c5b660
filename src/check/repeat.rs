//! A loop's body is checked again until the types of the variables that it carries settle.

use super::Checker;
use super::branch::Arm;
use super::scope::{Binding, Exit, Exits, Path, RESULT, Slot, VALUE, same_binding};
use crate::diagnostic::{Code, Diagnostic, Span};
use crate::emit::{Entry, Requirement, SymbolKind, Test, Ty, Val};
use crate::ir::{Block, Id, Op, Size, Type};
use crate::ops::BinaryOp;
use std::collections::{BTreeMap, HashMap};

/// A pass may widen only one variable, so each that is carried allows one more than this.
const MAX_PASSES: usize = 20;
/// Loops nested deeper start from what they carried last time, or passes would multiply.
const FRESH_DEPTH: usize = 5;

pub struct Turns {
    /// Start, end and step.
    pub range: [Size; 3],
    /// Whether the range ever runs out.
    pub counted: bool,
}

impl Turns {
    pub fn up_to(end: Size) -> Self {
        Self { range: [0.into(), end, 1.into()], counted: true }
    }

    fn entry(&self) -> Entry {
        let [start, end, step] = &self.range;
        match step.constant() {
            Some(1..) => Entry::IfPositive(end - start),
            Some(_) => Entry::IfPositive(start - end),
            None => Entry::Conditional,
        }
    }
}

impl Checker<'_> {
    pub(super) fn repeat(
        &mut self,
        turns: Turns,
        body_span: Span,
        turn: &mut dyn FnMut(&mut Self, Val),
    ) {
        let entry = turns.entry();
        if matches!(&entry, Entry::IfPositive(count) if self.b.decide(&Test::at_most(1, count.clone())) == Some(false))
        {
            return;
        }
        self.scope.path.set(VALUE, None);
        let (before, snapshot) = (self.scope.path.clone(), self.b.frame.snapshot());
        let mut carried = BTreeMap::new();
        if self.scope.loop_depth == 0 {
            self.scope.first_in_loops = Some(self.b.next_id());
        }
        let outside = self.scope.first_in_loops.unwrap_or(Id(0));
        if self.scope.loop_depth >= FRESH_DEPTH {
            for (slot, ty) in self.scope.carried.remove(&body_span).unwrap_or_default() {
                self.widen(&mut carried, &before, slot, (&ty.forget_from(outside), body_span));
            }
        }
        let mut passes = 0;
        while passes < MAX_PASSES + carried.len() {
            passes += 1;
            self.b.frame.restore(&snapshot);
            self.scope.path = before.clone();
            let first = self.b.next_id();
            let (head, body) = self.pass(&turns, &carried, turn);
            let requirements = self.b.take_head_requirements();
            let mut settled = true;
            for slot in head
                .differences(&body.path)
                .into_iter()
                .filter(|&slot| slot != VALUE && body.path.needs(slot))
            {
                let end = self.scope.binding(&body.path, slot);
                if let Some(end) =
                    end.filter(|_| !same_binding(end, self.scope.binding(&head, slot))).cloned()
                {
                    settled &= !self.widen(
                        &mut carried,
                        &before,
                        slot,
                        (&end.val.ty.forget_from(first), end.val.span),
                    );
                }
            }
            if settled || self.within_budget().is_err() {
                self.scope.carried.insert(body_span, carried.clone());
                let completes = turns.counted
                    && body.path.exits.without(Exit::Continue) == Exits::only(Exit::FallThrough)
                    && self.b.frame.barrier < Some(first);
                self.foresee(&requirements, &turns, (first, &head, &before), completes);
                return self.finish_loop(&turns, &carried, before, &head, body);
            }
        }
        let message = "a variable's type grows with every turn of this loop";
        self.b.report(
            Diagnostic::error(Code::PathsDisagree, message)
                .help("a list holds any number of items of one type: `xs = append(xs, x)`"),
        );
        self.b.frame.stopped = true;
    }

    /// Tries what the body requires on the first turn, and on the last if the loop `completes`.
    /// The index is the first value of the body, whose variables start as they were `before`.
    fn foresee(
        &mut self,
        requirements: &[Requirement],
        turns: &Turns,
        (index, head, before): (Id, &Path, &Path),
        completes: bool,
    ) {
        let (Entry::IfPositive(count), [start, _, step]) = (turns.entry(), &turns.range) else {
            return;
        };
        let mut first_turn = HashMap::from([(index, start.clone())]);
        for slot in head.differences(before) {
            if let (Some(head), Some(before)) =
                (self.scope.binding(head, slot), self.scope.binding(before, slot))
            {
                pair_sizes(&head.val, &before.val, &mut first_turn);
            }
        }
        let sign = Size::from(step.constant().map_or(0, i64::signum));
        let steps = (&count - &1.into()).floor_div(&(step * &sign));
        let last = start + &(&steps * step);
        let outer = |id: Id| if id < index { id.into() } else { Size::UNKNOWN };
        for requirement in requirements {
            self.b.foresee(requirement, "first", &count, &|id| {
                first_turn.get(&id).cloned().unwrap_or_else(|| outer(id))
            });
            if completes {
                self.b.foresee(requirement, "last", &count, &|id| {
                    if id == index { last.clone() } else { outer(id) }
                });
            }
        }
    }

    /// Makes a carried variable's type hold `end` too. Gives whether that changed anything.
    fn widen(
        &self,
        carried: &mut BTreeMap<Slot, Ty>,
        before: &Path,
        slot: Slot,
        end: (&Ty, Span),
    ) -> bool {
        // A failed assignment is reported by the last pass, which must therefore fail the same way.
        if *end.0 == Ty::Error {
            return false;
        }
        let initial = self.scope.binding(before, slot).map(|binding| &binding.val);
        let unset = if slot == RESULT { end.0 } else { &Ty::UNSET };
        let so_far = carried.get(&slot).or(initial.map(|val| &val.ty)).unwrap_or(unset);
        let met = self.b.meet_or_conflict((so_far, initial.map_or(end.1, |val| val.span)), end);
        carried.insert(slot, met.clone()) != Some(met)
    }

    /// Checks the body once. Gives the variables as they were at its head, and the body.
    fn pass(
        &mut self,
        turns: &Turns,
        carried: &BTreeMap<Slot, Ty>,
        turn: &mut dyn FnMut(&mut Self, Val),
    ) -> (Path, Arm) {
        let index = self.b.new_values(vec![Type::Int]);
        let leaves: Vec<_> = carried.values().map(|ty| self.b.new_values(ty.leaves())).collect();
        let params = index.iter().chain(leaves.iter().flatten()).copied().collect();
        let mut head = Path::default();
        self.scope.loop_depth += 1;
        let body = self.arm(Block { params, ..Block::default() }, turns.entry(), |checker| {
            let index = checker.b.instantiate(&Ty::Int(Size::UNKNOWN), &index, SymbolKind::Int);
            if checker.b.is_nonnegative(&turns.range[0])
                && checker.b.is_nonnegative(&turns.range[2])
            {
                checker.b.symbol_mut(index.id()).kind = SymbolKind::Size;
            }
            for ((&slot, ty), ids) in carried.iter().zip(&leaves) {
                let val = checker.b.instantiate(ty, ids, SymbolKind::Merged);
                let earlier = checker.scope.path.clone();
                let initial =
                    checker.scope.binding(&earlier, slot).map(|binding| binding.val.ids.clone());
                let initial = initial.unwrap_or_default();
                checker.b.note_inputs(ids, &initial);
                checker.b.keep_origins(ids, &initial);
                checker.carry(slot, val, &earlier);
            }
            checker.b.head_checkpoint();
            head = checker.scope.path.clone();
            turn(checker, index);
        });
        self.scope.loop_depth -= 1;
        (head, body)
    }

    /// Gives a slot the value that it has where paths have met. `earlier` says where it was set.
    fn carry(&mut self, slot: Slot, val: Val, earlier: &Path) {
        if let Some(name) = self.scope.name_of(slot) {
            self.b.name_value(&val, &name);
        }
        let binding = Binding::carrying(self.scope.binding(earlier, slot), val);
        self.scope.path.set(slot, Some(binding));
    }

    fn finish_loop(
        &mut self,
        turns: &Turns,
        carried: &BTreeMap<Slot, Ty>,
        before: Path,
        head: &Path,
        body: Arm,
    ) {
        let Arm { mut block, path: end } = body;
        let may_return = end.exits.has(Exit::Return);
        let mut types: Vec<_> = carried.values().cloned().collect();
        let mut args = self.b.size_ids(&turns.range).to_vec();
        args.extend(carried.iter().flat_map(|(&slot, ty)| self.leaves_on(&before, slot, ty)));
        if may_return {
            types.push(Ty::Int(Size::UNKNOWN));
            args.push(self.b.int(Exit::FallThrough as i64).id());
            block.params.extend(self.b.new_values(vec![Type::Int]));
        }

        self.b.frame.open(block, Entry::Conditional);
        let may_stop = may_return || end.exits.has(Exit::Break);
        let mut results = vec![if may_stop {
            self.compare_exit(&end, BinaryOp::Lt, Exit::Break)
        } else {
            self.b.bool(true).id()
        }];
        results.extend(carried.iter().flat_map(|(&slot, ty)| {
            self.leaves_on(if end.needs(slot) { &end } else { head }, slot, ty)
        }));
        if may_return {
            // Dividing rounds every other exit down to falling through.
            let (taken, code) = (self.exit_taken(&end), self.b.int(Exit::Return as i64));
            let returned = self.b.binary(BinaryOp::FloorDiv, &taken, &code);
            results.extend(
                returned
                    .and_then(|returned| self.b.binary(BinaryOp::Mul, &returned, &code))
                    .map(|code| code.id()),
            );
        }
        let block = Block { results, ..self.b.close() };

        let mut vals = self.b.emit_nested(Op::Loop, &args, vec![block], &types);
        self.scope.path = before;
        self.scope.path.taken = vals.pop_if(|_| may_return).map(|taken| taken.id());
        carried.keys().zip(vals).for_each(|(&slot, val)| self.carry(slot, val, &end));
        for slot in head.differences(&end) {
            let failed = self
                .scope
                .binding(&end, slot)
                .filter(|binding| binding.val.ty == Ty::Error)
                .cloned();
            if failed.is_some() {
                self.scope.path.set(slot, failed);
            }
        }
        let ends = turns.counted || end.exits.has(Exit::Break);
        let exits = [(ends, Exit::FallThrough), (may_return, Exit::Return)]
            .into_iter()
            .filter(|(possible, _)| *possible);
        self.scope.path.exits =
            exits.fold(Exits::NONE, |all, (_, exit)| all.union(Exits::only(exit)));
        self.b.frame.stopped |= self.scope.path.exits == Exits::NONE;
        self.split_off_exits();
    }
}

/// Records what each symbol of a variable at a loop's head is on the first turn.
fn pair_sizes(head: &Val, before: &Val, pairs: &mut HashMap<Id, Size>) {
    let sizes = |val: &Val| match &val.ty {
        Ty::Int(size) => vec![size.clone()],
        other => other.as_matrix().map_or(Vec::new(), |matrix| matrix.shape.to_vec()),
    };
    for (own, first) in
        sizes(head).into_iter().zip(sizes(before)).filter(|(own, first)| own != first)
    {
        pairs.extend(own.as_symbol().map(|id| (id, first)));
    }
    for (name, field) in head.fields() {
        before.field(&name).iter().for_each(|first| pair_sizes(&field, first, pairs));
    }
}
