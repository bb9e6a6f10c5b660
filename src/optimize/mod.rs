//! Passes over the instruction list, one file each. None changes an elementwise result, adds,
//! loses or reorders an error (running out of memory aside), or moves work across a clock.

#[cfg(any(test, feature = "cli"))]
mod explain;
mod fuse;
mod hoist;
mod inline;
mod kernel;
mod lend;
mod recompute;
mod resident;
mod role;
mod simplify;
mod storage;
mod sweep;
#[cfg(test)]
mod tests;

#[cfg(any(test, feature = "cli"))]
pub use explain::explain;

use crate::diagnostic::Diagnostic;
use crate::ir::{self, Program, Size};

type Pass = (&'static str, fn(&mut Program));

const PRUNE: Pass = ("prune", |program| ir::prune(program, false));
const SWEEP: Pass = ("sweep", sweep::run);
const FUSE: Pass = ("fuse", fuse::run);

const OPTIMISED: &[Pass] = &[
    PRUNE,
    ("inline", inline::run),
    PRUNE,
    ("storage", storage::run),
    ("simplify", simplify::run),
    PRUNE,
    ("lend", lend::run),
    ("hoist", hoist::run),
    PRUNE,
    ("recompute", recompute::run),
    PRUNE,
    FUSE,
];

const PLAIN: &[Pass] = &[("wrap", kernel::wrap_each)];

/// What the program will run on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    Cpu,
    /// The host waits for each number that it reads from there.
    Device {
        has_f64: bool,
    },
}

impl Target {
    /// What follows `OPTIMISED`.
    fn passes(self) -> &'static [Pass] {
        match self {
            Target::Cpu => &[SWEEP],
            Target::Device { has_f64: true } => {
                &[("resident", |program| resident::run(program, true)), PRUNE, FUSE, SWEEP]
            }
            Target::Device { has_f64: false } => {
                &[("resident", |program| resident::run(program, false)), PRUNE, FUSE, SWEEP]
            }
        }
    }
}

/// Puts every elementwise instruction, aggregate and update on matrices into a kernel. Unless
/// `enabled`, each has its own and nothing else changes. The program must verify.
/// `go_on` is asked after each pass.
pub fn run_until<E>(
    program: &mut Program,
    enabled: bool,
    target: Target,
    go_on: impl Fn() -> Result<(), E>,
) -> Result<(), E> {
    let passes = if enabled { [OPTIMISED, target.passes()] } else { [PLAIN, &[]] };
    for (name, pass) in passes.into_iter().flatten() {
        pass(program);
        debug_assert_eq!(first_mistake(program), None, "after the pass `{name}`");
        go_on()?;
    }
    Ok(())
}

#[cfg(any(test, feature = "cli"))]
pub fn run(program: &mut Program, enabled: bool, target: Target) {
    let Ok(()) = run_until(program, enabled, target, || Ok::<_, std::convert::Infallible>(()));
}

/// Verifies with the sizes hidden: once a call is inlined, the constant ones may clash in code that
/// a failing check keeps from running.
fn first_mistake(program: &mut Program) -> Option<Diagnostic> {
    let hidden = program.types.iter().map(|ty| ty.map_sizes(&mut |_| Size::UNKNOWN)).collect();
    let types = std::mem::replace(&mut program.types, hidden);
    let mistake = ir::verify(program).err();
    program.types = types;
    mistake
}
