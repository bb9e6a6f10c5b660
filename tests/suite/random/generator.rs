//! Writes a script from the tables of productions, and notes what it must print.

use super::productions::{LIBRARY, MATRICES, SCALARS, STATEMENTS, leaf, literal_scalar};
use super::types::{Element, Scalar, Shape, Size, Type};
use fastrand::Rng;
use std::cell::RefCell;
use std::collections::HashMap;
use std::ops::RangeBounds;

/// Starts each part of the output; the index of its `Shown` follows.
pub const MARK: &str = "shown ";

/// Around the SIMD widths, a short row, half a tile and a tile.
const EDGES: &[usize] = &[4, 8, 16, 16, 32, 64, 128, 256];
/// Around two tiles, the most states of a block, a block, and a routine's piece.
const LARGE_EDGES: &[usize] = &[512, 1 << 10, 1 << 12, 1 << 15, 1 << 16];

#[derive(Default)]
pub struct Script {
    pub text: String,
    /// The type of each matrix variable, and whether it is certain to be checked.
    pub declared: HashMap<String, (Type, bool)>,
    pub shown: Vec<Shown>,
}

/// What must hold of a part of the output.
#[derive(Clone, Copy, Default)]
pub struct Shown {
    pub ty: Option<Type>,
    /// How far optimisation may move an entry, as a share of the larger of it and 1.
    pub tolerance: Option<f64>,
    /// It must equal the part before it.
    pub repeats: bool,
}

/// A variable, or a leaf of one such as `r1.a`.
#[derive(Clone)]
pub struct Place<T> {
    pub text: String,
    pub ty: T,
    pub writable: bool,
}

#[derive(Clone)]
pub struct Function {
    pub name: String,
    pub parameters: Vec<(String, Type)>,
    pub result: Type,
}

/// What the code at one point may use.
#[derive(Clone, Default)]
pub struct Scope {
    pub matrices: Vec<Place<Type>>,
    pub scalars: Vec<Place<Scalar>>,
    pub functions: Vec<Function>,
    pub blocks: usize,
    pub in_loop: bool,
    /// The result of the function that this is in.
    pub result: Option<Type>,
}

pub struct Generator {
    /// In a cell, so that a choice can be an argument of a call that writes.
    rng: RefCell<Rng>,
    script: Script,
    names: usize,
    /// How many more productions an expression may nest.
    depth: usize,
    pub scope: Scope,
    /// A script has few sizes and element types, so that its variables often fit together.
    pub sizes: Vec<Size>,
    elements: Vec<Element>,
    /// About the most entries in a matrix.
    pub limit: usize,
    /// Whether to keep transcendental functions out of all that is read again. A last bit that
    /// differs can turn a comparison, and no tolerance would cover that.
    pub portable: bool,
}

pub fn generate(seed: u64, portable: bool) -> Script {
    let mut g = Generator {
        rng: RefCell::new(Rng::with_seed(seed)),
        script: Script { text: LIBRARY.into(), ..Script::default() },
        names: 0,
        depth: 0,
        scope: Scope::default(),
        sizes: Vec::new(),
        elements: Vec::new(),
        limit: 0,
        portable,
    };
    let (limit, edges, statements): (_, &[usize], _) = match g.int(0..40) {
        0 => (600_000, LARGE_EDGES, 4),
        1..5 => (70_000, &[EDGES, LARGE_EDGES].concat(), 6),
        5..22 => (5_000, EDGES, 14),
        _ => (300, &[1, 2, 3, 4, 8], 16),
    };
    g.limit = limit;
    let [first, second] = [(); 2].map(|()| g.pick(edges) + g.int(0..3) - 1);
    // A large script starts with a matrix at its limit, which spans blocks and may wake threads.
    let large = limit > 5_000;
    let sizes = [first, if large { limit / first } else { second }, g.int(0..10)];
    g.sizes = sizes.map(Size::known).into();
    g.elements = vec![g.pick(&Element::ALL), g.pick(&Element::ALL), g.pick(&Element::ALL[4..])];
    g.line(format!("seed({})", g.int(0..1000)));
    if large {
        let ty = Type::new(g.element(), [g.sizes[0], g.sizes[1]]);
        g.bind_new(g.pick(&[ty, ty.transposed()]));
    }
    g.statements(statements);
    // A value that is never shown can be fused away or overwritten, so some are left out.
    for (age, place) in g.scope.matrices.clone().into_iter().rev().enumerate() {
        if age < 2 || g.one_in(2) {
            g.show_place(&place);
        }
    }
    for place in g.scope.scalars.clone() {
        g.show_scalar(&place.text, None);
    }
    g.script
}

/// Choices.
impl Generator {
    pub fn int(&self, range: impl RangeBounds<usize>) -> usize {
        self.rng.borrow_mut().usize(range)
    }

    pub fn one_in(&self, count: usize) -> bool {
        self.int(..count) == 0
    }

    pub fn pick<T: Clone>(&self, items: &[T]) -> T {
        items[self.int(..items.len())].clone()
    }

    pub fn find<T: Clone>(&self, items: &[T], fits: impl Fn(&T) -> bool) -> Option<T> {
        let fitting: Vec<_> = items.iter().filter(|item| fits(item)).collect();
        (!fitting.is_empty()).then(|| self.pick(&fitting).clone())
    }

    fn weighted<T: Copy>(&self, table: &[(usize, T)]) -> T {
        let spread: Vec<_> = table.iter().flat_map(|&(weight, item)| vec![item; weight]).collect();
        self.pick(&spread)
    }

    pub fn element(&self) -> Element {
        self.pick(if self.one_in(5) { &Element::ALL } else { &self.elements })
    }

