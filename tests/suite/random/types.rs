//! What the generator knows of a value, worked out apart from the checker.

use std::fmt::{self, Display, Formatter};

/// In the order of promotion.
#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
pub enum Element {
    Bool,
    U8,
    I32,
    I64,
    F32,
    F64,
}

impl Element {
    pub const ALL: [Self; 6] = [Self::Bool, Self::U8, Self::I32, Self::I64, Self::F32, Self::F64];

    pub fn is_float(self) -> bool {
        self >= Self::F32
    }

    pub fn is_integer(self) -> bool {
        self != Self::Bool && !self.is_float()
    }
}

impl Display for Element {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        f.write_str(&format!("{self:?}").to_lowercase())
    }
}

/// An int is always between 0 and 9, so it fits every matrix and never overflows.
#[derive(Clone, Copy, PartialEq)]
pub enum Scalar {
    Bool,
    Int,
    Float,
}

impl Scalar {
    pub const ALL: [Self; 3] = [Self::Bool, Self::Int, Self::Float];

    /// The kind of a matrix's entries.
    pub fn of(element: Element) -> Self {
        match element {
            Element::Bool => Self::Bool,
            Element::F32 | Element::F64 => Self::Float,
            _ => Self::Int,
        }
    }
}

/// The script's variable `n{id}`, which holds a size that the checker cannot know.
#[derive(Clone, Copy, PartialEq)]
pub struct Symbol {
    pub id: usize,
    pub value: usize,
    /// Bound by an annotation, so the script must work for its every value.
    pub named: bool,
}

/// The generator knows every size's value. The checker must know it when there is no symbol.
#[derive(Clone, Copy, PartialEq)]
pub struct Size {
    pub value: usize,
    pub symbol: Option<Symbol>,
}

pub type Shape = [Size; 2];

impl Size {
    pub const ONE: Self = Self::known(1);

    pub const fn known(value: usize) -> Self {
        Self { value, symbol: None }
    }

    pub fn is_known(self) -> bool {
        self.symbol.is_none()
    }

    pub fn is_named(self) -> bool {
        self.symbol.is_some_and(|symbol| symbol.named)
    }

    /// Whether a script may rely on this size being equal to an unrelated one.
    pub fn is_unnamed(self) -> bool {
        !self.is_known() && !self.is_named()
    }

    pub fn minus(self, count: usize) -> Self {
        Self { value: self.value - count, ..self }
    }

    /// Whether `other` may stand for this size. A known 1 stands for no other: it broadcasts.
    pub fn accepts(self, other: Self) -> bool {
        let alike = other.is_unnamed() || (other.is_known() && other.value != 1);
        self == other || (self.is_unnamed() && alike && self.value == other.value)
    }
}

impl Display for Size {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        match self.symbol {
            None => write!(f, "{}", self.value),
            Some(Symbol { id, value, .. }) if value == self.value => write!(f, "n{id}"),
            Some(Symbol { id, value, .. }) => write!(f, "(n{id} - {})", value - self.value),
        }
    }
}

/// A matrix's type.
#[derive(Clone, Copy, PartialEq)]
pub struct Type {
    pub element: Element,
    pub shape: Shape,
    /// The entries are whole numbers from 0 to 4, so sums and products never round.
    pub small: bool,
}

impl Type {
    pub fn new(element: Element, shape: Shape) -> Self {
        Self { element, shape, small: false }
    }

    pub fn of(self, element: Element) -> Self {
        Self { element, ..self }
    }

    pub fn shaped(self, shape: Shape) -> Self {
        Self { shape, ..self }
    }

    pub fn along(mut self, axis: usize, size: Size) -> Self {
        self.shape[axis] = size;
        self
    }

    pub fn transposed(self) -> Self {
        self.shaped([self.shape[1], self.shape[0]])
    }

    /// The same, with entries whose sum is the same in any order.
    pub fn summable(self) -> Self {
        Self { small: self.element.is_float(), ..self }
    }

    pub fn len(self) -> usize {
        self.shape[0].value * self.shape[1].value
    }

    /// Whether `other` has entries that may stand for this type's.
    pub fn accepts_entries(self, other: Self) -> bool {
        self.element == other.element && (other.small || !self.small)
    }

    pub fn accepts(self, other: Self) -> bool {
        self.accepts_entries(other)
            && (0..2).all(|axis| self.shape[axis].accepts(other.shape[axis]))
    }
}

/// As in the header of a printed matrix.
impl Display for Type {
    fn fmt(&self, f: &mut Formatter) -> fmt::Result {
        write!(f, "{}×{} {}", self.shape[0].value, self.shape[1].value, self.element)
    }
}
