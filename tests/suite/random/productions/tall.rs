//! Runs of row-wise steps that end in stores and totals, on enough rows to be cut into blocks.

use crate::random::generator::{Generator, Shown};
use crate::random::types::Element;

/// `R` is the latest tall value, and `X` the data. Each keeps the entries small and whole.
const STEPS: &[&str] = &[
    "(R @ W) % 5",
    "(R - max(R, axis=1)) % 5",
    "(R * X + sum(X, axis=1)) % 5",
    "(R + sum(R, axis=0)) % 5",
    "(R + R[:, 0]) % 5",
    "X + (R > 1)",
    "one_hot(argmax(R, axis=1), cols(X), dtype=dtype(X))",
    "W[argmin(R, axis=1), :]",
    "sort(R, axis=1)",
    "(X + pick(R, argmin(X, axis=1))) % 5",
    "(R @ ((X' @ R) % 3)) % 5",
];
const TOTALS: &[&str] =
    &["X' @ R", "R' @ R", "sum(R, axis=0)", "argmax(R, axis=0)", "max(R')", "argmin(R)"];

pub fn sweep(g: &mut Generator) -> Option<()> {
    (g.may_show() && g.scope.blocks == 0 && g.one_in(if g.portable { 4 } else { 1 }))
        .then_some(())?;
    let (element, cols) = (g.pick(&[Element::F32, Element::F64, Element::I64]), g.int(2..24));
    let rows = g.pick(&[90_000, 200_000]) / cols + g.int(0..40);
    let [x, w, r] = ["x", "w", "r"].map(|prefix| g.name(prefix));
    let written = |text: &str| text.replace('X', &x).replace('W', &w).replace('R', &r);
    let draw = |rows| format!("{element}(randint({rows}, {cols}, 0, 5))");
    g.line(format!("{x} = {}; {w} = {}; {r} = {x}", draw(rows), draw(cols)));
    let mut totals = Vec::new();
    for _ in 0..g.int(1..6) {
        g.line(format!("{r} = {}", written(g.pick(STEPS))));
        if g.one_in(4) {
            g.line(format!("{x} = abs({x} - {r}) % 5"));
        }
        if g.one_in(2) {
            totals.push(g.name("t"));
            g.line(format!("{} = {}", totals[totals.len() - 1], written(g.pick(TOTALS))));
        }
    }
    for total in totals {
        g.show(&format!("reshape({total}, -1, 1)"), Shown::default());
    }
    for tall in [&x, &r].into_iter().filter(|_| g.one_in(2)).collect::<Vec<_>>() {
        g.show_scalar(&format!("sum(i64({tall}) * (range({rows}) % 7))"), None);
    }
    g.show_scalar(&format!("sum(i64({r}))"), None);
    Some(())
}
