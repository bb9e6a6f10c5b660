//! Scalar expressions, and loops over a matrix's entries.

use super::elementwise::{COMPARISONS, float_function, is_any_number};
use super::indexing::position;
use crate::random::generator::Generator;
use crate::random::types::{Element, Scalar, Size, Type};

/// The most entries that a scalar loop visits.
const MOST_ENTRIES: usize = 5000;

pub fn operator(g: &mut Generator, kind: Scalar) -> Option<String> {
    let (a, b) = (g.scalar(kind), g.scalar(kind));
    let number = g.pick(&[Scalar::Int, Scalar::Float]);
    Some(match (kind, g.int(0..4)) {
        (Scalar::Bool, 0) => format!("({a} {} {b})", g.pick(&["and", "or", "and not"])),
        (Scalar::Bool, _) => {
            format!("({} {} {})", g.scalar(number), g.pick(&COMPARISONS), g.scalar(number))
        }
        (_, 0) => format!("(if {} {{ {a} }} else {{ {b} }})", g.scalar(Scalar::Bool)),
        (Scalar::Int, 1) => format!("({a} // ({b} + 1))"),
        (Scalar::Int, _) => format!("(({a} {} {b}) % 10)", g.pick(&["+", "-", "*"])),
        (Scalar::Float, 1) => float_function(g, &a),
        (Scalar::Float, _) => {
            format!("({a} {} {})", g.pick(&["+", "-", "*", "/"]), g.scalar(number))
        }
    })
}

pub fn entry(g: &mut Generator, kind: Scalar) -> Option<String> {
    let place = g.variable(|ty| Scalar::of(ty.element) == kind && ty.len() > 0)?;
    let text = format!("{}[{}]", place.text, entry_subscript(g, place.ty));
    Some(if kind == Scalar::Int { format!("({text} % 10)") } else { text })
}

pub fn entry_subscript(g: &mut Generator, ty: Type) -> String {
    match ty.shape {
        [size, Size::ONE] | [Size::ONE, size] if g.one_in(2) => position(g, size),
        [rows, cols] => format!("{}, {}", position(g, rows), position(g, cols)),
    }
}

pub fn assign(g: &mut Generator) -> Option<()> {
    let existing = g.find(&g.scope.scalars, |place| place.writable).filter(|_| g.one_in(2));
    let kind = existing.as_ref().map_or(g.pick(&Scalar::ALL), |place| place.ty);
    let value = g.scalar(kind);
    match existing {
        Some(place) if kind == Scalar::Float => g.line(format!("{} += {value}", place.text)),
        Some(place) => g.line(format!("{} = {value}", place.text)),
        None => {
            let name = g.name("s");
            g.line(format!("{name} = {value}"));
            g.add_scalar(&name, kind, true);
        }
    }
    Some(())
}

/// Nested loops over the entries of `ty`, in either order; `body` gets the row and the column.
fn each_position(g: &mut Generator, ty: Type, body: impl FnOnce(&mut Generator, &str, &str)) {
    let names = [g.name("row"), g.name("col")];
    let mut heads = [0, 1].map(|axis| match g.one_in(4) {
        true => format!("for {} in {} - 1..-1 by -1", names[axis], ty.shape[axis]),
        false => format!("for {} in 0..{}", names[axis], ty.shape[axis]),
    });
    heads.rotate_left(g.int(0..2));
    g.block(&heads[0], |g| g.block(&heads[1], |g| body(g, &names[0], &names[1])));
}

/// A loop must give what the same operation on the whole matrix gives.
pub fn fill(g: &mut Generator) -> Option<()> {
    let source = g.variable(|ty| ty.len() <= MOST_ENTRIES).filter(|_| g.may_show())?;
    let (x, ty) = (source.text, source.ty);
    let [rows, cols] = ty.shape;
    // Scalars are 64 bits wide and do not wrap, so only `f64` has the same arithmetic.
    let (formula, ty) = match ty.element {
        Element::F64 => (float_function(g, "(X * 0.3 + 1)"), Type { small: false, ..ty }),
        _ => ("X".into(), ty),
    };
    let filled = g.bind(ty.transposed(), &format!("zeros({cols}, {rows}, dtype={})", ty.element));
    each_position(g, ty, |g, i, j| {
        let value = formula.replace('X', &format!("{x}[{i}, {j}]"));
        g.line(format!("{}[{j}, {i}] = {value}", filled.text));
    });
    let whole = g.bind(filled.ty, &formula.replace('X', &format!("{x}'")));
    g.show_place(&filled);
    g.show_again(&whole);
    Some(())
}

/// Each entry depends on one that the loop may have changed already.
pub fn recurrence(g: &mut Generator) -> Option<()> {
    let target = g.target(|ty| is_any_number(ty) && ty.len() <= MOST_ENTRIES)?;
    let (x, ty) = (target.text, target.ty);
    let [rows, cols] = ty.shape;
    let kind = Scalar::of(ty.element);
    let term = g.scalar(kind);
    let name = g.name("s");
    g.line(format!("{name} = {term}"));
    g.add_scalar(&name, kind, true);
    each_position(g, ty, |g, i, j| {
        let other = format!("{x}[({i} + 1) % {rows}, ({j} + {}) % {cols}]", g.int(0..3));
        g.line(match kind {
            Scalar::Int => format!("{name} = ({other} % 10 + {name} + {i}) % 10"),
            _ => format!("{name} = 0.5 * {name} + sin({other} - {j})"),
        });
        if g.one_in(3) {
            g.line(format!("if {name} > {other} {{ {} }}", g.pick(&["break", "continue"])));
        }
        g.line(format!("{x}[{i}, {j}] {} {name}", g.pick(&["=", "+=", "-="])));
    });
    Some(())
}

/// Turns often enough to become native code. It has only scalar work, which keeps it quick.
pub fn hot_loop(g: &mut Generator) -> Option<()> {
    let target = g.target(|ty| is_any_number(ty) && ty.len() > 0);
    let target = target.filter(|_| g.scope.blocks == 0)?;
    let (x, [rows, cols]) = (target.text, target.ty.shape);
    let [turn, int, float] = ["k", "s", "s"].map(|prefix| g.name(prefix));
    g.line(format!("{int} = {}; {float} = 0.5", g.int(0..10)));
    g.add_scalar(&int, Scalar::Int, true);
    g.add_scalar(&float, Scalar::Float, true);
    let range = g.pick(&["0..15000", "30000..0 by -2", "-7000..8000"]);
    g.block(format!("for {turn} in {range}"), |g| {
        let entry = format!("{x}[{turn} % {rows}, ({turn} // {} + {int}) % {cols}]", g.int(1..9));
        for _ in 0..g.int(2..6) {
            let condition = format!("{entry} {} {float}", g.pick(&COMPARISONS));
            let change = match g.int(0..6) {
                0 => format!("{int} = ({int} {} {turn}) % 10", g.pick(&["+", "-", "*", "- 3 *"])),
                1 => format!("{float} = {}", float_function(g, &format!("({float} + {int})"))),
                2 => format!("{float} = {}({float} * 0.7, {entry})", g.pick(&["min", "max"])),
                3 => format!("{entry} {} {int}", g.pick(&["=", "+=", "-="])),
                4 => format!("while {int} % 4 != 0 {{ {int} -= 1 }}"),
                _ => format!("if {turn} % {} == 0 {{ continue }}", g.int(2..9)),
            };
            g.line(if g.one_in(3) { format!("if {condition} {{ {change} }}") } else { change });
        }
    });
    Some(())
}
