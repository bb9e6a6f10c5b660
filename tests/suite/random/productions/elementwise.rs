//! Elementwise operators and functions, with broadcasts and promotion.

use crate::random::generator::{Generator, Shown};
use crate::random::types::{Element, Scalar, Size, Type};

pub const COMPARISONS: [&str; 6] = ["==", "!=", "<", "<=", ">", ">="];

/// What can be broadcast to `ty` and promoted to its element type.
pub fn operand(g: &mut Generator, ty: Type) -> String {
    let ty = ty.of(g.element_up_to(ty.element));
    match g.int(0..10) {
        0..3 if ty.small => g.matrix(ty.shaped([Size::ONE; 2])),
        0..3 => g.scalar(Scalar::of(ty.element)),
        3..6 => g.matrix(ty.along(g.int(0..2), Size::ONE)),
        _ => g.matrix(ty),
    }
}

/// Two operands, in either order, that together have type `ty`.
fn pair(g: &mut Generator, ty: Type) -> [String; 2] {
    let mut pair = [g.matrix(ty), operand(g, ty)];
    pair.rotate_left(g.int(0..2));
    pair
}

pub fn is_any_number(ty: Type) -> bool {
    !ty.small && ty.element != Element::Bool
}

pub fn arithmetic(g: &mut Generator, ty: Type) -> Option<String> {
    is_any_number(ty).then_some(())?;
    let [a, b] = pair(g, ty);
    Some(format!("({a} {} {b})", g.pick(&["+", "-", "*"])))
}

pub fn division(g: &mut Generator, ty: Type) -> Option<String> {
    is_any_number(ty).then_some(())?;
    if ty.element.is_float() {
        let [a, b] = pair(g, ty);
        return Some(format!("({a} {} {b})", g.pick(&["/", "/", "/", "//", "%"])));
    }
    let divisor = match g.int(0..3) {
        0 if ty.element != Element::U8 => format!("min(-1, {})", g.matrix(ty)),
        1 => format!("max(1, {})", g.matrix(ty)),
        _ => g.int(1..10).to_string(),
    };
    Some(format!("({} {} {divisor})", g.matrix(ty), g.pick(&["//", "%"])))
}

/// A function of a float, mostly within its domain.
pub fn float_function(g: &Generator, x: &str) -> String {
    match g.int(0..20) {
        0 => format!("sqrt({x})"),
        1 => format!("sqrt(abs({x}))"),
        choice if choice < 4 || g.portable => {
            format!("{}({x})", g.pick(&["floor", "ceil", "round"]))
        }
        _ => transcendental_function(g, x),
    }
}

fn transcendental_function(g: &Generator, x: &str) -> String {
    const TOTAL: &str = "exp expm1 sin cos tan atan sinh cosh tanh erf erfc sigmoid softplus";
    let partial = g.pick(&["log", "log1p", "log2", "log10", "lgamma"]);
    match g.int(0..18) {
        0 => format!("{partial}({x})"),
        1 => format!("{}({x} / 6)", g.pick(&["asin", "acos"])),
        2..6 => format!("{partial}(abs({x}))"),
        6..8 => format!("(abs({x})^{})", g.pick(&["0.5", "1.5", "(-0.5)", "2.0", "(-2)"])),
        _ => format!("{}({x})", g.pick(&TOTAL.split(' ').collect::<Vec<_>>())),
    }
}

/// Shows one such function of exact operands, to the 16 ulp that OpenCL allows the worst of them.
pub fn transcendental(g: &mut Generator) -> Option<()> {
    (g.portable && g.may_show()).then_some(())?;
    let floats = [(Element::F32, f32::EPSILON.into()), (Element::F64, f64::EPSILON)];
    let (element, ulp) = g.pick(&floats);
    let ty = Type::new(element, g.ty().shape);
    let ([x, y], [rows, cols]) = (pair(g, ty), ty.shape);
    let value = match g.int(0..10) {
        0 => format!("atan2({x}, {y})"),
        1 => format!("randn({rows}, {cols}, dtype={element})"),
        _ => transcendental_function(g, &format!("({x} + {y})")),
    };
    let result = g.scoped(|g| g.bind(ty, &value));
    g.show(&result.text, Shown { ty: Some(ty), tolerance: Some(16.0 * ulp), repeats: false });
    Some(())
}

