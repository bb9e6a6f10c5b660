//! What one run carries from instruction to instruction.

use super::scale::Scale;
use super::{Fault, Interrupt, Progress};
use crate::files::Files;
use crate::value::Memory;
use std::time::Instant;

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
    pub scale: Scale,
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
    pub(super) fn with_scratch<R>(&self, work: impl FnOnce(&mut Self) -> R) -> R {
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
    pub(super) fn advance(&mut self, entries: usize) {
        self.drawn = self.drawn.wrapping_add(entries.div_ceil(2) as u64);
    }
}