    /// One that is promoted to `element`.
    pub fn element_up_to(&self, element: Element) -> Element {
        let other = self.element();
        if other < element { other } else { element }
    }

    /// A size for a matrix whose other size is `other`.
    pub fn size_beside(&self, other: Size) -> Size {
        let fits = |size: &Size| size.value * other.value <= self.limit;
        self.find(&self.sizes, fits).filter(|_| !self.one_in(8)).unwrap_or(Size::ONE)
    }

    pub fn shape(&self) -> Shape {
        let first = self.size_beside(Size::ONE);
        let second = self.size_beside(first);
        self.pick(&[[first, second], [second, first]])
    }

    /// Often the type of a variable, so that values flow from one statement to the next.
    pub fn ty(&self) -> Type {
        match self.find(&self.scope.matrices, |_| true) {
            Some(place) if self.one_in(2) => place.ty,
            _ => Type { small: self.one_in(6), ..Type::new(self.element(), self.shape()) },
        }
    }

    pub fn variable(&self, fits: impl Fn(Type) -> bool) -> Option<Place<Type>> {
        self.find(&self.scope.matrices, |place| fits(place.ty))
    }

    pub fn target(&self, fits: impl Fn(Type) -> bool) -> Option<Place<Type>> {
        self.find(&self.scope.matrices, |place| place.writable && fits(place.ty))
    }
}

/// Expressions. Each can take a postfix operator without parentheses.
impl Generator {
    pub fn matrix(&mut self, ty: Type) -> String {
        if self.depth == 0 || self.one_in(6) || ty.len() > 2 * self.limit {
            return leaf(self, ty);
        }
        self.nested(|g| g.weighted(MATRICES)(g, ty))
    }

    pub fn scalar(&mut self, kind: Scalar) -> String {
        if self.depth == 0 || self.one_in(2) {
            let variable = self.find(&self.scope.scalars, |place| place.ty == kind);
            let variable = variable.filter(|_| !self.one_in(3));
            return variable.map_or_else(|| literal_scalar(self, kind), |place| place.text);
        }
        self.nested(|g| g.weighted(SCALARS)(g, kind))
    }

    fn nested(&mut self, attempt: impl Fn(&mut Self) -> Option<String>) -> String {
        self.depth -= 1;
        let text = std::iter::repeat_with(|| attempt(self)).flatten().next().unwrap();
        self.depth += 1;
        text
    }
}

/// Statements.
impl Generator {
    pub fn line(&mut self, text: impl AsRef<str>) {
        self.script.text += &format!("{}{}\n", "    ".repeat(self.scope.blocks), text.as_ref());
    }

    pub fn id(&mut self) -> usize {
        self.names += 1;
        self.names
    }

    pub fn name(&mut self, prefix: &str) -> String {
        format!("{prefix}{}", self.id())
    }

    pub fn statements(&mut self, count: usize) {
        for _ in 0..count {
            self.depth = self.int(1..5);
            while self.weighted(STATEMENTS)(self).is_none() {}
        }
    }

    /// Runs `body`, and forgets the names that it brought into scope.
    pub fn scoped<T>(&mut self, body: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.scope.clone();
        let result = body(self);
        self.scope = outer;
        result
    }

    pub fn block(&mut self, head: impl AsRef<str>, body: impl FnOnce(&mut Self)) {
        self.line(format!("{} {{", head.as_ref()));
        self.scoped(|g| {
            g.scope.blocks += 1;
            body(g);
        });
        self.line("}");
    }

    pub fn add_matrix(&mut self, text: &str, ty: Type, writable: bool) -> Place<Type> {
        let place = Place { text: text.into(), ty, writable };
        self.scope.matrices.push(place.clone());
        place
    }

    pub fn add_scalar(&mut self, text: &str, ty: Scalar, writable: bool) {
        self.scope.scalars.push(Place { text: text.into(), ty, writable });
    }

    /// A new variable, which keeps its type for good.
    pub fn bind(&mut self, ty: Type, value: &str) -> Place<Type> {
        let name = self.name("v");
        self.line(format!("{name} = {value}"));
        self.script.declared.insert(name.clone(), (ty, self.scope.blocks == 0));
        self.add_matrix(&name, ty, true)
    }

    pub fn bind_new(&mut self, ty: Type) -> Place<Type> {
        let value = self.matrix(ty);
        self.bind(ty, &value)
    }

    /// Functions print nothing, so a call never comes between two parts that must be equal.
    pub fn may_show(&self) -> bool {
        self.scope.result.is_none()
    }

    fn mark(&mut self, shown: Shown) -> String {
        self.script.shown.push(shown);
        format!("print(\"{MARK}{}\")", self.script.shown.len() - 1)
    }

    /// Prints the matrix for its header, then exactly.
    pub fn show(&mut self, matrix: &str, shown: Shown) {
        let mark = self.mark(shown);
        let sizes = format!("rows({matrix}), cols({matrix})");
        self.line(format!("{mark}; print({sizes}); print({matrix}); save(\"-\", {matrix})"));
    }

    pub fn show_place(&mut self, place: &Place<Type>) {
        self.show(&place.text, Shown { ty: Some(place.ty), ..Shown::default() });
    }

    /// Shows a matrix that must equal the one shown last.
    pub fn show_again(&mut self, place: &Place<Type>) {
        self.show(&place.text, Shown { ty: Some(place.ty), repeats: true, tolerance: None });
    }

    pub fn show_scalar(&mut self, scalar: &str, tolerance: Option<f64>) {
        let mark = self.mark(Shown { tolerance, ..Shown::default() });
        self.line(format!("{mark}; print({scalar})"));
    }
}
