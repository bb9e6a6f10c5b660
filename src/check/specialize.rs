//! One checked copy of a function for each kind of call.
//!
//! The symbols in the arguments' sizes become int parameters, and those born inside become int
//! results.

use super::Checker;
use super::branch::Arm;
use super::key::{Input, Key, Target};
use super::scope::RESULT;
use super::summary::{Call, Summary};
use crate::diagnostic::{CallSite, Code, Diagnostic};
use crate::emit::{Checked, Failed, SymbolKind, Ty, Val};
use crate::ir::{self, FunctionId, Type};
use crate::syntax::ast::Param;
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// After this many copies of one function, a call's sizes and constants are generalised.
const MAX_COPIES: usize = 64;
/// How many different functions may be calling one another as they are checked.
const MAX_CALL_DEPTH: usize = 1000;
const MAX_PASSES: usize = 40;

#[derive(Default)]
pub struct Specializations {
    summaries: HashMap<Key, Rc<Summary>>,
    copies: HashMap<Target, usize>,
    /// The functions being checked, outermost first, each with what it assumes so far.
    open: Vec<(Rc<Key>, BTreeSet<usize>)>,
}

impl Checker<'_> {
    pub(super) fn specialize(
        &mut self,
        target: Target,
        inputs: Vec<(Input, Val)>,
    ) -> Checked<Call> {
        self.within_budget()?;
        let (mut key, mut sizes) = self.key(&target, &inputs, false);
        let table = &self.specializations;
        let recursive = table.open.iter().any(|(open, _)| open.repeats(&key));
        if recursive
            || !table.summaries.contains_key(&key) && table.copies.get(&target) >= Some(&MAX_COPIES)
        {
            (key, sizes) = self.key(&target, &inputs, true);
        }
        let summary = match self.specializations.summaries.get(&key) {
            Some(summary) => summary.clone(),
            None => ir::deeper(|| self.summarize(key))?,
        };
        if let Some((_, assumes)) = self.specializations.open.last_mut() {
            assumes.extend(&summary.assumes);
        }
        let mut args: Vec<_> = sizes.iter().map(|size| self.b.size(size).id()).collect();
        args.extend(inputs.iter().flat_map(|(_, val)| val.ids.iter().copied()));
        let site = if let Target::User(closure) = &target {
            Some(CallSite { function: closure.name(), span: self.b.span })
        } else {
            None
        };
        Ok(Call { function: FunctionId(summary.function), args, summary, sizes, site })
    }

    fn summarize(&mut self, key: Key) -> Checked<Rc<Summary>> {
        if self.specializations.open.len() >= MAX_CALL_DEPTH {
            let message = format!(
                "calls of different functions, or with different types, nest more than {MAX_CALL_DEPTH} deep"
            );
            return self.b.fail(
                Diagnostic::error(Code::Limit, message)
                    .label(self.b.span, "this call is one too many"),
            );
        }
        *self.specializations.copies.entry(key.target.clone()).or_default() += 1;
        let function = self.b.program.functions.len();
        let name = match &key.target {
            Target::User(closure) => closure.name(),
            Target::Objective(..) => "derivative".into(),
        };
        self.b.program.functions.push(ir::Function { name, ..Default::default() });
        let symbols = self.b.new_values(vec![Type::Int; key.symbols.len()]).to_vec();
        symbols
            .iter()
            .zip(&key.symbols)
            .for_each(|(&id, symbol)| self.b.declare_early(id, symbol.clone()));
        let parameter = |(input, ty): &(Input, Ty)| {
            let ty = ty.map_sizes(&mut |size| size.substitute(&|id| symbols[id.index()].into()));
            let ids = self.b.new_values(ty.leaves());
            (input.clone(), self.b.instantiate(&ty, &ids, SymbolKind::Size))
        };
        let inputs: Vec<_> = key.inputs.iter().map(parameter).collect();
        let params = inputs.iter().flat_map(|(_, val)| val.ids.iter().copied()).collect();

        // A recursive call sees this summary: at first it never returns, then it gives what the
        // last pass did.
        let mut assumed = Summary {
            function,
            symbols,
            params,
            has_effects: true,
            assumes: [function].into(),
            ..Summary::default()
        };
        let first = self.b.next_id();
        for _ in 0..MAX_PASSES {
            self.specializations.summaries.insert(key.clone(), Rc::new(assumed.clone()));
            let (mut summary, mut body, result) =
                self.as_copy(function, |checker| checker.check_copy(&key, &inputs, &assumed));
            let recursive = summary.assumes.remove(&function);
            if recursive && summary.may_stop && !assumed.may_stop {
                assumed.may_stop = true;
                self.forget_copies_assuming(function);
                continue;
            }
            if let Some(result) = result.as_ref().filter(|_| recursive) {
                let ty = result.ty.forget_from(first);
                let met =
                    assumed.result.as_ref().map_or(Some(ty.clone()), |so_far| so_far.meet(&ty));
                if met != assumed.result {
                    let Some(met) = met else { break };
                    assumed.result = Some(met);
                    self.forget_copies_assuming(function);
                    continue;
                }
            }
            summary.result = if recursive {
                assumed.result.clone()
            } else {
                result.as_ref().map(|result| result.ty.clone())
            };
            if let Some(ty) = &summary.result {
                ty.collect_symbols(&mut summary.born);
                summary.born.retain(|&id| id >= first);
                let leaves = self.b.extend(&mut body, |b| match &result {
                    Some(result) => b.coerce(result, ty),
                    None => b.placeholders(ty),
                });
                body.results = leaves.into_iter().chain(summary.born.iter().copied()).collect();
            }
            body.params = [&summary.symbols[..], &summary.params].concat();
            self.b.program.functions[function].body = body;
            return Ok(self.finish_summary(key, summary, recursive));
        }
        self.forget_copies_assuming(function);
        let error = Diagnostic::error(
            Code::PathsDisagree,
            "this function's result has a different type at each level of its recursion",
        );
        self.b.fail(
            error
                .label(self.b.span, "called here")
                .help("a list holds any number of items of one type"),
        )
    }

    fn finish_summary(&mut self, key: Key, summary: Summary, recursive: bool) -> Rc<Summary> {
        if recursive {
            let assuming = self
                .specializations
                .summaries
                .values_mut()
                .filter(|other| other.assumes.contains(&summary.function));
            for other in assuming.map(Rc::make_mut) {
                other.assumes.remove(&summary.function);
                other.assumes.extend(&summary.assumes);
            }
        }
        let summary = Rc::new(summary);
        self.specializations.summaries.insert(key, summary.clone());
        summary
    }

    fn forget_copies_assuming(&mut self, function: usize) {
        for (_, stale) in self
            .specializations
            .summaries
            .extract_if(|_, summary| summary.assumes.contains(&function))
        {
            self.b.program.functions[stale.function].body = ir::Block::default();
        }
    }

    fn check_copy(
        &mut self,
        key: &Key,
        inputs: &[(Input, Val)],
        assumed: &Summary,
    ) -> (Summary, ir::Block, Option<Val>) {
        self.specializations.open.push((Rc::new(key.clone()), BTreeSet::new()));
        let closure = if let Target::User(closure) = &key.target { Some(closure) } else { None };
        let mut argument = |checker: &mut Self, param: &Param| {
            let wanted = Input::Parameter(param.name.name.clone());
            match inputs.iter().find(|(input, _)| *input == wanted) {
                Some((_, val)) => Ok(Val { span: param.name.span, ..val.clone() }),
                None => checker.expr(param.default.as_ref().ok_or(Failed)?),
            }
        };
        let (frame, (body, result, requirements)) = self.in_function(closure, inputs, |checker| {
            match &key.target {
                Target::User(closure) => checker.function_body(closure, &mut argument),
                Target::Objective(kind, _) => checker.objective(*kind, inputs),
            }
            checker.rejoin(0);
            let Arm { block, path } = checker.close_arm();
            let result =
                checker.scope.binding(&path, RESULT).filter(|_| path.needs(RESULT)).cloned();
            let result = result.map(|result| checker.agreed(&result.val, "this function returns"));
            let result = result.map(|result| result.unwrap_or_else(|Failed| checker.poison()));
            (block, result, checker.b.take_head_requirements())
        });
        let summary = Summary {
            born: Vec::new(),
            requirements,
            tested: assumed
                .symbols
                .iter()
                .chain(&assumed.params)
                .copied()
                .filter(|id| frame.tested.contains(id))
                .collect(),
            tested_all: frame.tested_all,
            may_stop: frame.barrier.is_some(),
            has_effects: frame.effects > 0,
            reports: frame.reports,
            assumes: self
                .specializations
                .open
                .pop()
                .map(|(_, assumes)| assumes)
                .unwrap_or_default(),
            ..assumed.clone()
        };
        (summary, body, result)
    }
}
