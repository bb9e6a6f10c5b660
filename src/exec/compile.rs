//! Turns a function's blocks into flat steps over registers.

use super::code::{Function, Kind, Operation, Place, Places, Register, to_bits};
use super::registers::Registers;
use super::steps::{Counter, Step, Target};
use crate::ir::liveness::{BlockLiveness, Liveness};
use crate::ir::{self, Block, Id, Instruction, Op, Program, Sweep, deeper};
use crate::value::{DType, List, Matrix, Value};
use std::collections::{HashMap, HashSet};

pub fn function(function: &ir::Function, program: &Program) -> Function {
    let (body, liveness) = (&function.body, BlockLiveness::of(function, program));
    let mut compiler = Compiler {
        program,
        code: Function { name: function.name.clone(), ..Function::default() },
        registers: Registers::default(),
        homes: HashMap::new(),
        origin: None,
    };
    compiler.code.params = compiler.define(&body.params);
    compiler.code.returned = compiler.block(body, &liveness);
    compiler.emit(Step::Return);
    let Compiler { code, registers, .. } = compiler;
    Function {
        scalar_constants: registers
            .scalar_constants
            .iter()
            .map(|(&bits, &to)| (to, bits))
            .collect(),
        scalar_count: registers.scalar_count as usize,
        value_count: registers.owners.len(),
        ..code
    }
}

struct Compiler<'a> {
    program: &'a Program,
    code: Function,
    registers: Registers,
    homes: HashMap<Id, Register>,
    origin: Option<u32>,
}

