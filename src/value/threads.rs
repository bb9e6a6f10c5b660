//! A session's worker threads, started when work first needs them.

use rayon::{ThreadPool, ThreadPoolBuilder};
use std::num::NonZeroUsize;
use std::sync::{Arc, OnceLock};

#[derive(Clone, Debug, Default)]
pub struct Threads {
    /// `None` means one for each core.
    count: Option<NonZeroUsize>,
    pool: Arc<OnceLock<Option<ThreadPool>>>,
}

impl Threads {
    pub fn new(count: Option<NonZeroUsize>) -> Self {
        Self { count, pool: Arc::default() }
    }

    /// Runs `work` inside the pool when it is `large`, else on the calling thread. It is told
    /// whether it is in the pool, and may use rayon only then: the global pool is never started.
    pub fn run<R: Send>(&self, large: bool, work: impl FnOnce(bool) -> R + Send) -> R {
        match large.then(|| self.pool()).flatten() {
            Some(pool) => pool.install(|| work(true)),
            None => work(false),
        }
    }

    fn pool(&self) -> Option<&ThreadPool> {
        let start = || {
            let count = self.count.or_else(|| std::thread::available_parallelism().ok())?.get();
            (count > 1).then(|| ThreadPoolBuilder::new().num_threads(count).build().ok())?
        };
        self.pool.get_or_init(start).as_ref()
    }
}
