//! What an instruction does besides giving its results.

use super::{Effect, FunctionId, Id, Instruction, Op, Part, Program, Routine, Type};
use crate::ops::{BinaryOp, UnaryOp};
use crate::value::Scalar;
use std::collections::{HashMap, HashSet};

impl Instruction {
    /// Assumes the worst of calls and control flow, of which `Effects` tells more.
    pub fn effect(&self, program: &Program) -> Effect {
        use BinaryOp::{Add, FloorDiv, Mod, Mul, Pow, SquaredDiff, Sub};
        let gives_int = || self.results.iter().any(|&id| *program.ty(id) == Type::Int);
        let can_fail = match &self.op {
            Op::Routine(routine) => return routine.effect(),
            Op::Host(_) | Op::LoadLeaves(_) | Op::SaveLeaves(_) => return Effect::Effectful,
            Op::Print | Op::Clock | Op::Load(_) | Op::Save(_) | Op::Levels(_) | Op::Plot(_) => {
                return Effect::Effectful;
            }
            Op::If | Op::Loop | Op::Call(_) | Op::Forward(_) | Op::Backward(_) => {
                return Effect::Effectful;
            }
            Op::Unary(UnaryOp::Neg | UnaryOp::Abs | UnaryOp::Square) => gives_int(),
            Op::Binary(Add | Sub | Mul | FloorDiv | Mod | Pow | SquaredDiff) => gives_int(),
            Op::Cast => gives_int() && self.args.iter().any(|&id| *program.ty(id) == Type::Float),
            Op::Update(_) | Op::Kernel(_) => self.updates_region(),
            Op::Slice | Op::Get | Op::Set | Op::Item | Op::Swap | Op::Require(_) => true,
            Op::Scalar(_) | Op::Str(_) | Op::Matrix(_) | Op::Placeholder | Op::StopGrad => false,
            Op::Unary(_) | Op::Binary(_) | Op::Select | Op::Aggregate(..) => false,
            Op::Reshape { .. } | Op::Transpose | Op::Broadcast { .. } | Op::Fill => false,
            Op::Dim(_) | Op::List | Op::Len | Op::Append | Op::Pop | Op::Pack | Op::Unpack => false,
            Op::ZerosLike | Op::Accumulate | Op::Format(_) | Op::Concat | Op::Sweep(_) => false,
        };
        if can_fail { Effect::Fallible } else { Effect::Pure }
    }

    pub fn updates_region(&self) -> bool {
        match &self.op {
            Op::Update(_) => self.args.len() > 2,
            Op::Kernel(kernel) => kernel.target().is_some(),
            _ => false,
        }
    }

    /// The operand that is changed in place when nothing else holds it, and copied otherwise.
    /// Kernels, which say this in their outputs, are left out.
    pub fn written_operand(&self) -> Option<Id> {
        match self.op {
            Op::Update(_) | Op::Set | Op::Accumulate => self.args.first().copied(),
            Op::Routine(routine) if routine.writes_first_operand() => self.args.first().copied(),
            _ => None,
        }
    }

    /// The function that this calls or differentiates.
    pub fn callee(&self) -> Option<FunctionId> {
        match &self.op {
            Op::Call(function) => Some(*function),
            Op::Forward(derivative) | Op::Backward(derivative) => Some(derivative.function),
            _ => None,
        }
    }
}

/// Who calls whom.
#[derive(Debug)]
pub struct CallGraph {
    /// For each function, its callers, once for each call.
    pub callers: Vec<Vec<FunctionId>>,
    /// The functions that reach no recursion, each after those that it calls.
    pub bottom_up: Vec<FunctionId>,
    /// The others.
    pub recursive: Vec<FunctionId>,
}

