//! Reports how much of a file has been read.

use crate::backend::{Context, Progress, Task};
use std::io::{self, Read, Seek, SeekFrom};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

/// A quicker load leaves the reports to the loop around it.
const QUIET: Duration = Duration::from_secs(1);

pub struct Watch {
    progress: Option<Progress>,
    file: String,
    start: Instant,
    finished_passes: AtomicUsize,
}

impl Watch {
    pub fn new(file: &str, context: &Context) -> Self {
        let progress = context.progress.clone();
        Self { progress, file: file.into(), start: Instant::now(), finished_passes: 0.into() }
    }

    pub fn reader<R>(&self, inner: R, total: Option<u64>) -> Watched<'_, R> {
        Watched { inner, watch: self, done: 0, total }
    }
}

pub struct Watched<'a, R> {
    inner: R,
    watch: &'a Watch,
    done: u64,
    total: Option<u64>,
}

impl<R: Seek> Seek for Watched<'_, R> {
    fn seek(&mut self, position: SeekFrom) -> io::Result<u64> {
        self.done = self.inner.seek(position)?;
        Ok(self.done)
    }
}

impl<R: Read> Read for Watched<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.inner.read(buffer)?;
        self.done += count as u64;
        let (Watch { progress, file, start, finished_passes }, done) = (self.watch, self.done);
        if Some(done) == self.total {
            finished_passes.fetch_add(count.min(1), Relaxed);
        } else if let Some(progress) = progress.as_ref().filter(|progress| progress.is_due())
            && start.elapsed() > QUIET
        {
            let pass = finished_passes.load(Relaxed) + 1;
            progress.report(Task::Read { file, pass, done, total: self.total });
        }
        Ok(count)
    }
}
