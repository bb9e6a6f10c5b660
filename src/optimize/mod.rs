//! Passes over the instruction list, one file each. None changes an elementwise result, adds,
//! loses or reorders an error (running out of memory aside), or moves work across a clock.

mod explain;
mod fuse;
mod hoist;
mod inline;
mod kernel;
mod recompute;
mod role;
mod simplify;
#[cfg(test)]
mod tests;

pub use explain::explain;

use crate::ir::{self, Program};

type Pass = (&'static str, fn(&mut Program));

const PRUNE: Pass = ("prune", |program| ir::prune(program, false));

const OPTIMISED: &[Pass] = &[
    PRUNE,
    ("inline", inline::run),
    PRUNE,
    ("simplify", simplify::run),
    PRUNE,
    ("hoist", hoist::run),
    ("recompute", recompute::run),
    PRUNE,
    ("fuse", fuse::run),
];

const PLAIN: &[Pass] = &[("wrap", kernel::wrap_each)];

/// Puts every elementwise instruction, aggregate and update on matrices into a kernel. Unless
/// `enabled`, each has its own and nothing else changes. The program must verify.
pub fn run(program: &mut Program, enabled: bool) {
    for (name, pass) in if enabled { OPTIMISED } else { PLAIN } {
        pass(program);
        debug_assert_eq!(ir::verify(program), Ok(()), "after the pass `{name}`");
    }
}
