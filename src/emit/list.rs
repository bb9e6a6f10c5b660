//! Lists. A list of containers is one list for each leaf.

use super::{Builder, Checked, Entry, SymbolKind, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::{Block, Id, Ids, Op, Size, Type};
use std::sync::Arc;

/// A loop under construction that makes one item a turn and carries a state.
pub struct Mapping {
    pub index: Val,
    pub state: Val,
    first: Id,
    args: Vec<Id>,
    state_ty: Ty,
}

impl Builder<'_> {
    pub fn len(&mut self, list: &Val) -> Val {
        if list.ids.is_empty() {
            return self.int(0);
        }
        let len = self.emit(Op::Len, &list.ids[..1], Ty::Int(Size::UNKNOWN));
        self.symbol_mut(len.id()).kind = SymbolKind::Size;
        len
    }

    /// `list[index]`, for a list that has an item type.
    pub fn item(&mut self, list: &Val, index: &Val) -> Val {
        let leaves = self.item_types(list).into_iter().zip(&list.ids);
        let ids: Ids = leaves
            .map(|(leaf, &column)| self.emit_raw(Op::Item, &[column, index.id()], vec![leaf])[0])
            .collect();
        self.as_item(list, &ids)
    }

    /// Takes an item out, leaving a stand-in, so that it can be changed without a copy.
    pub fn take_item(&mut self, list: &Val, index: &Val) -> (Val, Val) {
        let stand_ins: Ids = self
            .item_types(list)
            .into_iter()
            .map(|leaf| self.emit_raw(Op::Placeholder, &[], vec![leaf])[0])
            .collect();
        let (rest, old) = self.swap(list, index, &stand_ins);
        (rest, self.as_item(list, &old))
    }

    pub fn put_item(&mut self, list: &Val, index: &Val, item: &Val) -> Checked<Val> {
        let (list, leaves) = self.admit(list, item)?;
        Ok(self.swap(&list, index, &leaves).0)
    }

    pub fn append(&mut self, list: &Val, item: &Val) -> Checked<Val> {
        let (list, leaves) = self.admit(list, item)?;
        Ok(self.append_leaves(&list, &leaves))
    }

    fn append_leaves(&mut self, list: &Val, leaves: &[Id]) -> Val {
        let columns = list.ty.leaves().into_iter().zip(&list.ids).zip(leaves);
        let ids: Ids = columns
            .map(|((ty, &column), &leaf)| self.emit_raw(Op::Append, &[column, leaf], vec![ty])[0])
            .collect();
        Val::new(list.ty.clone(), &ids, self.span)
    }

    fn swap(&mut self, list: &Val, index: &Val, leaves: &[Id]) -> (Val, Ids) {
        let (mut columns, mut old) = (Ids::new(), Ids::new());
        for (k, (column_ty, leaf_ty)) in
            list.ty.leaves().into_iter().zip(self.item_types(list)).enumerate()
        {
            let results = self.emit_raw(
                Op::Swap,
                &[list.ids[k], index.id(), leaves[k]],
                vec![column_ty, leaf_ty],
            );
            columns.push(results[0]);
            old.push(results[1]);
        }
        (Val::new(list.ty.clone(), &columns, list.span), old)
    }

    fn item_types(&self, list: &Val) -> Vec<Type> {
        let item = |leaf| {
            if let Type::List(item) = leaf { Some(Arc::unwrap_or_clone(item)) } else { None }
        };
        list.ty.leaves().into_iter().filter_map(item).collect()
    }

    fn as_item(&mut self, list: &Val, ids: &[Id]) -> Val {
        let Ty::List(Some(item)) = &list.ty else { return self.leafless(Ty::Error) };
        self.instantiate(item, &ids[..item.leaf_count()], SymbolKind::Merged)
    }

    /// The list widened to a type that can hold `item`, and the item's entry for each column.
    fn admit(&mut self, list: &Val, item: &Val) -> Checked<(Val, Ids)> {
        let single = Ty::List(Some(Arc::new(item.ty.clone())));
        let (Ty::List(_), Some(ref ty @ Ty::List(Some(ref item_ty)))) =
            (&list.ty, list.ty.meet(&single))
        else {
            if !matches!(list.ty, Ty::List(_)) {
                return self.mistyped(list, "a list");
            }
            let error = Diagnostic::error(Code::Type, "the items of a list must have one type")
                .at(item.span)
                .label(item.span, self.show(&item.ty))
                .help("a tuple `(a, b)` or a record `(x = a, y = b)` can hold values of several types");
            let error = if list.span == self.span {
                error.note(format!("so far it is a {}", self.show(&list.ty)))
            } else {
                error.label(list.span, self.show(&list.ty))
            };
            return self.fail(error);
        };
        let widened = Val::new(ty.clone(), &self.coerce(list, ty), list.span);
        let leaves = self.coerce(item, item_ty);
        Ok((self.within_limits(widened)?, self.with_counter(leaves)))
    }

    fn with_counter(&mut self, leaves: Ids) -> Ids {
        if leaves.is_empty() { self.bool(true).ids } else { leaves }
    }

    /// Opens a loop of `len` turns. The state keeps the type of `initial`, less its constants and
    /// its rows. `end_mapping` must follow, also after a failure.
    pub fn begin_mapping(&mut self, len: &Val, initial: &Val) -> Mapping {
        let state_ty = initial.ty.without_constants().map(&mut |ty| match ty {
            Ty::Matrix(matrix) => {
                Ty::matrix(matrix.dtype, [Size::UNKNOWN, matrix.shape[1].clone()])
            }
            other => other.clone(),
        });
        let args = [self.int(0).id(), len.id(), self.int(1).id()]
            .into_iter()
            .chain(initial.ids.clone())
            .collect();
        let first = self.next_id();
        let (index, state) = (self.new_values(vec![Type::Int]), self.new_values(state_ty.leaves()));
        self.frame.open(
            Block { params: [&index[..], &state].concat(), ..Block::default() },
            Entry::Conditional,
        );
        let index = self.instantiate(&Ty::Int(Size::UNKNOWN), &index, SymbolKind::Int);
        let state = self.instantiate(&state_ty, &state, SymbolKind::Size);
        Mapping { index, state, first, args, state_ty }
    }

    /// Takes this turn's item and next state, and gives the list of items and the last state.
    pub fn end_mapping(
        &mut self,
        mut mapping: Mapping,
        turn: Checked<(Val, Val)>,
    ) -> Checked<(Val, Val)> {
        let mut body = self.close();
        let (item, state) = turn?;
        let list_ty = Ty::List(Some(Arc::new(item.ty.forget_from(mapping.first))));
        let so_far = Val::new(list_ty.clone(), &self.new_values(list_ty.leaves()), self.span);
        body.params.extend(&so_far.ids);
        body.results = self.extend(&mut body, |b| {
            let leaves = b.with_counter(item.ids);
            [
                b.bool(true).ids,
                b.coerce(&state, &mapping.state_ty),
                b.append_leaves(&so_far, &leaves).ids,
            ]
            .concat()
        });
        mapping.args.extend(self.coerce(&self.leafless(Ty::List(None)), &list_ty));
        let mut results =
            self.emit_nested(Op::Loop, &mapping.args, vec![body], &[mapping.state_ty, list_ty]);
        Ok((results.remove(1), results.remove(0)))
    }
}
