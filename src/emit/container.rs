//! Going leaf by leaf through containers of one structure.

use super::{Absent, Builder, Checked, Group, Test, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};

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
        self.scan(&vals, state, &mut step)
    }

    fn scan(
        &mut self,
        vals: &[Val],
        mut state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        if let Some((flag, _)) = vals.iter().find_map(Val::optional) {
            return self.scan_optional(
                Val::new(Ty::Bool(None), &[flag], self.span),
                vals,
                state,
                step,
            );
        }
        let Some(model) = vals.iter().find(|val| val.ty.dtype().is_none()) else {
            return step(self, vals, state);
        };
        if let Some(other) =
            vals.iter().find(|val| !val.ty.is_single() && !same_structure(&model.ty, &val.ty))
        {
            return self.structure_error(model, other);
        }
        match &model.ty {
            Ty::Group(group @ (Group::Tuple | Group::Record), fields) => {
                let mut results = Vec::new();
                for (name, _) in fields.iter() {
                    let parts: Vec<_> = vals
                        .iter()
                        .map(|val| val.field(name).unwrap_or_else(|| val.clone()))
                        .collect();
                    let result;
                    (result, state) = self.scan(&parts, state, step)?;
                    results.push((name.clone(), result));
                }
                Ok((Val::group(group.clone(), results, self.span), state))
            }
            Ty::List(_) => self.scan_lists(model, vals, state, step),
            _ => Ok((model.clone(), state)),
        }
    }

    fn scan_optional(
        &mut self,
        flag: Val,
        vals: &[Val],
        state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        let both = self.choose(&flag, |b, present| {
            let (result, state) = if present {
                let inner = |val: &Val| {
                    if val.optional().is_some() { b.present(val) } else { Ok(val.clone()) }
                };
                let vals = vals.iter().map(inner).collect::<Checked<Vec<_>>>()?;
                b.scan(&vals, state.clone(), step)?
            } else {
                (b.leafless(Ty::Absent(Absent::None)), state.clone())
            };
            Ok(Val::tuple(vec![result, state], b.span))
        })?;
        let mut both = both.fields();
        Ok((both.remove(0).1, both.remove(0).1))
    }

    fn scan_lists(
        &mut self,
        model: &Val,
        vals: &[Val],
        state: Val,
        step: &mut Step<'_, 'a>,
    ) -> Checked<(Val, Val)> {
        let is_list = |val: &&Val| matches!(val.ty, Ty::List(_));
        let len = self.len(model);
        for other in vals.iter().filter(is_list).skip(1) {
            let other_len = self.len(other);
            let (a, b) = (self.to_size(&len)?, self.to_size(&other_len)?);
            self.require(vec![Test::equal(&a, &b)], |m| {
                let (a, b) = (m.size(&a), m.size(&b));
                m.error(Code::Structure, format!("these lists differ in length: {a} and {b}"))
                    .label(model.span, format!("a list of {a}"))
                    .label(other.span, format!("a list of {b}"))
            })?;
        }
        if vals.iter().any(|val| val.ty == Ty::List(None)) {
            return Ok((model.clone(), state));
        }
        let mapping = self.begin_mapping(&len, &state);
        let items: Vec<_> = vals
            .iter()
            .map(|val| {
                if is_list(&val) {
                    self.item(val, &mapping.index).written_as(val)
                } else {
                    val.clone()
                }
            })
            .collect();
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

/// Whether both have the same fields, are both lists, or are both something that is passed over.
pub(super) fn same_structure(a: &Ty, b: &Ty) -> bool {
    match (a, b) {
        (Ty::Group(group, a), Ty::Group(other, b)) => {
            group == other
                && a.len() == b.len()
                && a.iter().all(|field| b.iter().any(|own| own.0 == field.0))
        }
        _ => std::mem::discriminant(a) == std::mem::discriminant(b),
    }
}
