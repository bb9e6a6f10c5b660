//! A loop's steps, and which scalars matter at each.

use super::callbacks::{FIELDS, Viewed};
use crate::exec::code::{Function, Place, Register};
use crate::exec::steps::{Counter, Step};
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::DType;
use smallvec::{SmallVec, smallvec};
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

type Registers = SmallVec<[Register; 4]>;

pub struct Flow<'a> {
    pub function: &'a Function,
    pub body: Range<usize>,
    /// All the function's steps, without the interpreter's special cases.
    pub steps: Vec<Step>,
    /// The scalars that the body writes.
    pub written: BTreeSet<Register>,
    /// Before each step of the body, and after its last.
    live: Vec<BTreeSet<Register>>,
}

impl<'a> Flow<'a> {
    pub fn new(function: &'a Function, body: Range<usize>) -> Self {
        let steps = function.steps.iter().map(|&step| plain(step)).collect();
        let (written, live) = (BTreeSet::new(), vec![BTreeSet::new(); body.len() + 1]);
        let mut flow = Self { function, body: body.clone(), steps, written, live };
        flow.written = body.clone().flat_map(|at| flow.writes(at)).collect();
        let outside = (0..body.start).chain(body.end..flow.steps.len());
        let read_outside = outside.flat_map(|at| flow.reads(at));
        flow.live[body.len()] = read_outside.filter(|read| flow.written.contains(read)).collect();
        while flow.spread_liveness() {}
        flow
    }

    /// The scalars that may be read from step `at` on. Of those that only code outside the loop
    /// reads, it has just the ones that the body writes.
    pub fn live(&self, at: usize) -> &BTreeSet<Register> {
        &self.live[at - self.body.start]
    }

    /// Gives whether anything changed.
    fn spread_liveness(&mut self) -> bool {
        let mut changed = false;
        for at in self.body.clone().rev() {
            let next = (!matches!(self.steps[at], Step::Jump(_))).then_some(at + 1);
            let successors = next.into_iter().chain(self.target(at));
            let mut live: BTreeSet<_> = successors.flat_map(|at| self.live(at)).copied().collect();
            self.writes(at).iter().for_each(|register| _ = live.remove(register));
            live.extend(self.reads(at));
            changed |= live != *self.live(at);
            self.live[at - self.body.start] = live;
        }
        changed
    }

    /// Where a step may jump.
    pub fn target(&self, at: usize) -> Option<usize> {
        use Step::*;
        let (Jump(to) | JumpUnless(_, to) | Enter(_, to) | Next(_, to)) = self.steps[at] else {
            return None;
        };
        Some(to as usize)
    }

    fn reads(&self, at: usize) -> Registers {
        use Step::*;
        match self.steps[at] {
            Copy([_, from]) | JumpUnless(from, _) => smallvec![from],
            Select([_, condition, a, b]) => smallvec![condition, a, b],
            Enter(Counter { index, end, step }, _) | Next(Counter { index, end, step }, _) => {
                smallvec![index, end, step]
            }
            Jump(_) | Move(_) | Share(_) | Drop(_) => smallvec![],
            Return => scalars(&self.function.returned),
            _ => self.function.operation(at).map_or_else(Registers::new, |op| scalars(&op.args)),
        }
    }

    pub fn writes(&self, at: usize) -> Registers {
        use Step::*;
        match self.steps[at] {
            Copy([to, _]) | Select([to, ..]) | Next(Counter { index: to, .. }, _) => smallvec![to],
            Jump(_) | JumpUnless(..) | Enter(..) | Move(_) | Share(_) | Drop(_) => smallvec![],
            _ => self.function.operation(at).map_or_else(Registers::new, |op| scalars(&op.results)),
        }
    }

    /// Of the matrix that a `Get` or a `Set` indexes.
    pub fn element_type(&self, at: usize) -> Option<DType> {
        self.function.operation(at)?.args.first()?.kind.dtype()
    }

    /// How many values the code hands on at its branches and ways out, or loads again after a
    /// callback. That can grow as the square of the steps, and the time to compile them with it.
    pub fn values_handed_on(&self) -> usize {
        use Step::*;
        let fields = self.viewed().len() * FIELDS;
        let handed_on = |at| match self.steps[at] {
            Constant { .. } | Move(_) | Share(_) | Drop(_) => self.live(at).len() + fields,
            Set { .. } | JumpUnless(..) | Enter(..) | Next(..) | General => self.live(at).len(),
            _ => 0,
        };
        self.body.clone().map(handed_on).sum()
    }

    pub fn viewed(&self) -> Vec<Viewed> {
        let mut viewed = BTreeMap::<_, bool>::new();
        for step in &self.steps[self.body.clone()] {
            if let Step::Get { matrix, .. } | Step::Set { matrix, .. } | Step::Dim { matrix, .. } =
                *step
            {
                *viewed.entry(matrix).or_default() |= matches!(step, Step::Set { .. });
            }
        }
        viewed.into_iter().map(|(register, written)| Viewed { register, written }).collect()
    }
}

fn scalars(places: &[Place]) -> Registers {
    places.iter().filter(|place| place.kind.is_scalar()).map(|place| place.register).collect()
}

fn plain(step: Step) -> Step {
    use {BinaryOp::*, DType::*, Step::Binary};
    match step {
        Step::AddInt(registers) => Binary(Add, I64, registers),
        Step::SubInt(registers) => Binary(Sub, I64, registers),
        Step::MulInt(registers) => Binary(Mul, I64, registers),
        Step::EqInt(registers) => Binary(Eq, I64, registers),
        Step::NeInt(registers) => Binary(Ne, I64, registers),
        Step::LtInt(registers) => Binary(Lt, I64, registers),
        Step::LeInt(registers) => Binary(Le, I64, registers),
        Step::AddFloat(registers) => Binary(Add, F64, registers),
        Step::SubFloat(registers) => Binary(Sub, F64, registers),
        Step::MulFloat(registers) => Binary(Mul, F64, registers),
        Step::DivFloat(registers) => Binary(Div, F64, registers),
        Step::MinFloat(registers) => Binary(Min, F64, registers),
        Step::MaxFloat(registers) => Binary(Max, F64, registers),
        Step::LtFloat(registers) => Binary(Lt, F64, registers),
        Step::LeFloat(registers) => Binary(Le, F64, registers),
        Step::And(registers) => Binary(And, Bool, registers),
        Step::Or(registers) => Binary(Or, Bool, registers),
        Step::Unary(UnaryOp::Square, dtype, [to, x]) => Binary(Mul, dtype, [to, x, x]),
        Step::Not(registers) => Step::Unary(UnaryOp::Not, Bool, registers),
        Step::AbsFloat(registers) => Step::Unary(UnaryOp::Abs, F64, registers),
        Step::IntToFloat(registers) => Step::Cast { from: I64, to: F64, registers },
        Step::GetFloat([to, matrix, row, col]) => Step::Get { to, matrix, at: [row, col] },
        Step::SetFloat([matrix, row, col, entry]) => {
            Step::Set { matrix, at: [row, col], entry, dtype: F64 }
        }
        Step::Len { to, list } => Step::Dim { to, matrix: list, axis: 0 },
        other => other,
    }
}
