//! Going leaf by leaf through containers of one structure.

use super::{Builder, Checked, Group, Test, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};
use crate::ops::BinaryOp;

/// Gets one value from each operand and the state, and gives the new value and the next state.
type Step<'s, 'a> = dyn FnMut(&mut Builder<'a>, &[Val], Val) -> Checked<(Val, Val)> + 's;

impl<'a> Builder<'a> {
    /// Applies `apply` to matching leaves, a scalar going to every one. Operands that are not
    /// containers go to `apply` as they are.
    pub fn map_leaves(
        &mut self,
        vals: &[Val],
        mut apply: impl FnMut(&mut Self, &[Val]) -> Checked<Val>,
    ) -> Checked<Val> {
        let state = self.leafless(Ty::NONE);
        Ok(self.scan_leaves(vals, state, |b, leaves, state| Ok((apply(b, leaves)?, state)))?.0)
    }

    /// Carries a state, whose type must not change, over matching leaves in order.
    pub fn fold_leaves(
        &mut self,
        vals: &[Val],
        state: Val,
        mut apply: impl FnMut(&mut Self, &[Val], Val) -> Checked<Val>,
    ) -> Checked<Val> {
        Ok(self
            .scan_leaves(vals, state, |b, leaves, state| {
                Ok((b.leafless(Ty::NONE), apply(b, leaves, state)?))
            })?
            .1)
    }

    /// Maps and folds at once. Strings, functions and `none` inside a container are passed over.
    pub fn scan_leaves(
        &mut self,
        vals: &[Val],
        state: Val,
        mut step: impl FnMut(&mut Self, &[Val], Val) -> Checked<(Val, Val)>,
    ) -> Checked<(Val, Val)> {
        let vals = vals.iter().map(|val| self.present(val)).collect::<Checked<Vec<_>>>()?;
        if !vals.iter().any(|val| val.ty.is_container()) {
            return step(self, &vals, state);
        }
        let containers: Vec<_> = vals.iter().filter(|val| val.ty.is_container()).cloned().collect();
        if let Some(other) = vals.iter().find(|val| !val.ty.is_container() && !val.ty.is_single()) {
            return self.structure_error(&containers[0], other);
        }
        self.scan(&containers, state, &mut |b, leaves, state| {
            let mut leaves = leaves.iter();
            let operand = |val: &Val| {
                if val.ty.is_container() { leaves.next().cloned() } else { Some(val.clone()) }
            };
            step(b, &vals.iter().filter_map(operand).collect::<Vec<_>>(), state)
        })
    }

    fn scan(
        &mut self,
        vals: &[Val],
        mut state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        if let Some((flag, _)) = vals.iter().find_map(Val::optional) {
            return self.scan_optional(flag, vals, state, step);
        }
        let model = &vals[0];
        if let Some(other) = vals.iter().find(|val| !same_structure(&model.ty, &val.ty)) {
            return self.structure_error(model, other);
        }
        match &model.ty {
            Ty::Group(group @ (Group::Tuple | Group::Record), fields) => {
                let mut results = Vec::new();
                for (name, _) in fields.iter() {
                    let parts: Vec<_> = vals.iter().filter_map(|val| val.field(name)).collect();
                    let result;
                    (result, state) = self.scan(&parts, state, step)?;
                    results.push((name.clone(), result));
                }
                Ok((Val::group(group.clone(), results, self.span), state))
            }
            Ty::List(_) => self.scan_lists(vals, state, step),
            ty if ty.dtype().is_some() => step(self, vals, state),
            Ty::Group(Group::Function(_), _) => Ok((model.clone(), state)),
            _ => {
                self.require_alike(model, &vals[1..], "only numbers and matrices combine; anything else must be the same on both sides")?;
                Ok((model.clone(), state))
            }
        }
    }

    fn require_alike(&mut self, model: &Val, others: &[Val], note: &str) -> Checked<()> {
        for other in others {
            let same = self.equality(BinaryOp::Eq, model, other)?;
            let error = Diagnostic::error(
                Code::Structure,
                "these containers differ in a part that is not a number",
            );
            let error = error.label(other.span, self.show(&other.ty)).note(note);
            if same.ty == Ty::Bool(Some(false)) {
                return self.fail(error);
            }
            self.require_true(&same, &[], error);
        }
        Ok(())
    }

    fn scan_optional(
        &mut self,
        flag: Val,
        vals: &[Val],
        state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        let none = self.leafless(Ty::NONE);
        let mut absences = Vec::new();
        for val in vals {
            absences.push(self.equality(BinaryOp::Eq, val, &none)?.written_as(val));
        }
        self.require_alike(
            &absences[0],
            &absences[1..],
            "a part that is `none` must be so on both sides",
        )?;
        if vals.iter().any(|val| val.ty == Ty::NONE) {
            return Ok((none, state));
        }
        let both = self.choose(&flag, |b, present| {
            let inner: Vec<_> = vals.iter().map(Val::assumed_present).collect();
            let (result, state) = if present {
                b.scan(&inner, state.clone(), step)?
            } else {
                (none.clone(), state.clone())
            };
            Ok(Val::tuple(vec![result, state], b.span))
        })?;
        let mut both = both.fields();
        Ok((both.remove(0).1, both.remove(0).1))
    }

    fn scan_lists(
        &mut self,
        lists: &[Val],
        state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        let model = &lists[0];
        let len = self.len(model);
        for other in &lists[1..] {
            let other_len = self.len(other);
            let (a, b) = (self.need_size(&len)?, self.need_size(&other_len)?);
            self.require(vec![Test::equal(&a, &b)], |m| {
                let (a, b) = (m.size(&a), m.size(&b));
                m.error(Code::Structure, format!("these lists differ in length: {a} and {b}"))
                    .label(model.span, format!("a list of {a}"))
                    .label(other.span, format!("a list of {b}"))
            })?;
        }
        if lists.iter().any(|list| list.ty == Ty::List(None)) {
            return Ok((model.clone(), state));
        }
        let mapping = self.begin_mapping(&len, &state);
        let items: Vec<_> =
            lists.iter().map(|list| self.item(list, &mapping.index).written_as(list)).collect();
        let turn = self.scan(&items, mapping.state.clone(), step);
        self.end_mapping(mapping, turn)
    }

    pub(super) fn structure_error<T>(&mut self, a: &Val, b: &Val) -> Checked<T> {
        let error = Diagnostic::error(Code::Structure, "these values differ in structure")
            .label(a.span, self.show(&a.ty))
            .label(b.span, self.show(&b.ty))
            .note("containers combine leaf by leaf, with a container of the same structure or with a scalar");
        self.fail(error)
    }
}

/// Whether both have the same fields, are both numeric, or are otherwise of one kind.
pub(super) fn same_structure(a: &Ty, b: &Ty) -> bool {
    match (a, b) {
        (Ty::Group(group, a), Ty::Group(other, b)) => {
            group == other
                && a.len() == b.len()
                && a.iter().all(|field| b.iter().any(|own| own.0 == field.0))
        }
        _ if a.dtype().is_some() => b.dtype().is_some(),
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
