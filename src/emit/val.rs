//! A checked value: its type, and the instruction list's values that hold its leaves.

use super::{Group, Ty};
use crate::diagnostic::Span;
use crate::ir::{Id, Ids, Size};
use crate::syntax::ast::Name;
use crate::value::DType;

#[derive(Clone, Debug)]
pub struct Val {
    pub ty: Ty,
    pub ids: Ids,
    /// The expression that messages underline for it.
    pub span: Span,
    pub written: Written,
}

/// The form of the expression, for the rule on columns with rows and for suggested edits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Written {
    /// A `'` can follow it directly.
    Simple,
    /// It ends in its own `'`, in parentheses or not.
    Transposed,
    Compound,
}

impl Val {
    pub fn new(ty: Ty, ids: &[Id], span: Span) -> Self {
        Self { ty, ids: ids.into(), span, written: Written::Compound }
    }

    /// The only leaf of a scalar, string or matrix.
    pub fn id(&self) -> Id {
        self.ids[0]
    }

    /// This value, standing for the expression that `other` came from.
    pub fn written_as(self, other: &Val) -> Val {
        Val { span: other.span, written: other.written, ..self }
    }

    pub fn group(group: Group, fields: Vec<(Name, Val)>, span: Span) -> Val {
        let ids: Ids = fields.iter().flat_map(|(_, field)| field.ids.iter().copied()).collect();
        let types = fields.into_iter().map(|(name, field)| (name, field.ty)).collect();
        Val::new(Ty::Group(group, types), &ids, span)
    }

    pub fn tuple(items: Vec<Val>, span: Span) -> Val {
        let fields =
            items.into_iter().enumerate().map(|(index, item)| (index.to_string().into(), item));
        Val::group(Group::Tuple, fields.collect(), span)
    }

    /// A tuple's items, a record's fields or a function's captures; nothing for other values.
    pub fn fields(&self) -> Vec<(Name, Val)> {
        let Ty::Group(_, fields) = &self.ty else { return Vec::new() };
        let mut rest = &self.ids[..];
        let split = |(name, ty): &(Name, Ty)| {
            let own;
            (own, rest) = rest.split_at(ty.leaf_count());
            (name.clone(), Val::new(ty.clone(), own, self.span))
        };
        fields.iter().map(split).collect()
    }

    pub fn field(&self, name: &str) -> Option<Val> {
        let Ty::Group(_, fields) = &self.ty else { return None };
        let index = fields.iter().position(|field| &*field.0 == name)?;
        let start: usize = fields[..index].iter().map(|field| field.1.leaf_count()).sum();
        let ty = &fields[index].1;
        Some(Val::new(ty.clone(), &self.ids[start..][..ty.leaf_count()], self.span))
    }

    /// The presence flag and the value inside an optional.
    pub fn optional(&self) -> Option<(Val, Val)> {
        let Ty::Optional(_, inner) = &self.ty else { return None };
        let flag = Val::new(Ty::Bool(None), &self.ids[..1], self.span);
        Some((flag, Val::new(Ty::clone(inner), &self.ids[1..], self.span).written_as(self)))
    }

    /// The value inside an optional, unchecked; any other value as it is.
    pub fn assumed_present(&self) -> Val {
        self.optional().map_or_else(|| self.clone(), |(_, inner)| inner)
    }

    pub fn mat(&self) -> Option<Mat> {
        let matrix = self.ty.as_matrix()?;
        let [rows, cols] = matrix.shape.clone();
        Some(Mat { val: self.clone(), dtype: matrix.dtype, rows, cols })
    }
}

/// A value known to be a matrix.
#[derive(Clone, Debug)]
pub struct Mat {
    pub val: Val,
    pub dtype: DType,
    pub rows: Size,
    pub cols: Size,
}

impl std::ops::Deref for Mat {
    type Target = Val;

    fn deref(&self) -> &Val {
        &self.val
    }
}

impl Mat {
    pub fn shape(&self) -> [Size; 2] {
        [self.rows.clone(), self.cols.clone()]
    }

    pub fn size(&self, axis: usize) -> &Size {
        if axis == 0 { &self.rows } else { &self.cols }
    }

    pub fn numel(&self) -> Size {
        &self.rows * &self.cols
    }

    pub fn written_as(self, other: &Val) -> Mat {
        Mat { val: self.val.written_as(other), ..self }
    }
}
