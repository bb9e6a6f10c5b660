//! Sizes as normalised polynomials over the few integers that only a run can tell.

use super::Id;
use crate::ops::BinaryOp;
use std::collections::BTreeMap;
use std::ops::{Add, Mul, Sub};
use std::sync::Arc;

/// A size with more factors than this, nested ones included, is treated as unknown.
const MAX_WEIGHT: usize = 48;

/// A factor of a term.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Atom {
    /// The int that this value holds.
    Symbol(Id),
    /// Rounds down; the divisor is above 1.
    Quotient(Size, i64),
    Min(Size, Size),
    Max(Size, Size),
}

/// Sorted factors and their coefficient, which is never 0.
pub type Term = (Vec<Atom>, i64);

#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
enum Form {
    Unknown,
    Constant(i64),
    /// Sorted by factors, so that equal polynomials compare equal.
    Sum(Arc<[Term]>),
}

/// `==` compares the form, so two unknown sizes are `==`; `same` is what proves sizes equal.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Size(Form);

impl From<i64> for Size {
    fn from(value: i64) -> Self {
        Size(Form::Constant(value))
    }
}

impl From<Id> for Size {
    fn from(symbol: Id) -> Self {
        Size::atom(Atom::Symbol(symbol))
    }
}

impl Size {
    pub const UNKNOWN: Size = Size(Form::Unknown);

    pub fn atom(atom: Atom) -> Size {
        Size::sum([Some((vec![atom], 1))])
    }

    /// `None` stands for a coefficient that overflowed.
    fn sum(terms: impl IntoIterator<Item = Option<Term>>) -> Size {
        let mut merged = BTreeMap::new();
        for term in terms {
            let Some((factors, coefficient)) = term else { return Size::UNKNOWN };
            let total = merged.entry(factors).or_insert(0i64);
            let Some(sum) = total.checked_add(coefficient) else { return Size::UNKNOWN };
            *total = sum;
        }
        let terms: Vec<Term> = merged.into_iter().filter(|term| term.1 != 0).collect();
        let size = match &terms[..] {
            [] => 0.into(),
            [(factors, value)] if factors.is_empty() => (*value).into(),
            _ => Size(Form::Sum(terms.into())),
        };
        if size.weight() > MAX_WEIGHT { Size::UNKNOWN } else { size }
    }

    fn atoms(&self) -> impl Iterator<Item = &Atom> {
        let terms: &[Term] = if let Form::Sum(terms) = &self.0 { terms } else { &[] };
        terms.iter().flat_map(|term| &term.0)
    }

    fn weight(&self) -> usize {
        let weight = |atom: &Atom| match atom {
            Atom::Symbol(_) => 1,
            Atom::Quotient(size, _) => 1 + size.weight(),
            Atom::Min(a, b) | Atom::Max(a, b) => 1 + a.weight() + b.weight(),
        };
        self.atoms().map(weight).sum()
    }

    /// The terms, the constant one first; `None` for an unknown size.
    pub fn terms(&self) -> Option<Vec<Term>> {
        match &self.0 {
            Form::Unknown => None,
            Form::Constant(0) => Some(Vec::new()),
            Form::Constant(value) => Some(vec![(Vec::new(), *value)]),
            Form::Sum(terms) => Some(terms.to_vec()),
        }
    }

    pub fn is_known(&self) -> bool {
        self.0 != Form::Unknown
    }

    pub fn constant(&self) -> Option<i64> {
        if let Form::Constant(value) = self.0 { Some(value) } else { None }
    }

    pub fn is_one(&self) -> bool {
        self.constant() == Some(1)
    }

    pub fn same(&self, other: &Size) -> bool {
        self.is_known() && self == other
    }

    /// The symbol, when the size is exactly one.
    pub fn as_symbol(&self) -> Option<Id> {
        let Form::Sum(terms) = &self.0 else { return None };
        match &terms[..] {
            [(factors, 1)] => {
                if let [Atom::Symbol(id)] = factors[..] {
                    Some(id)
                } else {
                    None
                }
            }
            _ => None,
        }
    }

    /// Whether it is built from `+`, `-` and `*` alone, so that another form is another function.
    pub fn is_polynomial(&self) -> bool {
        self.is_known() && self.atoms().all(|atom| matches!(atom, Atom::Symbol(_)))
    }

