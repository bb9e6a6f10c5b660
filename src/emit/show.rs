//! Sizes and types as messages show them.

use super::{Builder, Group, Ty};
use crate::ir::Size;

impl Builder<'_> {
    /// The size in terms of its symbols' names, which may differ from the symbols by a constant.
    pub(super) fn as_named(&self, size: &Size) -> Size {
        size.substitute(&|id| &Size::from(id) + &self.symbol(id).offset.into())
    }

    pub fn show_size(&self, size: &Size) -> String {
        if !size.is_known() {
            return "?".into();
        }
        self.as_named(size)
            .show_grouped(&|id| self.symbol(id).name.as_deref().unwrap_or("?").into())
    }

    /// A size that stands alone, without parentheses.
    pub(super) fn show_sum(&self, size: &Size) -> String {
        self.as_named(size).show(&|id| self.symbol(id).name.as_deref().unwrap_or("?").into())
    }

    /// `3×4 f64`, `int`, `list of string`.
    pub fn show(&self, ty: &Ty) -> String {
        ty.show(&mut |size| self.show_size(size))
    }

    /// `a 3×4 matrix`, `an int`, `a list`.
    pub fn describe(&self, ty: &Ty) -> String {
        match ty {
            Ty::Matrix(_) => format!("a matrix ({})", self.show(ty)),
            Ty::Group(Group::Tuple, _) => "a tuple".into(),
            Ty::Group(Group::Record, _) => "a record".into(),
            Ty::Group(Group::Function(_), _) => "a function".into(),
            Ty::Absent(_) => "`none`".into(),
            Ty::Optional(_, inner) => self.describe(inner),
            Ty::Int(_) | Ty::DType(_) | Ty::List(None) => format!("an {}", self.show(ty)),
            _ => format!("a {}", self.show(ty)),
        }
    }
}
