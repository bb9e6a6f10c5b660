//! Runs a script as one of several ranks.

use super::terminal::{Failure, Terminal, complain};
use crate::backend::choice::Choice;
use crate::backend::scale::Ranks;
use crate::files::Files;
use crate::session::Options;
use crate::value::Threads;
use std::cell::RefCell;
use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Arc;

/// Gives the exit status, which is the same on every rank.
pub fn run(
    terminal: &mut Terminal,
    options: &Options,
    script: impl FnOnce(&mut Terminal) -> Result<(), Failure>,
) -> u8 {
    let ranks = match Ranks::start() {
        Ok(ranks) => Arc::new(ranks),
        Err(fault) => return terminal.fail(&fault.into()).status(),
    };
    let ([number, neighbours], session) = (ranks.on_machine, &mut terminal.session);
    let threads = options.threads.or_else(|| own_cores(neighbours));
    let choice = options.placement.choice.for_rank(number);
    session.backend = session.backend.with_threads(Threads::new(threads)).choosing(choice);
    session.context.scale.ranks = Some(ranks.clone());
    if ranks.rank > 0 {
        session.context.files = Files::ReadAnywhere;
    }
    terminal.held = Some(RefCell::default());

    let outcome = script(terminal)
        .and_then(|()| ranks.agree_to_end().map_err(|fault| terminal.fail(&fault.into())));
    let _ = std::io::stdout().flush();
    let held = terminal.held.take().unwrap_or_default().into_inner();
    ranks.conclude(outcome.err().map(Failure::status), &|| complain(&held))
}

/// A launcher that binds each rank to its cores has shared them out already.
fn own_cores(ranks_on_machine: usize) -> Option<NonZeroUsize> {
    let share = crate::value::machine_cores() / ranks_on_machine;
    NonZeroUsize::new(Threads::default().count().min(share).max(1))
}

impl Choice {
    /// The ranks on one machine take its devices in turn, from the one that is named.
    fn for_rank(self, number: usize) -> Self {
        let turn = |first: usize, count: usize| {
            if first < count { first + number % (count - first) } else { first }
        };
        match self.resolved() {
            (Choice::Cuda(first), count) => Choice::Cuda(turn(first, count)),
            (Choice::OpenCl(first), count) => Choice::OpenCl(turn(first, count)),
            _ => self,
        }
    }
}
