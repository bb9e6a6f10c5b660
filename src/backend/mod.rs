//! Where matrix work runs.

pub mod choice;
pub mod cpu;
#[cfg(feature = "cuda")]
mod cuda;
mod dispatch;
mod fault;
pub mod gpu;
mod layout;
#[cfg(feature = "opencl")]
mod opencl;
mod operands;
mod progress;
mod routine;
pub mod scale;
pub mod sparse;
pub mod sweep;
mod traffic;

pub use dispatch::{Dispatcher, Placement};
pub use fault::Fault;
pub use operands::Slots;
pub use progress::{Progress, Task};
pub use traffic::Traffic;

use crate::files::Files;
use crate::value::{Memory, Range, Scalar, Value};
use smallvec::SmallVec;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Instant;

pub type Values = SmallVec<[Value; 2]>;

/// The state of one run that a backend needs.
#[derive(Debug, Default)]
pub struct Context {
    pub memory: Memory,
    pub random: RandomState,
    pub interrupt: Interrupt,
    /// When `interrupt` will be raised, for work that cannot stop part of the way.
    pub deadline: Option<Instant>,
    pub files: Files,
    /// The executor reports and clears these after each instruction.
    pub warnings: Vec<Fault>,
    pub progress: Option<Progress>,
    /// Since a device was last given large work, if it has been.
    pub small_launches: Option<usize>,
    pub warned_of_f64: bool,
    pub scale: scale::Scale,
}

impl Context {
    pub fn new(memory: Memory) -> Self {
        let (random, interrupt, deadline, files, warnings, progress) = Default::default();
        let (small_launches, warned_of_f64, scale) = Default::default();
        Self {
            memory,
            random,
            interrupt,
            deadline,
            files,
            warnings,
            progress,
            small_launches,
            warned_of_f64,
            scale,
        }
    }

    /// Lends `work` a context for one thread's blocks of a sweep.
    fn with_scratch<R>(&self, work: impl FnOnce(&mut Self) -> R) -> R {
        let interrupt = self.interrupt.clone();
        self.memory.with_scratch(|memory| work(&mut Self { interrupt, ..Self::new(memory) }))
    }

    /// Whether checking a script may go on, now that it holds about this many bytes.
    pub fn may_check(&self, bytes: usize) -> Result<(), Fault> {
        self.interrupt.check()?;
        // A small input must be checked even when memory is full, since it may free some.
        let counted = bytes.saturating_sub(1 << 20) as u128;
        Ok(self.memory.check(counted, || "checking this script".into())?)
    }
}

/// Draw `k` of a stream depends only on `seed` and `k`.
#[derive(Clone, Copy, Debug, Default)]
pub struct RandomState {
    pub seed: u64,
    pub drawn: u64,
}

impl RandomState {
    /// Each draw gives two entries.
    fn advance(&mut self, entries: usize) {
        self.drawn = self.drawn.wrapping_add(entries.div_ceil(2) as u64);
    }
}

/// A request, from any thread, that a run stop.
#[derive(Clone, Debug, Default)]
pub struct Interrupt(Arc<AtomicBool>);

impl Interrupt {
    /// For a signal handler to set.
    pub fn flag(&self) -> Arc<AtomicBool> {
        self.0.clone()
    }

    /// For native code, which must read it atomically.
    #[cfg(feature = "jit")]
    pub fn as_ptr(&self) -> *const bool {
        self.0.as_ptr()
    }

    /// Returns whether a request was already waiting.
    #[cfg(test)]
    pub fn raise(&self) -> bool {
        self.0.swap(true, Ordering::Relaxed)
    }

    pub fn clear(&self) {
        self.0.store(false, Ordering::Relaxed);
    }

    #[inline]
    pub fn check(&self) -> Result<(), Fault> {
        if self.0.load(Ordering::Relaxed) { Err(Fault::Interrupted) } else { Ok(()) }
    }
}

/// Checks a region's six ints against a matrix's shape.
pub fn region(shape: [usize; 2], bounds: &[Value]) -> Result<[Range; 2], Fault> {
    let along = |axis: usize| {
        let Some(
            &[
                Value::Scalar(Scalar::Int(start)),
                Value::Scalar(Scalar::Int(end)),
                Value::Scalar(Scalar::Int(step)),
            ],
        ) = bounds.get(3 * axis..3 * axis + 3)
        else {
            return Err(Fault::Malformed("a region needs six ints"));
        };
        range(shape, axis, [start, end, step])
    };
    Ok([along(0)?, along(1)?])
}

#[inline(always)]
fn range(shape: [usize; 2], axis: usize, [start, end, step]: [i64; 3]) -> Result<Range, Fault> {
    if step < 1 {
        return Err(Fault::SliceStep(step));
    }
    if start < 0 || end < start || end as usize > shape[axis] {
        return Err(Fault::Slice { start, end, axis, shape });
    }
    let span = (end - start) as usize;
    let len = if step == 1 { span } else { span.div_ceil(step as usize) };
    Ok(Range { start: start as usize, len, step: step as usize })
}
