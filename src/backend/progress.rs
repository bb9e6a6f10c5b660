//! Telling whoever waits how far a long run has come.

use super::Interrupt;
use std::fmt;
use std::sync::Arc;

#[cfg_attr(not(feature = "cli"), allow(dead_code))]
pub enum Task<'a> {
    /// The outermost loop under way. A `while` has no end, and its index counts turns.
    Loop { location: &'a str, index: i64, end: Option<i64> },
    /// Sizes are in bytes, and passes count from 1. A stream has no total.
    Read { file: &'a str, pass: usize, done: u64, total: Option<u64> },
}

#[derive(Clone)]
pub struct Progress {
    /// Raised when a report is wanted. Loops watch this in place of the run's interrupt, so that
    /// reports cost them nothing; whoever raises that must then raise this too.
    pub due: Interrupt,
    pub show: Arc<dyn Fn(Task) + Send + Sync>,
}

impl Progress {
    pub fn is_due(&self) -> bool {
        self.due.check().is_err()
    }

    pub fn report(&self, task: Task) {
        self.due.clear();
        (self.show)(task);
    }
}

impl fmt::Debug for Progress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Progress").field("due", &self.due).finish_non_exhaustive()
    }
}
