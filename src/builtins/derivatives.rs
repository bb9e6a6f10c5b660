//! Derivatives of the script's functions.

use super::Call;
use super::Rule::{Derive, Direct, Source};
use crate::emit::{Builder, Checked, Derived, Val};
use crate::ir::Op;

table! {
    /// A function that takes `f`'s arguments and gives the derivative of `f`'s scalar result by the
    /// argument at position `wrt`. That argument is a float, a float matrix or a container of
    /// those, and the derivative has its shape. It follows loops, branches and updates, and nests.
    "grad(f, *, wrt=0)" => Derive(Derived::Grad), "grad(fn(x) { sum(x^2) })([1, 2, 3])";
    /// Like `grad`, giving `f`'s result and its derivative from one pass.
    "value_and_grad(f, *, wrt=0)" => Derive(Derived::ValueAndGrad),
        "value, slope = value_and_grad(fn(x) { x^3 })(2.0)\nprint(value, slope)";
    /// A function that gives the matrix of all first derivatives of `f`: a row for each entry of
    /// the result and a column for each entry of the argument, both in `flatten`'s order.
    "jacobian(f, *, wrt=0)" => Derive(Derived::Jacobian),
        "jacobian(fn(v) { [v[0] * v[1]; v[0]] })([2; 3])";
    /// `x` itself, through which no derivative flows; leaf by leaf through containers.
    "stop_grad(x)" => Direct(stop_grad), "grad(fn(x) { x * stop_grad(x) })(3.0)";
    /// Compares `grad(f)(x)` with central differences, and gives the largest
    /// `abs(a - b) / max(1, abs(a), abs(b))` over the entries.
    "check_grad(f, x)" => Source(|_, call| Ok((call.name, vec![call["f"].clone(), call["x"].clone()]))),
        "check_grad(fn(x) { sum(sin(x)) }, [1, 2]) < 1e-6";
}

fn stop_grad(b: &mut Builder, call: &Call) -> Checked<Val> {
    b.map_leaves(&[call["x"].clone()], |b, leaves| {
        let (leaf, dtype) = b.numeric(&leaves[0])?;
        Ok(if dtype.is_float() { b.emit(Op::StopGrad, &leaf.ids, leaf.ty.clone()) } else { leaf })
    })
}
