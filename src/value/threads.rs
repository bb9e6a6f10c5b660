//! A session's worker threads, started when work first needs them.

use rayon::{ThreadPool, ThreadPoolBuilder};
use std::num::NonZeroUsize;
use std::sync::{Arc, LazyLock, Mutex, OnceLock, TryLockError};

#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// `None` means one for each core.
    count: Option<NonZeroUsize>,
    pool: Arc<OnceLock<Option<ThreadPool>>>,
    /// Held by whoever has work in the pool.
    turn: Arc<Mutex<()>>,
}

impl Threads {
    pub fn new(count: Option<NonZeroUsize>) -> Self {
        Self { count, ..Self::default() }
    }

    /// Keeps all work on the calling thread.
    pub fn one() -> Self {
        Self::new(Some(NonZeroUsize::MIN))
    }

    pub fn count(&self) -> usize {
        static CORES: LazyLock<usize> =
            LazyLock::new(|| std::thread::available_parallelism().map_or(1, NonZeroUsize::get));
        self.count.map_or_else(|| *CORES, NonZeroUsize::get)
    }

    /// Runs `work` inside the pool when it is `large` and the pool is free, else on the calling
    /// thread. It is told whether it is in the pool, and may use rayon only then: the global pool
    /// is never started.
    pub fn run<R: Send>(&self, large: bool, work: impl FnOnce(bool) -> R + Send) -> R {
        let Some(pool) = large.then(|| self.pool()).flatten() else { return work(false) };
        if pool.current_thread_index().is_some() {
            return work(true);
        }
        // In a shared pool, one run could be stuck behind another's work that cannot be interrupted.
        match self.turn.try_lock() {
            Err(TryLockError::WouldBlock) => work(false),
            _turn => pool.install(|| work(true)),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let count = self.count();
            (count > 1).then(|| ThreadPoolBuilder::new().num_threads(count).build().ok())?
        };
        self.pool.get_or_init(start).as_ref()
    }
}

#[test]
fn work_stays_on_its_thread_while_another_has_the_pool() {
    let threads = Threads::new(NonZeroUsize::new(2));
    let pooled = || threads.run(true, |pooled| pooled);
    let from_outside = || std::thread::scope(|scope| scope.spawn(pooled).join().unwrap());
    assert_eq!(threads.run(true, |own| [own, pooled(), from_outside()]), [true, true, false]);
    assert!(from_outside());
}