    /// Adds the symbols that `found` lacks, in order of appearance.
    pub fn collect_symbols(&self, found: &mut Vec<Id>) {
        for atom in self.atoms() {
            match atom {
                Atom::Symbol(id) if !found.contains(id) => found.push(*id),
                Atom::Symbol(_) => {}
                Atom::Quotient(size, _) => size.collect_symbols(found),
                Atom::Min(a, b) | Atom::Max(a, b) => {
                    [a, b].iter().for_each(|s| s.collect_symbols(found))
                }
            }
        }
    }

    pub fn symbols(&self) -> Vec<Id> {
        let mut found = Vec::new();
        self.collect_symbols(&mut found);
        found
    }

    pub fn substitute(&self, value: &impl Fn(Id) -> Size) -> Size {
        let Form::Sum(terms) = &self.0 else { return self.clone() };
        if let Some(symbol) = self.as_symbol() {
            return value(symbol);
        }
        let factor = |atom: &Atom| match atom {
            Atom::Symbol(id) => value(*id),
            Atom::Quotient(size, divisor) => size.substitute(value).floor_div(&(*divisor).into()),
            Atom::Min(a, b) => a.substitute(value).smaller(&b.substitute(value)),
            Atom::Max(a, b) => a.substitute(value).larger(&b.substitute(value)),
        };
        terms.iter().fold(0.into(), |total: Size, (factors, coefficient)| {
            &total
                + &factors
                    .iter()
                    .fold(Size::from(*coefficient), |product, atom| &product * &factor(atom))
        })
    }

    /// The quotient, when `divisor` is one term that divides every term.
    pub fn exact_div(&self, divisor: &Size) -> Option<Size> {
        let [(by_factors, by)] = &divisor.terms()?[..] else { return None };
        let divide = |(mut factors, coefficient): Term| {
            for factor in by_factors {
                factors.remove(factors.iter().position(|own| own == factor)?);
            }
            (coefficient.checked_rem(*by)? == 0).then(|| (factors, coefficient / by))
        };
        Some(Size::sum(self.terms()?.into_iter().map(divide))).filter(Size::is_known)
    }

    /// Known only for a positive constant divisor, so that working it out can never fail.
    pub fn floor_div(&self, divisor: &Size) -> Size {
        let (Some(by @ 1..), Some(terms)) = (divisor.constant(), self.terms()) else {
            return Size::UNKNOWN;
        };
        // Taking the multiples of the divisor out gives `(n + 2) // 2` and `n // 2 + 1` one form.
        // A symbol's coefficient keeps its sign: raising -1 to `by - 1` could overflow in a run.
        let divided = terms.into_iter().map(|(factors, times)| {
            let (whole, rest) = match factors.is_empty() {
                true => (times.div_euclid(by), times.rem_euclid(by)),
                false => (times / by, times % by),
            };
            (Some((factors.clone(), whole)), Some((factors, rest)))
        });
        let (whole, rest): (Vec<_>, Vec<_>) = divided.unzip();
        let (whole, rest) = (Size::sum(whole), Size::sum(rest));
        if rest.constant().is_some() {
            whole
        } else {
            &whole + &Size::atom(Atom::Quotient(rest, by))
        }
    }

    pub fn smaller(&self, other: &Size) -> Size {
        self.extreme(other, -1, Atom::Min)
    }

    pub fn larger(&self, other: &Size) -> Size {
        self.extreme(other, 1, Atom::Max)
    }

    fn extreme(&self, other: &Size, sign: i64, atom: fn(Size, Size) -> Atom) -> Size {
        if !self.is_known() || !other.is_known() {
            return Size::UNKNOWN;
        }
        match (self - other).constant() {
            Some(gap) if gap.signum() == sign => self.clone(),
            Some(_) => other.clone(),
            None => Size::atom(atom(self.min(other).clone(), self.max(other).clone())),
        }
    }

    /// The result of an operation on two ints, as far as it can be told.
    pub fn apply(&self, op: BinaryOp, other: &Size) -> Size {
        match op {
            BinaryOp::Add => self + other,
            BinaryOp::Sub => self - other,
            BinaryOp::Mul => self * other,
            BinaryOp::FloorDiv => self.floor_div(other),
            BinaryOp::Mod => self - &(other * &self.floor_div(other)),
            BinaryOp::Min => self.smaller(other),
            BinaryOp::Max => self.larger(other),
            BinaryOp::Pow => match other.constant() {
                Some(power @ 0..=4) => {
                    (0..power).fold(1.into(), |product: Size, _| &product * self)
                }
                _ => Size::UNKNOWN,
            },
            _ => Size::UNKNOWN,
        }
    }

