//! Sizes that the checker cannot know. Later statements use them like any other.

use super::indexing::mask;
use crate::random::generator::{Generator, Shown};
use crate::random::types::{Element, Scalar, Size, Symbol, Type};

/// These sizes are in scope for the rest of the script, so they are made at top level.
fn at_top_level(g: &Generator) -> Option<()> {
    (g.scope.blocks == 0).then_some(())
}

fn new_size(g: &mut Generator, value: usize, named: bool) -> Size {
    let size = Size { value, symbol: Some(Symbol { id: g.id(), value, named }) };
    g.sizes.push(size);
    size
}

/// Binds `value`, whose size along `axis` is `count` but unknown to the checker.
fn bind_unknown(g: &mut Generator, ty: Type, value: &str, axis: usize, count: usize) {
    let size = new_size(g, count, false);
    let place = g.bind(ty.along(axis, size), value);
    g.line(format!("{size} = {}({})", ["rows", "cols"][axis], place.text));
}

pub fn loaded(g: &mut Generator) -> Option<()> {
    at_top_level(g)?;
    let (ty, name, named) = (g.ty(), g.name("d"), g.one_in(2));
    let value = g.matrix(ty);
    g.line(format!("save(\"{name}.npy\", {value})"));
    let [rows, cols] = ty.shape.map(|size| new_size(g, size.value, named));
    let load = format!("load(\"{name}.npy\", dtype={})", ty.element);
    g.line(match named {
        true => format!("{name}: [{rows}, {cols}] = {load}"),
        false => format!("{name} = {load}; {rows}, {cols} = shape({name})"),
    });
    g.bind(ty.shaped([rows, cols]), &name);
    Some(())
}

pub fn counted(g: &mut Generator) -> Option<()> {
    at_top_level(g)?;
    let (ty, axis) = (g.ty(), g.int(0..2));
    let size = ty.shape[axis];
    let count = g.pick(&[size.value, size.value.min(1), g.int(0..=size.value)]);
    let mut subscript = [mask([size, Size::ONE], count), ":".into()];
    subscript.rotate_left(axis);
    let value = format!("{}[{}]", g.matrix(ty), subscript.join(", "));
    bind_unknown(g, ty, &value, axis, count);
    Some(())
}

/// A matrix that grows or shrinks round a loop.
pub fn grown(g: &mut Generator) -> Option<()> {
    at_top_level(g)?;
    let (ty, axis, turns) = (g.ty(), g.int(0..2), g.int(2..5));
    let (name, index, start) = (g.name("h"), g.name("k"), g.matrix(ty));
    let size = ty.shape[axis].value;
    let shrinks = size >= turns && g.one_in(3);
    (ty.along(axis, Size::known(turns)).len() <= g.limit).then_some(())?;
    g.line(format!("{name} = {start}"));
    g.block(format!("for {index} in 0..{turns}"), |g| {
        g.add_scalar(&index, Scalar::Int, false);
        let line = g.matrix(ty.along(axis, Size::ONE));
        g.line(match shrinks {
            true => format!("{name} = {name}[{}]", ["1:, :", ":, :-1"][axis]),
            false => format!("{name} = [{name}{} {line}]", [";", ","][axis]),
        });
    });
    bind_unknown(g, ty, &name, axis, if shrinks { size - turns } else { size + turns });
    Some(())
}

/// A size that depends on the data, which the generator does not know either.
pub fn filtered(g: &mut Generator) -> Option<()> {
    g.may_show().then_some(())?;
    let (ty, name) = (g.ty(), g.name("c"));
    let chosen = format!("{}[{}]", g.matrix(ty), g.matrix(Type::new(Element::Bool, ty.shape)));
    g.line(format!("{name} = {chosen}"));
    let next = g.pick(&["X * X", "[X, X]", "X[X > 1]", "unique(X)", "find(X != 0)"]);
    g.line(format!("{name} = {}", next.replace('X', &name)));
    g.show(&name, Shown::default());
    Some(())
}
