//! Aggregates and products. Only `rounded` lets them round, and nothing reads its results.

use crate::random::generator::{Generator, Shown};
use crate::random::types::{Element, Scalar, Size, Type};

/// The start of a call, without `axis` or the closing parenthesis, over a matrix shaped as `ty`.
/// `count` is the number of entries that go into each result.
fn exact(g: &mut Generator, ty: Type, count: usize) -> Option<String> {
    let any = Type::new(g.element(), ty.shape);
    let (name, operand) = match (ty.element, g.int(0..4)) {
        (Element::Bool, _) => (g.pick(&["any", "all"]), ty),
        (_, 0) if count > 0 => (g.pick(&["min", "max"]), ty),
        _ if ty.small => return None,
        (Element::I64, 1) if count > 0 => (g.pick(&["argmin", "argmax"]), any),
        (Element::I64, _) => ("sum", ty.of(g.element_up_to(Element::I64))),
        (Element::F32 | Element::F64, _) => ("sum", ty.summable()),
        _ => return None,
    };
    Some(format!("{name}({}", g.matrix(operand)))
}

pub fn along_axis(g: &mut Generator, ty: Type) -> Option<String> {
    let axis = g.find(&[0, 1], |&axis| ty.shape[axis] == Size::ONE)?;
    let size = g.size_beside(ty.shape[1 - axis]);
    Some(format!("{}, axis={axis})", exact(g, ty.along(axis, size), size.value)?))
}

pub fn whole(g: &mut Generator, kind: Scalar) -> Option<String> {
    let ty = Type::new(g.find(&Element::ALL, |&e| Scalar::of(e) == kind)?, g.ty().shape);
    let call = exact(g, ty, ty.len())?;
    Some(if kind == Scalar::Int { format!("({call}) % 10)") } else { call + ")" })
}

/// Binds an aggregate of a shape in use, which a random shape seldom asks for.
pub fn reduce(g: &mut Generator) -> Option<()> {
    let (ty, axis) = (g.ty(), g.int(0..2));
    let call = exact(g, ty, ty.shape[axis].value)?;
    g.bind(ty.along(axis, Size::ONE), &format!("{call}, axis={axis})"));
    Some(())
}

pub fn running(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element >= Element::I64 && !ty.small).then_some(())?;
    let name = if ty.element == Element::I64 { g.pick(&["cumsum", "argsort"]) } else { "cumsum" };
    Some(format!("{name}({}, axis={})", g.matrix(ty.summable()), g.int(0..2)))
}

/// The size that a product of type `ty` sums over.
fn inner_size(g: &Generator, ty: Type) -> Option<Size> {
    let [rows, cols] = ty.shape;
    let size = g.size_beside(if rows.value > cols.value { rows } else { cols });
    (ty.len() * size.value <= 50 * g.limit).then_some(size)
}

pub fn product(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element != Element::Bool && !ty.small).then_some(())?;
    let (ty, first, second) = (ty.summable(), inner_size(g, ty)?, inner_size(g, ty)?);
    let left = g.matrix(ty.along(1, first));
    // A chain may be regrouped, so its factors have one type and its sums stay exact in `f32`.
    if first.value * second.value <= 5000 && g.one_in(4) {
        let middle = g.matrix(ty.shaped([first, second]));
        return Some(format!("({left} @ {middle} @ {})", g.matrix(ty.along(0, second))));
    }
    let right = ty.of(g.element_up_to(ty.element)).along(0, first);
    Some(format!("({left} @ {})", g.matrix(right)))
}

/// A chain, which may be regrouped, gives what its written order does: integer products are exact.
pub fn chain(g: &mut Generator) -> Option<()> {
    g.may_show().then_some(())?;
    let mut ty = Type::new(Element::I64, g.shape());
    let first = g.bind_new(ty).text;
    let (mut free, mut grouped) = (first.clone(), first);
    let mut inner = ty.shape[1];
    for _ in 0..g.int(2..5) {
        let next = inner_size(g, ty)?;
        let factor = g.bind_new(ty.shaped([inner, next])).text;
        (free, grouped) = (format!("{free} @ {factor}"), format!("({grouped} @ {factor})"));
        (ty, inner) = (ty.along(1, next), next);
    }
    let [free, grouped] = [free, grouped].map(|value| g.bind(ty, &value));
    g.show_place(&grouped);
    g.show_again(&free);
    Some(())
}

/// Entries from 0.5 to 2: nothing cancels or overflows, so a fixed tolerance is safe.
fn moderate(g: &mut Generator, ty: Type) -> String {
    format!("moderate({})", g.matrix(ty))
}

pub fn rounded(g: &mut Generator) -> Option<()> {
    g.may_show().then_some(())?;
    let ty = Type::new(g.pick(&[Element::F32, Element::F64]), g.ty().shape);
    let tolerance = Some(if ty.element == Element::F32 { 1e-4 } else { 1e-12 });
    let name = g.pick(&["sum", "sum", "mean", "var", "std", "norm", "logsumexp"]);
    let (x, axis) = (moderate(g, ty), g.int(0..2));
    let (value, ty) = match g.int(0..6) {
        0 => {
            g.show_scalar(&format!("{name}({x})"), tolerance);
            return Some(());
        }
        1 => (format!("{}({x}, axis={axis})", g.pick(&["softmax", "log_softmax", "cumsum"])), ty),
        2 | 3 => {
            let size = inner_size(g, ty)?;
            match (axis, moderate(g, ty.along(axis, size))) {
                (0, y) => (format!("{x} @ {y}'"), ty.along(1, size)),
                (_, y) => (format!("{x}' @ {y}"), ty.transposed().along(1, size)),
            }
        }
        _ => (format!("{name}({x}, axis={axis})"), ty.along(axis, Size::ONE)),
    };
    let result = g.scoped(|g| g.bind(ty, &value));
    g.show(&result.text, Shown { ty: Some(ty), tolerance, repeats: false });
    Some(())
}
