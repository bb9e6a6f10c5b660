//! Records, tuples and lists. Their leaves join the variables in scope.

use super::elementwise::{is_any_number, operand};
use crate::random::generator::Generator;
use crate::random::types::Scalar;

pub fn record(g: &mut Generator) -> Option<()> {
    let (name, a, b) = (g.name("r"), g.ty(), g.ty());
    let value = format!("(a = {}, inner = (b = {}))", g.matrix(a), g.matrix(b));
    g.line(format!("{name} = {value}"));
    let mut names = vec![name.clone()];
    if is_any_number(a) && is_any_number(b) {
        let (copy, factor) = (g.name("r"), g.scalar(Scalar::Int));
        g.line(format!("{copy} = {name}"));
        g.line(format!("{copy} -= {factor} * abs({name})"));
        names.push(copy);
    }
    for name in names {
        g.add_matrix(&format!("{name}.a"), a, true);
        g.add_matrix(&format!("{name}.inner.b"), b, true);
    }
    Some(())
}

pub fn tuple(g: &mut Generator) -> Option<()> {
    let first = g.target(|_| true)?;
    let swappable = |text: &str| !text.contains('.');
    match g.target(|ty| ty == first.ty).map(|place| place.text) {
        Some(b) if b != first.text && swappable(&b) && swappable(&first.text) => {
            g.line(format!("{a}, {b} = ({b}, {a})", a = first.text));
        }
        _ => {
            let (name, ty) = (g.name("t"), g.ty());
            let second = g.matrix(ty);
            g.line(format!("{name} = ({}, {second})", first.text));
            g.add_matrix(&format!("{name}[0]"), first.ty, false);
            g.add_matrix(&format!("{name}[1]"), ty, false);
        }
    }
    Some(())
}

pub fn list(g: &mut Generator) -> Option<()> {
    let (name, ty) = (g.name("l"), g.ty());
    let (first, index) = (g.matrix(ty), g.name("k"));
    g.line(format!("{name} = list({first})"));
    g.add_matrix(&format!("{name}[-1]"), ty, false);
    g.block(format!("for {index} in 0..{}", g.int(1..4)), |g| {
        g.add_scalar(&index, Scalar::Int, false);
        let item = g.matrix(ty);
        g.line(format!("{name} = append({name}, {item})"));
    });
    g.add_matrix(&format!("{name}[0]"), ty, false);
    if g.one_in(2) {
        let (item, other) = (format!("{name}[{}]", g.int(0..2)), g.matrix(ty));
        g.line(format!("{item} = max({item}, {other})"));
    }
    if is_any_number(ty) {
        let (change, item) = (operand(g, ty), g.name("x"));
        g.line(format!("{name}[{}] += {change}", g.int(0..2)));
        if g.one_in(2) {
            g.line(format!("{name} = map(fn({item}) {{ {item} * 3 }}, {name})"));
        }
        let total = g.bind_new(ty).text;
        g.line(format!("for {item} in {name} {{ {total} -= {item} }}"));
    }
    Some(())
}
