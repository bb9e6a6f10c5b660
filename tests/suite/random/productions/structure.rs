//! Expressions that move entries and leave their values alone.

use crate::random::generator::Generator;
use crate::random::types::{Size, Type};

pub fn transpose(g: &mut Generator, ty: Type) -> Option<String> {
    Some(format!("{}'", g.matrix(ty.transposed())))
}

pub fn reshape(g: &mut Generator, ty: Type) -> Option<String> {
    let [rows, cols] = ty.shape;
    let known = rows.is_known() && cols.is_known();
    let divisors: Vec<_> = (1..=64).filter(|&d| ty.len().is_multiple_of(d)).collect();
    let divisor = g.pick(&divisors);
    let source = match known || (ty.len() > 1 && !rows.is_named() && !cols.is_named()) {
        true => ty.shaped([divisor, ty.len() / divisor].map(Size::known)),
        false => ty,
    };
    let x = g.matrix(g.pick(&[source, source.transposed(), ty.transposed()]));
    let sizes = match g.int(0..4) {
        0 if known && ty.len() > 0 => format!("-1, {cols}"),
        1 if known && ty.len() > 0 => format!("{rows}, -1"),
        _ => format!("{rows}, {cols}"),
    };
    Some(format!("reshape({x}, {sizes}{})", g.pick(&["", ", byrow=false"])))
}

pub fn join(g: &mut Generator, ty: Type) -> Option<String> {
    let axis = g.int(0..2);
    let size = ty.shape[axis];
    let count = g.pick(&[size.value.min(1), g.int(0..=size.value)]);
    let other = ty.of(g.element_up_to(ty.element)).along(axis, Size::known(count));
    let mut blocks = [g.matrix(ty.along(axis, size.minus(count))), g.matrix(other)];
    blocks.rotate_left(g.int(0..2));
    Some(format!("[{}]", blocks.join(["; ", ", "][axis])))
}

pub fn broadcast(g: &mut Generator, ty: Type) -> Option<String> {
    let [rows, cols] = ty.shape;
    let axis = g.int(0..2);
    let x = g.matrix(ty.along(axis, Size::ONE));
    Some(match (g.one_in(3), axis) {
        (true, 0) => format!("tile({x}, {rows}, 1)"),
        (true, _) => format!("tile({x}, 1, {cols})"),
        _ => format!("broadcast({x}, {rows}, {cols})"),
    })
}

pub fn rearrange(g: &mut Generator, ty: Type) -> Option<String> {
    let (x, axis) = (g.matrix(ty), g.int(0..2));
    Some(match g.int(0..4) {
        0 => format!("{}({x})", g.pick(&["tril", "triu"])),
        1 => format!("sort({x}, axis={axis}, descending={})", g.one_in(2)),
        _ => format!("flip({x}, axis={axis})"),
    })
}
