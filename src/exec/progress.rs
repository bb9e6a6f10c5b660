//! How far a function's loops have come.

use super::code::Function;
use super::machine::user_span;
use super::steps::Step;
use crate::diagnostic::{Sources, Span};

/// The outermost of the user's loops around step `at`: its place, index and end.
pub fn outermost_loop(
    function: &Function,
    at: usize,
    scalars: &[u64],
    sources: &Sources,
) -> Option<(Span, i64, Option<i64>)> {
    function.steps[at..].iter().rev().find_map(|step| match *step {
        Step::Next(counter, body) if body as usize <= at => {
            let span = user_span(&function.operation(body as usize - 1)?.site, sources)?;
            let [index, end] = [counter.index, counter.end].map(|at| scalars[at as usize] as i64);
            Some((span, index, (end != i64::MAX).then_some(end)))
        }
        _ => None,
    })
}
