//! `==` on anything: elementwise on matrices, and one bool on everything else.

use super::container::same_structure;
use super::{Builder, Checked, Group, Test, Ty, Val};
use crate::diagnostic::{Code, Diagnostic};
use crate::ir::Op;
use crate::ops::{AggregateOp, Axis, BinaryOp, UnaryOp};

impl Builder<'_> {
    /// `a == b` or `a != b`.
    pub fn equality(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Checked<Val> {
        let is_matrix = |val: &Val| val.assumed_present().ty.as_matrix().is_some();
        let numeric = a.ty.dtype().is_some() && b.ty.dtype().is_some();
        if numeric || (is_matrix(a) || is_matrix(b)) && a.ty != Ty::NONE && b.ty != Ty::NONE {
            return self.binary(op, a, b);
        }
        let equal = self.equal(a, b)?;
        if op == BinaryOp::Eq { Ok(equal) } else { self.unary(UnaryOp::Not, &equal) }
    }

    /// A comparison or `+` of two strings.
    pub fn string_op(&mut self, op: BinaryOp, a: &Val, b: &Val) -> Val {
        match (&a.ty, &b.ty, op) {
            (_, _, BinaryOp::Add) => self.concat(&[a.clone(), b.clone()]),
            (Ty::Str(Some(a)), Ty::Str(Some(b)), BinaryOp::Eq | BinaryOp::Ne) => {
                self.bool((a == b) == (op == BinaryOp::Eq))
            }
            _ => self.emit(Op::Binary(op), &[a.id(), b.id()], Ty::Bool(None)),
        }
    }

    fn equal(&mut self, a: &Val, b: &Val) -> Checked<Val> {
        for (optional, other) in [(a, b), (b, a)] {
            if let Some((flag, inner)) = optional.optional() {
                if other.ty == Ty::NONE {
                    return self.unary(UnaryOp::Not, &flag);
                }
                let none = self.leafless(Ty::NONE);
                return self.choose(&flag, |b, present| {
                    b.equal(if present { &inner } else { &none }, other)
                });
            }
        }
        match (&a.ty, &b.ty) {
            (Ty::Absent(_), _) | (_, Ty::Absent(_)) | (Ty::DType(_), Ty::DType(_)) => {
                Ok(self.bool(a.ty == b.ty))
            }
            (Ty::Str(_), Ty::Str(_)) => Ok(self.string_op(BinaryOp::Eq, a, b)),
            (x, y) if x.is_scalar() && y.is_scalar() => self.binary(BinaryOp::Eq, a, b),
            (x, y) if x.dtype().is_some() && y.dtype().is_some() => self.equal_matrices(a, b),
            (Ty::List(_), Ty::List(_)) => self.equal_lists(a, b),
            (Ty::Group(..), Ty::Group(..)) if same_structure(&a.ty, &b.ty) => {
                a.fields().iter().try_fold(self.bool(true), |all, (name, field)| {
                    let same =
                        self.equal(field, &b.field(name).expect("they have the same fields"))?;
                    self.binary(BinaryOp::And, &all, &same)
                })
            }
            (Ty::Group(Group::Function(_), _), Ty::Group(Group::Function(_), _)) => {
                Ok(self.bool(false))
            }
            (x, y) if x.is_container() && y.is_container() => self.structure_error(a, b),
            (x, y) => {
                let message =
                    format!("cannot compare {} with {}", self.describe(x), self.describe(y));
                self.fail(
                    Diagnostic::error(Code::Type, message)
                        .label(a.span, self.show(x))
                        .label(b.span, self.show(y)),
                )
            }
        }
    }

    fn equal_matrices(&mut self, a: &Val, b: &Val) -> Checked<Val> {
        let (a, b) = (self.need_matrix(a)?, self.need_matrix(b)?);
        let same_shape = self.test(&Test::same_shape(&a.shape(), &b.shape()));
        self.choose(&same_shape, |builder, same| {
            if !same {
                return Ok(builder.bool(false));
            }
            let b = Val { ty: Ty::matrix(b.dtype, a.shape()), ..b.val.clone() };
            let entries = builder.binary(BinaryOp::Eq, &a, &b)?;
            let entries = builder.need_matrix(&entries)?;
            builder.aggregate(AggregateOp::All, &entries, Axis::Whole)
        })
    }

    fn equal_lists(&mut self, a: &Val, b: &Val) -> Checked<Val> {
        let (len, other_len) = (self.len(a), self.len(b));
        let same_len = self.binary(BinaryOp::Eq, &len, &other_len)?;
        if a.ids.is_empty() || b.ids.is_empty() {
            return Ok(same_len);
        }
        self.choose(&same_len, |builder, same| {
            let all = builder.bool(same);
            if !same {
                return Ok(all);
            }
            let mapping = builder.begin_mapping(&len, &all);
            let (x, y) = (
                builder.item(a, &mapping.index).written_as(a),
                builder.item(b, &mapping.index).written_as(b),
            );
            let all = builder
                .equal(&x, &y)
                .and_then(|same| builder.binary(BinaryOp::And, &mapping.state, &same));
            let turn = all.map(|all| (builder.leafless(Ty::NONE), all));
            Ok(builder.end_mapping(mapping, turn)?.1)
        })
    }
}
