//! Assignments, updates and unpacking.

use super::Checker;
use crate::diagnostic::{Code, Diagnostic, Span, counted};
use crate::emit::{Checked, Failed, Group, Ty, Val};
use crate::ops::UpdateOp;
use crate::syntax::ast::{Access, Annotation, Expr, ExprKind, Ident, Name, Place};

/// What is done at the end of a place's path.
struct Change<'v> {
    op: UpdateOp,
    op_span: Span,
    value: &'v Val,
}

impl Checker<'_> {
    pub(super) fn assign(
        &mut self,
        target: &Place,
        annotation: Option<&Annotation>,
        op: UpdateOp,
        op_span: Span,
        value: &Expr,
    ) -> Checked<()> {
        let mut val = self.expr(value);
        if let Some(annotation) = annotation {
            val = self.annotate_variable(&target.root, annotation, val);
        }
        self.store(target, op, op_span, val)
    }

    fn store(
        &mut self,
        target: &Place,
        op: UpdateOp,
        op_span: Span,
        value: Checked<Val>,
    ) -> Checked<()> {
        if op == UpdateOp::Assign && target.path.is_empty() {
            return self.bind(&target.root, value);
        }
        let root =
            self.at(target.root.span, |checker| checker.updated_variable(&target.root.name))?;
        let changed = value.and_then(|value| {
            self.change(root.clone(), &target.path, &Change { op, op_span, value: &value })
        });
        // An update that failed leaves a matrix's shape as it was, so checking can go on with it.
        let val = changed.clone().unwrap_or(if root.ty.is_scalar() { self.poison() } else { root });
        self.note(target.root.span, &val);
        self.set(&target.root.name, Val { span: target.root.span, ..val }, None);
        changed.map(drop)
    }

    pub(super) fn bind(&mut self, ident: &Ident, value: Checked<Val>) -> Checked<()> {
        if &*ident.name != "_" && self.flows() {
            let val = value.clone().unwrap_or_else(|Failed| self.poison());
            self.set(&ident.name, Val { span: ident.span, ..val }, None);
        }
        value.iter().for_each(|val| self.note(ident.span, val));
        if let Ok(val) = &value
            && !(self.generic && self.shapes.contains_key(&ident.span)
                || self.b.sources.is_library(ident.span.source))
        {
            self.shapes.insert(ident.span, self.b.show(&val.ty));
        }
        value.map(drop)
    }

    /// `base` with the change made at the end of `path`.
    fn change(&mut self, base: Val, path: &[(Access, Span)], change: &Change) -> Checked<Val> {
        let Some(((access, span), rest)) = path.split_first() else {
            return match change.op {
                UpdateOp::Assign => Ok(change.value.clone()),
                op => self
                    .at(change.op_span, |checker| checker.b.update_whole(&base, op, change.value)),
            };
        };
        let base = self.b.present(&base)?;
        self.at(*span, |checker| match (&base.ty, access) {
            (_, Access::Field(field)) => {
                let part = checker.field(&base, field)?;
                checker.change_field(&base, &field.name, Val { span: *span, ..part }, rest, change)
            }
            (Ty::Group(Group::Tuple, _), Access::Index(indices)) => {
                let name = checker.tuple_position(&base, indices)?;
                let part = base.field(&name).ok_or(Failed)?;
                checker.change_field(&base, &name, Val { span: *span, ..part }, rest, change)
            }
            (Ty::List(_), Access::Index(indices)) => {
                let index = checker.list_position(&base, indices)?;
                let (list, item) = checker.b.take_item(&base, &index);
                let item = checker.change(item, rest, change)?;
                checker.b.put_item(&list, &index, &item)
            }
            (_, Access::Index(indices)) => {
                let matrix = checker.indexable(&base)?;
                if let Some((_, further)) = rest.first() {
                    let error = Diagnostic::error(
                        Code::BadTarget,
                        "a part of a matrix is assigned with one pair of brackets",
                    );
                    return checker.b.fail(
                        error
                            .at(*further)
                            .label(*further, "indexed twice")
                            .help("write `A[i, j]`, not `A[i][j]`"),
                    );
                }
                let selection = checker.selection(&matrix, indices)?;
                let target = matrix.written_as(&Val { span: *span, ..base.clone() });
                checker.at(span.to(change.op_span), |checker| {
                    checker.update_selection(&target, &selection, change.op, change.value)
                })
            }
        })
    }

    fn change_field(
        &mut self,
        base: &Val,
        name: &Name,
        part: Val,
        rest: &[(Access, Span)],
        change: &Change,
    ) -> Checked<Val> {
        let Ty::Group(group, _) = &base.ty else { return Err(Failed) };
        let changed = self.change(part, rest, change)?;
        let fields = base
            .fields()
            .into_iter()
            .map(|(own, field)| if own == *name { (own, changed.clone()) } else { (own, field) });
        self.b.within_limits(Val::group(group.clone(), fields.collect(), base.span))
    }

    pub(super) fn unpack(&mut self, targets: &[Place], value: &Expr) -> Checked<()> {
        self.warn_of_svd_transpose(targets, value);
        let val = self.expr(value);
        let items =
            self.items(val, targets.len(), targets[0].span.to(targets[targets.len() - 1].span));
        let outcomes: Vec<_> = targets
            .iter()
            .zip(items)
            .map(|(target, item)| self.store(target, UpdateOp::Assign, target.span, item))
            .collect();
        outcomes.into_iter().collect()
    }

    /// Binds a loop's variable, or unpacks into several.
    pub(super) fn bind_all(&mut self, names: &[Ident], value: Checked<Val>) -> Checked<()> {
        let items = match names {
            [first, .., last] => self.items(value, names.len(), first.span.to(last.span)),
            _ => vec![value],
        };
        let outcomes: Vec<_> =
            names.iter().zip(items).map(|(name, item)| self.bind(name, item)).collect();
        outcomes.into_iter().collect()
    }

    fn items(&mut self, value: Checked<Val>, count: usize, targets: Span) -> Vec<Checked<Val>> {
        let items = value.and_then(|val| self.b.present(&val)).and_then(|val| {
            let (items, error) = (val.fields(), Diagnostic::error(Code::Structure, "").at(targets));
            let (found, help) = match &val.ty {
                Ty::Group(Group::Tuple, _) if items.len() == count => return Ok(items),
                Ty::Group(Group::Tuple, _) => (
                    format!("a tuple of {}", items.len()),
                    "give each item a name, or `_` to skip it",
                ),
                Ty::Group(Group::Record, _) => {
                    ("a record".into(), "take its fields by name, as in `p.W`")
                }
                other => (self.b.describe(other), "only a tuple unpacks; take parts by index"),
            };
            let error = Diagnostic {
                message: format!("cannot unpack {found} into {}", counted(count, "name")),
                ..error
            };
            self.b.fail(
                error
                    .label(targets, counted(count, "name"))
                    .label(val.span, self.b.show(&val.ty))
                    .help(help),
            )
        });
        items.map_or_else(
            |Failed| vec![Err(Failed); count],
            |items| items.into_iter().map(|(_, item)| Ok(item)).collect(),
        )
    }

    fn warn_of_svd_transpose(&mut self, targets: &[Place], value: &Expr) {
        if let ([_, _, Place { root, .. }], ExprKind::Call(callee, _)) = (targets, &value.kind)
            && ["vt", "vh", "v_t", "v_h"].contains(&&*root.name.to_lowercase())
            && self.names_builtin(callee, "svd")
        {
            let warning = Diagnostic::warning(
                Code::SvdTranspose,
                "the third result of `svd` is `V`, not its transpose",
            );
            self.b.report(
                warning
                    .at(root.span)
                    .label(root.span, "this is `V`")
                    .help("write `U, s, V = svd(A)`; then `A` is `U @ diag(s) @ V'`"),
            );
        }
    }
}