    /// As mx source, with `_` for an unknown size.
    pub fn show(&self, name: &impl Fn(Id) -> String) -> String {
        let Some(mut terms) = self.terms() else { return "_".into() };
        terms.sort_by_key(|(factors, coefficient)| (*coefficient < 0, factors.is_empty()));
        let show_atom = |atom: &Atom| match atom {
            Atom::Symbol(id) => name(*id),
            Atom::Quotient(size, by) => format!("({} // {by})", size.show_grouped(name)),
            Atom::Min(a, b) => format!("min({}, {})", a.show(name), b.show(name)),
            Atom::Max(a, b) => format!("max({}, {})", a.show(name), b.show(name)),
        };
        let mut text = String::new();
        for (factors, coefficient) in &terms {
            text += match (text.is_empty(), *coefficient < 0) {
                (true, false) => "",
                (true, true) => "-",
                (false, false) => " + ",
                (false, true) => " - ",
            };
            let number = coefficient.unsigned_abs();
            let number = (number != 1 || factors.is_empty()).then(|| number.to_string());
            text += &number
                .into_iter()
                .chain(factors.iter().map(show_atom))
                .collect::<Vec<_>>()
                .join("*");
        }
        if text.is_empty() { "0".into() } else { text }
    }

    /// Like `show`, in parentheses when it is a sum.
    pub fn show_grouped(&self, name: &impl Fn(Id) -> String) -> String {
        match &self.0 {
            Form::Sum(terms) if terms.len() > 1 => format!("({})", self.show(name)),
            _ => self.show(name),
        }
    }
}

impl Add for &Size {
    type Output = Size;

    fn add(self, other: &Size) -> Size {
        if let (Some(a), Some(b)) = (self.constant(), other.constant()) {
            return a.checked_add(b).map_or(Size::UNKNOWN, Size::from);
        }
        let (Some(a), Some(b)) = (self.terms(), other.terms()) else { return Size::UNKNOWN };
        Size::sum(a.into_iter().chain(b).map(Some))
    }
}

impl Sub for &Size {
    type Output = Size;

    fn sub(self, other: &Size) -> Size {
        self.add(&other.mul(&Size::from(-1)))
    }
}

impl Mul for &Size {
    type Output = Size;

    fn mul(self, other: &Size) -> Size {
        if let (Some(a), Some(b)) = (self.constant(), other.constant()) {
            return a.checked_mul(b).map_or(Size::UNKNOWN, Size::from);
        }
        let (Some(a), Some(b)) = (self.terms(), other.terms()) else { return Size::UNKNOWN };
        Size::sum(a.iter().flat_map(|(left, p)| {
            b.iter().map(move |(right, q)| {
                let mut factors = [&left[..], right].concat();
                factors.sort();
                Some((factors, p.checked_mul(*q)?))
            })
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn random_size(rng: &mut fastrand::Rng, values: [i64; 2], depth: u32) -> (Size, i64) {
        if depth == 0 {
            let (symbol, constant) = (rng.usize(0..2), rng.i64(-3..6));
            return if rng.bool() {
                (Id(symbol as u32).into(), values[symbol])
            } else {
                (constant.into(), constant)
            };
        }
        let ((a, x), (b, y)) =
            (random_size(rng, values, depth - 1), random_size(rng, values, depth - 1));
        let by = rng.i64(1..5);
        match rng.u8(0..7) {
            0 => (&a + &b, x + y),
            1 => (&a - &b, x - y),
            2 => (&a * &b, x * y),
            3 => (a.floor_div(&by.into()), x.div_euclid(by)),
            4 => (a.apply(BinaryOp::Mod, &by.into()), x.rem_euclid(by)),
            5 => (a.smaller(&b), x.min(y)),
            _ => (a.larger(&b), x.max(y)),
        }
    }

    #[test]
    fn normal_forms_evaluate_as_plain_arithmetic_does() {
        let mut rng = fastrand::Rng::with_seed(1);
        for _ in 0..2000 {
            let values = [rng.i64(-9..20), rng.i64(0..20)];
            let (size, expected) = random_size(&mut rng, values, 3);
            if size.is_known() {
                assert_eq!(size.substitute(&|id| values[id.index()].into()), expected.into());
            }
        }
    }

    #[test]
    fn the_order_of_terms_does_not_matter() {
        let (n, d, one) = (Size::from(Id(0)), Size::from(Id(1)), Size::from(1));
        assert!((&(&d + &one) * &n).same(&(&n + &(&n * &d))));
        assert!(!Size::UNKNOWN.same(&Size::UNKNOWN));
    }
}
