//! A loop's steps as Cranelift's instructions, in order.

use super::callbacks::{Call, Viewed};
use super::entries::Views;
use super::exits::Exits;
use super::flow::Flow;
use super::scalars::{Scalars, scalar_type};
use crate::exec::code::Register;
use crate::exec::steps::{Counter, Step};
use crate::ops::BinaryOp;
use crate::value::DType;
use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::types::{I8, I64};
use cranelift_codegen::ir::{
    AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature, Value,
};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext};
use std::collections::HashMap;
use std::ops::Range;

/// Every access is aligned and in bounds.
pub const TRUSTED: MemFlagsData = MemFlagsData::trusted();

pub struct Translator<'a> {
    pub builder: FunctionBuilder<'a>,
    pub scalars: Scalars,
    pub views: Views,
    pub exits: Exits,
    pub flow: &'a Flow<'a>,
    /// The bits of what has been set to a constant since paths last met.
    pub known: HashMap<Register, u64>,
    /// In a side of an `if` that runs regardless, whether it is the one that counts.
    pub taken: Option<Value>,
    /// For the steps that the code so far jumps to.
    pub labels: HashMap<usize, Block>,
    flag: Value,
    call: Value,
}

/// Fills `function` with an `Entry`.
pub fn translate(
    flow: &Flow,
    viewed: &[Viewed],
    function: &mut Function,
    target: TargetFrontendConfig,
) {
    function.signature.params = vec![AbiParam::new(I64); 4];
    function.signature.returns = vec![AbiParam::new(I64)];
    let mut context = FunctionBuilderContext::new();
    let mut builder = FunctionBuilder::new(function, &mut context);
    let entry = builder.create_block();
    builder.append_block_params_for_function_params(entry);
    builder.switch_to_block(entry);
    let [scalars, views, flag, call] = std::array::from_fn(|at| builder.block_params(entry)[at]);
    let mut translator = Translator {
        views: Views::declare(viewed, &mut builder),
        builder,
        flow,
        known: HashMap::new(),
        taken: None,
        labels: HashMap::new(),
        exits: Exits::default(),
        scalars: Scalars::new(scalars, flow),
        flag,
        call,
    };
    translator.load_views(views);
    translator.load_scalars();
    translator.body();
    translator.write_exits();
    translator.builder.seal_all_blocks();
    translator.builder.finalize(target);
}

