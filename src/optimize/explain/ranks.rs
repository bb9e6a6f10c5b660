//! What a distributed run splits and sends, as far as can be told before sizes are known.

use super::names::Names;
use crate::ir::{Effects, Id, Instruction, Op, Part, Program, Routine, Type};
use std::collections::HashMap;

/// The matrices that are split if they are large, and the part of each that a rank has.
pub struct Split {
    parts: HashMap<Id, Part>,
    entries: usize,
    effects: Effects,
}

impl Split {
    pub fn find(program: &Program, entries: usize) -> Self {
        let mut split = Self { parts: HashMap::new(), entries, effects: Effects::new(program) };
        // Loops and calls carry matrices back to earlier instructions.
        loop {
            let known = split.parts.len();
            for function in &program.functions {
                function.body.walk(&mut |instruction| split.follow(instruction, program));
            }
            if split.parts.len() == known {
                return split;
            }
        }
    }

    fn follow(&mut self, instruction: &Instruction, program: &Program) {
        let Instruction { op, args, results, blocks, .. } = instruction;
        let first = args.first().and_then(|id| self.parts.get(id)).copied();
        match op {
            Op::If => blocks.iter().for_each(|block| self.pass(&block.results, results)),
            Op::Loop => {
                for given in [&args[3..], &blocks[0].results[1..]] {
                    self.pass(given, &blocks[0].params[1..]);
                    self.pass(given, results);
                }
            }
            Op::Call(callee) => {
                self.pass(args, &program.function(*callee).body.params);
                self.pass(&program.function(*callee).body.results, results);
            }
            Op::Transpose => {
                let turned = |part| if part == Part::Rows { Part::Columns } else { Part::Rows };
                self.mark(results[0], first.map(turned), program);
            }
            Op::Slice
            | Op::Broadcast { .. }
            | Op::Reshape { .. }
            | Op::Set
            | Op::Routine(Routine::ToDense) => {
                self.mark(results[0], first, program);
            }
            _ if makes_rows(op) => self.mark(results[0], Some(Part::Rows), program),
            _ => {
                for (&result, part) in results.iter().zip(self.result_parts(instruction, program)) {
                    self.parts.extend(part.is_tall().then_some((result, part)));
                }
            }
        }
    }

    fn pass(&mut self, from: &[Id], to: &[Id]) {
        for (from, &to) in from.iter().zip(to) {
            self.parts.extend(self.parts.get(from).map(|&part| (to, part)));
        }
    }

    /// Unless it is known to be small.
    fn mark(&mut self, id: Id, part: Option<Part>, program: &Program) {
        let Type::Matrix(_, [rows, cols]) = program.ty(id) else { return };
        let along = if part == Some(Part::Columns) { cols } else { rows };
        let is_small = match rows.constant().zip(cols.constant()) {
            Some((rows, cols)) => (rows.saturating_mul(cols) as usize) < self.entries,
            None => along.constant().is_some_and(|len| (len as usize) < self.entries.isqrt()),
        };
        self.parts.extend(part.filter(|_| !is_small).map(|part| (id, part)));
    }

    /// What an instruction with a split operand needs of each, if it can work on a rank's rows.
    fn operand_parts(&self, instruction: &Instruction, program: &Program) -> Option<Vec<Part>> {
        let Instruction { op, args, .. } = instruction;
        let has = |at: usize| self.parts.get(args.get(at)?).copied();
        let lead = (0..args.len()).find_map(has)?;
        let matrices = Vec::from_iter(args.iter().map(|&id| program.ty(id).is_matrix()));
        if instruction.updates_region()
            || matches!(op, Op::Routine(Routine::GatherRows)) && has(0).is_some()
        {
            return Some(vec![lead; args.len()]);
        }
        let turned = has(0) == Some(Part::Columns) || has(0).is_none();
        let parts = Part::of_operands(op, &matrices, turned)?;
        let holds = args.iter().zip(&parts).all(|(&id, &part)| self.effects.suits(id, part));
        holds.then(|| parts.into_vec())
    }

    fn result_parts(&self, instruction: &Instruction, program: &Program) -> Vec<Part> {
        let first = self.operand_parts(instruction, program).map(|parts| parts[0]);
        first.map(|first| Part::of_results(&instruction.op, first).into_vec()).unwrap_or_default()
    }

    pub fn note(
        &self,
        instruction: &Instruction,
        program: &Program,
        names: &mut Names,
    ) -> Option<String> {
        let Instruction { op, args, results, .. } = instruction;
        let mut list = |ids: Vec<Id>| {
            let mut shown = |id| match names.shape(id) {
                Some(shape) => format!("{} ({shape})", names.get(id)),
                None => names.get(id),
            };
            Some(Vec::from_iter(ids.into_iter().map(&mut shown)).join(", "))
                .filter(|own| !own.is_empty())
        };
        let is_split = |id: &Id| self.parts.contains_key(id);
        if makes_rows(op) {
            let made = list(results.iter().copied().filter(is_split).collect())?;
            return Some(format!(
                "splits {made} by rows, if it is tall with {} entries or more",
                self.entries
            ));
        }
        let split = || args.iter().copied().filter(is_split).collect();
        match (op, self.operand_parts(instruction, program)) {
            (Op::Save(_), _) => {
                Some(format!("sends {} to rank 0, a piece at a time", list(split())?))
            }
            (Op::Routine(Routine::ToDense | Routine::IsSparse | Routine::DeviceOf), _) => None,
            (Op::Get, _) => Some(format!("sends an entry of {} to every rank", list(split())?)),
            (Op::Kernel(_) | Op::Routine(_), Some(parts)) => {
                let is_whole = |(id, part): (&Id, Part)| (part == Part::All).then_some(*id);
                let gathered =
                    args.iter().zip(parts).filter_map(is_whole).filter(is_split).collect();
                let totals = results.iter().zip(self.result_parts(instruction, program));
                let notes = [
                    Some("on each rank's own rows".into()),
                    list(gathered).map(|names| format!("gathers {names} if split")),
                    list(totals.filter_map(is_whole).collect())
                        .map(|names| format!("sends its share of {names}")),
                ];
                Some(Vec::from_iter(notes.into_iter().flatten()).join("; "))
            }
            (Op::Routine(_) | Op::Plot(_) | Op::SaveLeaves(_), _) => {
                Some(format!("gathers {} on every rank, if split", list(split())?))
            }
            _ => None,
        }
    }
}

fn makes_rows(op: &Op) -> bool {
    use Routine::{Iota, Normal, RandInt, Uniform};
    matches!(op, Op::Load(_) | Op::Routine(Uniform | Normal | RandInt | Iota))
}