impl Compiler<'_> {
    /// Gives the step's position.
    fn emit(&mut self, step: Step) -> usize {
        self.code.steps.push(step);
        self.code.origins.push(self.origin);
        self.code.steps.len() - 1
    }

    /// Points a jump that was emitted earlier at the next step.
    fn land(&mut self, jump: usize) {
        let here = self.code.steps.len() as Target;
        if let Step::Jump(target) | Step::JumpUnless(_, target) | Step::Enter(_, target) =
            &mut self.code.steps[jump]
        {
            *target = here;
        }
    }

    fn kind(&self, id: Id) -> Kind {
        Kind::of(self.program.ty(id))
    }

    fn places(&self, ids: &[Id], last: &[bool]) -> Places {
        let place = |(&id, &moves)| Place { register: self.homes[&id], kind: self.kind(id), moves };
        ids.iter().zip(last).map(place).collect()
    }

    fn fresh(&mut self, kind: Kind) -> Place {
        Place { register: self.registers.fresh(kind), kind, moves: !kind.is_scalar() }
    }

    fn bind(&mut self, ids: &[Id], places: &[Place]) {
        self.homes.extend(ids.iter().zip(places).map(|(&id, place)| (id, place.register)));
    }

    fn define(&mut self, ids: &[Id]) -> Places {
        let places: Places = ids.iter().map(|&id| self.fresh(self.kind(id))).collect();
        self.bind(ids, &places);
        places
    }

    fn release(&mut self, places: &[Place]) {
        places.iter().filter(|place| place.moves).for_each(|p| self.registers.release(p.register));
    }

    fn discard(&mut self, register: Register) {
        self.emit(Step::Drop(register));
        self.registers.release(register);
    }

    fn transfer(&mut self, to: Register, from: Place) {
        self.emit(match from {
            Place { kind: Kind::Scalar(_), .. } => Step::Copy([to, from.register]),
            Place { moves: true, .. } => Step::Move([to, from.register]),
            Place { moves: false, .. } => Step::Share([to, from.register]),
        });
    }

    fn duplicate(&mut self, place: Place) -> Place {
        let copy = self.fresh(place.kind);
        self.transfer(copy.register, place);
        copy
    }

    /// A register with this value that may be overwritten: its own, when this is its last use.
    fn claim(&mut self, place: Place) -> Place {
        if place.moves { place } else { self.duplicate(place) }
    }

    /// Assigns all at once, as in `a, b = b, a`.
    fn assign(&mut self, targets: &[Place], sources: &[Place]) {
        let key = |place: &Place| (place.kind.is_scalar(), place.register);
        let pairs = targets.iter().zip(sources);
        let (staying, moving): (Vec<_>, Vec<_>) =
            pairs.partition(|(to, from)| key(to) == key(from));
        let kept: HashSet<_> = staying.iter().map(|(to, _)| key(to)).collect();
        let written: HashSet<_> = moving.iter().map(|(to, _)| key(to)).collect();
        let mut ready = Vec::new();
        for (_, from) in &moving {
            let from = Place { moves: from.moves && !kept.contains(&key(from)), ..**from };
            ready.push(if written.contains(&key(&from)) { self.duplicate(from) } else { from });
        }
        for ((to, _), from) in moving.iter().zip(&ready) {
            self.transfer(to.register, *from);
        }
        self.release(&ready);
    }

    /// Gives the block's results.
    fn block(&mut self, block: &Block, liveness: &BlockLiveness) -> Places {
        let outer = self.origin;
        liveness.dead_on_entry.iter().for_each(|id| self.discard(self.homes[id]));
        self.sequence(&block.instructions, &liveness.instructions);
        self.origin = outer;
        self.places(&block.results, &liveness.last_results)
    }

    fn sequence(&mut self, instructions: &[Instruction], liveness: &[Liveness]) {
        let mut at = 0;
        while let Some(instruction) = instructions.get(at) {
            at += 1;
            if let Op::Sweep(sweep) = &instruction.op {
                let members = at..at + sweep.stages.len();
                at = members.end;
                self.sweep(instruction, sweep, &instructions[members.clone()], &liveness[members]);
            } else {
                self.instruction(instruction, &liveness[at - 1]);
                liveness[at - 1].dead_after.iter().for_each(|id| self.discard(self.homes[id]));
            }
        }
    }

    /// A step that does the members' work and then jumps over them, or else skips the jump.
    fn sweep(
        &mut self,
        own: &Instruction,
        sweep: &Sweep,
        members: &[Instruction],
        liveness: &[Liveness],
    ) {
        let uses =
            members.iter().zip(liveness).flat_map(|(at, live)| at.args.iter().zip(&live.last_args));
        let ended: HashSet<_> = uses.filter(|(_, last)| **last).map(|(id, _)| id).collect();
        let is_last = |(at, id)| ended.contains(id) && !own.args[at + 1..].contains(id);
        let args =
            self.places(&own.args, &Vec::from_iter(own.args.iter().enumerate().map(is_last)));
        let origin = self.begin(own);
        self.emit(Step::General);
        let jump = self.emit(Step::Jump(0));
        self.sequence(members, liveness);
        self.land(jump);
        let results: Vec<Id> = members.iter().flat_map(|member| member.results.clone()).collect();
        let outputs = Vec::from_iter(sweep.outputs.iter().map(|slot| results[slot - sweep.inputs]));
        let results = self.places(&outputs, &vec![false; outputs.len()]);
        let operation = &mut self.code.operations[origin];
        (operation.args, operation.results) = (args, results);
    }

    /// Makes the steps that follow belong to an instruction, and gives its operation's position.
    fn begin(&mut self, Instruction { op, site, .. }: &Instruction) -> usize {
        let (op, site, args, results) = (op.clone(), site.clone(), Places::new(), Places::new());
        self.code.operations.push(Operation { op, args, results, site });
        self.origin = Some(self.code.operations.len() as u32 - 1);
        self.code.operations.len() - 1
    }

    fn instruction(&mut self, instruction: &Instruction, liveness: &Liveness) {
        let Instruction { op, results, .. } = instruction;
        let mut args = self.places(&instruction.args, &liveness.last_args);
        if let Some(bits) = self.scalar_constant(instruction) {
            self.homes.insert(results[0], self.registers.constant(bits));
            return;
        }
        let origin = self.begin(instruction);
        let results = match op {
            Op::If => return deeper(|| self.branches(instruction, liveness, args[0].register)),
            Op::Loop => return deeper(|| self.turns(instruction, liveness, &args)),
            Op::StopGrad => {
                let place = self.claim(args[0]);
                return self.bind(results, &[place]);
            }
            Op::Set => {
                args[0] = self.claim(args[0]);
                self.bind(results, &args);
                Places::from_slice(&args[..1])
            }
            _ => self.define(results),
        };
        let step = self.step(op, &args, &results);
        self.emit(step);
        match step {
            Step::General => self.release(&args),
            Step::Set { .. } | Step::SetFloat(_) => {}
            // The other steps only look at their operands.
            _ => args.iter().filter(|arg| arg.moves).for_each(|arg| self.discard(arg.register)),
        }
        let operation = &mut self.code.operations[origin];
        (operation.args, operation.results) = (args, results);
    }

    fn scalar_constant(&self, instruction: &Instruction) -> Option<u64> {
        match instruction.op {
            Op::Scalar(value) => Some(to_bits(value)),
            Op::Placeholder if self.kind(instruction.results[0]).is_scalar() => Some(0),
            _ => None,
        }
    }

    fn step(&mut self, op: &Op, args: &[Place], results: &[Place]) -> Step {
        use {DType::*, Kind::Scalar};
        let arg = |index: usize| args[index].register;
        let Some(&Place { register: to, kind, .. }) = results.first() else {
            return if let Op::Require(_) = op { Step::Require(arg(0)) } else { Step::General };
        };
        let mut constant = |value| {
            self.code.constants.push(value);
            Step::Constant { to, index: self.code.constants.len() as u32 - 1 }
        };
        match (op, args.first().map(|first| first.kind), kind) {
            (Op::Str(text), ..) => constant(Value::Str((**text).into())),
            (Op::Matrix(matrix), ..) => constant(matrix.clone().into()),
            (Op::Placeholder, _, Kind::Str) => constant(Value::Str("".into())),
            (Op::Placeholder, _, Kind::List) => constant(Value::List(List::default())),
            (Op::Placeholder, _, Kind::Matrix(dtype)) => {
                constant(Matrix::from_scalars(dtype, 0, 0, &[]).into())
            }
            (Op::Unary(op), Some(Scalar(dtype)), _) => Step::unary(*op, dtype, [to, arg(0)]),
            (Op::Binary(op), Some(Scalar(dtype)), Scalar(_)) => {
                Step::binary(*op, dtype, [to, arg(0), arg(1)])
            }
            (Op::Cast, Some(Scalar(Bool | I64)), Scalar(F64)) => Step::IntToFloat([to, arg(0)]),
            (Op::Cast, Some(Scalar(Bool)), Scalar(I64)) => Step::Copy([to, arg(0)]),
            (Op::Cast, Some(Scalar(from)), Scalar(dtype)) => {
                Step::Cast { from, to: dtype, registers: [to, arg(0)] }
            }
            (Op::Select, _, Scalar(_)) if args[1].kind == kind && args[2].kind == kind => {
                Step::Select([to, arg(0), arg(1), arg(2)])
            }
            (Op::Get, Some(Kind::Matrix(F64)), _) => Step::GetFloat([to, arg(0), arg(1), arg(2)]),
            (Op::Set, _, Kind::Matrix(F64)) if args[3].kind == Scalar(F64) => {
                Step::SetFloat([to, arg(1), arg(2), arg(3)])
            }
            (Op::Get, ..) => Step::Get { to, matrix: arg(0), at: [arg(1), arg(2)] },
            (Op::Set, ..) if let Scalar(dtype) = args[3].kind => {
                Step::Set { matrix: to, at: [arg(1), arg(2)], entry: arg(3), dtype }
            }
            (Op::Dim(axis), ..) => Step::Dim { to, matrix: arg(0), axis: *axis as u8 },
            (Op::Len, ..) => Step::Len { to, list: arg(0) },
            _ => Step::General,
        }
    }

    fn branches(&mut self, instruction: &Instruction, liveness: &Liveness, condition: Register) {
        let branch = |compiler: &mut Self, index: usize| {
            compiler.block(&instruction.blocks[index], &liveness.blocks[index])
        };
        if self.only_chooses(instruction, liveness) {
            let (then, otherwise) = (branch(self, 0), branch(self, 1));
            for (at, to) in self.define(&instruction.results).iter().enumerate() {
                let (a, b) = (then[at].register, otherwise[at].register);
                self.emit(Step::Select([to.register, condition, a, b]));
            }
            return;
        }
        self.registers.depth += 1;
        let to_else = self.emit(Step::JumpUnless(condition, 0));
        let yielded = branch(self, 0);
        self.registers.depth -= 1;
        let results = self.meeting_places(instruction, liveness, &yielded);
        self.registers.depth += 1;
        self.assign(&results, &yielded);
        let to_end = self.emit(Step::Jump(0));
        self.land(to_else);
        let yielded = branch(self, 1);
        self.assign(&results, &yielded);
        self.land(to_end);
        self.registers.depth -= 1;
        self.bind(&instruction.results, &results);
    }

    /// Whether an `if` just picks among scalars, and so needs no jump.
    fn only_chooses(&self, instruction: &Instruction, liveness: &Liveness) -> bool {
        let mut inner = instruction.blocks.iter().flat_map(|block| &block.instructions);
        inner.all(|inner| self.scalar_constant(inner).is_some())
            && instruction.results.iter().all(|&id| self.kind(id).is_scalar())
            && liveness.blocks.iter().all(|block| block.dead_on_entry.is_empty())
    }

    /// Registers for an `if`'s results, given what its first branch yields. One from outside that
    /// a branch gives up is free on both paths, and taking it saves that branch a move.
    fn meeting_places(
        &mut self,
        branches: &Instruction,
        liveness: &Liveness,
        then: &[Place],
    ) -> Places {
        let mut taken = HashSet::new();
        let place = |(at, &id): (usize, &Id)| {
            let otherwise = self.homes.get(&branches.blocks[1].results[at]).copied();
            let given_up = [
                otherwise.filter(|_| liveness.blocks[1].last_results[at]),
                then[at].moves.then_some(then[at].register),
            ];
            let outer = |register| self.registers.owners[register as usize] <= self.registers.depth;
            match given_up.into_iter().flatten().find(|&it| outer(it) && taken.insert(it)) {
                Some(register) => Place { register, kind: self.kind(id), moves: true },
                None => self.fresh(self.kind(id)),
            }
        };
        branches.results.iter().enumerate().map(place).collect()
    }

    fn turns(&mut self, instruction: &Instruction, liveness: &Liveness, args: &[Place]) {
        let body = &instruction.blocks[0];
        let index = self.duplicate(args[0]);
        let carried: Places = args[3..].iter().map(|&initial| self.claim(initial)).collect();
        self.bind(&body.params, &[index]);
        self.bind(&body.params[1..], &carried);
        self.bind(&instruction.results, &carried);
        let counter =
            Counter { index: index.register, end: args[1].register, step: args[2].register };

        self.registers.depth += 1;
        let enter = self.emit(Step::Enter(counter, 0));
        let yielded = self.block(body, &liveness.blocks[0]);
        let mut go_on = yielded[0];
        if carried.iter().any(|place| place.kind == go_on.kind && place.register == go_on.register)
        {
            go_on = self.duplicate(go_on);
        }
        self.assign(&carried, &yielded[1..]);
        let always = self.registers.scalar_constants.get(&true.into()) == Some(&go_on.register);
        let stop = (!always).then(|| self.emit(Step::JumpUnless(go_on.register, 0)));
        self.emit(Step::Next(counter, enter as Target + 1));
        stop.into_iter().chain([enter]).for_each(|jump| self.land(jump));
        self.registers.depth -= 1;
    }
}
