//! Reverse-mode derivatives, from instruction list to instruction list.
//!
//! A function is split into a forward one, which also gives the values that the derivative needs,
//! and a backward one, which takes those and its results' adjoints to its parameters' adjoints.
//! Both are ordinary functions, so they are optimised, and differentiated, like any other.

mod activity;
mod emitter;
mod rules;
mod split;
mod sweep;
mod tape;
mod val;

use crate::diagnostic::{Code, Diagnostic, Sources};
use crate::ir::{self, Block, FunctionId, Id, Instruction, Op, Program, deeper};
use activity::reachable;
use emitter::Emitter;
use split::{Key, Splitter};
use std::collections::{HashMap, HashSet};

/// Given how many values the program has, the reason to stop if there is one.
pub type Watch<'a> = &'a dyn Fn(usize) -> Option<Diagnostic>;

/// Replaces every `Forward` and `Backward` with an ordinary call. A `Backward` must name the pack
/// of a `Forward` directly. `sources` tells which spans lie in the standard library.
pub fn expand(
    program: &mut Program,
    sources: &Sources,
    watch: Watch,
) -> Result<(), Vec<Diagnostic>> {
    let has_derivative = |id: &FunctionId| !derivatives(&program.function(*id).body).is_empty();
    let functions: Vec<_> =
        (0..program.functions.len()).map(FunctionId).filter(has_derivative).collect();
    if functions.is_empty() {
        return Ok(());
    }
    let emitter = Emitter::new(std::mem::take(program));
    let mut expander = Expander {
        splitter: Splitter::new(&emitter, sources, watch),
        waiting: functions.iter().copied().collect(),
        open: HashSet::new(),
    };
    let outcome = functions.iter().try_for_each(|&function| expander.function(function));
    let mut errors = expander.splitter.errors;
    errors.extend(outcome.err());
    *program = emitter.program.into_inner();
    if !errors.is_empty() {
        return Err(errors);
    }
    ir::prune(program, true);
    Ok(())
}

/// The `Forward` instructions in a body.
fn derivatives(body: &Block) -> Vec<(FunctionId, ir::Site)> {
    let mut found = Vec::new();
    body.walk(&mut |instruction| {
        if let Op::Forward(derivative) = &instruction.op {
            found.push((derivative.function, instruction.site.clone()));
        }
    });
    found
}

struct Expander<'e> {
    splitter: Splitter<'e>,
    /// The functions that still hold a derivative.
    waiting: HashSet<FunctionId>,
    /// Those of them that wait for what they differentiate.
    open: HashSet<FunctionId>,
}

impl Expander<'_> {
    /// Inner derivatives go first, so that a split only ever meets ordinary instructions.
    fn function(&mut self, function: FunctionId) -> Result<(), Diagnostic> {
        if !self.waiting.contains(&function) {
            return Ok(());
        }
        let program = &self.splitter.emitter.program;
        self.open.insert(function);
        let found = derivatives(&program.borrow().function(function).body);
        for (target, site) in found {
            let inner = reachable(&program.borrow(), target);
            if inner.iter().any(|inner| self.open.contains(inner)) {
                let name = program.borrow().function(function).name.clone();
                let message = format!("`{name}` takes a derivative of itself");
                return Err(Diagnostic::error(Code::GradInput, message)
                    .at(site.span)
                    .label(site.span, format!("what is differentiated here runs `{name}` again"))
                    .help("derivatives nest to a depth that is written out: `grad(grad(f))`"));
            }
            inner.into_iter().try_for_each(|inner| deeper(|| self.function(inner)))?;
        }
        self.open.remove(&function);
        self.waiting.remove(&function);

        let mut body = std::mem::take(&mut program.borrow_mut().functions[function.0].body);
        let mut replacer = Replacer { splitter: &mut self.splitter, packs: HashMap::new() };
        body.each_block_mut(|block| {
            block.instructions.iter_mut().for_each(|instruction| replacer.replace(instruction));
        });
        program.borrow_mut().functions[function.0].body = body;
        self.splitter.stopped.take().map_or(Ok(()), Err)
    }
}

struct Replacer<'a, 'e> {
    splitter: &'a mut Splitter<'e>,
    /// For each pack, its backward function and the values that it stands for.
    packs: HashMap<Id, (FunctionId, Vec<Id>)>,
}

impl Replacer<'_, '_> {
    fn replace(&mut self, call: &mut Instruction) {
        match call.op.clone() {
            Op::Forward(derivative) => {
                let pack = call.results.pop().expect("the verifier requires a pack");
                let has_total = vec![false; derivative.active_params.len()];
                let backward = self.splitter.redirect(call, Key { derivative, has_total });
                self.packs.insert(pack, backward);
            }
            Op::Backward(_) => {
                let (backward, residuals) = &self.packs[&call.args[0]];
                call.args = [residuals, &call.args[1..]].concat().into();
                call.op = Op::Call(*backward);
            }
            _ => {}
        }
    }
}