impl Translator<'_> {
    fn body(&mut self) {
        let Range { start, end } = self.flow.body;
        let (mut at, mut reached) = (start, true);
        while at <= end {
            let starts_turn =
                at == start || reached && matches!(self.flow.steps[at - 1], Step::Enter(..));
            if starts_turn {
                let label = self.label(at);
                self.builder.ins().jump(label, &[]);
            } else if reached && self.labels.contains_key(&at) {
                self.jump(at);
            }
            if let Some(&label) = self.labels.get(&at) {
                self.builder.switch_to_block(label);
                self.views.forget_addresses();
                self.known.clear();
                self.exits.restart_at(at);
                reached = true;
            }
            if reached
                && at < end
                && let Some(after) = self.both_sides(at)
            {
                at = after;
                continue;
            }
            if reached && (at == end || self.step(at).is_none()) {
                match self.flow.target(at).filter(|_| at < end) {
                    Some(to) => self.jump(to),
                    None => {
                        self.exits.restart_at(at);
                        self.leave();
                    }
                }
                reached = false;
            }
            at += 1;
        }
    }

    /// `None` for a step that always jumps, or that is left to the interpreter.
    pub fn step(&mut self, at: usize) -> Option<()> {
        let (to, value) = match self.flow.steps[at] {
            Step::Binary(op, dtype, [to, a, b]) => (to, self.binary(op, dtype, a, b)?),
            Step::Unary(op, dtype, [to, x]) => (to, self.unary(op, dtype, x)?),
            Step::Cast { from, to, registers: [result, x] } => (result, self.cast(x, from, to)),
            Step::Select([to, condition, a, b]) => {
                let condition = self.read(condition, I64);
                let [a, b] = [a, b].map(|x| self.read(x, self.type_of(to)));
                (to, self.builder.ins().select(condition, a, b))
            }
            Step::Copy([to, from]) => {
                self.views.forget_addresses();
                self.exits.restart_at(at + 1);
                (to, self.read(from, self.type_of(to)))
            }
            Step::Get { to, matrix, at: position } => {
                (to, self.get(matrix, self.flow.element_type(at)?, position))
            }
            Step::Dim { to, matrix, axis } => (to, self.size(matrix, axis)),
            _ => return self.statement(at),
        };
        self.write(to, value);
        let mut known = std::mem::take(&mut self.known);
        self.learn(&mut known, self.flow.steps[at]);
        self.known = known;
        Some(())
    }

    /// Like `step`, for one that gives no scalar.
    fn statement(&mut self, at: usize) -> Option<()> {
        match self.flow.steps[at] {
            Step::Set { matrix, at: position, entry, dtype } => {
                let entry = self.read(entry, scalar_type(dtype));
                self.set(matrix, self.flow.element_type(at)?, position, entry);
                self.exits.restart_at(at + 1);
            }
            Step::Constant { .. } | Step::Move(_) | Step::Share(_) | Step::Drop(_) => {
                let step = self.int(at as i64);
                let views = self.call(Call::rearrange as _, &[self.call, step]);
                self.load_views(views);
                self.exits.restart_at(at + 1);
            }
            Step::Require(condition) => {
                let condition = self.read(condition, I64);
                self.require(condition);
            }
            Step::JumpUnless(condition, target) => {
                let (condition, target) = (self.read(condition, I64), self.label(target as usize));
                self.go_on_if(condition, target);
            }
            Step::Enter(counter, exit) => {
                if self.fact(counter.step).bounds.0 <= 0 {
                    let step = self.read(counter.step, I64);
                    self.require(step);
                }
                let (turns, exit) = (self.in_range(counter), self.label(exit as usize));
                self.go_on_if(turns, exit);
            }
            Step::Next(counter, body) => {
                self.exits.restart_at(at);
                let interrupted = self.builder.ins().atomic_load(I8, TRUSTED, self.flag);
                self.leave_if(interrupted);
                let index = self.binary(BinaryOp::Add, DType::I64, counter.index, counter.step)?;
                self.write(counter.index, index);
                let (turns, body) = (self.in_range(counter), self.label(body as usize));
                self.go_on_unless(turns, body);
                self.views.forget_addresses();
                self.known.clear();
                self.exits.restart_at(at + 1);
            }
            _ => return None,
        }
        Some(())
    }

    fn in_range(&mut self, Counter { index, end, step }: Counter) -> Value {
        let [index, end, step] = [index, end, step].map(|register| self.read(register, I64));
        let rises = self.builder.ins().icmp_imm_s(IntCC::SignedGreaterThan, step, 0);
        let low = self.builder.ins().select(rises, index, end);
        let high = self.builder.ins().select(rises, end, index);
        self.builder.ins().icmp(IntCC::SignedLessThan, low, high)
    }

    pub fn label(&mut self, at: usize) -> Block {
        *self.labels.entry(at).or_insert_with(|| self.builder.create_block())
    }

    pub fn go_on_if(&mut self, condition: Value, otherwise: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, next, &[], otherwise, &[]);
        self.builder.seal_block(next);
        self.builder.switch_to_block(next);
    }

    pub fn go_on_unless(&mut self, condition: Value, otherwise: Block) {
        let next = self.builder.create_block();
        self.builder.ins().brif(condition, otherwise, &[], next, &[]);
        self.builder.seal_block(next);
        self.builder.switch_to_block(next);
    }

    /// Calls a C function whose operands and result are all of one type.
    pub fn call(&mut self, function: *const (), args: &[Value]) -> Value {
        let ty = AbiParam::new(self.builder.func.dfg.value_type(args[0]));
        let call_conv = self.builder.func.signature.call_conv;
        let signature = Signature { params: vec![ty; args.len()], returns: vec![ty], call_conv };
        let signature = self.builder.import_signature(signature);
        let address = self.int(function.expose_provenance() as i64);
        let call = self.builder.ins().call_indirect(signature, address, args);
        self.builder.inst_results(call)[0]
    }
}
