//! Branches and loops.

use crate::random::generator::Generator;
use crate::random::types::{Element, Scalar, Size, Type};

fn may_nest(g: &Generator) -> Option<()> {
    (g.scope.blocks < 2 && !g.scope.matrices.is_empty()).then_some(())
}

fn body(g: &mut Generator) {
    g.statements(g.int(1..4));
}

pub fn loop_body(g: &mut Generator) {
    g.scope.in_loop = true;
    body(g);
}

pub fn conditional(g: &mut Generator, ty: Type) -> Option<String> {
    let condition = g.scalar(Scalar::Bool);
    Some(format!("(if {condition} {{ {} }} else {{ {} }})", g.matrix(ty), g.matrix(ty)))
}

/// Mostly one that the checker cannot decide.
fn condition(g: &mut Generator) -> String {
    match g.int(0..3) {
        0 => "rand(1, 1) < 0.5".into(),
        1 => format!("{} % 2 == 0", g.scalar(Scalar::Int)),
        _ => g.scalar(Scalar::Bool),
    }
}

pub fn branch(g: &mut Generator) -> Option<()> {
    may_nest(g)?;
    let conditions = [condition(g), condition(g)];
    g.block(format!("if {}", conditions[0]), body);
    if g.one_in(4) {
        g.block(format!("else if {}", conditions[1]), body);
    }
    if g.one_in(2) {
        g.block("else", body);
    }
    Some(())
}

pub fn count(g: &mut Generator) -> Option<()> {
    may_nest(g)?;
    let name = g.name("k");
    let range = match g.int(0..5) {
        0 => format!("0..{} % 4", g.scalar(Scalar::Int)),
        1 => g.pick(&["1..8 by 3", "4..0 by -2", "2..2", "0..1"]).into(),
        _ => format!("0..{}", g.int(2..5)),
    };
    g.block(format!("for {name} in {range}"), |g| {
        g.add_scalar(&name, Scalar::Int, false);
        loop_body(g);
    });
    Some(())
}

pub fn repeat(g: &mut Generator) -> Option<()> {
    may_nest(g)?;
    let name = g.name("k");
    g.line(format!("{name} = 0"));
    g.add_scalar(&name, Scalar::Int, false);
    let also = if g.one_in(2) { format!(" and {}", condition(g)) } else { String::new() };
    g.block(format!("while {name} < {}{also}", g.int(1..5)), |g| {
        g.line(format!("{name} += 1"));
        loop_body(g);
    });
    Some(())
}

pub fn each_entry(g: &mut Generator) -> Option<()> {
    may_nest(g)?;
    let ty =
        Type::new(g.pick(&[Element::F32, Element::F64]), [Size::known(g.int(0..4)), Size::ONE]);
    let (name, vector) = (g.name("x"), g.matrix(ty));
    g.block(format!("for {name} in {vector}"), |g| {
        g.add_scalar(&name, Scalar::Float, false);
        loop_body(g);
    });
    Some(())
}

pub fn leave(g: &mut Generator) -> Option<()> {
    let exit = match g.scope.result {
        Some(ty) if g.one_in(2) => format!("return {}", g.matrix(ty)),
        _ => g.scope.in_loop.then(|| g.pick(&["break", "continue"]))?.into(),
    };
    let condition = condition(g);
    g.line(format!("if {condition} {{ {exit} }}"));
    Some(())
}
