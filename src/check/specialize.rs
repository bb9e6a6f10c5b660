//! One checked copy of a function for each kind of call.
//!
//! The symbols in the arguments' sizes become int parameters, and those born inside become int
//! results. A summary tells each caller what the copy gives, reports and requires.

use super::branch::Arm;
use super::scope::{self, RESULT, Scope};
use super::{Checker, Var};
use crate::diagnostic::{CallSite, Code, Diagnostic, Span};
use crate::emit::{
    Binding, Checked, Closure, Derived, Failed, Frame, Group, MatrixTy, Report, Requirement,
    Symbol, SymbolKind, Ty, Val,
};
use crate::ir::{self, FunctionId, Id, Ids, Op, Size, Type};
use crate::syntax::ast::{Name, Param};
use std::collections::{BTreeSet, HashMap};
use std::rc::Rc;

/// After this many copies of one function, a call's sizes and constants are generalised.
const MAX_COPIES: usize = 64;
/// How many different functions may be calling one another as they are checked.
const MAX_CALL_DEPTH: usize = 1000;
const MAX_PASSES: usize = 40;

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Target {
    User(Closure),
    /// What a derivative differentiates: a call whose result is made a float, or a column.
    Objective(Derived, Span),
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum Input {
    Captured(Name),
    Parameter(Name),
    /// An objective's argument, by name or by position.
    Argument(Option<Name>),
    Global(Var),
}

/// In its types, `Id(k)` stands for `symbols[k]`.
#[derive(Clone, PartialEq, Eq, Hash)]
struct Key {
    target: Target,
    inputs: Vec<(Input, Ty)>,
    symbols: Vec<Symbol>,
}

impl Key {
    /// Whether both call one function, and hand it the same functions to call.
    fn repeats(&self, other: &Key) -> bool {
        let callees = |key: &Key| {
            let mut found = Vec::new();
            key.inputs.iter().for_each(|(_, ty)| {
                ty.walk(&mut |ty| {
                    if let Ty::Group(Group::Function(callee), _) = ty {
                        found.push(callee.clone())
                    }
                })
            });
            found
        };
        matches!(self.target, Target::User(_))
            && self.target == other.target
            && callees(self) == callees(other)
    }
}

#[derive(Clone, Default)]
struct Summary {
    function: usize,
    symbols: Vec<Id>,
    params: Vec<Id>,
    /// `None` when it never returns.
    result: Option<Ty>,
    /// The symbols in the result that are born inside.
    born: Vec<Id>,
    reports: Vec<Report>,
    requirements: Vec<Requirement>,
    tested: Vec<Id>,
    tested_all: bool,
    may_stop: bool,
    has_effects: bool,
    /// The unfinished recursive functions whose result types it takes on trust.
    assumes: BTreeSet<usize>,
}

#[derive(Default)]
pub struct Specializations {
    summaries: HashMap<Key, Rc<Summary>>,
    copies: HashMap<Target, usize>,
    /// The functions being checked, outermost first, each with what it assumes so far.
    open: Vec<(Rc<Key>, BTreeSet<usize>)>,
}

/// A call that is ready to be emitted.
pub struct Call {
    pub function: FunctionId,
    pub args: Vec<Id>,
    summary: Rc<Summary>,
    /// The caller's size for each of the summary's symbols.
    sizes: Vec<Size>,
    site: Option<CallSite>,
}

impl Call {
    /// Where the inputs' leaves start among the arguments.
    pub fn first_leaf(&self) -> usize {
        self.sizes.len()
    }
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

    /// The inputs' types in terms of numbered symbols, and the caller's size for each symbol.
    fn key(&self, target: &Target, inputs: &[(Input, Val)], general: bool) -> (Key, Vec<Size>) {
        let (mut sizes, mut symbols) = (Vec::new(), Vec::new());
        let mut number = |size: &Size, symbol: Symbol| {
            // A generalised int may equal a size by chance, and must not be tied to it.
            let is_shared = |(known, own): (&Size, &Symbol)| {
                known == size
                    && (!general || own.kind == SymbolKind::Merged && symbol.kind == own.kind)
            };
            let index = sizes.iter().zip(&symbols).position(is_shared).unwrap_or_else(|| {
                sizes.push(size.clone());
                symbols.push(symbol);
                sizes.len() - 1
            });
            Size::from(Id(index as u32))
        };
        let mut abstracted = |size: &Size, kind: SymbolKind| {
            if general && size.is_known() {
                return number(size, Symbol { kind, ..Symbol::default() });
            }
            let numbered: HashMap<_, _> = size
                .symbols()
                .into_iter()
                .map(|id| (id, number(&id.into(), self.as_parameter(id))))
                .collect();
            size.substitute(&|id| numbered[&id].clone())
        };
        let mut abstract_input = |(input, val): &(Input, Val)| {
            let keeps_constants = !general
                || matches!(input, Input::Parameter(name) | Input::Argument(Some(name)) if &**name == "axis");
            let ty = val.ty.map(&mut |ty| match ty {
                Ty::Int(size) if keeps_constants && size.constant().is_some() => ty.clone(),
                _ if ty.is_nothing() => ty.clone(),
                Ty::Int(size) => Ty::Int(abstracted(size, SymbolKind::Int)),
                Ty::Matrix(matrix) => {
                    // A size of 1 decides what broadcasts, so it is never generalised.
                    let shape = matrix.shape.each_ref().map(|size| {
                        if size.is_one() {
                            size.clone()
                        } else {
                            abstracted(size, SymbolKind::Merged)
                        }
                    });
                    Ty::Matrix(MatrixTy { shape, ..*matrix })
                }
                other if keeps_constants => other.clone(),
                other => other.without_constants(),
            });
            (input.clone(), ty)
        };
        let inputs = inputs.iter().map(&mut abstract_input).collect();
        (Key { target: target.clone(), inputs, symbols }, sizes)
    }

    /// What a callee needs to know of a symbol. Only a named size keeps its name.
    fn as_parameter(&self, id: Id) -> Symbol {
        let symbol = self.b.symbol(id);
        if !symbol.rigid {
            return Symbol { kind: symbol.kind, ..Symbol::default() };
        }
        Symbol {
            rigid: !self.b.frame.tested_all && !self.b.frame.tested.contains(&id),
            origin: None,
            ..symbol
        }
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
            let (mut summary, mut body, result) = self.check_copy(&key, &inputs, &assumed);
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

    /// Runs `check` in a new function that has captured, and can read, what `inputs` says.
    pub(super) fn in_function<T>(
        &mut self,
        closure: Option<&Closure>,
        inputs: &[(Input, Val)],
        check: impl FnOnce(&mut Self) -> T,
    ) -> (Frame, T) {
        let mut function = scope::Function {
            closure: closure.map(|closure| (closure.clone(), self.usage(&closure.definition))),
            captured: Vec::new(),
            globals: HashMap::new(),
            entry: Default::default(),
        };
        for (input, val) in inputs {
            match input {
                Input::Captured(name) => function.captured.push((name.clone(), val.clone())),
                Input::Global(var) => {
                    self.b.name_value(val, &var.name);
                    function.globals.insert(var.clone(), val.clone());
                }
                Input::Parameter(_) | Input::Argument(_) => {}
            }
        }
        let captured = function.captured.clone();
        let scope = Scope::of_function(
            closure.map_or(self.scope.module, |closure| closure.module),
            function,
        );
        let (outer_scope, outer_frame) =
            (std::mem::replace(&mut self.scope, scope), std::mem::take(&mut self.b.frame));
        self.b.head_checkpoint();
        captured.into_iter().for_each(|(name, val)| self.set(&name, val, None));
        let result = self.at(closure.map_or(self.b.span, |closure| closure.definition.span), check);
        if let Some(reports) = self.scope.blind_from.filter(|_| self.generic) {
            self.b.frame.reports.truncate(reports);
        }
        self.scope = outer_scope;
        (std::mem::replace(&mut self.b.frame, outer_frame), result)
    }

    /// Emits the call as `op`, which has `extra` results after the function's own.
    pub(super) fn emit_call(&mut self, call: &Call, op: Op, extra: &[Type]) -> Checked<(Val, Ids)> {
        let Call { summary, sizes, args, .. } = call;
        let own = || summary.symbols.iter().chain(&summary.params);
        let argument = |param: Id| own().position(|&id| id == param).map(|index| args[index]);
        let size = |id: Id| {
            summary
                .symbols
                .iter()
                .position(|&own| own == id)
                .map_or(id.into(), |index| sizes[index].clone())
        };
        let binding = Binding { call: call.site.clone(), size: &size, argument: &argument };
        for report in &summary.reports {
            self.b.frame.report(self.b.through_call(report, &binding));
        }
        let met: Vec<_> = summary
            .requirements
            .iter()
            .map(|requirement| self.b.require_for_call(requirement, &binding))
            .collect();
        summary.tested.iter().filter_map(|&id| argument(id)).for_each(|id| self.b.note_test(id));
        self.b.frame.tested_all |= summary.tested_all;
        self.b.frame.effects += usize::from(summary.has_effects);

        let Some(result) = &summary.result else {
            self.b.emit_raw(op, args, extra.to_vec());
            self.b.barrier();
            self.b.frame.stopped = true;
            return Err(Failed);
        };
        let born = self.b.new_values(vec![Type::Int; summary.born.len()]);
        let outer = |id: Id| {
            summary
                .born
                .iter()
                .position(|&own| own == id)
                .map_or_else(|| size(id), |index| born[index].into())
        };
        let ty = result.map_sizes(&mut |size| size.substitute(&outer));
        let (leaves, extra) = (self.b.new_values(ty.leaves()), self.b.new_values(extra.to_vec()));
        self.b.push(ir::Instruction::new(
            op,
            args,
            &[&leaves[..], &born, &extra].concat(),
            self.b.span.into(),
        ));
        self.b.adopt(&summary.born, &born);
        let val = self.b.instantiate(&ty, &leaves, SymbolKind::Merged);
        if summary.may_stop {
            self.b.barrier();
        }
        met.into_iter().collect::<Checked<()>>()?;
        if val.ty == Ty::Error { Err(Failed) } else { Ok((val, extra)) }
    }
}
