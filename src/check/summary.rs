//! What a checked copy of a function gives, reports and requires, and how a call takes that on.

use super::Checker;
use crate::diagnostic::CallSite;
use crate::emit::{Binding, Checked, Failed, Report, Requirement, SymbolKind, Ty, Val};
use crate::ir::{self, FunctionId, Id, Ids, Op, Size, Type};
use std::collections::BTreeSet;
use std::rc::Rc;

#[derive(Clone, Default)]
pub struct Summary {
    pub function: usize,
    pub symbols: Vec<Id>,
    pub params: Vec<Id>,
    /// `None` when it never returns.
    pub result: Option<Ty>,
    /// The symbols in the result that are born inside.
    pub born: Vec<Id>,
    pub reports: Vec<Report>,
    pub requirements: Vec<Requirement>,
    pub tested: Vec<Id>,
    pub tested_all: bool,
    pub may_stop: bool,
    pub has_effects: bool,
    /// The unfinished recursive functions whose result types it takes on trust.
    pub assumes: BTreeSet<usize>,
}

/// A call that is ready to be emitted.
pub struct Call {
    pub function: FunctionId,
    pub args: Vec<Id>,
    pub summary: Rc<Summary>,
    /// The caller's size for each of the summary's symbols.
    pub sizes: Vec<Size>,
    pub site: Option<CallSite>,
}

impl Call {
    /// Where the inputs' leaves start among the arguments.
    pub fn first_leaf(&self) -> usize {
        self.sizes.len()
    }
}

impl Checker<'_> {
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
