//! Makes the forward and backward halves of a function, once for each way it is differentiated.

use super::Watch;
use super::activity::Dependence;
use super::emitter::{Emitter, ids};
use super::sweep::Sweep;
use super::tape;
use super::val::Val;
use crate::diagnostic::{CallSite, Code, Diagnostic, Sources, Span};
use crate::ir::{
    Block, Derivative, Function, FunctionId, Id, Instruction, Op, Renaming, Type, deeper,
};
use std::collections::HashMap;

/// More residuals than this travel in a pack, or they could double at each level of calls. Loose
/// ones are cheaper to tape, and a second derivative can tell the data among them.
const MAX_LOOSE: usize = 64;

#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Key {
    pub derivative: Derivative,
    /// For each active parameter, whether the caller has a total that its adjoint is added to.
    pub has_total: Vec<bool>,
}

/// The forward function is `parameters… -> results…, residuals…`. The backward one is
/// `what it reads…, seeds…, totals… -> an adjoint for each active parameter…`.
#[derive(Clone)]
struct Split {
    forward: FunctionId,
    backward: FunctionId,
    residuals: Vec<Type>,
    /// Positions among the forward function's parameters, results and residuals.
    reads: Vec<usize>,
    is_reused: bool,
}

pub struct Splitter<'e> {
    pub emitter: &'e Emitter,
    pub dependence: Dependence,
    pub errors: Vec<Diagnostic>,
    /// Why splitting has stopped. The program is then unfinished.
    pub stopped: Option<Diagnostic>,
    watch: Watch<'e>,
    sources: &'e Sources,
    splits: HashMap<Key, Split>,
    /// The calls that led to the function being split, outermost first.
    calls: Vec<CallSite>,
}

impl<'e> Splitter<'e> {
    pub fn new(emitter: &'e Emitter, sources: &'e Sources, watch: Watch<'e>) -> Self {
        let (dependence, splits) = Default::default();
        Self {
            emitter,
            dependence,
            errors: Vec::new(),
            stopped: None,
            watch,
            sources,
            splits,
            calls: Vec::new(),
        }
    }

    /// Turns a call into one of the forward function. Gives the backward function, and the values
    /// that it takes first.
    pub fn redirect(&mut self, call: &mut Instruction, key: Key) -> (FunctionId, Vec<Id>) {
        let function = self.emitter.program.borrow().function(key.derivative.function).name.clone();
        if self.must_stop(call.site.span) {
            return (key.derivative.function, Vec::new());
        }
        self.calls.push(CallSite { function, span: call.site.span });
        let split = deeper(|| self.split(key));
        self.calls.pop();
        self.must_stop(call.site.span);
        call.op = Op::Call(split.forward);
        call.results.extend(split.residuals.iter().map(|ty| self.emitter.declare(ty).id));
        let known = [&call.args[..], &call.results].concat();
        (split.backward, split.reads.iter().map(|&position| known[position]).collect())
    }

    fn must_stop(&mut self, span: Span) -> bool {
        if self.stopped.is_none() {
            let span = self.calls.first().map_or(span, |outermost| outermost.span);
            let reason = (self.watch)(self.emitter.program.borrow().types.len());
            self.stopped = reason.map(|error| error.at(span).label(span, "stopped here"));
        }
        self.stopped.is_some()
    }

    /// Reports an active instruction that has no rule.
    pub fn refuse(&mut self, instruction: &Instruction) {
        let (name, span) = (instruction.op.opcode(), instruction.site.span);
        let calls: Vec<_> = self.calls.iter().rev().cloned().collect();
        let error = Diagnostic::error(Code::NoDerivative, format!("`{name}` has no derivative"))
            .at(span)
            .label(span, "the result that is differentiated depends on this")
            .help("wrap it in `stop_grad(…)` to treat it as a constant")
            .in_calls(&calls, self.sources);
        if !self.errors.iter().any(|known| known.span == error.span) {
            self.errors.push(error);
        }
    }

    fn split(&mut self, key: Key) -> Split {
        if let Some(split) = self.splits.get_mut(&key) {
            split.is_reused = true;
            return split.clone();
        }
        let mut program = self.emitter.program.borrow_mut();
        self.dependence.learn(&program, key.derivative.function);
        let Function { name, body } = program.function(key.derivative.function).clone();
        let mut forward = Renaming::default().clone_block(&body, &mut program);
        let first = program.functions.len();
        program.functions.resize(first + 2, Function { name, body: Block::default() });
        drop(program);

        // A recursive call is met before the residuals are known, and takes them as one pack.
        let known = [&forward.params[..], &forward.results].concat();
        let mut split = Split {
            forward: FunctionId(first),
            backward: FunctionId(first + 1),
            residuals: vec![Type::Pack],
            reads: vec![known.len()],
            is_reused: false,
        };
        self.splits.insert(key.clone(), split.clone());
        let mut backward = self.backward_body(&mut forward, &key);
        let (values, stand_ins) = tape::detach(self.emitter, &forward, &mut backward);
        let position = |value: &Val| known.iter().position(|&id| id == value.id);
        let residuals = values.iter().filter(|value| position(value).is_none()).count();
        if self.splits[&key].is_reused || residuals > MAX_LOOSE {
            self.pack(&mut forward, &values, &mut backward, &stand_ins);
        } else {
            (split.residuals, split.reads) = Default::default();
            for value in &values {
                split.reads.push(position(value).unwrap_or_else(|| {
                    forward.results.push(value.id);
                    split.residuals.push(value.ty());
                    known.len() + split.residuals.len() - 1
                }));
            }
            backward.params.splice(..0, ids(&stand_ins));
        }
        let functions = &mut self.emitter.program.borrow_mut().functions;
        (functions[first].body, functions[first + 1].body) = (forward, backward);
        self.splits.insert(key, split.clone());
        split
    }

    /// The backward function, still reading the forward one's values.
    fn backward_body(&mut self, forward: &mut Block, key: &Key) -> Block {
        let emitter = self.emitter;
        let Derivative { active_params, seeded_results, .. } = &key.derivative;
        let params: Vec<_> = active_params.iter().map(|&k| forward.params[k]).collect();
        let results: Vec<_> = seeded_results.iter().map(|&k| forward.results[k]).collect();
        let active = self.dependence.active(forward, &params, &results, &emitter.program.borrow());
        emitter.learn_constants(forward);

        let with_adjoint = |&id: &Id| (id, emitter.val(id).fresh());
        let seeds: Vec<_> = results.iter().map(with_adjoint).collect();
        let given = params.iter().zip(&key.has_total).filter(|pair| *pair.1);
        let totals: Vec<_> = given.map(|pair| with_adjoint(pair.0)).collect();
        let adjoints: Vec<_> = seeds.iter().chain(&totals).map(|pair| pair.1).collect();
        Sweep::new(self, active).reverse(forward, &adjoints, &totals, &seeds, &params)
    }

    fn pack(&self, forward: &mut Block, values: &[Val], backward: &mut Block, stand_ins: &[Val]) {
        let [made, taken] = [0, 1].map(|_| self.emitter.declare(&Type::Pack).id);
        let site = self.emitter.site.borrow().clone();
        forward.instructions.push(Instruction::new(Op::Pack, &ids(values), &[made], site.clone()));
        forward.results.push(made);
        let unpack = Instruction::new(Op::Unpack, &[taken], &ids(stand_ins), site);
        backward.instructions.insert(0, unpack);
        backward.params.insert(0, taken);
    }
}
