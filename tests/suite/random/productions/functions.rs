//! Named functions, closures and calls.

use super::elementwise::is_any_number;
use crate::random::generator::{Function, Generator};
use crate::random::types::{Scalar, Type};

/// Starts every script. These functions are called with many types and shapes.
pub const LIBRARY: &str = "\
fn moderate(x) { where(isnan(x), 1, min(2, abs(sin(x)) + 0.5)) }
fn twice(f, x) { f(f(x)) }
fn adder(a) { fn(x) { x + a } }
fn blend(a: [r, c], b: [c, r], k = 2) -> [r, c] { a * k - b' }
fn bumped(x, k) { x[:, :] += k; x }
fn halving(x, k) { if k == 0 { return x }; halving(x + x, k // 2) - x }
";

pub fn library_call(g: &mut Generator, ty: Type) -> Option<String> {
    is_any_number(ty).then_some(())?;
    let (x, k) = (g.matrix(ty), g.scalar(Scalar::Int));
    Some(match g.int(0..4) {
        0 => format!("twice(adder({}), {x})", g.matrix(ty)),
        1 => format!("blend({x}, {}, k={k})", g.matrix(ty.transposed())),
        2 => format!("bumped({x}, {k})"),
        // Recursion may generalise the sizes.
        _ => format!("reshape(halving({x}, {k}), {}, {})", ty.shape[0], ty.shape[1]),
    })
}

pub fn closure(g: &mut Generator, ty: Type) -> Option<String> {
    let (name, parameter) = (g.name("p"), g.pick(&[ty, ty.transposed()]));
    let body = g.scoped(|g| {
        g.add_matrix(&name, parameter, false);
        g.matrix(ty)
    });
    Some(format!("(fn({name}) {{ {body} }})({})", g.matrix(parameter)))
}

fn call_of(g: &mut Generator, function: &Function) -> String {
    let by_position = g.int(0..=function.parameters.len());
    let argument = |(index, (name, ty)): (usize, &(String, Type))| match index < by_position {
        true => g.matrix(*ty),
        false => format!("{name}={}", g.matrix(*ty)),
    };
    let arguments: Vec<_> = function.parameters.iter().enumerate().map(argument).collect();
    format!("{}({})", function.name, arguments.join(", "))
}

pub fn call(g: &mut Generator, ty: Type) -> Option<String> {
    let function = g.find(&g.scope.functions, |function| ty.accepts(function.result))?;
    // Calls within functions are rare, or the work would multiply.
    (g.scope.result.is_none() || g.one_in(4)).then(|| call_of(g, &function))
}

/// A function that reads the variables around it and changes its own, and a first call.
pub fn define(g: &mut Generator) -> Option<()> {
    (g.scope.blocks < 2).then_some(())?;
    let result = g.ty();
    let parameters = (0..g.int(1..3)).map(|_| (g.name("p"), g.pick(&[result, g.ty()]))).collect();
    let function = Function { name: g.name("fun"), parameters, result };
    let annotated = |(name, ty): &(String, Type)| {
        let [rows, cols] = ty.shape.map(|s| if s.is_known() { s.to_string() } else { "_".into() });
        if g.one_in(3) { format!("{name}: {}[{rows}, {cols}]", ty.element) } else { name.clone() }
    };
    let list = function.parameters.iter().map(annotated).collect::<Vec<_>>().join(", ");
    let head = match g.scope.blocks == 0 && !g.one_in(3) {
        true => format!("fn {}({list})", function.name),
        false => format!("{} = fn({list})", function.name),
    };
    g.block(head, |g| {
        g.scope.matrices.iter_mut().for_each(|place| place.writable = false);
        g.scope.scalars.iter_mut().for_each(|place| place.writable = false);
        (g.scope.in_loop, g.scope.result) = (false, Some(result));
        for (name, ty) in &function.parameters {
            g.add_matrix(name, *ty, true);
        }
        g.statements(g.int(0..4));
        let value = g.matrix(result);
        g.line(value);
    });
    let call = call_of(g, &function);
    g.bind(result, &call);
    g.scope.functions.push(function);
    Some(())
}
