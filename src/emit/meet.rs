//! What happens to types, and to values, where paths meet.

use super::{Absent, Builder, MatrixTy, Ty, Val};
use crate::diagnostic::Span;
use crate::ir::{Ids, Op, Size};
use std::sync::Arc;

/// Two types that met and do not agree.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Conflict {
    /// Each type as shown, with where it was set.
    pub sides: [(String, Span); 2],
}

fn meet_sizes(a: &Size, b: &Size) -> Size {
    if a == b { a.clone() } else { Size::UNKNOWN }
}

fn agreed<T: Clone + PartialEq>(a: &Option<T>, b: &Option<T>) -> Option<T> {
    a.clone().filter(|_| a == b)
}

impl Ty {
    fn absence(&self) -> Option<Absent> {
        if let Ty::Absent(absent) | Ty::Optional(absent, _) = self { Some(*absent) } else { None }
    }

    /// What is left when the value is not absent in this way.
    fn when_present(&self, absent: Absent) -> Option<&Ty> {
        match self {
            Ty::Absent(own) if *own == absent => None,
            Ty::Optional(own, inner) if *own == absent => Some(inner),
            other => Some(other),
        }
    }

    /// The type that holds the values of both, or `None` when they disagree.
    pub fn meet(&self, other: &Ty) -> Option<Ty> {
        Some(match (self, other) {
            _ if self == other => self.clone(),
            (Ty::Conflict(_), _) => self.clone(),
            (_, Ty::Conflict(_)) => other.clone(),
            // A failed assignment must not look like a missing one.
            (Ty::Error, Ty::Absent(_)) | (Ty::Absent(_), Ty::Error) => Ty::Error,
            (Ty::Error, ty) | (ty, Ty::Error) => ty.clone(),
            _ if let Some(absent) = self.absence().max(other.absence()) => {
                let inner = match (self.when_present(absent), other.when_present(absent)) {
                    (Some(a), Some(b)) => a.meet(b)?,
                    (a, b) => a.or(b)?.clone(),
                };
                Ty::Optional(absent, Arc::new(inner))
            }
            (Ty::Bool(a), Ty::Bool(b)) => Ty::Bool(agreed(a, b)),
            (Ty::Int(a), Ty::Int(b)) => Ty::Int(meet_sizes(a, b)),
            (Ty::Int(_) | Ty::Float(_), Ty::Int(_) | Ty::Float(_)) => Ty::Float(None),
            (Ty::Str(a), Ty::Str(b)) => Ty::Str(agreed(a, b)),
            (Ty::Matrix(a), Ty::Matrix(b))
                if a.dtype == b.dtype || self.is_nothing() || other.is_nothing() =>
            {
                let dtype = if self.is_nothing() { b.dtype } else { a.dtype };
                let shape = [0, 1].map(|axis| meet_sizes(&a.shape[axis], &b.shape[axis]));
                Ty::Matrix(MatrixTy { dtype, shape, whole: agreed(&a.whole, &b.whole) })
            }
            (Ty::Matrix(matrix), scalar) | (scalar, Ty::Matrix(matrix))
                if scalar.is_scalar() && self.is_single() && other.is_single() =>
            {
                Ty::scalar(matrix.dtype).meet(scalar)?
            }
            (Ty::List(None), list @ Ty::List(_)) | (list @ Ty::List(_), Ty::List(None)) => {
                list.clone()
            }
            (Ty::List(Some(a)), Ty::List(Some(b))) => Ty::List(Some(Arc::new(a.meet(b)?))),
            (Ty::Group(group, a), Ty::Group(other_group, b))
                if group == other_group && a.len() == b.len() =>
            {
                let field = |(name, ty): &(_, Ty)| {
                    Some((Arc::clone(name), ty.meet(&b.iter().find(|own| own.0 == *name)?.1)?))
                };
                Ty::Group(group.clone(), a.iter().map(field).collect::<Option<_>>()?)
            }
            _ => return None,
        })
    }

    /// Whether values of both types have the same leaves, with the same meanings.
    fn same_layout(&self, other: &Ty) -> bool {
        let layout = |ty: &Ty| ty.without_constants().map_sizes(&mut |_| Size::UNKNOWN);
        layout(self) == layout(other)
    }
}

impl Builder<'_> {
    /// Like `Ty::meet`, recording a disagreement for whoever reads the result.
    pub fn meet_or_conflict(&self, a: (&Ty, Span), b: (&Ty, Span)) -> Ty {
        let side = |(ty, span): (&Ty, Span)| (self.show(ty), span);
        a.0.meet(b.0)
            .unwrap_or_else(|| Ty::Conflict(Arc::new(Conflict { sides: [side(a), side(b)] })))
    }

    /// The leaves of `val` as a value of `target`, a type that its own has met in.
    pub fn coerce(&mut self, val: &Val, target: &Ty) -> Ids {
        match (&val.ty, target) {
            (_, Ty::Conflict(_) | Ty::Error) => Ids::new(),
            (ty, _) if ty.same_layout(target) => val.ids.clone(),
            (own, Ty::Optional(absent, inner)) if *own != Ty::Error => {
                let (flag, leaves) = match (own.when_present(*absent), val.optional()) {
                    (None, _) => (self.bool(false).id(), self.placeholders(inner)),
                    (Some(_), Some((flag, present))) if own.absence() == Some(*absent) => {
                        (flag.id(), self.coerce(&present, inner))
                    }
                    (Some(_), _) => (self.bool(true).id(), self.coerce(val, inner)),
                };
                std::iter::once(flag).chain(leaves).collect()
            }
            (Ty::Int(_), Ty::Float(_)) => self.emit(Op::Cast, &val.ids, Ty::Float(None)).ids,
            (Ty::Matrix(matrix), Ty::Matrix(wanted)) => {
                self.emit(Op::Cast, &val.ids, Ty::matrix(wanted.dtype, matrix.shape.clone())).ids
            }
            (Ty::Matrix(_), _) => {
                let entry = self.only_entry(val);
                self.coerce(&entry, target)
            }
            (Ty::Group(..), Ty::Group(_, fields)) => {
                let field = |(name, ty): &(_, Ty)| {
                    self.coerce(
                        &val.field(Arc::as_ref(name))
                            .expect("groups that meet have the same fields"),
                        ty,
                    )
                };
                fields.iter().flat_map(field).collect()
            }
            (Ty::List(Some(_)), Ty::List(Some(item))) => {
                let len = self.len(val);
                let mapping = self.begin_mapping(&len, &self.leafless(Ty::NONE));
                let old = self.item(val, &mapping.index);
                let new = self.coerce(&old, item);
                let state = mapping.state.clone();
                let new = Val::new(Ty::clone(item), &new, val.span);
                self.end_mapping(mapping, Ok((new, state)))
                    .map(|(list, _)| list.ids)
                    .unwrap_or_default()
            }
            (Ty::List(None), Ty::List(Some(_))) => target
                .leaves()
                .into_iter()
                .map(|leaf| self.emit_raw(Op::List, &[], vec![leaf])[0])
                .collect(),
            // Only what follows a reported mistake gets here.
            _ => self.placeholders(target),
        }
    }
}