impl CallGraph {
    pub fn new(program: &Program) -> Self {
        let all = (0..program.functions.len()).map(FunctionId);
        let mut callers = vec![Vec::new(); all.len()];
        let mut unordered_calls = vec![0usize; all.len()];
        for caller in all.clone() {
            program.function(caller).body.walk(&mut |instruction| {
                if let Some(callee) = instruction.callee() {
                    callers[callee.0].push(caller);
                    unordered_calls[caller.0] += 1;
                }
            });
        }
        let mut bottom_up: Vec<_> = all.clone().filter(|id| unordered_calls[id.0] == 0).collect();
        let mut done = 0;
        while let Some(&callee) = bottom_up.get(done) {
            for &caller in &callers[callee.0] {
                unordered_calls[caller.0] -= 1;
                if unordered_calls[caller.0] == 0 {
                    bottom_up.push(caller);
                }
            }
            done += 1;
        }
        let recursive = all.filter(|id| unordered_calls[id.0] > 0).collect();
        Self { callers, bottom_up, recursive }
    }
}

/// The effects of calls and control flow. What may never end counts as `Fallible`.
#[derive(Debug)]
pub struct Effects {
    functions: Vec<Effect>,
    constants: HashMap<Id, Scalar>,
    iotas: HashSet<Id>,
}

impl Effects {
    pub fn new(program: &Program) -> Self {
        let functions = vec![Effect::Pure; program.functions.len()];
        let mut effects = Self { functions, constants: HashMap::new(), iotas: HashSet::new() };
        for (index, function) in program.functions.iter().enumerate() {
            function.body.walk(&mut |instruction| {
                match instruction.op {
                    Op::Scalar(value) => {
                        _ = effects.constants.insert(instruction.results[0], value)
                    }
                    Op::Routine(Routine::Iota) => _ = effects.iotas.insert(instruction.results[0]),
                    _ => {}
                }
                let effect = effects.outside_blocks(instruction, program);
                effects.functions[index] = effects.functions[index].max(effect);
            });
        }
        let graph = CallGraph::new(program);
        for id in graph.recursive {
            effects.functions[id.0] = effects.functions[id.0].max(Effect::Fallible);
        }
        let mut changed: Vec<_> = (0..program.functions.len()).collect();
        while let Some(callee) = changed.pop() {
            for caller in &graph.callers[callee] {
                if effects.functions[caller.0] < effects.functions[callee] {
                    effects.functions[caller.0] = effects.functions[callee];
                    changed.push(caller.0);
                }
            }
        }
        effects
    }

    /// The int that a value holds, when it is a constant instruction's.
    pub fn constant(&self, id: Id) -> Option<i64> {
        if let Some(Scalar::Int(value)) = self.constants.get(&id) { Some(*value) } else { None }
    }

    /// False when the part asks for a certain value, and this one is not known to be it.
    pub fn suits(&self, id: Id, part: Part) -> bool {
        match part {
            Part::Exactly(value) => self.constant(id) == Some(value),
            Part::Positions => self.iotas.contains(&id),
            _ => true,
        }
    }

    /// Whether this is a loop that only a failure can end.
    pub fn is_endless(&self, instruction: &Instruction) -> bool {
        matches!(instruction.op, Op::Loop)
            && self.constant(instruction.args[1]) == Some(i64::MAX)
            && self.constants.get(&instruction.blocks[0].results[0]) == Some(&Scalar::Bool(true))
    }

    /// The effect of an instruction and all that it runs. This walks its blocks.
    pub fn of(&self, instruction: &Instruction, program: &Program) -> Effect {
        let mut effect = self.outside_blocks(instruction, program);
        for block in &instruction.blocks {
            block.walk(&mut |inner| effect = effect.max(self.outside_blocks(inner, program)));
        }
        effect
    }

    /// The effect of an instruction and any function that it calls, were its blocks empty.
    pub fn outside_blocks(&self, instruction: &Instruction, program: &Program) -> Effect {
        if let Some(callee) = instruction.callee() {
            return self.functions[callee.0];
        }
        match instruction.op {
            Op::If => Effect::Pure,
            Op::Loop => {
                let [end, step] = [1, 2].map(|at| self.constant(instruction.args[at]));
                let ends = end != Some(i64::MAX) && step.is_some_and(|step| step != 0);
                if ends { Effect::Pure } else { Effect::Fallible }
            }
            _ => instruction.effect(program),
        }
    }
}
