//! Bindings and dense updates.

use super::elementwise::{is_any_number, operand};
use super::indexing::{block_subscript, covers, entries_subscript, slice};
use super::scalars::entry_subscript;
use crate::random::generator::{Generator, Place};
use crate::random::types::{Element, Scalar, Shape, Size, Type};

pub fn define(g: &mut Generator) -> Option<()> {
    g.bind_new(g.ty());
    Some(())
}

pub fn rebind(g: &mut Generator) -> Option<()> {
    let target = g.target(|_| true)?;
    let value = g.matrix(target.ty);
    g.line(format!("{} = {value}", target.text));
    Some(())
}

pub fn show(g: &mut Generator) -> Option<()> {
    g.show_place(&g.variable(|_| g.may_show())?);
    Some(())
}

fn operator(g: &Generator, ty: Type) -> &'static str {
    match is_any_number(ty) {
        true if ty.element.is_float() && g.one_in(8) => "/=",
        true => g.pick(&["=", "=", "+=", "+=", "-=", "*="]),
        false => "=",
    }
}

pub fn whole(g: &mut Generator) -> Option<()> {
    let target = g.target(is_any_number)?;
    let operator = Some(operator(g, target.ty)).filter(|&operator| operator != "=")?;
    let value = operand(g, target.ty);
    g.line(format!("{} {operator} {value}", target.text));
    Some(())
}

/// A shape that `shape` covers, often all of it or nearly so.
fn shape_within(g: &Generator, shape: Shape) -> Shape {
    shape.map(|size| {
        let shorter = size.minus(g.int(0..=size.value.min(2)));
        let one = Size::known(size.value.min(1));
        g.pick(&[size, size, shorter, one, Size::known(g.int(0..=size.value))])
    })
}

fn update_part(g: &mut Generator, target: &Place<Type>) -> Option<()> {
    let ty = target.ty;
    let (subscript, value) = match g.int(0..6) {
        0 if ty.len() > 0 && !ty.small => {
            (entry_subscript(g, ty), g.scalar(Scalar::of(ty.element)))
        }
        1 => {
            let count = g.size_beside(Size::ONE);
            (entries_subscript(g, ty.shape, count)?, operand(g, ty.shaped([count, Size::ONE])))
        }
        _ => {
            let part = shape_within(g, ty.shape);
            (block_subscript(g, ty.shape, part)?, operand(g, ty.shaped(part)))
        }
    };
    // A device joins the values of a repeated index in a tree, which rounds in another way.
    let may_round = g.portable && ty.element.is_float() && !ty.small && subscript.contains('(');
    let operator = if may_round { "=" } else { operator(g, ty) };
    g.line(format!("{}[{subscript}] {operator} {value}", target.text));
    Some(())
}

pub fn part(g: &mut Generator) -> Option<()> {
    update_part(g, &g.target(|_| true)?)
}

/// Through a mask that depends on the data.
pub fn masked(g: &mut Generator) -> Option<()> {
    let target = g.target(|ty| !ty.small)?;
    let (x, ty) = (target.text, target.ty);
    let mask = g.bind_new(ty.of(Element::Bool)).text;
    let value = match g.variable(|other| other == ty) {
        Some(other) if g.one_in(2) => format!("{}[{mask}]", other.text),
        _ => g.scalar(Scalar::of(ty.element)),
    };
    g.line(format!("{x}[{mask}] {} {value}", operator(g, ty)));
    Some(())
}

/// The right side is a view of the target. An update of a copy shows what must come out.
pub fn overlap(g: &mut Generator) -> Option<()> {
    let target = g.target(|_| true)?;
    let (x, ty) = (&target.text, target.ty);
    let part = shape_within(g, ty.shape);
    let view = |part: Shape| {
        format!("[{}, {}]", slice(g, ty.shape[0], part[0]), slice(g, ty.shape[1], part[1]))
    };
    let turned = [part[1], part[0]];
    let operator = operator(g, ty);
    let (subscript, source) = match g.int(0..6) {
        0 | 1 if ty == ty.transposed() && operator != "=" => (String::new(), format!("{x}'")),
        0 | 1 if covers(ty.shape, turned) => (view(part), format!("{x}{}'", view(turned))),
        2 if ty.len() > 0 => (
            view(part),
            format!("{x}{}", view(ty.shaped(part).along(g.int(0..2), Size::ONE).shape)),
        ),
        3 => (view(part), format!("flip({x}{}, axis={})", view(part), g.int(0..2))),
        _ => (view(part), format!("{x}{}", view(part))),
    };
    let source = if is_any_number(ty) && g.one_in(3) { format!("2 * {source}") } else { source };
    let update = format!("{subscript} {operator} {source}");
    let expected = (g.may_show() && g.one_in(2)).then(|| g.bind(ty, x));
    if let Some(expected) = &expected {
        g.line(format!("{}{update}", expected.text));
        g.show_place(expected);
    }
    g.line(format!("{x}{update}"));
    if expected.is_some() {
        g.show_again(&target);
    }
    Some(())
}

/// A change to a matrix leaves its copy or view alone, and the other way round.
pub fn copy(g: &mut Generator) -> Option<()> {
    let original = g.target(|_| g.may_show())?;
    let (x, ty) = (&original.text, original.ty);
    let part = shape_within(g, ty.shape);
    let copy = match g.int(0..3) {
        0 => g.bind(ty, x),
        1 => g.bind(ty.transposed(), &format!("{x}'")),
        _ => {
            let [rows, cols] = [0, 1].map(|axis| slice(g, ty.shape[axis], part[axis]));
            g.bind(ty.shaped(part), &format!("{x}[{rows}, {cols}]"))
        }
    };
    let (kept, changed) = if g.one_in(2) { (original, copy) } else { (copy, original) };
    g.show_place(&kept);
    while update_part(g, &changed).is_none() {}
    g.show_again(&kept);
    Some(())
}
