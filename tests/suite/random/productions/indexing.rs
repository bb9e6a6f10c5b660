//! Slices, gathers and masks. The subscripts serve reading and updating alike.

use crate::random::generator::Generator;
use crate::random::types::{Element, Scalar, Shape, Size, Type};

/// A position below `size`, which is not 0.
pub fn position(g: &mut Generator, size: Size) -> String {
    match g.int(0..4) {
        0 => format!("-{}", g.int(1..=size.value)),
        1 => format!("{} % {size}", g.scalar(Scalar::Int)),
        _ => g.int(0..size.value).to_string(),
    }
}

/// A slice that takes `count` of `size`, which is at least as large.
pub fn slice(g: &Generator, size: Size, count: Size) -> String {
    if count.accepts(size) && !g.one_in(4) {
        return ":".into();
    }
    let widest = (size.value.max(1) - 1) / (count.value.max(2) - 1);
    let step = if count.value == 0 || g.one_in(2) { 1 } else { g.int(1..=widest.clamp(1, 4)) };
    let span = (count.value * step).saturating_sub(step - 1);
    let spare = size.value - span;
    let start = g.pick(&[0, spare.min(1), spare, g.int(0..=spare)]);
    let known = size.is_known() && count.is_known();
    let end = match (step, spare - start) {
        (_, 0) if known => String::new(),
        (_, left) if known && g.one_in(2) => format!("-{left}"),
        _ if count.is_known() => (start + span).to_string(),
        (1, _) => format!("{start} + {count}"),
        _ if count.is_named() => return format!("0:{count}"),
        _ => format!("{start} + {step} * {count} - {}", step - 1),
    };
    let start = if start == 0 { String::new() } else { start.to_string() };
    if step == 1 { format!("{start}:{end}") } else { format!("{start}:{end}:{step}") }
}

/// A column of `count` positions below `size`, which is not 0. They may repeat.
fn positions(g: &mut Generator, size: Size, count: Size) -> String {
    match g.int(0..3) {
        0 => format!("({} % {size})", g.matrix(Type::new(Element::I64, [count, Size::ONE]))),
        1 => format!("i32(randint({count}, 1, 0, {size}))"),
        _ => format!("randint({count}, 1, 0, {size})"),
    }
}

/// A mask with exactly `count` entries set, in random places.
pub fn mask([rows, cols]: Shape, count: usize) -> String {
    format!("(reshape(randperm({rows} * {cols}), {rows}, {cols}) < {count})")
}

/// A column that lists or marks `count` of `size`.
fn listed(g: &mut Generator, size: Size, count: Size) -> Option<String> {
    if count.is_unnamed() && count.value <= size.value && g.one_in(2) {
        return Some(mask([size, Size::ONE], count.value));
    }
    (size.value > 0).then(|| positions(g, size, count))
}

pub fn covers(source: Shape, part: Shape) -> bool {
    (0..2).all(|axis| source[axis].value >= part[axis].value)
}

/// The subscript of a block of shape `part`, in a matrix that covers it.
pub fn block_subscript(g: &mut Generator, source: Shape, part: Shape) -> Option<String> {
    let mut texts = [0, 1].map(|axis| slice(g, source[axis], part[axis]));
    let axis = g.int(0..2);
    match g.int(0..8) {
        0..2 => texts[axis] = listed(g, source[axis], part[axis])?,
        2 => texts = [listed(g, source[0], part[0])?, listed(g, source[1], part[1])? + "'"],
        3..6 if part[axis] == Size::ONE => texts[axis] = position(g, source[axis]),
        // One index needs a vector, and takes a 1×1 matrix for a column.
        6 if source[1 - axis] == Size::ONE && part[1 - axis] == Size::ONE => {
            (axis == 0 || source[1].value != 1).then_some(())?;
            let list = listed(g, source[axis], part[axis]).filter(|_| g.one_in(2));
            return list.or(Some(texts[axis].clone()));
        }
        _ => {}
    }
    Some(texts.join(", "))
}

/// The subscript of a column of `count` entries from anywhere in a matrix.
pub fn entries_subscript(g: &mut Generator, source: Shape, count: Size) -> Option<String> {
    let [rows, cols] = source;
    (rows.value > 0 && cols.value > 0).then_some(())?;
    if count.is_unnamed() && count.value <= rows.value * cols.value && rows.value > 1 {
        return Some(mask(source, count.value));
    }
    Some(format!("at({}, {})", positions(g, rows, count), positions(g, cols, count)))
}

/// A matrix that covers `ty`, and its shape.
fn source(g: &mut Generator, ty: Type) -> (String, Shape) {
    match g.variable(|other| ty.accepts_entries(other) && covers(other.shape, ty.shape)) {
        Some(place) if !g.one_in(3) => (place.text, place.ty.shape),
        _ => {
            let larger = |size: Size| Size::known(size.value * g.int(1..3) + g.int(0..3));
            let shape = ty.shape.map(|size| g.pick(&[size, larger(size)]));
            (g.matrix(ty.shaped(shape)), shape)
        }
    }
}

pub fn block(g: &mut Generator, ty: Type) -> Option<String> {
    let (x, shape) = source(g, ty);
    Some(format!("{x}[{}]", block_subscript(g, shape, ty.shape)?))
}

pub fn entries(g: &mut Generator, ty: Type) -> Option<String> {
    let [count, cols] = ty.shape;
    (cols == Size::ONE).then_some(())?;
    let width = g.size_beside(count);
    if width.value > 0 && g.one_in(3) {
        let x = g.matrix(ty.along(1, width));
        return Some(format!("pick({x}, {})", positions(g, width, count)));
    }
    let shape = g.shape();
    let x = g.matrix(ty.shaped(shape));
    Some(format!("{x}[{}]", entries_subscript(g, shape, count)?))
}