pub fn unary(g: &mut Generator, ty: Type) -> Option<String> {
    is_any_number(ty).then_some(())?;
    let x = g.matrix(ty);
    Some(match g.int(0..if ty.element.is_float() { 9 } else { 3 }) {
        0 => format!("(-{x})"),
        1 => format!("({x}^{})", g.int(0..5)),
        2 => format!("{}({x})", g.pick(&["abs", "sign", "relu"])),
        _ => float_function(g, &x),
    })
}

pub fn extreme(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element != Element::Bool).then_some(())?;
    // With the matrix second, since `max(X, 0)` is refused as a habit.
    Some(match g.int(0..3) {
        0 => format!("min({}, {})", operand(g, ty), g.matrix(ty)),
        1 => format!("max({}, {})", operand(g, ty), g.matrix(ty)),
        _ => format!("clip({}, {}, {})", g.matrix(ty), g.int(0..2), g.int(2..50)),
    })
}

pub fn family(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element.is_float() && !ty.small).then_some(())?;
    if g.one_in(4) {
        // The float factor goes with the float matrix: with integers it would give `f64`.
        let [p, q] = [Scalar::Float, Scalar::Int].map(|kind| g.scalar(kind));
        let other = ty.of(g.element_up_to(ty.element));
        return Some(format!("add_scaled({}, {}, {p}, {q})", g.matrix(ty), g.matrix(other)));
    }
    let [a, b] = pair(g, ty);
    let names = ["atan2", "squared_diff", "first", "second"];
    Some(format!("{}({a}, {b})", g.pick(&names[usize::from(g.portable)..])))
}

pub fn comparison(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element == Element::Bool).then_some(())?;
    let operands = Type::new(g.element(), ty.shape);
    if operands.element.is_float() && g.one_in(10) {
        return Some(format!(
            "{}({})",
            g.pick(&["isnan", "isinf", "isfinite"]),
            g.matrix(operands)
        ));
    }
    let [a, b] = pair(g, operands);
    Some(format!("({a} {} {b})", g.pick(&COMPARISONS)))
}

pub fn logic(g: &mut Generator, ty: Type) -> Option<String> {
    (ty.element == Element::Bool).then_some(())?;
    let [a, b] = [g.matrix(ty), g.matrix(ty.along(g.int(0..2), Size::ONE))];
    Some(match g.pick(&["not", "and", "or", "*"]) {
        "not" => format!("(not {a})"),
        operator if g.one_in(2) => format!("({b} {operator} {a})"),
        operator => format!("({a} {operator} {})", g.matrix(ty)),
    })
}

pub fn choice(g: &mut Generator, ty: Type) -> Option<String> {
    let condition = operand(g, Type::new(Element::Bool, ty.shape));
    let [a, b] = pair(g, ty);
    Some(format!("where({condition}, {a}, {b})"))
}

/// A column with a row that is written with `'`.
pub fn outer(g: &mut Generator, ty: Type) -> Option<String> {
    is_any_number(ty).then_some(())?;
    let [column, row] = ty.shape.map(|size| g.matrix(ty.shaped([size, Size::ONE])));
    Some(format!("({column} {} {row}')", g.pick(&["+", "-", "*"])))
}

pub fn cast(g: &mut Generator, ty: Type) -> Option<String> {
    let source = ty.of(g.element());
    let x = g.matrix(source);
    let implicit = ty.element == Element::F64 && source.element.is_integer() && !ty.small;
    Some(match g.int(0..6) {
        0 if implicit => format!("({x} / {})", operand(g, source)),
        1 if implicit => format!("({x} * {})", g.scalar(Scalar::Float)),
        2 if implicit => format!("sqrt(abs({x}))"),
        _ => format!("{}({x})", ty.element),
    })
}

pub fn made_small(g: &mut Generator, ty: Type) -> Option<String> {
    ty.small.then_some(())?;
    let x = g.matrix(Type::new(g.element(), ty.shape));
    Some(format!("{}(i32({x} * 7) % 5)", ty.element))
}
