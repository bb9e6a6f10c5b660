//! Runs a script as one of several ranks.

use super::terminal::{Failure, Terminal, complain};
use crate::backend::Interrupt;
use crate::backend::choice::Choice;
use crate::backend::scale::Ranks;
use crate::files::Files;
use crate::session::Options;
use crate::value::{Memory, Threads};
use signal_hook::{consts::SIGTERM, flag};
use std::cell::RefCell;
use std::io::Write;
use std::num::NonZeroUsize;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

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
    if options.memory_limit.is_none() {
        session.context.memory = Memory::with_limit(session.context.memory.limit() / neighbours);
    }
    session.context.scale.ranks = Some(ranks.clone());
    if ranks.rank > 0 {
        session.context.files = Files::ReadAnywhere;
    }
    let is_terminated = interrupt_on_termination(session.interrupt());
    terminal.held = Some(RefCell::default());

    let outcome = script(terminal)
        .and_then(|()| ranks.agree_to_end().map_err(|fault| terminal.fail(&fault.into())));
    let _ = std::io::stdout().flush();
    // Whoever ended the run has given the reason.
    let held = terminal.held.take().filter(|_| !is_terminated.load(Relaxed));
    let held = held.unwrap_or_default().into_inner();
    ranks.conclude(outcome.err().map(Failure::status), &|| {
        complain(&held);
        #[cfg(unix)]
        wait_for_launcher();
    })
}

/// Gives it up to a second to read this rank's pipes. MPICH drops what is in them on an abort.
#[cfg(unix)]
fn wait_for_launcher() {
    use rustix::io::ioctl_fionread;
    for _ in 0..1000 {
        let unread = [ioctl_fionread(std::io::stdout()), ioctl_fionread(std::io::stderr())];
        if unread.iter().all(|bytes| bytes.unwrap_or(0) == 0) {
            return;
        }
        std::thread::sleep(std::time::Duration::from_millis(1));
    }
}

/// Open MPI passes Ctrl-C on as `SIGTERM`, which would leave the draft of a `save` behind. The
/// flag tells whether the signal has come; a second one ends the process.
fn interrupt_on_termination(interrupt: &Interrupt) -> Arc<AtomicBool> {
    let has_come = Arc::<AtomicBool>::default();
    let _ = flag::register_conditional_default(SIGTERM, has_come.clone())
        .and_then(|_| flag::register(SIGTERM, has_come.clone()))
        .and_then(|_| flag::register(SIGTERM, interrupt.flag()));
    has_come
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
