//! Sizes as ints of the script.

use super::{Builder, SymbolKind, Ty, Val};
use crate::ir::{Atom, Id, Op, Size, Type};
use crate::ops::BinaryOp;

impl Builder<'_> {
    /// The size as an int of the script. It must be known.
    pub fn size(&mut self, size: &Size) -> Val {
        let mut total = None;
        for (factors, coefficient) in
            size.terms().expect("a value's sizes are known").into_iter().rev()
        {
            let subtract = total.is_some() && coefficient < 0 && coefficient != i64::MIN;
            let coefficient = if subtract { -coefficient } else { coefficient };
            let mut term =
                (coefficient != 1 || factors.is_empty()).then(|| self.int(coefficient).id());
            for atom in &factors {
                let factor = self.atom(atom);
                term = Some(term.map_or(factor, |term| self.int_op(BinaryOp::Mul, term, factor)));
            }
            let op = if subtract { BinaryOp::Sub } else { BinaryOp::Add };
            total = term.map(|term| total.map_or(term, |total| self.int_op(op, total, term)));
        }
        let id = total.unwrap_or_else(|| self.int(0).id());
        Val::new(Ty::Int(size.clone()), &[id], self.span)
    }

    pub fn size_ids<const N: usize>(&mut self, sizes: &[Size; N]) -> [Id; N] {
        sizes.each_ref().map(|size| self.size(size).id())
    }

    fn atom(&mut self, atom: &Atom) -> Id {
        let (op, a, b) = match atom {
            Atom::Symbol(id) => return *id,
            Atom::Quotient(size, by) => (BinaryOp::FloorDiv, size.clone(), Size::from(*by)),
            Atom::Min(a, b) => (BinaryOp::Min, a.clone(), b.clone()),
            Atom::Max(a, b) => (BinaryOp::Max, a.clone(), b.clone()),
        };
        let [a, b] = self.size_ids(&[a, b]);
        self.int_op(op, a, b)
    }

    fn int_op(&mut self, op: BinaryOp, a: Id, b: Id) -> Id {
        self.emit_raw(Op::Binary(op), &[a, b], vec![Type::Int])[0]
    }

    /// What is known of the result of the script's arithmetic on ints. A size is worked out again
    /// from its terms, so it is left unknown where they could overflow though the result does not.
    pub(super) fn int_result(&self, op: BinaryOp, a: &Size, b: &Size) -> Size {
        // Unlike a matrix's size, a hash or a time in nanoseconds may be near the limit.
        let may_be_huge = |atom: &Atom| {
            let symbols = Size::atom(atom.clone()).symbols();
            symbols.iter().any(|&id| self.symbol(id).kind == SymbolKind::Int)
        };
        let has_huge_term = |size: &Size, sign: i64| {
            let terms = size.terms().unwrap_or_default();
            terms
                .iter()
                .any(|(atoms, times)| times.signum() == sign && atoms.iter().any(may_be_huge))
        };
        let cancels = |size: &Size| has_huge_term(size, 1) && has_huge_term(size, -1);
        let size = a.apply(op, b);
        let expands = matches!(op, BinaryOp::Mul | BinaryOp::Pow | BinaryOp::Mod);
        if expands && cancels(&size) { Size::UNKNOWN } else { size }
    }

    /// Arithmetic on sizes that always gives a known size, with a new symbol if need be.
    pub fn size_op(&mut self, op: BinaryOp, a: &Size, b: &Size) -> Size {
        let size = a.apply(op, b);
        if size.is_known() {
            return size;
        }
        let args = self.size_ids(&[a.clone(), b.clone()]);
        self.emit(Op::Binary(op), &args, Ty::Int(size)).id().into()
    }
}
