//! Expressions that hold no other.

use crate::random::generator::Generator;
use crate::random::types::{Element, Scalar, Type};

/// Few of these are in one script, since NaN spreads and would hide other faults.
const SPECIAL: [&str; 7] = ["nan", "inf", "(-inf)", "(-0.0)", "1e300", "1e-310", "3e9"];

pub fn leaf(g: &mut Generator, ty: Type) -> String {
    let variable = g.variable(|other| ty.accepts(other)).map(|place| place.text);
    let turned = || g.variable(|other| ty.accepts(other.transposed())).map(|p| p.text + "'");
    let cast = || {
        let place = g.variable(|other| ty.accepts(other.of(ty.element)))?;
        Some(format!("{}({})", ty.element, place.text))
    };
    let existing = variable.filter(|_| !g.one_in(8)).or_else(turned).or_else(cast);
    existing.filter(|_| !g.one_in(8)).unwrap_or_else(|| fresh(g, ty))
}

fn fresh(g: &Generator, ty: Type) -> String {
    let Type { element, shape: [rows, cols], small } = ty;
    match g.int(0..16) {
        0 => format!("{}({rows}, {cols}, dtype={element})", g.pick(&["zeros", "ones"])),
        1..5 if rows.is_known() && cols.is_known() && (1..13).contains(&ty.len()) => literal(g, ty),
        _ if element == Element::Bool => format!("(rand({rows}, {cols}) < 0.{})", g.int(1..10)),
        _ if small => format!("{element}(randint({rows}, {cols}, 0, 5))"),
        _ if element.is_float() && g.portable => {
            format!("(rand({rows}, {cols}, dtype={element}) * 12 - 6)")
        }
        _ if element.is_float() => format!("(randn({rows}, {cols}, dtype={element}) * 3)"),
        _ => {
            let range = if element == Element::U8 { "0, 256" } else { "-50, 50" };
            let range = if g.one_in(10) { "-3_000_000_000, 3_000_000_000" } else { range };
            format!("{element}(randint({rows}, {cols}, {range}))")
        }
    }
}

fn literal(g: &Generator, ty: Type) -> String {
    let entry = |_| match ty.small {
        true => g.int(0..5).to_string(),
        false => literal_scalar(g, Scalar::of(ty.element)),
    };
    let row = |_| (0..ty.shape[1].value).map(entry).collect::<Vec<_>>().join(", ");
    let rows: Vec<_> = (0..ty.shape[0].value).map(row).collect();
    format!("{}([{}])", ty.element, rows.join("; "))
}

pub fn literal_scalar(g: &Generator, kind: Scalar) -> String {
    match kind {
        Scalar::Bool => g.one_in(2).to_string(),
        Scalar::Int => g.int(0..10).to_string(),
        Scalar::Float if g.one_in(25) => g.pick(&SPECIAL).into(),
        // The values that tempt an optimiser.
        Scalar::Float if g.one_in(3) => g.pick(&["0.0", "1.0", "(-1.0)", "2.0", "0.5"]).into(),
        Scalar::Float => format!("({}{}.{})", g.pick(&["", "-"]), g.int(0..4), g.int(1..100)),
    }
}
