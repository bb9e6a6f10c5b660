//! Hot loops as native code, made by Cranelift.
//!
//! The code starts at the top of a turn, and gives the step from which the interpreter goes on.
//! It has no errors of its own: it leaves before whatever it cannot finish.

mod arithmetic;
mod branches;
mod callbacks;
mod code;
mod entries;
mod exits;
mod facts;
mod flow;
mod scalars;
mod translate;

use super::code::Function;
use super::steps::{Step, Window};
use crate::backend::Interrupt;
use code::Code;
use flow::Flow;
use std::ops::Range;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// What compiling costs, in interpreted steps: once, and for each step of the loop.
const FIXED_COST: usize = 150_000;
const COST_OF_A_STEP: usize = 5_000;
/// Compiling cannot be interrupted, so it must be brief.
const MOST_STEPS: usize = 2_000;
const MOST_HANDED_ON: usize = 20_000;

/// A function's loops, each at the position of its `Next`. With none, all are interpreted.
#[derive(Default)]
pub struct Loops(Vec<Option<Box<Loop>>>);

#[derive(Default)]
struct Loop {
    /// Until it is compiled. Threads that count at once may lose turns, which only delays that.
    turns_left: AtomicUsize,
    /// Holds `None` when it is too large, or the system refused.
    code: OnceLock<Option<Code>>,
    #[cfg(test)]
    visits: AtomicUsize,
}

/// How many turns of a loop with this many steps take as long as compiling it would.
pub fn turns_to_repay(steps: usize) -> usize {
    FIXED_COST / steps + COST_OF_A_STEP
}

impl Loops {
    pub fn new(steps: &[Step], patience: fn(usize) -> usize) -> Self {
        let watch = |(at, step): (usize, &Step)| {
            let Step::Next(_, body) = *step else { return None };
            let length = at + 1 - body as usize;
            let turns_left = AtomicUsize::new(patience(length));
            (length <= MOST_STEPS).then(|| Box::new(Loop { turns_left, ..Loop::default() }))
        };
        Self(steps.iter().enumerate().map(watch).collect())
    }

    /// Until the loop whose `Next` is this step is compiled, if it can be.
    pub fn turns_left(&self, step: usize) -> Option<usize> {
        Some(self.0.get(step)?.as_ref()?.turns_left.load(Relaxed))
    }

    /// How often each compiled loop has been entered, inner ones first.
    #[cfg(test)]
    pub fn visits(&self) -> Vec<usize> {
        let compiled = self.0.iter().flatten().filter(|it| matches!(it.code.get(), Some(Some(_))));
        compiled.map(|it| it.visits.load(Relaxed)).collect()
    }
}

/// What an interpreter that starts at step `resumed` does between two turns of a loop's body.
#[inline(always)]
pub fn between_turns(
    function: &Function,
    mut resumed: usize,
    interrupt: &Interrupt,
) -> impl FnMut(Window, Range<usize>) -> usize {
    move |window, body| {
        // This turn needed the machine. If all do, native code would only add its way in and out.
        if body.start < resumed && resumed < body.end {
            resumed = body.start;
            return body.start;
        }
        let Some(Some(watched)) = function.loops.0.get(body.end - 1) else { return body.start };
        match watched.turns_left.load(Relaxed).checked_sub(1) {
            Some(left) => {
                watched.turns_left.store(left, Relaxed);
                body.start
            }
            None => watched.run(function, body, window, interrupt),
        }
    }
}

impl Loop {
    #[inline(never)]
    fn run(
        &self,
        function: &Function,
        body: Range<usize>,
        window: Window,
        interrupt: &Interrupt,
    ) -> usize {
        #[cfg(test)]
        self.visits.fetch_add(1, Relaxed);
        let code = self.code.get_or_init(|| {
            let flow = Flow::new(function, body.clone());
            (flow.values_handed_on() <= MOST_HANDED_ON).then(|| Code::new(&flow))?
        });
        code.as_ref().map_or(body.start, |code| code.run(function, window, interrupt))
    }
}
