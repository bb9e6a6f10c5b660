//! Stopping a run from outside. Each run has a flag of its own, which a timer or a token raises.

use std::io;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

pub type Flag = Arc<AtomicBool>;

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Stops every run that is given it, from any thread. Clones are the same token.
///
/// It stays cancelled, so it does not matter whether a run has started yet.
///
/// ```
/// let (mut session, cancel) = (mx::Session::new(&mx::Options::new()), mx::Cancel::new());
/// let error = std::thread::scope(|scope| {
///     scope.spawn(|| cancel.cancel());
///     session.eval_with("while true {}", &cancel).unwrap_err()
/// });
/// assert_eq!(error.code(), "E0804");
/// ```
#[derive(Clone, Debug, Default)]
pub struct Cancel(Arc<Mutex<Followers>>);

#[derive(Debug, Default)]
struct Followers {
    cancelled: bool,
    flags: Vec<Flag>,
}

impl Cancel {
    /// A token that is not cancelled.
    pub fn new() -> Self {
        Self::default()
    }

    /// Asks the runs to stop, and returns without waiting for them.
    pub fn cancel(&self) {
        let mut followers = lock(&self.0);
        followers.cancelled = true;
        followers.flags.iter().for_each(|flag| flag.store(true, Relaxed));
    }

    pub(super) fn is_cancelled(&self) -> bool {
        lock(&self.0).cancelled
    }

    pub(super) fn add(&self, flag: &Flag) {
        let mut followers = lock(&self.0);
        flag.fetch_or(followers.cancelled, Relaxed);
        followers.flags.push(flag.clone());
    }

    pub(super) fn remove(&self, flag: &Flag) {
        lock(&self.0).flags.retain(|other| !Arc::ptr_eq(other, flag));
    }
}

/// One sleeping thread, started by the first run. Every run gets the same time, so a new deadline
/// is never before the one that the thread sleeps for, and adding it makes no system call.
#[derive(Debug)]
pub struct Timer {
    pub limit: Duration,
    shared: Arc<(Mutex<Deadlines>, Condvar)>,
}

#[derive(Debug, Default)]
struct Deadlines {
    runs: Vec<(Instant, Flag)>,
    started: bool,
    /// Whether a run has begun since the thread last woke.
    used: bool,
    /// Whether the thread sleeps until it is woken.
    idle: bool,
    closed: bool,
}

impl Timer {
    pub fn new(limit: Duration) -> Self {
        Self { limit, shared: Arc::default() }
    }

    /// `deadline` must be the limit from now.
    pub fn add(&self, deadline: Instant, flag: &Flag) -> io::Result<()> {
        let mut state = lock(&self.shared.0);
        if !state.started {
            let (shared, limit) = (self.shared.clone(), self.limit);
            let thread = std::thread::Builder::new().name("mx timer".into());
            thread.spawn(move || keep_time(&shared.0, &shared.1, limit))?;
        }
        (state.started, state.used) = (true, true);
        state.runs.push((deadline, flag.clone()));
        if std::mem::take(&mut state.idle) {
            self.shared.1.notify_one();
        }
        Ok(())
    }

    pub fn remove(&self, flag: &Flag) {
        lock(&self.shared.0).runs.retain(|(_, other)| !Arc::ptr_eq(other, flag));
    }
}

impl Drop for Timer {
    fn drop(&mut self) {
        lock(&self.shared.0).closed = true;
        self.shared.1.notify_one();
    }
}

fn keep_time(state: &Mutex<Deadlines>, changed: &Condvar, limit: Duration) {
    let mut state = lock(state);
    while !state.closed {
        let now = Instant::now();
        let late = state.runs.extract_if(.., |(deadline, _)| *deadline <= now);
        late.for_each(|(_, flag)| flag.store(true, Relaxed));
        let next = state.runs.iter().map(|(deadline, _)| *deadline - now).min();
        let sleep = next.or(std::mem::take(&mut state.used).then_some(limit));
        state.idle = sleep.is_none();
        state = match sleep {
            Some(sleep) => {
                changed.wait_timeout(state, sleep).unwrap_or_else(PoisonError::into_inner).0
            }
            None => changed.wait(state).unwrap_or_else(PoisonError::into_inner),
        };
    }
}
