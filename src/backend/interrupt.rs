//! Stopping a run from outside.

use super::Fault;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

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
